//! Where syntax knows better than the server's answers.

use refactor_syntax::rust::{Place, Role};
use refactor_syntax::{Kind, Namespace};

use super::entries::Entry;
use super::evidence::{Evidence, Inquiry, Target};
use super::rules::is_quoted;
use super::subject::Subject;
use crate::languages::rust::TargetKind;
use crate::semantics::Verdict;

/// Of several `macro_rules!` with one name in a file, a call means the last one above it. In a body,
/// the server takes the last of the file.
pub(super) fn order_macros(entries: &[Entry], evidence: &Evidence, verdicts: &mut [Verdict]) {
    let declares = |id: &usize| entries[*id].occurrence.role == Role::Declaration(Kind::Macro);
    let declarations: Vec<_> = (0..entries.len()).filter(declares).collect();
    for (id, entry) in entries.iter().enumerate().filter(|_| declarations.len() > 1) {
        let is_a_call = entry.occurrence.role == Role::Path(Some(Namespace::Macros))
            && entry.is_bare()
            && !entry.in_macro_body();
        let named = evidence.targets(id).find_map(|it| match it {
            Target::Entry(named) if is_a_call && declares(named) => Some(&entries[*named]),
            _ => None,
        });
        let Some(named) = named.filter(|it| it.shares_tree(entry)) else { continue };
        let is_earlier = |it: &&usize| {
            let other = &entries[**it];
            other.shares_tree(named)
                && other.occurrence.scope == named.occurrence.scope
                && other.condition == named.condition
                && other.range.start() < entry.range.start()
        };
        if let Some(meant) = declarations.iter().rfind(is_earlier)
            && named.range.start() > entry.range.start()
        {
            verdicts[id] = verdicts[*meant].clone();
        }
    }
}

/// A path in `quote!` becomes code in the macro's users, though its own expansion makes text of it.
///
/// ```text
/// quote! { impl ::shapes::Named for #name {} }
/// ```
pub(super) fn follow_quoted_paths(inquiry: &Inquiry, subject: &Subject, verdicts: &mut [Verdict]) {
    let Inquiry { entries, modules, .. } = *inquiry;
    let libraries = subject.homes.iter().map(|it| modules.target(it));
    let libraries: Vec<_> = libraries.filter(|it| it.kind < TargetKind::ProcMacro).collect();
    let Some(kind) = subject.kind.filter(|it| !it.is_local() && *it != Kind::Field) else { return };
    let has_a_rival = entries.iter().zip(&*verdicts).any(|(other, verdict)| {
        let placements = modules.placements(&other.owner);
        !verdict.is_ours()
            && other
                .declaration
                .as_ref()
                .is_some_and(|it| !it.kind.is_local() && it.kind.namespace() == kind.namespace())
            && placements.iter().any(|it| subject.homes.iter().any(|home| home.same_crate(it)))
    });
    for (entry, verdict) in entries.iter().zip(verdicts) {
        let occurrence = &entry.occurrence;
        let is_open = matches!(verdict, Verdict::Prose | Verdict::Unanswered);
        if !is_open || !is_quoted(entry) || occurrence.in_string || occurrence.place == Place::Prose
        {
            continue;
        }
        let Some(first) = occurrence.qualifier.first() else { continue };
        if !libraries.iter().any(|it| it.name.replace('-', "_") == *first) {
            continue;
        }
        let is_called = entry.source.text[entry.range.end().into()..].starts_with('!');
        *verdict = match has_a_rival || is_called != (kind == Kind::Macro) {
            true => {
                Verdict::Unresolved("a macro writes this path, and its crate has a namesake".into())
            }
            false => Verdict::This,
        };
    }
}
