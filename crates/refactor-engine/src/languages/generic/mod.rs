//! Any language that has a server. Servers differ only in their profiles, and syntax is the syntax
//! crate's business, so nothing here names a language. What is particular to one is its `Specifics`.

mod checker;
mod delete;
mod dependents;
mod exposure;
mod links;
mod names;
mod owners;
mod probes;
pub(super) mod relocate;
mod rename;
mod search;
mod symbols;
mod tokens;
mod uses;
mod verdicts;

use std::path::Path;
use std::sync::Arc;

use refactor_lsp::Profile;
use refactor_syntax::Declaration;
use refactor_text::{Position, TextRange, TextSize, is_word_char};
pub(super) use tokens::{Token, all as tokens_of};
pub(super) use uses::Uses;
pub(super) use verdicts::member_kind;

use crate::api::request::{Extract, Inline, Move, Rename, Signature};
use crate::api::{Error, ErrorKind, Result};
use crate::operations::code::{Context, Idiom};
use crate::operations::signature::{self, Grammar};
use crate::operations::{extract, inline};
use crate::semantics::{
    Aliases, Bindings, CallEffect, Candidate, ChangedSymbol, Compiler, Deletion, Diagnostics,
    Found, Language, Loading, MissingName, Moved, Name, Planned, Proposed, Question, Scope,
    Session, Symbol, mentioned,
};
use crate::workspace::{Location, Plan, Source, View};

/// What one language adds to what its server tells.
pub(super) trait Specifics: Sync {
    /// How its functions and calls are read and written. Without that, `signature` is unsupported.
    fn signatures(&self) -> Option<&'static dyn Grammar> {
        None
    }

    /// How it writes variables and functions. Without that it has no `extract` and no `inline`.
    fn idiom(&self) -> Option<&'static dyn Idiom> {
        None
    }

    /// How it reads and writes imports. Without that it has no `move`.
    fn modules(&self) -> Option<&'static dyn relocate::ModuleSystem> {
        None
    }

    fn finds_modules_on_disk(&self) -> bool {
        false
    }

    /// Whether any type with the right members can stand for another, and the server does not link them.
    fn is_structural(&self) -> bool {
        false
    }

    /// Whether an import names a folder, and never a file.
    fn imports_folders(&self) -> bool {
        false
    }

    /// The imports at which the server stops when it resolves a name, each with the place at which to
    /// ask again for what is imported.
    fn opaque_imports(&self, _source: &Source) -> Result<Vec<(TextRange, TextSize)>> {
        Ok(Vec::new())
    }

    /// See `Language::library_call`.
    fn library_call(&self, _name: &str, _source: &Source, _at: Position) -> CallEffect {
        CallEffect::UNKNOWN
    }

    /// The type of a variable, from what the server shows of it.
    fn hovered_type(&self, _hover: &str) -> Option<String> {
        None
    }

    /// Refuses a new name that the language treats in a way of its own.
    fn require_renamable(&self, _uses: &Uses, _new_name: &str) -> Result<()> {
        Ok(())
    }

    /// Whether code in `user` is certain not to mean what `declarer` declares.
    fn is_apart(&self, _: &Session, _: &View, _declarer: &Source, _user: &Source) -> Result<bool> {
        Ok(false)
    }

    /// A change of meaning by a rename that neither definitions nor errors would show.
    fn rename_risk(
        &self,
        _session: &Session,
        _language: &dyn Language,
        _proposed: Proposed,
        _symbol: &ChangedSymbol,
    ) -> Result<Option<Error>> {
        Ok(None)
    }
}

/// A language that adds nothing.
pub(super) struct Plain;

impl Specifics for Plain {}

pub(super) struct Generic {
    profile: Profile,
    specifics: &'static dyn Specifics,
    modules: relocate::ModuleCache,
}

impl Generic {
    pub fn new(profile: Profile, specifics: &'static dyn Specifics) -> Self {
        Self { profile, specifics, modules: Default::default() }
    }

    /// `None` for a language whose imports are not read.
    fn project<'a>(
        &'a self,
        session: &'a Session<'a>,
        view: &View,
    ) -> Result<Option<relocate::Project<'a>>> {
        let project = |system| relocate::Project::new(session, view, self, system, &self.modules);
        self.specifics.modules().map(project).transpose()
    }

    /// Runs a planner that carries code elsewhere, and then has the imports follow.
    fn carry(
        &self,
        (session, view): (&Session, &View),
        source: &Source,
        planner: impl FnOnce(&Context) -> Result<Plan>,
    ) -> Result<Plan> {
        let both = self.specifics.idiom().zip(self.specifics.modules());
        let (idiom, system) = both.ok_or_else(|| crate::semantics::only_by_action(source))?;
        let plan = planner(&Context { session, view, language: self, idiom })?;
        relocate::with_imports(
            &relocate::Project::new(session, view, self, system, &self.modules)?,
            plan,
        )
    }
}

