//! The declaration of a function that becomes a method, or of a method that becomes a function.
//!
//! ```text
//! fn get<T>(stack: &Stack<T>, at: usize) -> &T    <->    impl<T> Stack<T> { fn get(&self, at: usize) -> &T }
//! ```

use heck::ToSnakeCase;
use refactor_syntax::lists::ListEntry;
use refactor_syntax::rust::{Function, Header, NamedType, Role, SelfUse};
use refactor_syntax::{Declaration, Kind};
use refactor_text::{Edit, TextRange, TextSize, whole_words};

use super::owner::{Owner, angled, mentions};
use super::selection::{Nature, holder};
use super::{Changes, Item, unsupported};
use crate::api::Result;
use crate::languages::rust::imports::bare_links;
use crate::languages::rust::spelled;
use crate::languages::rust::uses::Uses;
use crate::semantics::{Aliases, Candidate};

impl Item<'_> {
    /// For an item that enters or leaves an impl.
    pub(super) fn convert(&self, nature: Nature, changes: &mut Changes) -> Result<()> {
        let mut receiver = None;
        for twin in self.twins() {
            match (nature, &self.to.owner, holder(&self.from, twin)) {
                (Nature::IntoImpl, Some(owner), _) => {
                    receiver = self.become_a_member(twin, owner, changes)?
                }
                (Nature::OutOfImpl, _, Some(block)) => self.become_free(twin, block, changes)?,
                _ => {}
            }
        }
        self.follow_calls(nature, receiver, changes)
    }

    fn header(&self, declaration: &Declaration) -> Result<Header> {
        let offset = declaration.name_range.start();
        self.from.file.header_at(offset).ok_or_else(|| {
            let message = format!("the generics of `{}` cannot be told apart", declaration.name);
            unsupported(&self.from.source, offset, message)
        })
    }

    /// Says which parameter becomes `self`: the first that has the impl's type, or borrows it.
    fn become_a_member(
        &self,
        item: &Declaration,
        owner: &Owner,
        changes: &mut Changes,
    ) -> Result<Option<usize>> {
        let (source, file) = (&self.from.source, &self.from.file);
        let (Some(function), Some(declared)) =
            (file.function_at(item.name_range.start()), &owner.declared)
        else {
            return Ok(None);
        };
        let mut written = mentions(self.scopes, &self.from, item, declared)?;
        written.retain(|it| owner.is_for(it));
        self.lift_generics(item, owner, written.first(), changes)?;
        let receiver = function.parameters.iter().enumerate().find_map(|(index, it)| {
            let own = file
                .named_type(it.type_range)
                .filter(|own| written.iter().any(|it| it.name == own.name))?;
            let (_, name) = it.bindings.first().filter(|_| it.name.is_some())?;
            let mutability =
                &source.text[TextRange::new(function.list.entry(index).start(), name.start())];
            let borrow = &source.text[TextRange::new(it.type_range.start(), own.path.start())];
            let is_simple =
                mutability.is_empty() || mutability.trim() == "mut" && borrow.is_empty();
            is_simple.then(|| (index, *name, format!("{mutability}{borrow}self")))
        });
        let Some((index, name, new)) = receiver else { return Ok(None) };
        let others =
            (0..function.list.entries().len()).filter(|it| *it != index).map(ListEntry::Kept);
        let entries =
            [ListEntry::Replaced(index, vec![new.as_str().into()])].into_iter().chain(others);
        changes.rewrite(
            source,
            function.list.rewrite(entries.collect()),
            Some(function.list.entry(index)),
        );

        let parameter = Candidate {
            source: source.clone(),
            range: name,
            declaration: file.declaration_at(name.start()),
        };
        let uses = Uses::at(self.session, self.view, &parameter, Aliases::Ignore)?;
        if let Some((_, entry, reason)) = uses.unresolved().next() {
            return Err(self.refusal(
                entry,
                &format!("may use its parameter `{}` here: {reason}", entry.name),
            ));
        }
        for (_, entry) in
            uses.ours().filter(|(_, it)| it.range != name && it.is_compiled_in_place())
        {
            changes.edit(
                source,
                match entry.occurrence.role {
                    Role::Shorthand { .. } => Edit::insert(entry.range.end(), ": self"),
                    _ => Edit::replace(entry.range, "self"),
                },
            );
        }
        Ok(Some(index))
    }

    /// The generics that the impl declares leave the function. Their bounds stay, unless it has them too.
    fn lift_generics(
        &self,
        item: &Declaration,
        owner: &Owner,
        written: Option<&NamedType>,
        changes: &mut Changes,
    ) -> Result<()> {
        let header = self.header(item)?;
        let (lifted, kept): (Vec<_>, Vec<_>) = (header.generics.iter())
            .partition(|it| owner.generics.iter().any(|theirs| theirs.name == it.name));
        let is_written = |name: &str| {
            written.is_some_and(|it| {
                it.arguments.iter().any(|it| whole_words(it, name).next().is_some())
            })
        };
        if let Some(other) = lifted.iter().find(|it| !is_written(&it.name)) {
            let message = format!(
                "`{}` and `impl {}` each have a `{}` of their own",
                item.name, owner.name, other.name
            );
            return Err(unsupported(&self.from.source, item.name_range.start(), message));
        }
        if !lifted.is_empty() {
            let stricter =
                lifted.iter().filter(|it| it.bounds.is_some() && !owner.generics.contains(it));
            let generics = kept.iter().map(|it| it.written.clone()).collect();
            self.restate(
                &header,
                generics,
                stricter.map(|it| it.written.clone()).collect(),
                changes,
            );
        }
        Ok(())
    }

    /// Gives a function these generics, and `more` predicates besides its own.
    fn restate(
        &self,
        header: &Header,
        generics: Vec<String>,
        more: Vec<String>,
        changes: &mut Changes,
    ) {
        let source = &self.from.source;
        if !generics.iter().eq(header.generics.iter().map(|it| &it.written)) {
            let list = angled(generics.iter().map(String::as_str));
            changes.rewrite(source, Edit::replace(header.generic_list, list).into(), None);
        }
        if !more.is_empty() {
            let clause =
                format!(" where {}", [more, header.predicates.clone()].concat().join(", "));
            changes.rewrite(source, Edit::replace(header.where_clause, clause).into(), None);
        }
    }

    fn become_free(
        &self,
        item: &Declaration,
        block: &Declaration,
        changes: &mut Changes,
    ) -> Result<()> {
        let (source, file, outer) = (&self.from.source, &self.from.file, self.header(block)?);
        let whole = outer.self_type.unwrap_or(block.name_range);
        let named = file.named_type(whole).filter(|it| it.path == whole);
        let bare = named.as_ref().map_or(whole, |it| TextRange::new(whole.start(), it.name.end()));
        let (written, bare) = (&source.text[whole], &source.text[bare]);
        let own = file.self_parameter(item.name_range.start());
        let mut uses = file.self_uses(item.range);
        let is_used = uses.iter().filter(|it| it.1 == SelfUse::Value).count() > 1;
        let needs_the_type = own.is_some() || !uses.is_empty();
        let name = self.free_name(item, block.parent().map_or("", |it| &it.name), is_used);
        let function = file.function_at(item.name_range.start());
        let mut lifetime = None;
        if let Some(((range, None), function)) = own.zip(function.as_ref()) {
            uses.retain(|it| !range.contains_range(it.0));
            let lead = source.text[range].trim_end_matches("self");
            let parameter = match lead.strip_prefix('&') {
                Some(rest) if !rest.contains('\'') => {
                    lifetime = self.name_the_lifetime(item, function, written, changes);
                    let named = lifetime.as_ref().map(|it| format!("{it} ")).unwrap_or_default();
                    format!("{name}: &{named}{rest}{written}")
                }
                Some(_) => format!("{name}: {lead}{written}"),
                None => format!("{lead}{name}: {written}"),
            };
            changes.edit(source, Edit::replace(range, parameter));
        }
        let prefix = match &written[bare.len()..] {
            _ if named.is_none() => format!("<{written}>"),
            arguments if arguments.starts_with('<') => format!("{bare}::{arguments}"),
            _ => written.to_owned(),
        };
        for (range, kind) in uses {
            let new = match kind {
                SelfUse::Value => name.as_str(),
                SelfUse::Type => written,
                SelfUse::Prefix => &prefix,
                SelfUse::Constructor => bare,
            };
            // A call of what moves along has lost its path already.
            if !self.is_a_path_to_what_moves(range) {
                changes.edit(source, Edit::replace(range, new));
            }
        }
        for link in bare_links(&self.from, item.range, "Self") {
            if !self.is_a_path_to_what_moves(link) {
                changes.edit(source, Edit::replace(link, bare));
            }
        }
        if item.kind != Kind::Constant {
            let is_needed = |name: &str| {
                whole_words(&source.text[item.range], name).next().is_some()
                    || needs_the_type && whole_words(written, name).next().is_some()
            };
            let inherited: Vec<_> =
                outer.generics.iter().filter(|it| is_needed(&it.name)).collect();
            let is_about_one = |predicate: &&String| {
                inherited.iter().any(|it| whole_words(predicate, &it.name).next().is_some())
            };
            let header = self.header(item)?;
            let all =
                inherited.iter().copied().chain(&header.generics).map(|it| it.written.clone());
            let mut generics: Vec<_> = lifetime.into_iter().chain(all).collect();
            generics.sort_by_key(|it| !it.starts_with('\''));
            self.restate(
                &header,
                generics,
                outer.predicates.iter().filter(is_about_one).cloned().collect(),
                changes,
            );
        }
        Ok(())
    }

    /// Whether the `Self` at `range` is followed by a member that leaves its impl too.
    fn is_a_path_to_what_moves(&self, range: TextRange) -> bool {
        let rest = self.from.source.text[range.end().into()..].strip_prefix("::");
        let next = rest.and_then(|it| it.split(|c| !refactor_text::is_word_char(c)).next());
        self.moved.iter().any(|it| it.is_associated() && Some(&*it.name) == next)
    }

    /// A name for what was `self`, after its type.
    fn free_name(&self, item: &Declaration, owner: &str, is_used: bool) -> String {
        let is_free = |name: &String| {
            let words = self.from.file.words_named(name, item.range);
            !name.is_empty()
                && spelled(name) == *name
                && words
                    .iter()
                    .all(|it| matches!(it.occurrence.role, Role::Field | Role::Method { .. }))
                && !matches!(&**name, "self" | "super" | "crate")
        };
        let numbered = (1..).map(|it| format!("this_{it}"));
        let mut names = [owner.to_snake_case(), "this".into()].into_iter().chain(numbered);
        let name = names.find(is_free).unwrap_or_default();
        if is_used { name } else { format!("_{name}") }
    }

    /// A method's result borrows from `self`. A function must say so, if it could borrow from more.
    fn name_the_lifetime(
        &self,
        item: &Declaration,
        function: &Function,
        own_type: &str,
        changes: &mut Changes,
    ) -> Option<String> {
        let (source, file) = (&self.from.source, &self.from.file);
        let elided = file.elided_lifetimes(function.return_type?);
        let borrows = |range: TextRange| source.text[range].contains(['&', '\'']);
        let has_a_rival =
            own_type.contains('\'') || function.parameters.iter().any(|it| borrows(it.type_range));
        let is_free = |it: &String| {
            [&source.text[item.range], own_type]
                .iter()
                .all(|text| whole_words(text, it).next().is_none())
        };
        let name = ('a'..='z').map(|it| format!("'{it}")).find(is_free);
        let name = name.filter(|_| has_a_rival && !elided.is_empty())?;
        for place in elided {
            let gap = if place.len() == TextSize::new(0) { " " } else { "" };
            changes.edit(source, Edit::replace(place, format!("{name}{gap}")));
        }
        Some(name)
    }
}
