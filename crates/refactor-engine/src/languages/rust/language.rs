//! Rust's side of the `Language` contract.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_lsp::Profile;
use refactor_process::{Budget, Environment};
use refactor_syntax::{Declaration, Kind};
use refactor_text::{Digest, Position, TextRange, TextSize, is_word_char};

use super::cache::{ProjectCache, Targets};
use super::loaded_features::Breadth;
use super::source::is_rust;
use super::uses::{Uses, macro_made};
use super::{
    CfgOverrides, EXTENSIONS, RustSession, RustSource, actions, bindings, compiler, delete,
    diagnostics, effects, idiom, locate, missing_files, names, relocate, rename, sharing,
    signature, tools,
};
use crate::api::report::Tool;
use crate::api::request::{Action, Extract, Inline, Level, Move, Rename, Request, Signature};
use crate::api::{Result, Text, text};
use crate::operations::{extract, inline};
use crate::semantics::{
    ActionReview, Aliases, Bindings, Cache, CallEffect, Candidate, ChangedSymbol, Clash, Compiler,
    Configuration, Deletion, Diagnostics, Effect, Finding, Found, Language, MissingName, Moved,
    Name, Proposed, Question, Scope, Session, Symbol, SymbolPath, TestRunner,
};
use crate::workspace::{DiskChange, Location, Needle, Plan, Source, View};

pub(crate) struct Rust {
    profile: Profile,
    pub(super) cache: ProjectCache,
}

impl Rust {
    pub fn new(profile: Profile) -> Self {
        Self { cache: ProjectCache::new(profile.clone()), profile }
    }

    fn on<'a>(&'a self, session: &'a Session<'a>) -> RustSession<'a> {
        RustSession::new(self, session)
    }
}

impl Language for Rust {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn owns(&self, path: &Path) -> bool {
        is_rust(path)
    }

    fn is_compiled_from(&self, path: &Path) -> bool {
        is_rust(path) || path.ends_with("Cargo.toml")
    }

