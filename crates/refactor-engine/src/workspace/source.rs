//! One version of one file, with what has been worked out about it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use memchr::memmem;

use refactor_syntax::{Container, Declaration, Dialect, Kind, Language, PastLimit, Syntax};
use refactor_text::{BOM, Encoding, Handle, LineMap, TextRange, TextSize};

use super::saved_as;
use crate::api::report::{Site, Symbol};
use crate::api::request::Risk;
use crate::api::{Error, ErrorKind, Result};

/// How many characters of a line a site shows on each side of its column.
const EXCERPT: usize = 100;
/// Up to this size, searching a file for each declaration's text is cheaper than parsing it again.
const SEARCHED_BYTES: usize = 512 << 10;

/// An offset in a file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Location {
    pub path: PathBuf,
    pub offset: TextSize,
}

impl Location {
    pub fn shifted(&self, by: TextSize) -> Self {
        Self { path: self.path.clone(), offset: self.offset + by }
    }
}

pub(crate) struct Source {
    /// Absolute.
    pub path: PathBuf,
    /// The path as reports print it.
    pub name: String,
    /// UTF-16 is decoded, and other bytes that are not UTF-8 read as `?`, so that the file can still be searched.
    pub text: Arc<str>,
    undecodable: Option<Arc<[u8]>>,

    /// Unset for a template, and for a language that has no parser here.
    pub language: Option<Language>,
    lines: OnceLock<LineMap>,
    tool_lines: [OnceLock<Option<(String, LineMap)>>; 2],
    pub syntax: Syntax,
    shared_handles: OnceLock<HashSet<Handle>>,
}

