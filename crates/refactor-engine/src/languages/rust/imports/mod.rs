//! Adding imports, and removing those that a change leaves unused or used only under a narrower
//! `cfg`. Either is a warning.

mod links;
mod mend;
mod usage;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

pub(super) use links::{bare_links, pointed_link, shortened_link};
pub(super) use mend::mend;
use refactor_syntax::rust::{Cfg, ImportStyle, NewImport};

use crate::api::Result;
use crate::languages::rust::{Module, RustSession, RustSource, Scopes, Traits};
use crate::workspace::{Draft, Location, Plan, Sequence, Source, View};
use usage::{Leaf, Need};

/// Removing one import can leave another unused, as with `use a::b; use b::c;`.
const ROUNDS: usize = 3;

/// A plan that removes the import at each location.
fn removing(session: &RustSession, view: &View, locations: &[Location]) -> Result<Plan> {
    let mut draft = Draft::default();
    for path in locations.iter().map(|it| &it.path).collect::<BTreeSet<_>>() {
        let source = session.files().require(view, path)?;
        let file = source.rust()?;
        let trees = locations
            .iter()
            .filter(|it| it.path == *path)
            .filter_map(|it| Some((file.use_tree_at(it.offset)?, None)));
        draft.edit_all(&source, file.replace_use_trees(&trees.collect::<Vec<_>>()));
    }
    draft.finish(session.files(), view, String::new())
}

/// Removes the import at each location, or keeps it under the condition that comes with it.
pub(super) fn narrow(
    session: &RustSession,
    sequence: &mut Sequence,
    imports: &[(Location, Option<Cfg>)],
) -> Result<()> {
    let view = sequence.view.clone();
    let (scopes, mut dead, mut regated) = (Scopes::new(session, &view)?, Vec::new(), Vec::new());
    for (location, condition) in imports {
        let mut leaves = Leaf::all_in(&scopes, &location.path).into_iter();
        match (condition, leaves.find(|it| it.import.leaf.contains(location.offset))) {
            (Some(_), Some(leaf)) if leaf.import.is_in_block => continue,
            (Some(condition), Some(leaf)) => {
                let condition = scopes.stated(leaf.module.path.package, condition);
                regated.push((leaf.module.anchor(), leaf.under(condition)));
            }
            _ => {}
        }
        dead.push(location.clone());
    }
    replace(session, sequence, sequence.count(), &dead, regated)
}

/// The locations are those after `done` steps.
fn replace(
    session: &RustSession,
    sequence: &mut Sequence,
    done: usize,
    old: &[Location],
    new: Vec<(Location, NewImport)>,
) -> Result<()> {
    let old: Vec<_> = old.iter().filter_map(|it| sequence.map(done, it)).collect();
    sequence.push(removing(session, &sequence.view, &old)?);
    let new =
        new.into_iter().filter_map(|(location, it)| Some((sequence.map(done, &location)?, it)));
    sequence.push(adding(session, &sequence.view, new.collect())?);
    Ok(())
}

/// A plan that adds each import to the module at its location.
pub(super) fn adding(
    session: &RustSession,
    view: &View,
    imports: Vec<(Location, NewImport)>,
) -> Result<Plan> {
    adding_in(session, view, imports, &BTreeMap::new())
}

/// The same, given the styles that some modules had before imports were taken out of them.
pub(super) fn adding_in(
    session: &RustSession,
    view: &View,
    imports: Vec<(Location, NewImport)>,
    styles: &BTreeMap<Location, ImportStyle>,
) -> Result<Plan> {
    let scopes = Scopes::new(session, view)?;
    let (mut draft, mut modules) = (Draft::default(), BTreeMap::<_, Vec<_>>::new());
    imports
        .into_iter()
        .for_each(|(location, import)| modules.entry(location).or_default().push(import));
    for (location, mut imports) in modules {
        let source = session.files().require(view, &location.path)?;
        if let Some(module) =
            scopes.in_file(&location.path).iter().find(|it| it.anchor() == location)
        {
            imports.iter_mut().for_each(|it| spell_as_its_neighbours(&scopes, module, it));
        }
        let (file, known) = (source.rust()?, styles.get(&location).copied().unwrap_or_default());
        let style = known.or(file.import_style(location.offset));
        draft.edit_all(&source, file.add_uses_in(style, location.offset, &imports));
    }
    draft.finish(session.files(), view, String::new())
}

