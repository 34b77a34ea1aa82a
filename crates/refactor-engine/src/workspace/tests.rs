//! Properties of the origin map, over random sequences of plans. Steps work on whole words, since a
//! new name that is cut in two counts as written.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use refactor_syntax::Dialect;
use refactor_text::{Edit, EditSet, TextRange, TextSize, range_of, size_of};

use super::*;

/// Few, so that a path is often used again. The last is free at first.
const PATHS: [&str; 4] = ["/r/a", "/r/b", "/r/c", "/r/d"];
/// Only the words of the first texts start with it.
const OLD: char = 'é';

type Tree = BTreeMap<PathBuf, Arc<Source>>;
type Maps = BTreeMap<PathBuf, Origins>;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Edit,
    Carry(Relation),
    Rename,
    MoveFile,
    Create,
    Remove,
}

/// Each kind takes what it needs of two files, three places and some new words.
type Step = (Kind, [Index; 2], [Index; 3], String);

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let kind = prop_oneof![
        3 => Just(Kind::Edit),
        3 => Just(Kind::Carry(Relation::Moved)),
        2 => Just(Kind::Carry(Relation::Copied)),
        2 => Just(Kind::Rename),
        2 => Just(Kind::MoveFile),
        1 => Just(Kind::Create),
        1 => Just(Kind::Remove),
    ];
    vec((kind, any::<[Index; 2]>(), any::<[Index; 3]>(), "([xyß]{1,2} ){0,3}"), 1..10)
}

fn source(path: impl Into<PathBuf>, text: &str) -> Arc<Source> {
    Arc::new(Source::new(Path::new("/r"), path.into(), text.into(), Dialect::default()))
}

fn first_tree() -> Tree {
    let text = |file| (0..6).map(|word| format!("{OLD}{file}{word} ")).collect::<String>();
    (0..3).map(|file| (PATHS[file].into(), source(PATHS[file], &text(file)))).collect()
}

fn edited(before: &Arc<Source>, edits: Vec<Edit>) -> Option<Change> {
    let edits = EditSet::new(edits).ok()?;
    Some(Change::of_edits(before.clone(), source(&before.path, &edits.apply(&before.text)), edits))
}

/// The start of a word, or the end of the text.
fn boundary(source: &Source, index: &Index) -> TextSize {
    let ends = source.text.match_indices(' ').map(|(at, _)| size_of(at + 1));
    *index.get(&Vec::from_iter(std::iter::once(0.into()).chain(ends)))
}

/// `None` if the step does not fit the tree.
fn plan_of(tree: &Tree, (kind, files, places, words): &Step) -> Option<Plan> {
    let [path, other] = files.map(|it| Path::new(*it.get(&PATHS)));
    let plan = |changes: Vec<Change>| Plan::new(String::new(), changes);
    let lookup = |path: &Path| tree.get(path).cloned();
    if *kind == Kind::Create {
        let change = Change::between(None, Some(source(path, words)));
        return (!tree.contains_key(path)).then(|| plan(vec![change]));
    }
    let file = tree.get(path)?;
    let (a, b) = (boundary(file, &places[0]), boundary(file, &places[1]));
    let range = TextRange::new(a.min(b), a.max(b));
    Some(match *kind {
        Kind::Edit => plan(vec![edited(file, vec![Edit::replace(range, words)])?]),
        Kind::Remove => plan(vec![Change::between(Some(file.clone()), None)]),
        Kind::MoveFile if !tree.contains_key(other) => {
            plan(vec![Change::between(Some(file.clone()), Some(source(other, &file.text)))])
        }
        Kind::Rename => {
            let word = TextRange::at(a, size_of(file.text[a.into()..].find(' ')?));
            let mut plan = plan(vec![edited(file, vec![Edit::replace(word, "name")])?]);
            let span = Span::new(TextRange::at(a, 4.into()), Relation::Renamed, file.location(a));
            plan.trace(path, vec![span], lookup);
            plan
        }
        Kind::Carry(relation) => {
            let target = tree.get(other)?;
            let insertion = Edit::insert(boundary(target, &places[2]), &file.text[range]);
            let mut removal =
                Vec::from_iter((relation == Relation::Moved).then(|| Edit::delete(range)));
            let mut edits = vec![insertion.clone()];
            edits.extend(removal.extract_if(.., |_| path == other));
            let arrival = edited(target, edits)?;
            let at = arrival.edits.edits().iter().position(|it| *it == insertion)?;
            let span =
                Span::new(arrival.edits.results()[at], relation, file.location(range.start()));
            let mut plan = plan(vec![arrival, edited(file, removal)?]);
            plan.trace(other, vec![span], lookup);
            plan
        }
        Kind::MoveFile | Kind::Create => return None,
    })
}

