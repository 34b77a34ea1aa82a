//! What runs when files are loaded: top-level statements and imports.

use std::rc::Rc;

use refactor_syntax::flow::{Code, Family, Import, Op};

use super::Context;
use super::compare::Verdict;
use super::files::{File, Routine, Spot};
use super::trace::Unit;
use super::units::{Sides, Units};
use crate::api::Result;
use crate::semantics::{Effect, Found};

pub(super) fn check(context: &Context, units: &Units) -> Result<Verdict> {
    let (before, after, mut verdict) =
        (context.proposed.before, context.proposed.after, Verdict::Same);
    // Rust computes its statics when it compiles.
    let runs = |it: &&Unit| it.file().flow.family != Family::Rust;
    for unit in units.removed.iter().filter(runs) {
        verdict = verdict.and(match context.unit_effect(before, unit, 0)? {
            (Effect::None, _) => Verdict::Same,
            (Effect::Presumed, at) => {
                Verdict::Doubt(at, "would no longer be called, and is not shown to have no effects")
            }
            (Effect::Possible, at) => Verdict::Fault(
                at,
                "may have effects, and would no longer run when its file is loaded",
            ),
        });
    }
    for unit in units.added.iter().filter(runs) {
        if let (Effect::Presumed | Effect::Possible, at) = context.unit_effect(after, unit, 0)? {
            verdict = verdict.and(Verdict::Doubt(at, "is a new call, which may have effects"));
        }
    }
    for unit in units.relocated.iter().filter(runs) {
        verdict = verdict.and(context.relocation(units, unit)?);
    }
    for sides in &units.files {
        if let Some(old) = &sides.old {
            verdict = verdict.and(context.dropped_imports(units, old, sides.new.as_ref())?);
        }
    }
    Ok(verdict.and(context.missing_names(units)?))
}

/// Whether the statement is there only for what it does.
fn is_bare_call(code: &Code) -> bool {
    matches!((&code.op, &code.parts[..]), (Op::Statement, [Code { op: Op::Call(_), .. }]))
}

