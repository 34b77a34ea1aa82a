//! The server's own list of references and its own rename. Both are claims: each place is checked
//! against the bytes, and neither is taken to be complete.

use std::collections::BTreeSet;

use refactor_syntax::rust::Place;
use refactor_text::{Edit, TextRange, is_word_char, whole_words};

use super::Uses;
use super::entries::{Entry, Setting};
use super::evidence::Inquiry;
use crate::api::Result;
use crate::api::request::Request;
use crate::languages::rust::{CfgOverrides, ModuleTree, RustSession, RustSource};
use crate::semantics::{Found, Outcome, Proposal, Question};
use crate::workspace::{Source, View};

/// Words that refer to a symbol without spelling its name.
const PRONOUNS: [&str; 4] = ["Self", "self", "super", "crate"];

pub(super) fn question(anchor: &Entry, modules: &ModuleTree) -> Option<Question> {
    let is_seen = matches!(anchor.setting, Setting::File)
        && matches!(anchor.occurrence.place, Place::Code | Place::MacroArguments(_))
        && anchor.declaration.is_some()
        && !anchor.implements_trait()
        && CfgOverrides::default().holds(&modules.project, &anchor.condition);
    is_seen.then(|| Question {
        source: anchor.source.clone(),
        served: modules.served(&anchor.source.path),
        offset: anchor.range.start(),
    })
}

/// The places that the server lists as references, each as an entry that syntax knows nothing of.
pub(super) fn references(inquiry: &Inquiry, anchor: usize) -> Result<Vec<Entry>> {
    let Inquiry { session, view, modules, entries } = *inquiry;
    let Some(question) = question(&entries[anchor], modules) else { return Ok(Vec::new()) };
    let (name, mut claimed) = (&entries[anchor].name, Vec::new());
    for found in session.references(view, question)? {
        let (source, range) = match found {
            Found::Inside(source, range) => (source, range),
            // Every word in an unlisted file has its entry, and is asked about by itself.
            Found::Outside(path, _) if modules.unlisted.contains(&path) => continue,
            Found::Outside(path, at) => {
                let source = session.files().require(view, &path)?;
                let line = source.lines().line(&source.text, at.line).unwrap_or_default();
                let words = whole_words(&source.text[line], name);
                claimed.extend(words.map(|word| Entry::prose(&source, word + line.start(), name)));
                continue;
            }
        };
        let known = inquiry.entry_at(&source.location(range.start()));
        match known.filter(|id| entries[*id].range.end() == range.end()) {
            Some(id) => claimed.push(Entry::prose(&source, entries[id].range, name)),
            None if is_word(&source, range, name) => {
                claimed.push(Entry::prose(&source, range, name))
            }
            None if PRONOUNS.iter().any(|word| is_word(&source, range, word)) => {}
            // What a derive has made of the attribute.
            None if source.rust()?.is_in_attribute(range.start()) => {}
            // An alias, or a name that a macro put together.
            None if is_word(&source, range, &source.text[range])
                && is_indirect(&source, range, entries)? => {}
            None => {
                return Err(session.mismatch(
                    &source,
                    range.start(),
                    &format!("`{name}` is not there"),
                ));
            }
        }
    }
    Ok(claimed)
}

/// Has the answer that `check_rename` needs remembered, while the server still sees the files as they
/// are. After it has been shown hidden code, going back to them costs one more analysis.
pub(super) fn ask_for_rename_early(
    inquiry: &Inquiry,
    wanted: &[bool],
    anchor: usize,
) -> Result<()> {
    let Inquiry { session, view, modules, entries } = *inquiry;
    let is_hidden = |(entry, is_wanted): (&Entry, &bool)| {
        let is_live = || CfgOverrides::default().holds(&modules.project, &entry.condition);
        *is_wanted && (!entry.is_compiled_in_place() || entry.in_macro_body() || !is_live())
    };
    if let Request::Rename(request) = &session.task.call.request
        && entries.iter().zip(wanted).any(is_hidden)
        && let Some(question) = question(&entries[anchor], modules)
    {
        session.proposed_rename(view, question, &request.new_name)?;
    }
    Ok(())
}

