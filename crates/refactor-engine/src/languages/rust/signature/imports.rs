//! Bringing the names in new types and values into scope, or refusing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use refactor_syntax::rust::{Atom, Cfg, Part, Visibility};
use refactor_syntax::{Declaration, Kind};

use super::Job;
use super::resolution::{Placed, Resolution, is_always_in_scope};
use super::writer::{InsertedName, Written};
use crate::api::request::Risk;
use crate::api::{Error, ErrorKind, Result, text};
use crate::languages::rust::uses::Entry;
use crate::languages::rust::{EXTENSIONS, Importable, Meaning, Placement, RustSource, TargetKind};

const CRATE: &str = "crate";

enum Spelling {
    /// A path to write in the name's place.
    Qualified(String),
    /// A path to import into the entry's module.
    Imported(String),
    /// What an impl passes for this generic parameter of its trait.
    Substituted(String),
}

/// By the entry where a name is inserted, and the name.
#[derive(Default)]
pub(super) struct Spellings(BTreeMap<(usize, String), Spelling>);

impl Spellings {
    pub fn path(&self, name: &InsertedName) -> Option<&str> {
        let starts_a_path = matches!(name.part, Part::Head { .. }) || name.text() == CRATE;
        match self.0.get(&(name.entry, name.text().to_owned()))? {
            Spelling::Qualified(path) if starts_a_path => Some(path),
            _ => None,
        }
    }

    pub fn substitute(&self, name: &InsertedName) -> Option<&str> {
        // `T::Item` has no such plain counterpart.
        let is_whole = !name.fragment.text[name.range.end().into()..].starts_with("::")
            && name.fragment.path_to(name.range).len() == 1;
        match self.0.get(&(name.entry, name.text().to_owned()))? {
            Spelling::Substituted(argument) if is_whole && name.part != Part::Word => {
                Some(argument)
            }
            _ => None,
        }
    }

    pub fn imports(&self) -> impl Iterator<Item = (usize, &str)> {
        self.0.iter().filter_map(|((entry, _), spelling)| match spelling {
            Spelling::Imported(path) => Some((*entry, path.as_str())),
            _ => None,
        })
    }

    fn has(&self, entry: usize, name: &str) -> bool {
        self.0.contains_key(&(entry, name.to_owned()))
    }
}

