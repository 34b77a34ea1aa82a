//! rust-analyzer's errors, under each configuration that compiles the code at risk.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use refactor_syntax::Kind;
use refactor_syntax::rust::{Cfg, Occurrence, Place, Role};
use refactor_text::{TextRange, is_word_char};

use super::uses::{Overlay, Splice};
use super::{CfgOverrides, EXTENSIONS, conditions};
use crate::api::Result;
use crate::api::request::Level;
use crate::languages::rust::{RustSession, RustSource};
use crate::semantics::{Configuration, Diagnostics, Finding, Proposed};
use crate::workspace::{Needle, Plan, Source, View};

/// The findings are placed in the view's own text.
pub(super) fn under(
    session: &RustSession,
    view: &View,
    overrides: &CfgOverrides,
    sources: &[Arc<Source>],
) -> Result<Diagnostics> {
    let (files, modules) = (session.files(), session.modules(view)?);
    let edits = overrides.edits(&modules, files, view)?.into_iter();
    let splices = edits.map(|(source, edits)| {
        (source.path.clone(), edits.into_iter().map(Splice::from).collect())
    });
    let overlay = Overlay::plain(view, &[]).spliced(files, splices.collect());
    let (placed, unplaced): (Vec<_>, Vec<_>) =
        sources.iter().partition(|it| !modules.placements(&it.path).is_empty());
    let shown: Vec<_> = placed
        .iter()
        .filter_map(|it| Some((overlay.source(files, &it.path)?, modules.served(&it.path))))
        .collect();
    let findings = session.diagnostics(&overlay.view, &shown)?.into_iter().filter_map(|finding| {
        let location = overlay.origin(&finding.source.as_ref()?.location(finding.range.start()))?;
        let range = TextRange::at(location.offset, finding.range.len());
        Some(Finding { source: files.get(view, &location.path).ok()?, range, ..finding })
    });
    Ok(Diagnostics {
        findings: findings.collect(),
        unreached: unplaced.iter().map(|it| it.name.clone()).collect(),
    })
}

pub(super) fn configurations<'a>(
    session: RustSession<'a>,
    proposed: Proposed,
    names: &BTreeSet<String>,
) -> Result<Vec<Configuration<'a>>> {
    let modules = session.modules(proposed.after)?;
    let (project, mut at_risk) =
        (&modules.project, conditions::changed_conditions(proposed.plan, &modules)?);
    at_risk.retain(|(source, _)| !modules.placements(&source.path).is_empty());
    at_risk.extend(users(&session, proposed.plan, proposed.after, names)?);
    let all = at_risk.iter().flat_map(|(_, conditions)| conditions);
    let inactive: BTreeSet<_> =
        all.filter(|it| !CfgOverrides::default().holds(project, it)).collect();
    let mut unmet = inactive.clone();
    let plain = CfgOverrides::default_features();
    let by_default =
        at_risk.iter().filter(|(_, own)| own.iter().any(|it| plain.holds(project, it)));
    let paths: BTreeSet<_> = by_default.map(|(source, _)| source.path.clone()).collect();
    // The compiler always builds the default features.
    let is_due = project.departs_from_default()
        && !paths.is_empty()
        && session.task.level < Some(Level::Compile)
        && !proposed.plan.is_renaming()
        && names_an_optional_item(&session, proposed, names)?;
    let by_default = is_due.then(|| Configuration {
        paths,
        conditions: 0,
        diagnose: Box::new(move |view, sources| under(&session, view, &plain, sources)),
    });
    let configuration = |overrides: CfgOverrides| {
        let is_due = |it: &Cfg| inactive.contains(it) && overrides.holds(project, it);
        let due = at_risk.iter().filter(|(_, conditions)| conditions.iter().any(is_due));
        Configuration {
            paths: due.map(|(source, _)| source.path.clone()).collect(),
            conditions: unmet.extract_if(.., |it| is_due(it)).count(),
            diagnose: Box::new(move |view, sources| under(&session, view, &overrides, sources)),
        }
    };
    Ok(CfgOverrides::covering(project, inactive.iter().copied())
        .into_iter()
        .map(configuration)
        .chain(by_default)
        .collect())
}

/// The findings with the default features, in those of the saved files that are built with them.
pub(super) fn by_default(session: &RustSession, sources: &[Arc<Source>]) -> Result<Vec<Finding>> {
    let (view, plain) = (View::default(), CfgOverrides::default_features());
    let modules = session.modules(&view)?;
    if !modules.project.departs_from_default() {
        return Ok(Vec::new());
    }
    let is_built =
        |it: &&Arc<Source>| plain.holds(&modules.project, &modules.condition(&it.path, &Cfg::TRUE));
    let built: Vec<_> = sources.iter().filter(is_built).cloned().collect();
    Ok(under(session, &view, &plain, &built)?.findings)
}

