//! The function's declarations: the trait's, each impl's, and their `cfg` twins.

use refactor_syntax::Kind;
use refactor_syntax::lists::ListEntry;
use refactor_syntax::rust::{Carrier, Fragment, Function, spell};
use refactor_text::{Piece, Rewrite, TextRange};

use super::change::Slot;
use super::writer::Writer;
use super::{Declared, Job, unsupported};
use crate::api::report::WarningKind;
use crate::api::request::Risk;
use crate::api::{Result, text};
use crate::languages::rust::uses::{Entry, Uses};
use crate::languages::rust::{Placement, RustSession, RustSource, TargetKind};
use crate::operations::signature::{Functions, Present};
use crate::semantics::{Aliases, Candidate, Ledger};
use crate::workspace::{Plan, View};

fn require_function(ledger: &Uses) -> Result<()> {
    let anchor = &ledger.entries[ledger.anchor];
    match ledger.declarations().next().map(|(_, it)| it.kind) {
        Some(Kind::Function | Kind::Method) => Ok(()),
        Some(kind) => Err(unsupported(
            anchor,
            &format!("is a {}, not a function", kind.name()),
            "name a function or a method",
        )),
        None if ledger.foreign_origin.is_some() => Ok(()),
        None => Err(unsupported(
            anchor,
            "is declared by a macro or a derive",
            "change what it is made from",
        )),
    }
}

/// The function's ledger, and the entry of the declaration whose parameter names the caller means.
/// A field or a module of the same name is no rival.
pub(super) fn find(
    session: &RustSession,
    view: &View,
    symbol: &str,
    found: Vec<Candidate>,
) -> Result<(Uses, usize)> {
    let mut functions = found.clone();
    functions.retain(|it| {
        it.declaration.as_ref().is_some_and(|it| matches!(it.kind, Kind::Function | Kind::Method))
    });
    let locations: Vec<_> =
        functions.iter().map(|it| it.source.location(it.range.start())).collect();
    let ledger = match functions.is_empty() {
        true => Uses::among(session, view, symbol, found, Aliases::Follow)?,
        false => Uses::among(session, view, symbol, functions, Aliases::Follow)?,
    };
    require_function(&ledger)?;
    ledger.require_own(session)?;
    let declaring = ledger.ours().filter(|(_, entry)| entry.declaration.is_some());
    let first = declaring
        .min_by_key(|(id, entry)| (!locations.iter().any(|it| entry.is(it)), *id != ledger.anchor));
    let named = first.map_or(ledger.anchor, |(id, _)| id);
    Ok((ledger, named))
}

/// Reads the functions on a call path.
pub(super) struct Reader<'a> {
    pub session: &'a RustSession<'a>,
    pub view: &'a View,
    pub wrap: Option<&'a str>,
}

impl Functions for Reader<'_> {
    type Uses = (Uses, usize);

    fn uses(&self, function: &Candidate) -> Result<Self::Uses> {
        find(self.session, self.view, function.name(), vec![function.clone()])
    }

    fn ledger<'a>(&self, uses: &'a Self::Uses) -> &'a Ledger {
        &uses.0
    }

    fn present(&self, Candidate { source, range, .. }: &Candidate) -> Result<Present> {
        let Some(function) = source.rust()?.function_at(range.start()) else {
            return Ok(Present::default());
        };
        let names = function
            .parameters
            .into_iter()
            .zip(1..)
            .map(|(it, at)| it.name.unwrap_or(at.to_string()));
        let carrier = function.return_type.and_then(|it| Carrier::of(&source.text[it]));
        let is_wrapped = carrier == self.wrap.and_then(Carrier::of);
        Ok(Present { parameters: names.collect(), is_wrapped, is_async: function.is_async })
    }
}

/// Every declaration, `named` first.
pub(super) fn read(ledger: &Uses, named: usize) -> Result<Vec<Declared>> {
    let hint = || text!["change this function with ", Command::Batch, " and edit steps"];
    let others = ledger.ours().filter(|(id, entry)| *id != named && entry.declaration.is_some());
    let mut found = Vec::<Declared>::new();
    for id in [named].into_iter().chain(others.map(|(id, _)| id)) {
        let entry = &ledger.entries[id];
        let function = entry.tree()?.function_at(entry.offset_in_tree());
        let shape = |it: &Function| (it.receivers(), it.parameters.len());
        match function {
            Some(it) if found.first().is_none_or(|(_, first)| shape(first) == shape(&it)) => {
                found.push((id, it))
            }
            _ if entry.is_optional() && id != named => {}
            Some(_) => {
                return Err(unsupported(
                    entry,
                    "has other parameters than the declaration that was named",
                    hint(),
                ));
            }
            None => {
                return Err(unsupported(entry, "has parameters that cannot be told apart", hint()));
            }
        }
    }
    Ok(found)
}

