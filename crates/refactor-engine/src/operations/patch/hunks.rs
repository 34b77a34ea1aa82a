//! Places hunks in a file by their text, and applies them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use refactor_text::{BOM, EditError, Replace, TextSize, line_ending, matches};

use super::parse::{Hunk, Role};
use crate::api::{Error, ErrorKind, Result, text};
use crate::operations::edit;
use crate::workspace::Source;

const LISTED_MATCHES: usize = 20;

struct Lines<'a> {
    source: &'a Source,
    /// Each line with its line break.
    whole: Vec<&'a str>,
    bare: Vec<&'a str>,
    by_text: HashMap<&'a str, Vec<usize>>,
}

/// The text of `source` with all of `hunks` applied. Each is placed in the text as it is now.
pub(super) fn apply(source: &Source, hunks: &[Hunk]) -> Result<String> {
    let body = source.text.strip_prefix(BOM).unwrap_or(&source.text);
    let mut lines = Lines {
        source,
        whole: body.split_inclusive('\n').collect(),
        bare: body.lines().collect(),
        by_text: HashMap::new(),
    };
    for (index, line) in lines.bare.iter().enumerate() {
        lines.by_text.entry(line).or_default().push(index);
    }
    let (mut removed, mut added, mut drift) = (BTreeSet::new(), BTreeMap::new(), 0);
    for (number, hunk) in (1..).zip(hunks) {
        let numbered = |error: Error| Error {
            message: text![format!("hunk {number}: "), error.message],
            ..error
        };
        let mut at = lines.place(hunk, drift).map_err(numbered)?;
        drift = hunk.line.map_or(drift, |claimed| (at + 1).wrapping_sub(claimed).cast_signed());
        for &(role, text) in &hunk.lines {
            let is_free = match role {
                Role::Context => true,
                Role::Removed => removed.insert(at),
                Role::Added => {
                    let (owner, texts) = added.entry(at).or_insert((number, Vec::new()));
                    texts.push(text);
                    *owner == number
                }
            };
            if !is_free {
                let overlap = refactor_text::TextRange::empty(lines.start(at));
                return Err(numbered(crate::workspace::overlapping(source, overlap)));
            }
            at += usize::from(role != Role::Added);
        }
    }
    let usual = line_ending(&source.text);
    let mut result = source.text[..source.text.len() - body.len()].to_owned();
    for at in 0..=lines.whole.len() {
        for text in added.get(&at).into_iter().flat_map(|(_, texts)| texts) {
            result.extend([*text, usual]);
        }
        if let Some(line) = lines.whole.get(at).filter(|_| !removed.contains(&at)) {
            result.extend([*line, if line.ends_with('\n') { "" } else { usual }]);
        }
    }
    let stated = hunks.iter().find_map(|it| it.final_newline);
    if !stated.unwrap_or(body.is_empty() || body.ends_with('\n')) {
        let bare = result.strip_suffix("\r\n").or(result.strip_suffix('\n'));
        result.truncate(bare.map_or(result.len(), str::len));
    }
    Ok(result)
}

