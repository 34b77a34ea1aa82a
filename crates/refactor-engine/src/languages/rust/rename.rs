//! What a rename needs to know of a Rust symbol.

use std::path::PathBuf;

use refactor_syntax::Kind;
use refactor_syntax::rust::{Edition, Role, spell};
use refactor_text::TextRange;

use super::module_files;
use super::uses::{Entry, Uses, check_rename};
use crate::api::report::{CheckName, Site};
use crate::api::{Error, ErrorKind, Result};
use crate::languages::rust::RustSession;
use crate::semantics::{Exposure, KeptExports, Ledger, Respelling, Symbol, Verdict};
use crate::workspace::{Draft, View};

pub(super) struct RustSymbol<'a> {
    pub session: RustSession<'a>,
    pub view: &'a View,
    pub uses: Uses,
}

impl Symbol for RustSymbol<'_> {
    fn ledger(&self) -> &Ledger {
        &self.uses.ledger
    }

    fn ledger_mut(&mut self) -> &mut Ledger {
        &mut self.uses.ledger
    }

    fn complete_name(&self, _: &str, name: &str) -> Result<String> {
        if !self.uses.name().starts_with('\'') || name.starts_with('\'') {
            return Ok(name.to_owned());
        }
        valid_name(&format!("'{name}")).map(str::to_owned)
    }

    fn prepare_rename(&mut self, new_name: &str) -> Result<()> {
        let Self { session, view, uses } = self;
        if uses.name().starts_with('\'') != new_name.starts_with('\'') {
            let message = format!("cannot rename `{}` to `{new_name}`", uses.name());
            return Err(Error::new(
                ErrorKind::Input,
                message,
                "a lifetime or a label starts with ', and nothing else does",
            ));
        }
        uses.require_own(session)?;
        require_renamable(uses)?;
        require_same_cause(uses, new_name)?;
        uses.adopt_stand_ins()?;
        session.task.check(CheckName::Positions, || check_rename(session, view, uses, new_name))
    }

    fn exposure(&self, _: &str) -> Result<Exposure> {
        let mut sites = Vec::new();
        for (entry, _) in self.uses.declarations() {
            sites.extend(
                entry
                    .tree()?
                    .exposure_at(entry.offset_in_tree())
                    .map(|how| entry.site().noted(how)),
            );
        }
        Ok(Exposure {
            sites,
            advice: "first pin the outside name with an attribute, such as #[serde(rename = \"..\")]",
        })
    }

    fn respelling(&self, id: usize, new_name: &str) -> Result<Option<Respelling>> {
        respelling(&self.uses, id, new_name)
    }

    fn keep_exports(&self, new_name: &str) -> Result<KeptExports> {
        super::aliases::keep(&self.session, self.view, &self.uses, new_name)
    }

    fn rename_files(&self, new_name: &str, draft: &mut Draft) -> Result<Vec<Site>> {
        module_files::follow(&self.session, self.view, &self.uses, new_name, draft)
    }

    /// The files with a site that was left unresolved, and, if a macro is given the name and might
    /// paste it into others, those with a longer name that holds it.
    fn dependents(&self) -> Result<Vec<PathBuf>> {
        let uses = &self.uses;
        let mut paths: Vec<_> =
            uses.unresolved().map(|(_, entry, _)| entry.source.path.clone()).collect();
        if !uses.entries[uses.anchor].has_plain_role() {
            let holding =
                self.session.files().containing(self.view, super::EXTENSIONS, uses.name())?;
            paths.extend(holding.iter().map(|it| it.path.clone()));
        }
        Ok(paths)
    }

    fn mentions(&self) -> Vec<Site> {
        self.uses.mentions()
    }
}

/// The name without any `r#`.
pub(crate) fn valid_name(given: &str) -> Result<&str> {
    let name = given.strip_prefix("r#").unwrap_or(given);
    let invalid = |problem| {
        Error::new(
            ErrorKind::Input,
            format!("`{given}` {problem}"),
            "give the new name alone, without a path",
        )
    };
    spell(name, Edition::CURRENT).map(|_| name).map_err(invalid)
}

