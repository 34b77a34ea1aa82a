//! Names that a library, the language or another program finds by their spelling.

use std::collections::BTreeSet;
use std::path::Path;

use refactor_syntax::{Declaration, Indirect, Kind, Language, Owner, Role, Sort, Usage};

use super::owners::Owned;
use super::tokens::{Target, Token};
use super::uses::Uses;
use crate::api::Result;
use crate::api::report::Site;
use crate::semantics::{Exposure, Session};
use crate::workspace::View;

/// The places where a change would show outside, each noted with how. A deletion has no `new` name.
pub(super) fn of(
    session: &Session,
    view: &View,
    ledger: &Uses,
    new: Option<&str>,
) -> Result<Exposure> {
    let change = Change { session, view, ledger, new };
    let is_examined = |it: &&Token| {
        it.declaration.is_some() || it.usage == Usage::Key || it.role == Role::Embedded
    };
    let mut sites = Vec::new();
    for token in ledger.ours().filter(is_examined) {
        sites.extend(
            change.how(token)?.map(|how| token.source.site(token.range.start()).noted(how)),
        );
    }
    if !sites.is_empty() {
        let advice = "first keep the outside name, with a tag, an alias or a method that forwards";
        return Ok(Exposure { sites, advice });
    }
    for owned in ledger.owners(session, view)? {
        sites.extend(change.through(&owned)?);
    }
    sites.dedup();
    Ok(Exposure { sites, advice: "read each place, and keep the old name if it is needed there" })
}

struct Change<'a> {
    session: &'a Session<'a>,
    view: &'a View,
    ledger: &'a Uses,
    new: Option<&'a str>,
}