/// Whether the plan writes, or changes the meaning of, a name that the server may owe to a feature
/// that is off by default. Only then can the default build have an error that the server's lacks.
fn names_an_optional_item(
    session: &RustSession,
    proposed: Proposed,
    names: &BTreeSet<String>,
) -> Result<bool> {
    const MOST_SEARCHES: usize = 100;
    let (modules, mut words) = (session.modules(proposed.after)?, names.clone());
    let (project, plain) = (&modules.project, CfgOverrides::default_features());
    for change in &proposed.plan.changes {
        let Some(after) = change.after.as_ref().filter(|it| it.is_rust()) else { continue };
        let file = after.rust()?;
        let written = change.edits.results().iter().flat_map(|it| file.words_in(*it));
        words.extend(written.map(|it| it.name));
        let removes = change.edits.edits().iter().any(|it| !it.range.is_empty());
        // An edit of a condition can take any name away.
        let is_edited = |(atom, _): &(TextRange, _)| {
            let line = after.lines().line_of(atom.start());
            removes
                && change.edits.results().iter().any(|it| after.lines().line_of(it.start()) == line)
        };
        if file.cfg_atoms().iter().any(is_edited) {
            return Ok(true);
        }
    }
    let is_dependency =
        |word: &String| project.packages.iter().any(|it| it.optional_dependencies.contains(word));
    if words.len() > MOST_SEARCHES || words.iter().any(is_dependency) {
        return Ok(true);
    }
    for word in &words {
        for source in modules.containing(session.files(), proposed.after, Needle::Word(word))? {
            let file = source.rust()?;
            let provides = |it: &Occurrence| {
                proposed.plan.change_to(&source.path).is_some()
                    || matches!(it.role, Role::Declaration(kind) if !kind.is_local())
                    || file.import_at(it.range.start()).is_some_and(|it| it.is_reexport)
            };
            let is_optional = |it: &Occurrence| {
                let condition = modules.condition(&source.path, &it.condition);
                CfgOverrides::default().holds(project, &condition)
                    && !plain.holds(project, &condition)
            };
            let occurrences = file.occurrences(word);
            if occurrences.iter().any(|it| it.scope.is_some() && provides(it) && is_optional(it)) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The conditions of the Rust code that a plan could break without changing it: the uses of those
/// declarations, and the rest of each edited function.
fn users(
    session: &RustSession,
    plan: &Plan,
    after: &View,
    names: &BTreeSet<String>,
) -> Result<Vec<(Arc<Source>, BTreeSet<Cfg>)>> {
    let is_renaming = plan.is_renaming();
    let (modules, mut places) = (session.modules(after)?, Vec::new());
    for name in names {
        for source in session.files().containing(after, EXTENSIONS, name)? {
            let words = source.rust()?.occurrences(name).into_iter();
            let uses = words.filter(|it| it.place != Place::Prose);
            places.extend(uses.map(|it| (source.clone(), it.condition)));
        }
    }
    for change in plan.changes.iter().filter(|_| !is_renaming) {
        let may_hide = |it: &&Arc<Source>| it.is_rust() && it.text.contains("cfg");
        let Some(source) = change.after.as_ref().filter(may_hide) else { continue };
        let (file, edited) = (source.rust()?, change.edits.results());
        let functions: Vec<_> =
            edited.iter().filter_map(|it| file.local_scope(it.start(), Kind::Local)).collect();
        let atoms = file.cfg_atoms().into_iter().map(|(range, _)| range.start());
        let beside = atoms.filter(|at| functions.iter().any(|it| it.contains(*at)));
        places.extend(beside.map(|at| (source.clone(), file.condition_at(at))));
    }
    let mut found = BTreeMap::new();
    for (source, own) in places.iter().filter(|(it, _)| !modules.placements(&it.path).is_empty()) {
        let (_, all) = found.entry(&source.path).or_insert((source.clone(), BTreeSet::new()));
        all.insert(modules.condition(&source.path, own));
    }
    Ok(found.into_values().collect())
}

/// What an edited `pub use` offered, and the aliases of all these names.
pub(super) fn related_names(
    session: &RustSession,
    proposed: Proposed,
    names: &BTreeSet<String>,
) -> Result<Vec<String>> {
    let mut related = Vec::new();
    for change in &proposed.plan.changes {
        let Some(before) = change.before.as_ref().filter(|it| it.is_rust()) else { continue };
        for edit in change.edits.edits() {
            let reexport = before.rust()?.import_at(edit.range.start()).filter(|it| it.is_reexport);
            let reexports = before.text[edit.range].contains("pub use").then_some(edit.range);
            let text = reexport
                .map(|it| it.range.cover(edit.range))
                .or(reexports)
                .map_or("", |range| &before.text[range]);
            let words = text
                .split(|c| !is_word_char(c))
                .filter(|it| !["", "pub", "use", "crate", "self", "as"].contains(it));
            related.extend(words.map(str::to_owned));
        }
    }
    for name in names.iter().chain(&related.clone()) {
        for source in
            session.files().containing(proposed.after, EXTENSIONS, &format!("{name} as "))?
        {
            let imports =
                source.rust()?.imports().into_iter().filter(|it| it.path.last() == Some(name));
            related.extend(imports.flat_map(|it| it.alias).filter(|it| it != "_"));
        }
    }
    Ok(related)
}