impl Source {
    pub fn new(root: &Path, path: PathBuf, bytes: Vec<u8>, dialect: Dialect) -> Self {
        let (text, undecodable) = match String::from_utf8(bytes) {
            Ok(text) => (text, None),
            Err(error) if let Some(text) = saved_as::utf16(error.as_bytes()) => {
                (text, Some(error.into_bytes().into()))
            }
            Err(error) => {
                let pieces = error
                    .as_bytes()
                    .utf8_chunks()
                    .map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len()));
                (pieces.collect(), Some(error.into_bytes().into()))
            }
        };
        let name = path.strip_prefix(root).unwrap_or(&path).display().to_string();
        let language = Language::of(Path::new(&name), &text);
        let text: Arc<str> = text.into();
        let syntax = Syntax::new(text.clone(), language, dialect);
        let (lines, tool_lines, shared_handles) = Default::default();
        Self { path, name, text, undecodable, language, lines, tool_lines, syntax, shared_handles }
    }

    /// A file that is only moved or removed, so its bytes are never read as text.
    pub fn opaque(root: &Path, path: PathBuf, bytes: Arc<[u8]>) -> Self {
        Self { undecodable: Some(bytes), ..Self::new(root, path, Vec::new(), Dialect::default()) }
    }

    pub fn is_opaque(&self) -> bool {
        self.text.is_empty() && self.undecodable.is_some()
    }

    pub fn bytes(&self) -> Arc<[u8]> {
        self.undecodable.clone().unwrap_or_else(|| self.text.clone().into())
    }

    /// Whether its path has a word that test runners look for, as `tests/a.rs` and `a.spec.ts` do.
    pub fn is_named_as_a_test(&self) -> bool {
        self.name.split(['/', '.', '_']).any(|it| matches!(it, "test" | "tests" | "conftest"))
            || self.name.contains(".spec.")
    }

    pub fn is_utf8(&self) -> bool {
        self.undecodable.is_none()
    }

    /// Fails unless the file is text that can be edited without harm to its other bytes.
    pub fn require_text(&self) -> Result<()> {
        let Some(bytes) = &self.undecodable else { return Ok(()) };
        let problem = match std::str::from_utf8(bytes) {
            _ if bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]) => {
                "is UTF-16, not UTF-8".to_owned()
            }
            valid => {
                let at = refactor_text::size_of(
                    valid.map_or_else(|error| error.valid_up_to(), str::len),
                );
                format!("is not UTF-8 (first at line {})", self.lines().line_of(at) + 1)
            }
        };
        Err(Error::new(
            ErrorKind::Input,
            format!("{} {problem}", self.name),
            "convert the file to UTF-8 first, with iconv for example",
        ))
    }

    pub fn lines(&self) -> &LineMap {
        self.lines.get_or_init(|| LineMap::new(&self.text))
    }

    /// The lines as the language's own tools count them, with a text of the same offsets to go by.
    /// Only some of them take U+2028 and U+2029 for line ends.
    pub fn tool_lines(&self, counts_separators: bool) -> (&str, &LineMap) {
        let own = self.tool_lines[usize::from(counts_separators)].get_or_init(|| {
            let text =
                saved_as::with_plain_line_ends(&self.text, self.language, counts_separators)?;
            let lines = LineMap::new(&text);
            Some((text, lines))
        });
        own.as_ref().map_or_else(|| (&*self.text, self.lines()), |(text, lines)| (text, lines))
    }

    pub fn is_generated(&self) -> bool {
        saved_as::is_generated(&self.text)
    }

    /// The encoding that the file's first lines declare, unless it is UTF-8.
    pub fn other_encoding(&self) -> Option<&str> {
        saved_as::other_encoding(&self.text, self.language)
    }

    pub fn location(&self, offset: TextSize) -> Location {
        Location { path: self.path.clone(), offset }
    }

    pub fn site(&self, offset: TextSize) -> Site {
        let offset = offset.min(TextSize::of(&*self.text));
        let at = self.lines().position(&self.text, offset, Encoding::Chars);
        let line = self.lines().line(&self.text, at.line).map_or("", |range| &self.text[range]);
        let bare = line.strip_prefix(BOM).filter(|_| at.line == 0);
        let column = at.column.saturating_sub(u32::from(bare.is_some()));
        let skipped = (column as usize).saturating_sub(EXCERPT);
        let mut shown = bare.unwrap_or(line).chars().skip(skipped);
        let text: String = shown.by_ref().take(2 * EXCERPT).collect();
        let cut = |is_cut: bool| if is_cut { "…" } else { "" };
        let text = format!("{}{}{}", cut(skipped > 0), text.trim(), cut(shown.next().is_some()));
        Site {
            path: self.name.clone(),
            line: at.line + 1,
            column: column + 1,
            text,
            id: None,
            note: None,
        }
    }

    /// `path:line`, for use in a sentence.
    pub fn place(&self, offset: TextSize) -> String {
        format!("{}:{}", self.name, self.lines().line_of(offset) + 1)
    }

    pub fn symbol(&self, declaration: &Declaration) -> Symbol {
        let handle = declaration.handle(&self.name, &self.text);
        let mut copies = memmem::find_iter(self.text.as_bytes(), &self.text[declaration.range]);
        let may_be_shared = self.text.len() > SEARCHED_BYTES || copies.nth(1).is_some();
        Symbol {
            site: self.site(declaration.name_range.start()),
            name: declaration.name.clone(),
            kind: declaration.kind.name().into(),
            qualified: qualified(declaration),
            handle: handle.to_string(),
            is_shared: may_be_shared && self.shared_handles().contains(&handle),
        }
    }

    fn shared_handles(&self) -> &HashSet<Handle> {
        self.shared_handles.get_or_init(|| {
            let (all, mut seen) = (self.declarations().unwrap_or_default(), HashSet::new());
            let handles = all.iter().map(|it| it.handle(&self.name, &self.text));
            handles.filter(|it| !seen.insert(*it)).collect()
        })
    }

    pub fn declarations(&self) -> Result<Vec<Declaration>> {
        self.syntax.declarations().map_err(|it| self.past_limit(it))
    }

    pub fn past_limit(&self, cause: PastLimit) -> Error {
        Error::new(
            ErrorKind::Risk(Risk::Syntax),
            format!("{} cannot be parsed: {cause}", self.name),
            if matches!(cause, PastLimit::Deep(_)) {
                "flatten the nesting"
            } else {
                "split the file"
            },
        )
    }

    /// About what it takes in memory, without its syntax tree.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + 3 * self.path.as_os_str().len() + self.text.len()
    }

    pub fn whole(&self) -> TextRange {
        TextRange::up_to(TextSize::of(&*self.text))
    }
}

/// The declaration's name with its enclosing items in its file, as a caller may write it.
pub(crate) fn qualified(declaration: &Declaration) -> String {
    match declaration.parent() {
        _ if declaration.kind == Kind::Impl => declaration.name.clone(),
        Some(Container { name, implements: Some(implemented), .. }) => {
            format!("<{name} as {implemented}>::{}", declaration.name)
        }
        _ => declaration
            .containers
            .iter()
            .map(|it| it.name.as_str())
            .chain([declaration.name.as_str()])
            .collect::<Vec<_>>()
            .join("::"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(bytes: &[u8]) -> Source {
        Source::new(Path::new("/r"), "/r/a.rs".into(), bytes.to_vec(), Dialect::default())
    }

    #[test]
    fn a_column_counts_characters_and_not_the_bom() {
        let site = source("\u{feff}é x\r\n".as_bytes()).site(6.into());
        assert_eq!(
            (site.path.as_str(), site.line, site.column, site.text.as_str()),
            ("a.rs", 1, 3, "é x")
        );
    }

    #[test]
    fn undecodable_bytes_are_kept_but_not_edited() {
        let latin = source(b"a\ncaf\xe9 x");
        assert_eq!((&*latin.text, &*latin.bytes()), ("a\ncaf? x", &b"a\ncaf\xe9 x"[..]));
        assert_eq!(
            latin.require_text().unwrap_err().to_string(),
            "a.rs is not UTF-8 (first at line 2)"
        );
    }
}
