//! What holds a Python name, and the uses that reach the name through that alone.

use refactor_text::{TextRange, TextSize, is_word_char, range_of, size_of, whole_words};
use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, ExprCall, Stmt, StmtClassDef, StmtFunctionDef};
use ruff_text_size::Ranged;

use super::imports::Imports;
use super::{LOOKUPS, is_computed_lookup, last_name, looked_up};
use crate::mentions::indirect::{Indirect, Owner, Sort};

/// They give the names of what they are given.
const LISTINGS: &[&str] = &["vars", "dir", "getmembers", "fields"];

/// The classes and functions around an offset, outermost first.
struct Around<'a>(usize, Vec<&'a Stmt>);

impl<'a> Visitor<'a> for Around<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        if std::ops::Range::<usize>::from(statement.range()).contains(&self.0) {
            let is_scope = statement.is_class_def_stmt() || statement.is_function_def_stmt();
            self.1.extend(is_scope.then_some(statement));
            walk_stmt(self, statement);
        }
    }
}

fn around(suite: &[Stmt], at: TextSize) -> Vec<&Stmt> {
    let mut around = Around(at.into(), Vec::new());
    around.visit_body(suite);
    around.1
}

pub(in crate::mentions) fn class_at(text: &str, at: TextSize) -> Option<Owner> {
    let parsed = crate::python::parse(text);
    Some(of_class(around(parsed.suite(), at).last()?.as_class_def_stmt()?))
}

fn of_class(class: &StmtClassDef) -> Owner {
    let is_record = class.decorator_list.iter().any(|it| {
        matches!(last_name(&it.expression), "dataclass" | "define" | "frozen" | "attrs" | "s")
    });
    let base = |mut base: &Expr| {
        while let Expr::Subscript(it) = base {
            base = &it.value;
        }
        let (end, name) = (usize::from(base.end()), last_name(base));
        (base.is_name_expr() || base.is_attribute_expr()).then(|| range_of(end - name.len()..end))
    };
    let bases = class.bases().iter().filter_map(base).collect();
    Owner { bases, ..Owner::new(&class.name, if is_record { Sort::Record } else { Sort::Type }) }
}

/// `at` is a declaration, a parameter or `self.name`.
pub(in crate::mentions) fn owner(text: &str, at: TextSize, module: &str) -> Option<Owner> {
    let parsed = crate::python::parse(text);
    let starts_there = |it: &dyn Ranged| size_of(it.start().into()) == at;
    let mut scopes = around(parsed.suite(), at);
    scopes.pop_if(|it| match it {
        Stmt::ClassDef(it) => starts_there(&it.name),
        it => it.as_function_def_stmt().is_some_and(|it| starts_there(&it.name)),
    });
    let class = scopes.iter().rev().find_map(|it| it.as_class_def_stmt());
    let Some(innermost) = scopes.last() else { return Some(Owner::new(module, Sort::Module)) };
    let Some(function) = innermost.as_function_def_stmt() else { return class.map(of_class) };
    let Some(parameter) = function.parameters.iter().find(|it| starts_there(it.name())) else {
        return class.filter(|_| text[..at.into()].ends_with("self.")).map(of_class);
    };
    let name = parameter.name().as_str();
    let is_receiver = matches!(name, "self" | "cls");
    let is_free = parameter.default().is_none() && !parameter.is_variadic() && !is_receiver;
    Some(match class.filter(|_| matches!(function.name.as_str(), "__init__" | "__new__")) {
        Some(class) => Owner::new(&class.name, Sort::Function),
        None if is_free && takes_fixture(text, function, name, module) => {
            Owner::new(&function.name, Sort::Test)
        }
        None => Owner::new(&function.name, Sort::Function),
    })
}

/// A test's decorator may supply the parameter itself, by naming it.
fn takes_fixture(text: &str, function: &StmtFunctionDef, parameter: &str, module: &str) -> bool {
    let mut decorators = function.decorator_list.iter();
    let is_test = function.name.starts_with("test") && module.contains("test");
    (is_test || decorators.clone().any(|it| last_name(&it.expression) == "fixture"))
        && !decorators.any(|it| whole_words(&text[it.range()], parameter).next().is_some())
}

