//! Rust's macro calls, made readable as calls.

use super::{Parsed, descendants, field};
use crate::Language;
use crate::tree::{self, Node, Tree, children};

const AROUND: (&str, &str) = ("const _:()=[", "\n];");

/// Each level of macros is parsed once more.
const MOST_DEPTH: usize = 8;

/// A text with the same offsets, in which `vec![a; n]` reads `vec (a, n)`. `None` if it is the same.
pub(super) fn as_calls(text: &str, tree: &Tree) -> Option<String> {
    let mut changes = Vec::new();
    collect(text, tree.root_node(), 0, &mut changes);
    let mut bytes = (!changes.is_empty()).then(|| text.as_bytes().to_vec())?;
    changes.into_iter().for_each(|(at, new)| bytes[at] = new);
    String::from_utf8(bytes).ok()
}

fn collect(text: &str, root: Node, depth: usize, changes: &mut Vec<(usize, u8)>) {
    let calls = descendants(root).filter(|it| it.kind() == "macro_invocation");
    for call in calls.filter(|_| depth < MOST_DEPTH) {
        changes.extend(of_call(text, call, depth).into_iter().flatten());
    }
}

fn of_call(text: &str, call: Node, depth: usize) -> Option<Vec<(usize, u8)>> {
    let (bang, tokens) = (call.child(1)?, children(call).pop()?);
    let is_an_item = matches!(call.parent()?.kind(), "declaration_list" | "source_file");
    let is_a_value = !is_an_item && !super::is_field(call, &["type", "return_type", "pattern"]);
    if !is_a_value || call.has_error() || tokens.child(0)?.kind() == "{" {
        return None;
    }
    let (open, close) = (tokens.start_byte(), tokens.end_byte() - 1);
    let fragment = [AROUND.0, text.get(open + 1..close)?, AROUND.1].concat();
    let tree = tree::parse(Language::Rust, &fragment).ok()??;
    let root = Some(tree.root_node()).filter(|it| !it.has_error())?;
    let list = field(root.named_child(0)?, "value")?;
    let mut inner = Vec::new();
    let mut cursor = list.walk();
    let semicolons = list.children(&mut cursor).filter(|it| it.kind() == ";");
    inner.extend(semicolons.map(|it| (it.start_byte(), b',')));
    collect(&fragment, list, depth + 1, &mut inner);
    let inner = inner.into_iter().map(|(at, new)| (at + open + 1 - AROUND.0.len(), new));
    Some(inner.chain([(bang.start_byte(), b' '), (open, b'('), (close, b')')]).collect())
}

impl Parsed {
    /// The macro's name, if `call` is a macro's.
    pub fn macro_name(&self, call: Node) -> Option<&str> {
        let path = field(call, "function").or(field(call, "macro"))?;
        let is_a_macro = self.text.get(path.end_byte()..)?.trim_start().starts_with('!');
        is_a_macro.then(|| self.text(field(path, "name").unwrap_or(path)))
    }

    /// The macro call of which `node` is a whole argument.
    pub fn macro_around<'t>(&self, node: Node<'t>) -> Option<Node<'t>> {
        let list = node.parent().filter(|it| matches!(it.kind(), "arguments" | "token_tree"))?;
        list.parent().filter(|it| self.macro_name(*it).is_some())
    }

    /// The format string of a macro call: its first argument that is a string.
    pub fn format_string<'t>(&self, call: Node<'t>) -> Option<Node<'t>> {
        let skipped = match self.macro_name(call)?.trim_start_matches("debug_") {
            "vec" | "matches" | "concat" | "stringify" | "json" => return None,
            "assert_eq" | "assert_ne" => 2,
            _ => 0,
        };
        let mut arguments = children(children(call).pop()?).into_iter().skip(skipped);
        arguments.find(|it| it.kind().ends_with("string_literal"))
    }
}