impl Context<'_> {
    /// A statement that goes to another file runs before all that stays, or at no fixed time.
    fn relocation(&self, units: &Units, unit: &Unit) -> Result<Verdict> {
        let (view, file) = (self.proposed.before, unit.file());
        let (effect, at) = self.unit_effect(view, unit, 0)?;
        let range = unit.spot().range;
        let goes_along = |code: &Code| {
            units
                .relocated
                .iter()
                .any(|it| Rc::ptr_eq(it.file(), file) && it.spot().range == code.range)
        };
        let is_passed = |it: &&Code| {
            !goes_along(it)
                && (it.range.end() <= range.start() || !file.flow.family.loads_on_import())
        };
        if effect == Effect::None {
            return Ok(Verdict::Same);
        }
        for code in
            file.flow.top_level.iter().filter(is_passed).filter(|_| effect == Effect::Possible)
        {
            let passed = Unit::TopLevel(file.clone(), code.clone());
            if let (Effect::Possible, other) = self.unit_effect(view, &passed, 0)? {
                return Ok(Verdict::Fault(
                    other,
                    "runs when its file is loaded, and would change places with moved code that may have effects too, unless it moves along",
                ));
            }
        }
        let gains_an_import = |sides: &Sides| {
            let (Some(old), Some(new)) = (&sides.old, &sides.new) else { return false };
            new.flow.imports.iter().any(|it| {
                old.flow
                    .imports
                    .iter()
                    .all(|was| (&was.module, &was.names) != (&it.module, &it.names))
            })
        };
        // Any other call is there for its value, which only a user of the new file could miss.
        let mut registers = false;
        unit.code().iter().for_each(|code| {
            file.flow.visit(code, &mut |it| {
                let is_a_decorator = file.source.text[..it.range.start().into()].ends_with('@')
                    || file.source.text[it.range.start().into()..].starts_with('@');
                registers |= it.range.contains_range(at.range)
                    && (is_bare_call(it) || matches!(it.op, Op::Call(_)) && is_a_decorator);
            })
        });
        let is_stranded = effect == Effect::Possible
            && registers
            && file.flow.family.loads_on_import()
            && units.files.iter().any(|it| it.old.is_none())
            && !units.files.iter().any(gains_an_import);
        Ok(match is_stranded {
            true => Verdict::Fault(
                at,
                "runs when its file is loaded, and nothing would import its new file",
            ),
            false => Verdict::Doubt(at, "would run when another file is loaded"),
        })
    }

    fn dropped_imports(
        &self,
        units: &Units,
        old: &Rc<File>,
        new: Option<&Rc<File>>,
    ) -> Result<Verdict> {
        let last = |it: &Import| it.module.rsplit(['/', '.']).next().map(str::to_owned);
        let is_relative = old.flow.family.loads_on_import();
        // It may be spelled otherwise now, or have gone with the code that needs it.
        let stays = |import: &Import| {
            let mut all = units.files.iter().flat_map(|it| &it.new).flat_map(|it| &it.flow.imports);
            all.any(|it| it.module == import.module || is_relative && last(it) == last(import))
        };
        let is_respelled = |import: &Import| {
            let mut kept = new.into_iter().flat_map(|it| &it.flow.imports);
            kept.any(|it| {
                old.flow.imports.iter().all(|was| was.module != it.module)
                    && it.names == import.names
            })
        };
        for import in
            old.flow.imports.iter().filter(|it| new.is_some() && !stays(it) && !is_respelled(it))
        {
            let at = Spot::new(old, import.range);
            if import.names.is_empty()
                || self.acts_when_loaded(old, import)? && !self.is_imported_beside(old, import)?
            {
                return Ok(Verdict::Fault(
                    at,
                    "acts when it is loaded, and would no longer be imported",
                ));
            }
        }
        Ok(Verdict::Same)
    }

    /// Go loads a package once for all the files of a folder.
    fn is_imported_beside(&self, file: &File, import: &Import) -> Result<bool> {
        let word = import.module.rsplit(['/', '.']).next().unwrap_or_default();
        for source in self.language.search(self.session, self.proposed.after, word)? {
            let is_beside = source.path.parent() == file.source.path.parent()
                && !source.name.ends_with("_test.go");
            if is_beside
                && file.flow.family == Family::Go
                && self
                    .files
                    .get(&source)?
                    .is_some_and(|it| it.flow.imports.iter().any(|it| it.module == import.module))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the module calls, for the effect alone, something that it has imported.
    fn acts_when_loaded(&self, file: &Rc<File>, import: &Import) -> Result<bool> {
        let view = self.proposed.before;
        for found in
            self.definitions(view, &[&Spot::new(file, import.range)])?.into_iter().flatten()
        {
            let source = match found {
                Found::Inside(source, _) => {
                    let change = self.proposed.plan.change_from(&source.path);
                    Some(source).filter(|_| {
                        change.is_none_or(|it| it.after.is_some() && !it.moves_the_file())
                    })
                }
                Found::Outside(path, _) if file.flow.family == Family::Go => {
                    self.session.files().get(view, &path).ok().flatten()
                }
                Found::Outside(..) => None,
            };
            let may_act = |it: &std::sync::Arc<crate::workspace::Source>| {
                it.path != file.source.path
                    && (file.flow.family != Family::Go || it.text.contains("func init("))
            };
            let Some(module) =
                source.filter(may_act).map(|it| self.files.get(&it)).transpose()?.flatten()
            else {
                continue;
            };
            let inits: Vec<_> = Routine::all(&module)
                .filter(|it| it.function().is_implicit && it.function().owner.is_empty())
                .collect();
            // After a move, whatever needs the module's own state still imports it.
            let is_unloaded = module.flow.family.loads_on_import()
                && module.source.language != Some(refactor_syntax::Language::TypeScript)
                && self.proposed.plan.relocations().iter().all(|(from, to)| from == to);
            let mut acts = false;
            for code in
                module.flow.top_level.iter().chain(inits.iter().flat_map(|it| &it.function().body))
            {
                let is_top_level = module.flow.family.loads_on_import();
                let is_imported = |it: &Code| matches!(&it.op, Op::Name(name) if module.flow.imports.iter().any(|it| it.names.contains(name)));
                let registers = |it: &Code| {
                    is_bare_call(it)
                        && (is_unloaded || it.parts[0].parts.first().is_some_and(is_imported))
                };
                match is_top_level {
                    true => acts |= registers(code),
                    false => module.flow.visit(code, &mut |it| acts |= registers(it)),
                }
            }
            if acts {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A name must exist when it is read. In a cycle, one file runs before another that it imports.
    fn missing_names(&self, units: &Units) -> Result<Verdict> {
        let added = units.files.iter().filter_map(|sides| {
            let new = sides.new.as_ref().filter(|it| it.flow.family.loads_on_import())?;
            let is_new = |it: &&Import| {
                let mut old = sides.old.iter().flat_map(|old| &old.flow.imports);
                old.all(|was| was.module != it.module || was.names != it.names)
            };
            Some(Spot::new(new, new.flow.imports.iter().find(is_new)?.range))
        });
        let added: Vec<_> = added.collect();
        let files: Vec<_> = added.iter().map(|it| &*it.file.source.path).collect();
        let loading = self.language.loading(self.session, self.proposed, &files)?;
        if let Some((source, range)) = loading.unbound.first()
            && let Some(file) = self.files.get(source)?
        {
            let problem = "would be evaluated where only the type checker knows it";
            return Ok(Verdict::Fault(Spot::new(&file, *range), problem));
        }
        let Some(first) = added.first() else { return Ok(Verdict::Same) };
        Ok(match loading.early_reads.values().next() {
            Some((source, range)) => Verdict::Fault(
                self.files.get(source)?.map_or(first.clone(), |it| Spot::new(&it, *range)),
                "would be read before it exists, through an import cycle",
            ),
            None if loading.closes_a_cycle => {
                Verdict::Doubt(first.clone(), "is imported by a change that closes an import cycle")
            }
            None => Verdict::Same,
        })
    }
}
