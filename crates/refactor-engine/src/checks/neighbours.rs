//! Adding or removing a declaration must not change how the text beside it parses: the kept token on
//! each side of an edit keeps its ancestors.
//!
//! ```text
//! const log = say                 const log = say
//! function spare() {}      ->     (function () {})()      now a call of `say`
//! (function () {})()
//! ```

use refactor_syntax::tree::{self, Node, Tree};
use refactor_text::{EditSet, TextSize, size_of};

use crate::api::{Error, ErrorKind, text};
use crate::workspace::{Change, Source};

/// The refusal, if the change regroups kept text. Trees with errors prove nothing.
pub(super) fn regrouped(change: &Change) -> Option<Error> {
    let (before, after, edits) = (change.before.as_ref()?, change.after.as_ref()?, &change.edits);
    let parse = |it: &Source| tree::parse(it.language?, &it.text).ok()?;
    let (old, new) = (parse(before)?, parse(after)?);
    let tokens = tokens(&old);
    let neighbours = edits.edits().iter().flat_map(|edit| {
        let previous =
            tokens.partition_point(|it| it.end_byte() <= usize::from(edit.range.start()));
        let next = tokens.partition_point(|it| it.start_byte() < usize::from(edit.range.end()));
        previous.checked_sub(1).into_iter().chain([next]).filter_map(|it| tokens.get(it))
    });
    let mut neighbours = neighbours.filter(|it| !keeps_ancestors(**it, &old, &new, edits));
    let offset = size_of(neighbours.next()?.start_byte());
    let message = format!("the code at {} would parse differently", before.place(offset));
    let hint = text![
        "first end the statements there, or give each its own line; if this is meant, use ",
        Command::Edit
    ];
    Some(Error::new(ErrorKind::Conflict, message, hint).at([before.site(offset)]))
}

/// In order, without comments.
fn tokens(tree: &Tree) -> Vec<Node<'_>> {
    let (mut found, mut due) = (Vec::new(), vec![tree.root_node()]);
    while let Some(node) = due.pop() {
        match node.child_count() {
            _ if node.is_extra() || node.byte_range().is_empty() => {}
            0 => found.push(node),
            _ => due.extend(node.children(&mut node.walk())),
        }
    }
    found.sort_by_key(Node::start_byte);
    found
}

/// From below the root down to the token at `offset`. A decorator wraps its declaration, and leaves
/// it where it is.
fn ancestors(tree: &Tree, offset: TextSize) -> Vec<Node<'_>> {
    let offset = usize::from(offset);
    let token = tree.root_node().descendant_for_byte_range(offset, offset + 1);
    let (mut chain, mut node) = (Vec::new(), tree.root_node());
    while let Some(token) = token.filter(|it| *it != node)
        && let Some(child) = node.child_with_descendant(token)
    {
        chain.extend((child.kind() != "decorated_definition").then_some(child));
        node = child;
    }
    chain
}

fn keeps_ancestors(token: Node, old: &Tree, new: &Tree, edits: &EditSet) -> bool {
    let kept = |node: Node| {
        let offset = size_of(node.start_byte());
        Some(edits.map(offset)).filter(|it| edits.unmap(*it) == Some(offset))
    };
    // Go's grammar has a token for the end of a line.
    let Some(offset) = kept(token).filter(|_| !token.kind().trim().is_empty()) else { return true };
    let (was, now) = (ancestors(old, size_of(token.start_byte())), ancestors(new, offset));
    // An import that loses a name rightly changes its shape.
    let is_import = |it: &Node| it.kind().contains("import") || it.kind() == "use_declaration";
    let is_the_same = |(was, now): (&Node, &Node)| {
        let opening = was.child(0).filter(|it| !it.is_named()).and_then(kept);
        let own = |at: TextSize| {
            now.children(&mut now.walk()).any(|it| it.start_byte() == usize::from(at))
        };
        was.kind() == now.kind() && (now.child_count() == 0 || opening.is_none_or(own))
    };
    was.first().into_iter().chain(now.first()).any(Node::has_error)
        || was.iter().any(is_import)
        || was.len() == now.len() && was.iter().zip(&now).all(is_the_same)
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::sync::Arc;

    use refactor_text::Edit;
    use serde_json::json;

    use super::*;
    use crate::tests::{Project, find};
    use crate::workspace::Origins;

    fn is_regrouped(name: &str, text: &str, old: &str, new: &str) -> bool {
        let source = |text: &str| {
            let path = Path::new("/r").join(name);
            Some(Arc::new(Source::new(Path::new("/r"), path, text.into(), Default::default())))
        };
        let range = find(text, old).unwrap();
        let insertion = new.strip_prefix(old).map(|rest| Edit::insert(range.end(), rest));
        let edits = EditSet::single(insertion.unwrap_or(Edit::replace(range, new)));
        let (before, after) = (source(text), source(&edits.apply(text)));
        regrouped(&Change { before, after, edits, origins: Origins::default() }).is_some()
    }

    #[test]
    fn lines_that_would_join_or_part_are_found() {
        let spare = "function spare() {}\n";
        assert!(is_regrouped("a.ts", &format!("let a = b\n{spare}(c)()\n"), spare, ""));
        assert!(is_regrouped("a.js", &format!("let a = b\n{spare}[c].map(d)\n"), spare, ""));
        assert!(is_regrouped("a.ts", "let a = 1;\n(c)()\n", "1;\n", "1;\nlet b = a\n"));
        assert!(is_regrouped("a.c", "void f() { if (a) b(); c(); }\n", "b(); ", ""));
        let body = "def f():\n    a = 1\n    g()\n";
        assert!(is_regrouped("a.py", body, "1\n", "1\ndef h():\n"));
    }

    #[test]
    fn ordinary_neighbours_are_not() {
        let spare = "function spare() {}\n";
        assert!(!is_regrouped("a.ts", &format!("let a = b;\n{spare}(c)()\n"), spare, ""));
        assert!(!is_regrouped("a.py", "x = 1\ndef f(): pass\n", "1\n", "1\n@cache\n"));
        assert!(!is_regrouped("a.py", "class A:\n    a = 1\n    b = 2\n", "a = 1\n    ", ""));
        assert!(!is_regrouped("a.rs", "use a::{b, c};\n", "{b, c}", "c"));
        assert!(!is_regrouped("a.go", "package a\n\nvar b int\nvar c int\n", "var c int\n", ""));
    }

    #[test]
    fn insert_and_delete_are_held_to_it() {
        let project = Project::of("if ready: mode = 1; start()\n");
        let insert = json!({"op": "insert", "after": "mode", "text": "level = 2\n"});
        project.run(insert).assert_refused(ErrorKind::Conflict, 5, "a.py:1");
    }
}
