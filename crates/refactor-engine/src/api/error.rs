use std::path::Path;

use refactor_disk::{DiskError, DiskErrorKind};
use refactor_lsp::LspError;
use refactor_process::{RunError, Stopped};
use refactor_shadow::ShadowError;
use serde::{Deserialize, Serialize};

use super::site::Site;
use crate::api::request::Risk;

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
            Self::Unsupported | Self::Risk(_) => 5,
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
    pub message: String,
    pub hint: String,
    pub sites: Vec<Site>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>, hint: impl Into<String>) -> Self {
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
            Stopped::TimedOut => "run it again, with a larger --timeout if need be",
            Stopped::Cancelled => "run it again",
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
                "run `refactor doctor`",
            ),
        }
    }
}

impl From<LspError> for Error {
    fn from(error: LspError) -> Self {
        let kind = if error.stopped().is_some() { ErrorKind::Timeout } else { ErrorKind::Server };
        Self::new(kind, error.to_string(), error.hint())
    }
}

impl From<ShadowError> for Error {
    fn from(error: ShadowError) -> Self {
        match error.stopped() {
            Some(stopped) => {
                Self { message: format!("{stopped} while compiling"), ..stopped.into() }
            }
            None => Self::new(
                ErrorKind::Io,
                error.to_string(),
                "run `refactor doctor`, or use --verify analyzer",
            ),
        }
    }
}

impl From<DiskError> for Error {
    fn from(error: DiskError) -> Self {
        let (kind, hint) = match error.kind() {
            DiskErrorKind::Io => (ErrorKind::Io, "remove the cause and run it again"),
            DiskErrorKind::Stale => {
                (ErrorKind::Stale, "look at the files as they are now, then ask again")
            }
            DiskErrorKind::Exists => {
                (ErrorKind::Conflict, "move that file away, or choose another name")
            }
            DiskErrorKind::OutsideRoot => {
                (ErrorKind::OutsideRoot, "use -C to work in that file's workspace")
            }
            DiskErrorKind::NotFound => {
                (ErrorKind::NotFound, "`refactor log` lists the changes that are kept")
            }
            DiskErrorKind::Recovery => {
                (ErrorKind::Recovery, "compare each file with its old bytes and keep the right one")
            }
            DiskErrorKind::Stopped(stopped) => {
                return Self { message: error.to_string(), ..stopped.into() };
            }
        };
        Self::new(kind, error.to_string(), hint)
    }
}