/// Whether the name is a parameter of the function, or its own statements assign to it.
fn has_variable(function: &StmtFunctionDef, name: &str) -> bool {
    let is_it = |it: &Expr| it.as_name_expr().is_some_and(|it| it.id == name);
    let assigns = |it: &Stmt| it.as_assign_stmt().is_some_and(|it| it.targets.iter().any(is_it));
    let is_shared = |it: &Stmt| it.is_global_stmt() || it.is_nonlocal_stmt();
    function.parameters.includes(name)
        || function.body.iter().any(assigns) && !function.body.iter().any(is_shared)
}

/// False if [`uses`] could find no more of a module than that it is handed on. It spares the parse.
pub(in crate::mentions) fn may_look_into_a_module(text: &str) -> bool {
    let is_called = |name: &&str| {
        whole_words(text, name)
            .any(|it| text[it.end().into()..].trim_start().starts_with(['(', '\\']))
    };
    text.contains("__dict__") || LOOKUPS.iter().chain(LISTINGS).chain(&["globals"]).any(is_called)
}

pub(in crate::mentions) fn uses(
    text: &str,
    owner: &Owner,
    member: &str,
) -> Vec<(TextRange, Indirect)> {
    let parsed = crate::python::parse(text);
    let mut search = Search {
        owner,
        imports: Imports::of(parsed.suite()),
        names_it: whole_words(text, &owner.name).next().is_some(),
        is_inside: false,
        collectors: Vec::new(),
        shadows: Vec::new(),
        plain: Default::default(),
        keyed: Default::default(),
        computes: false,
        found: Vec::new(),
    };
    search.visit_body(parsed.suite());
    let has_members = !matches!(owner.sort, Sort::Function | Sort::Test);
    for token in parsed.tokens().iter().filter(|_| search.computes && has_members) {
        let content = text[token.range()].trim_matches(['"', '\'']);
        let prefix = content.split(['%', '{']).next().unwrap_or_default();
        // What follows the last placeholder, as in `get_%s_display`.
        let suffix = content.rsplit_once('}').or(content.rsplit_once("%s")).map(|it| it.1);
        let suffix = suffix.filter(|it| it.chars().all(is_word_char)).unwrap_or_default();
        if matches!(token.kind(), TokenKind::String | TokenKind::FStringMiddle)
            && prefix.trim_start_matches('_').ends_with('_')
            && member.strip_prefix(prefix).is_some_and(|it| it.contains(suffix))
        {
            search.found.push((range_of(token.range().into()), Indirect::Prefix));
        }
    }
    search.found
}

struct Search<'a> {
    owner: &'a Owner,
    imports: Imports<'a>,
    names_it: bool,
    /// In the owner's own class.
    is_inside: bool,
    /// The `**kwargs` of the functions around.
    collectors: Vec<&'a str>,
    /// The bodies of the functions in which the owner's name is a variable's.
    shadows: Vec<ruff_text_size::TextRange>,
    /// Expressions that are not handed on as a value, such as a callee.
    plain: std::collections::HashSet<ruff_text_size::TextRange>,
    /// Mappings of which one key is taken, by a literal.
    keyed: std::collections::HashSet<ruff_text_size::TextRange>,
    /// Whether the file looks up attributes by names that it computes.
    computes: bool,
    found: Vec<(TextRange, Indirect)>,
}

impl<'a> Search<'a> {
    fn note(&mut self, at: &Expr, how: Indirect) {
        self.found.push((range_of(at.range().into()), how));
    }

    fn is_owner(&self, expression: &Expr) -> bool {
        let is_read = match expression {
            Expr::Name(it) => {
                let is_local = it.id == self.owner.name
                    && self.shadows.iter().any(|body| body.contains_range(it.range));
                it.ctx.is_load() && !is_local
            }
            Expr::Attribute(it) => it.ctx.is_load(),
            _ => false,
        };
        if !is_read {
            return false;
        }
        let name = last_name(expression);
        let imported = self.imports.origin(name).and_then(|it| it.rsplit('.').next());
        (name == self.owner.name || imported == Some(&self.owner.name))
            && (self.owner.sort != Sort::Module || self.imports.lead_to(expression))
    }

