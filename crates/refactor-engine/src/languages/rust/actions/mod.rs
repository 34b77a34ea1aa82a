//! What rust-analyzer's assists need besides the shared checks.

mod orphans;

use std::sync::Arc;

use refactor_syntax::rust::{Call, Function, Use};
use refactor_text::{Edit, TextRange};

use crate::api::request::{Action, Request, Risk};
use crate::api::{Result, text};
use crate::languages::rust::{RustSession, RustSource};
use crate::semantics::{ActionReview, Found, Question};
use crate::workspace::{Draft, Plan, Source, View};

pub(super) struct Review<'a> {
    pub session: RustSession<'a>,
    pub view: &'a View,
    pub inlining: Option<Inlining>,
}

impl ActionReview for Review<'_> {
    fn preparation(&self) -> Result<Plan> {
        self.inlining
            .as_ref()
            .map_or(Ok(Plan::default()), |it| it.preparation(&self.session, self.view))
    }

    fn review(&self, plan: &Plan) -> Result<()> {
        orphans::require_none(&self.session, self.view, plan)?;
        self.inlining.as_ref().map_or(Ok(()), |it| it.require_own_macro(&self.session, self.view))
    }
}

pub(super) enum Inlining {
    /// A function's body goes to some of its calls.
    Body { source: Arc<Source>, function: Function, calls: Vec<(Arc<Source>, Call)> },
    /// A macro's call, and its arguments, give way to its expansion.
    Expansion { source: Arc<Source>, call: TextRange },
}

impl Inlining {
    /// What the assist with this id inlines, if it is a function or a macro.
    pub fn of(session: &RustSession, view: &View, at: &Question, id: &str) -> Result<Option<Self>> {
        let (source, offset) = (at.source.clone(), at.offset);
        match id {
            "inline_macro" => {
                let call = source.rust()?.outermost_macro_call(offset);
                return Ok(call.map(|it| Self::Expansion { source, call: it.range }));
            }
            "inline_call" | "inline_into_callers" => {}
            _ => return Ok(None),
        }
        let inside = |found: Found| match found {
            Found::Inside(source, range) => Some((source, range.start())),
            Found::Outside(path, at) => {
                let source = session.files().get(view, &path).ok()??;
                let encoding = refactor_text::Encoding::Utf8;
                let offset = source.lines().offset(&source.text, at, encoding).ok()?;
                Some((source, offset))
            }
        };
        let defined = session.definitions(view, std::slice::from_ref(at))?;
        let Some((home, declared)) = defined.into_iter().flatten().find_map(inside) else {
            let message = "the server cannot tell what it would inline";
            let (advice, sites) =
                (text!["make the change with ", Command::Edit], vec![source.site(offset)]);
            return session.task.risk(Risk::Unverified, message, advice, sites).map(|_| None);
        };
        let mut uses = match id == "inline_call" {
            true => vec![(source.clone(), offset)],
            false => session.references(view, at.clone())?.into_iter().filter_map(inside).collect(),
        };
        uses.retain(|(source, offset)| source.location(*offset) != home.location(declared));
        let mut calls = Vec::new();
        for (source, offset) in uses {
            if let Use::Call(call) = source.rust()?.use_at(offset) {
                calls.push((source, call));
            }
        }
        let function = home.rust()?.function_at(declared);
        Ok(function.map(|function| Self::Body { source: home, function, calls }))
    }

    /// The server writes `a + b` for the `f()` of `f() * c`, and `!1` for `not(1)` whatever the
    /// parameter's type. So such a call first gets parentheses, and such a number its type.
    pub fn preparation(&self, session: &RustSession, view: &View) -> Result<Plan> {
        let (mut draft, mut split) = (Draft::default(), Vec::new());
        match self {
            Self::Expansion { source, call } => split.push((source, *call)),
            Self::Body { source, function, calls } => {
                let file = source.rust()?;
                let may_be_split = function.body.is_some_and(|it| !file.holds_one_term(it));
                for (caller, call) in calls {
                    split.extend(call.whole.filter(|_| may_be_split).map(|it| (caller, it.range)));
                    for (argument, parameter) in arguments(function, call).zip(&function.parameters)
                    {
                        let written = &source.text[parameter.type_range];
                        if caller.rust()?.needs_suffix(argument, written) {
                            draft.edit(caller, Edit::insert(argument.end(), written));
                        }
                    }
                }
            }
        }
        for (source, call) in split {
            if source.rust()?.is_operand(call) {
                draft.edit_all(
                    source,
                    [Edit::insert(call.start(), "("), Edit::insert(call.end(), ")")],
                );
            }
        }
        draft.finish(session.files(), view, String::new())
    }

    fn require_own_macro(&self, session: &RustSession, view: &View) -> Result<()> {
        let Self::Expansion { source, call } = self else { return Ok(()) };
        let name =
            source.rust()?.outermost_macro_call(call.start()).map(|it| source.location(it.name));
        let found = session.look_up(view, name.as_slice())?;
        if found.iter().flatten().any(|it| matches!(it, Found::Outside(..))) {
            let message = "another crate's macro may expand to what only it may write".into();
            session.task.require_compiler(message, source.site(call.start()))?;
        }
        Ok(())
    }
}

/// Without the receiver.
fn arguments(function: &Function, call: &Call) -> impl Iterator<Item = TextRange> {
    call.list.entries().skip(function.receivers().saturating_sub(usize::from(call.is_method)))
}

/// `signature` finds every call, and keeps the effects of the arguments. The server does neither.
pub(super) fn as_a_signature(request: &Action, at: &Question, id: &str) -> Option<Request> {
    let is_removal = id == "remove_unused_param";
    let file = is_removal.then(|| at.source.rust().ok())??;
    let (function, parameter) = file.parameter_at(at.offset)?;
    let (name, site) = (&at.source.text[function], at.source.site(function.start()));
    let symbol = format!("{name}@{}:{}:{}", request.path.display(), site.line, site.column);
    let removal = serde_json::json!({"op": "signature", "symbol": symbol, "remove": [parameter]});
    serde_json::from_value(removal).ok()
}
