//! A Rust macro's call, read as a function's.

use super::lower::{Lowering, children, field};
use super::{CallForm, Callee, Code, Op};
use crate::Language;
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
        match self.arguments(tokens) {
            Some(arguments) => parts.extend(arguments),
            None => {
                self.flow.unread.push(self.range(tokens));
                self.tokens(tokens, &mut parts);
            }
        }
        let captured: Vec<_> = parts.iter().flat_map(captures).collect();
        parts.extend(captured);
        let (name, range) = (format!("{}!", self.text(name)), self.range(name));
        let callee = Callee { name, range, form: CallForm::Macro, is_positional: false };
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

/// The variables that a format string names, as in `"{total:>4}"`.
fn captures(argument: &Code) -> Vec<Code> {
    let Op::Literal(text) = &argument.op else { return Vec::new() };
    let text = text.replace("{{", "");
    let names = text.split('{').skip(1).filter_map(|it| it.split(['}', ':']).next());
    let names = names.filter(|it| !it.is_empty() && it.chars().all(refactor_text::is_word_char));
    names
        .map(|it| Code { op: Op::Name(it.into()), range: argument.range, parts: Vec::new() })
        .collect()
}
