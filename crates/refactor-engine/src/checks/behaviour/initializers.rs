//! What a Go package runs when it starts. That goes by the order of its files' names: first the
//! variables, and then the `init`s. The last word of a name may also keep its file out of a build.

use std::path::Path;
use std::rc::Rc;

use refactor_syntax::flow::Family;

use super::Context;
use super::compare::Verdict;
use super::files::{File, Routine};
use super::trace::Unit;
use super::units::Units;
use crate::api::Result;
use crate::semantics::Effect;
use crate::workspace::View;

pub(super) fn check(context: &Context, units: &Units) -> Result<Verdict> {
    let olds = units.files.iter().filter_map(|it| Some((it.old.as_ref()?, it.new.as_ref())));
    for (old, new) in olds.filter(|it| it.0.flow.family == Family::Go) {
        let from = &*old.source.path;
        for unit in initializers(old) {
            let places = context.destinations.all(&unit.spot().location());
            let moved = new.map(|it| it.source.path.clone()).filter(|it| it != from);
            if let Some(to) = moved.or(places.into_iter().map(|it| it.1.path).find(|it| it != from))
                && acts(context, &unit)?
                && let fault @ Verdict::Fault(..) = relocation(context, &unit, &to)?
            {
                return Ok(fault);
            }
        }
    }
    Ok(Verdict::Same)
}

fn initializers(file: &Rc<File>) -> impl Iterator<Item = Unit> {
    let variables = file.flow.top_level.iter().map(|it| Unit::TopLevel(file.clone(), it.clone()));
    let is_init = |it: &Routine| it.function().is_implicit && it.function().owner.is_empty();
    variables.chain(Routine::all(file).filter(is_init).map(Unit::Function))
}

fn acts(context: &Context, unit: &Unit) -> Result<bool> {
    Ok(context.unit_effect(context.proposed.before, unit, 0)?.0 == Effect::Possible)
}

fn relocation(context: &Context, unit: &Unit, to: &Path) -> Result<Verdict> {
    let (from, is_init) = (&*unit.file().source.path, matches!(unit, Unit::Function(_)));
    let neighbours = |view: &View| -> Result<_> {
        let mut all = context.language.search(context.session, view, "package")?;
        all.retain(|it| it.path.parent() == from.parent() && it.path != from);
        Ok(all)
    };
    let suffix = |it: &Path| Some(it.file_stem()?.to_str()?.rsplit_once('_')?.1.to_owned());
    if from.parent() != to.parent() {
        return Ok(match is_init && !neighbours(context.proposed.after)?.is_empty() {
            true => Verdict::Fault(unit.spot(), "would run only where its new package is imported"),
            false => Verdict::Same,
        });
    }
    if is_init && suffix(from) != suffix(to) {
        let problem = "runs at the start, and its new file's name may keep it out of the build";
        return Ok(Verdict::Fault(unit.spot(), problem));
    }
    let is_passed = |it: &Path| from.min(to) < it && it < from.max(to) || it == to && from < to;
    for source in neighbours(context.proposed.before)?.iter().filter(|it| is_passed(&it.path)) {
        let Some(file) = context.files.get(source)? else { continue };
        for other in initializers(&file).filter(|it| matches!(it, Unit::Function(_)) == is_init) {
            if acts(context, &other)? {
                let problem =
                    "runs at the start, and would change places with moved code that does";
                return Ok(Verdict::Fault(other.spot(), problem));
            }
        }
    }
    Ok(Verdict::Same)
}
