//! Which projects of the repository a change concerns: those that it is in, and those that use them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_lsp::{Driver, Profile};
use refactor_process::work_tree;
use refactor_syntax::Language;
use refactor_text::is_word_char;

use super::super::search;
use super::inputs::includers;
use crate::api::Result;
use crate::semantics::{Scope, Session};
use crate::workspace::{Plan, Source, View};

/// Each costs a run of the checker.
const MOST_DEPENDENTS: usize = 24;
/// Folder names that say nothing about which code is meant.
const COMMON_FOLDERS: [&str; 2] = ["src", "lib"];

/// A project is the folder of one of the checker's markers, or else the root.
#[derive(Default)]
pub(super) struct Projects {
    /// The changed source files.
    pub changed: Vec<PathBuf>,
    /// Changed files that hold the language's code in a form that the checker does not read.
    pub foreign: Vec<PathBuf>,
    /// Other changed files that a source file may include.
    pub inputs: BTreeSet<PathBuf>,
    pub own: BTreeSet<PathBuf>,
    pub dependent: BTreeSet<PathBuf>,
    /// How many more depend on the change than are checked.
    pub left_out: usize,
    /// The names under which other projects import the changed ones.
    pub names: BTreeSet<String>,
    /// The files that may import a changed one.
    pub users: BTreeSet<PathBuf>,
    /// The words that a plan removes or writes. `None` if there is no plan.
    pub changed_words: Option<BTreeSet<String>>,
    /// Projects' own folders of programs. Git tracks nothing in them, so no clone has brought them.
    pub program_folders: BTreeSet<PathBuf>,
    /// The folders that have a marker.
    pub marked: BTreeSet<PathBuf>,
    root: PathBuf,
}

impl Projects {
    pub fn of(session: &Session, profile: &Profile, scope: Scope) -> Result<Self> {
        let Some(checker) = &profile.checker else { return Ok(Self::default()) };
        let (files, disk) = (session.files(), View::default());
        let (touched, view): (Vec<_>, _) = match scope {
            Scope::Plan(plan) => (plan.sources().collect(), plan.applied_to(&disk)),
            Scope::Files(sources) | Scope::Workspace(sources) => (sources.iter().collect(), disk),
        };
        let touched: BTreeSet<_> = touched.iter().map(|it| it.path.clone()).collect();
        let is_source = |path: &Path| profile.language_id(path).is_some();
        let folders_of = |path: &Path| -> Vec<PathBuf> {
            let markers = checker.markers.iter().filter(|it| path.ends_with(it));
            let folders =
                markers.filter_map(|it| path.ancestors().nth(Path::new(it).iter().count()));
            folders.filter(|it| it.starts_with(&files.root)).map(Path::to_owned).collect()
        };
        let mut markers = files.paths(&view, |it| !folders_of(it).is_empty())?;
        // A compilation database may lie in a build folder, which is not tracked.
        let above =
            touched.iter().flat_map(|it| it.ancestors()).filter(|it| it.starts_with(&files.root));
        let near = BTreeSet::from_iter(above)
            .into_iter()
            .flat_map(|folder| checker.markers.iter().map(|it| folder.join(it)));
        markers.extend(near.filter(|it| it.is_file() && !view.overlay().contains_key(it)));
        let mut projects = Self {
            changed: touched.iter().filter(|it| is_source(it)).cloned().collect(),
            marked: markers.iter().flat_map(|it| folders_of(it)).collect(),
            root: files.root.clone(),
            ..Self::default()
        };
        let foreign = touched.iter().filter(|it| profile.embeds_code(it)).cloned();
        match checker.driver {
            // The compiler says whether it has included them.
            Driver::Database => projects.changed.extend(foreign),
            _ => projects.foreign.extend(foreign),
        }
        let mut own: BTreeSet<_> = projects.changed.iter().map(|it| projects.of_file(it)).collect();
        // Settings hold for every source file beside or below them.
        for setting in touched.iter().filter(|it| profile.configures_the_checker(it)) {
            let folder = folders_of(setting).into_iter().min();
            let folder = folder.as_deref().or(setting.parent()).unwrap_or(setting);
            let is_below =
                |it: &Path| it.starts_with(folder) && is_source(it) && !files.is_ignored(it);
            own.extend(files.paths(&view, is_below)?.iter().map(|it| projects.of_file(it)));
        }
        let is_input = |path: &&Path| !session.languages().any(|it| it.is_compiled_from(path));
        let inputs: Vec<_> = touched.iter().map(PathBuf::as_path).filter(is_input).collect();
        for (input, source) in includers(session, profile, &inputs)? {
            own.insert(projects.of_file(&source));
            projects.inputs.insert(input);
        }
        projects.own = own;
        if let Scope::Plan(plan) = scope {
            projects.changed_words = Some(changed_words(plan));
            let is_alone = projects.marked.iter().all(|it| projects.own.contains(it))
                && (projects.own.contains(&files.root) || checker.driver == Driver::Go);
            if checker.driver == Driver::Tsc || checker.driver != Driver::Database && !is_alone {
                let sources = search::sources(session, &view, is_source, |_| true)?;
                let name_of = |folder: &Path| declared_name(session, &view, checker.driver, folder);
                projects.find_users(sources, checker.driver, name_of);
            }
        }
        let above =
            projects.all().flat_map(|it| it.ancestors()).filter(|it| it.starts_with(&files.root));
        let local = above.flat_map(|folder| profile.local_folders.iter().map(|it| folder.join(it)));
        projects.program_folders =
            local.filter(|it| it.is_dir() && !work_tree::may_be_tracked(it)).collect();
        Ok(projects)
    }

    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.own.iter().chain(&self.dependent)
    }

    pub fn of_file(&self, path: &Path) -> PathBuf {
        path.ancestors()
            .skip(1)
            .find(|it| self.marked.contains(*it))
            .unwrap_or(&self.root)
            .to_owned()
    }

    pub fn changed_in(&self, project: &Path) -> impl Iterator<Item = &PathBuf> {
        self.changed.iter().filter(move |it| self.of_file(it) == project)
    }

    /// An import spells the name of a file, of its folder or of its project. So this finds too many
    /// users, and misses only those behind an alias that has none of these.
    fn find_users(
        &mut self,
        mut sources: Vec<Arc<Source>>,
        driver: Driver,
        name_of: impl Fn(&Path) -> Option<String>,
    ) {
        // Go imports by the module's name alone.
        let names = |it: &Path| {
            if driver == Driver::Go { Vec::new() } else { import_names(it, &self.root) }
        };
        let mut due: BTreeSet<_> = self.changed.iter().flat_map(|it| names(it)).collect();
        self.names = self.own.iter().filter_map(|it| name_of(it)).collect();
        due.extend(self.names.iter().cloned());
        let (mut seen, mut users, mut dependent) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        while let Some(word) = due.pop_first() {
            if !seen.insert(word.clone()) {
                continue;
            }
            for user in sources.extract_if(.., |it| search::holds(it, &word)) {
                let project = self.of_file(&user.path);
                let is_module = driver != Driver::Go || self.marked.contains(&project);
                if is_module && !self.own.contains(&project) && dependent.insert(project.clone()) {
                    due.extend(name_of(&project));
                }
                if is_index(&user.path) || user.text.contains("export *") {
                    due.extend(names(&user.path));
                }
                users.insert(user.path.clone());
            }
        }
        self.left_out = dependent.len().saturating_sub(MOST_DEPENDENTS);
        (self.users, self.dependent) =
            (users, dependent.into_iter().take(MOST_DEPENDENTS).collect());
    }
}

