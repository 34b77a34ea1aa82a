//! Go, C, C++, Java and shell, through tree-sitter grammars. None of them knows all of its
//! language, so each error is sorted into certain or doubtful.

mod c;
mod declarations;

use std::ops::ControlFlow;
use std::time::Instant;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use crate::normalized::line_at;
use crate::outline::Outline;
use crate::recent::Recent;
use crate::{Language, PastLimit, Reading, SyntaxError, TooDeep};

/// Recovery from errors can take quadratic time.
const MAX_SECONDS: u64 = 10;
const MAX_DEPTH: usize = 50_000;
/// Valid Go and Java that is newer than the grammars, or that they leave out.
const GO_GAPS: &[&str] = &["new(", "make("];
const JAVA_GAPS: &[&str] =
    &["import module ", "super(", "this(", "case ", "instanceof ", "...", ".@", "\\u"];
/// The grammar reads these as commands when they stand where no block is open.
const SHELL_KEYWORDS: &[&str] = &["then", "elif", "else", "fi", "do", "done", "esac", "}"];

pub(crate) fn read(
    language: Language,
    text: &str,
    outline: Option<&mut Outline>,
) -> Result<Reading, PastLimit> {
    let tree = parse(language, text)?;
    let errors = errors(language, &tree, text)?;
    if let Some(outline) = outline {
        declarations::declare(language, outline, tree.root_node());
    }
    let gaps = match language {
        Language::C | Language::Cpp => return Ok(c::sort(text, errors)),
        Language::Go => GO_GAPS,
        Language::Java => JAVA_GAPS,
        _ => &[],
    };
    let (doubts, errors) = errors.into_iter().partition(|error| {
        let line = &text[line_at(text, error.range.start().into())];
        let is_balanced = line.matches('(').count() == line.matches(')').count();
        is_balanced && gaps.iter().any(|gap| line.contains(gap))
    });
    Ok(Reading { errors, doubts })
}

pub(crate) fn grammar(language: Language) -> Option<tree_sitter::Language> {
    use Language::*;
    let grammar = match language {
        Rust => tree_sitter_rust::LANGUAGE,
        Python => tree_sitter_python::LANGUAGE,
        TypeScript | TypeScriptDeclarations => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        Tsx | JavaScript => tree_sitter_typescript::LANGUAGE_TSX,
        Go => tree_sitter_go::LANGUAGE,
        C => tree_sitter_c::LANGUAGE,
        Cpp => tree_sitter_cpp::LANGUAGE,
        Java => tree_sitter_java::LANGUAGE,
        Shell => tree_sitter_bash::LANGUAGE,
        Json | JsonWithComments | JsonLines | Yaml | Toml | Hcl | Sql => return None,
    };
    Some(grammar.into())
}

/// `language` must have a [`grammar`].
pub(crate) fn parse(language: Language, text: &str) -> Result<Tree, PastLimit> {
    thread_local!(static RECENT: Recent<Tree> = const { Recent::new() });
    RECENT.with(|recent| match recent.get(language, text) {
        Some(tree) => Ok(tree),
        None => Ok(recent.keep(language, text, parse_anew(language, text)?)),
    })
}

fn parse_anew(language: Language, text: &str) -> Result<Tree, PastLimit> {
    let grammar = grammar(language).expect("callers name a language with a grammar");
    let mut parser = Parser::new();
    parser.set_language(&grammar).expect("the grammars are built with the library");
    let start = Instant::now();
    let mut in_time = |_: &ParseState| {
        if start.elapsed().as_secs() < MAX_SECONDS {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    // The grammars want the last line ended.
    let ended = format!("{text}\n");
    let mut input = |at: usize, _| ended.as_bytes().get(at..).unwrap_or_default();
    let options = ParseOptions::new().progress_callback(&mut in_time);
    parser.parse_with_options(&mut input, None, Some(options)).ok_or(PastLimit::Slow(MAX_SECONDS))
}

/// The innermost errors: an outer one often spans the whole file.
fn errors(language: Language, tree: &Tree, text: &str) -> Result<Vec<SyntaxError>, TooDeep> {
    let (mut found, mut cursor) = (Vec::new(), tree.walk());
    // For each node above the cursor, how many errors had been found before it.
    let mut earlier = Vec::new();
    loop {
        let node = cursor.node();
        let is_stray = language == Language::Shell
            && node.kind() == "command_name"
            && text.get(node.byte_range()).is_some_and(|it| SHELL_KEYWORDS.contains(&it));
        if cursor.goto_first_child() {
            earlier.push(found.len());
            found.extend(is_stray.then(|| describe(node, text)));
            if earlier.len() > MAX_DEPTH {
                return Err(TooDeep { what: "brackets and operators", limit: MAX_DEPTH });
            }
            continue;
        }
        found.extend((node.is_missing() || node.is_error()).then(|| describe(node, text)));
        if language == Language::Shell && opens_an_empty_block(node) {
            let message = format!("`{}` needs a command after it; `:` does nothing", node.kind());
            found.push(SyntaxError::at(node.byte_range(), message));
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                if found.is_empty() && tree.root_node().has_error() {
                    found.push(hidden(tree.root_node(), text));
                }
                return Ok(found);
            }
            if earlier.pop() == Some(found.len()) && cursor.node().is_error() {
                found.push(describe(cursor.node(), text));
            }
        }
    }
}

/// The shell grammar accepts a block with no command, which no shell does.
fn opens_an_empty_block(token: Node) -> bool {
    let is_closing =
        |it: Node| matches!(it.kind(), "fi" | "done" | "}" | "elif_clause" | "else_clause");
    let opens = match token.kind() {
        "then" | "else" | "do" => true,
        "{" => token.parent().is_some_and(|it| it.kind() == "compound_statement"),
        _ => false,
    };
    let mut rest = std::iter::successors(Some(token), Node::next_sibling).skip(1);
    opens && rest.find(|it| it.kind() != "comment").is_none_or(is_closing)
}

/// A missing token that the grammar does not name, such as the end of a Go statement.
fn hidden(mut node: Node, text: &str) -> SyntaxError {
    while let Some(inner) = node.children(&mut node.walk()).find(Node::has_error) {
        node = inner;
    }
    let at = node.start_byte().min(text.len());
    SyntaxError::at(at..at, "a separator is missing in what starts here")
}

fn describe(node: Node, text: &str) -> SyntaxError {
    let range = node.start_byte().min(text.len())..node.end_byte().min(text.len());
    if node.is_missing() {
        return SyntaxError::at(range, format!("expected `{}`", node.kind()));
    }
    let written = text.get(range.clone()).unwrap_or_default();
    let first: String =
        written.split_whitespace().next().unwrap_or_default().chars().take(30).collect();
    if written.contains(char::is_whitespace) {
        SyntaxError::at(range, format!("what starts with `{first}` is malformed or not closed"))
    } else {
        SyntaxError::at(range, format!("unexpected `{first}`"))
    }
}
