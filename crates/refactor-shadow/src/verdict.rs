//! The result of a check.

use std::path::PathBuf;

use refactor_text::TextRange;

/// What the compiler says of the proposed tree.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Verdict {
    /// Errors and warnings, each once, ordered by place.
    pub diagnostics: Vec<CompilerDiagnostic>,
    pub unreached: Vec<Unreached>,
    /// The first files of targets that were asked for, but that an error kept from being built.
    pub unbuilt: Vec<PathBuf>,
    /// What else was not judged, in words.
    pub gaps: Vec<String>,
    /// What was run, as the user would type it in the root.
    pub commands: Vec<String>,
}

/// What one run of a test runner printed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestOutput {
    /// As the user would type it.
    pub command: String,
    pub text: String,
    pub has_passed: bool,
}

/// A changed Rust file that rustc did not check in any run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unreached {
    pub path: PathBuf,
    pub reason: String,
}

/// An error or a warning from rustc or rustdoc, or a failure of cargo itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CompilerDiagnostic {
    pub is_error: bool,
    pub path: Option<PathBuf>,
    /// Offsets into the file's exact bytes as checked, BOM and CRLF included.
    pub range: Option<TextRange>,
    pub code: Option<String>,
    /// Holds no position, so it is the same wherever the code moves.
    pub message: String,
    pub rendered: String,
}

impl CompilerDiagnostic {
    /// An error that has no place in a source file.
    pub(crate) fn failure(message: String, rendered: String) -> Self {
        Self { is_error: true, path: None, range: None, code: None, message, rendered }
    }
}