impl Lines<'_> {
    fn start(&self, line: usize) -> TextSize {
        let range = self.source.lines().line(&self.source.text, line as u32);
        range.map_or(self.source.whole().end(), |it| it.start())
    }

    /// The index of the hunk's first old line. `drift` is how far the hunk before was from its number.
    fn place(&self, hunk: &Hunk, drift: isize) -> Result<usize> {
        let (old, name) = (hunk.without(Role::Added), &self.source.name);
        if old.is_empty() {
            let appends = hunk.is_at_end || hunk.is_in_envelope && hunk.anchors.is_empty();
            return (appends || self.bare.is_empty()).then_some(self.bare.len()).ok_or_else(|| {
                let message = format!("it quotes no line of {name}, so nothing shows its place");
                Error::new(ErrorKind::Ambiguous, message, "add a line of context")
            });
        }
        let mut fits = self.fits(&old);
        if fits.is_empty() {
            return Err(self.not_found(hunk));
        }
        let last = self.bare.len() - old.len();
        if hunk.is_at_end && fits.contains(&last) {
            fits = vec![last];
        }
        let anchored = self.anchored(hunk, &fits, old.len());
        if hunk.is_in_envelope && anchored.as_ref().is_some_and(BTreeSet::is_empty) {
            let message = format!("its text is in {name}, but not after its `@@` line");
            return Err(Error::new(
                ErrorKind::NotFound,
                message,
                "correct that line, or leave it out",
            )
            .at([self.source.site(self.start(fits[0]))]));
        }
        if let Some(anchored) = anchored.filter(|it| !it.is_empty()) {
            fits.retain(|it| anchored.contains(it));
        }
        let claimed = hunk.line.and_then(|it| it.checked_sub(1)?.checked_add_signed(drift));
        match fits[..] {
            [only] => Ok(only),
            _ => claimed.filter(|it| fits.contains(it)).ok_or_else(|| {
                let message = format!("it fits {} places in {name}", fits.len());
                let hint = "add lines of context, or name the enclosing declaration after `@@`";
                let sites = fits.iter().map(|it| self.source.site(self.start(*it)));
                Error::new(ErrorKind::Ambiguous, message, hint).at(sites.take(LISTED_MATCHES))
            }),
        }
    }

    /// Starts from the rarest line, so that many hunks in a long file stay cheap.
    fn fits(&self, old: &[&str]) -> Vec<usize> {
        let places = old.iter().map(|line| self.by_text.get(*line).map_or(&[][..], Vec::as_slice));
        let rarest = places.enumerate().min_by_key(|(_, places)| places.len());
        let (offset, places) = rarest.unwrap_or_default();
        let starts = places.iter().filter_map(|it| it.checked_sub(offset));
        starts.filter(|it| self.bare[*it..].starts_with(old)).collect()
    }

    /// The fits that the anchors allow: those in the declaration that starts on the anchor's line,
    /// or else the next after it. `None` if the file has no such line.
    fn anchored(&self, hunk: &Hunk, fits: &[usize], length: usize) -> Option<BTreeSet<usize>> {
        if hunk.anchors.is_empty() || fits.len() == 1 && !hunk.is_in_envelope {
            return None;
        }
        let line_of = |offset| self.source.lines().line_of(offset) as usize;
        let declarations = self.source.declarations().unwrap_or_default().into_iter();
        let ends: HashMap<_, _> = declarations
            .filter(|it| it.body.is_some())
            .map(|it| (line_of(it.name_range.start()), line_of(it.range.end())))
            .collect();
        let mut scopes = vec![(0, None)];
        for anchor in &hunk.anchors {
            let is_in_scope = |line: &usize| {
                scopes.iter().any(|&(from, to)| (from..=to.unwrap_or(usize::MAX)).contains(line))
            };
            let mut found: Vec<_> = (0..self.bare.len())
                .filter(|it| self.bare[*it].contains(anchor) && is_in_scope(it))
                .collect();
            if found.iter().any(|it| self.bare[*it].trim() == *anchor) {
                found.retain(|it| self.bare[*it].trim() == *anchor);
            }
            scopes = found.into_iter().map(|line| (line, ends.get(&line).copied())).collect();
        }
        let (mut inside, mut next) = (BTreeSet::new(), BTreeSet::new());
        for &(from, to) in &scopes {
            let following = &fits[fits.partition_point(|it| it + length <= from)..];
            match to {
                Some(to) => inside.extend(following.iter().take_while(|it| **it <= to)),
                None => inside.extend(following.first()),
            }
            next.extend(following.first());
        }
        (!scopes.is_empty()).then_some(if inside.is_empty() { next } else { inside })
    }

    fn not_found(&self, hunk: &Hunk) -> Error {
        let [old, new] = [Role::Added, Role::Removed]
            .map(|other| hunk.without(other).join(line_ending(&self.source.text)));
        match matches(&self.source.text, &old, Replace::All) {
            Err(error @ EditError::NotFound { .. }) => {
                edit::refusal(self.source, error, &old, &new)
            }
            _ => {
                let message = format!("{} does not have its text as whole lines", self.source.name);
                Error::new(ErrorKind::NotFound, message, "quote each line with its indentation")
            }
        }
    }
}
