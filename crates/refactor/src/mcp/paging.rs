//! Stores the text that was cut from long replies, and pages through it for the `more` tool.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, PoisonError};

use refactor_engine::{Error, ErrorKind};
use serde::Serialize;

/// Beyond this, the oldest remainders are forgotten.
const KEPT_BYTES: usize = 64 << 20;
const PAGE_BYTES: usize = 16_000;

/// Stands in a reply for what was left out of it.
#[derive(Debug, Serialize)]
pub struct Cut {
    /// The report's field that is incomplete.
    pub field: &'static str,
    /// How many of its lines or entries are left out.
    pub omitted: usize,
    /// The `id` to give to `more`.
    pub more: String,
}

impl Cut {
    pub fn note(&self) -> String {
        let Self { field, omitted, more } = self;
        let of = if matches!(*field, "diff" | "text") { "lines of " } else { "" };
        format!("[{omitted} more {of}{field}: call `more` with id \"{more}\"]\n")
    }
}

#[derive(Default)]
pub struct PageStore {
    kept: Mutex<Kept>,
    /// Makes ids that no other caller can guess, and that no other process gives out.
    secret: RandomState,
}

#[derive(Default)]
struct Kept {
    /// The number of the oldest remainder.
    first: usize,
    remainders: VecDeque<(&'static str, String)>,
}

impl PageStore {
    pub fn keep(&self, field: &'static str, omitted: usize, remainder: String) -> Cut {
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let held = |kept: &Kept| kept.remainders.iter().map(|(_, it)| it.len()).sum::<usize>();
        while held(&kept) + remainder.len() > KEPT_BYTES && kept.remainders.pop_front().is_some() {
            kept.first += 1;
        }
        let more = self.name(kept.first + kept.remainders.len());
        kept.remainders.push_back((field, remainder));
        Cut { field, omitted, more }
    }

    fn name(&self, number: usize) -> String {
        format!("c{number}.{:012x}", self.secret.hash_one(number) >> 16)
    }

    /// An id is a name or `NAME-OFFSET`, so asking again gives the same page.
    pub fn page(&self, id: &str) -> Result<(String, Option<Cut>), Error> {
        let kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let (name, offset) = id.split_once('-').unwrap_or((id, "0"));
        let found = || {
            let number: usize = name.strip_prefix('c')?.split_once('.')?.0.parse().ok()?;
            let number = Some(number).filter(|it| self.name(*it) == name)?;
            let (field, whole) = kept.remainders.get(number.checked_sub(kept.first)?)?;
            let offset: usize = offset.parse().ok()?;
            Some((*field, offset, whole.get(offset..)?))
        };
        let (field, offset, text) = found().ok_or_else(|| {
            let hint = "use the id in a reply of this connection, or repeat the call that was cut";
            Error::new(ErrorKind::NotFound, format!("nothing is kept as `{id}`"), hint)
        })?;
        let (page, rest) = text.split_at(page_end(text, PAGE_BYTES));
        let more = format!("{name}-{}", offset + page.len());
        let cut = (!rest.is_empty()).then(|| Cut { field, omitted: rest.lines().count(), more });
        Ok((page.to_owned(), cut))
    }
}

/// After the last whole line within `limit`, or inside a first line that is longer.
pub fn page_end(text: &str, limit: usize) -> usize {
    if text.len() <= limit {
        return text.len();
    }
    let end = text.floor_char_boundary(limit);
    text[..end].rfind('\n').map_or(end, |newline| newline + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pages_add_up_to_the_remainder() {
        let whole = format!("a{}\r\n{}", "é".repeat(PAGE_BYTES), "line\n".repeat(PAGE_BYTES));
        let pages = PageStore::default();
        let (mut next, mut seen) = (Some(pages.keep("diff", 0, whole.clone())), String::new());
        while let Some(cut) = next {
            let page;
            (page, next) = pages.page(&cut.more).unwrap();
            assert!(page.len() <= PAGE_BYTES);
            seen += &page;
        }
        assert!(seen == whole);
    }

    #[test]
    fn a_forgotten_or_made_up_id_is_not_found() {
        let pages = PageStore::default();
        let old = pages.keep("diff", 1, "old".into());
        let new = pages.keep("diff", 1, "é".repeat(KEPT_BYTES / 2));
        assert!(pages.page(&new.more).is_ok());
        let restarted = PageStore::default();
        let foreign = [0, 1].map(|_| restarted.keep("diff", 1, "other".into()).more);
        let offsets = ["1", "x", "999999999999"].map(|it| format!("{}-{it}", new.more));
        for id in [&old.more, "", "c1", &foreign[1], &offsets[0], &offsets[1], &offsets[2]] {
            assert_eq!(pages.page(id).unwrap_err().kind, ErrorKind::NotFound, "{id}");
        }
    }
}
