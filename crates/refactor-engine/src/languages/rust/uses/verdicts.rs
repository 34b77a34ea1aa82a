//! From the server's answers to symbols: entries that lead to one declaration, or to its twins.

use std::collections::{BTreeSet, HashMap};

use refactor_syntax::Kind;
use refactor_syntax::rust::{Cfg, Role};

use super::entries::Entry;
use super::evidence::{Evidence, Inquiry, Target};
use super::subject::Subject;
use crate::languages::rust::ModuleTree;
use crate::semantics::Verdict;

/// Sets of targets that are one symbol.
#[derive(Default)]
struct Symbols(HashMap<Target, Target>);

impl Symbols {
    fn root<'a>(&'a self, mut target: &'a Target) -> &'a Target {
        while let Some(parent) = self.0.get(target) {
            target = parent;
        }
        target
    }

    fn join(&mut self, a: &Target, b: &Target) {
        let (a, b) = (self.root(a).clone(), self.root(b).clone());
        if a != b {
            self.0.insert(a, b);
        }
    }

    fn are_one(&self, a: &Target, b: &Target) -> bool {
        self.root(a) == self.root(b)
    }
}

pub(super) struct Judgement {
    pub verdicts: Vec<Verdict>,
    pub foreign_origin: Option<String>,
    pub stand_ins: Vec<usize>,
}

pub(super) fn judge(
    inquiry: &Inquiry,
    evidence: &Evidence,
    wanted: &[bool],
    anchor: usize,
    subject: &Subject,
) -> Judgement {
    let entries = inquiry.entries;
    let ids = || (0..entries.len()).filter(|&id| wanted[id]);
    let answers: Vec<_> =
        (0..entries.len()).map(|id| relevant_answers(entries, evidence, id, subject)).collect();
    let mut symbols = Symbols::default();
    ids().for_each(|id| join_by_answers(&mut symbols, entries, id, &answers[id]));
    let declaring: Vec<_> = ids().filter(|&id| entries[id].occurrence.scope.is_some()).collect();
    let is_imported_from_afar = |id: usize| {
        entries[id].declaration.is_none()
            && !answers[id].iter().flatten().any(|it| matches!(it, Target::Entry(_)))
    };
    let mut foreign_twins = Vec::new();
    for &a in &declaring {
        if entries[a].declaration.as_ref().is_some_and(|it| it.kind == Kind::Module)
            && entries[a].program().is_none()
        {
            for file in inquiry.modules.files_of(
                &entries[a].source,
                entries[a].range.start(),
                &entries[a].name,
            ) {
                symbols.join(
                    &Target::Entry(a),
                    &Target::File(inquiry.session.files().real(&file.served)),
                );
            }
        }
        for &b in declaring.iter().filter(|_| entries[a].condition != Cfg::TRUE) {
            match (is_imported_from_afar(a), is_imported_from_afar(b)) {
                _ if !are_twins(&entries[a], &entries[b], inquiry.modules) => {}
                (false, false) => symbols.join(&Target::Entry(a), &Target::Entry(b)),
                (true, _) => foreign_twins.push((a, b)),
                (false, true) => {}
            }
        }
    }
    let is_ours = |target: &Target| symbols.are_one(target, &Target::Entry(anchor));
    let is_stand_in = |id: usize| {
        foreign_twins.iter().any(|&(import, twin)| import == id && is_ours(&Target::Entry(twin)))
            && !answers[id].iter().flatten().any(is_ours)
            && id != anchor
    };
    let is_a_value_item =
        matches!(subject.kind, Some(Kind::Function | Kind::Constant | Kind::Static));
    let verdict = |(id, entry): (usize, &Entry)| {
        let (ours, others): (Vec<_>, Vec<_>) =
            answers[id].iter().flatten().partition(|it| is_ours(it));
        let is_import = matches!(entry.occurrence.role, Role::Import { .. });
        // Asked at the import itself, the server names just one of the things that it brings in.
        let is_always_imported = || {
            let with_ours = || answers[id].iter().filter(|answer| answer.iter().any(is_ours));
            answers[id].iter().all(|answer| with_ours().any(|full| answer.is_subset(full)))
        };
        match (ours.is_empty(), others.is_empty()) {
            _ if entry.is_prose() => Verdict::Prose,
            _ if !wanted[id] => Verdict::Other,
            _ if id == anchor => Verdict::This,
            _ if is_stand_in(id) => {
                Verdict::Unresolved("under another cfg this import takes the symbol's place".into())
            }
            (false, true) => Verdict::This,
            // The other half of `Point { x }` is no concern of this symbol.
            (false, false) if matches!(entry.occurrence.role, Role::Shorthand { .. }) => {
                Verdict::This
            }
            (false, false) if is_import && is_always_imported() => Verdict::Shared,
            (false, false) if entry.in_macro_body() => Verdict::Unresolved(
                "it is this symbol at some calls of the macro, and not at others".into(),
            ),
            (false, false) => Verdict::Unresolved(
                "it is this symbol and also another, through a macro or under another cfg".into(),
            ),
            (true, false)
                if is_a_value_item
                    && evidence.lacks_the_value(id, entry)
                    && !others.iter().any(|it| is_local(entries, it)) =>
            {
                Verdict::Unresolved("the server names the field here, but not its value".into())
            }
            (true, false) => Verdict::Other,
            (true, true) if is_ours(&Target::Entry(id)) => Verdict::This,
            (true, true)
                if entry.declaration.is_some()
                    && entry.has_plain_role()
                    && !entry.implements_trait()
                    && !entry.is_loose_member() =>
            {
                Verdict::Other
            }
            (true, true) if evidence.consumed.contains(&id) => Verdict::Prose,
            (true, true) => Verdict::Unanswered,
        }
    };
    let verdicts: Vec<_> = entries.iter().enumerate().map(verdict).collect();
    let outside =
        ids().flat_map(|id| answers[id].iter().flatten()).find_map(|target| match target {
            Target::Outside(path, at) if is_ours(target) => {
                Some(format!("at {}:{}", path.display(), at.line + 1))
            }
            _ => None,
        });
    let lost_trait = || {
        subject
            .owning_trait
            .as_ref()
            .filter(|_| entries[anchor].implements_trait())
            .map(|name| format!("by the trait `{name}`"))
    };
    let takes_an_alias =
        |id: usize| matches!(entries[id].occurrence.role, Role::Alias | Role::Import { .. });
    let stand_ins = ids().filter(|&id| is_stand_in(id) && takes_an_alias(id)).collect();
    Judgement { verdicts, foreign_origin: outside.or_else(lost_trait), stand_ins }
}

