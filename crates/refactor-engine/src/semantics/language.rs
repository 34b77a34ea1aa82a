//! The contract of a language. A language supplies facts; the checks draw the conclusions.
//!
//! Every answer is about the `View` that is given. What a language does not know it must report as
//! unknown (`Verdict::Unresolved`, `Support::Unreliable`, `unreached`), never as "no".

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_lsp::{Formatter, Installation, Profile};
use refactor_process::{Budget, Environment};
use refactor_syntax::Declaration;
use refactor_text::{Digest, Position, TextRange, TextSize};

use super::cache::Cache;
use super::diagnostics::{Compiler, Configuration, Diagnostics, Scope};
use super::effects::{CallEffect, Effect};
use super::names::{Bindings, ChangedSymbol, Clash, Name, Proposed};
use super::operation_facts::{ActionReview, Deletion, Loading, MissingName, Planned, Symbol};
use super::queries::{Found, Question};
use super::session::Session;
use super::symbol::{self, Candidate, SymbolPath};
use super::test_runner::{TestCommand, TestRunner};
use crate::api::report::Tool;
use crate::api::request::{Action, Extract, Inline, Move, Rename, Request, Signature};
use crate::api::{Error, ErrorKind, Result, Text, server_hint, text};
use crate::workspace::{DiskChange, Location, Plan, Source, View};

/// Whether a symbol's uses under the names that imports give it belong in its ledger.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Aliases {
    Follow,
    Ignore,
}

pub(crate) trait Language: Send {
    // Its files and its project.

    /// How its server is found and spoken to. The name tells languages apart.
    fn profile(&self) -> &Profile;

    fn is(&self, other: &dyn Language) -> bool {
        self.profile().name == other.profile().name
    }

    /// Whether the file is source code of this language.
    fn owns(&self, path: &Path) -> bool {
        self.profile().language_id(path).is_some()
    }

    /// Whether a change to the file can change its compiler's verdict.
    fn is_compiled_from(&self, path: &Path) -> bool {
        self.owns(path)
    }

    /// Whether its compiler may read one of these files, which are no language's source.
    fn may_include(&self, _session: &Session, _inputs: &[&Path]) -> Result<bool> {
        Ok(false)
    }

    /// The projects of the repository, outside the root, that depend on one in it, and that its
    /// compiler checks. `None` if they cannot be listed.
    fn outside_dependents(&self, _session: &Session) -> Option<Vec<PathBuf>> {
        Some(Vec::new())
    }

    /// The name that another project must spell to import this file.
    fn import_name(&self, _session: &Session, _path: &Path) -> Option<String> {
        None
    }

    /// Its files that hold `word` as a whole word, in order, or all of them for an empty word.
    /// A file that may hold it and cannot be read is an error.
    fn search(&self, session: &Session, view: &View, word: &str) -> Result<Vec<Arc<Source>>>;

    /// Whether the project builds the file, as far as is known without asking the server.
    fn is_built(&self, _session: &Session, _view: &View, _source: &Source) -> Result<bool> {
        Ok(true)
    }

    /// Whether the place is in test code.
    fn is_test(&self, source: &Source, _offset: TextSize) -> bool {
        source.is_named_as_a_test()
    }

    /// Makes the server ready to be asked about a place.
    fn question(
        &self,
        session: &Session,
        view: &View,
        source: &Arc<Source>,
        offset: TextSize,
    ) -> Result<Question>;

    /// Files whose changes nothing would tell the server of. They are sent with every query.
    fn unlisted_files(&self) -> Option<BTreeSet<PathBuf>> {
        None
    }

    /// Whether its server finds a module only if the file exists, whatever text it has been sent.
    fn finds_modules_on_disk(&self) -> bool {
        false
    }

    /// Learns the project's layout ahead of any request.
    fn load(&self, _cache: &Cache, _environment: &Environment, _budget: &Budget) {}

    /// The profile that its server is started with, once the project is known.
    fn server_profile(&self, _session: &Session) -> Profile {
        self.profile().clone()
    }

    /// Equal for two work trees only if their projects have the same parts in the same places. `None`
    /// if this tree's server cannot be shared.
    fn layout(&self, _session: &Session) -> Option<Digest> {
        None
    }

