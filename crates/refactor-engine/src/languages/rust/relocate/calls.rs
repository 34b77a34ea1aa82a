//! The uses of a function that becomes a method, or of a method that becomes a function.
//!
//! ```text
//! doubled(&stats, 1)    <->    stats.doubled(1)
//! all.map(doubled)      <->    all.map(Stats::doubled)
//! ```

use std::rc::Rc;

use refactor_syntax::lists::ListEntry;
use refactor_syntax::rust::{Call, NewImport, Passing, Place, Receiver, Role, Use};
use refactor_syntax::{Declaration, Kind};
use refactor_text::{Edit, Piece, Rewrite, TextRange, TextSize};

use super::selection::Nature;
use super::users::Pending;
use super::{Changes, Item};
use crate::api::Result;
use crate::api::report::WarningKind;
use crate::languages::rust::imports::pointed_link;
use crate::languages::rust::uses::Entry;
use crate::languages::rust::{Module, ModulePath, TargetKind};

/// Their results take their types from where they go, and a receiver goes nowhere.
const INFERRED: [&str; 7] = ["into", "try_into", "default", "collect", "parse", "sum", "product"];

impl Item<'_> {
    /// `receiver` is the parameter that becomes `self`.
    pub(super) fn follow_calls(
        &self,
        nature: Nature,
        receiver: Option<usize>,
        changes: &mut Changes,
    ) -> Result<()> {
        let mut pending = Pending::default();
        for (_, entry) in self.uses() {
            let module = self.module_of(entry)?;
            let home =
                Some(self.home(&module, entry.range.start())).filter(|_| entry.program().is_none());
            if let Some(home) = home.as_ref().filter(|_| entry.is_compiled_in_place()) {
                self.note_needs(entry, home, changes);
            }
            match nature {
                Nature::IntoImpl => {
                    self.follow_into_impl(entry, &module, home.as_ref(), receiver, changes)?
                }
                Nature::OutOfImpl => {
                    self.follow_out(entry, &module, home.as_ref(), &mut pending, changes)?
                }
                _ => {}
            }
        }
        self.import_where_bare(&pending, false, changes);
        let is_public = self.from.visibility(self.item) == "pub"
            && self.scopes.target(&self.from.path).kind == TargetKind::Library;
        if is_public && nature != Nature::BetweenImpls {
            let message = format!(
                "`{}` is `pub`, and its uses change outside the workspace too",
                self.item.name
            );
            let site = self.from.source.site(self.item.name_range.start());
            self.session.task.warn(WarningKind::Public, message, vec![site]);
        }
        Ok(())
    }

    fn follow_into_impl(
        &self,
        entry: &Entry,
        module: &Rc<Module>,
        home: Option<&ModulePath>,
        receiver: Option<usize>,
        changes: &mut Changes,
    ) -> Result<()> {
        let (file, offset) = (entry.tree()?, entry.offset_in_tree());
        if let Some(tree) = file.use_tree_at(offset) {
            if matches!(entry.occurrence.role, Role::Import { alias: Some(_) }) {
                return Err(self.refusal(
                    entry,
                    "is imported under another name, and no import can name a method",
                ));
            }
            return changes.replace_tree_of(entry, tree, None);
        }
        if entry.occurrence.place != Place::DocLink
            && let Use::Call(call) = file.use_at(offset)
            && let Some(rewrite) = receiver.and_then(|it| as_a_method_call(entry, &call, it))
        {
            let path = call.whole.map(|it| TextRange::new(it.range.start(), offset));
            return self.rewrite(entry, rewrite, path, changes);
        }
        let Some(owner) = self.to.owner.as_ref().and_then(|it| it.declared.as_ref()) else {
            return Err(self.refusal(
                entry,
                "would need the name of a type whose declaration is not to be found",
            ));
        };
        let prefix = self.path_to_type(entry, module, home, owner, changes) + "::";
        let edit = match entry.occurrence.place {
            Place::DocLink if entry.is_bare() => {
                pointed_link(&entry.source.text, entry.range, &(prefix + &entry.name))
            }
            // An insertion would be lost at the start of a receiver that is put elsewhere.
            _ if entry.is_bare() => {
                let pieces = vec![Piece::Text(prefix), Piece::Source(entry.range)];
                changes.rewrite(&entry.source, Rewrite { range: entry.range, pieces }, None);
                return Ok(());
            }
            _ => Edit::replace(self.written_qualifier(entry)?, prefix),
        };
        changes.edit(&entry.source, edit);
        Ok(())
    }

    /// What the entry's place calls the type, which is imported there if need be.
    fn path_to_type(
        &self,
        entry: &Entry,
        module: &Rc<Module>,
        user: Option<&ModulePath>,
        (home, own): &(Rc<Module>, Declaration),
        changes: &mut Changes,
    ) -> String {
        let scopes = self.scopes;
        let declared = home.path.child(&own.name).segments("crate");
        let is_it_in = |holder: &Rc<Module>| {
            holder.path.common(&home.path).is_some()
                && scopes.canonical(holder, &holder.path.child(&own.name).segments("crate"))
                    == declared
        };
        let Some(user) = user.filter(|it| it.common(&home.path).is_some()) else {
            // From outside, by the shortest public path.
            let around =
                (0..=home.path.names.len()).filter_map(|it| scopes.module(&home.path.first(it)));
            let holder = around.filter(|it| scopes.is_public(&it.path)).find(is_it_in);
            let root = scopes.crate_name(module.path.package, &home.path);
            return holder.as_ref().unwrap_or(home).path.child(&own.name).segments(root).join("::");
        };
        if self.moves(&entry.location()) && !entry.occurrence.in_string {
            return "Self".into();
        }
        if is_it_in(module) && !entry.in_macro_body() {
            return own.name.clone();
        }
        if entry.is_compiled_in_place() {
            changes.visitors.push(Some(user.clone()));
            self.open_path(&declared, user, changes);
        }
        let is_in_code = entry.is_compiled_in_place() && !entry.in_macro_body();
        if is_in_code
            && scopes.lookup(module, &own.name).is_none()
            && self.staying_words(module, &own.name).all(|it| !it.is_head)
        {
            let places = self.uses().filter(|(_, it)| {
                it.source.path == module.source.path && module.holds(it.range.start())
            });
            let conditions: Vec<_> = places
                .filter(|(_, it)| it.is_compiled_in_place())
                .map(|(_, it)| scopes.condition_of(module, &it.occurrence))
                .collect();
            let condition = scopes.any_beyond(module, &conditions);
            changes.imports.push((
                Some(module.anchor()),
                NewImport { condition, ..NewImport::plain(declared.join("::")) },
            ));
            return own.name.clone();
        }
        format!("{}{}", if entry.in_macro_body() { "$" } else { "" }, declared.join("::"))
    }

    fn follow_out(
        &self,
        entry: &Entry,
        module: &Rc<Module>,
        home: Option<&ModulePath>,
        pending: &mut Pending,
        changes: &mut Changes,
    ) -> Result<()> {
        let (file, offset) = (entry.tree()?, entry.offset_in_tree());
        let is_in_code = entry.is_compiled_in_place() && !entry.in_macro_body();
        let (is_at_home, name) = (home == Some(&self.to.path), &self.item.name);
        let is_free = || {
            self.scopes.lookup(module, name).is_none()
                && self.staying_words(module, name).all(|it| !it.is_head)
                && !self.moves(&entry.location())
        };
        changes.visitors.extend(home.filter(|_| entry.is_compiled_in_place()).cloned().map(Some));
        let prefix = match is_in_code && !self.is_shadowed(entry)? && (is_at_home || is_free()) {
            true if is_at_home => String::new(),
            true => {
                pending.add_bare(module, self.scopes.condition_of(module, &entry.occurrence));
                String::new()
            }
            false => self.to.path.segments(self.root_at(entry, module, home)).join("::") + "::",
        };
        if !matches!(entry.occurrence.role, Role::Method { .. }) {
            let start = file
                .whole_path_start(offset)
                .filter(|it| *it < offset && entry.occurrence.place != Place::DocLink);
            let written = start.and_then(|it| entry.in_source(TextRange::new(it, offset)));
            let written = written.map_or_else(|| self.written_qualifier(entry), Ok)?;
            changes.edit(&entry.source, Edit::replace(written, prefix));
            return Ok(());
        }
        let (Use::Call(call @ Call { whole: Some(whole), .. }), Some(receiver)) =
            (file.use_at(offset), file.receiver_at(offset))
        else {
            return Err(
                self.refusal(entry, "is called in a macro whose own syntax hides the receiver")
            );
        };
        let first = match self.adjustment(entry, &receiver)? {
            "" => vec![Piece::Source(receiver.bare)],
            operator => vec![operator.into(), Piece::Source(receiver.range)],
        };
        let entries = [ListEntry::New(first)]
            .into_iter()
            .chain((0..call.list.entries().len()).map(ListEntry::Kept));
        let callee = [
            prefix.as_str().into(),
            Piece::Source(TextRange::new(offset, call.list.range.start())),
        ];
        let pieces =
            callee.into_iter().chain(call.list.rewrite(entries.collect()).pieces).collect();
        self.rewrite(entry, Rewrite { range: whole.range, pieces }, None, changes)
    }

    /// What the dot did to the receiver: `&`, `&mut `, `*` or nothing.
    fn adjustment(&self, entry: &Entry, receiver: &Receiver) -> Result<&'static str> {
        let (file, offset) = (&self.from.file, self.item.name_range.start());
        let is_typed = file.self_parameter(offset).is_some_and(|it| it.1.is_some());
        let passing = file.function_at(offset).and_then(|it| it.receiver);
        Ok(match (passing, self.is_a_reference(entry, receiver)?) {
            (Some(Passing::Shared), false) => "&",
            (Some(Passing::Mutable), false) => "&mut ",
            (Some(Passing::Owned), true) if !is_typed => "*",
            _ => "",
        })
    }

    /// False where it is not known: a needless borrow is coerced away.
    fn is_a_reference(&self, entry: &Entry, receiver: &Receiver) -> Result<bool> {
        let file = entry.tree()?;
        let text = &file.text()[receiver.bare];
        if text == "self" {
            let mut around = file.declarations();
            around.retain(|it| it.kind == Kind::Method && it.range.contains_range(receiver.bare));
            let own =
                around.last().and_then(|it| file.function_at(it.name_range.start())?.receiver);
            return Ok(matches!(own, Some(Passing::Shared | Passing::Mutable)));
        }
        let Some(name) = receiver.typed_by.filter(|_| entry.is_compiled_in_place()) else {
            return Ok(text.starts_with('&'));
        };
        let Some(language) = self.session.language_of(&entry.source.path) else { return Ok(false) };
        let hover = self.session.hovers_at(language, self.view, &[entry.source.location(name)])?;
        Ok(hover
            .into_iter()
            .flatten()
            .any(|it| declares_a_reference(&it, word_at(file.text(), name))))
    }

    /// `rewrite` and `dropped` are in the syntax tree that the entry was read from.
    fn rewrite(
        &self,
        entry: &Entry,
        rewrite: Rewrite,
        dropped: Option<TextRange>,
        changes: &mut Changes,
    ) -> Result<()> {
        let placed = match entry.program().and_then(|it| it.example.as_ref()) {
            Some(example) => rewrite.placed(|range| example.stretch_in_file(range)),
            None => Some(rewrite),
        };
        let placed = placed.ok_or_else(|| {
            self.refusal(entry, "is called in an example that cannot be rewritten")
        })?;
        changes.rewrite(&entry.source, placed, dropped.and_then(|it| entry.in_source(it)));
        Ok(())
    }
}

