//! The trees that a thread has parsed last. One request reads the same file for many facts.
//!
//! Each request has a thread of its own, so nothing stays behind it.

use std::cell::RefCell;
use std::collections::VecDeque;

use crate::Language;

/// In bytes of text. A tree takes 10 to 40 times as much.
const MOST_IN_ALL: usize = 3 << 20;
/// A shorter text is parsed in no time, and would only lengthen the search.
const SIZES: std::ops::Range<usize> = 256..1 << 20;

pub(crate) struct Recent<T>(RefCell<VecDeque<(Language, Box<str>, T)>>);

impl<T: Clone> Recent<T> {
    pub const fn new() -> Self {
        Self(RefCell::new(VecDeque::new()))
    }

    pub fn get(&self, language: Language, text: &str) -> Option<T> {
        let all = self.0.borrow();
        all.iter().rfind(|it| it.0 == language && *it.1 == *text).map(|it| it.2.clone())
    }

    pub fn keep(&self, language: Language, text: &str, tree: T) -> T {
        if SIZES.contains(&text.len()) {
            let mut all = self.0.borrow_mut();
            all.push_back((language, text.into(), tree.clone()));
            let mut total: usize = all.iter().map(|it| it.1.len()).sum();
            while total > MOST_IN_ALL {
                total -= all.pop_front().map_or(total, |it| it.1.len());
            }
        }
        tree
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_goes_first_and_a_language_has_its_own() {
        let (recent, texts) = (Recent::new(), ["a", "b", "c", "d"].map(|it| it.repeat(900 << 10)));
        texts.iter().zip(0..).for_each(|(text, tree)| _ = recent.keep(Language::Go, text, tree));
        let kept = texts.each_ref().map(|it| recent.get(Language::Go, it));
        assert_eq!(kept, [None, Some(1), Some(2), Some(3)]);
        assert_eq!(recent.get(Language::C, &texts[3]), None);
    }
}
