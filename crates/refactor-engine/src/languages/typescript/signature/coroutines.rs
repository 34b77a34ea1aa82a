//! `async` functions and `await`.

use refactor_syntax::tree::Node;
use refactor_text::{Edit, Piece, Rewrite};

use super::declarations::declared;
use crate::operations::signature::{Coroutines, File, Function, ancestors, field, holder, range};

pub(super) struct Async;

fn token<'a>(node: Node<'a>, kinds: &[&str]) -> Option<Node<'a>> {
    node.children(&mut node.walk()).find(|it| kinds.contains(&it.kind()))
}

/// Whether the function is one that an outline lists, and not a closure inside another.
fn is_outermost(function: Node) -> bool {
    let is_a_function = |it: Node| {
        field(it, "body").is_some() && field(it, "parameters").or(field(it, "parameter")).is_some()
    };
    !ancestors(function).any(is_a_function)
}

impl Coroutines for Async {
    fn is_async(&self, name: Node) -> bool {
        declared(name).and_then(|it| token(it, &["async"])).is_some()
    }

    fn make_async(
        &self,
        file: &File,
        name: Node,
        function: &Function,
    ) -> Result<Vec<Rewrite>, &'static str> {
        let node = declared(name).ok_or("is not declared with a list of parameters")?;
        if file.text(name) == "constructor" || token(node, &["get", "set"]).is_some() {
            return Err("is called by the language, which would not await it");
        } else if token(node, &["*"]).is_some() {
            return Err("is a generator, whose callers would need `for await`");
        }
        let result = function.returns.and_then(|it| field(file.node(it), "name"));
        if result.is_some_and(|it| matches!(file.text(it), "Promise" | "PromiseLike")) {
            return Err("returns a promise already, so its callers need no change");
        }
        let first = if node.kind() == "method_definition" { name } else { node };
        let keyword = function.body.map(|_| Edit::insert(range(first).start(), "async ").into());
        let promise = function.returns.map(|range| Rewrite {
            range,
            pieces: vec!["Promise<".into(), Piece::Source(range), ">".into()],
        });
        Ok(keyword.into_iter().chain(promise).collect())
    }

    fn expects_an_awaitable(&self, file: &File, call: Node) -> bool {
        let member =
            holder(call, "member_expression", "object").and_then(|it| field(it, "property"));
        member.is_some_and(|it| matches!(file.text(it), "then" | "catch" | "finally"))
    }

    fn can_await(&self, call: Node, becomes_async: bool) -> bool {
        let is_a_scope = |it: &Node| {
            it.kind().contains("function")
                || matches!(it.kind(), "method_definition" | "class_body" | "formal_parameters")
        };
        ancestors(call).find(is_a_scope).is_some_and(|it| {
            token(it, &["async"]).is_some()
                || becomes_async && field(it, "body").is_some() && is_outermost(it)
        })
    }

    fn binds_tighter(&self, call: Node) -> bool {
        let is_a_base =
            holder(call, "binary_expression", "left").and_then(|it| token(it, &["**"])).is_some();
        let postfix = [
            ("member_expression", "object"),
            ("subscript_expression", "object"),
            ("call_expression", "function"),
        ];
        is_a_base
            || call.parent().is_some_and(|it| it.kind() == "non_null_expression")
            || postfix.iter().any(|(kind, name)| holder(call, kind, name).is_some())
    }
}
