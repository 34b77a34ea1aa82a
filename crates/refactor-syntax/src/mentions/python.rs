//! Mentions in Python.

use refactor_text::{TextRange, line_start};
use ruff_python_ast::token::{Token, TokenKind};
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Alias, Expr, Keyword, Parameter, PatternKeyword, PySourceType, Stmt};
use ruff_python_parser::parse_unchecked_source;
use ruff_text_size::Ranged;

use super::{Role, Usage, Usages};

/// Names beside which a string is an attribute's name, or a path to one.
const REFLECTION: &[&str] = &[
    "getattr",
    "getattr_static",
    "hasattr",
    "setattr",
    "__setattr__",
    "delattr",
    "patch",
    "attrgetter",
    "methodcaller",
    "vars",
    "globals",
    "validator",
    "field_validator",
    "usefixtures",
    "__dict__",
    "__slots__",
    "__match_args__",
];
/// Names beside which any word of a string may be a variable.
const EVALUATION: &[&str] = &["eval", "exec", "locals", "parametrize"];

pub(super) fn usages(text: &str, name: &str, words: &[TextRange]) -> Usages {
    let parsed = parse_unchecked_source(text, PySourceType::Python);
    let tokens: &[Token] = parsed.tokens();
    let usage = |word: &TextRange| {
        let at = tokens.partition_point(|it| usize::from(it.end()) <= usize::from(word.start()));
        let token = tokens.get(at)?;
        let usage = match token.kind() {
            TokenKind::String => in_string(text, *word, tokens, at)?,
            TokenKind::FStringMiddle | TokenKind::TStringMiddle => return None,
            _ if &text[token.range()] == name => Usage::Name,
            _ => return None,
        };
        Some((word.start().into(), (usage, Role::Plain)))
    };
    let usages = words.iter().filter_map(usage).collect();
    let mut finder = Finder { text, name, usages, keys: Vec::new(), spreads: false };
    finder.visit_body(parsed.suite());
    // With `f(**options)` in sight, a dictionary's key may be the name of an argument.
    for key in std::mem::take(&mut finder.keys) {
        if finder.spreads {
            finder.note_string(key, Usage::Key);
        }
    }
    finder.usages
}

fn in_string(text: &str, word: TextRange, tokens: &[Token], at: usize) -> Option<Usage> {
    let (name, own) = (&text[word], &text[tokens[at].range()]);
    let goes_on = |it: &&Token| it.kind() != TokenKind::Newline;
    let is_beside = |names: &[&str]| {
        let before = tokens[..at].iter().rev().take_while(goes_on);
        let mut statement = before.chain(tokens[at..].iter().take_while(goes_on));
        statement.any(|it| names.contains(&&text[it.range()]))
    };
    let content = own.trim_matches(['"', '\'']);
    let path = content.strip_suffix(name).filter(|it| !it.ends_with(refactor_text::is_word_char));
    let is_entry_point = path.and_then(|it| it.strip_suffix(':')).is_some_and(|module| {
        module.ends_with(refactor_text::is_word_char) && !module.contains(':')
    });
    let line = text[line_start(text, word.start()).into()..].trim_start();
    // `"{0.name}".format(it)`
    let before = text.get(usize::from(tokens[at].start())..word.start().into()).unwrap_or_default();
    let is_in_a_field = before.ends_with('.') && before.rfind('{') > before.rfind(['}', '\n']);
    let rest = &text[word.end().into()..];
    Some(match () {
        () if content == name && is_beside(&["__all__"]) => Usage::Export,
        () if line.starts_with(">>> ") || line.starts_with("... ") => {
            if rest.starts_with('=') && !rest.starts_with("==") {
                Usage::Key
            } else {
                Usage::Dynamic
            }
        }
        () if path.is_some_and(|it| it.is_empty() || it.ends_with('.'))
            && is_beside(REFLECTION) =>
        {
            Usage::Dynamic
        }
        () if is_entry_point || is_in_a_field => Usage::Dynamic,
        () if is_beside(EVALUATION) => Usage::Name,
        () if !own.contains('\n') => Usage::Text,
        () => return None,
    })
}

/// The last name of a path such as `typing.Protocol[T]`, or of a decorator such as `app.route("/")`.
pub(super) fn last_name(expression: &Expr) -> &str {
    match expression {
        Expr::Name(it) => &it.id,
        Expr::Attribute(it) => &it.attr,
        Expr::Subscript(it) => last_name(&it.value),
        Expr::Call(it) => last_name(&it.func),
        _ => "",
    }
}

/// Tells the identifiers apart, which the tokens all gave as names.
struct Finder<'a> {
    text: &'a str,
    name: &'a str,
    usages: Usages,
    /// Expressions that are used as a dictionary's key.
    keys: Vec<&'a Expr>,
    spreads: bool,
}

impl Finder<'_> {
    fn note(&mut self, identifier: &impl Ranged, usage: Usage, role: Role) {
        if &self.text[identifier.range()] == self.name {
            self.usages.insert(identifier.start().into(), (usage, role));
        }
    }

    fn note_string(&mut self, string: &Expr, usage: Usage) {
        let is_name = string.as_string_literal_expr().is_some_and(|it| it.value == *self.name);
        let inside = self.usages.range_mut(std::ops::Range::<usize>::from(string.range()));
        inside.filter(|(_, it)| is_name && it.0 == Usage::Text).for_each(|(_, it)| it.0 = usage);
    }
}

impl<'a> Visitor<'a> for Finder<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        if let Stmt::ClassDef(class) = statement
            && class.bases().iter().any(|it| last_name(it) == "Protocol")
        {
            for member in &class.body {
                match member {
                    Stmt::FunctionDef(it) => self.note(&it.name, Usage::Name, Role::Shape),
                    Stmt::AnnAssign(it) => self.note(&*it.target, Usage::Name, Role::Shape),
                    _ => {}
                }
            }
        }
        visitor::walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Attribute(it) => self.note(&it.attr, Usage::Member, Role::Plain),
            Expr::Dict(it) => self.keys.extend(it.iter_keys().flatten()),
            Expr::Subscript(it) => match last_name(&it.value) {
                "Literal" => {}
                // An enum's member.
                owner if owner.starts_with(char::is_uppercase) => {
                    self.note_string(&it.slice, Usage::Lookup)
                }
                _ => self.keys.push(&it.slice),
            },
            Expr::Call(it) if matches!(last_name(&it.func), "get" | "pop" | "setdefault") => {
                self.keys.extend(it.arguments.args.first())
            }
            _ => {}
        }
        visitor::walk_expr(self, expression);
    }

    fn visit_keyword(&mut self, keyword: &'a Keyword) {
        match &keyword.arg {
            Some(name) => self.note(name, Usage::Key, Role::Argument),
            None => self.spreads = true,
        }
        visitor::walk_keyword(self, keyword);
    }

    fn visit_pattern_keyword(&mut self, keyword: &'a PatternKeyword) {
        self.note(&keyword.attr, Usage::Member, Role::Plain);
        visitor::walk_pattern_keyword(self, keyword);
    }

    fn visit_parameter(&mut self, parameter: &'a Parameter) {
        self.note(&parameter.name, Usage::Name, Role::Parameter);
        visitor::walk_parameter(self, parameter);
    }

    fn visit_alias(&mut self, alias: &'a Alias) {
        if let Some(other) = alias.asname.as_ref().filter(|it| it.id != alias.name.id) {
            self.note(other, Usage::Name, Role::Alias);
        }
    }
}
