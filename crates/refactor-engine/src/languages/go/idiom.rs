//! How Go writes variables, and keeps the types of what is inlined.

use refactor_syntax::code::{
    Function, descendants, field, is_call, is_constant, is_path, member, projection,
};
use refactor_syntax::tree::{Node, children, range};

use super::{Go, effects, extract};
use crate::api::Result;
use crate::operations::code::{
    Context, Declared, Extracted, File, Idiom, Rewriting, Snippet, Value,
};
use crate::operations::extract::Selection;
use crate::workspace::{Origin, Plan};

impl Idiom for Go {
    fn declaration(&self, Declared { name, written_type, value, .. }: Declared) -> Snippet {
        match value {
            Some(value) => name + " := " + value,
            None => Snippet::from("var ") + name + " " + written_type.unwrap_or_default(),
        }
    }

    fn discarded(&self, value: Snippet, is_a_call: bool) -> Snippet {
        if is_a_call { value } else { Snippet::from("_ = ") + value }
    }

    fn nothing(&self) -> &'static str {
        "nil"
    }

    /// A constant stays one, since a variable would give it a type.
    fn variable<'t>(
        &self,
        context: &Context,
        file: &'t File,
        node: Node<'t>,
        name: &str,
    ) -> Result<Extracted<'t>> {
        let plain = file.plain_variable(self, node, name);
        if untyped(context, file, node)?.is_none_or(|it| it == "nil") {
            return Ok(plain);
        }
        Ok(Extracted {
            declaration: Snippet::from(format!("const {name} = ")) + file.value(node, &[]).text,
            ..plain
        })
    }

    fn function(&self, context: &Context, selection: &Selection, name: &str) -> Result<Plan> {
        extract::plan(context, selection, name)
    }

    /// `half(3)` must not become `3 / 2`.
    fn typed(
        &self,
        context: &Context,
        value: Value,
        (file, node): (&File, Node),
        (home, written): (&File, Node),
    ) -> Result<Value> {
        let is_needed = match untyped(context, file, node)? {
            _ if written.kind() == "parameter_list" => false,
            Some(own) => ![own, "any", "interface{}"].contains(&home.text(written)),
            None => may_hide_nil(context, (file, node), written)?,
        };
        if !is_needed {
            return Ok(value);
        }
        let name = home.copy(range(written), &[]);
        let name = if matches!(written.kind(), "pointer_type" | "function_type" | "channel_type") {
            name.bracketed()
        } else {
            name
        };
        Ok(Value::name(name + value.text.bracketed()))
    }

    fn receiver(
        &self,
        context: &Context,
        (_, method): (&File, &Function),
        (file, base): (&File, Node),
    ) -> Result<Option<Value>> {
        let (value, last) = (file.value(base, &[]), member(base).map_or(base, |it| it.1));
        let wants_a_pointer = method
            .receiver
            .and_then(|it| it.written_type)
            .is_some_and(|it| it.kind() == "pointer_type");
        let hover =
            if is_path(base) { context.hover(file, range(last).start())? } else { String::new() };
        Ok(Some(match effects::hovered_type(&hover).map(|it| it.starts_with('*')) {
            Some(false) if wants_a_pointer => value.behind("&"),
            Some(true) if !wants_a_pointer => value.behind("*"),
            _ => value,
        }))
    }

    /// A conversion goes where a variable beside it, or the function's result, gives the same type.
    fn tidy(&self, _: &Context, plan: &Plan) -> Result<Rewriting> {
        let mut rewriting = Rewriting::default();
        for (change, source) in plan.changes.iter().filter_map(|it| Some((it, it.after.as_ref()?)))
        {
            let file = File::of(source)?;
            for conversion in descendants(file.root())
                .filter(|it| matches!(it.kind(), "call_expression" | "type_conversion_expression"))
            {
                let is_ours = |it: &Node| {
                    let before = range(*it).start() - refactor_text::TextSize::new(1);
                    is_constant(*it)
                        && change.origins.at(before).is_some_and(|it| it.origin == Origin::Written)
                };
                let inner = field(conversion, "operand")
                    .or(field(conversion, "arguments").and_then(|it| it.named_child(0)));
                let Some(inner) = inner.filter(is_ours) else { continue };
                if is_settled(&file, conversion, inner) {
                    let value = file.value(inner, &[]);
                    let text = if file.needs_brackets(value.shape, conversion) {
                        value.text.bracketed()
                    } else {
                        value.text
                    };
                    rewriting.add(&file, [(range(conversion), text)]);
                }
            }
        }
        Ok(rewriting)
    }
}