impl Job<'_> {
    /// Refuses a function that is called from where no change can follow.
    pub(super) fn require_changeable(&self) -> Result<()> {
        for (id, function) in self.declarations.iter().filter(|_| self.change.alters_the_type()) {
            let entry = self.entry(*id);
            let is_called_otherwise = self.change.alters_calls() || self.change.is_async;
            if is_called_otherwise && (self.is_main(entry) || function.harness.is_some()) {
                let problem = "is called by the toolchain, which fixes its signature";
                return Err(unsupported(
                    entry,
                    problem,
                    "move its body into a new function, and change that",
                ));
            }
            self.allow_foreign_side(entry, function)?;
        }
        Ok(())
    }

    fn is_main(&self, entry: &Entry) -> bool {
        let modules = &self.ledger.modules;
        let starts_a_program = |it: &Placement| {
            it.module.is_empty() && modules.target(it).kind > TargetKind::ProcMacro
        };
        entry.name == "main"
            && entry.declaration.as_ref().is_some_and(|it| it.containers.is_empty())
            && modules.placements(&entry.owner).iter().any(starts_a_program)
    }

    /// A function may have its definition, or some of its callers, in another language.
    fn allow_foreign_side(&self, entry: &Entry, function: &Function) -> Result<()> {
        let (task, name) = (self.session.task, &entry.name);
        let (file, offset) = (entry.tree()?, entry.offset_in_tree());
        let is_free = entry.declaration.as_ref().is_some_and(|it| !it.is_associated());
        if function.has_abi && function.body.is_none() && is_free {
            let message = format!(
                "`{name}` is defined outside Rust; that definition must change in the same way"
            );
            task.warn(WarningKind::Extern, message, vec![entry.site()]);
        } else if file.exposure_at(offset).is_some() || file.has_attribute(offset, "export_name") {
            let message = format!(
                "`{name}` is exported, and its callers outside the program cannot be changed"
            );
            task.risk(
                Risk::WireFormat,
                message,
                "keep it as a wrapper around a new function",
                vec![entry.site()],
            )?;
        }
        Ok(())
    }

    pub(super) fn write_declarations(&self, writer: &mut Writer) -> Result<()> {
        for declared @ (id, function) in &self.declarations {
            let mut entries: Vec<_> = (0..function.receivers()).map(ListEntry::Kept).collect();
            for slot in &self.change.slots {
                entries.push(self.parameter(writer, declared, slot)?);
            }
            let list = &function.list;
            entries.extend(function.is_variadic.then(|| ListEntry::Kept(list.entries().len() - 1)));
            writer.add(*id, list.rewrite(entries))?;
            if let Some(returns) = &self.change.returns {
                let rewrite = return_type(writer, declared, returns);
                writer.add(*id, rewrite)?;
            }
        }
        Ok(())
    }

    fn parameter(
        &self,
        writer: &mut Writer,
        (id, function): &Declared,
        slot: &Slot,
    ) -> Result<ListEntry> {
        let written_type = slot.written_type.as_ref().map(|it| writer.written_type(*id, it));
        Ok(match (slot.origin, written_type) {
            (Some(index), None) => ListEntry::Kept(function.receivers() + index),
            (Some(index), Some(pieces)) => {
                let at = function.receivers() + index;
                let pattern = TextRange::new(
                    function.list.entry(at).start(),
                    function.parameters[index].type_range.start(),
                );
                ListEntry::Replaced(at, [vec![Piece::Source(pattern)], pieces].concat())
            }
            (None, pieces) => {
                let mutable = if slot.is_mutable && function.body.is_some() { "mut " } else { "" };
                let edition = self.entry(*id).tree()?.edition();
                let name = spell(&slot.name, edition).unwrap_or_else(|_| slot.name.clone());
                let head = vec![mutable.into(), Piece::Text(name + ": ")];
                let lifetimes =
                    if slot.is_added() { String::new() } else { self.lifetimes(slot, "'_")? };
                ListEntry::New(
                    [head, pieces.unwrap_or_default(), vec![Piece::Text(lifetimes)]].concat(),
                )
            }
        })
    }

    /// Two errors that the compiler would report and the analyzer does not.
    pub(super) fn require_complete_signatures(&self, plan: &Plan) -> Result<()> {
        let (id, before) = &self.declarations[0];
        let entry = self.entry(*id);
        let changed = plan.change_from(&entry.source.path).filter(|_| entry.program().is_none());
        let Some((change, source)) = changed.and_then(|it| Some((it, it.after.as_ref()?))) else {
            return Ok(());
        };
        let Some(after) = source.rust()?.function_at(change.edits.map(entry.range.start())) else {
            return Ok(());
        };
        let refuse = |problem: String, advice| {
            let message = format!("after the change, {problem}");
            self.session.task.risk(Risk::NewErrors, message, advice, vec![entry.site()]).map(drop)
        };
        if after.lacks_a_lifetime && !before.lacks_a_lifetime {
            let problem = format!(
                "the return type of `{}` would borrow without saying from what",
                entry.name
            );
            refuse(problem, "first name the lifetime in the declaration".into())?;
        }
        let is_called =
            self.ledger.ours().any(|(_, it)| it.declaration.is_none() && !it.is_optional());
        match after.uninferred.iter().find(|it| !before.uninferred.contains(it) && is_called) {
            Some(generic) => refuse(
                format!(
                    "calls of `{}` could no longer infer its generic parameter `{generic}`",
                    entry.name
                ),
                text![
                    "remove the generic parameter too, with an edit step in the same ",
                    Command::Batch
                ],
            ),
            None => Ok(()),
        }
    }
}

fn return_type(writer: &mut Writer, (id, function): &Declared, returns: &Fragment) -> Rewrite {
    let end = function.list.range.end();
    let range = function.return_type.unwrap_or(TextRange::empty(end));
    if returns.text == "()" {
        return Rewrite { range: range.cover_offset(end), pieces: Vec::new() };
    }
    let arrow = if function.return_type.is_some() { "" } else { " -> " };
    Rewrite { range, pieces: [vec![arrow.into()], writer.written_type(*id, returns)].concat() }
}