impl Change<'_> {
    fn how(&self, token: &Token) -> Result<Option<String>> {
        let Some(language) = token.source.language else { return Ok(None) };
        let (old, new, text) = (self.ledger.name.as_str(), self.new, &token.source.text);
        let member = token.declaration.as_ref().filter(|it| it.parent().is_some());
        let kind = member.map(|it| it.kind).or((token.usage == Usage::Key).then_some(Kind::Method));
        let is_hook = |name: &&str| kind.is_some_and(|kind| language.is_hook(name, kind));
        if let Some(hook) = [old].into_iter().chain(new).find(is_hook) {
            return Ok(Some(format!(
                "the language or its library calls any member named `{hook}`"
            )));
        }
        if token.role == Role::Embedded {
            // The fields of an embedded struct are encoded in its place, without its name.
            let is_flattened = self
                .ledger
                .ours()
                .any(|it| it.declaration.as_ref().is_some_and(|it| it.kind == Kind::Struct));
            let Some(owner) = token.within.as_ref().filter(|_| !is_flattened) else {
                return Ok(None);
            };
            let encodings = self.encodings(language, &owner.name)?;
            return Ok(language
                .exposure_of_embedded(text, token.range, new, &encodings)
                .map(Into::into));
        }
        let Some(declaration) = &token.declaration else { return Ok(None) };
        let is_test = |name| language.is_test(&token.source.name, name);
        if matches!(declaration.kind, Kind::Function | Kind::Method)
            && is_test(old)
            && new.is_some_and(|it| !is_test(it))
            && self.ledger.is_unused()
        {
            return Ok(Some("the test runner finds it by the start of its name".into()));
        }
        if let Some(place) = self.outside_match(language, token, declaration)? {
            return Ok(Some(format!("it matches the method at {place}")));
        }
        let exposure = |encodings: &[&str]| language.exposure(text, declaration, new, encodings);
        let how = match (exposure(&[]), declaration.parent()) {
            // No tag is for this encoding, so it shows whether any could matter.
            (None, Some(owner)) if exposure(&["any"]).is_some() => {
                exposure(&self.encodings(language, &owner.name)?)
            }
            (how, _) => how,
        };
        Ok(how.map(str::to_owned))
    }

    fn encodings(&self, language: Language, owner: &str) -> Result<Vec<&'static str>> {
        let users =
            self.ledger.files(self.session, self.view, |it| super::search::holds(it, owner))?;
        Ok(users.iter().flat_map(|it| language.encodings(&it.text, owner)).collect())
    }

    /// A method outside the workspace that may meet this one at run time, where no compiler sees it:
    /// a library tests a value for its own interface, or the workspace tests one for this interface.
    fn outside_match(
        &self,
        language: Language,
        token: &Token,
        declaration: &Declaration,
    ) -> Result<Option<String>> {
        let Self { session, view, ledger, .. } = *self;
        let outside = token.implements.iter().filter_map(|it| match it {
            Target::Outside(path, line) => Some((path, *line)),
            _ => None,
        });
        let place = |(path, line): (&Path, u32)| Some(format!("{}:{}", path.display(), line + 1));
        let (Some(first), Some(owner)) = (outside.clone().next(), declaration.parent()) else {
            return Ok(None);
        };
        if owner.kind == Kind::Interface {
            let uses = ledger.indirect_uses(session, view, &Owner::new(&owner.name, Sort::Type))?;
            return Ok(place((first.0, first.1)).filter(|_| !uses.is_empty()));
        }
        let sources = ledger.files(session, view, |_| true)?;
        let imported: BTreeSet<_> =
            sources.iter().flat_map(|it| language.imported_packages(&it.text)).collect();
        // `database/sql` hands values on to `database/sql/driver`. A module's folder has its version.
        let is_imported = |path: &Path| {
            let names = path.iter().filter_map(|it| it.to_str()?.split('@').next());
            let folder: std::path::PathBuf = names.collect();
            folder
                .ancestors()
                .skip(1)
                .take(2)
                .any(|it| imported.iter().any(|own| it.ends_with(own)))
        };
        Ok(outside.clone().find(|it| is_imported(it.0)).and_then(|it| place((it.0, it.1))))
    }

    /// The places that use the symbol through its owner.
    fn through(&self, Owned { token, owner, foreign_base }: &Owned) -> Result<Vec<Site>> {
        let (ledger, own) = (self.ledger, token.source.site(token.range.start()));
        let is_a_test =
            token.source.language.is_some_and(|it| it.is_test(&token.source.name, &ledger.name));
        let is_unused = ledger.is_unused();
        if owner.sort == Sort::Test {
            return Ok(vec![own.noted("the test runner passes the fixture of that name")]);
        }
        if let Some(base) = foreign_base
            && is_unused
            && !is_a_test
            && !ledger.name.starts_with('_')
        {
            let how = format!("nothing here uses it, so its base `{base}` may look it up");
            return Ok(vec![own.noted(how)]);
        }
        let is_a_method = token.declaration.as_ref().is_some_and(|it| it.kind == Kind::Method);
        let is_data = owner.sort != Sort::Function
            && (!is_a_method || owner.sort == Sort::Enum && owner.bases.is_empty());
        let takes_keywords = owner.sort == Sort::Function || owner.sort == Sort::Record && is_data;
        // Then the caller has seen where the keywords come from.
        let has_a_key = ledger.ours().any(|it| it.role == Role::Entry);
        let name = &owner.name;
        let how = |how| match how {
            Indirect::Fields if is_data => {
                Some(format!("the names in `{name}` may be listed or serialised"))
            }
            Indirect::Values if is_data && self.new.is_none() => {
                Some(format!("the members of `{name}` may be listed, or found by value"))
            }
            Indirect::Computed if is_unused || matches!(owner.sort, Sort::Module | Sort::Enum) => {
                Some(format!("a member of `{name}` is looked up by a computed name"))
            }
            Indirect::Prefix => Some("a name that starts like it is built and looked up".into()),
            Indirect::Keywords if takes_keywords && !has_a_key => {
                Some(format!("`{name}` is given keywords that are made at run time"))
            }
            _ => None,
        };
        let uses = ledger
            .indirect_uses_in(self.session, self.view, owner, |it| {
                it.language.is_some_and(|language| language.may_look_into(&it.text, owner))
            })?
            .into_iter();
        Ok(uses
            .filter_map(|(source, at, it)| how(it).map(|how| source.site(at.start()).noted(how)))
            .collect())
    }
}
