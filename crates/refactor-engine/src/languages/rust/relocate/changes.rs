//! What the steps of a move have found necessary, before any of it is done.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use refactor_syntax::rust::{DocExample, NewImport, RustFile};
use refactor_text::{Edit, Rewrite, TextRange, TextSize, indentation, line_start};

use super::unsupported;
use crate::api::Result;
use crate::languages::rust::Reach;
use crate::languages::rust::uses::Entry;
use crate::workspace::{Location, Source};

/// Places are those before the move, and module paths those after it.
#[derive(Default)]
pub(super) struct Changes {
    pub files: BTreeMap<PathBuf, FileChanges>,
    /// By file, and by the start of the doc test that they are in.
    trees: BTreeMap<(PathBuf, Option<TextSize>), Trees>,
    /// With the anchor of the module that gets each, or `None` for the destination.
    pub imports: Vec<(Option<Location>, NewImport)>,
    /// The names that the destination's new imports take, each with the path of its declaration.
    pub taken: BTreeMap<String, Vec<String>>,
    /// Declarations, each with a place that must see it.
    pub needs: Vec<(Location, Reach)>,
    /// The places that must see the destination module.
    pub visitors: Vec<Reach>,
    /// Declarations whose visibility, as written, reaches elsewhere afterwards.
    pub shifted: Vec<Location>,
    /// What the moved text needs of the crate that it leaves.
    pub left_behind: BTreeSet<String>,
    pub doubts: Vec<String>,
}

pub(super) struct FileChanges {
    pub source: Arc<Source>,
    pub edits: Vec<Edit>,
    /// They put old text in another order, and may hold edits and one another.
    pub rewrites: Vec<Rewrite>,
    /// The text that those leave out.
    dropped: Vec<TextRange>,
}

/// The `use` trees to replace in one syntax tree, each with what stands for it afterwards.
struct Trees {
    source: Arc<Source>,
    file: Arc<RustFile>,
    example: Option<DocExample>,
    new: Vec<(TextRange, Option<String>)>,
}

impl Changes {
    fn file(&mut self, source: &Arc<Source>) -> &mut FileChanges {
        self.files.entry(source.path.clone()).or_insert_with(|| FileChanges {
            source: source.clone(),
            edits: Vec::new(),
            rewrites: Vec::new(),
            dropped: Vec::new(),
        })
    }

    pub fn edit(&mut self, source: &Arc<Source>, edit: Edit) {
        let edits = &mut self.file(source).edits;
        if !edits.contains(&edit) {
            edits.push(edit);
        }
    }

    /// The names in `dropped` are nowhere afterwards, so the destination need not have them.
    pub fn rewrite(&mut self, source: &Arc<Source>, rewrite: Rewrite, dropped: Option<TextRange>) {
        let file = self.file(source);
        file.rewrites.push(rewrite);
        file.dropped.extend(dropped);
    }

    pub fn rewrites(&self, source: &Source, range: TextRange) -> bool {
        let meets = |it: TextRange| it.intersect(range).is_some_and(|shared| !shared.is_empty());
        self.files.get(&source.path).is_some_and(|file| {
            file.edits.iter().map(|it| it.range).chain(file.dropped.iter().copied()).any(meets)
        })
    }

    /// `tree` is in the syntax tree that the entry was read from.
    pub fn replace_tree_of(
        &mut self,
        entry: &Entry,
        tree: TextRange,
        new: Option<String>,
    ) -> Result<()> {
        let example = entry.program().and_then(|it| it.example.as_ref());
        self.trees_in(&entry.source, &entry.tree()?, example).new.push((tree, new));
        Ok(())
    }

    /// In a file's own code, unless a tree around it is replaced already.
    pub fn replace_tree(
        &mut self,
        source: &Arc<Source>,
        file: &Arc<RustFile>,
        tree: TextRange,
        new: Option<String>,
    ) {
        let known = &mut self.trees_in(source, file, None).new;
        if known.iter().all(|it| !it.0.contains_range(tree)) {
            known.push((tree, new));
        }
    }

    fn trees_in(
        &mut self,
        source: &Arc<Source>,
        file: &Arc<RustFile>,
        example: Option<&DocExample>,
    ) -> &mut Trees {
        let key = (source.path.clone(), example.and_then(|it| Some(it.range()?.start())));
        self.trees.entry(key).or_insert_with(|| Trees {
            source: source.clone(),
            file: file.clone(),
            example: example.cloned(),
            new: Vec::new(),
        })
    }

    /// Turns them into edits. That waits until all are known, since one `use` may hold several.
    pub fn replace_trees(&mut self) -> Result<()> {
        for ((_, start), Trees { source, file, example, mut new }) in
            std::mem::take(&mut self.trees)
        {
            new.sort_by_key(|it| it.0.start());
            for edit in file.replace_use_trees(&new) {
                let placed = match &example {
                    None => Some(edit),
                    Some(example) => in_example(&source, example, edit),
                };
                let message = "an example's `use` cannot be rewritten";
                let unplaced = || unsupported(&source, start.unwrap_or_default(), message.into());
                self.edit(&source, placed.ok_or_else(unplaced)?);
            }
        }
        Ok(())
    }
}

/// An edit of an example's code as an edit of its file. A new line starts as its own line does.
fn in_example(source: &Source, example: &DocExample, edit: Edit) -> Option<Edit> {
    let range = example.stretch_in_file(edit.range)?;
    let code_start =
        example.in_file(TextRange::empty(line_start(example.code(), edit.range.start())))?.start();
    let margin = &source.text[TextRange::new(line_start(&source.text, code_start), code_start)];
    let margin = if margin.contains('"') { indentation(margin, 0.into()) } else { margin };
    let line_break = format!("{}{margin}", refactor_text::line_ending(&source.text));
    Some(Edit::replace(range, edit.new.replace("\r\n", "\n").replace('\n', &line_break)))
}
