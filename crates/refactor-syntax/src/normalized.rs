//! A text without its BOM and with LF for CRLF, so that no parser has to know of either.

use std::borrow::Cow;

use refactor_text::{BOM, TextRange, TextSize, size_of};

pub(crate) struct Normalized<'a> {
    pub text: Cow<'a, str>,
    bom: usize,
    /// The line feeds of `text` that stood for CRLF.
    shortened: Vec<usize>,
}

impl<'a> Normalized<'a> {
    pub fn of(original: &'a str) -> Self {
        let bare = original.strip_prefix(BOM).unwrap_or(original);
        let found = memchr::memmem::find_iter(bare.as_bytes(), "\r\n");
        let shortened: Vec<_> = found.enumerate().map(|(earlier, at)| at - earlier).collect();
        let text =
            if shortened.is_empty() { bare.into() } else { bare.replace("\r\n", "\n").into() };
        Self { text, bom: original.len() - bare.len(), shortened }
    }

    /// Whatever a parser said, the result lies inside the original and splits no character.
    pub fn original(&self, range: TextRange) -> TextRange {
        let restore = |offset: TextSize| {
            let at = self.text.floor_char_boundary(offset.into());
            size_of(self.bom + at + self.shortened.partition_point(|feed| *feed < at))
        };
        TextRange::new(restore(range.start()), restore(range.end()))
    }
}

/// The line that holds `at`, without its line feed.
pub(crate) fn line_at(text: &str, at: usize) -> std::ops::Range<usize> {
    let at = text.floor_char_boundary(at);
    let start = text[..at].rfind('\n').map_or(0, |feed| feed + 1);
    start..text[at..].find('\n').map_or(text.len(), |feed| at + feed)
}

/// The line of the last thing written before the line that holds `at`.
pub(crate) fn line_before(text: &str, at: usize) -> std::ops::Range<usize> {
    line_at(text, text[..line_at(text, at).start].trim_end().len())
}
