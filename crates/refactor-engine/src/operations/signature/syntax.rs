//! Functions and their uses in terms that the languages share, and the trees that they are read from.

use std::sync::Arc;

use refactor_syntax::lists::{List, ListParts};
use refactor_syntax::tree::{self, Node, Tree};
pub(crate) use refactor_syntax::tree::{ancestors, children, range};
use refactor_text::{TextRange, range_of};

use crate::api::Result;
use crate::workspace::Source;

/// How a call passes a parameter. A list has them in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Passing {
    Positional,
    Either,
    /// `*args`, `...rest`
    Rest,
    Keyword,
    /// `**options`
    Keywords,
}

impl Passing {
    pub fn has_position(self) -> bool {
        self < Self::Rest
    }

    pub fn has_keyword(self) -> bool {
        matches!(self, Self::Either | Self::Keyword)
    }

    pub fn is_variadic(self) -> bool {
        matches!(self, Self::Rest | Self::Keywords)
    }
}

/// What evaluating an expression may do, as far as its syntax tells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Literal,
    /// `a`, `a.b.c`
    Path,
    /// It has a call in it.
    Calls,
    Other,
}

pub(crate) struct Parameter {
    /// `None` for a pattern, and where only the type is written.
    pub name: Option<String>,
    /// The name or the pattern.
    pub binding: TextRange,
    /// What stands before its type.
    pub head: TextRange,
    /// Its index in the list.
    pub entry: usize,
    /// In `a, b int`, both have the same one.
    pub written_type: Option<TextRange>,
    pub default: Option<TextRange>,
    pub is_optional: bool,
    pub passing: Passing,
}

pub(crate) struct Function {
    pub list: List,
    pub parameters: Vec<Parameter>,
    /// How many entries stand for the receiver, as `self` does.
    pub leading: usize,
    /// Whether a call through its type passes the receiver first.
    pub has_receiver: bool,
    pub returns: Option<TextRange>,
    pub body: Option<TextRange>,
    /// Where a statement can be put first.
    pub first_statement: Option<TextRange>,
    pub docs: Option<TextRange>,
    /// The names of those that may call it in a way of their own.
    pub decorators: Vec<TextRange>,
    /// Why its parameters cannot be changed.
    pub obstacle: Option<&'static str>,
}

pub(crate) struct Class {
    pub name: TextRange,
    pub constructor: Option<TextRange>,
    /// What its methods call to make another of their own class, such as `cls`.
    pub own_calls: Vec<TextRange>,
    /// What they call to run the base's constructor.
    pub base_calls: Vec<TextRange>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Given {
    Positional,
    Keyword(String),
    /// `*values`
    Spread,
    /// `**options`
    Keywords,
}

pub(crate) struct Argument {
    pub given: Given,
    /// Without its keyword.
    pub value: TextRange,
    pub form: Form,
    /// It needs parentheses unless it stands alone, as a generator does.
    pub is_bare: bool,
}

/// Whether a call's first argument is the receiver.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Receiver {
    Bound,
    Passed,
    /// If the function has one, and this name is a type's.
    IfType(TextRange),
    /// If the function has one.
    IfAny,
}

pub(crate) struct Call {
    pub list: List,
    pub arguments: Vec<Argument>,
    /// How many of them are not passed on, where another function makes the call: two in
    /// `assertRaises(Error, function, 1)`.
    pub leading: usize,
    pub receiver: Receiver,
    pub is_super: bool,
    /// The language lets it leave out any argument.
    pub may_omit: bool,
}

/// A function that is not called where it is named.
pub(crate) struct Value {
    pub range: TextRange,
    pub receiver: Receiver,
    /// Another function that calls it would do as well: nothing compares it or keeps it.
    pub is_replaceable: bool,
    pub is_delimited: bool,
}

pub(crate) enum Use {
    /// An import, a comment, or anything else that does not depend on the parameters.
    Name,
    /// It gets this other name.
    Alias(TextRange),
    /// Other files get it under names of their choice.
    Exported,
    /// It is the base of the class with this name.
    Base(TextRange),
    Call(Call),
    Value(Value),
    Unclear(&'static str),
}

pub(crate) struct File {
    pub source: Arc<Source>,
    tree: Tree,
}

impl File {
    /// `None` without a grammar.
    pub fn parse(source: &Arc<Source>) -> Result<Option<Self>> {
        let tree = source.language.map(|it| tree::parse(it, &source.text)).transpose();
        let tree = tree.map_err(|it| source.past_limit(it))?.flatten();
        Ok(tree.map(|tree| Self { source: source.clone(), tree }))
    }

    /// The same file with only `code` in its tree. `None` if that does not parse.
    pub fn only(&self, code: TextRange) -> Result<Option<Self>> {
        let source = self.source.clone();
        let text = "\n".repeat(code.start().into()) + &source.text[code];
        let tree = source.language.map(|it| tree::parse(it, &text)).transpose();
        let tree = tree.map_err(|it| source.past_limit(it))?.flatten();
        Ok(tree.filter(|it| !it.root_node().has_error()).map(|tree| Self { source, tree }))
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    /// The innermost named node around `range`.
    pub fn node(&self, range: TextRange) -> Node<'_> {
        let root = self.root();
        root.named_descendant_for_byte_range(range.start().into(), range.end().into())
            .unwrap_or(root)
    }

    pub fn text(&self, node: Node) -> &str {
        self.source.text.get(node.byte_range()).unwrap_or_default()
    }

    /// `node` is the list with its parentheses, or its only entry without any.
    pub fn list(&self, node: Node, entries: &[TextRange]) -> Option<List> {
        let (mut comments, mut commas, mut open) = (Vec::new(), Vec::new(), vec![node]);
        while let Some(next) = open.pop() {
            let before = entries.partition_point(|it| it.start() <= range(next).start());
            match next.kind() {
                _ if entries[..before].last().is_some_and(|it| it.contains_range(range(next))) => {}
                "," => commas.push(range(next)),
                "comment" => comments.push(range(next)),
                _ => open.extend(next.children(&mut next.walk()).collect::<Vec<_>>().iter().rev()),
            }
        }
        let (whole, mut commas) = (range(node), commas.into_iter());
        let inside = match self.text(node).starts_with('(') {
            true => range_of(node.start_byte() + 1..node.end_byte().max(node.start_byte() + 2) - 1),
            false => whole,
        };
        let entries = entries.iter().map(|it| (*it, commas.next())).collect();
        let parts = ListParts {
            text: &self.source.text,
            comments: &comments,
            range: whole,
            inside,
            entries,
        };
        (!node.has_error()).then(|| parts.list())
    }
}

/// The node and all named ones in it, in order.
pub(crate) fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut open = vec![node];
    std::iter::from_fn(move || {
        let next = open.pop()?;
        open.extend(children(next).into_iter().rev());
        Some(next)
    })
}

pub(crate) fn field<'a>(node: Node<'a>, name: &str) -> Option<Node<'a>> {
    node.child_by_field_name(name)
}

/// The parent, if it is of this kind and has `node` in this field.
pub(crate) fn holder<'a>(node: Node<'a>, kind: &str, name: &str) -> Option<Node<'a>> {
    node.parent().filter(|it| it.kind() == kind && field(*it, name) == Some(node))
}
