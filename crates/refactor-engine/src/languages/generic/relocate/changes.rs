//! What a move does to each file, gathered against the old text and then carried out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_text::{Edit, TextRange, TextSize};

use super::buffer::Buffer;
use super::layout::{cut, delete_lines, whole_lines};
use super::module::{Entry, Import, Module, Place, Wanted, What};
use super::project::Project;
use crate::api::Result;
use crate::workspace::{Change, Files, Plan};

/// Places are those of the old text.
#[derive(Default)]
pub(super) struct FileChanges {
    pub edits: Vec<Edit>,
    /// New imports, each with the entry beside which it goes. Without one it goes to the top.
    pub additions: Vec<(Wanted, Option<TextSize>)>,
    /// The entries that go.
    pub removals: Vec<TextSize>,
}

/// By each file's old path.
#[derive(Default)]
pub(super) struct Changes(pub BTreeMap<PathBuf, FileChanges>);

impl Changes {
    pub fn of(&mut self, path: &Path) -> &mut FileChanges {
        self.0.entry(path.to_owned()).or_default()
    }

    pub fn edit(&mut self, module: &Module, edit: Edit) {
        let is_same = module.source.text[edit.range] == edit.new;
        self.of(&module.source.path).edits.extend((!is_same).then_some(edit));
    }

    pub fn add(&mut self, path: &Path, wanted: Wanted, near: Option<&Entry>) {
        let (additions, new) =
            (&mut self.of(path).additions, (wanted, near.map(|it| it.range.start())));
        if !additions.contains(&new) {
            additions.push(new);
        }
    }
}

type ImportTest<'a> = dyn Fn(&Module, &Import, &Entry) -> Result<bool> + 'a;

/// The files being edited, by their old paths.
pub(super) struct Editor<'a> {
    pub before: &'a Project<'a>,
    /// With every file in its new place, and the text that it had.
    pub after: &'a Project<'a>,
    pub buffers: BTreeMap<PathBuf, Buffer>,
}

