//! `signature`.
//!
//! ```text
//! fn sub(a: i32, b: i32)         fn sub(b: i32, a: i32, wrap: bool)
//! sub(9, 2)                 ->   sub(2, 9, false)
//! fold(10, sub)                  fold(10, |a, b| sub(b, a, false))
//! ```

mod change;
mod closures;
mod declarations;
mod evaluation;
mod imports;
mod parameters;
mod replacements;
mod resolution;
mod results;
mod uses;
mod writer;

use refactor_syntax::rust::{Edition, Fragment, Function, Use, spell};

use crate::api::report::{CheckName, WarningKind};
use crate::api::request::{Level, Signature};
use crate::api::{Error, ErrorKind, Result, Text, count, text};
use crate::languages::rust::RustSession;
use crate::languages::rust::uses::{Entry, Uses};
use crate::operations::signature::{self, Paths, Rewrites, Search};
use crate::semantics::{Candidate, Verdict};
use crate::workspace::{Plan, View};
use change::Change;
use writer::{Writer, Written};

/// A declaration and its entry.
type Declared = (usize, Function);

/// One function, everything that is known about it, and what is to become of it.
struct Job<'a> {
    /// Its place among the functions that change together.
    index: usize,
    session: &'a RustSession<'a>,
    view: &'a View,
    ledger: Uses,
    /// The one that the caller named comes first.
    declarations: Vec<Declared>,
    /// Those that the change rewrites, by entry.
    uses: Vec<(usize, Use)>,
    change: Change,
    paths: &'a Paths,
    /// For each slot, what a caller on a path passes on.
    forwarded: Vec<Fragment>,
    /// For each declaration, and each removed parameter.
    removed_uses: Vec<Vec<parameters::ParameterUses>>,
}

pub(crate) fn plan(
    session: &RustSession,
    view: &View,
    request: &Signature,
    found: Vec<Candidate>,
) -> Result<Plan> {
    let asked = change::parse(request)?;
    let language = session.require_language(&found[0].source)?;
    let own = declarations::find(session, view, &request.symbol, found)?;
    let functions = declarations::Reader { session, view, wrap: request.wrap.as_deref() };
    let search = Search { session, view, language, request, functions: &functions };
    let (paths, callers) = search.paths((&own.0, own.0.entries[own.1].location()), &asked)?;
    let all: Vec<_> = [(own, asked)].into_iter().chain(callers).collect();
    let ledgers: Vec<_> = all.iter().map(|((it, _), _)| &it.ledger).collect();
    let (decisions, mut jobs) = (signature::share(&request.decisions, &ledgers), Vec::new());
    for (((mut ledger, named), asked), decisions) in all.into_iter().zip(decisions) {
        let certain = declarations::read(&ledger, named)?;
        let (change, function) = (change::against(asked, ledger.name(), &certain)?, &certain[0].1);
        session.task.check(CheckName::Coverage, || {
            let unclear = uses::mark_unclear(&mut ledger, function, &change)?;
            let settled = ledger.settle(session, &decisions);
            settled.map_err(|error| signature::explain_unclear(error, &unclear, ledger.name()))
        })?;
        // The caller's decisions may have added some.
        let declarations = declarations::read(&ledger, named)?;
        let uses = uses::read(&ledger, function, &change)?;
        let forwarded =
            change.slots.iter().map(|it| Fragment::of_variable(&spelled(&it.name))).collect();
        let (index, paths, removed_uses) = (jobs.len(), &paths, Vec::new());
        jobs.push(Job {
            index,
            session,
            view,
            ledger,
            declarations,
            uses,
            change,
            paths,
            forwarded,
            removed_uses,
        });
    }
    let valued = jobs.iter().filter(|_| !request.value.is_empty());
    let calls: Vec<_> =
        valued.flat_map(|job| job.uses.iter().map(|it| job.entry(it.0).site_with_id())).collect();
    for job in &mut jobs {
        job.change.place_values(session, job.ledger.name(), calls.iter().cloned())?;
        job.require_changeable()?;
        job.require_values()?;
        job.removed_uses = job.uses_of_removed()?;
        job.require_fit_callers()?;
    }
    write(&jobs, request)
}

/// The function that the request names comes first.
fn write(jobs: &[Job], request: &Signature) -> Result<Plan> {
    let (session, view, tail_calls) = (jobs[0].session, jobs[0].view, results::tail_calls(jobs)?);
    let temporaries = jobs.iter().map(Job::temporaries).collect::<Result<Vec<_>>>()?;
    let renames =
        jobs.iter().map(|it| it.renames(&request.decisions)).collect::<Result<Vec<_>>>()?;
    let mut spellings: Vec<_> = jobs.iter().map(Job::substitutions).collect();
    // Once a name is in scope, the rest of its path can be looked up.
    let mut plan = loop {
        let mut rewrites = Rewrites::new();
        // A result is wrapped around the call that gives it, so it comes first.
        for job in jobs {
            job.write_results(&mut Writer::new(job, &spellings, &tail_calls, &mut rewrites))?;
        }
        for job in jobs {
            let mut writer = Writer::new(job, &spellings, &tail_calls, &mut rewrites);
            job.write_bundle_types(&mut writer)?;
            job.write_declarations(&mut writer)?;
            job.write_uses(&mut writer, &temporaries[job.index])?;
            job.write_bodies(&mut writer)?;
        }
        renames.iter().flatten().for_each(|it| rewrites.include(it));
        writer::add_imports(jobs, &spellings, &mut rewrites)?;
        let summary = signature::summary(jobs[0].ledger.name(), jobs.len());
        let (plan, names) = rewrites.finish(session.files(), view, summary)?;
        let (mut written, mut is_mended) = (Written { plan, names }, false);
        for job in jobs {
            is_mended |= job.mend_names(&mut written, &mut spellings[job.index])?;
        }
        if !is_mended {
            break written.plan;
        }
    };
    for job in jobs {
        job.require_complete_signatures(&plan)?;
        job.suggest_the_compiler(!temporaries[job.index].is_empty());
        job.point_out_recursion();
        job.point_out_prose();
        job.complete(&mut plan);
    }
    Ok(plan)
}