/// One look at all inserted names.
struct Round<'a> {
    job: &'a Job<'a>,
    resolved: Vec<(&'a InsertedName, Resolution)>,
    /// By the file that was asked from, and the name.
    candidates: BTreeMap<(PathBuf, &'a str), Vec<Importable>>,
}

impl Job<'_> {
    /// If the caller named the trait's declaration, its generic parameters are the trait's.
    pub(super) fn substitutions(&self) -> Spellings {
        let is_in_an_impl = |id: usize| self.entry(id).implements_trait();
        let impls = self
            .declarations
            .iter()
            .filter(|(id, _)| is_in_an_impl(*id) && !is_in_an_impl(self.declarations[0].0));
        let pairs = impls.flat_map(|(id, function)| {
            let pairs = self.named().trait_generics.iter().zip(&function.trait_generics);
            pairs.map(|(name, argument)| {
                ((*id, name.clone()), Spelling::Substituted(argument.clone()))
            })
        });
        Spellings(pairs.collect())
    }

    /// Adds to `spellings` what `written` lacks, and says whether that was anything.
    pub(super) fn mend_names(
        &self,
        written: &mut Written,
        spellings: &mut Spellings,
    ) -> Result<bool> {
        let own =
            written.names.iter().filter(|it| it.0.job == self.index && it.0.part != Part::Word);
        let names: Vec<Placed> = own.map(|(name, location)| (name, location)).collect();
        if names.is_empty() {
            return Ok(false);
        }
        let known = spellings.0.len();
        let resolutions = self.resolutions(&written.plan.applied_to(self.view), &names)?;
        let resolved = names.iter().map(|(name, _)| *name).zip(resolutions).collect();
        let mut round = Round { job: self, resolved, candidates: BTreeMap::new() };
        round.mend(spellings)?;
        if spellings.0.len() > known {
            return Ok(true);
        }
        let doubt = round.give_up(spellings)?;
        written.plan.doubts.extend(doubt);
        Ok(false)
    }

    /// The crate that the named declaration is in.
    fn home(&self) -> Option<&Placement> {
        self.ledger.modules.placements(&self.entry(self.declarations[0].0).owner).first()
    }

    fn is_at_home(&self, entry: &Entry) -> bool {
        let mut placements = self.ledger.modules.placements(&entry.owner).iter();
        entry.program().is_none()
            && placements.any(|it| self.home().is_some_and(|home| it.same_crate(home)))
    }

    /// How `entry` spells the `crate` of the named declaration, if in another way.
    fn home_as_seen_from(&self, entry: &Entry) -> Option<&str> {
        if self.is_at_home(entry) {
            return entry.in_macro_body().then_some("$crate");
        }
        let target = self.ledger.modules.target(self.home()?);
        (target.kind == TargetKind::Library).then_some(&target.name)
    }

    /// A file that the server sees, from which paths are the same as from the entry.
    fn probe_file(&self, entry: &Entry) -> PathBuf {
        let modules = &self.ledger.modules;
        let own_crate = modules.placements(&entry.owner).first().map(|it| modules.target(it));
        let target = own_crate.or_else(|| modules.package(&entry.owner)?.library());
        let root =
            target.filter(|_| !self.is_live(entry)).map(|it| self.session.files().real(&it.root));
        root.unwrap_or_else(|| entry.owner.clone())
    }

    /// `is_free` says that the name means nothing else at the entry.
    fn spelling(&self, entry: &Entry, path: &str, is_free: bool) -> Result<Spelling> {
        let library = self.ledger.modules.package(&entry.owner).and_then(|it| it.library());
        let root = match library {
            Some(library) if entry.program().is_some() => &library.name,
            // A macro is also expanded where nothing is imported.
            _ if entry.in_macro_body() => "$crate",
            _ if is_free && self.is_compiled_with_its_module(entry)? => {
                return Ok(Spelling::Imported(path.to_owned()));
            }
            _ => CRATE,
        };
        let rest = path.strip_prefix("crate::");
        Ok(Spelling::Qualified(rest.map_or(path.to_owned(), |rest| format!("{root}::{rest}"))))
    }

    /// If not, an import for it would at times be unused.
    fn is_compiled_with_its_module(&self, entry: &Entry) -> Result<bool> {
        let (file, modules) = (entry.tree()?, &self.ledger.modules);
        let start = file.module_start(entry.range.start());
        let own = if start == 0.into() { file.file_condition() } else { file.condition_at(start) };
        let module = modules.condition(&entry.owner, &own);
        let is_for_tests = module.excludes(&Cfg::Atom(Atom::new("test", None)).negated())
            || modules
                .placements(&entry.owner)
                .iter()
                .all(|it| modules.target(it).kind == TargetKind::Development);
        Ok(module.excludes(&entry.condition.clone().negated())
            && (is_for_tests || !file.is_in_test(entry.range.start())))
    }

    /// The path by which a type of the function's crate is declared. The server offers no import
    /// for a name that the prelude has too, such as `Result`.
    fn declared_path(
        &self,
        entry: &Entry,
        name: &str,
        meaning: &Meaning,
    ) -> Result<Option<String>> {
        let Meaning::Inside(path, containers) = meaning else { return Ok(None) };
        let placements = self.ledger.modules.placements(path);
        let Some(placement) =
            placements.iter().find(|it| self.home().is_some_and(|home| it.same_crate(home)))
        else {
            return Ok(None);
        };
        let is_it = |it: &Declaration| {
            it.name == name
                && it.containers.iter().all(|it| it.kind == Kind::Module)
                && it.containers.iter().map(|it| &it.name).eq(containers)
        };
        let is_item =
            self.session.files().require(self.view, path)?.declarations()?.iter().any(is_it);
        let root = self.home_as_seen_from(entry).unwrap_or(CRATE);
        let modules = placement.module.iter().chain(containers).map(String::as_str);
        Ok(is_item.then(|| {
            [root].into_iter().chain(modules).chain([name]).collect::<Vec<_>>().join("::")
        }))
    }

    /// Whether the workspace declares `name`, and nowhere as `pub`. The server resolves it all the same.
    fn is_private(&self, name: &str) -> Result<bool> {
        let mut visibilities = BTreeSet::new();
        for source in self.session.files().containing(self.view, EXTENSIONS, name)? {
            let file = source.rust()?;
            let declared = file.declarations().into_iter().filter(|it| it.name == name);
            visibilities.extend(
                declared.map(|it| file.visibility_at(it.name_range.start()) == Visibility::Public),
            );
        }
        Ok(visibilities.last() == Some(&false))
    }
}

