use std::path::Path;

use refactor_disk::{DiskError, DiskErrorKind};
use refactor_lsp::LspError;
use refactor_process::{RunError, Stopped};
use refactor_shadow::ShadowError;
use serde::{Deserialize, Serialize};

use super::site::Site;
use crate::api::request::{Level, Risk};
use crate::api::{Text, text};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    Usage,
    Input,
    Io,
    Server,
    Timeout,
    NotFound,
    Ambiguous,
    Stale,
    Conflict,
    Unresolved,
    InUse,
    OutsideRoot,
    Unsupported,
    Untrusted,
    Recovery,
    #[serde(untagged)]
    Risk(Risk),
}

impl ErrorKind {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Usage | Self::Input | Self::Io | Self::Server | Self::Timeout => 1,
            Self::NotFound => 2,
            Self::Ambiguous => 3,
            Self::Stale => 4,
            Self::Conflict | Self::Unresolved | Self::InUse | Self::OutsideRoot => 5,
            Self::Unsupported | Self::Untrusted | Self::Risk(_) => 5,
            Self::Recovery => 6,
        }
    }
}

/// The name that JSON and `--allow` use.
impl std::fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A cause, the places that show it, and what to do next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: Text,
    pub hint: Text,
    pub sites: Vec<Site>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<Text>, hint: impl Into<Text>) -> Self {
        Self { kind, message: message.into(), hint: hint.into(), sites: Vec::new() }
    }

    pub fn at(mut self, sites: impl IntoIterator<Item = Site>) -> Self {
        self.sites.extend(sites);
        self
    }

    pub fn io(doing: &str, path: &Path, cause: &std::io::Error) -> Self {
        let message = format!("could not {doing} {}: {cause}", path.display());
        Self::new(ErrorKind::Io, message, "check the path and its permissions")
    }
}

impl From<Stopped> for Error {
    fn from(stopped: Stopped) -> Self {
        let hint = match stopped {
            Stopped::TimedOut => {
                text!["run it again, with a larger ", Flag::Timeout, " if need be"]
            }
            Stopped::Cancelled => "run it again".into(),
        };
        Self::new(ErrorKind::Timeout, stopped.to_string(), hint)
    }
}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Stopped(stopped) => stopped.into(),
            RunError::Io(cause) => Self::new(
                ErrorKind::Io,
                format!("could not run a tool: {cause}"),
                text!["run ", Command::Doctor],
            ),
        }
    }
}

impl From<LspError> for Error {
    fn from(error: LspError) -> Self {
        let kind = if error.stopped().is_some() { ErrorKind::Timeout } else { ErrorKind::Server };
        Self::new(kind, error.to_string(), server_hint(&error))
    }
}

/// What to do about a language server's failure.
pub(crate) fn server_hint(error: &LspError) -> Text {
    match error {
        LspError::NotInstalled { remedy, .. } | LspError::Unchecked { remedy, .. } => remedy.into(),
        LspError::Io { .. } => text!["run ", Command::Doctor, " to see what is installed"],
        LspError::Stopped { stopped: Stopped::Cancelled, .. } => "run the command again".into(),
        LspError::Stopped { stopped: Stopped::TimedOut, .. } => text![
            "run the command again, or give it a longer ",
            Flag::Timeout,
            "; a server that is loading goes on loading"
        ],
        LspError::Lost { log, .. } => {
            let log = log.display();
            format!("the next command starts a new server; if this happens again, read {log}")
                .into()
        }
        LspError::Failed { .. } | LspError::Unusable { .. } => text![
            "run ",
            Command::Stop,
            " and try again; if this happens again, check the server with ",
            Command::Doctor
        ],
    }
}

impl From<ShadowError> for Error {
    fn from(error: ShadowError) -> Self {
        match error.stopped() {
            Some(stopped) => {
                Self { message: format!("{stopped} while compiling").into(), ..stopped.into() }
            }
            None => Self::new(
                ErrorKind::Io,
                error.to_string(),
                text!["run ", Command::Doctor, ", or use ", Level::Analyzer],
            ),
        }
    }
}

impl From<DiskError> for Error {
    fn from(error: DiskError) -> Self {
        let (kind, hint) = match error.kind() {
            DiskErrorKind::Io => (ErrorKind::Io, text!["remove the cause and run it again"]),
            DiskErrorKind::Stale => {
                (ErrorKind::Stale, text!["look at the files as they are now, then ask again"])
            }
            DiskErrorKind::Exists => {
                (ErrorKind::Conflict, text!["move that file away, or choose another name"])
            }
            DiskErrorKind::OutsideRoot => (
                ErrorKind::OutsideRoot,
                text!["use ", Flag::Root, " to work in that file's workspace"],
            ),
            DiskErrorKind::NotFound => {
                (ErrorKind::NotFound, text![Command::Log, " lists the changes that are kept"])
            }
            DiskErrorKind::Recovery => (
                ErrorKind::Recovery,
                text!["compare each file with its old bytes and keep the right one"],
            ),
            DiskErrorKind::Stopped(stopped) => {
                return Self { message: error.to_string().into(), ..stopped.into() };
            }
        };
        Self::new(kind, error.to_string(), hint)
    }
}
