//! Mentions in Python.

mod imports;
pub(super) mod owners;
pub(super) mod probes;

use refactor_text::{TextRange, is_word_char, line_start};
use ruff_python_ast::token::{Token, TokenKind};
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Alias, Expr, ExprCall, Keyword, Parameter, PatternKeyword, Stmt};
use ruff_text_size::Ranged;

use self::imports::Imports;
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
];
/// They take an object and the name of one of its members.
const LOOKUPS: &[&str] = &["getattr", "hasattr", "setattr", "delattr", "object", "spy"];
/// Their strings name members of a class.
const MEMBER_LISTS: &[&str] = &["__slots__", "__match_args__"];
/// Names beside which any word of a string may be a variable.
const EVALUATION: &[&str] = &["eval", "exec", "locals"];

pub(super) fn usages(text: &str, name: &str, words: &[TextRange]) -> Usages {
    let parsed = crate::python::parse(text);
    let tokens: &[Token] = parsed.tokens();
    let usage = |word: &TextRange| {
        let at = tokens.partition_point(|it| usize::from(it.end()) <= usize::from(word.start()));
        let token = tokens.get(at)?;
        let usage = match token.kind() {
            TokenKind::String => in_string(text, *word, tokens, at)?,
            TokenKind::FStringMiddle | TokenKind::TStringMiddle => return None,
            _ if &text[token.range()] == name => (Usage::Name, Role::Plain),
            _ => return None,
        };
        Some((word.start().into(), usage))
    };
    let usages = words.iter().filter_map(usage).collect();
    let (imports, keys, strings) = (Imports::of(parsed.suite()), Vec::new(), Vec::new());
    let mut finder =
        Finder { text, name, usages, imports, keys, strings, spreads: false, computes: false };
    finder.visit_body(parsed.suite());
    // With `f(**options)` in sight, a dictionary's key may be the name of an argument.
    let usage = if finder.spreads { Usage::Key } else { Usage::Text };
    for key in std::mem::take(&mut finder.keys) {
        finder.note_string(key, usage, Role::Entry);
    }
    // With `getattr(it, name)` in sight, any other string may be that name.
    for string in std::mem::take(&mut finder.strings) {
        if finder.computes {
            finder.note_string(string, Usage::Lookup, Role::Attribute);
        }
    }
    finder.usages
}

