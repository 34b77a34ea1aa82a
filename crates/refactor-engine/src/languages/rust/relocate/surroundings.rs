//! What the old module and its parents said about the item: its `cfg`, the lints that it may break,
//! and that it is hidden from the docs.

use std::collections::BTreeSet;

use refactor_syntax::Kind;
use refactor_syntax::rust::{Cfg, written_attributes};
use refactor_text::{Edit, indentation, line_ending};

use super::destination::Destination;
use super::{Changes, Job};
use crate::languages::rust::{Module, ModulePath, Scopes};
use crate::operations::placement::starts_line;

const ALLOW: &[&str] = &["allow", "expect"];
/// `#[doc(hidden)]` is written and inherited as a lint's level is.
const DOC: &[&str] = &["doc"];

pub(super) fn gate(scopes: &Scopes, from: &Module, to: &Destination) -> Cfg {
    let missing = scopes.whole_condition(from).beyond(&scopes.whole_condition(&to.nearest));
    scopes.stated(from.path.package, &missing)
}

impl Job<'_> {
    /// Gives each moved declaration the attributes that it would otherwise lose.
    pub(super) fn keep_surroundings(&self, must_hide: bool, changes: &mut Changes) {
        let Module { source, file, .. } = &*self.from;
        let mut lints =
            &self.lints_in(&self.from.path, ALLOW) - &self.lints_in(&self.to.nearest.path, ALLOW);
        lints.retain(|it| {
            self.item.kind == Kind::Module
                || !matches!(it.as_str(), "unused_imports" | "unused_macros")
        });
        let is_hidden = |path| self.lints_in(path, DOC).contains("hidden");
        let comes_to_light =
            (must_hide || is_hidden(&self.from.path)) && !is_hidden(&self.to.nearest.path);
        for declaration in &self.moved {
            let offset = declaration.name_range.start();
            let Some(place) = file.attribute_place(offset) else { continue };
            let own = file.lints_at(Some(offset), ALLOW);
            let allows: Vec<_> = lints.iter().filter(|it| !own.contains(it)).cloned().collect();
            let gate = self.gate.beyond(&file.condition_at(offset).beyond(&self.from.condition));
            let separator = match starts_line(&source.text, place) {
                true => {
                    format!("{}{}", line_ending(&source.text), indentation(&source.text, place))
                }
                false => " ".to_owned(),
            };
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