    /// The files that the server reads only as it loads the project, or that it builds and runs.
    fn build_inputs(&self, _session: &Session) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    /// Whether the project would take in a file at this path, where there is none.
    fn looks_for(&self, _path: &Path) -> bool {
        true
    }

    /// After its server has failed to load the project: the number of a more modest way to load it.
    /// [`Session::attempt`] gives that number from then on.
    fn next_attempt(&self) -> Option<usize> {
        None
    }

    /// Drops what it has cached about these files. True if its server must load the project again.
    fn notice(&self, _cache: &Cache, _changes: &[DiskChange], _budget: &Budget) -> bool {
        false
    }

    /// Frees what only the last request needed.
    fn rest(&self) {}

    /// The manifests that its answers depend on, with their digests.
    fn manifests(&self, _session: &Session) -> Option<BTreeMap<PathBuf, Digest>> {
        None
    }

    /// Whether a request fails without its tools. Otherwise their check reads `skipped`.
    fn is_required(&self) -> bool {
        false
    }

    /// Its lines of `doctor`, each with what is wrong if the tool is missing.
    fn tools(
        &self,
        root: &Path,
        environment: &Environment,
        budget: &Budget,
    ) -> Vec<(Tool, Option<String>)> {
        let name = format!("{} server", self.profile().name);
        vec![match Installation::find(self.profile(), root, environment, budget) {
            Ok(it) => {
                (Tool::found(name, format!("{} ({})", it.command.join(" "), it.version)), None)
            }
            Err(error) => {
                (Tool::missing(name, server_hint(&error).to_string()), Some(error.to_string()))
            }
        }]
    }

    // From the caller's words to a token.

    /// `symbol` is about to be looked for. If it can only be this language's, start the server now.
    fn prepare(&self, _session: &Session, _view: &View, _symbol: &str) -> Result<()> {
        Ok(())
    }

    /// Those of the declarations, all with the right name, that `path` leads to.
    fn select(
        &self,
        _session: &Session,
        _view: &View,
        path: &SymbolPath,
        named: Vec<Candidate>,
    ) -> Result<Vec<Candidate>> {
        Ok(symbol::by_file_name(path, named))
    }

    /// The tokens of a file that spell `name` in code, the `declared` ones among them. `None` if
    /// they cannot be told.
    fn tokens(
        &self,
        source: &Arc<Source>,
        name: &str,
        declared: usize,
    ) -> Result<Option<Vec<Candidate>>> {
        symbol::mentioned(source, name, declared)
    }

    /// What `symbol` may mean though no outline lists it, such as an item that a macro declares.
    fn undeclared(&self, session: &Session, view: &View, symbol: &str) -> Result<Vec<Candidate>>;

    // Symbols.