/// Whether it is a pointer or the like that goes into an interface, which is not `nil` even if it is.
fn may_hide_nil(context: &Context, (file, node): (&File, Node), written: Node) -> Result<bool> {
    if !matches!(written.kind(), "type_identifier" | "qualified_type" | "interface_type")
        || !(is_call(node) || is_path(node))
        || node.kind() == "unary_expression"
    {
        return Ok(false);
    }
    let probe = Snippet::from("func() { probe__ := ") + file.value(node, &[]).text + " }";
    let hover = context.hover_after(file, vec![(range(node), probe)], "probe__")?;
    Ok(effects::hovered_type(&hover).is_some_and(|it| extract::is_a_reference(&it)))
}

fn is_settled(file: &File, conversion: Node, inner: Node) -> bool {
    let Some(parent) = conversion.parent() else { return false };
    let locals = file.locals(conversion);
    let is_a_variable = |it: Node| {
        let declared =
            locals.at(range(it)).and_then(|it| it.variable).map(|it| locals.variables[it].declared);
        declared.and_then(|it| file.node(it).parent()).is_some_and(|it| it.kind() != "const_spec")
    };
    let is_shift = field(parent, "operator").is_some_and(|it| matches!(it.kind(), "<<" | ">>"));
    let other = children(parent).into_iter().find(|it| *it != conversion);
    let function =
        refactor_syntax::code::function_around(conversion).and_then(|it| file.function(it));
    let written = conversion.named_child(0).map(|it| file.text(it).trim_matches(['(', ')']));
    match parent.kind() {
        "binary_expression" if is_shift => field(parent, "right") == Some(conversion),
        "binary_expression" => {
            other.is_some_and(|it| descendants(it).any(is_a_variable)) && inner.kind() != "nil"
        }
        "expression_list" if parent.parent().is_some_and(|it| it.kind() == "return_statement") => {
            function.is_some_and(|it| {
                file.results(&it)
                    .iter()
                    .any(|it| it.written_type.map(|it| file.text(it)) == written)
            })
        }
        _ => projection(conversion).is_none() && parent.kind() == "index_expression",
    }
}

/// The type that an untyped constant has by default. `None` for any other expression.
fn untyped(context: &Context, file: &File, node: Node) -> Result<Option<&'static str>> {
    let mut kinds = Vec::new();
    let mut open = vec![node];
    while let Some(part) = open.pop() {
        let hover =
            match member(part).map(|it| it.1).or(Some(part).filter(|it| it.kind() == "identifier"))
            {
                Some(name) if is_path(part) => context.hover(file, range(name).start())?,
                _ => String::new(),
            };
        let named = hover
            .lines()
            .find(|it| it.starts_with("const "))
            .and_then(|it| it.split_once(" untyped "));
        kinds.push(
            match named.map_or(part.kind(), |it| it.1.split(' ').next().unwrap_or_default()) {
                "binary_expression" | "unary_expression" | "parenthesized_expression"
                    if !is_call(part) =>
                {
                    let compares = field(part, "operator")
                        .is_some_and(|it| ["==", "!=", "<", ">", "<=", ">="].contains(&it.kind()));
                    open.extend(children(part));
                    if compares { "bool" } else { "" }
                }
                "int_literal" | "int" => "int",
                "float_literal" | "float" => "float64",
                "rune_literal" | "rune" => "rune",
                "interpreted_string_literal" | "raw_string_literal" | "string" => "string",
                "true" | "false" | "bool" => "bool",
                "nil" => "nil",
                _ => return Ok(None),
            },
        );
    }
    Ok(["bool", "string", "float64", "rune", "int", "nil"]
        .into_iter()
        .find(|it| kinds.contains(it)))
}
