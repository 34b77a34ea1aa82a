//! Under which conditions the code that a plan changes is compiled at all.

use std::collections::BTreeSet;
use std::sync::Arc;

use refactor_shadow::{Condition, FeatureSet};
use refactor_syntax::rust::{Atom, Cfg};
use refactor_text::{TextRange, TextSize};

use crate::api::Result;
use crate::languages::rust::{ModuleTree, RustSource};
use crate::workspace::{Change, Plan, Source};

/// Each changed Rust file as it will be, with the distinct conditions of its changed parts.
pub(super) fn changed_conditions(
    plan: &Plan,
    modules: &ModuleTree,
) -> Result<Vec<(Arc<Source>, BTreeSet<Cfg>)>> {
    let mut found = Vec::new();
    for change in &plan.changes {
        if let Some(after) = change.after.as_ref().filter(|after| after.is_rust()) {
            let own = own_conditions(change)?;
            found.push((
                after.clone(),
                own.iter().map(|it| modules.condition(&after.path, it)).collect(),
            ));
        }
    }
    Ok(found)
}

/// The distinct conditions, within its file, of the Rust code that `change` writes or removes.
pub(super) fn own_conditions(change: &Change) -> Result<BTreeSet<Cfg>> {
    let removed: Vec<_> =
        change.edits.edits().iter().map(|it| it.range).filter(|it| !it.is_empty()).collect();
    let mut conditions = BTreeSet::new();
    for (side, ranges) in [(&change.before, &removed[..]), (&change.after, change.edits.results())]
    {
        let may_have_any = |it: &&Source| it.is_rust() && it.text.contains("cfg");
        let Some(source) = side.as_deref().filter(may_have_any) else { continue };
        let file = source.rust()?;
        let atoms = file.cfg_atoms().into_iter().map(|(range, _)| range.start());
        let inner = atoms.filter(|at| ranges.iter().any(|range| range.contains(*at)));
        let first_word = |it: &TextRange| it.end() - TextSize::of(source.text[*it].trim_start());
        conditions
            .extend(ranges.iter().map(first_word).chain(inner).map(|at| file.condition_at(at)));
    }
    if conditions.is_empty() {
        conditions.insert(Cfg::TRUE);
    }
    Ok(conditions)
}

/// A Rust file's own `#![cfg]`.
pub(super) fn file_condition(source: &Source) -> Option<Condition> {
    let may_have_one = source.is_rust() && source.text.contains("cfg");
    let cfg = may_have_one.then(|| source.rust().ok())??.file_condition();
    Some(Condition { covers_file: true, ..condition(source, &cfg)? })
}

/// `cfg` as rustc would be asked it. A feature loses the name of its package.
pub(super) fn condition(source: &Source, cfg: &Cfg) -> Option<Condition> {
    let plain = cfg.map(&|leaf| match leaf {
        Cfg::Atom(atom)
            if let Some((_, name)) = atom.feature().and_then(|it| it.split_once('/')) =>
        {
            Cfg::Atom(Atom::new("feature", Some(name)))
        }
        _ => leaf.clone(),
    });
    (Cfg::TRUE.and(plain.clone()) != Cfg::TRUE).then(|| Condition {
        path: source.path.clone(),
        cfg: plain.to_string(),
        covers_file: false,
    })
}

/// A manifest before and after `change`.
fn manifests(change: &Change) -> Option<(toml::Table, toml::Table)> {
    let table = |source: &Source| source.text.parse::<toml::Table>().ok();
    let after = table(change.after.as_ref().filter(|it| it.path.ends_with("Cargo.toml"))?)?;
    Some((table(change.before.as_ref()?)?, after))
}

fn package_name(manifest: &toml::Table) -> Option<&str> {
    manifest.get("package")?.get("name")?.as_str()
}

/// The old name and the new one, if `change` renames a package.
pub(super) fn renamed_package(change: &Change) -> Option<(String, String)> {
    let (before, after) = manifests(change)?;
    let (old, new) = (package_name(&before)?, package_name(&after)?);
    (old != new).then(|| (old.to_owned(), new.to_owned()))
}

/// The features that `change` takes out of a manifest. No build can have them afterwards.
pub(super) fn removed_features(change: &Change) -> Option<Vec<Atom>> {
    let (before, after) = manifests(change)?;
    let (package, names) = (package_name(&before)?, before.get("features")?.as_table()?.keys());
    let removed = names.filter(|name| after.get("features").and_then(|it| it.get(name)).is_none());
    Some(removed.map(|it| super::loaded_features::atom(package, it)).collect())
}

/// One set for each entry of a manifest's `[features]` that `change` adds or alters.
pub(super) fn changed_features(change: &Change) -> Option<Vec<FeatureSet>> {
    let (before, after) = manifests(change)?;
    let package = package_name(&after)?;
    let is_changed = |(name, now): &(&String, &toml::Value)| {
        *name != "default" && before.get("features").and_then(|it| it.get(name)) != Some(now)
    };
    let changed = after.get("features")?.as_table()?.iter().filter(is_changed);
    let alone = |name: &String| FeatureSet {
        enable: vec![(package.into(), name.clone())],
        no_default: false,
    };
    Some(changed.map(|(name, _)| alone(name)).collect())
}
