//! A text as a row of tokens, with each node of its tree as a run of them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use crate::tree::{self, Node};
use crate::{Language, PastLimit};

/// Enough to tell declarations apart, and it keeps the cost of nested patterns linear.
const MAX_NAME_BYTES: usize = 128;

pub(super) struct Token {
    pub range: Range<usize>,
    /// A hash of the kinds and declared names of the nodes above.
    pub ancestors: u64,
    /// The kind of a name or a literal. Other tokens do not move alone.
    pub kind: Option<u64>,
}

/// The first and last tokens are empty and mark the ends, so that all space lies between two.
pub(super) struct Tokens<'a> {
    pub text: &'a str,
    pub list: Vec<Token>,
    /// Indices into `list`. A node and its only child count once.
    pub nodes: Vec<Range<usize>>,
}

impl<'a> Tokens<'a> {
    pub fn of(language: Option<Language>, text: &'a str) -> Result<Self, PastLimit> {
        let mut this = Self { text, list: Vec::new(), nodes: Vec::new() };
        this.push_plain(0..0);
        match language.map(|it| tree::parse(it, text)).transpose()?.flatten() {
            Some(tree) => this.push_tree(tree.root_node()),
            None => this.push_words(),
        }
        this.push_plain(text.len()..text.len());
        Ok(this)
    }

    pub fn text_of(&self, index: usize) -> &'a str {
        &self.text[self.list[index].range.clone()]
    }

    pub fn bytes_of(&self, run: &Range<usize>) -> Range<usize> {
        self.list[run.start].range.start..self.list[run.end - 1].range.end
    }

    /// What lies between this token and the one before it.
    pub fn gap_before(&self, index: usize) -> &'a str {
        match (index.checked_sub(1), self.list.get(index)) {
            (Some(previous), Some(it)) => &self.text[self.list[previous].range.end..it.range.start],
            _ => "",
        }
    }

    fn push_plain(&mut self, range: Range<usize>) {
        self.list.push(Token { range, ancestors: 0, kind: None });
    }

    fn push_words(&mut self) {
        let is_word = |it: char| it.is_alphanumeric() || it == '_';
        let mut chars = self.text.char_indices().peekable();
        while let Some((start, first)) = chars.next() {
            while chars.next_if(|it| is_word(first) && is_word(it.1)).is_some() {}
            if !first.is_whitespace() {
                self.push_plain(start..chars.peek().map_or(self.text.len(), |it| it.0));
            }
        }
    }

    fn push_tree(&mut self, root: Node) {
        let (mut cursor, mut ancestors) = (root.walk(), 0);
        // For each node above the cursor, its first token and its own ancestors.
        let mut above = Vec::new();
        loop {
            let node = cursor.node();
            if !is_one_token(node.kind()) && cursor.goto_first_child() {
                above.push((self.list.len(), ancestors));
                ancestors = hash((ancestors, node.kind_id(), declared_name(node, self.text)));
                continue;
            }
            if node != root {
                self.push_leaf(node, ancestors);
            }
            while !cursor.goto_next_sibling() {
                let Some((first, outer)) = above.pop() else { return };
                cursor.goto_parent();
                ancestors = outer;
                let run = first..self.list.len();
                if run.len() > 1 && self.nodes.last() != Some(&run) {
                    self.nodes.push(run);
                }
            }
        }
    }

    fn push_leaf(&mut self, node: Node, ancestors: u64) {
        let range = node.start_byte()..node.end_byte().min(self.text.len());
        let text = self.text.get(range.clone()).unwrap_or_default();
        // Some grammars make a token of a line break.
        if text.is_empty() || !node.is_named() && text.trim().is_empty() {
            return;
        }
        let kind = (node.is_named() && !node.is_extra()).then(|| hash(node.kind()));
        self.nodes.push(self.list.len()..self.list.len() + 1);
        self.list.push(Token { range, ancestors, kind });
    }
}

/// These have children, which are only parts of a token or leave some of it out.
fn is_one_token(kind: &str) -> bool {
    kind.ends_with("comment")
        || kind.ends_with("string_literal")
        || matches!(kind, "string_content" | "char_literal" | "boolean_literal" | "lifetime")
}

fn declared_name<'a>(node: Node, text: &'a str) -> Option<&'a [u8]> {
    let name = match node.kind() {
        "impl_item" => node.child_by_field_name("type"),
        "let_declaration" => node.child_by_field_name("pattern"),
        "assignment" | "short_var_declaration" => node.child_by_field_name("left"),
        "function_definition" if node.child_by_field_name("name").is_none() => {
            std::iter::successors(Some(node), |it| it.child_by_field_name("declarator")).last()
        }
        _ => node.child_by_field_name("name"),
    }?;
    text.as_bytes().get(name.start_byte()..name.end_byte().min(name.start_byte() + MAX_NAME_BYTES))
}

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The hash of any run of values, in constant time.
pub(super) struct RollingHash(Vec<u64>);

impl RollingHash {
    const BASE: u64 = 0x9e37_79b9_7f4a_7c15;

    pub fn new(values: impl Iterator<Item = u64>) -> Self {
        let sums = values.scan(0u64, |sum, it| {
            *sum = sum.wrapping_mul(Self::BASE).wrapping_add(it);
            Some(*sum)
        });
        Self(std::iter::once(0).chain(sums).collect())
    }

    pub fn of(&self, run: &Range<usize>) -> u64 {
        let shift = Self::BASE.wrapping_pow(run.len() as u32);
        self.0[run.end].wrapping_sub(self.0[run.start].wrapping_mul(shift))
    }
}
