//! What holds a symbol, and how the symbol can be reached through that without being named as code.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use refactor_syntax::{Indirect, Owner, Role, Sort, Usage};
use refactor_text::{TextRange, whole_words};

use super::tokens::{Target, Token};
use super::uses::Uses;
use crate::api::Result;
use crate::semantics::{Found, Question, Session};
use crate::workspace::{Source, View};

/// Modules of the standard library whose classes call no member that they do not declare.
const INERT_MODULES: [&str; 7] =
    ["builtins", "typing", "typing_extensions", "abc", "enum", "collections", "_collections_abc"];

/// Which tokens may be the symbol, though the server knows nothing of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Reach {
    /// Any string that is its name.
    pub is_a_string: bool,
    /// A dictionary's key.
    pub is_a_key: bool,
    /// An attribute of an untyped value, though it is no member: that value may be its module.
    pub is_an_attribute: bool,
    /// A string beside a lookup by a computed name, since its module is looked into like that.
    pub is_looked_up: bool,
    /// Any string that is its name, since one stands in a file that names its module, and modules
    /// are loaded by name.
    pub is_registered: bool,
}

/// One declaration of the symbol.
pub(super) struct Owned<'a> {
    pub token: &'a Token,
    pub owner: Owner,
    /// A base from outside the workspace, whose code may look for members.
    pub foreign_base: Option<String>,
}

pub(super) type IndirectUse = (Arc<Source>, TextRange, Indirect);

impl Uses {
    pub(super) fn owners(&self, session: &Session, view: &View) -> Result<Vec<Owned<'_>>> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let is_declared = self.ours().any(|it| it.declaration.is_some());
        for (id, token) in self.tokens.iter().enumerate().filter(|it| self.verdicts[it.0].is_ours())
        {
            let is_assigned =
                token.usage == Usage::Member && token.targets.contains(&Target::Token(id));
            let declares = token.declaration.is_some()
                || token.role == Role::Parameter
                || is_assigned && !is_declared;
            let Some(language) = token.source.language.filter(|_| declares) else { continue };
            let (source, declaration) = (&token.source, token.declaration.as_ref());
            let module = module_names(&source.name).next().unwrap_or_default();
            let owner = language.owner(&source.text, token.range.start(), declaration, module);
            if let Some(mut owner) = owner.filter(|it| seen.insert((&source.path, it.name.clone())))
            {
                let foreign_base = inherit(session, view, source, &mut owner)?;
                found.push(Owned { token, owner, foreign_base });
            }
        }
        Ok(found)
    }

    /// The files of its language that `is_wanted` accepts.
    pub(super) fn files(
        &self,
        session: &Session,
        view: &View,
        is_wanted: impl Fn(&Source) -> bool,
    ) -> Result<Vec<Arc<Source>>> {
        let language = session.require_language(&self.tokens[self.start].source)?;
        super::search::sources(session, view, |it| language.owns(it), is_wanted)
    }

    pub(super) fn indirect_uses(
        &self,
        session: &Session,
        view: &View,
        owner: &Owner,
    ) -> Result<Vec<IndirectUse>> {
        self.indirect_uses_in(session, view, owner, |_| true)
    }

    pub(super) fn indirect_uses_in(
        &self,
        session: &Session,
        view: &View,
        owner: &Owner,
        is_wanted: impl Fn(&Source) -> bool,
    ) -> Result<Vec<IndirectUse>> {
        let mut found = Vec::new();
        for source in self.files(session, view, |it| {
            owner.may_be_used_in(&it.text, &self.name) && is_wanted(it)
        })? {
            session.task.budget.check()?;
            let uses = source.language.map(|it| it.indirect_uses(&source.text, owner, &self.name));
            found.extend(uses.into_iter().flatten().map(|(at, how)| (source.clone(), at, how)));
        }
        Ok(found)
    }

    /// Whether no code names it but its declarations.
    pub(super) fn is_unused(&self) -> bool {
        self.ours().all(|it| it.declaration.is_some())
    }

    /// Looks only as far as some token's verdict depends on it.
    pub(super) fn find_reach(&self, session: &Session, view: &View) -> Result<Reach> {
        let open = || self.tokens.iter().filter(|it| it.targets.is_empty() && !it.is_ruled_out);
        let is_member = self.member_kind().is_some();
        let is_item =
            !is_member && self.ours().any(|it| it.within.is_none() || it.declaration.is_some());
        let mut reach = Reach::default();
        if is_item {
            let attributes: Vec<_> = open().filter(|it| it.role == Role::Attribute).collect();
            if !attributes.is_empty() {
                let uses = self.uses_of_its_modules(session, view, &attributes)?;
                reach.is_an_attribute = uses.contains(&Indirect::Passed);
                reach.is_looked_up = !uses.is_empty();
            }
            let strings: Vec<_> =
                open().filter(|it| it.usage == Usage::Text && it.is_a_whole_string()).collect();
            reach.is_registered = self.may_be_registered(session, view, &strings)?;
        } else if open().any(|it| it.is_a_whole_string()) {
            for Owned { owner, .. } in self.owners(session, view)? {
                reach.is_a_string |= owner.sort == Sort::Dictionary;
                if matches!(owner.sort, Sort::Function | Sort::Record) {
                    let uses = self.indirect_uses(session, view, &owner)?;
                    reach.is_a_key |=
                        uses.iter().any(|it| matches!(it.2, Indirect::Passed | Indirect::Keywords));
                }
            }
        }
        Ok(reach)
    }

    fn may_be_registered(
        &self,
        session: &Session,
        view: &View,
        strings: &[&Token],
    ) -> Result<bool> {
        let Some(declared) = self.ours().find(|it| it.declaration.is_some()) else {
            return Ok(false);
        };
        let (home, module) =
            (&declared.source, module_names(&declared.source.name).next().unwrap_or_default());
        let names_it = |it: &&Token| {
            it.source.path != home.path
                && ["'", "\""]
                    .iter()
                    .any(|quote| it.source.text.contains(&format!("{module}{quote}")))
        };
        let loads =
            |it: &Source| it.language.is_some_and(|language| language.loads_modules(&it.text));
        Ok(strings.iter().any(names_it) && !self.files(session, view, loads)?.is_empty())
    }

    /// What is done with the modules that have the symbol. `Passed` if one of `attributes` may be
    /// looked up on such a module.
    fn uses_of_its_modules(
        &self,
        session: &Session,
        view: &View,
        attributes: &[&Token],
    ) -> Result<Vec<Indirect>> {
        let language = self.tokens[self.start].source.language;
        let Some(language) = language.filter(|it| it.has_module_values()) else {
            return Ok(Vec::new());
        };
        let owners = self.owners(session, view)?;
        let loads = |it: &Source| language.loads_modules(&it.text);
        let mut files = attributes.chunk_by(|a, b| a.source.path == b.source.path);
        if owners.is_empty()
            || owners.iter().any(|it| it.owner.sort != Sort::Module)
            || files.any(|it| loads(&it[0].source))
            || self.is_unused() && !self.files(session, view, loads)?.is_empty()
        {
            return Ok(vec![Indirect::Passed]);
        }
        let holders = self.ours().filter(|it| it.within.is_none());
        let holders: BTreeSet<_> = holders.map(|it| &*it.source.name).collect();
        // A package has a name of its module only if it imports everything, or is a holder itself.
        let has_a_star =
            |it: &Source| ["import *", "export *"].iter().any(|star| it.text.contains(star));
        let passers = self.files(session, view, has_a_star)?;
        let passers: BTreeSet<_> =
            passers.iter().filter_map(|it| module_names(&it.name).next()).collect();
        let is_reached = |name: &str| {
            let lead = format!("{name}.");
            attributes.iter().any(|it| it.source.text[..it.range.start().into()].ends_with(&lead))
        };
        let mut modules = BTreeSet::new();
        for file in holders {
            let is_named = module_names(file).any(is_reached);
            let names = module_names(file).enumerate();
            modules.extend(
                names
                    .filter(|(depth, it)| *depth == 0 || is_named || passers.contains(it))
                    .map(|it| it.1),
            );
        }
        let mut found = Vec::new();
        for module in modules {
            let uses = self.indirect_uses(session, view, &Owner::new(module, Sort::Module))?;
            found.extend(uses.into_iter().map(|it| it.2));
        }
        Ok(found)
    }
}

