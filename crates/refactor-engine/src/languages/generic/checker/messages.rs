//! One line of a checker's output: `path:line:column: error: text`, in the dialects that checkers write.

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Message<'a> {
    pub path: &'a str,
    /// From 1.
    pub line: u32,
    pub column: u32,
    pub is_error: bool,
    pub code: Option<&'a str>,
    pub text: &'a str,
}

pub(super) fn parse(line: &str) -> Option<Message<'_>> {
    let line = line.trim_start();
    line.match_indices([':', '(']).find_map(|(at, _)| {
        let (row, rest) = number(&line[at + 1..])?;
        let (column, rest) = rest.strip_prefix([':', ',']).and_then(number).unwrap_or((1, rest));
        let rest = ["): ", ": ", " - "].iter().find_map(|it| rest.strip_prefix(it))?;
        let (label, text) = rest.split_once([':', ']']).unwrap_or(("", rest));
        let (severity, code) = label
            .trim_start_matches("fatal ")
            .split_once([' ', '['])
            .unwrap_or((label.trim_start_matches("fatal "), ""));
        let is_labelled = matches!(severity, "error" | "warning" | "note" | "info" | "information");
        Some(Message {
            // `go vet` puts its own name first.
            path: line[..at].rsplit(": ").next()?,
            line: row,
            column,
            is_error: severity == "error" || !is_labelled,
            code: Some(code).filter(|it| is_labelled && !it.is_empty()),
            text: if is_labelled { text.trim_start() } else { rest },
        })
    })
}

/// Drops the sequences that colour a terminal's text.
pub(super) fn without_colours(output: &str) -> String {
    let mut pieces = output.split("\x1b[");
    let first = pieces.next().unwrap_or_default();
    let rest =
        pieces.map(|it| it.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |it| it.1));
    std::iter::once(first).chain(rest).collect()
}

fn number(text: &str) -> Option<(u32, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_checkers_dialect_is_read() {
        let read = |line| {
            parse(line).map(|it| (it.path, it.line, it.column, it.is_error, it.code, it.text))
        };
        assert_eq!(
            read("a(b)/c.ts(3,7): error TS2304: No x."),
            Some(("a(b)/c.ts", 3, 7, true, Some("TS2304"), "No x."))
        );
        assert_eq!(
            read("a.py:3:7: error[unknown] No `x`"),
            Some(("a.py", 3, 7, true, Some("unknown"), "No `x`"))
        );
        assert_eq!(read("  /a.py:3:7 - warning: x"), Some(("/a.py", 3, 7, false, None, "x")));
        assert_eq!(
            read("vet: ./a.go:3:7: undefined: x"),
            Some(("./a.go", 3, 7, true, None, "undefined: x"))
        );
        assert_eq!(read("a.c:3: fatal error: x"), Some(("a.c", 3, 1, true, None, "x")));
        assert_eq!(read("In file included from a.c:3:"), None);
    }

    #[test]
    fn colours_are_dropped() {
        assert_eq!(without_colours("\x1b[01m\x1b[Ka.c:2:\x1b[m\x1b[K error"), "a.c:2: error");
    }
}
