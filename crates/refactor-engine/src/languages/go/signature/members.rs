//! How a function gains a receiver, and loses it.

use refactor_syntax::lists::ListEntry;
use refactor_syntax::tree::Node;
use refactor_text::{Piece, Rewrite, TextRange};

use super::RULES;
use crate::operations::signature::{
    Form, Freed, Function, Members, Obstacle, Subject, children, field, parenthesized, range,
};

pub(super) struct Methods;

/// The type of its receiver, or of the parameter that is to be that.
fn receiver_type(subject: Subject<'_>) -> &str {
    let own =
        subject.name.parent().and_then(|it| field(field(it, "receiver")?.named_child(0)?, "type"));
    let written = own.map(range).or_else(|| subject.function.parameters.first()?.written_type);
    written.map_or("", |it| &subject.file.source.text[it])
}

impl Members for Methods {
    fn receiver(&self) -> Option<&'static str> {
        None
    }

    fn is_owner(&self, written_type: &str, owner: &str) -> bool {
        written_type.trim_start_matches('*').rsplit('.').next() == Some(owner)
            && !written_type.contains(['[', ' '])
    }

    fn has_receiver(&self, _: Node, _: &Function) -> bool {
        true
    }

    fn join(&self, subject: Subject, _: &[TextRange]) -> Result<Vec<Rewrite>, Obstacle> {
        let Subject { name, function, has_receiver, .. } = subject;
        let Some(first) = function.parameters.first().filter(|_| has_receiver) else {
            return Err("has no parameter of that type to be its receiver");
        };
        if name.parent().is_some_and(|it| field(it, "type_parameters").is_some()) {
            return Err("has type parameters, which a method cannot have");
        }
        // Of `a, b *Stack`, the type stays with `b`.
        let written_type = match function.list.entry(0) == first.binding {
            true => receiver_type(subject).into(),
            false => Piece::Source(first.written_type.unwrap_or_default()),
        };
        let head = [
            "(".into(),
            Piece::Source(first.binding),
            " ".into(),
            written_type,
            ") ".into(),
            Piece::Source(range(name)),
        ];
        let list =
            function.list.rewrite((1..function.parameters.len()).map(ListEntry::Kept).collect());
        Ok(vec![Rewrite {
            range: range(name).cover(list.range),
            pieces: [head.to_vec(), list.pieces].concat(),
        }])
    }

    fn leave(&self, subject: Subject, _: &str) -> Result<Freed, Obstacle> {
        let Subject { name, function, .. } = subject;
        let list = name.parent().and_then(|it| field(it, "receiver")).ok_or("has no receiver")?;
        let receiver = *children(list).first().ok_or("has no receiver")?;
        if receiver_type(subject).contains('[') {
            return Err("is of a type that has type parameters");
        }
        // Parameters have names all or none.
        let lead = match (field(receiver, "name"), function.parameters.first().map(|it| &it.name)) {
            (None, Some(Some(_))) => "_ ",
            (Some(_), Some(None)) => return Err("names its receiver, and not its parameters"),
            _ => "",
        };
        let first = ListEntry::New(vec![lead.into(), Piece::Source(range(receiver))]);
        let rest = (0..function.parameters.len()).map(ListEntry::Kept);
        let new = function.list.rewrite([first].into_iter().chain(rest).collect());
        let pieces = [vec![Piece::Source(range(name))], new.pieces].concat();
        Ok(Freed {
            rewrites: vec![Rewrite { range: range(list).cover(new.range), pieces }],
            receivers: Vec::new(),
        })
    }

    fn through_type(&self, subject: Subject, owner: Vec<Piece>) -> Option<Vec<Piece>> {
        let is_pointer = receiver_type(subject).starts_with('*');
        Some(parenthesized(
            is_pointer.then(|| "*".into()).into_iter().chain(owner).collect(),
            is_pointer,
        ))
    }

    fn as_receiver<'t>(&self, argument: Node<'t>) -> Node<'t> {
        let is_an_address = field(argument, "operator").is_some_and(|it| it.kind() == "&");
        field(argument, "operand")
            .filter(|it| is_an_address && RULES.form(*it) == Form::Path)
            .unwrap_or(argument)
    }

    fn as_argument(&self, subject: Subject, receiver: Node, found: Option<&str>) -> &'static str {
        let found = found.filter(|_| RULES.form(receiver) == Form::Path);
        match (receiver_type(subject).starts_with('*'), found.map(|it| it.starts_with('*'))) {
            (true, Some(false)) => "&",
            (false, Some(true)) => "*",
            _ => "",
        }
    }
}
