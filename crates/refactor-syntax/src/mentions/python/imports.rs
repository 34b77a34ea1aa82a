//! Which names of a Python file come from imports.

use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use ruff_python_ast::{Expr, Stmt};

/// Each name that an import binds, in any scope, with the dotted path that it stands for. A relative
/// path starts with its dots.
pub(super) struct Imports<'a>(pub Vec<(&'a str, String)>);

impl<'a> Imports<'a> {
    pub fn of(suite: &'a [Stmt]) -> Self {
        let mut imports = Self(Vec::new());
        imports.visit_body(suite);
        imports
    }

    /// Whether `a.b.c` starts with an imported name.
    pub fn lead_to(&self, expression: &Expr) -> bool {
        segments(expression).is_some_and(|path| self.0.iter().any(|it| it.0 == path[0]))
    }

    /// What `a.b.c` stands for, if all imports of `a` agree.
    pub fn path_of(&self, expression: &Expr) -> Option<String> {
        let written = segments(expression)?;
        Some([&[self.origin(written[0])?], &written[1..]].concat().join("."))
    }

    pub fn origin(&self, name: &str) -> Option<&str> {
        let mut paths = self.0.iter().filter(|it| it.0 == name).map(|it| it.1.as_str());
        let first = paths.next()?;
        paths.all(|it| it == first).then_some(first)
    }
}

impl<'a> StatementVisitor<'a> for Imports<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Import(import) => self.0.extend(import.names.iter().map(|it| {
                let top = it.name.as_str().split('.').next().unwrap_or_default();
                match &it.asname {
                    Some(alias) => (alias.as_str(), it.name.to_string()),
                    None => (top, top.to_owned()),
                }
            })),
            Stmt::ImportFrom(import) => self.0.extend(import.names.iter().map(|it| {
                let dots = ".".repeat(import.level as usize);
                let module = import.module.as_ref().map(|it| format!("{it}.")).unwrap_or_default();
                let bound = it.asname.as_ref().unwrap_or(&it.name);
                (bound.as_str(), format!("{dots}{module}{}", it.name))
            })),
            _ => walk_stmt(self, statement),
        }
    }
}

/// The names of `a.b.c`, of which there is at least one.
fn segments(mut expression: &Expr) -> Option<Vec<&str>> {
    let mut names = Vec::new();
    while let Expr::Attribute(it) = expression {
        names.push(it.attr.as_str());
        expression = &it.value;
    }
    names.push(expression.as_name_expr()?.id.as_str());
    names.reverse();
    Some(names)
}
