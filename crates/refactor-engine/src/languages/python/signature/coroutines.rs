//! `async def` and `await`.

use refactor_syntax::tree::Node;
use refactor_text::{Edit, Rewrite};

use super::declarations::decorators;
use crate::operations::signature::{
    Coroutines, File, Function, ancestors, descendants, field, holder, range,
};

/// The decorators that treat a coroutine as they treat a function.
const INDIFFERENT: [&str; 6] =
    ["staticmethod", "classmethod", "abstractmethod", "overload", "override", "final"];

pub(super) struct Async;

fn is_async(definition: Node) -> bool {
    definition.child(0).is_some_and(|it| it.kind() == "async")
}

/// The innermost code that runs later than the code around it.
fn scope(node: Node<'_>) -> Option<Node<'_>> {
    ancestors(node).find(|it| match it.kind() {
        "function_definition" => {
            field(*it, "body").is_some_and(|it| range(it).contains_range(range(node)))
        }
        kind => matches!(kind, "lambda" | "generator_expression" | "class_definition"),
    })
}

impl Coroutines for Async {
    fn is_async(&self, name: Node) -> bool {
        name.parent().is_some_and(is_async)
    }

    fn make_async(
        &self,
        file: &File,
        name: Node,
        _: &Function,
    ) -> Result<Vec<Rewrite>, &'static str> {
        let definition =
            holder(name, "function_definition", "name").ok_or("is not declared with `def`")?;
        if file.text(name).starts_with("__") && file.text(name).ends_with("__") {
            Err("is called by the language, which would not await it")
        } else if descendants(definition)
            .any(|it| it.kind() == "yield" && scope(it) == Some(definition))
        {
            Err("is a generator, whose callers would need `async for`")
        } else if decorators(definition).iter().any(|it| !INDIFFERENT.contains(&file.text(*it))) {
            Err("has a decorator, which would be given a coroutine in place of the result")
        } else {
            Ok(vec![Edit::insert(range(definition).start(), "async ").into()])
        }
    }

    fn expects_an_awaitable(&self, _: &File, call: Node) -> bool {
        call.parent().is_some_and(|it| it.kind() == "await")
    }

    fn can_await(&self, call: Node, becomes_async: bool) -> bool {
        scope(call)
            .is_some_and(|it| it.kind() == "function_definition" && (becomes_async || is_async(it)))
    }

    fn binds_tighter(&self, call: Node) -> bool {
        [("attribute", "object"), ("subscript", "value"), ("call", "function")]
            .iter()
            .any(|(kind, name)| holder(call, kind, name).is_some())
    }
}
