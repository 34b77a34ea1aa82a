//! Strict search and replace: see [`apply_edit`]. Nothing here touches a file.
//!
//! Items hidden from this documentation are internal to `refactor` and may change in any release.

mod block;
mod conventions;
mod diff;
mod digest;
mod edit;
mod layout;
mod lines;
mod near;
mod removal;
mod rewrite;
mod search;
mod words;

pub use search::{EditError, Replace, apply_edit};
#[doc(hidden)]
pub use {
    block::{Block, BlockError},
    conventions::Conventions,
    diff::{DiffSide, edits_between, unified_diff},
    digest::{Digest, Handle},
    edit::{Edit, EditSet, Overlap},
    layout::{indentation, line_ending, line_start},
    lines::{Encoding, LineMap, Position, PositionError},
    near::{Difference, NearMatch, closest},
    removal::removals,
    rewrite::{Composed, Piece, Rewrite, compose, trimmed},
    search::{matches, overlapping_starts},
    text_size::{TextRange, TextSize},
    words::{is_word_char, range_of, size_of, whole_words},
};

#[doc(hidden)]
pub const BOM: &str = "\u{feff}";

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
