//! A `pub` item of a private module must not join the library's interface by moving to a public one.

use refactor_syntax::{Declaration, Kind};
use refactor_text::Edit;

use super::{Changes, Item, Job};
use crate::api::Result;
use crate::api::report::WarningKind;
use crate::languages::rust::uses::Entry;
use crate::languages::rust::{RustSource, TargetKind};

impl Item<'_> {
    /// Narrows it to its crate. Says whether it must stay `pub` instead, and be hidden from the docs.
    pub(super) fn keep_private(&self, changes: &mut Changes) -> Result<bool> {
        let (Job { scopes, from, to, .. }, item) = (&**self, self.item);
        let comes_out = from.visibility(item) == "pub"
            && scopes.target(&from.path).kind == TargetKind::Library
            && !self.crosses()
            && to.existing().is_some()
            && self.is_exported(&to.path, &mut Vec::new())?
            && !self.is_exported(&from.path, &mut Vec::new())?;
        if !comes_out {
            return Ok(false);
        }
        let mut must_stay =
            scopes.globs_into(&from.path)?.iter().any(|it| it.1.visibility == "pub")
                || !self.shared.is_empty();
        for (_, entry) in self.ledger.ours().filter(|(_, it)| it.is_compiled_in_place()) {
            let imports = entry.source.rust()?.imports();
            if imports
                .iter()
                .any(|it| it.visibility == "pub" && it.leaf.contains_range(entry.range))
            {
                return Ok(false);
            }
            must_stay |= self.may_expose(entry)?;
        }
        if must_stay {
            let message =
                format!("users of the crate can now name `{}`, in `{}`", item.name, to.path);
            self.session.task.warn(
                WarningKind::Public,
                message,
                vec![from.source.site(item.name_range.start())],
            );
            return Ok(true);
        }
        for written in self.declared().filter_map(|it| from.file.visibility_range(it.offset)) {
            if from.source.text[written] == *"pub" {
                changes.edit(&from.source, Edit::replace(written, "pub(crate)"));
            }
        }
        Ok(false)
    }

    /// Whether the use may be part of what another `pub` item shows.
    fn may_expose(&self, entry: &Entry) -> Result<bool> {
        if matches!(self.item.kind, Kind::Function | Kind::Constant | Kind::Static) {
            return Ok(false);
        }
        let (file, offset) = (entry.source.rust()?, entry.range.start());
        if self.moves(&entry.location()) || file.use_tree_at(offset).is_some() {
            return Ok(false);
        }
        let is_public = |it: &Declaration| {
            let written = file.visibility_range(it.name_range.start());
            it.kind == Kind::Type
                || it.kind == Kind::Impl && it.body.is_none_or(|body| !body.contains(offset))
                || it.owning_trait().is_some()
                || written.is_some_and(|it| entry.source.text[it] == *"pub")
        };
        let mut around = file.declarations();
        around.retain(|it| it.range.contains(offset) && it.kind != Kind::Module);
        let is_in_a_body = around.iter().any(|it| {
            matches!(it.kind, Kind::Function | Kind::Method)
                && it.body.is_some_and(|body| body.contains(offset))
        });
        Ok(entry.in_macro_body() || !is_in_a_body && around.iter().any(is_public))
    }
}