/// Adds the `claimed` entries that are missing, and gives the ids of them all. A word that syntax
/// has shown to be prose is not among them: the server takes `"{x}", x = 1` for a use of `x`.
pub(super) fn admit(entries: &mut Vec<Entry>, claimed: Vec<Entry>) -> BTreeSet<usize> {
    let mut locations: BTreeSet<_> = claimed.iter().map(Entry::location).collect();
    for prose in entries.iter().filter(|entry| entry.is_prose()) {
        locations.remove(&prose.location());
    }
    entries.extend(claimed);
    entries.sort_by_cached_key(Entry::location);
    entries.dedup_by_key(|entry| entry.location());
    (0..entries.len()).filter(|&id| locations.contains(&entries[id].location())).collect()
}

fn is_indirect(source: &Source, range: TextRange, entries: &[Entry]) -> Result<bool> {
    let alias = refactor_syntax::rust::Role::Import { alias: Some(source.text[range].to_owned()) };
    let is_alias = entries.iter().any(|entry| entry.occurrence.role == alias);
    Ok(is_alias
        || source.text[range].contains(&entries[0].name)
            && source.rust()?.may_generate(range.start()))
}

pub(super) fn is_word(source: &Source, range: TextRange, word: &str) -> bool {
    let (before, after) =
        (&source.text[..range.start().into()], &source.text[range.end().into()..]);
    let is_name = !word.is_empty() && word.trim_start_matches('\'').chars().all(is_word_char);
    is_name
        && source.text[range].trim_start_matches("r#") == word
        && !before.ends_with(is_word_char)
        && !after.starts_with(is_word_char)
}

/// Asks the server for its own rename, and refuses if that shows it to be out of step with the
/// files or reaches outside the root. The edits that are written come from the ledger.
pub(crate) fn check_rename(
    session: &RustSession,
    view: &View,
    ledger: &Uses,
    new_name: &str,
) -> Result<Outcome> {
    let Some(question) = ledger.question() else { return Ok(Outcome::Passed) };
    let Some(proposals) = session.proposed_rename(view, question.clone(), new_name)? else {
        return Ok(Outcome::Passed);
    };
    if proposals.is_empty() {
        return Err(session.mismatch(
            &question.source,
            question.offset,
            "it has no edit to offer for the name there",
        ));
    }
    for proposal in proposals {
        let Proposal::Edits(source, edits) = proposal else { continue };
        // The server takes a `super` for a mention of the module's name.
        let mut edits = edits
            .edits()
            .iter()
            .filter(|it| !PRONOUNS.iter().any(|word| is_word(&source, it.range, word)));
        if let Some(edit) =
            edits.find(|edit| !only_respells(&source.text, edit, ledger.name(), new_name))
        {
            let problem = format!("`{}` is not what it would change there", ledger.name());
            return Err(session.mismatch(&source, edit.range.start(), &problem));
        }
    }
    Ok(Outcome::Passed)
}

/// Whether an edit does no more than replace a name, or spell out or fold a shorthand or an alias.
fn only_respells(text: &str, edit: &Edit, old: &str, new: &str) -> bool {
    let (before, after) = (&text[..edit.range.start().into()], &text[edit.range.end().into()..]);
    let splits_a_word =
        |left: &str, right: &str| left.ends_with(is_word_char) && right.starts_with(is_word_char);
    let (bare_old, bare_new) =
        (old.trim_start_matches('\''), new.trim_start_matches('\'').trim_start_matches("r#"));
    let is_allowed = |piece: &str| {
        piece
            .split([' ', '\t', '\r', '\n', ':', '#', '\''])
            .all(|word| [bare_old, bare_new, "", "r", "ref", "mut", "as"].contains(&word))
    };
    let near = &text[text.floor_char_boundary(before.len().saturating_sub(old.len() + 16))
        ..text.ceil_char_boundary(
            (text.len() - after.len() + old.len() + new.len() + 16).min(text.len()),
        )];
    is_allowed(&text[edit.range])
        && is_allowed(&edit.new)
        && whole_words(near, old).next().is_some()
        && !splits_a_word(before, &text[before.len()..])
        && !splits_a_word(&text[..text.len() - after.len()], after)
}

#[cfg(test)]
mod tests {
    use refactor_text::range_of;

    use super::*;

    #[test]
    fn an_edit_is_judged_by_what_it_changes() {
        let text = "P { ref old }; older(old)";
        let respells = |range, new: &str| {
            only_respells(text, &Edit::replace(range_of(range), new), "old", "new")
        };
        assert!(respells(8..11, "new") && respells(4..4, "new: "));
        assert!(!respells(15..18, "new"), "part of a longer word");
        assert!(!respells(15..20, "new"), "another word");
        assert!(!respells(21..25, "new"), "the name and a bracket");
    }
}
