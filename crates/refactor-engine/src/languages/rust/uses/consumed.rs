//! Arguments that a macro uses up: it matches them as keywords, or turns them into text.
//!
//! The call is expanded as it is, and again with the argument respelled. An argument that makes no
//! difference is merely dropped, and may be code under another `cfg`, so it does not count.

use std::collections::BTreeSet;

use refactor_syntax::Kind;
use refactor_syntax::rust::{Cfg, Place, Role, RustFile};
use refactor_text::Edit;

use super::entries::{Entry, collect};
use super::evidence::Inquiry;
use super::overlay::{Overlay, Splices};
use crate::api::Result;
use crate::languages::rust::RustSource;
use crate::semantics::Question;

impl Inquiry<'_> {
    /// Those of the `unanswered` entries that never become an identifier.
    pub(super) fn consumed(&self, overlay: &Overlay, unanswered: &[usize]) -> Result<Vec<usize>> {
        let mut ids = BTreeSet::new();
        for &id in unanswered {
            let entry = &self.entries[id];
            if let Place::MacroArguments(callee) = &entry.occurrence.place
                && !entry.has_plain_role()
                && !entry.occurrence.in_string
                && !self.has_several_definitions(callee)?
            {
                ids.insert(id);
            }
        }
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let tag = |id: usize| format!("__used{id}");
        let mut tags = Splices::new();
        for (path, mark) in overlay.marks().filter(|(_, mark)| ids.contains(&mark.entry)) {
            let end = mark.offset + self.entries[mark.entry].occurrence.range.len();
            tags.entry(path.clone()).or_default().push(Edit::insert(end, tag(mark.entry)).into());
        }
        let plain = self.expansions_around(overlay, &ids)?;
        let tagged = self.expansions_around(&overlay.spliced(self.session.files(), tags), &ids)?;
        let is_consumed =
            |((id, plain), (_, tagged)): ((usize, Option<String>), (_, Option<String>))| {
                let (name, plain) = (&self.entries[id].name, plain?);
                let respelled = format!("{name}{}", tag(id));
                let is_text = tagged.as_ref().is_some_and(|tagged| {
                    tagged.contains(&respelled) && !RustFile::has_identifier(tagged, &respelled)
                });
                let is_keyword =
                    tagged.as_ref() != Some(&plain) && !RustFile::has_identifier(&plain, name);
                (is_text || is_keyword).then_some(id)
            };
        Ok(plain.into_iter().zip(tagged).filter_map(is_consumed).collect())
    }

    /// Whether the macro that the entry is given to matches the word literally.
    pub(super) fn is_macro_keyword(&self, entry: &Entry) -> Result<bool> {
        let Some(callee) = entry.occurrence.argument_of.as_ref().filter(|_| entry.is_bare()) else {
            return Ok(false);
        };
        let definition = format!("macro_rules! {callee}");
        for source in self.modules.containing(self.session.files(), self.view, &definition)? {
            if source.rust()?.macros_matching(&entry.name).contains(callee) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn has_several_definitions(&self, callee: &str) -> Result<bool> {
        let named = collect(self.session, self.view, self.modules, callee)?;
        let defining =
            named.iter().filter(|it| it.occurrence.role == Role::Declaration(Kind::Macro));
        Ok(defining.filter(|it| it.condition != Cfg::TRUE).count() > 1)
    }

    /// The expansion of the call that holds each of the entries.
    fn expansions_around(
        &self,
        overlay: &Overlay,
        ids: &BTreeSet<usize>,
    ) -> Result<Vec<(usize, Option<String>)>> {
        let marks = overlay.marks().filter(|(_, mark)| ids.contains(&mark.entry));
        let (ids, questions): (Vec<_>, Vec<_>) = marks
            .filter_map(|(path, mark)| {
                let source = overlay.source(self.session.files(), path)?;
                let offset = source.rust().ok()?.outermost_macro_call(mark.offset)?.name;
                Some((mark.entry, Question { source, served: self.modules.served(path), offset }))
            })
            .unzip();
        Ok(ids.into_iter().zip(self.session.expansions(&overlay.view, &questions)?).collect())
    }
}
