//! The outcome of one picked refactoring.

use super::change::Change;
use super::picks::Pick;
use super::tree::Tree;

pub enum Outcome {
    /// Applied, and not found to be wrong so far.
    Done(Change),
    Refused {
        cause: String,
        detail: String,
    },
    Broken {
        cause: String,
        detail: String,
        diff: String,
    },
}

impl Outcome {
    /// A rename that misses its own declaration can still compile, so that is checked here.
    pub fn of_result(pick: &Pick, original: &Tree, result: &Tree) -> Self {
        let change = Change::between(original, result);
        let Some(new_name) = pick.new_name() else { return Self::Done(change) };
        let symbol = &pick.symbol;
        let offset = original.text(&symbol.file).and_then(|text| symbol.position.offset(text));
        // The formatter sorts modules by name.
        let is_a_module =
            result.text(&symbol.file).is_some_and(|it| it.contains(&format!("mod {new_name};")));
        if is_a_module
            || offset.is_some_and(|offset| change.writes_at(&symbol.file, offset, new_name))
        {
            return Self::Done(change);
        }
        let detail = format!("{} is not declared as {new_name}", symbol.name);
        Self::Broken { cause: "declaration kept".into(), detail, diff: original.diff(result) }
    }
}

pub struct Record {
    pub pick: Pick,
    pub tool: Outcome,
    pub baseline: Option<Outcome>,
}
