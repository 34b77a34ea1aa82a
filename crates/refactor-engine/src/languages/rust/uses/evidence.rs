//! Asking the server what each entry refers to, in as many configurations as it takes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use refactor_syntax::rust::{Lookup, Place, Role};
use refactor_syntax::{Kind, Namespace};
use refactor_text::{Position, TextRange, is_word_char};

use super::claims::is_word;
use super::entries::{Entry, Setting};
use super::overlay::Overlay;
use crate::api::Result;
use crate::languages::rust::{CfgOverrides, ModuleTree, RustSession, RustSource};
use crate::semantics::{Found, Question};
use crate::workspace::{Location, Source, View};

/// Calls for which the server's `definition` is the conversion behind them, under its other name.
const CONVERSIONS: [&str; 4] = ["into", "try_into", "to_string", "parse"];

/// What the server says that an entry refers to.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Target {
    Entry(usize),
    /// A declaration of another name, reached through an alias.
    Aliased(Location),
    /// The file of a module.
    File(PathBuf),
    /// A macro call or a derive that declares it.
    Generated(Location),
    Outside(PathBuf, Position),
}

pub(crate) struct Evidence {
    /// For each entry, one set of targets for each time that the server had an answer.
    pub(super) answers: Vec<Vec<BTreeSet<Target>>>,
    /// The arguments that their macros never turn into identifiers.
    pub(super) consumed: BTreeSet<usize>,
}

impl Evidence {
    pub fn answers(&self, id: usize) -> &[BTreeSet<Target>] {
        &self.answers[id]
    }

    pub fn targets(&self, id: usize) -> impl Iterator<Item = &Target> {
        self.answers[id].iter().flatten()
    }

    pub fn is_answered(&self, id: usize) -> bool {
        !self.answers[id].is_empty()
    }

    /// For `Table { handler }` the server names only the field, unless the value is a local.
    pub fn lacks_the_value(&self, id: usize, entry: &Entry) -> bool {
        matches!(entry.occurrence.role, Role::Shorthand { in_pattern: false, .. })
            && self.is_answered(id)
            && self.answers(id).iter().all(|answer| answer.len() == 1)
    }

    /// Whether the server has said more than that some macro declares it.
    pub(super) fn is_precise(&self, id: usize) -> bool {
        self.targets(id).any(|target| !matches!(target, Target::Generated(_)))
    }

    pub(super) fn add(&mut self, id: usize, answer: BTreeSet<Target>) {
        let answers = &mut self.answers[id];
        answers.push(answer);
        if answers.iter().flatten().any(|target| !matches!(target, Target::Generated(_))) {
            answers
                .iter_mut()
                .for_each(|answer| answer.retain(|target| !matches!(target, Target::Generated(_))));
        }
        answers.retain(|answer| !answer.is_empty());
    }

