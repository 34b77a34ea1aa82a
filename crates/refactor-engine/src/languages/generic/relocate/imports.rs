//! The imports of a finished plan: those that its new text needs come, and those that it left idle go.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use refactor_text::{Edit, TextRange};

use super::changes::Editor;
use super::loading::{eager_uses, newly_unbound};
use super::module::{Entry, Import, Module, Place, Wanted, What};
use super::project::{Example, Linking, Project};
use crate::api::{Error, ErrorKind, Result, text};
use crate::semantics::MissingName;
use crate::workspace::{Plan, Sequence};

/// A name that cannot be found is left to the checks.
pub(crate) fn mend(before: &Project, plan: Plan, missing: &[MissingName]) -> Result<Plan> {
    let project = before.in_view(&plan.applied_to(&before.view))?;
    let mut editor = Editor { before: &project, after: &project, buffers: Default::default() };
    let sides = plan.changes.iter().filter_map(|it| it.before.as_ref().zip(it.after.as_ref()));
    let edited =
        sides.filter(|(old, new)| project.paths.contains(&new.path) && old.path == new.path);
    let edited = edited.map(|it| before.module(&it.0.path)).collect::<Result<Vec<_>>>()?;
    for old in &edited {
        // First, so that one import in place of another needs no brackets.
        editor.remove_idle_imports_of(old, &|module, import, entry| {
            Ok(!is_gone(before, &project, module, (import, entry))?
                && (is_passed_on(&project, module, entry)? || is_run(&project, module, import)?))
        })?;
    }
    for name in missing.iter().filter(|it| project.paths.contains(&it.path)) {
        let module = editor.read(&name.path)?;
        if let Some(wanted) = find(&project, &module, name)? {
            editor.add(&name.path, &without_a_cycle(&project, &module, name, wanted)?, None)?;
        }
    }
    for old in edited.iter().filter(|_| project.system.linking() == Linking::Copies) {
        let edits = quotes(old, &*editor.read(&old.source.path)?);
        editor.edit(&old.source.path, edits)?;
    }
    editor.buffers.retain(|_, it| it.is_edited());
    if editor.buffers.is_empty() {
        return Ok(plan);
    }
    let (mut steps, summary) = (Sequence::new(&before.view), plan.summary.clone());
    steps.push(plan);
    steps.push(editor.finish(String::new(), None)?);
    Ok(steps.finish(summary))
}

/// Makes a string of each annotation that would now be evaluated before a name in it exists.
fn quotes(old: &Module, new: &Module) -> Vec<Edit> {
    let mut ranges: Vec<_> = newly_unbound(Some(old), new).filter_map(|it| it.annotation).collect();
    ranges.dedup();
    let quoted = |range: TextRange| {
        let text = &new.source.text[range];
        let quote =
            ["\"", "'"].into_iter().find(|it| !text.contains(it) && !text.contains('\n'))?;
        Some([range.start(), range.end()].map(|it| Edit::insert(it, quote)))
    };
    ranges.into_iter().filter_map(quoted).flatten().collect()
}

/// From where it is declared, as the examples have it if they agree, or from the standard library.
fn find(project: &Project, module: &Module, missing: &MissingName) -> Result<Option<Wanted>> {
    let (system, path, name) = (project.system, &module.source.path, &missing.name);
    let uses: Vec<_> = module.uses.iter().filter(|it| it.name == *name).collect();
    if uses.is_empty() || module.binds(name) || !system.takes_imports(module) {
        return Ok(None);
    }
    let is_type = uses.iter().all(|it| it.is_type);
    let is_erased = is_type && system.linking() == Linking::Live;
    if let Some(declarer) = missing.declarer.as_ref().filter(|it| project.paths.contains(*it)) {
        let declarer = project.module(declarer)?;
        let Some(item) = declarer.item(name).filter(|_| declarer.key != module.key) else {
            return Ok(None);
        };
        let like = project.example(&[module, &declarer]);
        let specifier = system.spell(project, path, &declarer.key, like.as_ref())?;
        return Ok(Some(Wanted {
            alias: item.is_default.then(|| name.clone()),
            is_type: is_erased,
            ..Wanted::new(specifier, What::Name(item.exported(name).to_owned()))
        }));
    }
    let mut seen = Vec::<(Option<PathBuf>, Wanted)>::new();
    for example in missing.examples.iter().filter(|it| project.paths.contains(*it)) {
        let example = project.module(example)?;
        let Some((import, entry)) = example.imported(name) else { continue };
        let target = project.target(&example, import);
        let specifier = match &target {
            Some(key) => {
                let own = Example { specifier: import.specifier.clone(), key: key.clone() };
                let like = project.example(&[module]).filter(|_| entry.what != What::Module);
                system.spell(project, path, key, Some(&like.unwrap_or(own)))?
            }
            None => import.specifier.clone(),
        };
        let is_type = is_erased || is_type && entry.is_type;
        let wanted = Wanted { is_type, ..Wanted::like(specifier, import, entry) };
        let is_same = |(known, like): &(Option<PathBuf>, Wanted)| {
            *known == target
                && like.what == wanted.what
                && (target.is_some() || like.specifier == wanted.specifier)
        };
        if !seen.iter().any(is_same) {
            seen.push((target, wanted));
        }
    }
    let is_a_qualifier = uses.iter().all(|it| !it.members.is_empty());
    let standard = system.standard(name).filter(|it| it.what != What::Module || is_a_qualifier);
    match (seen.pop(), standard) {
        (Some((_, only)), _) if seen.is_empty() => Ok(Some(only)),
        (None, None) if system.linking() == Linking::Qualified => package(project, path, name),
        (_, standard) => Ok(standard),
    }
}

