//! Builds probe code that finds the base members that a member overrides, since servers do not say.

use oxc_ast::AstKind;
use oxc_ast::ast::{PropertyKey, TSSignature};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};
use refactor_text::{Edit, TextRange, TextSize, line_start, size_of};
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, ExprContext, Stmt};
use ruff_text_size::Ranged;

use crate::Language;
use crate::normalized::Normalized;

/// The members of one name in a class and in its bases, which are all one symbol.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Inheritance {
    /// Where the class declares or assigns the member. It may only bring two bases together.
    pub members: Vec<TextSize>,
    /// Adds a use of the member of each base.
    pub probe: Edit,
    /// Where those names are in the probe's text.
    pub asked: Vec<TextSize>,
}

impl Language {
    pub fn inheritances(self, text: &str, name: &str) -> Vec<Inheritance> {
        use Language::*;
        let normalized = Normalized::of(text);
        let mut found = match self {
            Python => in_python(&normalized.text, name),
            TypeScript | TypeScriptDeclarations | Tsx | JavaScript => {
                let mut heirs = Subclasses { text: &normalized.text, name, found: Vec::new() };
                super::script::with_program(self, &normalized.text, |it| heirs.visit_program(it));
                heirs.found
            }
            _ => Vec::new(),
        };
        for Inheritance { members, probe, .. } in &mut found {
            members
                .iter_mut()
                .for_each(|at| *at = normalized.original(TextRange::empty(*at)).start());
            probe.range = normalized.original(probe.range);
        }
        found
    }

    /// Whether a class can take members from several bases, so that one base's overrides another's.
    pub fn has_mixins(self) -> bool {
        self == Self::Python
    }
}

struct Subclasses<'a> {
    text: &'a str,
    name: &'a str,
    found: Vec<Inheritance>,
}

impl Subclasses<'_> {
    /// `uses` are the texts before and after the name in each member that the probe adds.
    fn add(&mut self, body: Span, keys: Vec<&PropertyKey>, uses: Vec<(String, &str)>) {
        let own = keys.iter().filter(|it| it.span().source_text(self.text) == self.name);
        let members: Vec<_> = own.map(|it| TextSize::new(it.span().start)).collect();
        let (mut new, mut asked) = (String::new(), Vec::new());
        for (before, after) in uses {
            new += &before;
            asked.push(TextSize::of(&new));
            new += &format!("{}{after}", self.name);
        }
        if !members.is_empty() && !asked.is_empty() {
            let probe = Edit::insert(TextSize::new(body.start + 1), new);
            self.found.push(Inheritance { members, probe, asked });
        }
    }
}

impl<'a> Visit<'a> for Subclasses<'_> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        let text = self.text;
        let indexed = |base: Span| (format!("_: {}[\"", base.source_text(text)), "\"];");
        match kind {
            AstKind::Class(class) => {
                for (is_static, modifier) in [(false, ""), (true, "static ")] {
                    let elements = class.body.body.iter().filter(|it| it.r#static() == is_static);
                    let base =
                        class.heritage.iter().map(|_| (format!("{modifier}_(){{super."), "}"));
                    let interfaces = class.implements.iter().filter(|_| !is_static);
                    let uses = base.chain(interfaces.map(|it| indexed(it.span))).collect();
                    let keys = elements.filter_map(|it| it.property_key()).collect();
                    self.add(class.body.span, keys, uses);
                }
            }
            AstKind::TSInterfaceDeclaration(interface) => {
                let keys = interface.body.body.iter().filter_map(|it| match it {
                    TSSignature::TSPropertySignature(it) => Some(&it.key),
                    TSSignature::TSMethodSignature(it) => Some(&it.key),
                    _ => None,
                });
                let uses = interface.extends.iter().map(|it| indexed(it.span)).collect();
                self.add(interface.body.span, keys.collect(), uses);
            }
            _ => {}
        }
    }
}

fn in_python(text: &str, name: &str) -> Vec<Inheritance> {
    let parsed = crate::python::parse(text);
    let mut classes =
        Classes { text, name, members: Vec::new(), is_in_class_body: false, found: Vec::new() };
    classes.visit_body(parsed.suite());
    classes.found
}

struct Classes<'a> {
    text: &'a str,
    name: &'a str,
    /// Those of the innermost class so far.
    members: Vec<TextSize>,
    is_in_class_body: bool,
    found: Vec<Inheritance>,
}

impl<'a> Visitor<'a> for Classes<'_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let was_in_class_body = self.is_in_class_body;
        match statement {
            Stmt::ClassDef(class) => {
                let outer = std::mem::take(&mut self.members);
                self.is_in_class_body = true;
                self.visit_body(&class.body);
                let members = std::mem::replace(&mut self.members, outer);
                let bases: Vec<_> =
                    class.bases().iter().filter(|it| !it.is_starred_expr()).collect();
                if bases.len() > usize::from(members.is_empty()) {
                    let (mut new, mut asked) = ("[".to_owned(), Vec::new());
                    for base in bases {
                        new += &format!("{}.", &self.text[base.range()]);
                        asked.push(TextSize::of(&new));
                        new += &format!("{}, ", self.name);
                    }
                    // A statement of its own, since not every server reads a class's other arguments.
                    let start = size_of(class.start().into());
                    let indent = &self.text[TextRange::new(line_start(self.text, start), start)];
                    let probe = Edit::insert(start, format!("{new}]\n{indent}"));
                    self.found.push(Inheritance { members, probe, asked });
                }
            }
            Stmt::FunctionDef(function) => {
                self.members.extend(
                    (was_in_class_body && function.name.as_str() == self.name)
                        .then(|| size_of(function.name.start().into())),
                );
                self.is_in_class_body = false;
                walk_stmt(self, statement);
            }
            _ => walk_stmt(self, statement),
        }
        self.is_in_class_body = was_in_class_body;
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        let assigned = match expression {
            Expr::Name(it) if it.ctx == ExprContext::Store && self.is_in_class_body => {
                Some(it.range())
            }
            Expr::Attribute(it)
                if it.ctx == ExprContext::Store && &self.text[it.value.range()] == "self" =>
            {
                Some(it.attr.range())
            }
            _ => None,
        };
        self.members.extend(
            assigned.filter(|it| &self.text[*it] == self.name).map(|it| size_of(it.start().into())),
        );
        walk_expr(self, expression);
    }
}
