//! Tells when a text edit's new errors come from half of a refactoring, and how to finish that.

use refactor_syntax::{Declaration, Kind};
use refactor_text::{Edit, EditSet, TextRange, whole_words};
use serde_json::json;

use crate::api::report::{Site, WarningKind};
use crate::api::request::Risk;
use crate::api::{Text, quoted, text};
use crate::semantics::Task;
use crate::workspace::{Change, Plan, Source, qualified};

/// With more, the command would be longer than the edits that it saves.
const MOST_RENAMED_LINES: usize = 6;

/// The task's report must hold the errors already, as an accepted risk.
pub(crate) fn advise(task: &Task, plan: &Plan) {
    let warnings = task.report.borrow().warnings.clone();
    let new = warnings.into_iter().filter(|it| it.kind == WarningKind::Risk(Risk::NewErrors));
    let errors: Vec<_> = new.flat_map(|it| it.sites).collect();
    for change in plan.changes.iter().filter(|_| !errors.is_empty()) {
        for advice in advice(change, &errors).unwrap_or_default() {
            task.warn(WarningKind::Dependents, advice, Vec::new());
        }
    }
}

fn advice(change: &Change, errors: &[Site]) -> Option<Vec<Text>> {
    let (before, after) = (change.before.as_ref()?, change.after.as_ref()?);
    let (old, new) = (before.declarations().ok()?, after.declarations().ok()?);
    let is_at_an_error = |it: &&Declaration| {
        !it.kind.is_local()
            && errors.iter().any(|at| whole_words(&at.text, &it.name).next().is_some())
    };
    let advice = old.iter().filter(is_at_an_error).filter_map(|was| {
        let place = change.edits.map_range(was.name_range);
        let now = new
            .iter()
            .find(|it| it.kind == was.kind && it.name_range.intersect(place).is_some())?;
        if now.name != was.name {
            let is_gone = new.iter().all(|it| qualified(it) != qualified(was));
            let is_new = whole_words(&before.text, &now.name).next().is_none();
            return (is_gone && is_new).then(|| rename(after, was, now))?;
        }
        let is_function = matches!(was.kind, Kind::Function | Kind::Method);
        (is_function && head(before, was)? != head(after, now)?).then(|| signature(after, now))
    });
    Some(advice.collect())
}

fn head<'a>(source: &'a Source, function: &Declaration) -> Option<&'a str> {
    source.text.get(function.name_range.end().into()..function.body?.start().into())
}

/// One batch puts the old name back in this file, and then renames all of its uses.
fn rename(source: &Source, was: &Declaration, now: &Declaration) -> Option<Text> {
    let mut steps = Vec::new();
    for line in source.text.lines() {
        let words = whole_words(line, &now.name);
        let edits = EditSet::new(words.map(|at: TextRange| Edit::replace(at, &was.name))).ok()?;
        if !edits.edits().is_empty() {
            let (path, new) = (&source.name, edits.apply(line));
            let step =
                json!({"op": "edit", "path": path, "old": line, "new": new, "replace_all": true});
            steps.extend((!steps.contains(&step)).then_some(step));
        }
        if steps.len() > MOST_RENAMED_LINES {
            return None;
        }
    }
    let symbol = format!("{}@{}", qualified(was), source.name);
    steps.push(json!({"op": "rename", "symbol": symbol, "new_name": now.name}));
    Some(text![
        format!("to finish renaming `{}` to `{}`, pipe this to ", was.name, now.name),
        Command::Batch,
        format!(": {}", json!(steps))
    ])
}

fn signature(source: &Source, function: &Declaration) -> Text {
    let symbol = quoted(&format!("{}@{}", qualified(function), source.name));
    text![
        format!("to have every call follow `{}`, put its parameters back and run ", function.name),
        Command::Signature.on(symbol),
        " with ",
        Flag::Add,
        " 'NAME: TYPE = VALUE', ",
        Flag::Remove,
        " NAME or ",
        Flag::Order,
        " A,B"
    ]
}
