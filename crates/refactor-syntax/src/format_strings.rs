//! The placeholders of Rust's format strings.

use refactor_text::{TextRange, range_of};

/// The argument that a format string asks for: `{}`, `{0}`, `{name:>4}` or the `width$` in one.
pub struct Placeholder {
    /// Its name or number, which may be empty.
    pub range: TextRange,
    pub is_width: bool,
}

/// `start` is the offset of `text`.
pub fn placeholders(text: &str, start: usize) -> Vec<Placeholder> {
    let (mut found, mut done) = (Vec::new(), 0);
    while let Some(open) = text[done..].find('{').map(|it| done + it + 1) {
        let Some(close) = text[open..].find('}').map(|it| open + it) else { break };
        if text[open..].starts_with('{') || text[..open].ends_with("\\u{") {
            done = open + 1;
            continue;
        }
        let end = text[open..close].find(':').map_or(close, |it| open + it);
        found.push(Placeholder { range: range_of(start + open..start + end), is_width: false });
        for (dollar, _) in text[end..close].match_indices('$') {
            let before = &text[..end + dollar];
            let word = &before[before.trim_end_matches(refactor_text::is_word_char).len()..];
            let name = word.trim_start_matches(|it: char| it.is_ascii_digit());
            let range = range_of(start + before.len() - name.len()..start + before.len());
            found.push(Placeholder { range, is_width: true });
        }
        done = close;
    }
    found
}
