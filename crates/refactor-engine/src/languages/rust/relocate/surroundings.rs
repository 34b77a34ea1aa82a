//! What the old module and its parents said about the item: its `cfg`, the lints that it may break,
//! and that it is hidden from the docs.

use std::collections::BTreeSet;

use refactor_syntax::rust::{Cfg, written_attributes};
use refactor_syntax::{Declaration, Kind};
use refactor_text::{Edit, indentation, line_ending};

use super::selection::holder;
use super::{Changes, Job};
use crate::api::Result;
use crate::languages::rust::{Module, ModulePath};
use crate::operations::placement::starts_line;
use crate::workspace::Location;

const ALLOW: &[&str] = &["allow", "expect"];
/// `#[doc(hidden)]` is written and inherited as a lint's level is.
const DOC: &[&str] = &["doc"];

impl Job<'_> {
    /// `condition`, as `package` states it, less what follows from `known`.
    pub(super) fn simplified(&self, package: usize, condition: &Cfg, known: &Cfg) -> Cfg {
        let modules = &self.scopes.modules;
        self.scopes
            .stated(package, &modules.project.beyond(&modules.qualify(package, condition), known))
    }

    /// The macros around a declaration that put a condition on it, and that it needs and can have at
    /// its new place too.
    pub(super) fn gates_to_repeat(&self, declaration: &Declaration) -> Result<Vec<String>> {
        let (Self { scopes, from, to, .. }, mut gates) = (self, Vec::new());
        let (modules, package) = (&scopes.modules, from.path.package);
        let around = from.file.macros_around(declaration.name_range.start(), from.body);
        for name in around.into_iter().flatten().filter(|it| modules.is_gate(package, it)) {
            let condition = modules.qualify(package, &Cfg::InsideMacro(name.clone()));
            if !modules.project.entails(&to.condition, &condition)
                && scopes.knows_macro(&to.nearest.path, &name)?
            {
                gates.push(name);
            }
        }
        Ok(gates)
    }

    /// What the module, and the macros and the impl around it, ask of a declaration, and its new place would not.
    fn lost_condition(&self, declaration: &Declaration) -> Result<Cfg> {
        let (modules, package) = (&self.scopes.modules, self.from.path.package);
        let offset = declaration.name_range.start();
        let (around, gates) = match self.all.merged {
            Some(_) => (self.from.condition.clone(), Vec::new()),
            None => (self.from.file.condition_around(offset), self.gates_to_repeat(declaration)?),
        };
        let own = self.from.file.condition_at(offset).beyond(&around);
        let own = gates.into_iter().map(Cfg::InsideMacro).fold(own, Cfg::and);
        let known = modules.qualify(package, &own).and(self.to.condition.clone());
        let lost =
            modules.project.beyond(&modules.condition(&self.from.source.path, &around), &known);
        Ok(self.scopes.stated(package, &lost))
    }

    /// Gives each moved declaration the attributes that it would otherwise lose. Those declared at
    /// `hidden` must not show in the docs.
    pub(super) fn keep_surroundings(
        &self,
        hidden: &[Location],
        changes: &mut Changes,
    ) -> Result<()> {
        let Module { source, file, .. } = &*self.from;
        let inherited =
            &self.lints_in(&self.from.path, ALLOW) - &self.lints_in(&self.to.nearest.path, ALLOW);
        let is_hidden = |path| self.lints_in(path, DOC).contains("hidden");
        for declaration in self.moved {
            let offset = declaration.name_range.start();
            let Some(place) = file.attribute_place(offset) else { continue };
            let comes_to_light = (hidden.contains(&source.location(offset))
                || is_hidden(&self.from.path))
                && !is_hidden(&self.to.nearest.path);
            let block = holder(&self.from, declaration)
                .filter(|it| Some(*it) != self.to.owner.as_ref().and_then(|it| it.block.as_ref()));
            let mut lints = inherited.clone();
            lints.extend(
                block.into_iter().flat_map(|it| file.lints_at(Some(it.name_range.start()), ALLOW)),
            );
            let own = file.lints_at(Some(offset), ALLOW);
            let applies = |it: &String| {
                declaration.kind == Kind::Module
                    || !matches!(it.as_str(), "unused_imports" | "unused_macros")
            };
            let allows: Vec<_> =
                lints.into_iter().filter(|it| applies(it) && !own.contains(it)).collect();
            let gate = self.lost_condition(declaration)?;
            let separator = match starts_line(&source.text, place) {
                true => {
                    format!("{}{}", line_ending(&source.text), indentation(&source.text, place))
                }
                false => " ".to_owned(),
            };
            // A macro may not expect a `cfg` among its arguments, so its call gets that.
            let start = declaration.range.start();
            let is_a_call = file.macro_call_around(offset) == Some(declaration.range);
            if is_a_call && gate != Cfg::TRUE {
                let line_break =
                    format!("{}{}", line_ending(&source.text), indentation(&source.text, start));
                changes
                    .edit(source, Edit::insert(start, written_attributes(&gate, &[], &line_break)));
            }
            let gate = if is_a_call { Cfg::TRUE } else { gate };
            let mut attributes = written_attributes(&gate, &allows, &separator);
            if comes_to_light
                && self.from.visibility(declaration) == "pub"
                && !file.lints_at(Some(offset), DOC).iter().any(|it| it == "hidden")
            {
                attributes += &format!("#[doc(hidden)]{separator}");
            }
            if !attributes.is_empty() {
                changes.edit(source, Edit::insert(place, attributes));
            }
        }
        Ok(())
    }

    /// The lints that the module, or one around it, gives one of these levels.
    pub(super) fn lints_in(&self, path: &ModulePath, levels: &[&str]) -> BTreeSet<String> {
        let mut lints = BTreeSet::new();
        for depth in 0..=path.names.len() {
            let Some(module) = self.scopes.module(&path.first(depth)) else { continue };
            lints.extend(module.file.lints_at(None, levels));
            let child =
                path.names.get(depth).and_then(|name| module.declared(name, Kind::Module).next());
            lints.extend(
                child
                    .into_iter()
                    .flat_map(|it| module.file.lints_at(Some(it.name_range.start()), levels)),
            );
        }
        lints
    }
}
