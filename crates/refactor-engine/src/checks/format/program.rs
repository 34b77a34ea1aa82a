//! Finding and running the formatter of one file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use refactor_lsp::Formatter;
use refactor_process::{Budget, Environment, RunError};
use refactor_text::BOM;

use crate::api::Result;
use crate::api::report::WarningKind;
use crate::semantics::Session;
use crate::workspace::Source;

/// In an argument, stands for the file's path.
const PLACEHOLDER: &str = "{}";

/// By language. Working one out looks at the disk.
pub(super) type Environments = HashMap<String, Environment>;

pub(super) struct Program {
    path: PathBuf,
    arguments: Vec<String>,
    /// It looks for its settings from here.
    folder: PathBuf,
    environment: Environment,
}

impl Program {
    /// Warns if the project names a formatter that is not installed.
    pub fn for_file(
        session: &Session,
        source: &Source,
        known: &mut Environments,
    ) -> Result<Option<Self>> {
        let (task, language) = (session.task, session.language_of(&source.path));
        let root = &*task.state.root;
        let folders = || source.path.ancestors().skip(1).take_while(|it| it.starts_with(root));
        let own = task.settings.formatter(&source.name)?;
        let (formatters, folder) = match own {
            Some(command) => {
                (vec![Formatter { command: command.to_vec(), ..Formatter::default() }], root)
            }
            None => {
                let mut usual = language.map(|it| it.formatters(source)).unwrap_or_default();
                usual.retain(|it| {
                    it.markers.is_empty() || folders().any(|folder| is_marked(it, folder))
                });
                (usual, folders().find(|it| it.is_dir()).unwrap_or(root))
            }
        };
        let given = &task.call.environment;
        let environment = match language.map(|it| it.profile()).filter(|_| !formatters.is_empty()) {
            Some(it) => known.entry(it.name.clone()).or_insert_with(|| it.environment(root, given)),
            None => given,
        };
        let Some((formatter, path)) =
            formatters.iter().find_map(|it| Some((it, find(it, root, environment)?)))
        else {
            for missing in formatters.iter().filter(|it| own.is_some() || !it.markers.is_empty()) {
                let message =
                    format!("the project's formatter `{}` is not installed", missing.command[0]);
                task.warn(WarningKind::Format, message, Vec::new());
            }
            return Ok(None);
        };
        let file = source.path.to_string_lossy();
        let arguments =
            formatter.command[1..].iter().map(|it| it.replace(PLACEHOLDER, &file)).collect();
        Ok(Some(Self {
            path,
            arguments,
            folder: folder.to_owned(),
            environment: environment.clone(),
        }))
    }

    pub fn name(&self) -> impl std::fmt::Display {
        self.path.file_name().unwrap_or_default().display()
    }

    /// `None` if it rejects the text, or cannot be started.
    pub fn format(&self, text: &str, budget: &Budget) -> Result<Option<String>, RunError> {
        let bare = text.strip_prefix(BOM).unwrap_or(text);
        let mut command = self.environment.command(&self.path);
        command.args(&self.arguments).current_dir(&self.folder);
        let output = match refactor_process::run(&mut command, bare.as_bytes(), budget) {
            Err(RunError::Io(_)) => return Ok(None),
            output => output?,
        };
        let formatted = String::from_utf8(output.stdout).ok().filter(|_| output.status.success());
        Ok(formatted.map(|it| text[..text.len() - bare.len()].to_owned() + &it))
    }
}

fn is_marked(formatter: &Formatter, folder: &Path) -> bool {
    let holds = |(name, text): (&String, &String)| {
        std::fs::read_to_string(folder.join(name)).is_ok_and(|it| it.contains(text))
    };
    formatter.markers.iter().any(holds)
}

fn find(formatter: &Formatter, root: &Path, environment: &Environment) -> Option<PathBuf> {
    let name = formatter.command.first()?;
    if name.contains('/') {
        return Some(root.join(name)).filter(|it| it.is_file());
    }
    let on_path = |name: &str| {
        environment.search_path().iter().map(|it| it.join(name)).find(|it| it.is_file())
    };
    on_path(name).or_else(|| {
        let companion = on_path(formatter.beside.as_ref()?)?.canonicalize().ok()?;
        Some(companion.with_file_name(name)).filter(|it| it.is_file())
    })
}