fn in_string(text: &str, word: TextRange, tokens: &[Token], at: usize) -> Option<(Usage, Role)> {
    let (name, own) = (&text[word], &text[tokens[at].range()]);
    let goes_on = |it: &&Token| it.kind() != TokenKind::Newline;
    let is_beside = |names: &[&str]| {
        let before = tokens[..at].iter().rev().take_while(goes_on);
        let mut statement = before.chain(tokens[at..].iter().take_while(goes_on));
        statement.any(|it| names.contains(&&text[it.range()]))
    };
    let content = own.trim_matches(['"', '\'']);
    let path = content.strip_suffix(name).filter(|it| !it.ends_with(is_word_char));
    let is_entry_point = path
        .and_then(|it| it.strip_suffix(':'))
        .is_some_and(|module| module.ends_with(is_word_char) && !module.contains(':'));
    let line = text[line_start(text, word.start()).into()..].trim_start();
    // `"{0.name}".format(it)`
    let before = text.get(usize::from(tokens[at].start())..word.start().into()).unwrap_or_default();
    let is_in_a_field = before.ends_with('.') && before.rfind('{') > before.rfind(['}', '\n']);
    let rest = &text[word.end().into()..];
    // Even without a call beside it, `"app.views.index"` is there to be imported.
    let is_a_path = is_dotted(content)
        && before.ends_with('.')
        && (before.matches('.').count() > 1 || is_beside(REFLECTION));
    // What an example prints may hold the name of a class or a field.
    let is_printed = || {
        let paragraph = before.rsplit("\n\n").next().unwrap_or_default();
        paragraph.contains(">>> ") && rest.starts_with(['(', '=', ':'])
    };
    let usage = match () {
        () if content == name && is_beside(&["__all__"]) => Usage::Export,
        () if line.starts_with(">>> ") || line.starts_with("... ") => {
            let code = &line[4..];
            let at = usize::from(word.start()).saturating_sub(text.len() - code.len());
            if is_prose_in_example(code.lines().next().unwrap_or_default(), at) {
                return None;
            }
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
        () if is_in_a_field || path == Some("") && is_beside(MEMBER_LISTS) => {
            return Some((Usage::Dynamic, Role::Attribute));
        }
        () if is_entry_point || is_a_path || is_printed() => Usage::Dynamic,
        () if is_beside(&["parametrize"]) => return Some((Usage::Name, Role::Argument)),
        () if is_beside(EVALUATION) => Usage::Name,
        () if !own.contains('\n') => Usage::Text,
        () => return None,
    };
    Some((usage, Role::Plain))
}

/// Whether a word of a doctest's line is in a comment, or in a string that nothing looks up.
fn is_prose_in_example(line: &str, at: usize) -> bool {
    let parsed = crate::python::parse(line);
    let tokens = parsed.tokens();
    let is_run = |it: &Token| [REFLECTION, EVALUATION].concat().contains(&&line[it.range()]);
    match tokens.iter().find(|it| usize::from(it.end()) > at).map(Token::kind) {
        Some(TokenKind::Comment) => true,
        Some(TokenKind::String) => !tokens.iter().any(is_run),
        _ => false,
    }
}

fn is_dotted(text: &str) -> bool {
    let is_a_name =
        |it: &str| it.starts_with(|c: char| !c.is_numeric()) && it.chars().all(is_word_char);
    text.contains('.') && text.split('.').all(is_a_name)
}

/// The object and the attribute's name in `getattr(a, "b")`, `patch.object(a, "b")` and the like.
fn looked_up(call: &ExprCall) -> Option<(&Expr, &Expr)> {
    let looks_up = LOOKUPS.contains(&last_name(&call.func));
    match &call.arguments.args[..] {
        [owner, key, ..]
            if looks_up && !owner.is_string_literal_expr() && !owner.is_starred_expr() =>
        {
            Some((owner, key))
        }
        _ => None,
    }
}

/// `getattr(a, name)` or `globals()[name]`.
fn is_computed_lookup(expression: &Expr) -> bool {
    let key = match expression {
        Expr::Call(call) => looked_up(call).map(|it| it.1),
        Expr::Subscript(it) if last_name(&it.value) == "globals" => Some(&*it.slice),
        _ => None,
    };
    key.is_some_and(|it| !it.is_string_literal_expr())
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
    /// The string literals that spell the name.
    strings: Vec<&'a Expr>,
    imports: Imports<'a>,
    spreads: bool,
    computes: bool,
}

impl Finder<'_> {
    fn note(&mut self, identifier: &impl Ranged, usage: Usage, role: Role) {
        if &self.text[identifier.range()] == self.name {
            self.usages.insert(identifier.start().into(), (usage, role));
        }
    }

    /// Tells more of a string that is the name, if nothing is known of it yet.
    fn note_string(&mut self, string: &Expr, usage: Usage, role: Role) {
        self.revise(string, Usage::Text, (usage, role));
    }

    fn revise(&mut self, string: &Expr, from: Usage, to: (Usage, Role)) {
        if string.as_string_literal_expr().is_some_and(|it| it.value == *self.name) {
            let inside = self.usages.range_mut(std::ops::Range::<usize>::from(string.range()));
            inside.filter(|(_, it)| **it == (from, Role::Plain)).for_each(|(_, it)| *it = to);
        }
    }

    fn role_on(&self, receiver: &Expr) -> Role {
        if self.imports.lead_to(receiver) { Role::Plain } else { Role::Attribute }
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
        self.computes |= is_computed_lookup(expression);
        match expression {
            Expr::Attribute(it) if it.attr.as_str() == self.name => {
                self.note(&it.attr, Usage::Member, self.role_on(&it.value))
            }
            Expr::StringLiteral(it) if it.value == *self.name => self.strings.push(expression),
            Expr::Compare(it) if it.ops.iter().any(|it| it.is_in() || it.is_not_in()) => {
                self.keys.push(&it.left)
            }
            Expr::Call(it) if let Some((owner, key)) = looked_up(it) => {
                let known = (Usage::Dynamic, self.role_on(owner));
                self.revise(key, Usage::Dynamic, known);
                self.revise(key, Usage::Text, known);
            }
            Expr::Dict(it) => self.keys.extend(it.iter_keys().flatten()),
            Expr::Subscript(it) => match last_name(&it.value) {
                "Literal" => {}
                // An enum's member.
                owner if owner.starts_with(char::is_uppercase) => {
                    self.note_string(&it.slice, Usage::Lookup, Role::Plain)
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
        self.note(&keyword.attr, Usage::Member, Role::Attribute);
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