impl Language for Generic {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn is_compiled_from(&self, path: &Path) -> bool {
        self.owns(path)
            || self.profile.embeds_code(path)
            || self.profile.configures_the_checker(path)
    }

    fn search(&self, session: &Session, view: &View, word: &str) -> Result<Vec<Arc<Source>>> {
        search::holders(session, view, &self.profile, word)
    }

    fn may_include(&self, session: &Session, inputs: &[&Path]) -> Result<bool> {
        Ok(!checker::includers(session, &self.profile, inputs)?.is_empty())
    }

    fn import_name(&self, _: &Session, path: &Path) -> Option<String> {
        let is_folder = self.specifics.imports_folders() || checker::is_index(path);
        let name = if is_folder { path.parent()?.file_name() } else { path.file_prefix() };
        Some(name?.to_str()?.to_owned())
    }

    fn finds_modules_on_disk(&self) -> bool {
        self.specifics.finds_modules_on_disk()
    }

    fn question(
        &self,
        session: &Session,
        _: &View,
        source: &Arc<Source>,
        offset: TextSize,
    ) -> Result<Question> {
        session.open_in_server(self, std::slice::from_ref(source))?;
        Ok(Question { source: source.clone(), served: source.path.clone(), offset })
    }

    /// Without a parser no declaration is known, so every word of that name is a candidate.
    fn undeclared(&self, session: &Session, view: &View, symbol: &str) -> Result<Vec<Candidate>> {
        let is_built_in = Profile::built_in().iter().any(|it| it.name == self.profile.name);
        let mut found = Vec::new();
        if !is_built_in && symbol.chars().all(is_word_char) {
            for source in
                self.search(session, view, symbol)?.iter().filter(|it| it.language.is_none())
            {
                found.extend(mentioned(source, symbol, 0)?.into_iter().flatten());
            }
        }
        Ok(found)
    }