impl<'a> Editor<'a> {
    pub fn files(&self) -> &'a Files {
        self.before.session.files()
    }

    pub fn buffer(&mut self, path: &Path) -> Result<&mut Buffer> {
        let files = self.files();
        files.confined(path)?;
        Ok(match self.buffers.entry(path.to_owned()) {
            std::collections::btree_map::Entry::Occupied(it) => it.into_mut(),
            std::collections::btree_map::Entry::Vacant(it) => {
                it.insert(match files.get(&self.before.view, path)? {
                    Some(source) => Buffer::of(files, &source, path.to_owned()),
                    None => Buffer::created(files.require(&self.after.view, path)?),
                })
            }
        })
    }

    pub fn read(&mut self, path: &Path) -> Result<Arc<Module>> {
        let source = self.buffer(path)?.now.clone();
        self.after.read(&source)
    }

    pub fn edit(&mut self, path: &Path, edits: Vec<Edit>) -> Result<()> {
        let files = self.files();
        self.buffer(path)?.edit(files, edits)
    }

    /// Makes the changes that have a place in the old text. The other additions are left.
    pub fn edit_in_place(&mut self, changes: &mut Changes) -> Result<()> {
        for (path, own) in &mut changes.0 {
            own.edits.sort_by_key(|it| (it.range.start(), it.range.end()));
            own.edits.dedup();
            let buffer = self.buffer(path)?;
            let now = |it: Edit| Edit {
                range: TextRange::at(buffer.map(it.range.start()), it.range.len()),
                ..it
            };
            let edits = own.edits.drain(..).map(now).collect();
            self.edit(path, edits)?;
            own.additions.sort_by_key(|it| it.0.is_type);
            for (wanted, near) in own.additions.extract_if(.., |it| it.1.is_some()) {
                self.add(path, &wanted, near)?;
            }
            for at in std::mem::take(&mut own.removals) {
                let (module, at) = (self.read(path)?, self.buffer(path)?.map(at));
                let entry = module.entries().find(|it| it.1.range.contains(at));
                self.edit(path, Vec::from_iter(entry.map(|it| removal(&module, it))))?;
            }
        }
        Ok(())
    }

    pub fn add_the_rest(&mut self, changes: &Changes) -> Result<()> {
        for (path, own) in &changes.0 {
            own.additions.iter().try_for_each(|(wanted, _)| self.add(path, wanted, None))?;
        }
        Ok(())
    }

    pub fn add(&mut self, path: &Path, wanted: &Wanted, near: Option<TextSize>) -> Result<()> {
        let module = self.read(path)?;
        let at = near.map(|it| self.buffers[path].map(it));
        let near = at.and_then(|at| module.imports.iter().find(|it| it.range.contains(at)));
        if module.has(wanted, near) {
            return Ok(());
        }
        self.edit(path, self.after.system.add(self.after, &module, wanted, near))
    }

    /// Takes a name out of the file's lists of exports.
    pub fn unlist(&mut self, path: &Path, name: &str) -> Result<()> {
        let module = self.read(path)?;
        let text = &*module.source.text;
        let edits = module.lists.iter().filter_map(|list| {
            let index = list.names.iter().position(|it| it.0 == name)?;
            let ranges: Vec<_> = list.names.iter().map(|it| it.1).collect();
            Some(match cut(text, &ranges, index) {
                // What is left of `("a", "b")` must stay a tuple.
                Some(range)
                    if ranges.len() == 2
                        && text[range.end().into()..].starts_with(')')
                        && text[range].starts_with(',') =>
                {
                    Edit::replace(range, ",")
                }
                Some(range)
                    if ranges.len() == 2
                        && index == 0
                        && text[ranges[1].end().into()..].starts_with(')') =>
                {
                    Edit::replace(range.cover(ranges[1]), format!("{},", &text[ranges[1]]))
                }
                Some(range) => Edit::delete(range),
                None if module.item("__all__").is_some() => {
                    let close = list.range.end() - TextSize::new(1);
                    Edit::delete(TextRange::new(list.inside, close))
                }
                None => delete_lines(text, whole_lines(text, list.range)),
            })
        });
        self.edit(path, edits.collect())
    }

    /// Removes the imports that served something before and serve nothing now. `kept` are the names
    /// that other files import through a module.
    pub fn remove_idle_imports(&mut self, kept: &BTreeSet<(PathBuf, String)>) -> Result<()> {
        let paths = self.buffers.keys().filter(|it| self.before.paths.contains(*it));
        for path in Vec::from_iter(paths.cloned()) {
            let old = self.before.module(&path)?;
            self.remove_idle_imports_of(&old, &|_, import, entry| {
                Ok(import.place == Place::Top
                    && kept.contains(&(old.key.clone(), entry.local.clone())))
            })?;
        }
        Ok(())
    }

    /// The same for one file, which was `old`.
    pub fn remove_idle_imports_of(&mut self, old: &Module, is_kept: &ImportTest) -> Result<()> {
        let (path, mut served) = (&old.source.path, serving(old));
        loop {
            let module = self.read(path)?;
            let serves = serving(&module);
            let is_idle = |(import, entry): &(&Import, &Entry)| {
                let own = identity(import, entry);
                let is_exported = import.place == Place::Top
                    && (module.lists(&entry.local)
                        || entry.is_aliased && entry.what == What::Name(entry.local.clone()));
                // An import in a top-level `if` or `try` declares its name, as the other branch does.
                let is_declared = import.place != Place::Top && module.item(&entry.local).is_some();
                served.contains(&own) && !serves.contains(&own) && !is_exported && !is_declared
            };
            let Some((import, entry)) = module.entries().find(is_idle) else { return Ok(()) };
            match is_kept(&module, import, entry)? {
                true => _ = served.remove(&identity(import, entry)),
                false => self.edit(path, vec![removal(&module, (import, entry))])?,
            }
        }
    }

    /// `removed` is a file that goes.
    pub fn finish(mut self, summary: String, removed: Option<&Path>) -> Result<Plan> {
        let mut gone = None;
        if let Some(path) = removed {
            self.buffers.remove(path);
            gone =
                Some(Change::between(Some(self.files().require(&self.before.view, path)?), None));
        }
        for path in Vec::from_iter(self.buffers.keys().cloned()) {
            if self.before.language.owns(&path) {
                let module = self.read(&path)?;
                self.edit(&path, self.after.system.tidy(&module))?;
            }
        }
        Ok(Plan::new(summary, self.buffers.into_values().map(Buffer::finish).chain(gone)))
    }
}

fn identity(import: &Import, entry: &Entry) -> (String, String, bool) {
    (import.specifier.clone(), entry.local.clone(), import.place == Place::Top)
}

/// The entries that some use rests on.
fn serving(module: &Module) -> BTreeSet<(String, String, bool)> {
    module.uses.iter().filter_map(|it| module.provider(it)).map(|it| identity(it.0, it.1)).collect()
}

fn removal(module: &Module, (import, entry): (&Import, &Entry)) -> Edit {
    let text = &*module.source.text;
    let is_last =
        |outer: &_| module.imports.iter().filter(|it| it.enclosing == Some(*outer)).count() == 1;
    let statement = import.enclosing.filter(is_last).unwrap_or(import.range);
    let lines = whole_lines(text, statement);
    let rest = text[usize::from(statement.end()).min(text.len())..lines.end().into()].trim();
    let is_alone = text[lines.start().into()..statement.start().into()].trim().is_empty()
        && (rest.is_empty() || rest.starts_with(['#', '/']));
    match entry.cut {
        Some(range) => Edit::delete(range),
        None if is_alone => delete_lines(text, lines),
        None => Edit::delete(statement),
    }
}
