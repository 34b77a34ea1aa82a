//! From a node to its place, its children and its ancestors.

use refactor_text::{TextRange, range_of};
use tree_sitter::Node;

pub fn range(node: Node) -> TextRange {
    range_of(node.byte_range())
}

/// The named children, without comments.
pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|it| !it.is_extra()).collect()
}

/// From the parent up to the root.
pub fn ancestors(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.parent(), Node::parent)
}
