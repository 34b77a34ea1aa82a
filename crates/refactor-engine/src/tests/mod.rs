//! Support for tests that need no server: a temporary project in a toy language.

mod language;
mod scopes;
mod symbol;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use refactor_process::Budget;
use refactor_syntax::Dialect;
use refactor_text::{Edit, TextRange, TextSize, range_of};
use serde_json::{Value, json};
use tempfile::TempDir;

use self::language::Toy;
use crate::api::report::{CheckName, CheckResult, Report};
use crate::api::request::{Call, Level, Options};
use crate::checks::{self, Intent, Proposal};
use crate::semantics::{Lifetime, Registry, Session, State, Task};
use crate::workspace::{Dialects, Draft, Plan, Relation, Settings, Span, View};
use crate::{Engine, Error, ErrorKind};

const REGISTRY: Registry = Registry { languages: Toy::registered, dialects: || Box::new(Plain) };

pub(crate) struct Plain;

impl Dialects for Plain {
    fn of(&self, _: &Path, _: &Path) -> Dialect {
        Dialect::default()
    }

    fn forget_if_changed(&self, _: &Path) -> bool {
        false
    }
}

pub(crate) struct Project {
    root: PathBuf,
    folder: TempDir,
    pub options: Options,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("root");
        let project = Self { root, folder, options: Options::default() };
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    /// With `a.py` alone.
    pub fn of(text: &str) -> Self {
        Self::new(&[("a.py", text)])
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn has(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    /// Takes a request through the whole pipeline.
    pub fn run(&self, request: Value) -> Report {
        Engine::of(self.state(Lifetime::OneRequest)).run(&self.call(request), &budget())
    }

    pub fn batch(&self, steps: &[Value]) -> Report {
        self.run(json!({"op": "batch", "steps": steps}))
    }

    /// The report holds what `work` warned of, and the error that it ended with.
    pub fn in_task(&self, work: impl FnOnce(&Task) -> Result<(), Error>) -> Report {
        let (state, call) = (self.state(Lifetime::Resident), self.call(json!({"op": "log"})));
        let budget = budget();
        let task = Task::new(&state, &call, &budget, Settings::default());
        let result = work(&task);
        result.err().into_iter().fold(task.report.into_inner(), Report::with_error)
    }

    /// Checks a `plan` as if a refactoring had made it.
    pub fn refactor(&self, edits: &[Replacement], traces: &[(Relation, &str)]) -> Report {
        self.in_task(|task| {
            let session = task.session()?;
            let proposal = Proposal::new(&session, plan(&session, edits, traces), Intent::Refactor);
            checks::run(session, &View::default(), proposal, Some(Level::Analyzer)).map(drop)
        })
    }

    fn state(&self, lifetime: Lifetime) -> State {
        State::new(&self.root, &self.folder.path().join("home"), lifetime, REGISTRY)
    }

    fn call(&self, request: Value) -> Call {
        Call {
            request: serde_json::from_value(request).unwrap(),
            options: self.options.clone(),
            folder: self.root.clone(),
            author: None,
            environment: Default::default(),
        }
    }
}

fn budget() -> Budget {
    Budget::new(Duration::from_secs(600))
}

/// A file, its first text that reads so, and the new text. What only adds to the old is an insertion.
pub(crate) type Replacement<'a> = (&'a str, &'a str, &'a str);

/// Each traced text comes from its first place in the edited files, and goes to its first place in
/// what the edits put in.
pub(crate) fn plan(session: &Session, edits: &[Replacement], traces: &[(Relation, &str)]) -> Plan {
    let (files, disk, mut draft) = (session.files(), View::default(), Draft::default());
    let open = |name: &str| session.open(&disk, Path::new(name)).unwrap();
    for (name, old, new) in edits {
        let range = find(&open(name).text, old).unwrap();
        let insertion = new.strip_prefix(old).map(|rest| Edit::insert(range.end(), rest));
        draft.edit(&open(name), insertion.unwrap_or(Edit::replace(range, *new)));
    }
    let mut plan = draft.finish(files, &disk, String::new()).unwrap();
    for (relation, text) in traces {
        let mut old = edits.iter().map(|it| open(it.0));
        let from = old.find_map(|it| Some(it.location(find(&it.text, text)?.start()))).unwrap();
        let to = plan.changes.iter().find_map(|change| {
            let (after, mut results) = (change.after.as_ref()?, change.edits.results().iter());
            let range = results.find_map(|it| Some(find(&after.text[*it], text)? + it.start()))?;
            Some((after.path.clone(), range))
        });
        let (path, range) = to.unwrap();
        let source = |path: &Path| files.require(&disk, path).ok();
        plan.trace(&path, vec![Span::new(range, *relation, from)], source);
    }
    plan
}

pub(crate) fn find(text: &str, part: &str) -> Option<TextRange> {
    text.find(part).map(|at| range_of(0..part.len()) + TextSize::try_from(at).unwrap())
}

impl Report {
    /// How a check ended in a request that succeeded.
    #[track_caller]
    pub(crate) fn result(&self, check: CheckName) -> CheckResult {
        self.assert_done().checks.iter().find(|it| it.name == check).unwrap().result
    }

    #[track_caller]
    pub(crate) fn assert_done(&self) -> &Self {
        assert_eq!(self.error, None);
        self
    }

    /// Gives the refusal's sites, each as `path:line`.
    #[track_caller]
    pub(crate) fn assert_refused(&self, kind: ErrorKind, code: u8, words: &str) -> Vec<String> {
        let Some(error) = &self.error else { panic!("not refused: {:?}", self.checks) };
        assert_eq!((error.kind, self.exit_code()), (kind, code), "{error}");
        assert!(error.to_string().contains(words), "{error}");
        error.sites.iter().map(|it| format!("{}:{}", it.path, it.line)).collect()
    }

    /// The kinds of its warnings, as JSON has them.
    pub(crate) fn warned(&self) -> Vec<Value> {
        self.warnings.iter().map(|it| json!(it.kind)).collect()
    }
}
