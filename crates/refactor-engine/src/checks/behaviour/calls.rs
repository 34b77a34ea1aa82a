//! What single calls may do, for a planner that can keep their order if it knows that it must.

use std::rc::Rc;
use std::sync::Arc;

use refactor_syntax::flow::{CallForm, Callee, Code, Op};
use refactor_text::TextRange;

use super::Context;
use super::files::File;
use super::trace::Unit;
use crate::api::Result;
use crate::semantics::{Effect, Proposed, Session};
use crate::workspace::{Destinations, Plan, Source, View};

/// Answers with the worst that some calls may do, each given by its name and where that stands.
/// A macro's name ends with its `!`.
pub(crate) fn effect_of_calls(
    session: &Session,
    view: &View,
    source: &Arc<Source>,
    calls: impl IntoIterator<Item = (String, TextRange)>,
) -> Result<Effect> {
    let plan = Plan::default();
    let context = Context {
        session,
        language: session.language_of(&source.path).unwrap_or(session.default_language()),
        proposed: Proposed { before: view, after: view, plan: &plan },
        destinations: Destinations::of(&plan),
        knows_the_uses: true,
        files: Default::default(),
        bodies: Default::default(),
    };
    let Some(file) = context.files.get(source)? else { return Ok(Effect::Possible) };
    let callee = |(name, range): (String, TextRange)| {
        let form = if name.ends_with('!') { CallForm::Macro } else { CallForm::Function };
        Callee { name, range, form, is_positional: false, keywords: Vec::new() }
    };
    context.effect_of_callees(&file, calls.into_iter().map(callee))
}

impl Context<'_> {
    /// Apart from what their arguments do.
    pub(super) fn effect_of_callees(
        &self,
        file: &Rc<File>,
        callees: impl IntoIterator<Item = Callee>,
    ) -> Result<Effect> {
        let range = file.source.whole();
        let code = |op, parts| Code { op, range, parts };
        let call = |it| code(Op::Call(it), vec![code(Op::Sequence, Vec::new())]);
        let all = code(Op::Sequence, callees.into_iter().map(call).collect());
        Ok(self.unit_effect(self.proposed.before, &Unit::TopLevel(file.clone(), all), 0)?.0)
    }
}
