//! What syntax alone can say about the entries that the server had no answer for.

use std::cell::OnceCell;

use refactor_syntax::rust::{Place, Role, Visibility};
use refactor_syntax::{Kind, Namespace};

use super::entries::{Entry, Setting, collect};
use super::evidence::Inquiry;
use super::subject::Subject;
use crate::api::Result;
use crate::languages::rust::TargetKind;
use crate::semantics::Verdict;

/// Macros whose arguments are code for some other crate.
const QUOTING: [&str; 4] = ["quote", "quote_spanned", "parse_quote", "parse_quote_spanned"];

pub(super) fn is_quoted(entry: &Entry) -> bool {
    entry.occurrence.argument_of.as_deref().is_some_and(|name| QUOTING.contains(&name))
}

pub(super) fn apply(inquiry: &Inquiry, subject: &Subject, verdicts: &mut [Verdict]) -> Result<()> {
    let mut open: Vec<_> =
        (0..verdicts.len()).filter(|&id| verdicts[id] == Verdict::Unanswered).collect();
    // What an import means decides the bare names after it.
    open.sort_by_key(|&id| inquiry.entries[id].occurrence.scope.is_none());
    let is_foreign = OnceCell::new();
    for id in open {
        verdicts[id] = Rules {
            inquiry,
            subject,
            verdicts,
            entry: &inquiry.entries[id],
            is_foreign: &is_foreign,
        }
        .verdict()?;
    }
    Ok(())
}

struct Rules<'a> {
    inquiry: &'a Inquiry<'a>,
    subject: &'a Subject,
    verdicts: &'a [Verdict],
    entry: &'a Entry,
    is_foreign: &'a OnceCell<bool>,
}

