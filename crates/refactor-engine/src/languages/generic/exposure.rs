//! Names that a library, the language or another program finds by their spelling.

use refactor_syntax::{Kind, Usage};

use super::tokens::{Target, Token};
use super::uses::Uses;
use crate::api::Result;
use crate::semantics::{Exposure, Session};
use crate::workspace::View;

/// The declarations whose change would show outside, each noted with how. A deletion has no `new` name.
pub(super) fn of(
    session: &Session,
    view: &View,
    ledger: &Uses,
    new: Option<&str>,
) -> Result<Exposure> {
    let mut exposed = Vec::new();
    for token in ledger.ours().filter(|it| it.declaration.is_some() || it.usage == Usage::Key) {
        let how = how(session, view, token, &ledger.name, new)?;
        exposed.extend(how.map(|how| token.source.site(token.range.start()).noted(how)));
    }
    let advice = "first keep the outside name, with a tag, an alias or a method that forwards";
    Ok(Exposure { sites: exposed, advice })
}

fn how(
    session: &Session,
    view: &View,
    token: &Token,
    old: &str,
    new: Option<&str>,
) -> Result<Option<String>> {
    let Some(language) = token.source.language else { return Ok(None) };
    let member = token.declaration.as_ref().filter(|it| it.parent().is_some());
    let kind = member.map(|it| it.kind).or((token.usage == Usage::Key).then_some(Kind::Method));
    let is_hook = |name: &&str| kind.is_some_and(|kind| language.is_hook(name, kind));
    if let Some(hook) = [old].into_iter().chain(new).find(is_hook) {
        return Ok(Some(format!("the language or its library calls any member named `{hook}`")));
    }
    if let Some(Target::Outside(path, line)) =
        token.implements.iter().find(|it| matches!(it, Target::Outside(..)))
    {
        return Ok(Some(format!("it matches the method at {}:{}", path.display(), line + 1)));
    }
    let Some(declaration) = &token.declaration else { return Ok(None) };
    let exposure = |is_encoded| language.exposure(&token.source.text, declaration, new, is_encoded);
    let how = match (exposure(false), declaration.parent()) {
        (None, Some(owner)) if exposure(true).is_some() => {
            let profile = session.require_language(&token.source)?.profile().clone();
            let users = super::search::holders(session, view, &profile, &owner.name)?;
            exposure(users.iter().any(|it| language.encodes(&it.text, &owner.name)))
        }
        (how, _) => how,
    };
    Ok(how.map(str::to_owned))
}