    /// Accounts for every token with the name of the candidates, of which there is at least one.
    /// Refuses as ambiguous unless they are all one symbol. `given` is the caller's name for it.
    fn symbol<'a>(
        &'a self,
        session: &'a Session<'a>,
        view: &'a View,
        given: &str,
        candidates: Vec<Candidate>,
        aliases: Aliases,
    ) -> Result<Box<dyn Symbol + 'a>>;

    /// `given` as a ledger spells it, or why it is no identifier.
    fn identifier<'a>(&self, given: &'a str) -> Result<&'a str>;

    /// Refuses a declaration that something needs without naming it.
    fn deletion<'a>(
        &'a self,
        session: &'a Session<'a>,
        view: &'a View,
        source: &Arc<Source>,
        declaration: &Declaration,
    ) -> Result<Box<dyn Deletion + 'a>>;

    /// The plan, with imports of the `missing` names and without those that it leaves idle.
    fn mend_imports(
        &self,
        _session: &Session,
        _view: &View,
        plan: Plan,
        _missing: &[MissingName],
    ) -> Result<Plan> {
        Ok(plan)
    }

    // What names mean, for the `bindings` check.

    /// The identifiers that overlap `ranges`, in order. `None` without a parser.
    fn names_in(
        &self,
        session: &Session,
        view: &View,
        source: &Arc<Source>,
        ranges: &[TextRange],
    ) -> Result<Option<Vec<Name>>>;

    /// The tokens that spell `name` and are looked up. Given a declaration or an import of that
    /// name, at least those that could mean it, and itself if it could turn into a use.
    fn namesakes(
        &self,
        session: &Session,
        view: &View,
        name: &str,
        provider: Option<&Name>,
    ) -> Result<Vec<Name>>;

    /// The declarations that each token refers to, under a configuration that compiles it.
    fn resolve(
        &self,
        session: &Session,
        view: &View,
        tokens: &[Location],
    ) -> Result<Vec<Vec<Found>>>;

    /// Which tokens mean the symbol afterwards, with as much care as its ledger took.
    fn bindings(
        &self,
        session: &Session,
        proposed: Proposed,
        symbol: &ChangedSymbol,
    ) -> Result<Bindings>;

    /// What the plan makes ambiguous or redefines without the server's noticing. `arrivals` are the
    /// declarations that are new in their scopes.
    fn clashes(
        &self,
        _session: &Session,
        _proposed: Proposed,
        _arrivals: &[Name],
    ) -> Result<Vec<Clash>> {
        Ok(Vec::new())
    }

    /// Whether two functions of a library, both called `name`, are known to do the same.
    fn are_equivalent(&self, _name: &str, _one: &Path, _other: &Path) -> bool {
        false
    }

    /// Whether every name has `Support::Diagnosed`.
    fn diagnoses_all_names(&self) -> bool {
        true
    }

    // What code does, for the `behaviour` check. The rest is in `refactor_syntax::flow`.

    /// What comes of loading the program from each of `files`, which gain an import, and of running the changed ones.
    fn loading(&self, _: &Session, _: Proposed, _files: &[&Path]) -> Result<Loading> {
        Ok(Loading::default())
    }

    /// What a call may do whose callee is declared at `at`, outside the workspace.
    fn library_call(&self, _name: &str, _source: &Source, _at: Position) -> CallEffect {
        CallEffect::UNKNOWN
    }

    /// The type of the variable or number at each place, as it would be written.
    fn types(
        &self,
        _session: &Session,
        _view: &View,
        at: &[Location],
    ) -> Result<Vec<Option<String>>> {
        Ok(vec![None; at.len()])
    }

    /// What dropping a value of the type may do. `None` if only its destructor could tell.
    fn drop_effect(
        &self,
        _session: &Session,
        _view: &View,
        _written: &str,
    ) -> Result<Option<Effect>> {
        Ok(None)
    }

    // Errors, for the `analyzer` and `compile` checks.

    /// The server's errors and warnings in its own configuration.
    fn diagnostics(
        &self,
        session: &Session,
        view: &View,
        sources: &[Arc<Source>],
    ) -> Result<Diagnostics>;

    /// Why the server's diagnostics of this view would mean nothing.
    fn blind_spot(&self, _view: &View) -> Option<Text> {
        None
    }

    /// Where a declaration says who may see it.
    fn visibility(&self, _source: &Source, _declaration: &Declaration) -> Option<TextRange> {
        None
    }

    /// More names whose users the plan could break, such as the aliases of `names`.
    fn related_names(
        &self,
        _session: &Session,
        _proposed: Proposed,
        _names: &BTreeSet<String>,
    ) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Enough other configurations to compile all changed code, and every use of `names`.
    fn configurations<'a>(
        &'a self,
        _session: &'a Session<'a>,
        _proposed: Proposed,
        _names: &BTreeSet<String>,
    ) -> Result<Vec<Configuration<'a>>> {
        Ok(Vec::new())
    }

    /// What it finds in these saved files as they are built by default, if `diagnostics` sees them otherwise.
    fn default_build<'a>(
        &'a self,
        _session: &'a Session<'a>,
        _sources: &[Arc<Source>],
    ) -> Result<Vec<super::diagnostics::Finding>> {
        Ok(Vec::new())
    }

    /// Refuses a plan that leaves the project without a file that it names. The server would not
    /// notice, since a removed file is still on disk when it is asked.
    fn require_files(&self, _session: &Session, _proposed: Proposed) -> Result<()> {
        Ok(())
    }

    fn compiler<'t>(&self, session: &Session<'t>, scope: Scope) -> Result<Box<dyn Compiler + 't>>;

    /// `None` if it has no runner, or the plan changes nothing in a project of its own.
    fn test_runner<'t>(
        &self,
        session: &Session<'t>,
        plan: &Plan,
    ) -> Result<Option<Box<dyn TestRunner + 't>>> {
        Ok(TestCommand::of_profile(session.task, self.profile(), plan).map(|it| Box::new(it) as _))
    }

    /// The formatters that a project may use for the file, the likeliest first.
    fn formatters(&self, _source: &Source) -> Vec<Formatter> {
        self.profile().formatters.clone()
    }

    // Its own planners. They only propose: the pipeline checks every plan in the same way.

    fn plan_signature(
        &self,
        _session: &Session,
        _view: &View,
        request: &Signature,
        found: Vec<Candidate>,
    ) -> Result<Plan> {
        Err(unsupported("signature", &request.symbol, &found))
    }

    fn plan_move(
        &self,
        _session: &Session,
        _view: &View,
        _request: &Move,
        _moved: Moved,
    ) -> Result<Plan> {
        Err(Moved::unsupported(self.profile()))
    }

    /// `None` unless the move makes a function a method, or a method a function.
    /// Rust does that in `plan_move`.
    fn plan_membership(
        &self,
        _: &Session,
        _: &View,
        _: &Move,
        _found: &[Vec<Candidate>],
    ) -> Result<Option<Planned>> {
        Ok(None)
    }

    /// Where to move a path first, if it takes two moves to get it to `to`.
    fn halfway(
        &self,
        _session: &Session,
        _view: &View,
        _from: &Path,
        _to: &str,
    ) -> Result<Option<PathBuf>> {
        Ok(None)
    }

    /// `None` unless the symbol is something of a manifest's, such as `package:NAME`.
    fn plan_manifest_rename(
        &self,
        _session: &Session,
        _view: &View,
        _request: &Rename,
    ) -> Result<Option<Plan>> {
        Ok(None)
    }

    fn plan_extract(
        &self,
        _session: &Session,
        _view: &View,
        _request: &Extract,
        source: &Arc<Source>,
    ) -> Result<Plan> {
        Err(only_by_action(source))
    }

    fn plan_inline(
        &self,
        _session: &Session,
        _view: &View,
        _request: &Inline,
        found: Vec<Candidate>,
    ) -> Result<Plan> {
        Err(only_by_action(&found[0].source))
    }

    /// `None` unless the symbol names a module that nothing declares but its file or its folder.
    fn plan_module_rename(
        &self,
        _session: &Session,
        _view: &View,
        _request: &Rename,
    ) -> Result<Option<Plan>> {
        Ok(None)
    }

    /// A request that does what the server's action with this id does, and does it better.
    fn instead_of_action(&self, _request: &Action, _at: &Question, _id: &str) -> Option<Request> {
        None
    }

    /// What it knows of the server's action with this id, if anything.
    fn action<'a>(
        &'a self,
        _session: &'a Session<'a>,
        _view: &'a View,
        _at: &Question,
        _id: &str,
    ) -> Result<Option<Box<dyn ActionReview + 'a>>> {
        Ok(None)
    }

    /// The file that holds the body of a declaration which has none in place.
    fn body_file(
        &self,
        _session: &Session,
        _view: &View,
        _source: &Source,
        _declaration: &Declaration,
    ) -> Result<Option<PathBuf>> {
        Ok(None)
    }
}

pub(crate) fn unsupported(command: &str, symbol: &str, found: &[Candidate]) -> Error {
    let message = format!(
        "`{command}` does not work in the language of `{symbol}`, which is in {}",
        found[0].source.name
    );
    let hint =
        text!["find its uses with ", Command::Refs, ", then change them with ", Command::Batch];
    Error::new(ErrorKind::Unsupported, message, hint).at([found[0].site()])
}

pub(crate) fn only_by_action(source: &Source) -> Error {
    let message = format!("`extract` and `inline` do not work in the language of {}", source.name);
    let hint = text![Command::Action, " lists what its language server offers"];
    Error::new(ErrorKind::Unsupported, message, hint)
}

/// What a `move` names.
pub(crate) enum Moved {
    /// The candidates for each symbol.
    Symbols(Vec<Vec<Candidate>>),
    /// A file or a folder.
    Path(PathBuf),
}

impl Moved {
    pub fn unsupported(profile: &Profile) -> Error {
        let message = format!("`move` does not know the imports of {}", profile.name);
        let hint = text!["use ", Command::Batch, " with edit and move_file steps"];
        Error::new(ErrorKind::Unsupported, message, hint)
    }
}
