//! The languages that have a parser, and the result of parsing.

use crate::SyntaxError;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Language {
    Rust,
    Python,
    TypeScript,
    /// A `.d.ts` file, in which constants need no value.
    TypeScriptDeclarations,
    Tsx,
    /// With JSX.
    JavaScript,
    Json,
    /// Trailing commas are allowed too.
    JsonWithComments,
    JsonLines,
    Yaml,
    Toml,
    Go,
    C,
    Cpp,
    Java,
    Shell,
    Hcl,
    Sql,
}

/// What a parser makes of a text. Both lists are in the order of the text.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reading {
    pub errors: Vec<SyntaxError>,
    /// What the parser could not read, but may be valid: a macro, another dialect, newer syntax.
    pub doubts: Vec<SyntaxError>,
}

impl From<Vec<SyntaxError>> for Reading {
    fn from(errors: Vec<SyntaxError>) -> Self {
        Self { errors, doubts: Vec::new() }
    }
}

impl Language {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "Rust",
            Self::Python => "Python",
            Self::TypeScript | Self::TypeScriptDeclarations | Self::Tsx => "TypeScript",
            Self::JavaScript => "JavaScript",
            Self::Json => "JSON",
            Self::JsonWithComments => "JSON with comments",
            Self::JsonLines => "JSON Lines",
            Self::Yaml => "YAML",
            Self::Toml => "TOML",
            Self::Go => "Go",
            Self::C => "C",
            Self::Cpp => "C++",
            Self::Java => "Java",
            Self::Shell => "shell",
            Self::Hcl => "HCL",
            Self::Sql => "SQL",
        }
    }

    /// Whether the parser knows the whole language.
    pub fn is_exact(self) -> bool {
        use Language::*;
        !matches!(self, Go | C | Cpp | Java | Shell | Hcl | Sql)
    }

    pub fn is_data(self) -> bool {
        use Language::*;
        matches!(self, Json | JsonWithComments | JsonLines | Yaml | Toml)
    }

    /// Whether an error can keep the parser from seeing any after it.
    pub(crate) fn stops_at_an_error(self) -> bool {
        use Language::*;
        !matches!(self, Rust | Python | JsonLines | Toml | Go | Java)
    }
}