/// An entry's answers. Of `Point { x }`, which is a field and a variable, only the half that counts.
fn relevant_answers(
    entries: &[Entry],
    evidence: &Evidence,
    id: usize,
    subject: &Subject,
) -> Vec<BTreeSet<Target>> {
    let mut answers = evidence.answers(id).to_vec();
    if matches!(entries[id].occurrence.role, Role::Shorthand { .. }) {
        let wants_field = subject.kind == Some(Kind::Field);
        let is_relevant = |target: &Target| match target {
            Target::Entry(target) => entries[*target]
                .declaration
                .as_ref()
                .is_none_or(|it| (it.kind == Kind::Field) == wants_field),
            _ => wants_field,
        };
        for answer in answers.iter_mut().filter(|answer| answer.iter().any(is_relevant)) {
            answer.retain(is_relevant);
        }
    }
    answers
}

fn is_local(entries: &[Entry], target: &Target) -> bool {
    let Target::Entry(id) = target else { return false };
    entries[*id].declaration.as_ref().is_some_and(|it| it.kind == Kind::Local)
}

fn join_by_answers(
    symbols: &mut Symbols,
    entries: &[Entry],
    id: usize,
    answers: &[BTreeSet<Target>],
) {
    let targets: BTreeSet<_> = answers.iter().flatten().collect();
    let is_local = |target: &&Target| is_local(entries, target);
    // One use that means one declaration here and another there ties the two together. So do the
    // bindings of `A(x) | B(x)`. A macro's body may rightly mean several things.
    let has_twins = answers.iter().all(|answer| answer.len() == 1)
        && targets.iter().all(|it| matches!(it, Target::Entry(_)));
    let is_one = targets.len() == 1
        || !entries[id].in_macro_body()
            && (has_twins || entries[id].has_plain_role() && targets.iter().all(is_local));
    // A shorthand pattern declares a variable, which must not become one with its field.
    let is_shorthand = matches!(entries[id].occurrence.role, Role::Shorthand { .. });
    let joined: Vec<_> = targets.into_iter().filter(|_| is_one).collect();
    for target in &joined {
        symbols.join(joined[0], target);
        if !is_shorthand || is_local(target) {
            symbols.join(&Target::Entry(id), target);
        }
    }
}

/// Whether two declarations, or imports, provide one name under different conditions.
fn are_twins(a: &Entry, b: &Entry, modules: &ModuleTree) -> bool {
    if b.condition == Cfg::TRUE || a.condition == b.condition || a.name != b.name {
        return false;
    }
    let (Some(first), Some(second)) = (&a.declaration, &b.declaration) else {
        return a.shares_tree(b)
            && a.occurrence.scope == b.occurrence.scope
            && a.condition.excludes(&b.condition);
    };
    if first.kind.is_local()
        || first.kind.namespace() != second.kind.namespace()
        || a.implements_trait()
        || b.implements_trait()
    {
        return false;
    }
    let names = |entry: &Entry, declaration: &refactor_syntax::Declaration| {
        let placement =
            modules.placements(&entry.owner).first().filter(|_| entry.program().is_none())?;
        let containers = declaration.containers.iter().map(|it| it.name.clone());
        Some((
            (placement.package, placement.target),
            placement.module.iter().cloned().chain(containers).collect::<Vec<_>>(),
        ))
    };
    let (Some((first_crate, first_path)), Some((second_crate, second_path))) =
        (names(a, first), names(b, second))
    else {
        return false;
    };
    // A type's impls may stand in any module.
    let same_type =
        first.is_associated() && second.is_associated() && first.parent() == second.parent();
    let same_list =
        a.shares_tree(b) && a.occurrence.scope == b.occurrence.scope && first.kind != Kind::Macro;
    first_crate == second_crate
        && (same_list
            || (first_path == second_path || same_type) && a.condition.excludes(&b.condition))
}