    fn may_include(&self, session: &Session, inputs: &[&Path]) -> Result<bool> {
        for name in inputs.iter().filter_map(|it| it.file_name()?.to_str()) {
            if !session.files().containing(&View::default(), EXTENSIONS, name)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn outside_dependents(&self, session: &Session) -> Option<Vec<PathBuf>> {
        refactor_shadow::outside_dependents(&session.files().root, session.task.budget)
    }

    fn import_name(&self, _: &Session, path: &Path) -> Option<String> {
        let project = self.cache.project()?;
        Some(project.packages[project.package_of(path)?].library()?.name.clone())
    }

    /// Ignored files count too: the module tree tells which of them matter.
    fn search(&self, session: &Session, view: &View, word: &str) -> Result<Vec<Arc<Source>>> {
        session.files().containing(
            view,
            EXTENSIONS,
            if word.is_empty() { Needle::Text("") } else { Needle::Word(word) },
        )
    }

    fn is_built(&self, session: &Session, view: &View, source: &Source) -> Result<bool> {
        Ok(!self.on(session).modules(view)?.placements(&source.path).is_empty())
    }

    fn question(
        &self,
        session: &Session,
        view: &View,
        source: &Arc<Source>,
        offset: TextSize,
    ) -> Result<Question> {
        Ok(Question {
            source: source.clone(),
            served: self.on(session).modules(view)?.served(&source.path),
            offset,
        })
    }

    fn is_test(&self, source: &Source, offset: TextSize) -> bool {
        let test = refactor_syntax::rust::Cfg::test();
        source.is_named_as_a_test()
            || source
                .rust()
                .is_ok_and(|it| it.is_in_test(offset) || it.condition_at(offset).entails(&test))
    }

    fn unlisted_files(&self) -> Option<BTreeSet<PathBuf>> {
        self.cache.unlisted_files()
    }

    fn load(&self, cache: &Cache, environment: &Environment, budget: &Budget) {
        // The server reports a broken manifest itself.
        let _ = self.cache.load(cache, environment, budget);
    }

    fn server_profile(&self, session: &Session) -> Profile {
        let mut profile = self.profile.clone();
        // The server reports a broken manifest itself.
        for project in self.on(session).project().iter() {
            for (key, value) in &project.features.settings {
                profile.set(&["cargo", key], value.clone());
            }
        }
        profile
    }

    fn layout(&self, session: &Session) -> Option<Digest> {
        sharing::layout(&self.on(session))
    }

    fn build_inputs(&self, session: &Session) -> Result<Vec<PathBuf>> {
        sharing::build_inputs(&self.on(session))
    }

    fn looks_for(&self, path: &Path) -> bool {
        self.cache.looks_for(path)
    }

    fn next_attempt(&self) -> Option<usize> {
        let narrower = self.cache.project()?.features.narrower?;
        Breadth::IN_ORDER.iter().position(|it| *it == narrower)
    }

    fn notice(&self, cache: &Cache, changes: &[DiskChange], budget: &Budget) -> bool {
        self.cache.notice(cache, changes, budget) == Targets::Changed
    }

    fn rest(&self) {
        self.cache.forget_proposed_modules();
    }

    /// The lock file is left out: any cargo command may rewrite it, the server's own included.
    fn manifests(&self, session: &Session) -> Option<BTreeMap<PathBuf, Digest>> {
        let (running, project) =
            (session.cache.servers.get(&self.profile.name)?, self.cache.project());
        let matters = |path: &Path| {
            !path.ends_with("Cargo.lock")
                && project.as_ref().is_some_and(|it| it.is_configured_by(path))
        };
        Some(
            running
                .project_files
                .iter()
                .filter(|it| matters(it.0))
                .map(|(path, digest)| (path.clone(), *digest))
                .collect(),
        )
    }

    fn is_required(&self) -> bool {
        true
    }

    fn tools(
        &self,
        root: &Path,
        environment: &Environment,
        budget: &Budget,
    ) -> Vec<(Tool, Option<String>)> {
        tools::installed(&self.profile, root, environment, budget)
    }

    fn prepare(&self, session: &Session, view: &View, symbol: &str) -> Result<()> {
        let (files, others) = (session.files(), refactor_syntax::Language::OTHER_CODE_EXTENSIONS);
        let name = symbol.rsplit(|it| !is_word_char(it)).next().unwrap_or_default();
        if session.cache.servers.is_empty()
            && !symbol.contains('@')
            && files.root.join("Cargo.toml").is_file()
            && session.languages().count() == Profile::built_in().len()
            && files.readable_containing(view, others, name)?.is_empty()
        {
            // A failure is reported when they are needed. The module tree comes before the search,
            // which then need not read the files again.
            let _ = self.on(session).start_server().and_then(|()| self.on(session).modules(view));
        }
        Ok(())
    }

    fn select(
        &self,
        session: &Session,
        view: &View,
        path: &SymbolPath,
        named: Vec<Candidate>,
    ) -> Result<Vec<Candidate>> {
        match named.len() == 1 && path.path.is_empty() {
            true => Ok(named),
            false => locate::in_crates(&self.on(session), view, path, &named),
        }
    }

    fn tokens(&self, source: &Arc<Source>, name: &str, _: usize) -> Result<Option<Vec<Candidate>>> {
        locate::tokens(source, name).map(Some)
    }

    fn undeclared(&self, session: &Session, view: &View, symbol: &str) -> Result<Vec<Candidate>> {
        match self.search(session, view, symbol.rsplit("::").next().unwrap_or_default())?.is_empty()
        {
            true => Ok(Vec::new()),
            false => macro_made::candidates(&self.on(session), view, symbol),
        }
    }

    fn symbol<'a>(
        &'a self,
        session: &'a Session<'a>,
        view: &'a View,
        given: &str,
        candidates: Vec<Candidate>,
        aliases: Aliases,
    ) -> Result<Box<dyn Symbol + 'a>> {
        let session = self.on(session);
        let uses = Uses::among(&session, view, given, candidates, aliases)?;
        Ok(Box::new(rename::RustSymbol { session, view, uses }))
    }

