//! The steps of a signature change in a language that has a `Grammar`.

use std::collections::BTreeSet;

use super::asked::Asked;
use super::calls::Treatment;
use super::change::{no_value, point_out_recursion};
use super::grammar::Grammar;
use super::job::Job;
use super::paths::{Functions, Present, Search, share};
use super::refusals::{by_hand, explain_unclear, unsupported_flag};
use super::syntax::{Receiver, Use};
use super::uses::{Reader, Uses, unsupported};
use super::writer::Writer;
use crate::api::report::{CheckName, Site, WarningKind};
use crate::api::request::{Decisions, Signature};
use crate::api::{Error, Flag, Result, count};
use crate::operations::rename::allow_exposure;
use crate::semantics::{Candidate, Found, Language, Ledger, Outcome, Session, Verdict};
use crate::workspace::{Plan, View};

pub(crate) fn plan(
    session: &Session,
    view: &View,
    (language, grammar): (&dyn Language, &dyn Grammar),
    request: &Signature,
    found: Vec<Candidate>,
) -> Result<Plan> {
    let rules = grammar.rules();
    if !rules.has_defaults && !request.default.is_empty() {
        return Err(unsupported_flag(Flag::Default, rules.language.name()));
    }
    let lacking = [
        (Flag::Wrap, request.wrap.is_some()),
        (Flag::Async, request.r#async && grammar.coroutines().is_none()),
    ];
    if let Some((flag, _)) = lacking.into_iter().find(|it| it.1) {
        return Err(unsupported_flag(flag, rules.language.name()));
    }
    let asked = Asked::parse(request, rules)?;
    let shifts_arguments = !request.order.is_empty() || !request.remove.is_empty();
    let reader =
        Reader { session, view, language, grammar, shifts_arguments, files: Default::default() };
    let uses = reader.uses(&request.symbol, found)?;
    let named = (&uses.ledger, uses.ledger.occurrences[uses.named].location());
    let (paths, callers) =
        Search { session, view, language, request, functions: &reader }.paths(named, &asked)?;
    let all = [(uses, asked)].into_iter().chain(callers);
    let jobs = all.map(|(uses, asked)| Job::new(&reader, uses, asked, request, &paths));
    let mut jobs = jobs.collect::<Result<Vec<_>>>()?;
    let decisions =
        share(&request.decisions, &jobs.iter().map(|it| &it.uses.ledger).collect::<Vec<_>>());
    let mut calls = Vec::new();
    for (job, decisions) in jobs.iter_mut().zip(&decisions) {
        session.task.check(CheckName::Coverage, || job.settle(decisions))?;
        calls.extend(if request.value.is_empty() { Vec::new() } else { job.calls()? });
    }
    let mut writer = Writer::new(&reader, jobs[0].named().file.clone());
    for job in &mut jobs {
        job.change.place_values(session, &job.uses.ledger.name, calls.iter().cloned())?;
        job.write(&mut writer, &request.decisions)?;
    }
    let mut plan = writer.finish(summary(jobs[0].name(), jobs.len()))?;
    (plan.declared, plan.affected) = Default::default();
    jobs.iter().for_each(|it| it.complete(&mut plan));
    Ok(plan)
}

/// `functions` counts the named one too.
pub(crate) fn summary(name: &str, functions: usize) -> String {
    let callers = (functions > 1).then(|| format!(" and {}", count(functions - 1, "caller")));
    format!("change the signature of `{name}`{}", callers.unwrap_or_default())
}

impl Functions for Reader<'_> {
    type Uses = Uses;

    fn uses(&self, function: &Candidate) -> Result<Uses> {
        Reader::uses(self, function.name(), vec![function.clone()])
    }

    fn ledger<'a>(&self, uses: &'a Uses) -> &'a Ledger {
        &uses.ledger
    }

    fn present(&self, name: &Candidate) -> Result<Present> {
        let Some((file, function)) = self.function(&name.source, name.range)? else {
            return Ok(Present::default());
        };
        let names = function
            .parameters
            .into_iter()
            .zip(1..)
            .map(|(it, at)| it.name.unwrap_or(at.to_string()));
        let is_async =
            self.grammar.coroutines().is_some_and(|it| it.is_async(file.node(name.range)));
        Ok(Present { parameters: names.collect(), is_async, is_wrapped: false })
    }
}

