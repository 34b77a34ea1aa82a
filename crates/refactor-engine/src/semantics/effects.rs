//! The facts about calls and types that the `behaviour` check asks for.

use refactor_syntax::flow::{Exit, Flow, Function};
use refactor_text::Position;

use crate::workspace::Source;

/// Whether doing something shows. Ordered from harmless to not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    /// Shown to have none.
    None,
    /// Most likely none. What rests on that is `partial`.
    Presumed,
    Possible,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct CallEffect {
    pub effect: Effect,
    /// For a macro: whether it may change the variables that it is given.
    pub changes_receiver: bool,
    /// Whether its result depends on its arguments alone.
    pub is_constant: bool,
    /// Whether each call gives a new object, which can then be changed.
    pub allocates: bool,
    /// How a macro may leave the function that calls it.
    pub exit: Option<Exit>,
}

impl CallEffect {
    pub const UNKNOWN: Self = Self {
        effect: Effect::Possible,
        changes_receiver: true,
        is_constant: false,
        allocates: true,
        exit: None,
    };
    pub const PURE: Self = Self {
        effect: Effect::None,
        changes_receiver: false,
        is_constant: true,
        allocates: false,
        exit: None,
    };

    /// For a call that may be either.
    pub fn or(self, other: Self) -> Self {
        Self {
            effect: self.effect.max(other.effect),
            changes_receiver: self.changes_receiver || other.changes_receiver,
            is_constant: self.is_constant && other.is_constant,
            allocates: self.allocates || other.allocates,
            exit: self.exit.or(other.exit),
        }
    }
}

/// How many lines a function's header may have.
const HEADER_LINES: usize = 12;

/// The header of the function that is named at `at`, and its text. A library's files are large,
/// so the rest is not parsed.
pub(crate) fn header_at(source: &Source, at: Position) -> Option<(Function, String)> {
    let start = source.lines().line(&source.text, at.line)?.start();
    let mut header = String::new();
    for line in source.text[start.into()..].lines().take(HEADER_LINES) {
        header += line;
        header.push('\n');
        if line.trim_end().ends_with(['{', '}', ';']) {
            break;
        }
    }
    let text = if header.trim_end().ends_with('{') { header + "}\n" } else { header };
    let flow = Flow::of(source.language?, &text).ok()??;
    Some((flow.functions.into_iter().find(|it| !it.is_nested)?, text))
}
