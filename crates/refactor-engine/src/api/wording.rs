//! Small pieces of messages.

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// An argument as a shell needs it written, for a command that a hint spells out.
pub(crate) fn quoted(argument: &str) -> String {
    shlex::try_quote(argument).map_or_else(|_| argument.escape_default().to_string(), Into::into)
}