impl Rules<'_> {
    fn verdict(&self) -> Result<Verdict> {
        let (entry, occurrence) = (self.entry, &self.entry.occurrence);
        let ours_if = |is_ours| if is_ours { Verdict::This } else { Verdict::Other };
        Ok(match &entry.declaration {
            Some(member) if entry.implements_trait() => ours_if(
                member.owning_trait() == self.subject.owning_trait.as_deref()
                    && !self.is_trait_foreign()?,
            ),
            Some(_)
                if entry.is_loose_member()
                    && self.subject.owning_trait.is_some()
                    && !self.inquiry.is_macro_keyword(entry)? =>
            {
                Verdict::Unresolved(self.reason())
            }
            Some(_) if is_quoted(entry) || entry.in_macro_body() => Verdict::Other,
            _ if occurrence.in_string
                && occurrence.place != Place::Attribute
                && !entry.tree()?.is_in_format_string(entry.offset_in_tree()) =>
            {
                Verdict::Prose
            }
            _ if occurrence.place == Place::Attribute
                && self.subject.kind.is_some_and(Kind::is_local) =>
            {
                Verdict::This
            }
            _ if self.is_out_of_sight()?
                || self.has_other_arity()
                || self.is_another_sort_of_member()
                || self.inquiry.is_macro_keyword(entry)?
                || self.starts_elsewhere()? =>
            {
                Verdict::Other
            }
            _ if let Some(is_ours) = self.by_scope()? => ours_if(is_ours),
            _ if self.names_its_owner()? || self.is_the_only_candidate()? => Verdict::This,
            _ if entry.is_optional() => Verdict::Prose,
            _ => Verdict::Unresolved(self.reason()),
        })
    }

    fn others(&self) -> impl Iterator<Item = (&Entry, &Verdict)> {
        self.inquiry
            .entries
            .iter()
            .zip(self.verdicts)
            .filter(|(other, _)| other.name == self.entry.name && !std::ptr::eq(*other, self.entry))
    }

    /// The symbol is private, and the entry is not inside its module.
    fn is_out_of_sight(&self) -> Result<bool> {
        let Inquiry { modules, .. } = self.inquiry;
        if is_quoted(self.entry) {
            let exports_nothing = self
                .subject
                .homes
                .iter()
                .all(|home| modules.target(home).kind == TargetKind::ProcMacro);
            return Ok(self.subject.visibility != Visibility::Public || exports_nothing);
        }
        Ok(self.subject.is_private_from(self.entry, modules))
    }

    /// A macro could make a free function of `a.name()`, but the server would have followed that.
    fn is_another_sort_of_member(&self) -> bool {
        let role = &self.entry.occurrence.role;
        matches!(role, Role::Method { .. } | Role::Field)
            && self.subject.kind.is_some_and(|kind| !matches!(kind, Kind::Method | Kind::Field))
            && !self.subject.is_associated
    }

    fn has_other_arity(&self) -> bool {
        let Role::Method { arguments: Some(given) } = self.entry.occurrence.role else {
            return false;
        };
        !self.entry.in_macro_body()
            && self.entry.has_plain_role()
            && self.subject.arity.is_some_and(|wanted| wanted != given)
    }

    /// The path begins in another crate, or in a crate of the program's own. Any type may have a
    /// trait's members.
    fn starts_elsewhere(&self) -> Result<bool> {
        let Some(first) =
            self.entry.occurrence.qualifier.first().filter(|_| self.subject.owning_trait.is_none())
        else {
            return Ok(false);
        };
        let is_own_crate =
            self.entry.program().is_some() && ["crate", "self", "super"].contains(&first.as_str());
        Ok(is_own_crate && matches!(self.entry.setting, Setting::Example(_))
            || self.is_foreign_name(first)?)
    }

    fn is_trait_foreign(&self) -> Result<bool> {
        let parent = self.entry.declaration.as_ref().and_then(|it| it.parent()?.header.as_ref());
        let first =
            parent.and_then(|header| header.trim_start_matches("::").split([':', '<', ' ']).next());
        first.map_or(Ok(false), |first| self.is_foreign_name(first))
    }

    /// Whether `name` is a crate outside the workspace, or is imported from one in the entry's file.
    fn is_foreign_name(&self, name: &str) -> Result<bool> {
        let Inquiry { session, view, modules, .. } = *self.inquiry;
        let is_crate = |name: &str| {
            let is_dependency = modules
                .package(&self.entry.owner)
                .is_some_and(|package| package.dependencies.contains(name));
            (is_dependency || ["std", "core", "alloc"].contains(&name))
                && !modules.project.is_library_name(name)
        };
        let named = self.entry.tree()?.occurrences(name);
        let providers: Vec<_> = named.into_iter().filter(|it| it.scope.is_some()).collect();
        if is_crate(name) {
            // Outside a macro's body, the server would have found a module of the same name.
            let is_module = |it: &Entry| it.occurrence.role == Role::Declaration(Kind::Module);
            return Ok(providers.is_empty() && !self.entry.in_macro_body()
                || !collect(session, view, modules, name)?.iter().any(is_module));
        }
        Ok(!providers.is_empty()
            && providers.iter().all(|it| it.qualifier.first().is_some_and(|first| is_crate(first))))
    }

    /// A bare name means what its file declares or imports under that name, if all of those agree.
    fn by_scope(&self) -> Result<Option<bool>> {
        let entry = self.entry;
        let is_macro = entry.occurrence.role == Role::Path(Some(Namespace::Macros));
        if is_macro && self.subject.kind == Some(Kind::Macro) && entry.in_macro_body() {
            let has_rival = self.others().any(|(other, verdict)| {
                other.occurrence.role == Role::Declaration(Kind::Macro) && !verdict.is_ours()
            });
            return Ok((!has_rival).then_some(true));
        }
        let is_path = matches!(entry.occurrence.role, Role::Path(_) | Role::Prefix)
            && entry.occurrence.place != Place::DocLink;
        if !entry.is_bare()
            || !is_path
            || is_macro
            || entry.in_macro_body()
            || !entry.has_plain_role()
        {
            return Ok(None);
        }
        let provides = |other: &Entry| {
            let is_member = other
                .declaration
                .as_ref()
                .is_some_and(|it| it.is_associated() || it.kind == Kind::Field);
            other.shares_tree(entry) && other.occurrence.scope.is_some() && !is_member
        };
        let providers: Vec<_> = self
            .others()
            .filter(|(other, _)| provides(other))
            .map(|(_, verdict)| verdict)
            .collect();
        let all = |wanted: Verdict| providers.iter().all(|verdict| **verdict == wanted);
        let is_complete = !providers.is_empty()
            || !entry.tree()?.has_glob_import()
                && !entry.is_optional()
                && !self.inquiry.modules.placements(&entry.owner).is_empty();
        Ok(if is_complete && all(Verdict::Other) {
            Some(false)
        } else {
            (is_complete && all(Verdict::This)).then_some(true)
        })
    }

    /// `Type::member`, where the symbol is a member of the only `Type` that there is.
    fn names_its_owner(&self) -> Result<bool> {
        let Inquiry { session, view, modules, .. } = *self.inquiry;
        let owner = match &self.entry.occurrence.qualifier[..] {
            [owner] => owner,
            [root, .., owner] if root.ends_with("crate") => owner,
            _ => return Ok(false),
        };
        let is_member = |other: &Entry| {
            let member = other.declaration.as_ref().filter(|it| it.kind != Kind::Field);
            member.and_then(|it| it.parent()).is_some_and(|parent| {
                parent.name == *owner
                    && matches!(parent.kind, Kind::Impl | Kind::Enum | Kind::Trait)
            })
        };
        let mut members = self.others().filter(|(other, _)| is_member(other)).peekable();
        if members.peek().is_none() || !members.all(|(_, verdict)| verdict.is_ours()) {
            return Ok(false);
        }
        let types = collect(session, view, modules, owner)?.into_iter().filter(|it| {
            it.program().is_none()
                && matches!(it.occurrence.role, Role::Declaration(_) | Role::Alias)
        });
        Ok(types.count() <= 1)
    }

    /// Nothing else that the entry could mean is declared anywhere, in the workspace or outside it.
    fn is_the_only_candidate(&self) -> Result<bool> {
        let (entry, occurrence) = (self.entry, &self.entry.occurrence);
        // A word alone may be anything to a macro: part of a longer name, a string, a keyword.
        let is_reference =
            occurrence.role != Role::Unknown && (entry.has_plain_role() || !entry.is_bare());
        let could_mean = |other: &Entry| match (&other.declaration, &other.occurrence.role) {
            (Some(it), _) if it.kind.is_local() && !other.shares_tree(entry) => false,
            (Some(it), _) => occurrence.role.admits(
                it.kind,
                it.is_associated(),
                !occurrence.qualifier.is_empty(),
            ),
            (None, role) => {
                matches!(role, Role::Alias | Role::Declaration(_))
                    || !other.has_plain_role()
                        && *role != Role::Word
                        && other.occurrence.qualifier.is_empty()
                        && !matches!(role, Role::Method { .. } | Role::Field)
            }
        };
        let has_rival =
            self.others().any(|(other, verdict)| *verdict == Verdict::Other && could_mean(other));
        let is_admitted = self.subject.kind.is_none_or(|kind| {
            occurrence.role.admits(
                kind,
                self.subject.is_associated,
                !occurrence.qualifier.is_empty(),
            )
        });
        if !is_reference || has_rival || !is_admitted {
            return Ok(false);
        }
        if self.is_foreign.get().is_none() {
            let Inquiry { session, modules, .. } = self.inquiry;
            let _ = self.is_foreign.set(modules.project.may_be_foreign(
                &entry.name,
                session.standard_library()?,
                session.task.budget,
            )?);
        }
        Ok(self.is_foreign.get() == Some(&false))
    }

    fn reason(&self) -> String {
        let entry = self.entry;
        match (&entry.occurrence.place, &entry.occurrence.role) {
            (Place::MacroBody(names), _) => {
                format!("in the body of `{}!`, and no call of it shows what it means", names[0])
            }
            (_, Role::Method { .. } | Role::Field) if self.is_in_a_crate() => {
                "the type before the dot is unknown".into()
            }
            (Place::MacroArguments(name), _) => {
                format!("`{name}!` does not use it as a name that can be followed")
            }
            (Place::Attribute, _) => "in an attribute whose meaning is unknown".into(),
            _ if !self.is_in_a_crate() => {
                "in a file that no crate of the workspace declares".into()
            }
            _ => "the language server cannot resolve it".into(),
        }
    }

    fn is_in_a_crate(&self) -> bool {
        !self.inquiry.modules.placements(&self.entry.owner).is_empty()
    }
}