impl Job<'_> {
    fn ours(&self) -> Vec<usize> {
        self.uses.ledger.ours().map(|(id, _)| id).collect()
    }

    fn find_types(&mut self) -> Result<()> {
        let mut names = BTreeSet::new();
        for id in self.ours().into_iter().filter(|_| self.named().function.has_receiver) {
            let receiver = match self.reader.usage(&self.uses, id)? {
                Use::Call(call) => call.receiver,
                Use::Value(value) => value.receiver,
                _ => continue,
            };
            if let Receiver::IfType(name) = receiver {
                names.insert(self.occurrence(id).source.location(name.start()));
            }
        }
        self.types = self.reader.types_among(Vec::from_iter(names))?;
        Ok(())
    }

    /// Makes each use that cannot be rewritten with certainty unresolved, and settles the ledger.
    fn settle(&mut self, decisions: &Decisions) -> Result<Outcome> {
        self.find_types()?;
        let (breaks, mut unclear) = (self.breaks_calls(), Vec::new());
        for id in 0..self.uses.ledger.verdicts.len() {
            let verdict = match (&self.uses.ledger.verdicts[id], self.occurrence(id)) {
                (Verdict::Unresolved(_), it)
                    if it.declaration.is_none() && self.is_indifferent(id)? =>
                {
                    Verdict::Other
                }
                (verdict, _) if verdict.is_ours() => match self.treatment(id)? {
                    Treatment::Unclear(reason) => {
                        unclear.push(id);
                        Verdict::Unresolved(reason.into())
                    }
                    _ => continue,
                },
                _ => continue,
            };
            self.uses.ledger.verdicts[id] = verdict;
        }
        let decorators = if breaks { self.add_decorators()? } else { Vec::new() };
        let ids = unclear
            .iter()
            .chain(&decorators)
            .filter_map(|it| self.occurrence(*it).site_with_id().id);
        let (unclear, name) = (ids.collect::<Vec<_>>(), self.name().to_owned());
        // The other ids may be for a renamed parameter, which has a ledger of its own.
        let mut decisions = decisions.clone();
        if !decisions.edit_site.is_empty()
            && self.change.slots.iter().any(|it| it.former_name.is_some())
        {
            let sites = self.uses.ledger.references();
            decisions.edit_site.retain(|id| sites.iter().any(|it| it.site.id.as_ref() == Some(id)));
        }
        let session = self.reader.session;
        let outcome = self
            .uses
            .ledger
            .settle(session, &decisions)
            .map_err(|it| explain_unclear(it, &unclear, &name))?;
        decorators.into_iter().for_each(|id| self.uses.ledger.verdicts[id] = Verdict::Other);
        if breaks || self.change.is_async {
            allow_exposure(session, &name, std::mem::take(&mut self.uses.exposure))?;
        }
        if self.uses.ledger.occurrences.iter().any(|it| it.is_decided) {
            self.reread()?;
            self.find_types()?;
        }
        Ok(outcome)
    }

    /// A decorator is given the function as a value. Each is unresolved, unless it is seen to hand
    /// its arguments on.
    fn add_decorators(&mut self) -> Result<Vec<usize>> {
        let all = self.declarations.iter().flat_map(|it| {
            it.function.decorators.iter().map(|name| (it.file.source.clone(), *name))
        });
        let all: Vec<_> = all.collect();
        let found = self
            .reader
            .resolve(&all.iter().map(|it| it.0.location(it.1.start())).collect::<Vec<_>>())?;
        let mut ids = Vec::new();
        for ((source, name), found) in all.into_iter().zip(found) {
            if let [Found::Inside(own, range)] = &found[..]
                && self
                    .reader
                    .file(own)?
                    .is_some_and(|it| self.reader.grammar.forwards(&it, it.node(*range)))
            {
                continue;
            }
            let reason =
                "this decorator is given the function, and may call it with the old arguments";
            ids.push(self.uses.add(&source, name, Verdict::Unresolved(reason.into())));
        }
        Ok(ids)
    }

    /// With their ids.
    fn calls(&self) -> Result<Vec<Site>> {
        let mut calls = Vec::new();
        for id in self.ours() {
            if matches!(self.reader.usage(&self.uses, id)?, Use::Call(_) | Use::Value(_)) {
                calls.push(self.occurrence(id).site_with_id());
            }
        }
        Ok(calls)
    }

    fn write(&self, writer: &mut Writer, decisions: &Decisions) -> Result<()> {
        let mut treated = Vec::new();
        for id in self.ours() {
            match (self.treatment(id)?, self.occurrence(id)) {
                (Treatment::Leave, _) => {}
                (Treatment::Unclear(reason), it) => {
                    let refusal = unsupported(
                        &it.source,
                        it.range,
                        &format!("cannot be rewritten: {reason}"),
                    );
                    return Err(Error { hint: by_hand(), ..refusal });
                }
                (treatment, _) => treated.push((id, treatment)),
            }
        }
        self.require_values(&treated)?;
        let renames = self.renames(decisions)?;
        self.write_awaits(writer)?;
        renames.iter().for_each(|it| writer.include(it));
        self.write_bundle_types(writer)?;
        for declared in &self.declarations {
            self.write_declaration(writer, declared)?;
            self.write_body(writer, declared, &treated)?;
            self.write_docs(writer, declared, &renames);
        }
        for (id, treatment) in &treated {
            match treatment {
                Treatment::Rewrite(matched) => self.write_call(writer, *id, matched)?,
                Treatment::Wrap(value) => self.write_wrapper(writer, *id, value)?,
                Treatment::Leave | Treatment::Unclear(_) => {}
            }
        }
        Ok(())
    }

    /// Tells the checks what the plan rests on, and the caller what it leaves.
    fn complete(&self, plan: &mut Plan) {
        let declared = self.declarations.iter().map(|it| self.occurrence(it.id).location());
        plan.declared.extend(declared.filter_map(|it| plan.map(&it)).collect::<Vec<_>>());
        let ledger = &self.uses.ledger;
        let judged = || ledger.occurrences.iter().zip(&ledger.verdicts);
        let users = judged().filter(|(it, verdict)| {
            it.is_code && **verdict != Verdict::Other && self.reader.language.owns(&it.source.path)
        });
        plan.affected.extend(users.map(|it| it.0.source.path.clone()).collect::<BTreeSet<_>>());

        let shown = judged().filter(|(it, verdict)| {
            let rest = &it.source.text[it.range.end().into()..];
            **verdict == Verdict::Prose && rest.starts_with('(') && !rest.starts_with("()")
        });
        let shown: Vec<_> = shown.map(|it| it.0.site()).collect();
        if self.breaks_calls() && !shown.is_empty() {
            let message = format!(
                "{} of `{}` in comments, strings or docs left unchanged",
                count(shown.len(), "call"),
                self.name()
            );
            self.reader.session.task.warn(WarningKind::Mention, message, shown);
        }
    }

    fn require_values(&self, treated: &[(usize, Treatment)]) -> Result<()> {
        let mut recursive = BTreeSet::new();
        for (index, slot) in self.change.added() {
            let mut lacking = Vec::new();
            for (id, treatment) in treated {
                match self.gets_common_value(*id, treatment, index) {
                    None if slot.default.is_none() => {
                        lacking.push(self.occurrence(*id).site_with_id())
                    }
                    None | Some(true) if self.around(*id).is_some_and(|it| it.has_slot(index)) => {
                        _ = recursive.insert(*id)
                    }
                    _ => {}
                }
            }
            if !lacking.is_empty() {
                return Err(no_value(&slot.name, lacking));
            }
        }
        let sites = recursive.into_iter().map(|it| self.occurrence(it).site_with_id()).collect();
        point_out_recursion(self.reader.session, self.name(), sites);
        Ok(())
    }
}
