//! What stands in for the toy language's server: Python's functions, variables and `from` imports,
//! resolved by lexical scope. Of two declarations in one scope, the later counts.

use std::sync::Arc;

use refactor_syntax::{Language, NameRole, tree};
use refactor_text::{TextRange, range_of};

use crate::semantics::{Found, Name, Session, Support};
use crate::workspace::{Source, View};

#[derive(Clone)]
pub(super) struct Token {
    pub name: Name,
    /// The function around it, or the file.
    pub scope: TextRange,
    /// The module that it is imported from.
    module: Option<String>,
    /// How many arguments it takes or is given.
    pub arity: Option<usize>,
}

pub(super) fn tokens(source: &Arc<Source>) -> Vec<Token> {
    let (text, python) = (&*source.text, Language::Python);
    let tree = tree::parse(python, text).unwrap().unwrap();
    let token = |(range, role): (TextRange, NameRole)| {
        let (start, end) = (range.start().into(), range.end().into());
        let node = tree.root_node().descendant_for_byte_range(start, end)?;
        let above = || std::iter::successors(node.parent(), |it| it.parent());
        let module = above().find_map(|it| it.child_by_field_name("module_name"));
        if module.is_some() && role != NameRole::Import {
            return None;
        }
        let function = above().skip(1).find(|it| it.kind() == "function_definition");
        let list = |field| node.parent()?.child_by_field_name(field);
        let (source, support) = (source.clone(), Support::Resolved);
        Some(Token {
            scope: function.map_or(source.whole(), |it| range_of(it.byte_range())),
            module: module.map(|it| text[it.byte_range()].to_owned()),
            arity: list("parameters").or(list("arguments")).map(|it| it.named_child_count()),
            name: Name { source, range, role, support, is_qualified: false },
        })
    };
    let names = tree::names_in(python, text, &[source.whole()]).unwrap().unwrap();
    names.into_iter().filter_map(token).collect()
}

impl Token {
    /// The tokens of its file that bring its name into some scope.
    pub fn providers(&self) -> impl Iterator<Item = Self> {
        let all = tokens(&self.name.source).into_iter();
        all.filter(|it| it.name.provides() && it.name.text() == self.name.text())
    }

    pub fn declaration(&self, session: &Session, view: &View) -> Option<Self> {
        let visible = self.providers().filter(|it| it.scope.contains_range(self.name.range));
        let innermost = visible.max_by_key(|it| std::cmp::Reverse(it.scope.len()));
        let provider = innermost.filter(|_| self.name.role != NameRole::Member)?;
        let Some(module) = &provider.module else { return Some(provider) };
        let source = session.open(view, format!("{module}.py").as_ref()).ok()?;
        let is_it =
            |it: &Self| it.name.role == NameRole::Declaration && it.name.text() == self.name.text();
        tokens(&source).into_iter().rfind(is_it)
    }

    pub fn found(self) -> Found {
        Found::Inside(self.name.source, self.name.range)
    }
}