/// The workspace's only package of that name.
fn package(project: &Project, from: &Path, name: &str) -> Result<Option<Wanted>> {
    let keys: BTreeSet<_> =
        project.holding([name])?.iter().map(|it| project.system.key(it)).collect();
    let imports =
        keys.iter().filter_map(|it| project.system.import_module(project, from, it, None).ok());
    let mut named = imports.filter(|it| it.1 == name).map(|it| it.0);
    Ok(named.next().filter(|_| named.next().is_none()))
}

/// Python runs an import where it stands, so one that closes a cycle can serve only annotations.
fn without_a_cycle(
    project: &Project,
    module: &Module,
    missing: &MissingName,
    wanted: Wanted,
) -> Result<Wanted> {
    let target = project.resolve(&module.source.path, &wanted.specifier);
    let Some(mut target) = target.filter(|_| project.system.linking() == Linking::Copies) else {
        return Ok(wanted);
    };
    if let What::Name(name) = &wanted.what {
        target = project.submodule(&target, name).unwrap_or(target);
    }
    if wanted.is_type || !leads_to(project, target, &module.key)? {
        return Ok(wanted);
    }
    if module.uses.iter().all(|it| it.name != missing.name || it.is_type || it.annotation.is_some())
    {
        return Ok(Wanted { is_type: true, ..wanted });
    }
    let message = format!(
        "{} needs `{}` from `{}`, but that module imports it in turn",
        module.source.name, missing.name, wanted.specifier
    );
    let hint = text![
        "declare the name in a module that both can import, with ",
        Command::Move,
        " if it exists"
    ];
    Err(Error::new(ErrorKind::Conflict, message, hint))
}

/// Whether loading `from` imports `to`, directly or not.
fn leads_to(project: &Project, from: PathBuf, to: &Path) -> Result<bool> {
    let (mut due, mut seen) = (vec![from], BTreeSet::new());
    while let Some(key) = due.pop() {
        if key == to {
            return Ok(true);
        }
        for module in project.parts(&key)?.iter().filter(|_| !seen.contains(&key)) {
            for (import, entry) in
                module.entries().filter(|it| it.0.place == Place::Top && !it.1.is_type)
            {
                let inner =
                    project.bound(module, import, entry).filter(|_| entry.what != What::Module);
                due.extend(inner.or_else(|| project.target(module, import)));
            }
        }
        seen.insert(key);
    }
    Ok(false)
}

/// Whether the plan takes the imported name out of its module.
fn is_gone(
    before: &Project,
    after: &Project,
    module: &Module,
    (import, entry): (&Import, &Entry),
) -> Result<bool> {
    let (What::Name(name), Some(target)) = (&entry.what, after.target(module, import)) else {
        return Ok(false);
    };
    let has_it = |it: &Project| it.parts(&target).map(|it| it.iter().any(|it| it.binds(name)));
    Ok(has_it(before)? && !has_it(after)?)
}

/// Whether other files may take the name from this module, as they can any import in Python.
fn is_passed_on(project: &Project, module: &Module, entry: &Entry) -> Result<bool> {
    if project.system.linking() != Linking::Copies {
        return Ok(false);
    }
    if project.system.files(project, &module.key).iter().any(|it| it.parent() == Some(&module.key))
    {
        return Ok(true);
    }
    let (name, stem) = (&entry.local, module.key.file_name().unwrap_or_default().to_string_lossy());
    for path in project.holding([&**name])?.intersection(&project.holding([&*stem])?) {
        let user = project.module(path)?;
        let imports = |(import, it): (&Import, &Entry)| {
            (it.what == What::Star || it.what == What::Name(name.clone()))
                && project.target(&user, import).as_ref() == Some(&module.key)
        };
        let qualifies = |used: &super::Use| {
            project.qualifier(&user, used).is_some_and(|(key, depth)| {
                key == module.key && used.members.get(depth).is_none_or(|it| it.0 == *name)
            })
        };
        let dotted = format!("{stem}.{name}");
        if user.entries().any(imports)
            || user.uses.iter().any(qualifies)
            || user.texts.iter().any(|it| user.source.text[*it].contains(&dotted))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether this is the file's last import of a module of the workspace that calls something when it
/// is loaded. An idle import is the lesser harm then. Go allows none.
fn is_run(project: &Project, module: &Module, import: &Import) -> Result<bool> {
    let targets = import.entries.iter().filter(|it| !it.is_type).filter_map(|entry| {
        let inner = project.bound(module, import, entry).filter(|_| entry.what != What::Module);
        inner.or_else(|| project.target(module, import))
    });
    let is_last = import.entries.len() == 1 && project.system.linking() != Linking::Qualified;
    for target in targets.filter(|_| is_last) {
        let calls = |it: &Module| eager_uses(it).iter().any(|it| it.1.is_called);
        if project.parts(&target)?.iter().any(|it| calls(it)) {
            return Ok(true);
        }
    }
    Ok(false)
}