impl<'a> Round<'a> {
    fn mend(&mut self, spellings: &mut Spellings) -> Result<()> {
        let mut found = Vec::new();
        for (name, resolution) in self.resolved.clone() {
            let entry = self.job.entry(name.entry);
            if name.fragment.path_to(name.range)[0] == CRATE {
                // The caller means the function's crate, unless the path fits the use's own.
                let stays = self.job.is_live(entry) && resolution.meaning().is_some();
                let root = self.job.home_as_seen_from(entry).filter(|_| !stays);
                found.extend(root.map(|it| (name.entry, CRATE, Spelling::Qualified(it.into()))));
            } else if !spellings.has(name.entry, name.text())
                && let Some(path) = self.path_for(name, &resolution)?
            {
                let is_free = matches!(resolution, Resolution::Missing);
                found.push((name.entry, name.text(), self.job.spelling(entry, &path, is_free)?));
            }
        }
        // An inner module may get the import of its file through `use super::*`.
        let mut at_the_top = BTreeSet::new();
        let mut placed = Vec::new();
        for (id, name, spelling) in found {
            let entry = self.job.entry(id);
            let is_inner = entry.tree()?.module_start(entry.offset_in_tree()) != 0.into();
            let import = matches!(spelling, Spelling::Imported(_)).then_some((&entry.owner, name));
            at_the_top.extend(import.filter(|_| !is_inner));
            placed.push(((id, name.to_owned()), spelling, import.filter(|_| is_inner)));
        }
        for (key, spelling, inner_import) in placed {
            if inner_import.is_none_or(|it| !at_the_top.contains(&it)) {
                spellings.0.insert(key, spelling);
            }
        }
        Ok(())
    }

    /// What the name means in the declaration that the caller had in mind.
    fn meant(&self, name: &InsertedName) -> Option<&Meaning> {
        let named = self.job.declarations[0].0;
        let mut alike =
            self.resolved.iter().filter(|(it, _)| it.entry == named && it.text() == name.text());
        alike.find_map(|(_, resolution)| resolution.meaning())
    }

    /// The path that the name needs where it is, if it needs one and there is one.
    fn path_for(
        &mut self,
        name: &'a InsertedName,
        resolution: &Resolution,
    ) -> Result<Option<String>> {
        let (job, entry) = (self.job, self.job.entry(name.entry));
        let own = resolution.meaning();
        let meant = self.meant(name).or(own).cloned();
        // A trait and its impls must agree. A `cfg` twin may well have a type of its own.
        let is_in_trait = entry.declaration.as_ref().is_some_and(|it| it.owning_trait().is_some());
        let needs_one = match resolution {
            Resolution::Missing | Resolution::Unseen => true,
            _ if entry.in_macro_body() => !is_always_in_scope(name),
            _ => is_in_trait && own.is_some() && own != meant.as_ref(),
        };
        if !needs_one || !may_be_imported(name) {
            return Ok(None);
        }
        let key = (job.probe_file(entry), name.text());
        if !self.candidates.contains_key(&key) {
            let found = job.session.importable(job.view, &key.0, &name.fragment, name.range)?;
            self.candidates.insert(key.clone(), found);
        }
        let fitting =
            self.candidates[&key].iter().filter(|it| meant.is_none() || it.meaning == meant);
        match (&fitting.map(|it| it.path.as_str()).collect::<Vec<_>>()[..], resolution) {
            ([path], _) => Ok(Some((*path).to_owned())),
            (paths @ [_, _, ..], Resolution::Missing) => Err(several(entry, name.text(), paths)),
            ([], Resolution::Means(_)) if let Some(meant) = &meant => {
                job.declared_path(entry, name.text(), meant)
            }
            _ => Ok(None),
        }
    }

