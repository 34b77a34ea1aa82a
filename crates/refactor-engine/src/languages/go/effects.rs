//! What a call of Go's library may do.

use refactor_syntax::flow::Holds;
use refactor_text::Position;

use crate::semantics::{CallEffect, header_at};
use crate::workspace::Source;

/// The built-in functions that the language defines to have effects. The rest are conversions and
/// queries.
const ACTING: [&str; 11] = [
    "append", "clear", "close", "copy", "delete", "make", "new", "panic", "print", "println",
    "recover",
];

pub(super) fn library_call(name: &str, source: &Source, at: Position) -> CallEffect {
    if source.path.ends_with("builtin/builtin.go") && !ACTING.contains(&name) {
        return CallEffect { is_constant: !matches!(name, "len" | "cap"), ..CallEffect::PURE };
    }
    let receiver = header_at(source, at).and_then(|it| it.0.receiver);
    let changes_receiver = receiver.is_some_and(|it| it.holds == Holds::Pointer);
    CallEffect { changes_receiver, ..CallEffect::UNKNOWN }
}

/// From `var name T`.
pub(super) fn hovered_type(hover: &str) -> Option<String> {
    let line = hover.lines().find_map(|it| it.strip_prefix("var "))?;
    Some(line.split_once(' ')?.1.to_owned())
}
