//! How a function enters a class, and leaves one.

use refactor_syntax::lists::ListEntry;
use refactor_syntax::tree::Node;
use refactor_text::{Edit, Piece, Rewrite, TextRange, TextSize, indentation, line_ending};

use super::has_types;
use crate::languages::generic::relocate::layout::{blank_lines, whole_lines};
use crate::languages::generic::relocate::reading::has_token;
use crate::operations::signature::{
    Freed, Function, Members, Obstacle, Subject, ancestors, children, descendants, field, previous,
    range, reindent,
};

pub(super) struct Classes;

/// What has a `this` of its own.
const SCOPES: &[&str] = &[
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "method_definition",
    "class_body",
];

/// What may ask whether a value is there.
const TESTS: &[&str] = &[
    "if_statement",
    "while_statement",
    "ternary_expression",
    "binary_expression",
    "unary_expression",
];

/// The declaration of that name, with its `export`.
fn whole(name: Node<'_>) -> Node<'_> {
    let declaration = name.parent().unwrap_or(name);
    declaration.parent().filter(|it| it.kind() == "export_statement").unwrap_or(declaration)
}

fn scope(node: Node<'_>) -> Option<Node<'_>> {
    ancestors(node).find(|it| SCOPES.contains(&it.kind()))
}

/// The function's own `this` and `super`.
fn receivers(function: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    descendants(function).filter(move |it| {
        matches!(it.kind(), "this" | "super" | "this_type") && scope(*it) == Some(function)
    })
}

/// `async` and `*`, each with what follows it in a member.
fn modifiers(function: Node) -> [&'static str; 2] {
    [("async", "async "), ("*", "*")]
        .map(|(token, text)| if has_token(function, token) { text } else { "" })
}

impl Members for Classes {
    fn receiver(&self) -> Option<&'static str> {
        Some("this")
    }

    fn is_owner(&self, written_type: &str, owner: &str) -> bool {
        written_type == owner
    }

    fn has_receiver(&self, name: Node, _: &Function) -> bool {
        name.parent().is_some_and(|it| !has_token(it, "static"))
    }

    fn is_tested(&self, used: Node) -> bool {
        let outer = ancestors(used).find(|it| it.kind() != "parenthesized_expression");
        outer.is_some_and(|it| {
            TESTS.contains(&it.kind())
                || children(it).iter().any(|it| it.kind() == "optional_chain")
        })
    }

    fn join(&self, subject: Subject, uses: &[TextRange]) -> Result<Vec<Rewrite>, Obstacle> {
        let Subject { file, name, function, has_receiver, .. } = subject;
        let (text, own, end) = (&*file.source.text, whole(name), line_ending(&file.source.text));
        let declaration = name.parent().filter(|it| it.kind().ends_with("function_declaration"));
        let declaration = declaration
            .filter(|_| !has_token(own, "default"))
            .ok_or("is not a named `function`")?;
        let class = previous(own).map(|it| field(it, "declaration").unwrap_or(it));
        let body = class
            .and_then(|it| field(it, "body"))
            .filter(|it| it.kind() == "class_body")
            .ok_or("would join a type that is no class")?;
        if receivers(declaration).next().is_some() {
            return Err("has a `this` already");
        } else if uses.iter().any(|it| scope(file.node(*it)) != Some(declaration)) {
            return Err("uses its receiver in a `function` that has a `this` of its own");
        }
        let inner = body
            .named_child(0)
            .map(|it| indentation(text, range(it).start()))
            .filter(|it| !it.is_empty());
        let outer = function.first_statement.map(|it| indentation(text, it.start()));
        let unit = inner.or(outer.filter(|it| !it.is_empty())).unwrap_or("  ");
        let close = range(body).end() - TextSize::new(1);
        let (last, after) =
            (TextSize::of(text[..close.into()].trim_end()), whole_lines(text, range(body)).end());
        let first = after + TextSize::of(&text[after.into()..])
            - TextSize::of(text[after.into()..].trim_start());
        if !text[TextRange::new(range(body).end(), after)].trim().is_empty() {
            return Err("would join a class whose last line has more on it");
        }
        let gap = if body.named_child_count() == 0 { end.to_owned() } else { end.repeat(2) };
        let lines = whole_lines(text, TextRange::new(first, range(own).end()));
        let mut rewrites = reindent(file, lines, ["", unit]);
        let [is_async, star] = modifiers(declaration);
        let head = format!("{}{is_async}{star}", if has_receiver { "" } else { "static " });
        rewrites.extend([
            Edit::replace(TextRange::new(last, lines.start()), gap).into(),
            Edit::replace(TextRange::new(range(own).start(), range(name).start()), head).into(),
            Edit::insert(range(own).end(), format!("{end}}}")).into(),
        ]);
        let rest = (1..function.list.entries().len()).map(ListEntry::Kept);
        rewrites.extend(has_receiver.then(|| function.list.rewrite(rest.collect())));
        Ok(rewrites)
    }

    fn leave(&self, subject: Subject, parameter: &str) -> Result<Freed, Obstacle> {
        let Subject { file, name, function, owner, has_receiver } = subject;
        let (text, end) = (&*file.source.text, line_ending(&file.source.text));
        let own = name
            .parent()
            .filter(|it| it.kind() == "method_definition")
            .ok_or("is not written as a method")?;
        let body =
            own.parent().filter(|it| it.kind() == "class_body").ok_or("is not in a class")?;
        let class =
            body.parent().filter(|it| field(*it, "name").is_some()).ok_or("is not in a class")?;
        let top = whole(body);
        let found = Vec::from_iter(receivers(own));
        if top.parent().is_none_or(|it| it.kind() != "program") {
            return Err("is in a class that is not at the top level");
        } else if !function.decorators.is_empty() || function.leading > 0 {
            return Err("has a decorator or a `this` parameter");
        } else if has_receiver && field(class, "type_parameters").is_some() {
            return Err("is of a class that has type parameters");
        } else if found.iter().any(|it| it.kind() != "this" || !has_receiver) {
            return Err("uses `super`, or `this` for its class");
        } else if descendants(own).any(|it| it.kind() == "private_property_identifier") {
            return Err("uses a name with `#`, which only its class can");
        }
        let lines = whole_lines(text, function.docs.unwrap_or(range(own)).cover(range(own)));
        let rest = TextRange::new(lines.end().min(range(top).end()), range(top).end());
        let indent = indentation(text, range(own).start());
        if rest.is_empty()
            || indent.is_empty()
            || lines.start() + TextSize::of(indent) != function.docs.unwrap_or(range(own)).start()
            || own.prev_sibling().is_some_and(|it| {
                it.kind() != "comment" && it.end_position().row == own.start_position().row
            })
            || !text[TextRange::new(range(own).end(), lines.end())].trim().is_empty()
        {
            return Err("shares a line with other code");
        }
        let mut rewrites = reindent(file, lines, [indent, ""]);
        let [is_async, star] = modifiers(own);
        let export = if top == class { "" } else { "export " };
        let head = format!("{export}{is_async}function{star} ");
        rewrites.push(
            Edit::replace(TextRange::new(range(own).start(), range(name).start()), head).into(),
        );
        let written =
            if has_types(file) { format!("{parameter}: {owner}") } else { parameter.into() };
        let entries = [ListEntry::New(vec![Piece::Text(written)])].into_iter();
        let entries = entries.chain((0..function.list.entries().len()).map(ListEntry::Kept));
        rewrites.extend(has_receiver.then(|| function.list.rewrite(entries.collect())));
        let code = TextSize::of(text[..lines.start().into()].trim_end());
        let is_first = children(body).first() == Some(&own);
        let blank = TextSize::of(if is_first { blank_lines(text, rest.start()).1 } else { "" });
        let rest = TextRange::new((rest.start() + blank).min(rest.end()), rest.end());
        let method = TextRange::new(lines.start(), range(own).end());
        let pieces = vec![
            end.into(),
            Piece::Source(rest),
            Piece::Text(end.repeat(2)),
            Piece::Source(method),
        ];
        rewrites.push(Rewrite { range: TextRange::new(code, rest.end()), pieces });
        Ok(Freed { rewrites, receivers: found.into_iter().map(range).collect() })
    }

    fn through_type(&self, _: Subject, _: Vec<Piece>) -> Option<Vec<Piece>> {
        None
    }
}