    /// Refuses the names for which no spelling was found, and tells of those that could not be tried.
    fn give_up(&self, spellings: &Spellings) -> Result<Option<String>> {
        let (mut failures, mut unseen) = (Vec::new(), BTreeSet::new());
        for (name, resolution) in &self.resolved {
            let private = || self.private_segment(name, spellings);
            match resolution {
                Resolution::Missing => {
                    failures.push((*name, format!("`{}` does not resolve", name.text())))
                }
                Resolution::Unseen => unseen.extend([name.text()]),
                _ => failures.extend(
                    private()?.map(|it| (*name, format!("`{it}` is private to its crate"))),
                ),
            }
        }
        let Some((first, problem)) = failures.first() else {
            let names = Vec::from_iter(unseen).join("`, `");
            return Ok((!names.is_empty())
                .then(|| format!("`{names}` could not be looked up in all hidden code")));
        };
        let entry = self.job.entry(first.entry);
        let place = entry.source.place(entry.range.start());
        let message = format!(
            "`{}` cannot be written for `{}` at {place}: {problem}",
            first.fragment.text, entry.name
        );
        let advice = match entry.declaration {
            Some(_) => "correct the name or declare it first".into(),
            None => text![
                "correct the name or give those calls their own value with ",
                Flag::Value,
                " ID=EXPR"
            ],
        };
        failures.dedup_by_key(|(name, _)| name.entry);
        let sites = failures
            .into_iter()
            .map(|(name, problem)| self.job.entry(name.entry).site_with_id().noted(problem));
        self.job.session.task.risk(Risk::NewErrors, message, advice, sites.collect()).map(|_| None)
    }

    /// A segment that may not be named, in a path into the function's crate from another.
    fn private_segment(
        &self,
        name: &InsertedName,
        spellings: &Spellings,
    ) -> Result<Option<String>> {
        let entry = self.job.entry(name.entry);
        let Some(root) =
            self.job.home_as_seen_from(entry).filter(|it| *it != "$crate" && !entry.is_optional())
        else {
            return Ok(None);
        };
        let mut path = name.fragment.path_to(name.range);
        if let Some(Spelling::Qualified(written)) =
            spellings.0.get(&(name.entry, path[0].to_owned()))
        {
            path.splice(..1, written.split("::"));
        }
        for segment in path.strip_prefix(&[root]).unwrap_or_default() {
            if self.job.is_private(segment)? {
                return Ok(Some((*segment).to_owned()));
            }
        }
        Ok(None)
    }
}

/// A missing variable must not be taken for a function of the same name.
fn may_be_imported(name: &InsertedName) -> bool {
    let is_called = name.fragment.text[name.range.end().into()..].starts_with(['(', ':']);
    match name.part {
        Part::Head { is_value } => {
            !is_value || is_called || name.text().starts_with(char::is_uppercase)
        }
        _ => false,
    }
}

fn several(entry: &Entry, name: &str, paths: &[&str]) -> Error {
    let message = format!(
        "`{name}` is not in scope for `{}` at {}, and could be any of: {}",
        entry.name,
        entry.source.place(entry.range.start()),
        paths.join(", ")
    );
    Error::new(ErrorKind::Ambiguous, message, "write one of these paths in its place")
        .at([entry.site()])
}
