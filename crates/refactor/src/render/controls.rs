//! Makes control characters visible, so that a file or its name cannot drive a terminal.

use std::fmt::Write;

/// In the form that JSON uses, so JSON stays valid. Tabs and line ends are kept.
pub fn escaped(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let is_unsafe = match character {
            '\n' | '\t' => false,
            '\r' => characters.peek() != Some(&'\n'),
            // These reorder the text around them.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
            other => other.is_control(),
        };
        if is_unsafe {
            let _ = write!(shown, "\\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tabs_and_line_ends_stay_raw() {
        assert_eq!(
            escaped("é\t\x1b[2J\x07\r\u{9b}\x7f\u{202e}\r\n"),
            "é\t\\u001b[2J\\u0007\\u000d\\u009b\\u007f\\u202e\r\n"
        );
    }
}