fn applied(tree: &Tree, plan: &Plan) -> Tree {
    let mut tree = tree.clone();
    tree.retain(|path, _| plan.change_from(path).is_none());
    tree.extend(
        plan.changes.iter().flat_map(|it| &it.after).map(|it| (it.path.clone(), it.clone())),
    );
    tree
}

/// Each step's plan, with the tree that it leaves.
fn history(steps: &[Step]) -> Vec<(Plan, Tree)> {
    let mut tree = first_tree();
    let take = |step| {
        let plan = plan_of(&tree, step)?;
        tree = applied(&tree, &plan);
        Some((plan, tree.clone()))
    };
    steps.iter().filter_map(take).collect()
}

fn composed(steps: &[Step]) -> Plan {
    let mut sequence = Sequence::new(&View::default());
    history(steps).into_iter().for_each(|(plan, _)| sequence.push(plan));
    sequence.finish(String::new())
}

/// Each step's plan and the composed one, with the trees that they start from.
fn all_plans(steps: &[Step]) -> Vec<(Tree, Plan)> {
    let (plans, trees): (Vec<_>, Vec<_>) = history(steps).into_iter().unzip();
    let single = std::iter::once(first_tree()).chain(trees).zip(plans);
    single.chain([(first_tree(), composed(steps))]).collect()
}

fn new_texts(plan: &Plan) -> impl Iterator<Item = (&Source, &[Span])> {
    plan.changes.iter().filter_map(|it| Some((&**it.after.as_ref()?, it.origins.spans())))
}

fn text(side: &Option<Arc<Source>>) -> &str {
    side.as_ref().map_or("", |it| &it.text)
}

/// With a map for each unchanged file too.
fn maps((plan, tree): &(Plan, Tree)) -> Maps {
    let map = |it: &Source| match plan.change_to(&it.path) {
        Some(change) => change.origins.clone(),
        None => Origins::of_edits(&it.location(0.into()), it.whole().end(), &EditSet::default()),
    };
    tree.iter().map(|(path, it)| (path.clone(), map(it))).collect()
}

