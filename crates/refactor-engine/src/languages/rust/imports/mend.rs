//! Makes the imports follow text that a shared planner has written or removed.

use std::collections::BTreeMap;
use std::sync::Arc;

use refactor_syntax::rust::{Fragment, NewImport};
use refactor_text::{TextRange, TextSize};

use crate::api::Result;
use crate::languages::rust::{EXTENSIONS, Meaning, RustSession, RustSource, Traits};
use crate::semantics::MissingName;
use crate::workspace::{Draft, Origin, Plan, Sequence, Source, View, has_extension};

/// See `Language::mend_imports`.
pub(crate) fn mend(
    session: &RustSession,
    view: &View,
    plan: Plan,
    missing: &[MissingName],
) -> Result<Plan> {
    let (after, mut lost, mut draft) = (plan.applied_to(view), Traits::default(), Draft::default());
    for change in &plan.changes {
        let Some(old) = change.before.as_ref().filter(|it| has_extension(&it.path, EXTENSIONS))
        else {
            continue;
        };
        let file = old.rust()?;
        let words: Vec<_> =
            change.edits.edits().iter().flat_map(|it| file.words_in(it.range)).collect();
        let Traits { by_name, calls, unknown } = session.traits_used(view, old, &words)?;
        for (name, words) in by_name {
            lost.by_name.entry(name).or_default().extend(words);
        }
        lost.calls.extend(calls);
        lost.unknown.extend(unknown);
    }
    for (change, source) in plan.changes.iter().filter_map(|it| Some((it, it.after.as_ref()?))) {
        let mut modules = BTreeMap::<_, (TextSize, Vec<_>)>::new();
        for name in missing.iter().filter(|it| it.path == source.path) {
            let file = source.rust()?;
            let written = change.origins.spans().iter().filter(|it| it.origin == Origin::Written);
            let places: Vec<_> =
                written.flat_map(|it| file.words_named(&name.name, it.range)).collect();
            let Some(first) = places.first() else { continue };
            let Some(path) = path_of(session, &after, source, first.occurrence.range, name)? else {
                continue;
            };
            for at in places.iter().map(|it| it.start()) {
                let new = NewImport::plain(path.clone());
                modules.entry(file.module_start(at)).or_insert((at, Vec::new())).1.push(new);
            }
        }
        // An inner module may get the import of its file through `use super::*`.
        let outer = modules.get(&0.into()).map(|it| it.1.clone()).unwrap_or_default();
        for (module, (at, mut new)) in modules {
            let file = source.rust()?;
            let takes_all = file.imports().iter().any(|it| {
                it.is_glob && it.path == ["super"] && file.module_start(it.leaf.start()) == module
            });
            new.retain(|it| module == 0.into() || !takes_all || !outer.contains(it));
            new.dedup();
            draft.edit_all(
                source,
                if new.is_empty() { Vec::new() } else { file.add_uses(at, &new) },
            );
        }
    }
    let (summary, mut sequence) = (plan.summary.clone(), Sequence::new(view));
    sequence.push(plan);
    sequence.push(draft.finish(session.files(), &after, String::new())?);
    super::tidy(session, view, &mut sequence, &lost)?;
    Ok(sequence.finish(summary))
}

/// The path from which the name at `range` can be imported, unless there are several things of that name.
fn path_of(
    session: &RustSession,
    view: &View,
    source: &Arc<Source>,
    range: TextRange,
    name: &MissingName,
) -> Result<Option<String>> {
    let (text, rest) = (&name.name, &source.text[range.end().into()..]);
    // A missing variable must not be taken for a function of another crate.
    if name.declarer.is_none()
        && !rest.starts_with(['(', ':'])
        && !text.starts_with(char::is_uppercase)
    {
        return Ok(None);
    }
    for fragment in [Fragment::of_value(text), Fragment::of_type(text)].into_iter().flatten() {
        let whole = TextRange::up_to(TextSize::of(text));
        let mut found = session.importable(view, &source.path, &fragment, whole)?;
        let is_declarer = |it: &Meaning| matches!(it, Meaning::Inside(path, _) if Some(path) == name.declarer.as_ref());
        found.retain(|it| name.declarer.is_none() || it.meaning.as_ref().is_some_and(is_declarer));
        if let [first, ..] = &found[..] {
            return Ok(found
                .iter()
                .all(|it| it.meaning == first.meaning)
                .then(|| first.path.clone()));
        }
    }
    Ok(None)
}
