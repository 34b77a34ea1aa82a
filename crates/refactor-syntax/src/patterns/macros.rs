//! Reads the text of a Rust macro as code, as far as it is code.

use refactor_text::{TextRange, range_of};
use tree_sitter::Node as Parsed;

use super::tree::{Id, Layer, Tree};
use crate::Language;

type Wrapper = (&'static str, &'static str);

const ARGUMENTS: Wrapper = ("const _:()=[", "\n];");
const STATEMENTS: Wrapper = ("fn w(){", "\n}");
const TYPE: Wrapper = ("type W=", "\n;");
const PATTERN: Wrapper = ("fn w(){match 0{", "\n=>0}}");

/// Each level of macros is parsed once more.
const MOST_DEPTH: usize = 32;

/// What a macro's own syntax puts between pieces of Rust, as in `json!({ "a": f(1) })`.
const SEPARATORS: [&str; 5] = [",", ";", "=>", ":", "="];

impl Tree {
    /// Adds `child` if it is the arguments of a macro's call, or what a macro expands to.
    pub fn add_macro_text(&mut self, node: Parsed, child: Parsed, id: Id, layer: Layer) -> bool {
        if child.kind() != "token_tree" || !matches!(node.kind(), "macro_invocation" | "macro_rule")
        {
            return false;
        }
        let name = node.child_by_field_name("macro").map(|it| self.range_of(it, layer));
        let name = name.map_or("", |it| &self.text[it]);
        if name == "stringify" {
            let string = self.push(child, Some(id), layer);
            self.unread.push(self.range(string));
        } else {
            let takes_a_pattern = name.ends_with("matches");
            self.add_group(child, id, layer, takes_a_pattern);
        }
        true
    }

    fn add_group(&mut self, group: Parsed, parent: Id, layer: Layer, takes_a_pattern: bool) {
        let all: Vec<_> = group.children(&mut group.walk()).collect();
        let is_closing = |it: &Parsed| matches!(it.kind(), ")" | "]" | "}");
        let open = all.iter().position(|it| matches!(it.kind(), "(" | "[" | "{"));
        let (Some(open), Some(close)) = (open, all.iter().rposition(is_closing)) else {
            return self.add(group, Some(parent), layer);
        };
        let (id, tokens) =
            (self.push(group, Some(parent), layer), &all[open + 1..close.max(open + 1)]);
        all[..=open].iter().for_each(|it| self.add(*it, Some(id), layer));
        if takes_a_pattern || !self.add_code(tokens, id, layer, &[ARGUMENTS, STATEMENTS]) {
            let is_separator = |it: &Parsed| {
                it.kind() == "," || !takes_a_pattern && SEPARATORS.contains(&it.kind())
            };
            for (index, part) in tokens.split_inclusive(is_separator).enumerate() {
                let (code, separator) =
                    part.split_at(part.len() - usize::from(part.last().is_some_and(is_separator)));
                // A logger's `%value`.
                let (sigil, code) = code.split_at(usize::from(
                    code.first().is_some_and(|it| matches!(it.kind(), "%" | "?")),
                ));
                sigil.iter().for_each(|it| self.add(*it, Some(id), layer));
                let wrappers: &[_] =
                    if takes_a_pattern && index == 1 { &[PATTERN] } else { &[ARGUMENTS, TYPE] };
                if !self.add_code(code, id, layer, wrappers) {
                    self.add_tokens(code, id, layer);
                }
                let kept = separator.iter().filter(|it| it.kind() != ",");
                kept.for_each(|it| self.add(*it, Some(id), layer));
            }
        }
        all[close.max(open + 1)..].iter().for_each(|it| self.add(*it, Some(id), layer));
    }

    fn add_tokens(&mut self, tokens: &[Parsed], parent: Id, layer: Layer) {
        self.unread.extend(self.span(tokens, layer));
        for token in tokens {
            match token.kind() {
                "token_tree" | "token_repetition" => {
                    self.add_group(*token, parent, Layer { depth: layer.depth + 1, ..layer }, false)
                }
                _ => self.add(*token, Some(parent), layer),
            }
        }
    }

    fn span(&self, tokens: &[Parsed], layer: Layer) -> Option<TextRange> {
        Some(self.range_of(*tokens.first()?, layer).cover(self.range_of(*tokens.last()?, layer)))
    }

    /// Adds the nodes that the tokens make in the first of `wrappers` that they fit.
    fn add_code(
        &mut self,
        tokens: &[Parsed],
        parent: Id,
        layer: Layer,
        wrappers: &[Wrapper],
    ) -> bool {
        let Some(range) = self.span(tokens, layer) else { return true };
        for (before, after) in wrappers.iter().filter(|_| layer.depth < MOST_DEPTH) {
            let text = [before, &self.text[range], after].concat();
            let Ok(Some(parsed)) = crate::tree::parse(Language::Rust, &text) else { continue };
            if parsed.root_node().has_error() {
                continue;
            }
            let inside = range_of(before.len()..text.len() - after.len());
            let shift = usize::from(range.start()) as isize - before.len() as isize;
            let mut due = vec![parsed.root_node()];
            while let Some(node) = due.pop() {
                let own = range_of(node.byte_range());
                // A line comment may take in the wrapper's line break.
                if inside.contains_range(own) || node.is_extra() {
                    if node.kind() != "," {
                        self.add(node, Some(parent), Layer { shift, depth: layer.depth + 1 });
                    }
                } else if own.intersect(inside).is_some() {
                    due.extend(node.children(&mut node.walk()).collect::<Vec<_>>().iter().rev());
                }
            }
            return true;
        }
        false
    }
}
