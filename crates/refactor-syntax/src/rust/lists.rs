//! The lists of arguments and parameters in a Rust file.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::SyntaxNode;
use refactor_text::TextRange;

use super::file::RustFile;
use super::macro_trees::Layer;
use super::tokens::Token;
use crate::lists::{List, ListParts};

impl RustFile {
    /// The list that `node` is. `None` if the parser did not read all of it, or if a macro's
    /// repetition makes its length unknown.
    pub(super) fn list(&self, node: &SyntaxNode, layer: &Layer, open: Token) -> Option<List> {
        let close = open.partner()?;
        let repeats = |it: Token| it.kind() == DOLLAR && it.next_if(L_PAREN).is_some();
        if open.children().any(repeats) || node.children().any(|it| it.kind() == ERROR) {
            return None;
        }
        let commas = node.children_with_tokens().filter(|it| it.kind() == COMMA);
        let commas = commas.map(|it| self.token_at(layer.in_file(it.text_range())?.start()));
        let (mut entries, mut opener) = (Vec::new(), open);
        for end in commas.chain([Some(close)]) {
            let end = end?;
            if opener.index + 1 == end.index {
                break;
            }
            let entry = opener.next()?.range().cover(end.previous()?.range());
            entries.push((entry, (end.kind() == COMMA).then(|| end.range())));
            opener = end;
        }
        let inside = TextRange::new(open.range().end(), close.start());
        let (text, comments, range) = (self.text(), &self.tokens.comments[..], open.tree_range());
        (entries.len() == node.children().count())
            .then(|| ListParts { text, comments, range, inside, entries }.list())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use refactor_text::compose;

    use super::*;
    use crate::lists::ListEntry;
    use crate::rust::{Edition, Use};

    /// The call with its arguments in `order`; `None` stands for a new one.
    fn reordered(call: &str, order: &[Option<usize>]) -> String {
        let text = format!("fn w() {{ {call} }}");
        let Use::Call(found) = RustFile::fixture(&text).use_at(9.into()) else {
            panic!("no call in {call:?}")
        };
        let entry =
            |it: &Option<usize>| it.map_or(ListEntry::New(vec!["0".into()]), ListEntry::Kept);
        let rewrite = found.list.rewrite(order.iter().map(entry).collect());
        let text = compose(&text, vec![rewrite]).unwrap().edits.apply(&text);
        assert_eq!(RustFile::errors(&text, Edition::CURRENT).unwrap(), [], "in {text:?}");
        text[9..text.len() - 2].to_owned()
    }

    #[test]
    fn comments_go_with_their_arguments() {
        let swapped = |call| reordered(call, &[Some(1), Some(0)]);
        assert_eq!(swapped("f(/* x */ a, b /* y */)"), "f(b /* y */, /* x */ a)");
        assert_eq!(
            swapped("f( // all\n  a, // x\n  // y\n  b\n)"),
            "f( // all\n  // y\n  b,\n  a // x\n)"
        );
        assert_eq!(swapped("f(a, // x\n  b)"), "f(b,\n  a // x\n  )");
        assert_eq!(swapped("f(a // x\n, b)"), "f(b, a // x\n)");
    }

    #[test]
    fn new_arguments_follow_the_layout() {
        assert_eq!(reordered("f()", &[None, None]), "f(0, 0)");
        assert_eq!(reordered("f(a,b)", &[Some(0), Some(1), None]), "f(a,b,0)");
        assert_eq!(
            reordered("f(\r\n\ta, // x\r\n)", &[Some(0), None]),
            "f(\r\n\ta, // x\r\n\t0,\r\n)"
        );
        assert_eq!(reordered("f(\n  a,\n)", &[]), "f()");
    }

    /// A call and its number of arguments. Line comments come only where each argument has a line.
    fn calls() -> impl Strategy<Value = (String, usize)> {
        let expression = prop::sample::select(vec![
            "1",
            "','",
            "g(a, b)",
            "|a, b| a < b",
            "h::<A, B>()",
            "r#\"),\"#",
            "S {\n        a,\n    }",
            "/* lead, */ é",
            "m![a, b]",
        ]);
        let arguments = prop::collection::vec((expression, 0..4_usize), 0..5);
        let separator = prop::sample::select(vec!["", " ", "  ", "\n    ", "\r\n\t"]);
        (arguments, separator, any::<bool>(), any::<bool>()).prop_map(
            |(arguments, separator, is_spread, has_last_comma)| {
                let (edge, mut call) = (if is_spread { separator } else { "" }, "f(".to_owned());
                for (at, (expression, comment)) in arguments.iter().enumerate() {
                    let comment = if edge.contains('\n') { *comment } else { 0 };
                    let lead = if comment == 1 { format!("// a){edge}") } else { String::new() };
                    let comma = if at + 1 < arguments.len() || has_last_comma { "," } else { "" };
                    let tail = ["", "", " // b, c", " /* d */"][comment];
                    let gap = if at == 0 { edge } else { separator };
                    call += &format!("{gap}{lead}{expression}{comma}{tail}");
                }
                (format!("{call}{})", edge.trim_end_matches([' ', '\t'])), arguments.len())
            },
        )
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_reorder_and_its_inverse_restore_the_bytes(
            (call, order) in calls().prop_flat_map(|(call, count)| {
                (Just(call), Just((0..count).map(Some).collect::<Vec<_>>()).prop_shuffle())
            })
        ) {
            let inverse: Vec<_> =
                (0..order.len()).map(|old| order.iter().position(|it| *it == Some(old))).collect();
            prop_assert_eq!(reordered(&reordered(&call, &order), &inverse), call);
        }

        #[test]
        fn an_addition_and_its_removal_restore_the_bytes((call, count) in calls(), at in 0..5_usize) {
            let at = at.min(count);
            let mut added: Vec<_> = (0..count).map(Some).collect();
            added.insert(at, None);
            let removed: Vec<_> = (0..=count).filter(|it| *it != at).map(Some).collect();
            prop_assert_eq!(reordered(&reordered(&call, &added), &removed), call);
        }
    }
}