/// The name by which a file is imported, then those of the folders that may pass its names on.
fn module_names(file: &str) -> impl Iterator<Item = &str> {
    let stems = file.rsplit('/').filter_map(|it| it.split('.').next());
    stems.filter(|it| !matches!(*it, "" | "index" | "__init__"))
}

/// Tells `owner` of each base from outside the workspace, and gives one that may look for members.
fn inherit(
    session: &Session,
    view: &View,
    source: &Arc<Source>,
    owner: &mut Owner,
) -> Result<Option<String>> {
    let mut due: Vec<_> = owner.bases.iter().map(|it| (source.clone(), *it)).collect();
    let (mut foreign, mut seen) = (None, HashSet::new());
    while let Some((source, range)) = due.pop() {
        if !seen.insert(source.location(range.start())) {
            continue;
        }
        let (name, served) = (&source.text[range], source.path.clone());
        let question = Question { source: source.clone(), served, offset: range.start() };
        let found = session.definitions(view, &[question])?.into_iter().flatten().next();
        match found {
            Some(Found::Inside(base, at)) if !session.files().is_ignored(&base.path) => {
                let word = whole_words(&base.text[at], name).next().unwrap_or_default();
                let class =
                    base.language.and_then(|it| it.class_at(&base.text, at.start() + word.start()));
                due.extend(class.into_iter().flat_map(|it| it.bases).map(|it| (base.clone(), it)));
            }
            found => {
                owner.inherit(name);
                let is_inert = matches!(found, Some(Found::Outside(path, _)) if is_inert(&path));
                foreign = foreign.or((!is_inert).then(|| name.to_owned()));
            }
        }
    }
    Ok(foreign)
}

fn is_inert(path: &Path) -> bool {
    module_names(&path.to_string_lossy()).next().is_some_and(|it| INERT_MODULES.contains(&it))
}