/// Where the module says `use super::a::x`, `crate::a::y` becomes `super::a::y`, and so can join it.
fn spell_as_its_neighbours(scopes: &Scopes, module: &Rc<Module>, import: &mut NewImport) {
    let Some((parent, leaf)) = import.path.rsplit_once("::") else { return };
    let segments: Vec<_> = parent.split("::").map(str::to_owned).collect();
    let Some(meant) = scopes.resolve(module, &segments, true) else { return };
    let alike = module.imports.iter().filter(|it| {
        !it.is_glob && it.visibility == import.visibility && it.condition == module.condition
    });
    let mut parents =
        alike.filter_map(|it| Some(it.path.split_last()?.1)).filter(|it| !it.is_empty());
    if let Some(usual) =
        parents.find(|it| scopes.resolve(module, it, true).as_ref() == Some(&meant))
    {
        import.path = format!("{}::{leaf}", usual.join("::"));
    }
}

/// Tidies up after what `sequence` has changed since `start`. `lost` are the traits that removed text used.
pub(super) fn tidy(
    session: &RustSession,
    start: &View,
    sequence: &mut Sequence,
    lost: &Traits,
) -> Result<()> {
    let before = Scopes::new(session, start)?;
    for _ in 0..ROUNDS {
        let view = sequence.view.clone();
        let after = Scopes::new(session, &view)?;
        let (mut dead, mut regated, mut links) = (Vec::new(), Vec::new(), Draft::default());
        for (path, old_path) in touched_files(&before, sequence)? {
            let earlier = old_path.map(|it| Leaf::all_in(&before, &it)).unwrap_or_default();
            for leaf in Leaf::all_in(&after, &path) {
                match leaf.need(&earlier, lost)? {
                    Need::Unchanged => continue,
                    Need::Gone => {}
                    Need::Only(condition) => {
                        regated.push((leaf.module.anchor(), leaf.under(condition)))
                    }
                }
                dead.push(leaf.module.source.location(leaf.import.leaf.start()));
                leaf.keep_links(&mut links);
            }
        }
        if dead.is_empty() {
            break;
        }
        let done = sequence.count();
        sequence.push(links.finish(session.files(), &view, String::new())?);
        replace(session, sequence, done, &dead, regated)?;
    }
    Ok(())
}

/// The files whose imports may have lost a use, each with its path before: the changed ones, their
/// parents, and those at either end of their globs.
fn touched_files(
    before: &Scopes,
    sequence: &Sequence,
) -> Result<BTreeMap<PathBuf, Option<PathBuf>>> {
    let (mut touched, changed) = (BTreeMap::new(), sequence.files());
    for module in changed.iter().flat_map(|(old, _)| old).flat_map(|it| before.in_file(&it.path)) {
        let parent = module.path.parent().and_then(|it| before.module(&it));
        let takers = before.globs_into(&module.path)?.into_iter().map(|(taker, _)| taker);
        for other in before.globbed(&module).into_iter().chain(parent).chain(takers) {
            let path = &other.source.path;
            touched.extend(
                before
                    .session
                    .files()
                    .confined(path)
                    .is_ok()
                    .then(|| (path.clone(), Some(path.clone()))),
            );
        }
    }
    let path = |source: Arc<Source>| source.path.clone();
    touched.extend(changed.into_iter().filter_map(|(old, new)| Some((path(new?), old.map(path)))));
    Ok(touched)
}
