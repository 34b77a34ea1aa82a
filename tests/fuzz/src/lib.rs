//! A seeded mutation fuzzer for the project's own parsers. A target is a test named `fuzz_...`.
//!
//! `FUZZ_SEED` and `FUZZ_CASES` choose the inputs; `cargo xtask fuzz` sets them.

use std::panic::{AssertUnwindSafe, catch_unwind};

const QUICK_CASES: u64 = 1_000;
const MOST_MUTATIONS: usize = 4;

/// What parsers tend to get wrong: line ends, wide characters, brackets and extreme numbers.
const PIECES: &[&[u8]] = &[
    b"\n",
    b"\r\n",
    b"\r",
    b"\0",
    b" ",
    b"\"",
    b"'",
    b"\\",
    b"<",
    b">",
    b"(",
    b")",
    b":",
    b"=",
    b"0",
    b"-1",
    b"4294967296",
    b"99999999999999999999",
    &[0xff; 8],
    "\u{feff}".as_bytes(),
    "\u{2028}".as_bytes(),
    "é".as_bytes(),
    "𝕏".as_bytes(),
];

/// Gives `target` each example, and then mutations of them.
///
/// # Panics
///
/// If `target` does, with the input and the seed that repeat it.
pub fn bytes(examples: &[impl AsRef<[u8]>], mut target: impl FnMut(&[u8])) {
    let number = |name| std::env::var(name).ok().map(|it| it.parse().expect("a whole number"));
    let (seed, cases) =
        (number("FUZZ_SEED").unwrap_or(1), number("FUZZ_CASES").unwrap_or(QUICK_CASES));
    let examples: Vec<_> = examples.iter().map(AsRef::as_ref).collect();
    let mut random = Random(seed);
    let mutations = (0..cases).map(|_| random.mutation(&examples));
    for input in examples.iter().map(|it| it.to_vec()).chain(mutations) {
        if catch_unwind(AssertUnwindSafe(|| target(&input))).is_err() {
            panic!("with seed {seed}, this input fails: b\"{}\"", input.escape_ascii());
        }
    }
}

/// The same for a parser of text.
pub fn text(examples: &[&str], mut target: impl FnMut(&str)) {
    bytes(examples, |input| target(&String::from_utf8_lossy(input)));
}

/// A linear congruential generator, of which only the high bits are used.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % bound
    }

    fn pick<'a>(&mut self, all: &[&'a [u8]]) -> &'a [u8] {
        all[self.below(all.len())]
    }

    /// Short ranges are the most likely.
    fn range(&mut self, length: usize) -> std::ops::Range<usize> {
        let (start, longest) = (self.below(length + 1), 1 << self.below(7));
        start..length.min(start + self.below(longest))
    }

    fn mutation(&mut self, examples: &[&[u8]]) -> Vec<u8> {
        let mut input = self.pick(examples).to_vec();
        for _ in 0..=self.below(MOST_MUTATIONS) {
            let (range, other) = (self.range(input.len()), self.pick(examples));
            match self.below(6) {
                0 => input.truncate(range.start),
                1 => drop(input.drain(range)),
                2 => drop(input.splice(range, self.pick(PIECES).iter().copied())),
                3 => drop(input.splice(range, other[self.range(other.len())].iter().copied())),
                // This keeps the length, which a binary format may have recorded.
                _ => input
                    .get_mut(range.start)
                    .into_iter()
                    .for_each(|it| *it = self.below(256) as u8),
            }
        }
        input
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[should_panic(expected = "this input fails")]
    fn a_parser_that_slices_inside_a_character_is_caught() {
        super::text(&["key=value"], |input| {
            _ = input.find('=').map(|at| &input[at.saturating_sub(1)..])
        });
    }
}
