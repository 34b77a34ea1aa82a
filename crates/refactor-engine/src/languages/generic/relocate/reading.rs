//! What the languages' readers share: walking a tree, telling free names from local ones, and
//! giving each statement its comments.

use std::collections::{HashMap, HashSet};

use refactor_syntax::NameRole;
use refactor_syntax::tree::{self, Node, Tree};
pub(crate) use refactor_syntax::tree::{ancestors, children, range};
use refactor_text::{TextRange, line_start};

use super::layout::whole_lines;
use super::module::{Import, Item, Use};
use crate::api::{Error, ErrorKind, Result};
use crate::workspace::Source;

/// The scope that a declaration puts its name in.
pub(crate) enum Scope {
    Module,
    Local(TextRange),
    /// A member's, or none.
    Other,
}

#[derive(Default)]
pub(crate) struct Names {
    pub uses: Vec<Use>,
    pub all: HashSet<String>,
    /// Those that are declared in the module's scope, in order.
    declared: Vec<(String, TextRange)>,
}

pub(crate) fn parse(source: &Source) -> Result<Tree> {
    let tree = source.language.map(|it| tree::parse(it, &source.text)).transpose();
    tree.map_err(|it| source.past_limit(it))?.flatten().ok_or_else(|| {
        let message = format!("{} cannot be read as code", source.name);
        Error::new(ErrorKind::Unsupported, message, "change that file by hand first")
    })
}

pub(crate) fn text<'a>(source: &'a Source, node: Node) -> &'a str {
    source.text.get(node.byte_range()).unwrap_or_default()
}

pub(crate) fn has_token(node: Node, token: &str) -> bool {
    node.children(&mut node.walk()).any(|it| it.kind() == token)
}

/// Whether `node` lies in that field of `outer`.
pub(crate) fn is_in(node: Node, outer: Node, field: &str) -> bool {
    outer.child_by_field_name(field).is_some_and(|it| range(it).contains_range(range(node)))
}

/// The nodes of these kinds in `root`, in order.
pub(crate) fn descendants<'t>(root: Node<'t>, kinds: &[&str]) -> Vec<Node<'t>> {
    let (mut found, mut cursor) = (Vec::new(), root.walk());
    loop {
        let node = cursor.node();
        found.extend((node.is_named() && kinds.contains(&node.kind())).then_some(node));
        if cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return found;
            }
        }
    }
}

/// A use of `node` with its members, and the whole expression. `accesses` are the kinds of node that
/// take a member, each with the field that holds it.
pub(crate) fn with_members<'t>(
    source: &Source,
    node: Node<'t>,
    accesses: &[(&str, &str)],
) -> (Use, Node<'t>) {
    let mut used = Use { name: text(source, node).into(), range: range(node), ..Use::default() };
    let mut whole = node;
    while let Some(parent) = whole.parent()
        && let Some((_, field)) = accesses.iter().find(|it| it.0 == parent.kind())
        && let Some(member) = parent.child_by_field_name(field).filter(|it| *it != whole)
    {
        used.members.push((text(source, member).into(), range(member)));
        whole = parent;
    }
    (used, whole)
}

impl Names {
    /// `scope` is asked about each name that may declare something, and `describe` about each free one.
    pub fn read<'t>(
        source: &Source,
        tree: &'t Tree,
        imports: &[Import],
        scope: impl Fn(Node<'t>, NameRole) -> Option<Scope>,
        describe: impl Fn(Node<'t>) -> Use,
    ) -> Result<Self> {
        let found = source.language.map(|it| tree::names_in(it, &source.text, &[source.whole()]));
        let found = found.transpose().map_err(|it| source.past_limit(it))?.flatten();
        let (mut names, mut locals, mut used) =
            (Self::default(), HashMap::<_, Vec<_>>::new(), Vec::new());
        let node_at = |at: TextRange| {
            tree.root_node().named_descendant_for_byte_range(at.start().into(), at.end().into())
        };
        for (at, role) in found.into_iter().flatten().filter(|it| it.1 != NameRole::Member) {
            let is_imported = |it: &Import| !it.entries.is_empty() && it.range.contains_range(at);
            let name = &source.text[at];
            let Some(node) = node_at(at).filter(|_| !imports.iter().any(is_imported)) else {
                continue;
            };
            match (role != NameRole::Use).then(|| scope(node, role)).flatten() {
                Some(Scope::Other) => continue,
                Some(Scope::Module) => names.declared.push((name.to_owned(), at)),
                Some(Scope::Local(seen)) => locals.entry(name).or_default().push(seen),
                None => used.push((name, node)),
            }
            names.all.insert(name.to_owned());
        }
        let is_local = |name: &str, node: Node| {
            locals.get(name).is_some_and(|it| it.iter().any(|it| it.contains_range(range(node))))
        };
        let free = used.into_iter().filter(|(name, node)| !is_local(name, *node));
        names.uses = free.map(|it| describe(it.1)).collect();
        names.all.extend(imports.iter().flat_map(|it| &it.entries).map(|it| it.local.clone()));
        Ok(names)
    }

    /// The top-level statement `node`.
    pub fn item(&self, source: &Source, node: Node) -> Item {
        let own = range(node);
        let first = self.declared.partition_point(|it| it.1.start() < own.start());
        let names = self.declared[first..].iter().take_while(|it| own.contains_range(it.1));
        Item {
            range: with_comments(source, node),
            start: own.start(),
            names: names.cloned().collect(),
            gap: 1,
            ..Item::default()
        }
    }
}

/// The lines of a statement, and of the comments that touch it from above.
pub(crate) fn with_comments(source: &Source, node: Node) -> TextRange {
    let mut top = node;
    while let Some(above) = top.prev_named_sibling()
        && above.kind() == "comment"
        && above.end_position().row + 1 == top.start_position().row
        && line_start(&source.text, range(above).start()) == range(above).start()
    {
        top = above;
    }
    let comments = TextRange::new(range(top).start(), range(node).start());
    let is_the_files =
        top.prev_named_sibling().is_none() && is_about_the_file(&source.text[comments]);
    let start = if is_the_files { comments.end() } else { comments.start() };
    whole_lines(&source.text, TextRange::new(start, range(node).end().min(source.whole().end())))
}

fn is_about_the_file(comments: &str) -> bool {
    const MARKS: &[&str] =
        &["#!", "coding:", "coding=", "@ts-nocheck", "<reference", "eslint-disable ", "@flow"];
    is_licence(comments) || MARKS.iter().any(|it| comments.contains(it))
}

fn is_licence(comments: &str) -> bool {
    let comments = comments.to_lowercase();
    ["copyright", "spdx-", "license"].iter().any(|it| comments.contains(it))
}

/// The first block of comments with a blank line after it, if it is a licence. A new file repeats it.
pub(crate) fn licence(source: &Source) -> Result<String> {
    let tree = parse(source)?;
    let first = tree.root_node().named_child(0);
    let block = std::iter::successors(first, |above| {
        above
            .next_named_sibling()
            .filter(|it| it.start_position().row == above.end_position().row + 1)
    });
    let comments =
        block.take_while(|it| it.kind() == "comment").map(|it| text(source, it).trim_end());
    let lines: String =
        comments.filter(|it| !it.starts_with("#!")).map(|it| format!("{it}\n")).collect();
    Ok(if is_licence(&lines) { lines } else { String::new() })
}
