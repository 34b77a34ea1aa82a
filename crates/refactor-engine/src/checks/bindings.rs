//! After the change, every use of the symbol must still mean it, and no other token may.

use std::collections::BTreeMap;

use refactor_syntax::rust::{Role, Visibility};
use refactor_syntax::{Declaration, Kind};

use super::{ambiguity, duplicates};
use crate::api::report::Site;
use crate::api::{Error, ErrorKind, Result, count};
use crate::languages::rust::uses::{Entry, Evidence, Inquiry, Subject, Target, collect};
use crate::semantics::{Outcome, Session};
use crate::workspace::{Location, Plan, View};

/// What a plan promises about one name: afterwards these tokens, and no others, are one symbol.
#[derive(Clone)]
pub(crate) struct Promise {
    pub name: String,
    /// The name that the symbol had, if it is not new.
    pub former_name: Option<String>,
    /// Its declaration, afterwards.
    pub anchor: Location,
    pub bound: Vec<Bound>,
}

#[derive(Clone)]
pub(crate) struct Bound {
    /// Afterwards.
    pub location: Location,
    /// Whether the server resolved it before, and so must again.
    pub was_resolved: bool,
}

/// The tokens that have the promised name after the change, and what they mean then.
pub(super) struct Afterwards<'a> {
    pub inquiry: Inquiry<'a>,
    pub plan: &'a Plan,
    pub promise: &'a Promise,
    pub subject: Subject,
    pub evidence: Evidence,
    pub anchor: usize,
    /// The promised entries.
    pub ours: BTreeMap<usize, &'a Bound>,
}

pub(super) fn check(
    session: &Session,
    view: &View,
    plan: &Plan,
    promise: &Promise,
) -> Result<Outcome> {
    let after = plan.applied_to(view);
    let modules = session.modules(&after)?;
    let entries = collect(session, &after, &modules, &promise.name)?;
    let inquiry = Inquiry { session, view: &after, modules: &modules, entries: &entries };
    let lost = |location: &Location| {
        let message = format!(
            "`{}` would not be read as a name in {}",
            promise.name,
            session.files().name(&location.path)
        );
        Error::new(ErrorKind::Conflict, message, "choose another name")
    };
    let anchor = inquiry.entry_at(&promise.anchor).ok_or_else(|| lost(&promise.anchor))?;
    let ours: BTreeMap<_, _> = promise
        .bound
        .iter()
        .map(|bound| {
            Ok((inquiry.entry_at(&bound.location).ok_or_else(|| lost(&bound.location))?, bound))
        })
        .collect::<Result<_>>()?;
    let subject = Subject::of(&entries[anchor], &modules)?;
    let is_wanted = |(id, entry): (usize, &Entry)| {
        ours.contains_key(&id) && !entry.is_prose() || subject.admits(entry, &modules)
    };
    let wanted: Vec<_> = entries.iter().enumerate().map(is_wanted).collect();
    let evidence = inquiry.gather(&wanted, anchor)?;
    let afterwards = Afterwards { inquiry, plan, promise, subject, evidence, anchor, ours };
    duplicates::check(&afterwards)?;
    afterwards.keeps_its_uses()?;
    afterwards.captures_nothing()?;
    ambiguity::check(&afterwards, view)?;
    afterwards.still_resolves()?;
    let is_unknown = |(id, entry): &(usize, &Entry)| {
        wanted[*id]
            && entry.declaration.is_none()
            && !entry.is_optional()
            && !entry.occurrence.in_string
            && !afterwards.evidence.is_answered(*id)
    };
    Ok(match entries.iter().enumerate().filter(is_unknown).count() {
        0 => Outcome::Passed,
        unknown => Outcome::Partial(format!(
            "the server resolves nothing at {} of `{}`",
            count(unknown, "occurrence"),
            promise.name
        )),
    })
}