    /// The server's list of references counts where asking at the token itself gave nothing.
    pub(super) fn add_claims(&mut self, claimed: &BTreeSet<usize>, anchor: usize) {
        for &id in claimed {
            if !self.is_precise(id) {
                self.add(id, [Target::Entry(anchor)].into());
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Inquiry<'a> {
    pub session: &'a RustSession<'a>,
    pub view: &'a View,
    pub modules: &'a ModuleTree,
    /// In order.
    pub entries: &'a [Entry],
}

impl Inquiry<'_> {
    pub fn entry_at(&self, location: &Location) -> Option<usize> {
        let after = self.entries.partition_point(|entry| {
            (&entry.source.path, entry.range.start()) <= (&location.path, location.offset)
        });
        after.checked_sub(1).filter(|&id| self.entries[id].is(location))
    }

    /// A target, as a place.
    pub fn found(&self, target: &Target) -> Option<Found> {
        let at = |path: &PathBuf, offset| {
            Some(Found::Inside(
                self.session.files().get(self.view, path).ok()??,
                TextRange::empty(offset),
            ))
        };
        match target {
            Target::Entry(id) => {
                Some(Found::Inside(self.entries[*id].source.clone(), self.entries[*id].range))
            }
            Target::Aliased(it) | Target::Generated(it) => at(&it.path, it.offset),
            Target::File(path) => at(path, 0.into()),
            Target::Outside(path, position) => Some(Found::Outside(path.clone(), *position)),
        }
    }

    /// The entry that declares what `id` refers to, if there is one, and else `id`.
    pub(super) fn declaration_of(&self, id: usize) -> Result<usize> {
        let entry = &self.entries[id];
        if entry.occurrence.role == Role::Alias || !needs_asking(entry) {
            return Ok(id);
        }
        let wanted: Vec<_> = (0..self.entries.len()).map(|other| other == id).collect();
        let evidence = self.gather(&wanted, id)?;
        let declared: Vec<_> = evidence
            .targets(id)
            .filter_map(|target| if let Target::Entry(id) = target { Some(*id) } else { None })
            .collect();
        // `Point { x }` is named for its variable.
        let variable = declared.iter().find(|id| {
            self.entries[**id].declaration.as_ref().is_some_and(|it| it.kind != Kind::Field)
        });
        let alias = || {
            self.entries.iter().position(|other| {
                other.occurrence.role == Role::Alias
                    && other.shares_tree(entry)
                    && other.name == entry.name
            })
        };
        Ok(variable.or(declared.first()).copied().or_else(alias).unwrap_or(id))
    }

    /// Asks about the `wanted` entries. Hidden ones are shown together with `anchor` where they can be.
    pub fn gather(&self, wanted: &[bool], anchor: usize) -> Result<Evidence> {
        let project = &self.modules.project;
        let mut evidence =
            Evidence { answers: vec![Vec::new(); self.entries.len()], consumed: BTreeSet::new() };
        let asked: Vec<_> = (0..wanted.len())
            .map(|id| wanted[id] && (id == anchor || needs_asking(&self.entries[id])))
            .collect();
        let usual = CfgOverrides::default();
        let is_live = |configuration: &CfgOverrides, id: usize| {
            configuration.holds(project, &self.entries[id].condition)
        };
        self.ask(
            &Overlay::plain(self.view, self.entries),
            &|id| asked[id] && is_live(&usual, id),
            &mut evidence,
        )?;
        for id in (0..wanted.len()).filter(|&id| asked[id]) {
            let entry = &self.entries[id];
            if let Some(Lookup::Field(offset)) = entry.occurrence.lookup {
                let field = self
                    .entries
                    .iter()
                    .position(|other| other.shares_tree(entry) && other.offset_in_tree() == offset);
                evidence.answers[id] = vec![field.map(Target::Entry).into_iter().collect()];
            }
        }
        let is_overloaded = self.is_declared_in_several_namespaces();
        let is_open = |id: usize| match &self.entries[id] {
            entry if matches!(entry.occurrence.role, Role::Import { .. }) && is_overloaded => true,
            entry if asked[id] => {
                !evidence.is_answered(id)
                    || evidence.lacks_the_value(id, entry)
                    || !is_live(&usual, id) && entry.occurrence.lookup.is_none()
            }
            // A hidden declaration may be a twin, which only the uses can show.
            entry => matches!(entry.setting, Setting::File) && !is_live(&usual, id),
        };
        let mut open: Vec<_> = (0..wanted.len()).filter(|&id| wanted[id] && is_open(id)).collect();
        self.eliminate(&mut open, anchor, &mut evidence)?;
        if !open.is_empty() {
            self.look_closer(&open, &asked, anchor, &mut evidence)?;
        }
        self.look_without(anchor, &mut evidence)?;
        Ok(evidence)
    }

    /// Whether one `use` could import two things of this name at once.
    pub(super) fn is_declared_in_several_namespaces(&self) -> bool {
        let importable = self
            .entries
            .iter()
            .filter(|entry| entry.program().is_none())
            .filter_map(|entry| entry.declaration.as_ref());
        let importable = importable
            .filter(|it| !it.is_associated() && !it.kind.is_local() && it.kind != Kind::Field);
        let namespaces: Vec<Namespace> = importable.map(|it| it.kind.namespace()).collect();
        namespaces.iter().any(|it| *it != namespaces[0])
    }

    /// Asks at every mark of the entries that `is_asked` picks.
    pub fn ask(
        &self,
        overlay: &Overlay,
        is_asked: &dyn Fn(usize) -> bool,
        evidence: &mut Evidence,
    ) -> Result<()> {
        for (id, answer) in self.targets(overlay, is_asked)? {
            evidence.add(id, answer);
        }
        Ok(())
    }

    pub fn targets(
        &self,
        overlay: &Overlay,
        is_asked: &dyn Fn(usize) -> bool,
    ) -> Result<BTreeMap<usize, BTreeSet<Target>>> {
        let (mut declarations, mut definitions) =
            ((Vec::new(), Vec::new()), (Vec::new(), Vec::new()));
        for (path, mark) in
            overlay.marks().filter(|(_, mark)| mark.is_asked && is_asked(mark.entry))
        {
            let Some(source) = overlay.source(self.session.files(), path) else { continue };
            let (entry, question) = (
                &self.entries[mark.entry],
                Question { source, served: self.modules.served(path), offset: mark.offset },
            );
            // `declaration` gives one target at most, and only for an identifier.
            let is_identifier =
                entry.occurrence.place != Place::DocLink && !entry.name.starts_with('\'');
            let may_have_several = !entry.has_plain_role()
                || entry.occurrence.in_string
                || matches!(entry.occurrence.role, Role::Shorthand { .. });
            if may_have_several || !is_identifier {
                definitions.extend([(mark.entry, question.clone())]);
            }
            if is_identifier {
                declarations.extend([(mark.entry, question)]);
            }
        }
        let mut answers = BTreeMap::<usize, BTreeSet<Target>>::new();
        let declared = declarations
            .0
            .into_iter()
            .zip(self.session.declarations(&overlay.view, &declarations.1)?);
        let defined =
            definitions.0.into_iter().zip(self.session.definitions(&overlay.view, &definitions.1)?);
        for (id, mut found) in declared.chain(defined) {
            self.drop_borrowed_spans(&self.entries[id].name, &mut found);
            for found in found {
                answers.entry(id).or_default().extend(self.target(overlay, id, found)?);
            }
        }
        Ok(answers)
    }

    /// A proc macro may give its own code the span of a token, as `#[tokio::test]` does, and the server
    /// then answers for all of that code. A name that is made from the token, as `get_size` from `size`, stays.
    fn drop_borrowed_spans(&self, name: &str, found: &mut Vec<Found>) {
        let plain = |text: &str| text.to_lowercase().replace('_', "");
        let has_the_name = |found: &Found| match found {
            Found::Inside(source, range) => {
                let word = &source.text[*range];
                word.is_empty()
                    || !word.chars().all(is_word_char)
                    || plain(word).contains(&plain(name))
            }
            Found::Outside(path, at) => std::fs::read_to_string(path).map_or(true, |text| {
                text.lines().nth(at.line as usize).is_none_or(|it| plain(it).contains(&plain(name)))
            }),
        };
        let is_it = |it: &Found| matches!(it, Found::Inside(source, range) if is_word(source, *range, name));
        if found.len() > 1
            && found.iter().any(is_it)
            && self.entries.iter().all(|it| it.occurrence.role != Role::Alias)
        {
            found.retain(has_the_name);
        }
    }

    fn target(&self, overlay: &Overlay, id: usize, found: Found) -> Result<Option<Target>> {
        let (source, range) = match found {
            Found::Inside(source, range) => (source, range),
            Found::Outside(path, position) => return Ok(Some(Target::Outside(path, position))),
        };
        let (asked, location) = (&self.entries[id], source.location(range.start()));
        if let Some(target) = overlay
            .entry_at(&location)
            .filter(|&it| is_word(&source, range, &self.entries[it].name))
        {
            let entry = &self.entries[target];
            // An impl's member is its own answer only when the server cannot find the trait.
            let is_lost = target == id && asked.implements_trait();
            // Inlining loses hygiene: a macro cannot see a local that is declared after it.
            let is_unhygienic = asked.in_macro_body()
                && !entry.in_macro_body()
                && entry.occurrence.role == Role::Declaration(Kind::Local)
                && !(entry.shares_tree(asked) && entry.range.start() < asked.range.start());
            return Ok((!is_lost && !is_unhygienic).then_some(Target::Entry(target)));
        }
        let origin = overlay.origin(&location);
        let is_name = is_word(&source, range, source.text[range].trim_start_matches("r#"));
        Ok(Some(match origin {
            _ if range.start() == 0.into() && !is_name && is_whole_file(&source, range) => {
                Target::File(source.path.clone())
            }
            Some(origin) if is_name && self.may_have_another_name(asked) => Target::Aliased(origin),
            _ if overlay.is_plain()
                && !(is_word(&source, range, &asked.name)
                    || source.rust()?.may_generate(range.start())) =>
            {
                return Err(self.session.mismatch(
                    &source,
                    range.start(),
                    &format!("`{}` is not there", asked.name),
                ));
            }
            origin => Target::Generated(origin.unwrap_or(location)),
        }))
    }

    fn may_have_another_name(&self, asked: &Entry) -> bool {
        // A derive is declared by a function of another name, and a macro can make an alias.
        let may_be_derive = matches!(
            asked.occurrence.role,
            Role::Import { .. } | Role::Path(Some(Namespace::Macros) | None)
        );
        may_be_derive
            && asked.name.starts_with(char::is_uppercase)
            && self.modules.project.has_proc_macro()
            || CONVERSIONS.contains(&asked.name.as_str())
            || self
                .entries
                .iter()
                .any(|entry| entry.occurrence.role == Role::Alias || !entry.has_plain_role())
    }
}

fn is_whole_file(source: &Source, range: TextRange) -> bool {
    range.is_empty() || source.text[range.end().into()..].trim().is_empty()
}

/// A plain declaration means itself. A name in a pattern may be a constant, and an impl's member is the trait's.
fn needs_asking(entry: &Entry) -> bool {
    let is_settled = entry.declaration.as_ref().is_some_and(|it| it.kind != Kind::Local)
        && entry.has_plain_role()
        && !entry.implements_trait()
        && !entry.is_loose_member();
    !is_settled
}
