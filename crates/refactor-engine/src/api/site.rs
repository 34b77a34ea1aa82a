//! A place in a file, as reports show it.

use serde::{Deserialize, Serialize};

/// A place in a file. The path is relative to the root; line and column count from 1.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site {
    pub path: String,
    pub line: u32,
    pub column: u32,
    /// The line, trimmed, and cut around the column if it is long.
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Why the place is shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Site {
    pub fn noted(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }
}
