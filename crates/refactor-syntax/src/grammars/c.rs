//! A macro can make nearly any C or C++ valid, and the grammars expand none. So what they reject is
//! only doubtful, unless the tokens show a mistake that no ordinary macro could account for.

use crate::lexer::{Class, Family, Lexer, Token};
use crate::normalized::line_at;
use crate::{Reading, SyntaxError};

/// Words that only ever start a statement.
const STATEMENTS: &[&str] =
    &["return", "break", "continue", "goto", "if", "for", "while", "switch"];

pub(super) fn sort(text: &str, rejected: Vec<SyntaxError>) -> Reading {
    if rejected.is_empty() {
        return Reading::default();
    }
    let [first, last] = [false, true].map(|takes_else| one_configuration(text, takes_else));
    let mut errors = Vec::from_iter(unbalanced(&first).filter(|_| unbalanced(&last).is_some()));
    if errors.is_empty() {
        errors = misplaced(&first);
        let ends = rejected.iter().flat_map(|it| statement_ends(text, &first, it));
        let missing = ends.filter(|index| lacks_semicolon(text, first.split_at(*index)));
        let places = missing.map(|index| first[index - 1].range().end);
        errors.extend(places.map(|at| SyntaxError::at(at..at, "expected `;`")));
    }
    Reading { errors, doubts: rejected }
}

/// The tokens with one branch of each conditional: the first, or else the `#else` if it has one.
fn one_configuration(text: &str, takes_else: bool) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    // For each open conditional: where it starts in `tokens`, and where its kept branch ends.
    let mut open = Vec::<(usize, Option<usize>, bool)>::new();
    for token in Lexer::new(Family::C, text) {
        if token.class != Class::Directive {
            tokens.push(token);
            continue;
        }
        let mut words = Lexer::new(Family::C, &token.text[1..]).map(|it| it.text);
        match (words.next().unwrap_or_default(), open.last_mut()) {
            ("if" | "ifdef" | "ifndef", _) => {
                open.push((tokens.len(), None, words.next() == Some("0")))
            }
            ("else" | "elif" | "elifdef" | "elifndef", Some((start, kept, is_dead))) => {
                if takes_else || std::mem::take(is_dead) {
                    tokens.truncate(*start);
                    *is_dead = false;
                } else {
                    kept.get_or_insert(tokens.len());
                }
            }
            ("endif", Some(&mut (start, kept, is_dead))) => {
                tokens.truncate(if is_dead { start } else { kept.unwrap_or(tokens.len()) });
                open.pop();
            }
            _ => {}
        }
        tokens.push(token);
    }
    tokens
}

fn unbalanced(tokens: &[Token]) -> Option<SyntaxError> {
    let mut open = Vec::<&Token>::new();
    let unclosed = |it: &Token| SyntaxError::at(it.range(), format!("`{}` is not closed", it.text));
    for token in tokens {
        match token.class {
            Class::Open => open.push(token),
            Class::Mark if token.text == "\"" => return Some(unclosed(token)),
            Class::Close => match (open.pop(), token.text) {
                (Some(Token { text: "(", .. }), ")")
                | (Some(Token { text: "[", .. }), "]")
                | (Some(Token { text: "{", .. }), "}") => {}
                (Some(opener), _) if opener.text != "{" => return Some(unclosed(opener)),
                _ => {
                    return Some(SyntaxError::at(
                        token.range(),
                        format!("unexpected `{}`", token.text),
                    ));
                }
            },
            _ => {}
        }
    }
    open.pop().map(unclosed)
}

/// Neighbours that are never valid. The arguments of a macro may be anything.
fn misplaced(tokens: &[Token]) -> Vec<SyntaxError> {
    let (mut found, mut parentheses) = (Vec::new(), 0_usize);
    for (index, pair) in tokens.windows(2).enumerate() {
        let (left, right) = (pair[0], pair[1]);
        match left.text {
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            _ => {}
        }
        let before = &tokens[index.saturating_sub(3)..index];
        let is_operator = matches!(left.text, "=" | "/" | "%" | "|" | "," | "?")
            || matches!(left.text, "+" | "-")
                && before.last().is_some_and(|it| it.text != left.text);
        let is_named = before.iter().any(|it| it.text == "operator");
        let is_literal = matches!(left.class, Class::Number | Class::Quoted);
        let message = match right.text {
            _ if parentheses > 0 => continue,
            ";" if is_operator && !is_named => {
                format!("expected an expression after `{}`", left.text)
            }
            word if is_literal && STATEMENTS.contains(&word) => "expected `;`".into(),
            _ => continue,
        };
        found.push(SyntaxError::at(left.range().end..left.range().end, message));
    }
    found
}

/// The tokens before which a missing `;` could be the cause of `error`: the one at which the
/// grammar misses it, or a keyword close by.
fn statement_ends(text: &str, tokens: &[Token], error: &SyntaxError) -> Vec<usize> {
    let index_at = |at: usize| tokens.partition_point(|it| it.start < at);
    let (at, line) = (error.range.start().into(), line_at(text, error.range.start().into()));
    let is_keyword =
        |index: &usize| tokens.get(*index).is_some_and(|it| STATEMENTS.contains(&it.text));
    let keywords = [index_at(line.start), index_at(line.end)].into_iter().filter(is_keyword);
    keywords.chain((error.message == "expected `;`").then(|| index_at(at))).collect()
}

/// Whether `before` ends in a plain statement that is not ended.
fn lacks_semicolon(text: &str, (before, after): (&[Token], &[Token])) -> bool {
    let (Some(last), Some(next)) = (before.last(), after.first()) else { return false };
    let is_boundary =
        |it: &Token| matches!(it.text, ";" | "{" | "}") || it.class == Class::Directive;
    let statement = &before[before.iter().rposition(is_boundary).map_or(0, |it| it + 1)..];
    let is_indented = |it: &Token| text[line_at(text, it.start)].starts_with([' ', '\t']);
    let is_plain = match statement {
        _ if statement.iter().any(|it| it.starts_line && is_macro(it)) => false,
        [first, ..] if matches!(first.text, "return" | "break" | "continue" | "goto") => true,
        // A call, unless what follows is indented under it, as under a macro that loops.
        [name, Token { text: "(", .. }, ..] => {
            let column = |it: &Token| it.start - line_at(text, it.start).start;
            last.text == ")"
                && !STATEMENTS.contains(&name.text)
                && !is_macro(name)
                && is_indented(name)
                && column(next) <= column(name)
        }
        [first, rest @ ..] if !STATEMENTS.contains(&first.text) => {
            !is_macro(first) && rest.iter().take(4).any(|it| it.text == "=")
        }
        _ => false,
    };
    let goes_on =
        next.text != "}" && (!next.starts_line || next.class != Class::Word || is_macro(next));
    last.ends_a_value() && is_plain && !goes_on
}

fn is_macro(token: &Token) -> bool {
    let is_shouted =
        token.text.len() > 1 && !token.text.bytes().take(3).any(|it| it.is_ascii_lowercase());
    token.class == Class::Word && (token.text.starts_with('_') || is_shouted)
}