    fn symbol<'a>(
        &'a self,
        session: &'a Session<'a>,
        view: &'a View,
        given: &str,
        candidates: Vec<Candidate>,
        _: Aliases,
    ) -> Result<Box<dyn Symbol + 'a>> {
        let mut uses = Uses::of(session, view, given, &candidates)?;
        uses.rule_out(session, view, self.specifics)?;
        Ok(Box::new(rename::GenericSymbol { session, view, language: self, uses }))
    }

    fn plan_signature(
        &self,
        session: &Session,
        view: &View,
        request: &Signature,
        found: Vec<Candidate>,
    ) -> Result<Plan> {
        match self.specifics.signatures() {
            Some(grammar) => signature::plan(session, view, (self, grammar), request, found),
            None => Err(crate::semantics::unsupported("signature", &request.symbol, &found)),
        }
    }

    fn identifier<'a>(&self, given: &'a str) -> Result<&'a str> {
        let name = given.trim_start_matches('#');
        if name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| is_word_char(c) || c == '$')
        {
            return Ok(name);
        }
        Err(Error::new(
            ErrorKind::Input,
            format!("`{name}` is not an identifier"),
            "give the new name alone, without a path",
        ))
    }

    fn deletion<'a>(
        &'a self,
        session: &'a Session<'a>,
        view: &'a View,
        source: &Arc<Source>,
        declaration: &Declaration,
    ) -> Result<Box<dyn Deletion + 'a>> {
        Ok(Box::new(delete::GenericDeletion::new(
            session,
            view,
            self.specifics,
            source.clone(),
            declaration.clone(),
        )))
    }

    fn plan_move(
        &self,
        session: &Session,
        view: &View,
        request: &Move,
        moved: Moved,
    ) -> Result<Plan> {
        let project = self.project(session, view)?;
        relocate::plan(&project.ok_or_else(|| Moved::unsupported(&self.profile))?, request, moved)
    }

    fn plan_membership(
        &self,
        session: &Session,
        view: &View,
        request: &Move,
        found: &[Vec<Candidate>],
    ) -> Result<Option<Planned>> {
        let Some(grammar) = self.specifics.signatures() else { return Ok(None) };
        signature::plan_membership(session, view, (self, grammar), request, found)
    }

    fn mend_imports(
        &self,
        session: &Session,
        view: &View,
        plan: Plan,
        missing: &[MissingName],
    ) -> Result<Plan> {
        let Some(project) = self.project(session, view)? else { return Ok(plan) };
        relocate::mend_imports(&project, plan, missing)
    }

    fn loading(&self, session: &Session, proposed: Proposed, files: &[&Path]) -> Result<Loading> {
        // Without a new import, only a Python name can come to be missing.
        let linking = self.specifics.modules().map(|it| it.linking());
        if files.is_empty() && linking != Some(relocate::Linking::Copies) {
            return Ok(Loading::default());
        }
        let Some(before) = self.project(session, proposed.before)? else {
            return Ok(Loading::default());
        };
        relocate::loading_of(&before, proposed, files)
    }

    fn rest(&self) {
        self.modules.trim();
    }

    fn plan_extract(
        &self,
        session: &Session,
        view: &View,
        request: &Extract,
        source: &Arc<Source>,
    ) -> Result<Plan> {
        self.carry((session, view), source, |it| extract::plan(it, request, source))
    }

    fn plan_inline(
        &self,
        session: &Session,
        view: &View,
        request: &Inline,
        found: Vec<Candidate>,
    ) -> Result<Plan> {
        self.carry((session, view), &found[0].source, |it| inline::plan(it, request, &found))
    }

    fn plan_module_rename(
        &self,
        session: &Session,
        view: &View,
        request: &Rename,
    ) -> Result<Option<Plan>> {
        let Some(project) = self.project(session, view)? else { return Ok(None) };
        relocate::rename_module(&project, request)
    }

    fn names_in(
        &self,
        _: &Session,
        _: &View,
        source: &Arc<Source>,
        ranges: &[TextRange],
    ) -> Result<Option<Vec<Name>>> {
        names::names_in(source, ranges)
    }

    fn namesakes(
        &self,
        session: &Session,
        view: &View,
        name: &str,
        provider: Option<&Name>,
    ) -> Result<Vec<Name>> {
        names::namesakes(session, self, view, name, provider)
    }

    fn resolve(
        &self,
        session: &Session,
        view: &View,
        tokens: &[Location],
    ) -> Result<Vec<Vec<Found>>> {
        let found = names::resolve(session, self, view, tokens)?;
        let found = names::through_imports(session, self, view, found)?;
        names::by_package(session, self, view, tokens, found)
    }

    fn library_call(&self, name: &str, source: &Source, at: Position) -> CallEffect {
        self.specifics.library_call(name, source, at)
    }

    fn types(
        &self,
        session: &Session,
        view: &View,
        at: &[Location],
    ) -> Result<Vec<Option<String>>> {
        let hovers = session.hovers_at(self, view, at)?;
        Ok(hovers.into_iter().map(|it| self.specifics.hovered_type(&it?)).collect())
    }

    fn bindings(
        &self,
        session: &Session,
        proposed: Proposed,
        symbol: &ChangedSymbol,
    ) -> Result<Bindings> {
        let risk = self.specifics.rename_risk(session, self, proposed, symbol)?;
        Ok(Bindings { risk, ..names::bindings(session, proposed.after, symbol)? })
    }

    fn diagnostics(
        &self,
        session: &Session,
        view: &View,
        sources: &[Arc<Source>],
    ) -> Result<Diagnostics> {
        session.open_in_server(self, sources)?;
        let files: Vec<_> = sources.iter().map(|it| (it.clone(), it.path.clone())).collect();
        let is_unbuilt = |error: &Error| {
            self.profile.unbuilt_message.as_ref().is_some_and(|it| error.to_string().contains(it))
        };
        let mut checked = Diagnostics::default();
        match session.diagnostics(view, &files) {
            Err(error) if is_unbuilt(&error) => {}
            all => return Ok(Diagnostics { findings: all?, ..checked }),
        }
        for file in files {
            match session.diagnostics(view, std::slice::from_ref(&file)) {
                Err(error) if is_unbuilt(&error) => checked.unreached.push(file.0.name.clone()),
                findings => checked.findings.extend(findings?),
            }
        }
        Ok(checked)
    }

    fn compiler<'t>(&self, session: &Session<'t>, scope: Scope) -> Result<Box<dyn Compiler + 't>> {
        Ok(Box::new(checker::ProfileChecker::new(session, &self.profile, scope)?))
    }
}
