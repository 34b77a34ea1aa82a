//! What each name in a new type or value means where it lands. The analyzer reports no error for
//! one that means nothing, so it is asked for each definition.

use std::collections::BTreeMap;

use refactor_syntax::rust::Part;

use super::Job;
use super::writer::InsertedName;
use crate::api::Result;
use crate::languages::rust::names::resolve_hidden;
use crate::languages::rust::uses::Entry;
use crate::languages::rust::{CfgOverrides, Meaning};
use crate::semantics::{Found, Question};
use crate::workspace::{Location, View};

/// Names that need no import, and are not worth showing hidden code to the server for. `Result` is
/// not among them, since so many crates have their own.
const ALWAYS_IN_SCOPE: &str = "std core Option Some None Ok Err String Vec Box Default Clone \
    Copy Send Sync Sized Fn FnMut FnOnce Into From AsRef AsMut Iterator IntoIterator";

#[derive(Clone)]
pub(super) enum Resolution {
    Means(Meaning),
    /// It resolves, or is taken to, but to nothing that could be compared.
    Fine,
    Missing,
    /// The server does not resolve even the function's own name there.
    Unseen,
}

impl Resolution {
    pub fn meaning(&self) -> Option<&Meaning> {
        if let Self::Means(meaning) = self { Some(meaning) } else { None }
    }
}

/// A name, and where it is afterwards.
pub(super) type Placed<'a> = (&'a InsertedName, &'a Location);

pub(super) fn is_always_in_scope(name: &InsertedName) -> bool {
    ALWAYS_IN_SCOPE.split_whitespace().any(|it| it == name.text())
}

/// Whether the name could resolve in one place and not in another.
fn depends_on_its_place(name: &InsertedName) -> bool {
    match name.part {
        Part::Tail => matches!(name.fragment.path_to(name.range)[0], "crate" | "self" | "super"),
        _ => !is_always_in_scope(name),
    }
}

impl Job<'_> {
    /// Whether the server sees the entry as the files are.
    pub(super) fn is_live(&self, entry: &Entry) -> bool {
        let modules = &self.ledger.modules;
        entry.is_compiled_in_place()
            && !entry.in_macro_body()
            && !modules.placements(&entry.owner).is_empty()
            && CfgOverrides::default().holds(&modules.project, &entry.condition)
    }

    pub(super) fn resolutions(&self, after: &View, names: &[Placed]) -> Result<Vec<Resolution>> {
        // Live code is asked about at once; hidden code needs a ledger for each name.
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (at, (name, _)) in names.iter().enumerate() {
            let hidden = (!self.is_live(self.entry(name.entry))).then(|| name.text());
            if hidden.is_none() || depends_on_its_place(name) {
                groups.entry(hidden).or_default().push(at);
            }
        }
        let mut resolutions = vec![Resolution::Fine; names.len()];
        for (hidden, group) in groups {
            let locations: Vec<_> = group.iter().map(|at| names[*at].1).collect();
            let answers = match hidden {
                Some(name) => self.resolve_hidden(after, name, &locations)?,
                None => self.resolve_live(after, &locations)?,
            };
            for (at, answer) in group.into_iter().zip(answers) {
                resolutions[at] = answer.unwrap_or_else(|| self.unanswered(names[at].0.entry));
            }
        }
        Ok(resolutions)
    }

    fn unanswered(&self, id: usize) -> Resolution {
        let entry = self.entry(id);
        let is_seen = self.ledger.evidence.is_answered(id)
            || entry.declaration.is_some() && !entry.in_macro_body();
        if is_seen && !entry.is_optional() { Resolution::Missing } else { Resolution::Unseen }
    }

    fn resolve_live(
        &self,
        after: &View,
        locations: &[&Location],
    ) -> Result<Vec<Option<Resolution>>> {
        let questions = locations.iter().map(|Location { path, offset }| {
            let source = self.session.files().require(after, path)?;
            Ok(Question { source, served: self.ledger.modules.served(path), offset: *offset })
        });
        let answers = self.session.definitions(after, &questions.collect::<Result<Vec<_>>>()?)?;
        answers.into_iter().map(|it| it.into_iter().next().map(meant).transpose()).collect()
    }

    fn resolve_hidden(
        &self,
        after: &View,
        name: &str,
        locations: &[&Location],
    ) -> Result<Vec<Option<Resolution>>> {
        let answers = resolve_hidden(self.session, after, name, locations)?.into_iter();
        let resolution = |found: Found| match &found {
            // A module, or something that a macro or an alias stands for.
            Found::Inside(_, range) if range.is_empty() => Ok(Resolution::Fine),
            _ => meant(found),
        };
        answers.map(|it| it.into_iter().next().map(resolution).transpose()).collect()
    }
}

fn meant(found: Found) -> Result<Resolution> {
    Meaning::of(found).map(Resolution::Means)
}
