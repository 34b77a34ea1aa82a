//! The comment, comma and indentation rules that inserting text must follow in each language.

use refactor_text::{TextRange, range_of};
use ruff_python_ast::token::TokenKind;
use ruff_text_size::Ranged;

use crate::lexer::{Class, Family, Lexer};
use crate::rust::{Edition, RustFile};
use crate::{Kind, Language};

/// How many `#` of one line are tried as the start of a comment.
const MAX_HASHES: usize = 100;

impl Language {
    /// The usual extensions of programming languages other than Rust.
    pub const OTHER_CODE_EXTENSIONS: &[&str] = &[
        "py", "pyi", "ts", "mts", "cts", "tsx", "js", "mjs", "cjs", "jsx", "go", "c", "h", "cc",
        "cpp", "cxx", "hh", "hpp", "hxx", "java", "sh", "bash",
    ];
    pub const DATA_EXTENSIONS: &[&str] =
        &["json", "jsonc", "yaml", "yml", "toml", "tf", "hcl", "sql"];

    pub fn nests_by_indentation(self) -> bool {
        matches!(self, Self::Python | Self::Yaml)
    }

    /// Whether a comma stands between declarations of this kind.
    pub fn separates_with_commas(self, kind: Kind) -> bool {
        match self {
            Self::Json | Self::JsonWithComments => true,
            Self::Rust => matches!(kind, Kind::Field | Kind::Variant),
            Self::Python | Self::Go | Self::Yaml | Self::Toml => false,
            _ => kind == Kind::Variant,
        }
    }

    /// Whether commas separate what stands between the brackets of a declaration of this kind.
    pub fn lists_members_of(self, owner: Kind) -> bool {
        match self {
            Self::Rust => matches!(owner, Kind::Struct | Kind::Enum | Kind::Union | Kind::Variant),
            _ if self.is_data() => owner == Kind::Key,
            _ if self.is_script() => matches!(owner, Kind::Enum | Kind::Constant | Kind::Variable),
            _ => owner == Kind::Enum,
        }
    }

    /// What starts a comment that runs to the end of its line, unless that is `//`.
    pub fn other_comment_marker(self) -> Option<&'static str> {
        match self {
            Self::Python | Self::Yaml | Self::Toml | Self::Shell | Self::Hcl => Some("#"),
            Self::Sql => Some("--"),
            _ => None,
        }
    }

    /// Whether the rest of a line is one comment, of a kind that can belong to the code before it.
    pub fn is_remark(self, rest: &str) -> bool {
        let marker = self.other_comment_marker();
        let has_slashes = marker.is_none() || matches!(self, Self::Hcl | Self::Sql);
        let is_block =
            rest.starts_with("/*") && rest.find("*/").is_some_and(|at| at + 2 == rest.len());
        marker.is_some_and(|it| rest.starts_with(it))
            || has_slashes && (is_block || rest.starts_with("//") && !rest.starts_with("//!"))
    }

    /// The length of `text` without the comments and blanks that end it.
    pub fn code_length(self, text: &str) -> usize {
        match self {
            Self::Rust => RustFile::parse(text.into(), Edition::CURRENT)
                .map_or(text.len(), |it| it.code_end().into()),
            Self::Python if self.errors(text).is_ok() => python_code_length(text),
            Self::Python | Self::Sql => text.len(),
            Self::Yaml | Self::Toml | Self::Shell => length_before_hash_comments(text),
            _ => Lexer::new(self.family(), text).last().map_or(0, |it| it.range().end),
        }
    }

    /// The parts of a declaration's text whose indentation is part of a value.
    pub fn literals(self, text: &str) -> Vec<TextRange> {
        let whole = || vec![range_of(0..text.len())];
        let whole_if_it_holds = |openers: &[&str]| {
            if openers.iter().any(|it| text.contains(it)) { whole() } else { Vec::new() }
        };
        match self {
            Self::Rust => RustFile::parse(text.into(), Edition::CURRENT)
                .map_or_else(|_| whole(), |it| it.strings()),
            Self::Python if self.errors(text).is_ok() => python_literals(text),
            // No lexer here follows the strings of these.
            Self::Python => whole(),
            Self::Toml | Self::Java => whole_if_it_holds(&["\"\"\"", "'''"]),
            Self::Hcl => whole_if_it_holds(&["<<"]),
            Self::Shell | Self::Sql => whole_if_it_holds(&["<<", "\"", "'", "\\", "$$"]),
            _ if self.is_data() => Vec::new(),
            _ if text.contains("\\\r\n") => whole(),
            // A piece of a template starts with a backtick, or with the brace that ends a `${`.
            _ => Lexer::new(self.family(), text)
                .filter(|it| it.class == Class::Quoted || it.text.starts_with(['`', '}']))
                .map(|it| range_of(it.range()))
                .collect(),
        }
    }

    pub(crate) fn is_script(self) -> bool {
        matches!(
            self,
            Self::TypeScript | Self::TypeScriptDeclarations | Self::Tsx | Self::JavaScript
        )
    }

    fn family(self) -> Family {
        match self {
            Self::Go => Family::Go,
            Self::Hcl => Family::Hcl,
            _ if self.is_script() => Family::Script,
            _ if self.is_data() => Family::Json,
            _ => Family::C,
        }
    }
}

fn length_before_hash_comments(text: &str) -> usize {
    let mut code = text.trim_end();
    loop {
        let line_start = code.rfind('\n').map_or(0, |at| at + 1);
        let line = &code[line_start..];
        let is_comment = |at: &usize| {
            let is_quoted = ['"', '\''].iter().any(|it| line[..*at].matches(*it).count() % 2 == 1);
            !is_quoted && (*at == 0 || line[..*at].ends_with([' ', '\t']))
        };
        match line.match_indices('#').map(|(at, _)| at).take(MAX_HASHES).find(is_comment) {
            Some(at) => code = code[..line_start + at].trim_end(),
            None => return code.len(),
        }
    }
}

fn python_code_length(text: &str) -> usize {
    use TokenKind::{Dedent, Indent, Newline};
    let parsed = crate::python::parse(text);
    let is_code = |kind: TokenKind| !kind.is_trivia() && !matches!(kind, Newline | Indent | Dedent);
    parsed.tokens().iter().rfind(|it| is_code(it.kind())).map_or(0, |it| it.end().into())
}

/// A docstring is indented with its code, so it is left out.
fn python_literals(text: &str) -> Vec<TextRange> {
    let parsed = crate::python::parse(text);
    let strings = parsed.tokens().windows(2).filter(|pair| match pair[1].kind() {
        TokenKind::String => pair[0].kind() != TokenKind::Indent,
        kind => matches!(kind, TokenKind::FStringMiddle | TokenKind::TStringMiddle),
    });
    // One more byte, for a line that starts with the closing quotes or a placeholder.
    strings.map(|pair| range_of(pair[1].start().into()..usize::from(pair[1].end()) + 1)).collect()
}