fn then(earlier: &Maps, later: &Maps) -> Maps {
    later
        .iter()
        .map(|(path, it)| (path.clone(), it.after(|from| earlier.get(&from.path))))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn spans_cover_the_new_text_exactly(steps in steps()) {
        for (_, plan) in all_plans(&steps) {
            for (after, spans) in new_texts(&plan) {
                let mut end = TextSize::new(0);
                for span in spans {
                    prop_assert!(span.range.start() == end && !span.range.is_empty());
                    end = span.range.end();
                }
                prop_assert_eq!(end, after.whole().end());
            }
        }
    }

    #[test]
    fn a_span_has_the_bytes_of_its_origin_or_stands_for_a_word(steps in steps()) {
        for (tree, plan) in all_plans(&steps) {
            for (after, spans) in new_texts(&plan) {
                for span in spans {
                    let Origin::From(relation, from) = &span.origin else { continue };
                    let (ahead, old) = tree[&from.path].text.split_at(from.offset.into());
                    let new = &after.text[span.range];
                    match relation {
                        Relation::Renamed => {
                            prop_assert_eq!(new, "name");
                            prop_assert!(ahead.is_empty() || ahead.ends_with(' '));
                        }
                        _ => prop_assert!(old.starts_with(new), "{span:?}"),
                    }
                }
            }
        }
    }

    /// A file that holds only copies is compared anew at the end, so copies are left out.
    #[test]
    fn an_old_word_never_counts_as_written(mut steps in steps()) {
        steps.retain(|it| it.0 != Kind::Carry(Relation::Copied));
        for (after, spans) in new_texts(&composed(&steps)) {
            for span in spans.iter().filter(|it| it.origin == Origin::Written) {
                prop_assert!(!after.text[span.range].contains(OLD), "{span:?}");
            }
        }
    }

    #[test]
    fn a_composed_plan_gives_the_files_that_its_steps_give(steps in steps()) {
        let texts = |tree: Tree| Vec::from_iter(tree.into_iter().map(|it| (it.0, it.1.text.clone())));
        let last = history(&steps).pop().map_or_else(first_tree, |it| it.1);
        prop_assert_eq!(texts(applied(&first_tree(), &composed(&steps))), texts(last));
    }

    #[test]
    fn the_edits_of_a_composed_map_turn_the_old_text_into_the_new(steps in steps()) {
        for change in composed(&steps).changes {
            prop_assert_eq!(change.edits.apply(text(&change.before)), text(&change.after));
        }
    }

    #[test]
    fn composition_is_associative(steps in steps()) {
        let maps: Vec<_> = history(&steps).iter().map(maps).collect();
        let from_the_first = maps.iter().cloned().reduce(|all, next| then(&all, &next));
        let from_the_last = maps.into_iter().rev().reduce(|all, prior| then(&prior, &all));
        prop_assert_eq!(from_the_first, from_the_last);
    }

    #[test]
    fn destinations_invert_the_map(steps in steps()) {
        let plan = composed(&steps);
        let mut expected = BTreeMap::<Location, BTreeSet<_>>::new();
        for (after, spans) in new_texts(&plan) {
            for span in spans {
                let Origin::From(relation, from) = &span.origin else { continue };
                let length = if *relation == Relation::Renamed { 1 } else { span.range.len().into() };
                for by in (0..length).map(TextSize::new) {
                    let new = after.location(span.range.start() + by);
                    expected.entry(from.shifted(by)).or_default().insert((*relation, new));
                }
            }
        }
        let destinations = Destinations::of(&plan);
        for file in first_tree().values() {
            for old in (0..file.text.len()).map(|at| file.location(size_of(at))) {
                let mut places = expected.remove(&old).unwrap_or_default();
                if plan.change_from(&old.path).is_none() {
                    places.insert((Relation::Kept, old.clone()));
                }
                prop_assert_eq!(BTreeSet::from_iter(destinations.all(&old)), places);
            }
        }
    }

    /// The ranges may be past the end, or inside a character.
    #[test]
    fn a_false_trace_counts_as_written(from in 0..14u32, start in 0..8usize, length in 1..6usize) {
        let (old, new) = (source("/r/a", "éa éb éa"), source("/r/b", "éa éc"));
        let mut plan = Plan::new(String::new(), [Change::between(None, Some(new.clone()))]);
        let span = Span::new(range_of(start..start + length), Relation::Moved, old.location(from.into()));
        plan.trace(&new.path, vec![span.clone()], |_| Some(old.clone()));
        let claimed = new.text.get(start..start + length);
        let is_true = claimed.is_some() && claimed == old.text.get(from as usize..from as usize + length);
        let origins = &plan.changes[0].origins;
        match is_true {
            true => prop_assert!(origins.spans().contains(&span)),
            false => prop_assert_eq!(origins, &Origins::written(new.whole().end())),
        }
    }
}

#[test]
fn a_trace_from_a_missing_file_counts_as_written() {
    let new = source("/r/b", "word");
    let mut plan = Plan::new(String::new(), [Change::between(None, Some(new.clone()))]);
    let from = Location { path: "/r/a".into(), offset: 0.into() };
    plan.trace(&new.path, vec![Span::new(new.whole(), Relation::Copied, from)], |_| None);
    assert_eq!(plan.changes[0].origins, Origins::written(4.into()));
}
