//! A Rust macro's call, read as a function's.

use std::ops::Range;

use refactor_text::is_word_char;

use super::lower::{Lowering, children, field, has};
use super::{CallForm, Callee, Code, Op};
use crate::Language;
use crate::format_strings::{Placeholder, placeholders};
use crate::tree::{self, Node};

/// What the arguments are parsed in: as a list, or as `value; length`.
const AROUND: (&str, &str) = ("const _:()=[", "\n];");

/// Each level of macros is parsed once more, so only this much text is.
const MOST_BYTES: usize = 1 << 16;

impl Lowering<'_> {
    pub fn macro_call(&mut self, node: Node) -> Option<Code> {
        let (path, tokens) = (field(node, &["macro"])?, *children(node).last()?);
        let name = field(path, &["name"]).unwrap_or(path);
        let mut parts = vec![self.nothing(node)];
        let arguments = self.arguments(tokens);
        let is_plain = arguments.is_some() && !has(tokens, "=");
        match arguments {
            Some(arguments) => parts.extend(arguments),
            None => {
                self.flow.unread.push(self.range(tokens));
                self.tokens(tokens, &mut parts);
            }
        }
        let mut parts = with_captures(parts, is_plain);
        for (index, part) in parts.iter_mut().enumerate().skip(1) {
            if may_skip(self.text(name), index - 1) {
                let guarded = self.guarded("macro", node, self.nothing(node), part.clone());
                *part = Code { range: part.range, ..guarded };
            }
        }
        let (name, range) = (format!("{}!", self.text(name)), self.range(name));
        let callee = Callee {
            name,
            range,
            form: CallForm::Macro,
            is_positional: false,
            keywords: Vec::new(),
        };
        Some(self.make(Op::Call(callee), node, parts))
    }

    fn arguments(&mut self, tokens: Node) -> Option<Vec<Code>> {
        let whole = self.text(tokens);
        let inside =
            whole.get(1..whole.len().checked_sub(1)?).filter(|it| it.len() < MOST_BYTES)?;
        let text = [AROUND.0, inside, AROUND.1].concat();
        let tree = tree::parse(Language::Rust, &text).ok()??;
        let root = Some(tree.root_node()).filter(|it| !it.has_error())?;
        let list = field(root.named_child(0)?, &["value"])?;
        let shift = self.shift + tokens.start_byte() as isize + 1 - AROUND.0.len() as isize;
        let (depth, owner) = (self.depth + 1, self.owner.clone());
        let mut inner = Lowering { text: &text, shift, flow: &mut *self.flow, depth, owner };
        // `name = value` is a named argument here.
        let value =
            |it| field(it, &["right"]).filter(|_| Node::kind(&it) == "assignment_expression");
        Some(inner.all(children(list).into_iter().map(|it| value(it).unwrap_or(it)).collect()))
    }

    /// Of arguments that are no expressions, only the tokens are known.
    fn tokens(&self, node: Node, parts: &mut Vec<Code>) {
        for child in node.children(&mut node.walk()).filter(|it| !it.is_extra()) {
            let text = || self.text(child).to_owned();
            match child.kind() {
                "token_tree" => self.tokens(child, parts),
                "identifier" | "self" => parts.push(self.make(Op::Name(text()), child, Vec::new())),
                _ => parts.push(self.make(Op::Literal(text()), child, Vec::new())),
            }
        }
    }
}

/// The arguments, with the variables that format strings name. Where each argument has one
/// placeholder, `"{a} {}", b` is read as `"{} {}", a, b`.
fn with_captures(mut parts: Vec<Code>, is_plain: bool) -> Vec<Code> {
    for index in (0..parts.len()).rev() {
        let (Op::Literal(text), range) = (parts[index].op.clone(), parts[index].range) else {
            continue;
        };
        let all = placeholders(&text, 0);
        let is_a_name = |it: &&Placeholder| {
            let name = &text[it.range];
            name.starts_with(|it: char| !it.is_ascii_digit()) && name.chars().all(is_word_char)
        };
        let unnamed = all.iter().filter(|it| it.range.is_empty() && !it.is_width).count();
        let is_in_order = is_plain
            && unnamed == parts.len() - index - 1
            && all.iter().all(|it| !it.is_width && (it.range.is_empty() || is_a_name(&it)));
        for (turn, placeholder) in all.iter().enumerate().filter(|it| is_a_name(&it.1)) {
            let name =
                Code { op: Op::Name(text[placeholder.range].into()), range, parts: Vec::new() };
            parts.insert(if is_in_order { index + 1 + turn } else { parts.len() }, name);
        }
        if is_in_order {
            let mut bare = text.clone();
            all.iter().rev().for_each(|it| bare.replace_range(Range::<usize>::from(it.range), ""));
            parts[index].op = Op::Literal(bare);
        }
    }
    parts
}

/// Whether a well-known macro may leave the argument at `index` unevaluated.
pub(crate) fn may_skip(name: &str, index: usize) -> bool {
    match name {
        "assert" | "ensure" => index > 0,
        "assert_eq" | "assert_ne" => index > 1,
        "trace" | "debug" | "info" | "warn" | "error" | "log" => true,
        name => name.starts_with("debug_assert"),
    }
}
