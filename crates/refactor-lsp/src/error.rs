//! Why a server gave no usable answer.

use std::io;
use std::path::PathBuf;

use refactor_process::Stopped;

/// Why there is no answer that can be used.
#[derive(Debug, thiserror::Error)]
pub enum LspError {
    #[error("{what} was not found{}", indented(details))]
    NotInstalled { what: String, details: String, remedy: String },
    #[error("could not {action}: {error}")]
    Io { action: String, error: io::Error },
    #[error("{stopped} while waiting for {waiting_for}")]
    Stopped { stopped: Stopped, waiting_for: String },
    /// The process crashed, hung or broke the protocol, and has been ended.
    #[error("{server} {reason}{}", indented(log_tail))]
    Lost { server: String, reason: String, log_tail: String, log: PathBuf },
    #[error("{server} failed to answer {method}: {message}")]
    Failed { server: String, method: String, message: String },
    #[error("{server} gave an answer to {method} that cannot be used: {reason}")]
    Unusable { server: String, method: String, reason: String },
    #[error("{server} does not check {}: it reports nothing there, not even a syntax error", path.display())]
    Unchecked { server: String, path: PathBuf, remedy: String },
}

impl LspError {
    /// Whether it was the caller's budget that ended.
    pub fn stopped(&self) -> Option<Stopped> {
        match self {
            Self::Stopped { stopped, .. } => Some(*stopped),
            _ => None,
        }
    }

    /// How to install or set up the server, if that is what is missing.
    pub fn remedy(&self) -> Option<&str> {
        match self {
            Self::NotInstalled { remedy, .. } | Self::Unchecked { remedy, .. } => Some(remedy),
            _ => None,
        }
    }
}

fn indented(text: &str) -> String {
    text.lines().flat_map(|line| ["\n  ", line]).collect()
}