fn require_renamable(ledger: &Uses) -> Result<()> {
    let anchor = &ledger.entries[ledger.anchor];
    let is_entry_point = |(entry, declaration): (&Entry, &refactor_syntax::Declaration)| {
        let starts_a_program = |it: &crate::languages::rust::Placement| {
            it.module.is_empty()
                && ledger.modules.target(it).kind > crate::languages::rust::TargetKind::ProcMacro
        };
        declaration.name == "main"
            && declaration.kind == Kind::Function
            && declaration.containers.is_empty()
            && ledger.modules.placements(&entry.owner).iter().any(starts_a_program)
    };
    let is_declared_here = |target: &crate::languages::rust::uses::Target| {
        matches!(target, crate::languages::rust::uses::Target::Entry(_))
    };
    let (problem, hint) = match () {
        () if ledger.declarations().any(is_entry_point) => {
            ("is where the program starts", "move its body into a new function instead")
        }
        () if anchor.declaration.is_none()
            && anchor.occurrence.role != Role::Alias
            && !ledger.evidence.targets(ledger.anchor).any(is_declared_here) =>
        {
            (
                "is not spelled out in any declaration: a macro, a derive or a manifest makes the name",
                "change what it is made from",
            )
        }
        () => return Ok(()),
    };
    Err(Error::new(ErrorKind::Unsupported, format!("`{}` {problem}", ledger.name()), hint)
        .at([anchor.site()]))
}

/// thiserror takes a field for an error's cause by its name alone.
fn require_same_cause(ledger: &Uses, new_name: &str) -> Result<()> {
    for (entry, _) in
        ledger.declarations().filter(|_| [ledger.name(), new_name].contains(&"source"))
    {
        if entry.tree()?.may_be_implied_source(entry.offset_in_tree()) {
            let message = "#[derive(Error)] takes a field named `source` for the error's cause, so this would change what `source()` returns";
            let hint =
                "mark the field that is the cause with #[source] first, or choose another name";
            return Err(Error::new(ErrorKind::Conflict, message, hint).at([entry.site()]));
        }
    }
    Ok(())
}

fn respelling(ledger: &Uses, id: usize, new_name: &str) -> Result<Option<Respelling>> {
    let entry = &ledger.entries[id];
    let (file, offset, old) =
        (entry.tree()?, entry.offset_in_tree(), &entry.source.text[entry.range]);
    let is_in_text = entry.occurrence.in_string
        && entry.occurrence.place != refactor_syntax::rust::Place::Attribute;
    let new = spell(new_name, file.edition())
        .ok()
        .filter(|_| !is_in_text)
        .unwrap_or_else(|| new_name.to_owned());
    let with = |range: TextRange, before: &str, after: &str| {
        Some(Respelling { range, before: before.into(), name: new.clone(), after: after.into() })
    };
    let in_source = |range: TextRange| entry.in_source(range).unwrap_or(entry.range);
    // A macro may read `Name { x }` as something else; then the server finds only one meaning in it.
    let has_two_meanings =
        entry.has_plain_role() || ledger.evidence.answers(id).iter().all(|answer| answer.len() > 1);
    Ok(match &entry.occurrence.role {
        Role::Shorthand { start, .. } if has_two_meanings => {
            let whole = in_source(TextRange::new(*start, entry.occurrence.range.end()));
            let modifiers = &entry.source.text[TextRange::new(whole.start(), entry.range.start())];
            match ledger.subject.kind {
                Some(Kind::Field) => with(whole, "", &format!(": {modifiers}{old}")),
                _ => with(whole, &format!("{old}: {modifiers}"), ""),
            }
        }
        Role::Import { .. } if ledger.stand_ins.contains(&id) => {
            with(entry.range, &format!("{old} as "), "")
        }
        Role::Import { .. }
            if ledger.verdicts[id] == Verdict::Shared
                && let Some(import) = file.import_at(offset) =>
        {
            let whole = in_source(import.range);
            let alias = &entry.source.text[TextRange::new(entry.range.end(), whole.end())];
            let is_used = |ours: bool| {
                let mut beside =
                    ledger.entries.iter().zip(&ledger.verdicts).filter(|(other, _)| {
                        other.shares_tree(entry) && other.range != entry.range
                    });
                import.is_reexport
                    || !alias.is_empty()
                    || beside.any(|(other, verdict)| {
                        verdict.is_ours() == ours
                            && !other.is_prose()
                            && other.declaration.is_none()
                            && other.occurrence.qualifier.is_empty()
                    })
            };
            match (is_used(true), is_used(false), import.is_list_entry) {
                (_, false, _) => with(entry.range, "", ""),
                (false, true, _) => None,
                (true, true, true) => with(whole, &format!("{old}{alias}, "), alias),
                (true, true, false) => {
                    with(whole, &format!("{{{old}{alias}, "), &format!("{alias}}}"))
                }
            }
        }
        _ if let Some((pair, modifiers)) = file
            .field_pair_at(offset, &new)
            .filter(|_| entry.occurrence.place == refactor_syntax::rust::Place::Code) =>
        {
            with(in_source(pair), modifiers, "")
        }
        _ => with(entry.range, "", ""),
    })
}
