//! The further rounds of questions, for what the server cannot answer as the files are.

use std::collections::BTreeSet;

use refactor_syntax::rust::{Cfg, Role};

use super::evidence::{Evidence, Inquiry};
use super::expansion::{Caller, macros_around};
use super::probes::{Probe, is_crate_path};
use crate::api::Result;
use crate::languages::rust::CfgOverrides;

impl Inquiry<'_> {
    pub(super) fn look_closer(
        &self,
        open: &[usize],
        asked: &[bool],
        anchor: usize,
        evidence: &mut Evidence,
    ) -> Result<()> {
        let bodies: Vec<_> = open
            .iter()
            .copied()
            .filter(|&id| self.entries[id].in_macro_body() && !is_crate_path(&self.entries[id]))
            .collect();
        let callers = self.callers(&bodies)?;
        // Callers become entries too, so that examples which hold only a call are shown as well.
        let entries: Vec<_> = self
            .entries
            .iter()
            .chain(callers.iter().map(|caller| &caller.entry))
            .cloned()
            .collect();
        let asked: Vec<_> = asked.iter().copied().chain(callers.iter().map(|_| false)).collect();
        evidence.answers.resize(entries.len(), Vec::new());
        let mut round = Round {
            inquiry: Inquiry { entries: &entries, ..*self },
            asked: &asked,
            open,
            expanded: BTreeSet::new(),
            first_caller: self.entries.len(),
            evidence,
        };
        let project = &self.modules.project;
        let conditions = self.conditions(open, &bodies, &callers, anchor);
        let (seen, hidden): (Vec<_>, Vec<_>) =
            conditions.iter().partition(|it| CfgOverrides::default().holds(project, it));
        if !seen.is_empty() {
            round.run(&CfgOverrides::default(), false)?;
        }
        for configuration in CfgOverrides::covering(project, hidden.iter().copied()) {
            // The more that is live at once, the more uses can tie two twins together.
            round.run(
                &hidden.iter().fold(configuration, |configuration, it| {
                    configuration.with_allowed(project, it).unwrap_or(configuration)
                }),
                false,
            )?;
        }
        let left: Vec<_> = open
            .iter()
            .copied()
            .filter(|&id| {
                asked[id]
                    && !round.evidence.is_answered(id)
                    && !round.evidence.consumed.contains(&id)
                    && !entries[id].is_optional()
                    && !bodies.contains(&id)
            })
            .collect();
        round.open = &left;
        for configuration in
            CfgOverrides::covering(project, &self.conditions(&left, &[], &[], anchor))
        {
            round.run(&configuration.with_all_features(project), true)?;
        }
        evidence.answers.truncate(self.entries.len());
        Ok(())
    }

    /// The conditions under which the open entries, and the calls that reach them, are compiled.
    fn conditions(
        &self,
        open: &[usize],
        bodies: &[usize],
        callers: &[Caller],
        anchor: usize,
    ) -> BTreeSet<Cfg> {
        let own = open.iter().map(|&id| self.entries[id].condition.clone());
        let calls = bodies.iter().map(|&id| &self.entries[id]).flat_map(|body| {
            let reaching = callers.iter().filter(|caller| {
                macros_around(body).iter().any(|name| caller.reaches.contains(name))
            });
            reaching.map(|caller| caller.entry.condition.clone().and(body.condition.clone()))
        });
        let distinct: BTreeSet<_> = own.chain(calls).collect();
        let with_anchor = |own: Cfg| {
            Some(own.clone().and(self.entries[anchor].condition.clone()))
                .filter(Cfg::is_possible)
                .unwrap_or(own)
        };
        distinct.into_iter().map(with_anchor).collect()
    }
}

/// The rounds of probing, which share what has been learned.
struct Round<'a> {
    inquiry: Inquiry<'a>,
    asked: &'a [bool],
    open: &'a [usize],
    first_caller: usize,
    /// The callers whose calls have been expanded with a body entry live.
    expanded: BTreeSet<(usize, Vec<usize>)>,
    evidence: &'a mut Evidence,
}

impl Round<'_> {
    fn run(&mut self, configuration: &CfgOverrides, is_last_resort: bool) -> Result<()> {
        let Inquiry { entries, modules, .. } = self.inquiry;
        let is_live = |id: &usize| configuration.holds(&modules.project, &entries[*id].condition);
        let is_usual = configuration.is_usual(&modules.project);
        let _step = self.inquiry.session.task.budget.step(&match () {
            () if is_last_resort => "look into macro calls".into(),
            () if is_usual => "look into docs and macros".into(),
            () => format!("look under {}", configuration.describe(&modules.project)),
        });
        let needs_showing = |id: &usize| {
            !self.evidence.is_answered(*id)
                || self.evidence.lacks_the_value(*id, &entries[*id])
                || matches!(entries[*id].occurrence.role, Role::Import { .. })
                    && entries[*id].program().is_none()
        };
        let mut shown: Vec<_> =
            self.open.iter().copied().filter(is_live).filter(needs_showing).collect();
        let bodies: Vec<_> = self
            .open
            .iter()
            .copied()
            .filter(is_live)
            .filter(|id| entries[*id].in_macro_body() && !is_crate_path(&entries[*id]))
            .collect();
        let callers =
            (self.first_caller..entries.len()).filter(|id| !bodies.is_empty() && is_live(id));
        let callers: BTreeSet<_> =
            callers.filter(|id| self.expanded.insert((*id, bodies.clone()))).collect();
        shown.extend(&callers);
        let overlay = self.inquiry.probe(&Probe {
            configuration,
            shown: &shown,
            unwraps_macros: is_last_resort,
        })?;
        // Under other conditions, a use that was answered before may mean something else.
        let is_repeated =
            |id: usize| !is_usual && !is_last_resort && entries[id].is_compiled_in_place();
        let is_asked =
            |id: usize| self.asked[id] && is_live(&id) && (is_repeated(id) || shown.contains(&id));
        self.inquiry.ask(&overlay, &is_asked, self.evidence)?;
        if !is_last_resort {
            shown.retain(|&id| self.asked[id] && !self.evidence.is_answered(id));
            self.evidence.consumed.extend(self.inquiry.consumed(&overlay, &shown)?);
        }
        if !callers.is_empty() {
            let inlined = self.inquiry.inlined(&overlay, &callers, &self.traced())?;
            let vague: Vec<_> = (0..entries.len())
                .map(|id| self.evidence.is_answered(id) && !self.evidence.is_precise(id))
                .collect();
            self.inquiry.ask(
                &inlined,
                &|id| self.asked[id] && is_live(&id) && (bodies.contains(&id) || vague[id]),
                self.evidence,
            )?;
        }
        Ok(())
    }

    /// The entries worth recognising in an expansion: those asked about, and what they may point to.
    fn traced(&self) -> Vec<bool> {
        let entries = self.inquiry.entries.iter().enumerate();
        entries
            .map(|(id, entry)| {
                id < self.first_caller
                    && (entry.declaration.is_some()
                        || self.asked[id]
                            && (entry.in_macro_body() || self.evidence.is_answered(id)))
            })
            .collect()
    }
}
