//! What code outside the workspace says of a name, under any feature or platform.

use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use refactor_process::Budget;
use refactor_syntax::rust::{Edition, RustFile, Word};
use refactor_syntax::{Declaration, Kind};

use super::meanings::callable_members;
use super::project::{Project, metadata};
use crate::api::Result;
use crate::workspace::{NameFilter, Needle};

pub(super) struct ForeignLibrary {
    /// As code spells it.
    name: String,
    folder: PathBuf,
    /// It comes from a registry or from git, and so never changes.
    is_fixed: bool,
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
        if self.fixed_has_identifier(standard, name, budget)? {
            return Ok(true);
        }
        let Some(libraries) = self.foreign_libraries(budget)? else { return Ok(true) };
        for library in libraries {
            let has_it = match library.is_fixed {
                true => self.fixed_has_identifier(&library.folder, name, budget)?,
                false => has_identifier(source_files(&library.folder), name, budget)?,
            };
            if has_it {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reading the standard library for each name would take longer than all the rest of a small rename.
    fn fixed_has_identifier(&self, folder: &Path, name: &str, budget: &Budget) -> Result<bool> {
        let mut known = self.foreign_filters.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(folder) {
            let filter = |path: PathBuf| {
                budget.check()?;
                let text = std::fs::read_to_string(&path).unwrap_or_default();
                Ok((path, NameFilter::of(&text)))
            };
            known.insert(
                folder.to_owned(),
                source_files(folder).map(filter).collect::<Result<_>>()?,
            );
        }
        let likely = known[folder].iter().filter(|it| it.1.may_hold(Needle::Word(name)));
        has_identifier(likely.map(|it| it.0.clone()), name, budget)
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
            for text in
                libraries.iter().flat_map(|it| texts_with(source_files(&it.folder), name, budget))
            {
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
            let libraries = foreign
                .flat_map(|package| package.targets.iter().map(move |it| (package, it)))
                .filter(|(_, it)| {
                    !(it.is_test()
                        || it.is_example()
                        || it.is_bench()
                        || it.is_bin()
                        || it.is_custom_build())
                });
            found.extend(libraries.filter_map(|(package, it)| {
                Some(ForeignLibrary {
                    name: it.name.replace('-', "_"),
                    folder: it.src_path.parent()?.into(),
                    is_fixed: package.source.is_some(),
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

fn has_identifier(
    files: impl Iterator<Item = PathBuf>,
    name: &str,
    budget: &Budget,
) -> Result<bool> {
    for text in texts_with(files, name, budget) {
        if RustFile::has_identifier(&text?, name) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The texts of those files that have `name` as a word.
fn texts_with(
    files: impl Iterator<Item = PathBuf>,
    name: &str,
    budget: &Budget,
) -> impl Iterator<Item = Result<String>> {
    let read = move |path| {
        budget.check()?;
        Ok(std::fs::read_to_string(path).ok().filter(|it| Needle::Word(name).is_in(it)))
    };
    files.map(read).filter_map(Result::transpose)
}

/// Those of a library that its users are built with.
fn source_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_shipped = |entry: &ignore::DirEntry| {
        !["tests", "benches", "examples", "tests.rs"].iter().any(|it| entry.file_name() == *it)
    };
    let walk =
        ignore::WalkBuilder::new(folder).standard_filters(false).filter_entry(is_shipped).build();
    walk.flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|it| it.extension().is_some_and(|it| it == "rs"))
}
