//! The items that a name could be imported from, as the server knows them.

use std::path::{Path, PathBuf};

use refactor_syntax::rust::Fragment;
use refactor_text::{Position, TextRange, TextSize, size_of};

use crate::api::Result;
use crate::languages::rust::{RustSession, RustSource};
use crate::semantics::{Found, Question};
use crate::workspace::View;

/// A declaration, in terms that an edit elsewhere in its file does not change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// Its file, with the names of the items around it.
    Inside(PathBuf, Vec<String>),
    Outside(PathBuf, Position),
}

impl Meaning {
    pub fn of(found: Found) -> Result<Self> {
        Ok(match found {
            Found::Outside(path, position) => Self::Outside(path, position),
            Found::Inside(source, range) => {
                let containers =
                    source.rust()?.declaration_at(range.start()).map(|it| it.containers);
                let names = containers.into_iter().flatten().map(|it| it.header.unwrap_or(it.name));
                Self::Inside(source.path.clone(), names.collect())
            }
        })
    }
}

pub(crate) struct Importable {
    pub path: String,
    pub meaning: Option<Meaning>,
}

impl RustSession<'_> {
    /// What `file` could import for the name at `range` in `fragment`.
    pub fn importable(
        &self,
        view: &View,
        file: &Path,
        fragment: &Fragment,
        range: TextRange,
    ) -> Result<Vec<Importable>> {
        let name = &fragment.text[range];
        let (item, start) = fragment.as_item();
        let (probe, at) = self.in_empty_module(view, file, &item)?;
        let actions = self.code_actions(
            &probe,
            &Question { offset: at.offset + start + range.start(), ..at },
            TextSize::new(0),
        )?;
        let offered =
            actions.iter().filter_map(|it| it.title.strip_prefix("Import `")?.strip_suffix('`'));
        let paths: Vec<_> = offered.filter(|path| path.rsplit("::").next() == Some(name)).collect();
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let (mut imports, mut ends) = (String::new(), Vec::new());
        for path in &paths {
            imports += &format!("use {path}");
            ends.push(size_of(imports.len() - name.len()));
            imports += " as _;";
        }
        let (probe, at) = self.in_empty_module(view, file, &imports)?;
        let questions: Vec<_> =
            ends.iter().map(|end| Question { offset: at.offset + end, ..at.clone() }).collect();
        let answers = self.definitions(&probe, &questions)?.into_iter().zip(paths);
        let importable = answers.map(|(found, path)| {
            Ok(Importable {
                path: path.to_owned(),
                meaning: found.into_iter().next().map(Meaning::of).transpose()?,
            })
        });
        importable.collect()
    }

    /// `view` with `items` in a new module at the end of `file`, where nothing is in scope, and their start.
    fn in_empty_module(&self, view: &View, file: &Path, items: &str) -> Result<(View, Question)> {
        let head = format!("{}\nmod __probe {{ ", self.files().require(view, file)?.text);
        let source = self.files().source(file.to_owned(), format!("{head}{items} }}\n"));
        let mut probe = view.clone();
        probe.set(file.to_owned(), Some(source.clone()));
        Ok((
            probe,
            Question {
                source,
                served: self.modules(view)?.served(file),
                offset: size_of(head.len()),
            },
        ))
    }
}
