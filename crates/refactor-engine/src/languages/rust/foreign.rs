//! What code outside the workspace says of a name, under any feature or platform.

use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use refactor_process::Budget;
use refactor_syntax::rust::{Edition, RustFile, Word};
use refactor_syntax::{Declaration, Kind};

use super::meanings::callable_members;
use super::project::{Project, metadata};
use crate::api::Result;

pub(super) struct ForeignLibrary {
    /// As code spells it.
    name: String,
    folder: PathBuf,
}

impl Project {
    /// False only if no dependency, under any feature or platform, nor the standard library, has an
    /// identifier `name`.
    pub fn may_be_foreign(
        &self,
        name: &str,
        standard_library: Option<PathBuf>,
        budget: &Budget,
    ) -> Result<bool> {
        let Some(standard_library) = standard_library else { return Ok(true) };
        let known = || self.foreign_names.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(is_foreign) = known().get(name) {
            return Ok(*is_foreign);
        }
        let _step = budget.step("search the dependencies");
        let is_foreign = self.search_libraries(name, &standard_library, budget)?;
        known().insert(name.to_owned(), is_foreign);
        Ok(is_foreign)
    }

    fn search_libraries(&self, name: &str, standard: &Path, budget: &Budget) -> Result<bool> {
        if has_identifier(standard, name, budget)? {
            return Ok(true);
        }
        let Some(libraries) = self.foreign_libraries(budget)? else { return Ok(true) };
        for library in libraries {
            if has_identifier(&library.folder, name, budget)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The members of every trait `name` in `library`, or in any dependency if `library` only
    /// re-exports the name. `None` if the sources do not tell.
    pub fn foreign_members(
        &self,
        library: &str,
        name: &str,
        budget: &Budget,
    ) -> Result<Option<Vec<String>>> {
        let all = self.foreign_libraries(budget)?.unwrap_or_default();
        let (own, others): (Vec<_>, _) = all.iter().partition(|it| it.name == library);
        for libraries in [own, others] {
            let (mut members, mut is_declared) = (Vec::new(), false);
            for text in libraries.iter().flat_map(|it| texts_with(&it.folder, name, budget)) {
                let Ok(file) = RustFile::parse(text?.into(), Edition::Edition2021) else {
                    return Ok(None);
                };
                let declarations = file.declarations();
                for own in declarations.iter().filter(|it| it.name == name) {
                    is_declared |=
                        matches!(own.kind, Kind::Trait | Kind::Struct | Kind::Enum | Kind::Union);
                    if own.kind == Kind::Trait {
                        if has_generated_members(&file, &declarations, own) {
                            return Ok(None);
                        }
                        members.extend(callable_members(&declarations, own));
                    }
                }
            }
            if is_declared {
                return Ok(Some(members));
            }
        }
        Ok(None)
    }

    fn foreign_libraries(&self, budget: &Budget) -> Result<Option<&[ForeignLibrary]>> {
        if self.foreign_libraries.get().is_none() {
            let libraries = self.ask_cargo_for_libraries(budget);
            budget.check()?;
            let _ = self.foreign_libraries.set(libraries);
        }
        Ok(self.foreign_libraries.get().and_then(Option::as_deref))
    }

    fn ask_cargo_for_libraries(&self, budget: &Budget) -> Option<Vec<ForeignLibrary>> {
        let mut found = Vec::new();
        if self
            .packages
            .iter()
            .flat_map(|package| &package.dependencies)
            .all(|name| self.is_library_name(name))
        {
            return Some(found);
        }
        for manifest in &self.manifests {
            // `--locked`, or cargo could write a lock file in the user's tree.
            let all =
                metadata(manifest, &["--all-features", "--locked"], &self.environment, budget)
                    .ok()?;
            let foreign =
                all.packages.iter().filter(|package| !all.workspace_members.contains(&package.id));
            let libraries = foreign.flat_map(|package| &package.targets).filter(|it| {
                !(it.is_test()
                    || it.is_example()
                    || it.is_bench()
                    || it.is_bin()
                    || it.is_custom_build())
            });
            found.extend(libraries.filter_map(|it| {
                Some(ForeignLibrary {
                    name: it.name.replace('-', "_"),
                    folder: it.src_path.parent()?.into(),
                })
            }));
        }
        Some(found)
    }
}

fn has_generated_members(file: &RustFile, all: &[Declaration], own: &Declaration) -> bool {
    let is_in_a_member =
        |word: &Word| all.iter().any(|it| it.is_associated() && it.range.contains(word.start()));
    let words = own.body.map(|it| file.words_in(it)).unwrap_or_default();
    words.iter().any(|it| it.is_macro_call() && !is_in_a_member(it))
}

fn has_identifier(folder: &Path, name: &str, budget: &Budget) -> Result<bool> {
    for text in texts_with(folder, name, budget) {
        if RustFile::has_identifier(&text?, name) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The library's files that have `name` as a word.
fn texts_with(folder: &Path, name: &str, budget: &Budget) -> impl Iterator<Item = Result<String>> {
    let is_shipped = |entry: &ignore::DirEntry| {
        !["tests", "benches", "examples", "tests.rs"].iter().any(|it| entry.file_name() == *it)
    };
    let read = move |entry: ignore::DirEntry| {
        budget.check()?;
        let is_rust = entry.path().extension().is_some_and(|it| it == "rs");
        let text = is_rust.then(|| std::fs::read_to_string(entry.path()).ok()).flatten();
        Ok(text.filter(|it| refactor_text::whole_words(it, name).next().is_some()))
    };
    let walk =
        ignore::WalkBuilder::new(folder).standard_filters(false).filter_entry(is_shipped).build();
    walk.flatten().map(read).filter_map(Result::transpose)
}
