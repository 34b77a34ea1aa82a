//! After the move, every name in the moved text, and every token with the item's name, must mean what it did.

use refactor_text::TextSize;

use super::names::Meanings;
use super::transfer::Transfer;
use super::{BY_HAND, Job};
use crate::api::{Error, ErrorKind, Result, count};
use crate::languages::rust::uses::{Aliases, Ledger, Verdict};
use crate::semantics::{Candidate, Found, Outcome, Question};
use crate::workspace::{Location, View};

impl Job<'_> {
    pub(super) fn prove(&self, transfer: &Transfer, meanings: &Meanings) -> Result<Outcome> {
        self.prove_moved_text(transfer, meanings)?;
        self.prove_uses(transfer)?;
        self.prove_bystanders(transfer)?;
        self.prove_expansions(transfer)?;
        Ok(match meanings.traits.unknown.len() {
            0 => Outcome::Passed,
            unknown => Outcome::Partial(format!(
                "the server resolves nothing at {} in the moved text",
                count(unknown, "call")
            )),
        })
    }

    /// Where a token is afterwards, unless it was rewritten.
    pub(super) fn surviving(
        &self,
        transfer: &Transfer,
        location: &Location,
        name: &str,
    ) -> Option<Location> {
        let now = transfer.map(location)?;
        let source = self.session.files().get(&transfer.sequence.view, &now.path).ok()??;
        let rest =
            source.text.get(now.offset.into()..)?.trim_start_matches("r#").strip_prefix(name)?;
        (name.is_empty() || !rest.starts_with(refactor_text::is_word_char)).then_some(now)
    }

    /// Whether these tokens of the moved text mean what they did, as far as the transfer has come.
    pub(super) fn still_resolve(
        &self,
        transfer: &Transfer,
        locations: &[Location],
        meanings: &Meanings,
    ) -> Result<bool> {
        let Some(now) = locations.iter().map(|it| transfer.map(it)).collect::<Option<Vec<_>>>()
        else {
            return Ok(false);
        };
        let answers = self.session.look_up(&transfer.sequence.view, &now)?;
        Ok(locations.iter().zip(answers).all(|(location, after)| {
            let mut before = meanings.tokens.get(location).into_iter().flat_map(|(_, found)| found);
            before.any(|was| after.iter().any(|now| is_same(transfer, was, now)))
        }))
    }

    fn prove_moved_text(&self, transfer: &Transfer, meanings: &Meanings) -> Result<()> {
        let answered = meanings.tokens.iter().filter(|(_, (_, found))| !found.is_empty());
        let tokens: Vec<_> = answered
            .filter_map(|(location, (name, found))| {
                Some((location, name, found, self.surviving(transfer, location, name)?))
            })
            .collect();
        let locations: Vec<_> = tokens.iter().map(|it| it.3.clone()).collect();
        for ((location, name, before, _), after) in
            tokens.into_iter().zip(self.session.look_up(&transfer.sequence.view, &locations)?)
        {
            let is_kept = |was: &Found| after.iter().any(|now| is_same(transfer, was, now));
            if !before.iter().any(is_kept) {
                let problem = if after.is_empty() {
                    "would no longer resolve"
                } else {
                    "would mean something else"
                };
                return Err(self.conflict(location, name, problem)?);
            }
        }
        Ok(())
    }

    /// Of two `macro_rules!` with one name, the last one above a call counts, also inside another macro.
    fn prove_expansions(&self, transfer: &Transfer) -> Result<()> {
        let mut calls = Vec::new();
        for piece in &self.pieces {
            for word in self.scopes.words_from_macros(&self.from, *piece, None)? {
                if word.is_macro_call() && self.scopes.is_redefined(&word.name)? {
                    let location = self.from.source.location(word.start());
                    calls.extend(transfer.map(&location).map(|now| (location, now, word.name)));
                }
            }
        }
        for (location, now, name) in calls {
            let expansion = |view: &View, Location { path, offset }: Location| -> Result<_> {
                let source = self.session.files().require(view, &path)?;
                let call = source.rust()?.outermost_macro_call(offset);
                let call = call.map(|it| {
                    (source.text[it.range].split_whitespace().collect::<String>(), it.name)
                });
                let Some((text, offset)) = call else { return Ok(None) };
                let question =
                    Question { served: self.session.served(view, &source)?, source, offset };
                Ok(Some(text).zip(self.session.expansions(view, &[question])?.pop().flatten()))
            };
            let both = expansion(self.view, location.clone())?
                .zip(expansion(&transfer.sequence.view, now)?);
            if both.is_some_and(|(old, new)| old.0 == new.0 && old.1 != new.1) {
                return Err(self.conflict(
                    &location,
                    &name,
                    "would be another macro of that name",
                )?);
            }
        }
        Ok(())
    }

    fn prove_uses(&self, transfer: &Transfer) -> Result<()> {
        let (view, name) = (&transfer.sequence.view, self.item.name.as_str());
        let declared = self.from.source.location(self.item.name_range.start());
        let Some(Location { path, offset }) = self.surviving(transfer, &declared, name) else {
            return Err(self.conflict(&declared, name, "would be lost")?);
        };
        let range = refactor_text::TextRange::at(offset, self.item.name_range.len());
        let token = Candidate {
            source: self.session.files().require(view, &path)?,
            range,
            declaration: None,
        };
        let after = Ledger::at(self.session, view, &token, Aliases::Ignore)?;
        // A use that `cfg` shares with a twin may be seen afterwards as the twin's only.
        let leaves_a_twin = self.ledger.declarations().any(|(it, _)| !self.moves(&it.location()))
            || !self.shared.is_empty();
        for (id, entry) in self.ledger.entries.iter().enumerate() {
            if entry.is_prose()
                || entry.is_optional()
                || entry.tree()?.use_tree_at(entry.offset_in_tree()).is_some()
            {
                continue;
            }
            let location = self.surviving(transfer, &entry.location(), name);
            let Some(now) =
                location.and_then(|location| after.entries.iter().position(|it| it.is(&location)))
            else {
                continue;
            };
            let was_resolved = self.ledger.evidence.is_answered(id);
            let problem = match (&self.ledger.verdicts[id], after.verdicts[now].is_ours()) {
                (Verdict::Other, true) => "would come to mean the moved item",
                (Verdict::This, false) if was_resolved && !leaves_a_twin => {
                    "would no longer mean the moved item"
                }
                (Verdict::This, _) if was_resolved && !after.evidence.is_answered(now) => {
                    "would no longer resolve"
                }
                _ => continue,
            };
            return Err(self.conflict(&entry.location(), name, problem)?);
        }
        Ok(())
    }

    pub(super) fn conflict(&self, location: &Location, name: &str, problem: &str) -> Result<Error> {
        let source = self.session.files().require(self.view, &location.path)?;
        let message = format!(
            "with `{}` in `{}`, `{name}` at {} {problem}",
            self.item.name,
            self.to.path,
            source.place(location.offset)
        );
        let is_macro = source
            .text
            .get(usize::from(location.offset + TextSize::of(name))..)
            .is_some_and(|it| it.starts_with('!'));
        let hint = match is_macro {
            true => format!(
                "a macro is known only below its definition: name a new module or a later one, or {BY_HAND}"
            ),
            false => format!("write that name with its full path first, or {BY_HAND}"),
        };
        Ok(Error::new(ErrorKind::Conflict, message, hint)
            .at([source.site(location.offset).noted(problem)]))
    }
}

fn is_same(transfer: &Transfer, was: &Found, now: &Found) -> bool {
    match (was, now) {
        (Found::Outside(old, old_at), Found::Outside(new, new_at)) => {
            (old, old_at) == (new, new_at)
        }
        (Found::Inside(old, old_range), Found::Inside(new, new_range)) => {
            let is_whole_file = old_range.start() == 0.into() && new_range.start() == 0.into();
            let mapped = if is_whole_file {
                transfer.sequence.map(0, &old.location(0.into()))
            } else {
                transfer.map(&old.location(old_range.start()))
            };
            mapped.is_some_and(|it| {
                it.path == new.path && (is_whole_file || new_range.contains_inclusive(it.offset))
            })
        }
        _ => false,
    }
}
