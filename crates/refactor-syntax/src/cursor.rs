//! The name under an editor's cursor.

use std::path::Path;

use refactor_text::is_word_char;

use crate::Language;

/// The word that the cursor touches, and its start. Locating it then shows whether it is a token.
pub fn name_at<'a>(path: &Path, text: &'a str, cursor: usize) -> (usize, &'a str) {
    let is_rust = Language::of_path(path) == Some(Language::Rust);
    let is_part = |c: char| is_word_char(c) || c == '$' && !is_rust;
    let cursor = text.floor_char_boundary(cursor);
    let lead = ["r#", "#", "'"].into_iter().find(|lead| {
        let follows_word = text[..cursor].ends_with(is_part) && !text[..cursor].ends_with('r');
        is_rust && !follows_word && text[cursor..].starts_with(lead)
    });
    let cursor = cursor + lead.map_or(0, str::len);
    let start = text[..cursor].trim_end_matches(is_part).len();
    let end = text.len() - text[cursor..].trim_start_matches(is_part).len();
    let is_lifetime = is_rust && start < end && text[..start].ends_with('\'');
    let start = start - usize::from(is_lifetime);
    (start, &text[start..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cursor_may_stand_anywhere_on_a_name_or_just_behind_it() {
        for (marked, name) in [
            ("f(|größe)", "größe"),
            ("f(größe|)", "größe"),
            ("|r#type", "type"),
            ("r|#type", "type"),
            ("&|'a u8", "'a"),
            ("&'a| u8", "'a"),
            ("a |+ b", ""),
        ] {
            let (text, cursor) = (marked.replace('|', ""), marked.find('|').unwrap());
            assert_eq!(name_at("a.rs".as_ref(), &text, cursor).1, name, "{marked}");
        }
        assert_eq!(name_at("a.ts".as_ref(), "'$a'", 2), (1, "$a"));
    }
}
