//! Tokens whose imports lead to the symbol in every configuration, so that none need be visited for them.

use std::collections::BTreeSet;

use refactor_syntax::rust::{Import, Role};
use refactor_syntax::{Declaration, Kind};

use super::alternatives::is_member;
use super::entries::{Entry, Setting};
use super::evidence::{Evidence, Inquiry, Target};
use crate::api::Result;
use crate::languages::rust::scopes::{Scopes, Start};
use crate::workspace::Location;

impl Inquiry<'_> {
    /// Those of `ids` that are the anchor wherever they are anything.
    pub(super) fn routed(
        &self,
        ids: &[usize],
        anchor: usize,
        evidence: &Evidence,
    ) -> Result<BTreeSet<usize>> {
        let own = &self.entries[anchor];
        let is_an_item = !is_member(own)
            && own.declaration.as_ref().is_some_and(|it| {
                !it.kind.is_local() && !matches!(it.kind, Kind::Module | Kind::Macro)
            });
        // What a macro declares under this name, the scopes do not know.
        let may_declare_it = |(id, it): (usize, &Entry)| {
            let is_ours = evidence.is_answered(id)
                && evidence.targets(id).all(|it| *it == Target::Entry(anchor));
            let binds = matches!(
                it.occurrence.role,
                Role::Declaration(_) | Role::Import { .. } | Role::Alias | Role::Unknown
            );
            let may_bind = match self.is_as_written(it) {
                true => binds && it.in_macro_body(),
                false => binds || it.is_bare(),
            };
            it.is_compiled_in_place() && may_bind && !is_ours
        };
        let mut routed = BTreeSet::new();
        if ids.is_empty()
            || !is_an_item
            || own.program().is_some()
            || !self.is_as_written(own)
            || self.is_declared_in_several_namespaces()
            || self.entries.iter().enumerate().any(may_declare_it)
        {
            return Ok(routed);
        }
        let scopes = Scopes::new(self.session, self.view)?;
        for group in ids.chunk_by(|a, b| self.entries[*a].shares_tree(&self.entries[*b])) {
            let file = self.entries[group[0]].tree()?;
            let (imports, declarations) = (file.imports(), file.declarations());
            let leads_there = |id: &&usize| {
                let entry = &self.entries[**id];
                self.is_a_plain_reference(entry, own)
                    && self
                        .route(&scopes, entry, &imports, &declarations)
                        .is_some_and(|it| it == [own.location()])
            };
            routed.extend(group.iter().filter(leads_there));
        }
        Ok(routed)
    }

    /// The names of the items that it can mean. `imports` and `declarations` are those of its tree.
    fn route(
        &self,
        scopes: &Scopes,
        entry: &Entry,
        imports: &[Import],
        declarations: &[Declaration],
    ) -> Option<Vec<Location>> {
        let (file, at) = (entry.tree().ok()?, entry.offset_in_tree());
        if !matches!(entry.setting, Setting::Link { .. }) && !file.is_in_a_relative_path(at) {
            return None;
        }
        // A module in a function is none that the scopes know.
        let inline = file.inline_modules_at(at);
        let module = scopes
            .at(&entry.source, entry.range.start())
            .filter(|it| it.path.names.ends_with(&inline));
        let start = match entry.setting {
            Setting::Example(ref program) if inline.is_empty() => Start::Example(program.package?),
            Setting::File | Setting::Link { is_inner: false, .. } => {
                Start::Module(module.as_ref()?)
            }
            _ => return None,
        };
        let mut path = match entry.occurrence.role {
            Role::Import { .. } => imports
                .iter()
                .find(|it| it.leaf.contains(at) && it.path.last() == Some(&entry.name))?
                .path
                .clone(),
            Role::Prefix | Role::Path(_) => {
                [&entry.occurrence.qualifier[..], std::slice::from_ref(&entry.name)].concat()
            }
            _ => return None,
        };
        // What a block or an example brings in comes before its module's own names.
        let is_inner =
            |it: &&Import| (it.is_in_block || entry.program().is_some()) && it.scope.contains(at);
        let inner: Vec<_> = imports.iter().filter(is_inner).collect();
        let named = |path: &[String]| {
            Vec::from_iter(inner.iter().filter(|it| it.name() == path.first().map(|it| &**it)))
        };
        match named(&path)[..] {
            [] => {}
            [import] if entry.occurrence.condition.entails(&import.condition) => {
                path = [&import.path[..], &path[1..]].concat();
            }
            _ => return None,
        }
        let is_nested = |it: &Declaration| {
            entry.program().is_some() || it.containers.iter().any(|it| it.kind != Kind::Module)
        };
        let may_hide = |it: &Declaration| {
            [&path[0], &entry.name].contains(&&it.name)
                && !it.is_associated()
                && it.kind != Kind::Impl
                && is_nested(it)
        };
        if inner.iter().any(|it| it.is_glob)
            || !named(&path).is_empty()
            || declarations.iter().any(may_hide)
        {
            return None;
        }
        scopes.certain_items(start, &path, &entry.condition)
    }
}