/// With `r#` if it needs that.
fn spelled(name: &str) -> String {
    spell(name, Edition::Edition2021).unwrap_or_else(|_| name.to_owned())
}

impl Job<'_> {
    /// Tells the checks what the plan rests on.
    fn complete(&self, plan: &mut Plan) {
        let declared = self.declarations.iter().map(|(id, _)| self.entry(*id));
        let declared =
            declared.filter(|it| it.is_plain_code()).filter_map(|it| plan.map(&it.location()));
        plan.declared.extend(declared.collect::<Vec<_>>());
        let unresolved = self.ledger.unresolved().map(|(_, entry, _)| entry);
        let users = self.ledger.ours().map(|(_, entry)| entry).chain(unresolved);
        plan.affected
            .extend(users.filter(|it| it.is_compiled_in_place()).map(|it| it.owner.clone()));
    }

    fn entry(&self, id: usize) -> &Entry {
        &self.ledger.entries[id]
    }

    fn named(&self) -> &Function {
        &self.declarations[0].1
    }

    /// What a use passes in a slot. `None` for its old argument as it is.
    fn value(&self, id: usize, slot: usize) -> Option<&Fragment> {
        let own = &self.change.slots[slot];
        let forwarded =
            Some(&self.forwarded[slot]).filter(|_| own.is_added() && self.is_on_a_path(id));
        self.own_value(id, slot).or(forwarded).or(own.value.as_ref())
    }

    fn is_on_a_path(&self, id: usize) -> bool {
        self.paths.inner.contains(&self.entry(id).location())
    }

    fn own_value(&self, id: usize, slot: usize) -> Option<&Fragment> {
        self.change.own_value(|| self.entry(id).id(), slot)
    }

    fn suggest_the_compiler(&self, has_temporaries: bool) {
        let task = self.session.task;
        let has_closures = self.uses.iter().any(|(_, usage)| matches!(usage, Use::Value(_)));
        if task.level < Some(Level::Compile)
            && (has_temporaries || has_closures || self.change.needs_the_compiler())
        {
            let message = text![
                "only the compiler can judge borrows, moves and inferred types after this change: use ",
                Level::Compile,
                ", or run ",
                Command::Check.with(Level::Compile)
            ];
            task.warn(WarningKind::Compile, message, Vec::new());
        }
    }

    /// Calls that are shown in comments, or in examples too sketchy to rewrite.
    fn point_out_prose(&self) {
        let judged = self.ledger.entries.iter().zip(&self.ledger.verdicts);
        let prose = judged.filter(|(_, verdict)| **verdict == Verdict::Prose).map(|(it, _)| it);
        let shows_arguments = |entry: &&Entry| {
            let rest = &entry.source.text[entry.range.end().into()..];
            rest.starts_with('(') && !rest.starts_with("()") && self.ledger.subject.reaches(entry)
        };
        let sites: Vec<_> = prose.filter(shows_arguments).map(Entry::site).collect();
        if self.change.alters_calls() && !sites.is_empty() {
            let message = format!(
                "{} of `{}` in comments, strings or docs left unchanged",
                count(sites.len(), "call"),
                self.ledger.name()
            );
            self.session.task.warn(WarningKind::Mention, message, sites);
        }
    }

    fn point_out_recursion(&self) {
        let is_defaulted = |id: usize| {
            let mut added = self.change.added().filter(|it| it.1.is_added());
            !self.is_on_a_path(id) && added.any(|(slot, _)| self.own_value(id, slot).is_none())
        };
        let inner = self.uses.iter().map(|(id, _)| *id).filter(|id| self.is_recursive(*id));
        let sites: Vec<_> =
            inner.filter(|id| is_defaulted(*id)).map(|id| self.entry(id).site_with_id()).collect();
        signature::point_out_recursion(self.session, self.ledger.name(), sites);
    }

    /// Whether a use stands in the body of one of the declarations.
    fn is_recursive(&self, id: usize) -> bool {
        self.declarations.iter().any(|declaration| self.is_in_body(id, declaration))
    }

    fn is_in_body(&self, id: usize, (declared, function): &Declared) -> bool {
        self.entry(id).shares_tree(self.entry(*declared))
            && function.body.is_some_and(|body| body.contains(self.entry(id).offset_in_tree()))
    }
}

fn unsupported(entry: &Entry, problem: &str, hint: impl Into<Text>) -> Error {
    let message =
        format!("`{}` at {} {problem}", entry.name, entry.source.place(entry.range.start()));
    Error::new(ErrorKind::Unsupported, message, hint).at([entry.site()])
}
