//! Two declarations of one name in one scope. The server reports no error for that.

use refactor_syntax::rust::Role;
use refactor_syntax::{Declaration, Kind, Namespace};

use super::Afterwards;
use crate::api::Result;
use crate::languages::rust::uses::{Entry, Target};
use crate::semantics::{Clash, Found, Problem, Question};

pub(super) fn find(afterwards: &Afterwards) -> Result<Option<Clash>> {
    let declaring = afterwards.entries().filter(|(_, entry)| entry.occurrence.scope.is_some());
    let (ours, others): (Vec<_>, Vec<_>) =
        declaring.partition(|(id, _)| afterwards.ours.contains(id));
    for &(id, entry) in &ours {
        for &(other_id, other) in &others {
            if share_a_namespace(afterwards, entry, other_id)
                && share_a_scope(afterwards, entry, other)?
                && !entry.condition.excludes(&other.condition)
            {
                let problem = if entry.declaration.is_some() {
                    Problem::DeclaredTwice
                } else {
                    Problem::ImportedTwice
                };
                return Ok(Some(afterwards.clash(id, problem, &Target::Entry(other_id))));
            }
        }
    }
    Ok(None)
}

fn share_a_namespace(afterwards: &Afterwards, ours: &Entry, other: usize) -> bool {
    // In `Point { x }`, renaming the field declares nothing.
    if afterwards.subject.kind == Some(Kind::Field)
        && matches!(ours.occurrence.role, Role::Shorthand { .. })
    {
        return false;
    }
    let imported = |id| {
        afterwards.evidence.targets(id).find_map(|target| {
            if let Target::File(_) = target {
                Some(Kind::Module)
            } else {
                afterwards.declaration_of(target).map(|it| it.kind)
            }
        })
    };
    let theirs = afterwards.inquiry.entries[other]
        .declaration
        .as_ref()
        .map(|it| it.kind)
        .or_else(|| imported(other));
    let own = afterwards.subject.kind.or_else(|| imported(afterwards.anchor));
    let is_record = |id: usize| {
        let targets = afterwards.evidence.targets(id);
        let declaring =
            targets.filter_map(|it| if let Target::Entry(id) = it { Some(*id) } else { None });
        let mut entries = declaring.chain([id]).map(|id| &afterwards.inquiry.entries[id]);
        entries.any(|it| it.tree().is_ok_and(|file| file.declares_record(it.offset_in_tree())))
    };
    let is_constructor_and_value = |id: usize, a: Kind, b: Kind| {
        a == Kind::Struct && b.namespace() == Namespace::Values && !is_record(id)
    };
    own.zip(theirs).is_none_or(|(a, b)| {
        a.namespace() == b.namespace()
            || is_constructor_and_value(afterwards.anchor, a, b)
            || is_constructor_and_value(other, b, a)
    })
}

fn share_a_scope(afterwards: &Afterwards, a: &Entry, b: &Entry) -> Result<bool> {
    let same_list = a.shares_tree(b) && a.occurrence.scope == b.occurrence.scope;
    let (Some(first), Some(second)) = (&a.declaration, &b.declaration) else {
        return Ok(same_list);
    };
    let same_package = || {
        afterwards.inquiry.modules.package_index(&a.owner)
            == afterwards.inquiry.modules.package_index(&b.owner)
    };
    let is_exported = |entry: &Entry| {
        entry.tree().is_ok_and(|file| file.has_attribute(entry.offset_in_tree(), "macro_export"))
    };
    Ok(match (first.kind, second.kind) {
        // A later `macro_rules!` may shadow an earlier one, unless both are put at the crate's root.
        (Kind::Macro, Kind::Macro) => is_exported(a) && is_exported(b) && same_package(),
        (Kind::Generic, Kind::Generic) | (Kind::Lifetime, Kind::Lifetime) => {
            same_list
                || a.shares_tree(b) && afterwards.subject.reaches(b) && are_nested(first, second)
        }
        // A pattern cannot bind the name of a static that is in scope.
        (Kind::Static, Kind::Local) => a.shares_tree(b),
        _ => same_list || same_package() && extend_one_type(afterwards, a, b)?,
    })
}

fn are_nested(a: &Declaration, b: &Declaration) -> bool {
    a.containers != b.containers
        && (a.containers.starts_with(&b.containers) || b.containers.starts_with(&a.containers))
}

/// Whether both are members of inherent impls of one type.
fn extend_one_type(afterwards: &Afterwards, a: &Entry, b: &Entry) -> Result<bool> {
    let type_of = |entry: &Entry| {
        Some((
            entry.declaration.as_ref()?.parent()?.name.clone(),
            entry.tree().ok()?.inherent_type_at(entry.offset_in_tree())?,
        ))
    };
    let (
        Some((first_name, (first_at, first_arguments))),
        Some((second_name, (second_at, second_arguments))),
    ) = (type_of(a), type_of(b))
    else {
        return Ok(false);
    };
    if a.program().is_some()
        || b.program().is_some()
        || first_arguments.zip(second_arguments).is_some_and(|(first, second)| first != second)
    {
        return Ok(false);
    }
    let inquiry = &afterwards.inquiry;
    let question = |entry: &Entry, offset| Question {
        source: entry.source.clone(),
        served: inquiry.modules.served(&entry.source.path),
        offset,
    };
    let answers = inquiry
        .session
        .definitions(inquiry.view, &[question(a, first_at), question(b, second_at)])?;
    Ok(match (answers[0].first(), answers[1].first()) {
        (Some(Found::Inside(first, first_range)), Some(Found::Inside(second, second_range))) => {
            first.path == second.path && first_range == second_range
        }
        _ => first_name == second_name,
    })
}