    fn identifier<'a>(&self, given: &'a str) -> Result<&'a str> {
        rename::valid_name(given)
    }

    fn deletion<'a>(
        &'a self,
        session: &'a Session<'a>,
        view: &'a View,
        source: &Arc<Source>,
        declaration: &Declaration,
    ) -> Result<Box<dyn Deletion + 'a>> {
        Ok(Box::new(delete::RustDeletion::new(
            self.on(session),
            view,
            source.clone(),
            declaration.clone(),
        )?))
    }

    fn names_in(
        &self,
        session: &Session,
        view: &View,
        source: &Arc<Source>,
        ranges: &[TextRange],
    ) -> Result<Option<Vec<Name>>> {
        names::names_in(&self.on(session), view, source, ranges).map(Some)
    }

    fn namesakes(
        &self,
        session: &Session,
        view: &View,
        name: &str,
        provider: Option<&Name>,
    ) -> Result<Vec<Name>> {
        names::namesakes(&self.on(session), view, name, provider)
    }

    fn resolve(
        &self,
        session: &Session,
        view: &View,
        tokens: &[Location],
    ) -> Result<Vec<Vec<Found>>> {
        names::resolve(&self.on(session), view, tokens)
    }

    fn bindings(
        &self,
        session: &Session,
        proposed: Proposed,
        symbol: &ChangedSymbol,
    ) -> Result<Bindings> {
        bindings::of(&self.on(session), proposed, symbol)
    }

    fn clashes(
        &self,
        session: &Session,
        proposed: Proposed,
        arrivals: &[Name],
    ) -> Result<Vec<Clash>> {
        bindings::clashes(&self.on(session), proposed, arrivals)
    }

    fn diagnoses_all_names(&self) -> bool {
        false
    }

    fn diagnostics(
        &self,
        session: &Session,
        view: &View,
        sources: &[Arc<Source>],
    ) -> Result<Diagnostics> {
        diagnostics::under(&self.on(session), view, &CfgOverrides::default(), sources)
    }

    fn blind_spot(&self, view: &View) -> Option<Text> {
        // Of `a.rs` and `a/mod.rs` the server takes the first, for as long as that is on disk.
        let is_passed_over = |path: &Path| {
            let rival = path
                .parent()
                .filter(|_| path.ends_with("mod.rs"))
                .map(|it| it.with_extension("rs"));
            rival.is_some_and(|it| {
                view.overlay().get(&it).is_some_and(Option::is_none) && it.is_file()
            })
        };
        let unseen = view.overlay().iter().find_map(|(path, source)| match () {
            () if path.ends_with("Cargo.toml") => Some("a manifest"),
            () => (source.is_some() && is_passed_over(path)).then_some("a module's new `mod.rs`"),
        })?;
        Some(text![format!("it cannot see {unseen} before that is written: use "), Level::Compile])
    }

    fn visibility(&self, source: &Source, declaration: &Declaration) -> Option<TextRange> {
        source.rust().ok()?.visibility_range(declaration.name_range.start())
    }

    fn related_names(
        &self,
        session: &Session,
        proposed: Proposed,
        names: &BTreeSet<String>,
    ) -> Result<Vec<String>> {
        diagnostics::related_names(&self.on(session), proposed, names)
    }

    fn configurations<'a>(
        &'a self,
        session: &'a Session<'a>,
        proposed: Proposed,
        names: &BTreeSet<String>,
    ) -> Result<Vec<Configuration<'a>>> {
        diagnostics::configurations(self.on(session), proposed, names)
    }

    fn default_build<'a>(
        &'a self,
        session: &'a Session<'a>,
        sources: &[Arc<Source>],
    ) -> Result<Vec<Finding>> {
        diagnostics::by_default(&self.on(session), sources)
    }

    fn require_files(&self, session: &Session, proposed: Proposed) -> Result<()> {
        missing_files::require_whole(&self.on(session), proposed.before, proposed.plan)
    }

    fn compiler<'t>(&self, session: &Session<'t>, scope: Scope) -> Result<Box<dyn Compiler + 't>> {
        Ok(Box::new(compiler::Cargo::new(session.task, &self.on(session), scope)?))
    }

    fn test_runner<'t>(
        &self,
        session: &Session<'t>,
        plan: &Plan,
    ) -> Result<Option<Box<dyn TestRunner + 't>>> {
        let cargo = compiler::Cargo::new(session.task, &self.on(session), Scope::Plan(plan))?;
        Ok(cargo.obstacle().is_none().then(|| Box::new(cargo) as _))
    }

    /// `cargo fmt` passes the crate's edition in the same way.
    fn formatters(&self, source: &Source) -> Vec<refactor_lsp::Formatter> {
        let Ok(file) = source.syntax.rust() else { return Vec::new() };
        let mut formatters = self.profile().formatters.clone();
        formatters
            .iter_mut()
            .for_each(|it| it.command.push(format!("--edition={}", file.edition())));
        formatters
    }

    fn mend_imports(
        &self,
        session: &Session,
        view: &View,
        plan: Plan,
        missing: &[MissingName],
    ) -> Result<Plan> {
        super::imports::mend(&self.on(session), view, plan, missing)
    }

    fn plan_signature(
        &self,
        session: &Session,
        view: &View,
        request: &Signature,
        found: Vec<Candidate>,
    ) -> Result<Plan> {
        signature::plan(&self.on(session), view, request, found)
    }

    fn plan_move(
        &self,
        session: &Session,
        view: &View,
        request: &Move,
        moved: Moved,
    ) -> Result<Plan> {
        relocate::plan(&self.on(session), view, request, &moved)
    }

    fn halfway(
        &self,
        session: &Session,
        view: &View,
        from: &Path,
        to: &str,
    ) -> Result<Option<PathBuf>> {
        relocate::halfway(&self.on(session), view, from, to)
    }

    fn plan_manifest_rename(
        &self,
        session: &Session,
        view: &View,
        request: &Rename,
    ) -> Result<Option<Plan>> {
        super::cargo::rename(&self.on(session), view, request)
    }

    fn plan_extract(
        &self,
        session: &Session,
        view: &View,
        request: &Extract,
        source: &Arc<Source>,
    ) -> Result<Plan> {
        idiom::carry(self.on(session), view, self, |it| extract::plan(it, request, source))
    }

    fn plan_inline(
        &self,
        session: &Session,
        view: &View,
        request: &Inline,
        found: Vec<Candidate>,
    ) -> Result<Plan> {
        idiom::carry(self.on(session), view, self, |it| inline::plan(it, request, &found))
    }

    fn are_equivalent(&self, name: &str, one: &Path, other: &Path) -> bool {
        effects::are_equivalent(name, one, other)
    }

    fn library_call(&self, name: &str, source: &Source, at: Position) -> CallEffect {
        effects::library_call(name, source, at)
    }

    fn types(
        &self,
        session: &Session,
        view: &View,
        at: &[Location],
    ) -> Result<Vec<Option<String>>> {
        let hovers = session.hovers_at(self, view, at)?;
        Ok(hovers.into_iter().map(|it| effects::hovered_type(&it?)).collect())
    }

    fn drop_effect(&self, session: &Session, view: &View, written: &str) -> Result<Option<Effect>> {
        self.on(session).drop_effect(view, effects::names_in_type(written)).map(Some)
    }

    fn instead_of_action(&self, request: &Action, at: &Question, id: &str) -> Option<Request> {
        actions::as_a_signature(request, at, id)
    }

    fn action<'a>(
        &'a self,
        session: &'a Session<'a>,
        view: &'a View,
        at: &Question,
        id: &str,
    ) -> Result<Option<Box<dyn ActionReview + 'a>>> {
        let session = self.on(session);
        let inlining = actions::Inlining::of(&session, view, at, id)?;
        Ok(Some(Box::new(actions::Review { session, view, inlining })))
    }

    fn body_file(
        &self,
        session: &Session,
        view: &View,
        source: &Source,
        declaration: &Declaration,
    ) -> Result<Option<PathBuf>> {
        if declaration.kind != Kind::Module {
            return Ok(None);
        }
        let modules = self.on(session).modules(view)?;
        let files = modules.files_of(source, declaration.name_range.start(), &declaration.name);
        let only = files.first().filter(|first| files.iter().all(|it| it.served == first.served));
        Ok(only.map(|it| session.files().real(&it.served)))
    }
}
