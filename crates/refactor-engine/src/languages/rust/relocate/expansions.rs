//! What a macro's body needs is judged where the macro is called, though it is written elsewhere.

use refactor_syntax::Declaration;

use super::members::is_member;
use super::{Changes, Job, unsupported};
use crate::api::Result;
use crate::languages::rust::ModulePath;

impl Job<'_> {
    /// The paths and the members in the macros that the moved text calls.
    pub(super) fn serve_expansions(&self, changes: &mut Changes) -> Result<()> {
        let Self { from, to, scopes, .. } = self;
        let mut members = from.file.declarations();
        members.retain(|it| {
            is_member(it) && !self.moves(&from.source.location(it.name_range.start()))
        });
        for piece in self.pieces {
            for word in scopes.tails_from_macros(from, *piece)? {
                let path =
                    [&word.occurrence.qualifier[..], std::slice::from_ref(&word.name)].concat();
                let steps = path.iter().take_while(|it| *it == "super").count();
                let above = |it: &ModulePath| it.first(it.names.len().saturating_sub(steps));
                match path[0].as_str() {
                    "self" | "super" if above(&from.path) != above(&to.path) => {
                        let message = format!(
                            "`{}` calls a macro that says `{}`, which would lead elsewhere",
                            self.name_at(word.start()),
                            path.join("::")
                        );
                        return Err(unsupported(&from.source, word.start(), message));
                    }
                    "crate" | "$crate" | "super" => self.open_path(
                        &scopes.spell(from, &path, false, &to.path),
                        &to.path,
                        changes,
                    ),
                    _ => {}
                }
                let is_meant = |it: &&Declaration| it.name == word.name && word.may_be_member(it);
                let meant = members.iter().filter(is_meant);
                let locations = meant.map(|it| from.source.location(it.name_range.start()));
                changes.needs.extend(locations.map(|it| (it, Some(to.path.clone()))));
            }
        }
        Ok(())
    }
}