fn stem(path: &Path) -> Option<&str> {
    path.file_prefix()?.to_str()
}

/// Whether the file stands for its folder.
pub(in crate::languages::generic) fn is_index(path: &Path) -> bool {
    matches!(stem(path), Some("index" | "__init__"))
}

fn import_names(path: &Path, root: &Path) -> Vec<String> {
    let folder = path.parent().filter(|it| *it != root).and_then(|it| it.file_name()?.to_str());
    let folder = folder.filter(|it| is_index(path) || !COMMON_FOLDERS.contains(it));
    let relative = ["\".\"", "'.'", "\"..\"", "'..'", "\"../\"", "'../'"]
        .into_iter()
        .filter(|_| is_index(path));
    stem(path).into_iter().chain(folder).chain(relative).map(String::from).collect()
}

/// The name under which other projects import this one.
fn declared_name(session: &Session, view: &View, driver: Driver, folder: &Path) -> Option<String> {
    let read = |name| session.files().get(view, &folder.join(name)).ok().flatten();
    match driver {
        Driver::Go => {
            let manifest = read("go.mod")?;
            let name = manifest.text.lines().find_map(|it| it.trim().strip_prefix("module"))?;
            Some(name.split_whitespace().next()?.trim_matches('"').to_owned())
        }
        Driver::Tsc => {
            let documents = Language::Json.documents(&read("package.json")?.text).ok()?;
            Some(documents.first()?.value["name"].as_str()?.to_owned())
        }
        Driver::Command | Driver::Database => None,
    }
}

fn changed_words(plan: &Plan) -> BTreeSet<String> {
    let mut texts = Vec::new();
    for change in &plan.changes {
        match (&change.before, &change.after) {
            (Some(before), Some(after)) => {
                // An edit may be a part of a word, so its whole lines count.
                let sides = change.edits.edits().iter().map(|it| (before, it.range));
                for (source, range) in
                    sides.chain(change.edits.results().iter().map(|it| (after, *it)))
                {
                    let (text, lines) = (&*source.text, source.lines());
                    let [first, last] =
                        [range.start(), range.end()].map(|it| lines.line(text, lines.line_of(it)));
                    texts.extend(first.zip(last).map(|(first, last)| &text[first.cover(last)]));
                }
            }
            (before, after) => texts.extend(before.iter().chain(after).map(|it| &*it.text)),
        }
    }
    texts.dedup();
    let words = texts.iter().flat_map(|it| it.split(|c| !is_word_char(c) && c != '$'));
    words.map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use refactor_syntax::Dialect;

    use super::*;

    #[test]
    fn users_are_found_through_indexes_and_project_names() {
        let path = |name: &str| Path::new("/r").join(name);
        let mut projects = Projects {
            changed: vec![path("a/src/tax.ts")],
            own: [path("a")].into(),
            marked: ["a", "b", "c", "d"].map(path).into(),
            root: path(""),
            ..Projects::default()
        };
        let sources = [
            ("a/shop/index.ts", "export { rate } from '../src/tax'"),
            ("b/src/one.ts", "import '../../a/shop'"),
            ("c/src/two.ts", "import '@own/b'"),
            ("d/src/three.ts", "import '../src/syntax'"),
        ];
        let source = |(name, text): (&str, &str)| {
            Arc::new(Source::new(&path(""), path(name), text.into(), Dialect::default()))
        };
        let name_of = |it: &Path| Some(format!("@own/{}", it.file_name()?.display()));
        projects.find_users(sources.map(source).into(), Driver::Tsc, name_of);
        assert_eq!(projects.dependent, ["b", "c"].map(path).into());
    }
}
