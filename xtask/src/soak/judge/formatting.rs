//! A file that rustfmt accepted before, it must accept afterwards.

use std::collections::BTreeSet;

use anyhow::Result;

use super::checkout::Checkout;
use crate::soak::tree::Tree;

/// The files that `cargo fmt` would change.
pub fn rejected(checkout: &Checkout) -> Result<BTreeSet<String>> {
    let finished = checkout.cargo(&["fmt", "--", "--check", "-l"], &[])?;
    let root = format!("{}/", checkout.root.display());
    Ok(finished.stdout.lines().filter_map(|it| it.strip_prefix(&root)).map(Into::into).collect())
}

/// Those that were not `known` to be rejected. A new file may have its text from one that was.
pub fn failure(
    checkout: &Checkout,
    original: &Tree,
    known: &BTreeSet<String>,
) -> Result<Option<String>> {
    let is_new =
        |it: &String| !known.contains(it) && (known.is_empty() || original.0.contains_key(it));
    let new: Vec<_> = rejected(checkout)?.into_iter().filter(is_new).collect();
    Ok((!new.is_empty()).then(|| format!("cargo fmt --check\n{}", new.join("\n"))))
}
