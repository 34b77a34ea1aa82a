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

/// From `var name T`, `field name T` or `const name T = 1`.
pub(super) fn hovered_type(hover: &str) -> Option<String> {
    let (keyword, rest) = hover.lines().find(|it| !it.starts_with("```"))?.split_once(' ')?;
    let written = rest.split_once(' ')?.1.split(" //").next()?.split(" = ").next()?;
    let written =
        if written == "untyped float" { "float64" } else { written.trim_start_matches("untyped ") };
    (matches!(keyword, "var" | "field" | "const") && !written.contains("invalid type"))
        .then(|| written.to_owned())
}