    fn call(&mut self, whole: &Expr, call: &'a ExprCall) {
        let (callee, sort) = (last_name(&call.func), self.owner.sort);
        let arguments = &call.arguments;
        self.plain.insert(call.func.range());
        if let Expr::Attribute(method) = &*call.func
            && matches!(callee, "get" | "pop" | "setdefault")
            && arguments.args.first().is_some_and(Expr::is_string_literal_expr)
        {
            self.keyed.insert(method.value.range());
        }
        if matches!(callee, "isinstance" | "issubclass") {
            self.plain.extend(arguments.args.iter().map(Ranged::range));
        }
        self.computes |= is_computed_lookup(whole) || matches!(callee, "dir" | "getmembers");
        self.plain.extend(looked_up(call).map(|it| it.0.range()));
        match looked_up(call) {
            Some((_, key)) if key.is_string_literal_expr() => {}
            Some((receiver, key)) if !key.is_f_string_expr() && !key.is_bin_op_expr() => {
                let made = receiver.as_call_expr().map_or(receiver, |it| &*it.func);
                if self.is_owner(made) || self.is_inside && last_name(receiver) == "self" {
                    self.note(whole, Indirect::Computed);
                }
            }
            _ => {}
        }
        let is_given = arguments.args.first().is_some_and(|it| self.is_owner(it));
        let is_listing = match callee {
            "asdict" | "_asdict" => sort == Sort::Record,
            "auto" => self.is_inside && self.imports.origin("StrEnum").is_some(),
            "vars" if sort != Sort::Module => self.names_it && !arguments.is_empty(),
            _ if LISTINGS.contains(&callee) => is_given,
            "load" | "loads" | "safe_load" | "dump" | "dumps" | "json" => {
                sort == Sort::Dictionary && self.names_it
            }
            _ => false,
        };
        if is_listing {
            self.note(whole, Indirect::Fields);
        }
        let is_called = self.is_owner(&call.func) || self.is_inside && callee == "cls";
        if is_called && sort == Sort::Enum {
            self.note(whole, Indirect::Values);
        }
        for spread in arguments.keywords.iter().filter(|it| is_called && it.arg.is_none()) {
            let name = last_name(&spread.value);
            let is_written =
                spread.value.is_dict_expr() || name == "dict" || self.collectors.contains(&name);
            self.note(whole, if is_written { Indirect::Passed } else { Indirect::Keywords });
        }
    }
}

impl<'a> Visitor<'a> for Search<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let (was_inside, depth) = (self.is_inside, self.collectors.len());
        match statement {
            Stmt::ClassDef(class) => {
                self.is_inside |= class.name.as_str() == self.owner.name;
                self.plain.extend(class.bases().iter().map(Ranged::range));
            }
            Stmt::FunctionDef(it) => {
                self.collectors.extend(it.parameters.kwarg.iter().map(|it| it.name.as_str()));
                if self.owner.sort == Sort::Module && has_variable(it, &self.owner.name) {
                    self.shadows
                        .extend(it.body.iter().map(Ranged::range).reduce(|a, b| a.cover(b)));
                }
            }
            _ => {}
        }
        walk_stmt(self, statement);
        self.is_inside = was_inside;
        self.collectors.truncate(depth);
    }

    fn visit_annotation(&mut self, _: &'a Expr) {}

    fn visit_expr(&mut self, expression: &'a Expr) {
        let sort = self.owner.sort;
        match expression {
            Expr::Call(call) => self.call(expression, call),
            Expr::Attribute(it) => {
                self.plain.insert(it.value.range());
                let shows_names = match it.attr.as_str() {
                    "__dict__" if self.keyed.contains(&it.range()) => false,
                    "__dict__" if sort == Sort::Module => self.is_owner(&it.value),
                    "__dict__" | "_fields" => sort != Sort::Module && self.names_it,
                    // An enum that has members has no subclass.
                    "name" if last_name(&it.value) == "self" => {
                        sort == Sort::Enum && self.is_inside
                    }
                    "name" | "__members__" => sort == Sort::Enum && self.names_it,
                    _ => false,
                };
                if shows_names {
                    self.note(expression, Indirect::Fields);
                }
            }
            Expr::Subscript(it) if !it.slice.is_string_literal_expr() => {
                self.computes |= is_computed_lookup(expression);
                if sort == Sort::Enum && self.is_owner(&it.value) {
                    self.note(expression, Indirect::Fields);
                }
            }
            Expr::Subscript(it) => {
                self.plain.insert(it.value.range());
                self.keyed.insert(it.value.range());
            }
            _ => {}
        }
        if self.is_owner(expression) && !self.plain.contains(&expression.range()) {
            let how = if sort == Sort::Enum { Indirect::Values } else { Indirect::Passed };
            self.note(expression, how);
        }
        walk_expr(self, expression);
    }
}
