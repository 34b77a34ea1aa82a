//! Why a check could not be run.

use std::io;
use std::path::{Path, PathBuf};

use refactor_process::Stopped;

/// Why there is no verdict. Code that does not build is a verdict, not an error.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ShadowError(#[from] Cause);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("the compiler's check did not finish: {0}")]
    Stopped(Stopped),
    #[error("could not update the shadow copy of {}: {error}", path.display())]
    Copy { path: PathBuf, error: io::Error },
    #[error("could not keep the shadow copy's own files: {0}")]
    State(io::Error),
    #[error("could not run cargo: {0}; is it installed, and on PATH?")]
    Spawn(io::Error),
    #[error("cargo gave no verdict: {0}")]
    Cargo(String),
}

impl ShadowError {
    /// Whether the budget ended the check.
    pub fn stopped(&self) -> Option<Stopped> {
        match self.0 {
            Cause::Stopped(stopped) => Some(stopped),
            _ => None,
        }
    }

    pub(crate) fn copy(real: &Path, error: io::Error) -> Self {
        Cause::Copy { path: real.to_owned(), error }.into()
    }

    pub(crate) fn state(error: io::Error) -> Self {
        Cause::State(error).into()
    }
}

impl From<Stopped> for ShadowError {
    fn from(stopped: Stopped) -> Self {
        Cause::Stopped(stopped).into()
    }
}

pub(crate) type Result<T> = std::result::Result<T, ShadowError>;
