//! The forms in which a symbol can be named.

use std::path::PathBuf;

use refactor_text::Handle;

use crate::api::{Error, ErrorKind, Result, text};

pub(super) const FORMS: &str =
    "name a symbol as name, Type::name, name@FILE[:LINE[:COLUMN]] or @handle";

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Spec {
    Handle(Handle),
    Named(SymbolPath, Option<Place>),
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct SymbolPath {
    /// The segments before the name. For an impl, its type.
    pub path: Vec<String>,
    /// Empty for an impl.
    pub last: String,
    pub implements: Option<String>,
    /// The impl's header as written, without spaces, to choose among impls that differ in generics.
    pub header: Option<String>,
    /// As it was given, since a key of a data file may hold dots, colons and anything else.
    pub written: String,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub file: PathBuf,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

impl Spec {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        if let Some(digits) =
            text.strip_prefix('@').or_else(|| text.strip_prefix('[')?.strip_suffix(']'))
        {
            let no_match = || {
                Error::new(
                    ErrorKind::NotFound,
                    format!("`{text}` is not a handle: one has exactly 8 hex digits"),
                    text![Command::Outline.on("FILE"), " prints them"],
                )
            };
            return Handle::from_hex(digits.trim_start_matches('@'))
                .map(Self::Handle)
                .ok_or_else(no_match);
        }
        let (name, place) = text
            .split_once('@')
            .map_or((text, None), |(name, place)| (name, Some(Place::parse(place))));
        let written = name.to_owned();
        let as_key = || Some(SymbolPath { last: written.clone(), ..SymbolPath::default() });
        let is_placed = place.is_some() && !name.is_empty();
        let name = SymbolPath::parse(name).or_else(|| as_key().filter(|_| is_placed)).ok_or_else(
            || Error::new(ErrorKind::Usage, format!("`{text}` does not name a symbol"), FORMS),
        )?;
        Ok(Self::Named(SymbolPath { written, ..name }, place))
    }
}

impl Place {
    fn parse(text: &str) -> Self {
        fn number(text: &str) -> Option<(&str, u32)> {
            text.rsplit_once(':').and_then(|(rest, digits)| Some((rest, digits.parse().ok()?)))
        }
        match number(text).map(|(rest, last)| (rest, last, number(rest))) {
            Some((_, column, Some((file, line)))) => {
                Self { file: file.into(), line: Some(line), column: Some(column) }
            }
            Some((file, line, None)) => Self { file: file.into(), line: Some(line), column: None },
            None => Self { file: text.into(), line: None, column: None },
        }
    }
}

impl SymbolPath {
    fn parse(text: &str) -> Option<Self> {
        if let Some(header) = text.strip_prefix("impl ") {
            let (implemented, own) = header
                .split_once(" for ")
                .map_or((None, header), |(implemented, own)| (Some(implemented), own));
            return Some(Self::of_impl(own, implemented, ""));
        }
        if let Some((inside, last)) =
            text.strip_prefix('<').and_then(|rest| rest.rsplit_once(">::"))
        {
            let (own, implemented) = inside
                .rsplit_once(" as ")
                .map_or((inside, None), |(own, implemented)| (own, Some(implemented)));
            return Some(Self::of_impl(own, implemented, last.trim_start_matches("r#")));
        }
        let mut path = segments(text.trim_end_matches("()").trim_end_matches('!'));
        let last = path.pop()?;
        let is_word = last
            .trim_start_matches(['\'', '$', '#', '~'])
            .chars()
            .all(|c| refactor_text::is_word_char(c) || "-$".contains(c));
        is_word.then(|| Self { path, last, ..Self::default() })
    }

    fn of_impl(own: &str, implemented: Option<&str>, last: &str) -> Self {
        let compact = |text: &str| text.split_whitespace().collect::<String>();
        let bare = |text: &str| {
            segments(
                text.trim_start_matches(['&', ' '])
                    .trim_start_matches("mut ")
                    .trim_start_matches("dyn "),
            )
            .pop()
        };
        Self {
            path: bare(own).map(|own| compact(&own)).into_iter().collect(),
            last: last.to_owned(),
            implements: implemented.and_then(bare),
            header: Some(
                implemented.into_iter().chain([own]).map(compact).collect::<Vec<_>>().join(" for "),
            ),
            ..Self::default()
        }
    }
}

/// A path's names, without generic arguments. `.` separates as `::` does.
fn segments(path: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let outside = path.chars().filter(|&c| {
        depth += usize::from(c == '<');
        let keep = depth == 0;
        depth -= usize::from(c == '>' && depth > 0);
        keep
    });
    let outside: String = outside.collect();
    outside
        .split([':', '.'])
        .map(|it| it.trim().trim_start_matches("r#").to_owned())
        .filter(|it| !it.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(text: &str) -> (String, Option<String>, Option<Place>) {
        let Ok(Spec::Named(name, place)) = Spec::parse(text) else { panic!("{text}") };
        (format!("{}/{}", name.path.join("/"), name.last), name.implements, place)
    }

    #[test]
    fn every_form_is_read() {
        assert_eq!(named("crate::a::B<T>::r#type"), ("crate/a/B/type".into(), None, None));
        assert_eq!(
            named("<a::B as fmt::Display>::fmt"),
            ("B/fmt".into(), Some("Display".into()), None)
        );
        assert_eq!(named("impl From<u8> for B"), ("B/".into(), Some("From".into()), None));
        assert_eq!(
            named("x@a@b.rs:7:2").2,
            Some(Place { file: "a@b.rs".into(), line: Some(7), column: Some(2) })
        );
        assert_eq!(Spec::parse("[3FA91C07]"), Spec::parse("@3fa91c07"));
        assert_eq!(Spec::parse("@3fa91c").unwrap_err().kind, ErrorKind::NotFound);
        assert_eq!(Spec::parse("a b").unwrap_err().kind, ErrorKind::Usage);
    }

    #[test]
    fn fuzz_symbol_names() {
        let examples = [
            "a::B<T>::c@src/a.rs:3:14",
            "<A as b::C>::d",
            "impl<T> A for B<T>",
            "@5be0c7d2",
            "a.rs:1:2",
            "A.b",
            "r#fn!",
        ];
        refactor_fuzz::text(&examples, |text| {
            assert!(Spec::parse(text).err().is_none_or(|it| !it.hint.is_empty()));
        });
    }
}