/// `None` where the call must keep its form.
fn as_a_method_call(entry: &Entry, call: &Call, index: usize) -> Option<Rewrite> {
    let (file, whole) = (entry.tree().ok()?, call.whole?.range);
    let receiver = file.unborrowed(call.list.entries().nth(index)?);
    let is_parenthesized = file.text()[whole].starts_with('(');
    if entry.in_macro_body()
        || is_parenthesized
        || file.words_in(receiver).iter().any(|it| INFERRED.contains(&&*it.name))
    {
        return None;
    }
    let mut pieces = match file.takes_a_dot(receiver) {
        true => vec![Piece::Source(receiver), ".".into()],
        false => vec!["(".into(), Piece::Source(receiver), ").".into()],
    };
    pieces.push(Piece::Source(TextRange::new(entry.offset_in_tree(), call.list.range.start())));
    let others = (0..call.list.entries().len()).filter(|it| *it != index).map(ListEntry::Kept);
    pieces.extend(call.list.rewrite(others.collect()).pieces);
    Some(Rewrite { range: whole, pieces })
}

fn word_at(text: &str, offset: TextSize) -> &str {
    text[offset.into()..].split(|it| !refactor_text::is_word_char(it)).next().unwrap_or_default()
}

/// Whether the server's description of a variable, a field or a function gives it a reference's type.
fn declares_a_reference(hover: &str, name: &str) -> bool {
    let returned = hover.split_once(&format!("fn {name}")).map(|(_, rest)| {
        let signature = rest.split("\n\n").next().unwrap_or(rest).split("\nwhere").next();
        signature.and_then(|it| it.rsplit_once(") -> ")).map_or("", |it| it.1)
    });
    let written = returned.or_else(|| Some(hover.split_once(&format!("{name}: "))?.1));
    written.is_some_and(|it| it.starts_with('&'))
}

#[cfg(test)]
mod tests {
    use super::declares_a_reference;

    #[test]
    fn a_reference_is_told_from_the_servers_description() {
        assert!(declares_a_reference("let all: &mut Vec<u8>", "all"));
        assert!(!declares_a_reference("a::S\n\npub all: Vec<&u8>", "all"));
        assert!(declares_a_reference("a::S\n\nfn all(&self, f: fn() -> u8) -> &T\n\nDocs.", "all"));
        assert!(!declares_a_reference("a\n\nfn all(all: &u8)\n\nAs in `fn f() -> &T`.", "all"));
    }
}
