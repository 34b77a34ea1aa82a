//! What a rename needs to know of a symbol.

use std::path::PathBuf;

use refactor_syntax::{Kind, Role, Usage};

use super::tokens::{Half, Target, Token};
use super::uses::Uses;
use super::{Generic, dependents, exposure, relocate};
use crate::api::report::Site;
use crate::api::{Error, ErrorKind, Result, text};
use crate::semantics::{Exposure, KeptExports, Ledger, Respelling, Session, Symbol, Verdict};
use crate::workspace::View;

pub(super) struct GenericSymbol<'a> {
    pub session: &'a Session<'a>,
    pub view: &'a View,
    pub language: &'a Generic,
    pub uses: Uses,
}

impl Symbol for GenericSymbol<'_> {
    fn ledger(&self) -> &Ledger {
        &self.uses.ledger
    }

    fn ledger_mut(&mut self) -> &mut Ledger {
        &mut self.uses.ledger
    }

    fn complete_name(&self, given: &str, name: &str) -> Result<String> {
        let anchor = &self.uses.tokens[self.uses.anchor];
        let is_private = anchor.source.text[..anchor.range.start().into()].ends_with('#');
        if given.starts_with('#') && !is_private {
            let message = format!("a rename cannot make `{}` private", self.uses.name);
            let hint = text!["leave out the `#`, or change each use with ", Command::Edit];
            return Err(Error::new(ErrorKind::Unsupported, message, hint).at([anchor.site()]));
        }
        Ok(name.to_owned())
    }

    fn prepare_rename(&mut self, _: &str) -> Result<()> {
        self.uses.takes_strings = true;
        self.uses.judge();
        require_own(&self.uses)
    }

    fn doubt_namesakes(&mut self) {
        if self.language.specifics.is_structural() && self.uses.member_kind().is_some() {
            let declares = |it: &&mut Token| {
                it.declaration.as_ref().is_some_and(|it| it.kind == Kind::Method)
                    || it.usage == Usage::Key && it.role == Role::Plain
            };
            self.uses.tokens.iter_mut().filter(declares).for_each(|it| it.role = Role::Shape);
            self.uses.judge();
        }
    }

    fn exposure(&self, new_name: &str) -> Result<Exposure> {
        self.language.specifics.require_renamable(&self.uses, new_name)?;
        exposure::of(self.session, self.view, &self.uses, Some(new_name))
    }

    /// Shorthand is spelled out: `{ x }` becomes `{ x: y }` or `{ y: x }`.
    fn respelling(&self, id: usize, new_name: &str) -> Result<Option<Respelling>> {
        let (uses, token) = (&self.uses, &self.uses.tokens[id]);
        let by_decision = || match uses.member_kind().is_some() || token.usage == Usage::Pattern {
            true => Half::Property,
            false => Half::Variable,
        };
        let (before, after) =
            match token.has_halves().then(|| uses.symbols.our_half(id).unwrap_or_else(by_decision))
            {
                Some(Half::Property) => (String::new(), format!(": {}", uses.name)),
                Some(Half::Variable) => (format!("{}: ", uses.name), String::new()),
                _ => Default::default(),
            };
        Ok(Some(Respelling { range: token.range, before, name: new_name.to_owned(), after }))
    }

    fn keep_exports(&self, new_name: &str) -> Result<KeptExports> {
        let project = self.language.project(self.session, self.view)?;
        relocate::keep_exports(&project.ok_or_else(KeptExports::unsupported)?, &self.uses, new_name)
    }

    fn dependents(&self) -> Result<Vec<PathBuf>> {
        // A member may stand in for another of its name. No other symbol concerns its namesakes.
        let (uses, is_member) = (&self.uses, self.uses.member_kind().is_some());
        let is_apart = |id: &usize| {
            !is_member && uses.verdicts[*id] == Verdict::Other && uses.tokens[*id].is_resolved()
        };
        let named =
            (0..uses.tokens.len()).filter(|id| uses.occurrences[*id].is_code && !is_apart(id));
        let named = named.map(|id| uses.tokens[id].source.path.clone());
        Ok(named.chain(dependents::of(self.session, self.view, &self.uses)?).collect())
    }

    fn mentions(&self) -> Vec<Site> {
        let judged = self.uses.occurrences.iter().zip(&self.uses.verdicts);
        judged.filter(|(_, it)| **it == Verdict::Prose).map(|(it, _)| it.site()).collect()
    }
}

pub(super) fn require_own(ledger: &Uses) -> Result<()> {
    let (anchor, name) = (&ledger.tokens[ledger.start], &ledger.name);
    let is_implicit = ledger.ours().any(|token| {
        let declared = token.source.language.zip(token.declaration.as_ref());
        declared.is_some_and(|(language, it)| language.calls_implicitly(name, it.kind))
    });
    let (kind, problem, hint) = match &ledger.origin {
        Some(Target::Outside(path, line)) => (
            ErrorKind::OutsideRoot,
            format!(
                "is declared outside the root, or overrides what is, at {}:{}",
                path.display(),
                line + 1
            ),
            "it can be changed only where it is declared".into(),
        ),
        Some(Target::Generated(path)) => (
            ErrorKind::OutsideRoot,
            format!("is declared in {}, which git ignores, or overrides what is", path.display()),
            "name it in the source that this file is made from".into(),
        ),
        Some(_) => (
            ErrorKind::Unsupported,
            "is a module, or has no declaration of that name".into(),
            text!["use ", Command::Batch, " with move_file and edit steps"],
        ),
        None if is_implicit => (
            ErrorKind::Unsupported,
            "is called by that name, by the language itself".into(),
            "move its body into a new function instead".into(),
        ),
        None => return Ok(()),
    };
    Err(Error::new(kind, format!("`{name}` {problem}"), hint)
        .at([anchor.source.site(anchor.range.start())]))
}
