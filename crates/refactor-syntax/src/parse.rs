//! Sends a text to its language's parser.

use refactor_text::TextRange;

use crate::data::{self, Document};
use crate::normalized::Normalized;
use crate::outline::Outline;
use crate::rust::{Edition, RustFile};
use crate::{
    Declaration, Language, PastLimit, Reading, SyntaxError, grammars, hcl, python, script, sql,
};

const MAX_BYTES: usize = 32 << 20;
/// A tree takes a few hundred bytes for each of these, however short the text between them is.
const MAX_MARKS: usize = 3_000_000;

impl Language {
    pub fn errors(self, text: &str) -> Result<Vec<SyntaxError>, PastLimit> {
        Ok(self.read(text, None)?.errors)
    }

    /// `edition` matters to Rust alone, and is the latest unless given.
    pub fn read(self, text: &str, edition: Option<Edition>) -> Result<Reading, PastLimit> {
        match self {
            // These are judged without a tree.
            Self::Json | Self::JsonLines => require_size(text)?,
            _ => require_small_tree(text)?,
        }
        if self == Self::Rust {
            return Ok(RustFile::errors(text, edition.unwrap_or(Edition::CURRENT))?.into());
        }
        let normalized = Normalized::of(text);
        let mut reading = self.parse(&normalized.text, None)?;
        for list in [&mut reading.errors, &mut reading.doubts] {
            list.iter_mut().for_each(|error| error.range = normalized.original(error.range));
            list.sort_by_key(|error| error.range.start());
            list.dedup_by_key(|error| error.range.start());
        }
        Ok(reading)
    }

    /// In the order of the text. Those of a broken file are as many as its parser recovers.
    pub fn declarations(self, text: &str) -> Result<Vec<Declaration>, PastLimit> {
        require_small_tree(text)?;
        if self == Self::Rust {
            return Ok(RustFile::parse(text.into(), Edition::CURRENT)?.declarations());
        }
        let normalized = Normalized::of(text);
        let mut outline = Outline::new(&normalized.text);
        self.parse(&normalized.text, Some(&mut outline))?;
        let mut found = outline.finish();
        let restore = |range: &mut TextRange| *range = normalized.original(*range);
        for it in &mut found {
            [&mut it.range, &mut it.name_range].into_iter().chain(&mut it.body).for_each(restore);
        }
        Ok(found)
    }

    /// The values in a data file, or none if it does not parse.
    pub fn documents(self, text: &str) -> Result<Vec<Document>, PastLimit> {
        require_small_tree(text)?;
        data::documents(self, Normalized::of(text))
    }

    fn parse(self, text: &str, outline: Option<&mut Outline>) -> Result<Reading, PastLimit> {
        use Language::*;
        match self {
            Rust => self.read(text, None),
            Python => python::read(text, outline),
            TypeScript | TypeScriptDeclarations | Tsx | JavaScript => {
                script::read(self, text, outline)
            }
            Json | JsonWithComments | JsonLines | Yaml | Toml => data::read(self, text, outline),
            Go | C | Cpp | Java | Shell => grammars::read(self, text, outline),
            Hcl => hcl::read(text, outline),
            Sql => sql::read(text, outline),
        }
    }
}

pub(crate) fn require_small_tree(text: &str) -> Result<(), PastLimit> {
    require_size(text)?;
    let is_mark = |it: &u8| *it == b'\n' || it.is_ascii_punctuation() && !matches!(it, b'"' | b'_');
    match text.len() > MAX_MARKS && text.bytes().filter(is_mark).nth(MAX_MARKS).is_some() {
        true => Err(PastLimit::Dense(MAX_MARKS)),
        false => Ok(()),
    }
}

pub(crate) fn require_size(text: &str) -> Result<(), PastLimit> {
    if text.len() > MAX_BYTES { Err(PastLimit::Large(MAX_BYTES)) } else { Ok(()) }
}
