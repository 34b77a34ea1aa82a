//! Imports that take the symbol's place under another `cfg`.
//!
//! ```text
//! #[cfg(unix)] use libc::getpid;        ->    #[cfg(unix)] use libc::getpid as pid;
//! #[cfg(not(unix))] fn getpid() {..}          #[cfg(not(unix))] fn pid() {..}
//! ```
//!
//! The server sees through an import, so a use of the stand-in and a use of the original look alike.

use refactor_syntax::rust::Role;

use super::{Entry, Target, Uses};
use crate::api::Result;
use crate::semantics::Verdict;

impl Uses {
    /// Makes the stand-ins and their uses part of the symbol. That is right for a change of the name
    /// alone, which an `as` can keep from the original.
    pub fn adopt_stand_ins(&mut self) -> Result<()> {
        let imports = || self.stand_ins.iter().map(|&id| (id, &self.entries[id]));
        let originals: Vec<_> = imports().flat_map(|(id, _)| self.evidence.targets(id)).collect();
        let is_ours = |target: &Target| match target {
            Target::Entry(id) => self.verdicts[*id].is_ours(),
            _ => false,
        };
        let mut verdicts = self.verdicts.clone();
        for (id, entry) in self.entries.iter().enumerate() {
            let targets = || self.evidence.targets(id);
            if self.stand_ins.contains(&id) {
                verdicts[id] = Verdict::This;
            } else if targets().any(|it| originals.contains(&it))
                && targets().all(|it| originals.contains(&it) || is_ours(it))
            {
                let mut verdict = None;
                for (_, import) in imports() {
                    verdict = verdict.or(by_path(entry, import)?);
                }
                let unclear = "under another cfg an import takes the symbol's place, and this may go through it";
                verdicts[id] = match targets().any(is_ours) {
                    true => Verdict::This,
                    false => verdict.unwrap_or_else(|| Verdict::Unresolved(unclear.into())),
                };
            }
        }
        self.verdicts = verdicts;
        Ok(())
    }
}

/// Whether a name that leads to the original goes through `import`, if its path shows that.
fn by_path(entry: &Entry, import: &Entry) -> Result<Option<Verdict>> {
    let (path, file) = (&entry.occurrence.qualifier, entry.tree()?);
    let module = |it: &Entry| file.inline_modules_at(it.offset_in_tree());
    let crate_of_original = import.occurrence.qualifier.first().map(String::as_str);
    Ok(match path.first().map(String::as_str) {
        None if entry.occurrence.role != Role::Alias && entry.shares_tree(import) => {
            (module(entry) == module(import)).then_some(Verdict::This)
        }
        None | Some("crate" | "self" | "super") => None,
        Some("std" | "core" | "alloc") => Some(Verdict::Other),
        first => (first == crate_of_original).then_some(Verdict::Other),
    })
}