impl Afterwards<'_> {
    pub fn entries(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.inquiry.entries.iter().enumerate().filter(|(_, entry)| !entry.is_prose())
    }

    pub fn is_ours(&self, target: &Target) -> bool {
        match target {
            Target::Entry(id) if self.ours.contains_key(id) => true,
            Target::File(_) => {
                self.subject.kind == Some(Kind::Module) && self.is_our_module(target)
            }
            // An alias means what it is an alias of.
            _ => {
                let is_alias = |id: usize| match &self.inquiry.entries[id] {
                    entry if id == self.anchor => entry.declaration.is_none(),
                    entry => entry.occurrence.role == Role::Alias,
                };
                let mut aliases = self.ours.keys().filter(|id| is_alias(**id));
                aliases.any(|id| self.evidence.targets(*id).any(|it| it == target))
            }
        }
    }

    fn is_our_module(&self, target: &Target) -> bool {
        let declarations = self
            .ours
            .keys()
            .map(|id| &self.inquiry.entries[*id])
            .filter(|entry| entry.declaration.is_some());
        let mut files = declarations.flat_map(|entry| {
            self.inquiry.modules.files_of(&entry.source, entry.range.start(), &entry.name)
        });
        files.any(|file| *target == Target::File(self.inquiry.session.files().real(&file.served)))
    }

    fn keeps_its_uses(&self) -> Result<()> {
        for (&id, bound) in &self.ours {
            let entry = &self.inquiry.entries[id];
            // An import or a shorthand may rightly mean something else as well.
            let may_share =
                matches!(entry.occurrence.role, Role::Shorthand { .. } | Role::Import { .. });
            let strays = |answer: &&std::collections::BTreeSet<Target>| {
                let mut precise =
                    answer.iter().filter(|target| !matches!(target, Target::Generated(_)));
                if may_share {
                    !answer.iter().any(|it| self.is_ours(it))
                } else {
                    precise.any(|it| !self.is_ours(it))
                }
            };
            let rival = self
                .evidence
                .answers(id)
                .iter()
                .find(strays)
                .and_then(|answer| answer.iter().find(|it| !self.is_ours(it)));
            match rival {
                Some(_) if self.is_import_of_ours(entry) => {}
                Some(rival) if entry.declaration.is_some() && !entry.in_macro_body() => {
                    return Err(self.conflict(
                        id,
                        "would become a pattern that matches another item",
                        Some(rival),
                    ));
                }
                Some(rival) if bound.was_resolved => {
                    return Err(self.conflict(id, "would no longer mean this symbol", Some(rival)));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn still_resolves(&self) -> Result<()> {
        let is_lost = |(id, bound): &(&usize, &&Bound)| {
            let entry = &self.inquiry.entries[**id];
            !self.evidence.is_answered(**id)
                && bound.was_resolved
                && entry.condition.is_possible()
                && (entry.declaration.is_none() || entry.implements_trait())
                && !entry.is_optional()
        };
        let lost = self.ours.iter().find(is_lost);
        lost.map_or(Ok(()), |(&id, _)| Err(self.conflict(id, "would no longer resolve", None)))
    }

    /// The server names only one of the things that an import brings in. If ours is missing, its uses say so.
    fn is_import_of_ours(&self, entry: &Entry) -> bool {
        matches!(entry.occurrence.role, Role::Import { .. })
            && self.subject.visibility != Visibility::Public
    }

    fn captures_nothing(&self) -> Result<()> {
        let is_alias = self.inquiry.entries[self.anchor].declaration.is_none();
        for (id, entry) in self.entries().filter(|(id, _)| !self.ours.contains_key(id)) {
            let means_the_original = is_alias
                && (!entry.occurrence.qualifier.is_empty() || entry.occurrence.scope.is_some());
            // An import of another namespace's item only gains ours. A duplicate is found elsewhere.
            let only_gains = matches!(entry.occurrence.role, Role::Import { .. })
                && self.evidence.targets(id).any(|it| !self.is_ours(it));
            if !means_the_original
                && !only_gains
                && self.evidence.targets(id).any(|it| self.is_ours(it))
            {
                let rival = self.former_meaning(id)?;
                return Err(self.conflict_at(id, "would come to mean this symbol", rival));
            }
        }
        Ok(())
    }

    /// What a captured token means as things are.
    fn former_meaning(&self, id: usize) -> Result<Option<Site>> {
        let Inquiry { session, entries, .. } = self.inquiry;
        let (source, offset) = self.plan.origin(&entries[id].source, entries[id].range.start());
        let mut before = self.inquiry.view.clone();
        self.plan
            .changes
            .iter()
            .flat_map(|it| &it.after)
            .for_each(|it| before.set(it.path.clone(), None));
        self.plan
            .changes
            .iter()
            .flat_map(|it| &it.before)
            .for_each(|it| before.set(it.path.clone(), Some(it.clone())));
        let modules = session.modules(&before)?;
        let entries = collect(session, &before, &modules, &self.promise.name)?;
        let inquiry = Inquiry { session, view: &before, modules: &modules, entries: &entries };
        let Some(id) = inquiry.entry_at(&source.location(offset)) else { return Ok(None) };
        let evidence =
            inquiry.gather(&(0..entries.len()).map(|it| it == id).collect::<Vec<_>>(), id)?;
        Ok(evidence.targets(id).find_map(|target| match target {
            Target::Entry(target) => Some(entries[*target].site()),
            _ => self.site_of(target),
        }))
    }

    /// The declaration behind a target, wherever it is.
    pub fn declaration_of(&self, target: &Target) -> Option<Declaration> {
        match target {
            Target::Entry(id) => self.inquiry.entries[*id].declaration.clone(),
            Target::Outside(path, at) => {
                let source = self.inquiry.session.files().get(self.inquiry.view, path).ok()??;
                source.rust().ok()?.declaration_at(
                    source.lines().offset(&source.text, *at, refactor_text::Encoding::Utf8).ok()?,
                )
            }
            _ => None,
        }
    }

    fn site_of(&self, target: &Target) -> Option<Site> {
        let read = |path| self.inquiry.session.files().get(self.inquiry.view, path).ok().flatten();
        match target {
            Target::Entry(id) => Some(self.site_now(*id)),
            Target::Aliased(location) | Target::Generated(location) => {
                Some(read(&location.path)?.site(location.offset))
            }
            Target::File(path) => Some(read(path)?.site(0.into())),
            Target::Outside(path, at) => read(path).and_then(|source| {
                Some(source.site(source.lines().line(&source.text, at.line)?.start()))
            }),
        }
    }

    /// Where an entry is in the files as they are.
    fn site_now(&self, id: usize) -> Site {
        let entry = &self.inquiry.entries[id];
        let (source, offset) = self.plan.origin(&entry.source, entry.range.start());
        source.site(offset)
    }

    pub fn conflict(&self, id: usize, problem: &str, rival: Option<&Target>) -> Error {
        self.conflict_at(id, problem, rival.and_then(|rival| self.site_of(rival)))
    }

    fn conflict_at(&self, id: usize, problem: &str, rival: Option<Site>) -> Error {
        let (name, site) = (&self.promise.name, self.site_now(id));
        let change =
            self.promise.former_name.as_ref().map_or(format!("with a new `{name}`"), |former| {
                format!("with `{former}` named `{name}`")
            });
        let message = format!("{change}, the name at {}:{} {problem}", site.path, site.line);
        let declaration =
            Some(self.site_now(self.anchor).noted("the declaration")).filter(|_| id != self.anchor);
        let rival = rival
            .filter(|rival| *rival != site)
            .map(|rival| rival.noted(format!("the other `{name}`")));
        let hint = match rival {
            Some(_) => format!("choose another name, or rename the other `{name}` first"),
            None => "choose another name".to_owned(),
        };
        let sites = declaration.into_iter().chain([site.noted(problem)]).chain(rival);
        Error::new(ErrorKind::Conflict, message, hint).at(sites)
    }
}
