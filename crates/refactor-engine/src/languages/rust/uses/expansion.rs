//! What a token in a macro's body means, at each call of that macro.
//!
//! The tokens are first given unique spellings, so that each can be recognised in the server's
//! expansions. The calls are then replaced by those expansions, with the names put back.

use std::collections::{BTreeMap, BTreeSet};

use refactor_syntax::rust::{Place, Role};
use refactor_text::{Edit, TextRange, TextSize, is_word_char, size_of};

use super::entries::{Entry, collect};
use super::evidence::Inquiry;
use super::overlay::{Mark, Overlay, Splice, Splices};
use crate::api::Result;
use crate::languages::rust::RustSource;
use crate::semantics::Question;

const TAG: &str = "__rf";

/// A place outside every macro body from which one of the macros is called, perhaps through others.
pub(super) struct Caller {
    pub entry: Entry,
    /// The macros whose bodies it reaches.
    pub reaches: BTreeSet<String>,
}

pub(super) fn macros_around(entry: &Entry) -> &[String] {
    if let Place::MacroBody(names) = &entry.occurrence.place { names } else { &[] }
}

impl Inquiry<'_> {
    pub(super) fn callers(&self, bodies: &[usize]) -> Result<Vec<Caller>> {
        let macros: BTreeSet<_> =
            bodies.iter().flat_map(|&id| macros_around(&self.entries[id])).cloned().collect();
        let (mut callers, mut mentions) = (BTreeMap::new(), BTreeMap::new());
        for reached in macros {
            let (mut pending, mut seen) = (vec![reached.clone()], BTreeSet::new());
            while let Some(name) =
                pending.pop().filter(|_| self.session.task.budget.check().is_ok())
            {
                if !seen.insert(name.clone()) {
                    continue;
                }
                if !mentions.contains_key(&name) {
                    mentions.insert(
                        name.clone(),
                        collect(self.session, self.view, self.modules, &name)?,
                    );
                }
                // A macro may be handed to another by name, or imported under another.
                for entry in &mentions[&name] {
                    match &entry.occurrence.role {
                        Role::Import { alias: Some(alias) } => pending.push(alias.clone()),
                        role if *role == Role::Path(Some(refactor_syntax::Namespace::Macros))
                            || !entry.has_plain_role() && *role != Role::Word =>
                        {
                            pending.extend_from_slice(macros_around(entry));
                            if matches!(
                                entry.occurrence.place,
                                Place::Code | Place::MacroArguments(_)
                            ) {
                                let caller =
                                    || Caller { entry: entry.clone(), reaches: BTreeSet::new() };
                                callers
                                    .entry(entry.location())
                                    .or_insert_with(caller)
                                    .reaches
                                    .insert(reached.clone());
                            }
                        }
                        _ => {}
                    }
                }
            }
        }
        Ok(callers.into_values().collect())
    }

    /// `overlay` with the calls at the entries `callers` replaced by their expansions. `traced` tells
    /// which entries are followed into them.
    pub(super) fn inlined(
        &self,
        overlay: &Overlay,
        callers: &BTreeSet<usize>,
        traced: &[bool],
    ) -> Result<Overlay> {
        let files = self.session.files();
        let mut calls = BTreeMap::new();
        for (path, mark) in overlay.marks().filter(|(_, mark)| callers.contains(&mark.entry)) {
            let call = overlay
                .source(files, path)
                .and_then(|source| source.rust().ok()?.outermost_macro_call(mark.offset));
            calls.extend(call.map(|call| ((path.clone(), call.name), call)));
        }
        let mut tags = Splices::new();
        for (path, mark) in overlay.marks().filter(|(_, mark)| traced[mark.entry]) {
            let entry = &self.entries[mark.entry];
            let in_call = calls
                .range(..(path.clone(), mark.offset))
                .next_back()
                .is_some_and(|((file, _), call)| file == path && call.range.contains(mark.offset));
            // A macro's own name and its keywords must stay, or there would be nothing to expand.
            let names_macro = matches!(
                entry.occurrence.role,
                Role::Path(Some(refactor_syntax::Namespace::Macros))
                    | Role::Declaration(refactor_syntax::Kind::Macro)
            );
            if (in_call || entry.in_macro_body() && !mark.is_asked)
                && !names_macro
                && !self.is_macro_keyword(entry)?
                && entry.occurrence.place != Place::DocLink
            {
                let end = mark.offset + entry.occurrence.range.len();
                tags.entry(path.clone())
                    .or_default()
                    .push(Edit::insert(end, format!("{TAG}{}_", mark.entry)).into());
            }
        }
        // Marks of their own carry the calls' names into the tagged text.
        for (index, (path, name)) in calls.keys().enumerate() {
            tags.entry(path.clone())
                .or_default()
                .push(Splice::at(*name).marked("", self.entries.len() + index));
        }
        let tagged = overlay.spliced(files, tags);
        let mut asked = Vec::new();
        for (path, mark) in tagged.marks().filter(|(_, mark)| mark.entry >= self.entries.len()) {
            let question = tagged.source(files, path).map(|source| Question {
                source,
                served: self.modules.served(path),
                offset: mark.offset,
            });
            asked.extend(question.map(|question| (mark.entry - self.entries.len(), question)));
        }
        let (indices, questions): (Vec<_>, Vec<_>) = asked.into_iter().unzip();
        let calls: Vec<_> = calls.into_iter().collect();
        let mut splices = Splices::new();
        for (index, expansion) in
            indices.into_iter().zip(self.session.expansions(&tagged.view, &questions)?)
        {
            let ((path, _), call) = &calls[index];
            if let Some(expansion) = expansion.filter(|text| text.contains(TAG)) {
                let (text, marks) = self.untagged(&call.inlined(&expansion));
                splices
                    .entry(path.clone())
                    .or_default()
                    .push(Splice::from(Edit::delete(call.range)).with_marks(&text, marks));
            }
        }
        Ok(overlay.spliced(files, splices))
    }

    fn untagged(&self, tagged: &str) -> (String, Vec<Mark>) {
        let mut pieces = tagged.split(TAG);
        let (mut text, mut marks) = (pieces.next().unwrap_or_default().to_owned(), Vec::new());
        for piece in pieces {
            let tag = piece
                .split_once('_')
                .and_then(|(digits, rest)| Some((digits.parse::<usize>().ok()?, rest)));
            let Some((id, entry, rest)) =
                tag.and_then(|(id, rest)| Some((id, self.entries.get(id)?, rest)))
            else {
                text.push_str(piece);
                continue;
            };
            // A name that was pasted into a longer one is no longer that entry.
            let token = TextRange::at(
                size_of(text.len()).checked_sub(entry.occurrence.range.len()).unwrap_or_default(),
                TextSize::default(),
            );
            let is_whole = text
                .get(..token.start().into())
                .is_some_and(|before| !before.ends_with(is_word_char))
                && !rest.starts_with(is_word_char);
            if is_whole {
                marks.push(Mark {
                    offset: token.start(),
                    entry: id,
                    is_asked: entry.in_macro_body(),
                });
            }
            text.push_str(rest);
        }
        (text, marks)
    }
}
