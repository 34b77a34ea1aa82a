//! Shows ast-grep a [`Tree`], and a snippet as one of its patterns.

use std::borrow::Cow;
use std::collections::BTreeMap;

use ast_grep_core::matcher::{MatcherExt, PatternBuilder, PatternNode};
use ast_grep_core::meta_var::MetaVariable;
use ast_grep_core::source::{Edit, SgNode};
use ast_grep_core::{AstGrep, Doc, MatchStrictness, Pattern, PatternError, Position};

use super::snippet::Reading;
use super::tree::{Id, Tree};

/// A tree that can be searched.
pub(super) struct Searched(AstGrep<Document>);

/// One reading of a pattern. Each hole is a metavariable of its own, named by its index.
pub(super) struct Matcher {
    pattern: Pattern,
    /// For a `$$$A`, how many `$B` follow it. ast-grep would give `$$$A` nothing, so they are
    /// matched as part of it.
    followers: BTreeMap<usize, usize>,
    holes: usize,
    kind_id: u16,
}

impl Searched {
    pub fn new(tree: Tree) -> Self {
        Self(AstGrep::doc(Document(tree)))
    }

    pub fn tree(&self) -> &Tree {
        self.0.root().get_inner_node().tree
    }
}

impl Matcher {
    pub fn new(reading: &Reading, root: Id, holes: usize) -> Self {
        let mut followers = BTreeMap::new();
        let mut pattern = Pattern::from(Searched::new(reading.tree.clone()).0.root());
        pattern.node = pattern_node(reading, root, &mut followers);
        // The looser ones skip tokens, such as `async` or an `else` branch, which a rewrite would lose.
        let pattern = pattern.with_strictness(MatchStrictness::Cst);
        Self { pattern, followers, holes, kind_id: reading.tree.nodes[root].kind_id }
    }

    /// Each node that matches, with the nodes for each hole.
    pub fn matches<'a>(
        &'a self,
        searched: &'a Searched,
    ) -> impl Iterator<Item = (Id, Vec<Vec<Id>>)> {
        let nodes =
            searched.0.root().dfs().filter(|it| it.kind_id() == self.kind_id).collect::<Vec<_>>();
        nodes.into_iter().filter_map(|node| {
            let found = self.pattern.match_node(node)?;
            let captured = |hole: usize| {
                let (name, captures) = (hole.to_string(), found.get_env());
                let several = captures.get_multiple_matches(&name);
                captures
                    .get_match(&name)
                    .into_iter()
                    .chain(&several)
                    .map(|it| it.node_id())
                    .collect()
            };
            let mut holes: Vec<Vec<Id>> = (0..self.holes).map(captured).collect();
            for (&hole, &count) in &self.followers {
                for follower in (hole + 1..=hole + count).rev() {
                    holes[follower] = vec![holes[hole].pop()?];
                }
            }
            Some((found.node_id(), holes))
        })
    }
}

fn pattern_node(reading: &Reading, id: Id, followers: &mut BTreeMap<usize, usize>) -> PatternNode {
    let (tree, node) = (&reading.tree, &reading.tree.nodes[id]);
    if let Some((hole, is_many)) = reading.hole_at(id) {
        let meta_var = match is_many {
            true => MetaVariable::MultiCapture(hole.to_string()),
            false => MetaVariable::Capture(hole.to_string(), false),
        };
        return PatternNode::MetaVar { meta_var };
    }
    if node.children.is_empty() {
        let text = tree.text_of(id).to_owned();
        return PatternNode::Terminal { text, is_named: node.is_named, kind_id: node.kind_id };
    }
    let (mut children, mut rest) = (Vec::new(), &node.children[..]);
    while let [child, following @ ..] = rest {
        children.push(pattern_node(reading, *child, followers));
        rest = following;
        if let Some((hole, true)) = reading.hole_at(*child) {
            let is_single = |it: &&Id| matches!(reading.hole_at(**it), Some((_, false)));
            let (singles, after) = rest.split_at(rest.iter().take_while(is_single).count());
            if after.iter().all(|it| !tree.nodes[*it].is_named) {
                followers.insert(hole, singles.len());
                rest = after;
            }
        }
    }
    PatternNode::Internal { kind_id: node.kind_id, children }
}

#[derive(Clone)]
struct Document(Tree);

/// Patterns are built from nodes, so nothing is ever looked up by name.
#[derive(Clone)]
struct Nameless;

impl ast_grep_core::Language for Nameless {
    fn kind_to_id(&self, _: &str) -> u16 {
        0
    }

    fn field_to_id(&self, _: &str) -> Option<u16> {
        None
    }

    fn build_pattern(&self, _: &PatternBuilder) -> Result<Pattern, PatternError> {
        Err(PatternError::Parse("patterns are built from nodes".into()))
    }
}

impl Doc for Document {
    type Source = String;
    type Lang = Nameless;
    type Node<'r> = Cursor<'r>;

    fn get_lang(&self) -> &Nameless {
        &Nameless
    }

    fn get_source(&self) -> &String {
        &self.0.text
    }

    fn do_edit(&mut self, _: &Edit<String>) -> Result<(), String> {
        Err("the tree is only searched".into())
    }

    fn root_node(&self) -> Cursor<'_> {
        Cursor { tree: &self.0, id: 0 }
    }

    fn get_node_text<'a>(&'a self, node: &Cursor<'a>) -> Cow<'a, str> {
        self.0.text_of(node.id).into()
    }
}

#[derive(Clone, Copy)]
struct Cursor<'r> {
    tree: &'r Tree,
    id: Id,
}

impl<'r> SgNode<'r> for Cursor<'r> {
    fn parent(&self) -> Option<Self> {
        Some(Self { id: self.tree.parent(self.id)?, ..*self })
    }

    fn children(&self) -> impl ExactSizeIterator<Item = Self> {
        self.tree.children(self.id).iter().map(|id| Self { id: *id, tree: self.tree })
    }

    fn kind(&self) -> Cow<'_, str> {
        self.tree.kind(self.id).into()
    }

    fn kind_id(&self) -> u16 {
        self.tree.nodes[self.id].kind_id
    }

    fn node_id(&self) -> usize {
        self.id
    }

    fn range(&self) -> std::ops::Range<usize> {
        self.tree.range(self.id).into()
    }

    /// Matching needs offsets alone.
    fn start_pos(&self) -> Position {
        Position::new(0, 0, self.range().start)
    }

    fn end_pos(&self) -> Position {
        Position::new(0, 0, self.range().end)
    }

    fn is_named(&self) -> bool {
        self.tree.nodes[self.id].is_named
    }

    fn field(&self, _: &str) -> Option<Self> {
        None
    }

    fn field_children(&self, _: Option<u16>) -> impl Iterator<Item = Self> {
        std::iter::empty()
    }

    fn child_by_field_id(&self, _: u16) -> Option<Self> {
        None
    }
}
