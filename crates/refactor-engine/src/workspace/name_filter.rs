//! A Bloom filter for each file, so that a search can skip it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use memchr::memmem;
use refactor_text::whole_words;

/// How many searches keep their results.
const KEPT_SEARCHES: usize = 32;
/// Text of this length rules out most files, without the help of its boundaries.
const SELECTIVE_LENGTH: usize = 6;

/// What is searched for. Any string converts to a `Text`.
#[derive(Clone, Copy)]
pub(crate) enum Needle<'a> {
    Text(&'a str),
    /// Not part of a longer word. This rules out far more files if it is short.
    Word(&'a str),
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for Needle<'a> {
    fn from(text: &'a T) -> Self {
        Self::Text(text.as_ref())
    }
}

impl<'a> Needle<'a> {
    pub fn text(self) -> &'a str {
        let (Self::Text(text) | Self::Word(text)) = self;
        text
    }

    pub fn is_in(self, haystack: &str) -> bool {
        match self {
            Self::Text(text) => memmem::find(haystack.as_bytes(), text.as_bytes()).is_some(),
            Self::Word(word) => whole_words(haystack, word).next().is_some(),
        }
    }

    fn trigrams(self) -> Vec<u64> {
        match self {
            Self::Text(text) => trigrams(text.bytes()).collect(),
            Self::Word(word) => trigrams(spaced(word)).collect(),
        }
    }
}

/// A Bloom filter of the runs of three bytes in a text.
pub(crate) struct NameFilter(Box<[u64]>);

impl NameFilter {
    pub fn of(text: &str) -> Self {
        // Code has about as many different runs as this gives bytes.
        let count = text.len().isqrt() * 3 / 2 + 1;
        let mut words = vec![0; count];
        for (word, bits) in trigrams(spaced(text)).map(|it| place(it, count)) {
            words[word] |= bits;
        }
        Self(words.into())
    }

    /// False only if the text lacks it.
    pub fn may_hold(&self, needle: Needle) -> bool {
        self.has_all(&needle.trigrams())
    }

    fn has_all(&self, trigrams: &[u64]) -> bool {
        let mut places = trigrams.iter().map(|it| place(*it, self.0.len()));
        places.all(|(word, bits)| self.0[word] & bits == bits)
    }
}

fn spaced(text: &str) -> impl Iterator<Item = u8> {
    b" ".iter().chain(text.as_bytes()).chain(b" ").copied()
}

/// Their hashes. Every byte that could end a word counts as the same one.
fn trigrams(bytes: impl Iterator<Item = u8>) -> impl Iterator<Item = u64> {
    let mut run = 0;
    let hashes = bytes.map(move |byte| {
        let byte = if byte.is_ascii_alphanumeric() || byte == b'_' { byte } else { b' ' };
        run = (run << 8 | u64::from(byte)) & 0xff_ffff;
        run.wrapping_mul(0x9e37_79b9_7f4a_7c15)
    });
    hashes.skip(2)
}

/// Four bits in one word.
fn place(hash: u64, words: usize) -> (usize, u64) {
    let bits = [16, 22, 28, 34].iter().fold(0, |bits, shift| bits | 1 << (hash >> shift & 63));
    ((((hash >> 40) * words as u64) >> 24) as usize, bits)
}

/// The index of some files, kept up to date one file at a time.
#[derive(Default)]
pub(crate) struct NameIndex {
    files: HashMap<PathBuf, NameFilter>,
    /// Files that have to be read before the next search.
    pub outdated: BTreeSet<PathBuf>,
    /// Whether every file has a filter or is outdated.
    pub is_whole: bool,
    searches: HashMap<Vec<u64>, BTreeSet<PathBuf>>,
}

impl NameIndex {
    pub fn has(&self, path: &Path) -> bool {
        self.files.contains_key(path)
    }

    pub fn set(&mut self, path: &Path, filter: Option<NameFilter>) {
        for (trigrams, found) in &mut self.searches {
            if filter.as_ref().is_some_and(|it| it.has_all(trigrams)) {
                found.insert(path.to_owned());
            } else {
                found.remove(path);
            }
        }
        self.forget_large_searches();
        match filter {
            Some(filter) => self.files.insert(path.to_owned(), filter),
            None => self.files.remove(path),
        };
    }

    /// Every file that holds `needle`, and a few more.
    pub fn candidates(&mut self, needle: Needle) -> BTreeSet<PathBuf> {
        let trigrams = needle.trigrams();
        // A name is looked for both as a word and as text, and one pass can serve the two.
        if let Needle::Word(word) = needle
            && word.len() >= SELECTIVE_LENGTH
        {
            let mut found = self.candidates(Needle::Text(word));
            found.retain(|path| self.files.get(path).is_some_and(|it| it.has_all(&trigrams)));
            return found;
        }
        if let Some(known) = self.searches.get(&trigrams) {
            return known.clone();
        }
        let found = self.files.iter().filter(|(_, filter)| filter.has_all(&trigrams));
        let found: BTreeSet<_> = found.map(|(path, _)| path.clone()).collect();
        if self.searches.len() >= KEPT_SEARCHES {
            self.searches.clear();
        }
        if found.len() <= self.most_kept() {
            self.searches.insert(trigrams, found.clone());
        }
        found
    }

    fn most_kept(&self) -> usize {
        self.files.len() / KEPT_SEARCHES + KEPT_SEARCHES
    }

    fn forget_large_searches(&mut self) {
        let most = self.most_kept();
        self.searches.retain(|_, found| found.len() <= most);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_text_is_ruled_out_and_most_else_is() {
        let text = "pub fn wäge(parcel: &Parcel) -> u32 { parcel.grams }";
        let mut index = NameIndex::default();
        index.set(Path::new("a.rs"), Some(NameFilter::of(text)));
        let bounds = || (0..=text.len()).filter(|at| text.is_char_boundary(*at));
        for (start, end) in bounds().flat_map(|end| bounds().map(move |start| (start, end))) {
            let part = text.get(start..end).unwrap_or_default();
            assert_eq!(index.candidates(part.into()).len(), 1, "{part}");
            if Needle::Word(part).is_in(text) {
                assert_eq!(index.candidates(Needle::Word(part)).len(), 1, "{part}");
            }
        }
        assert!(index.candidates("estimate".into()).is_empty());
        assert!(index.candidates(Needle::Word("am")).is_empty());
        index.set(Path::new("a.rs"), Some(NameFilter::of("estimate")));
        assert_eq!(index.candidates("estimate".into()).len(), 1);
        index.set(Path::new("a.rs"), None);
        assert!(index.candidates("estimate".into()).is_empty());
    }
}
