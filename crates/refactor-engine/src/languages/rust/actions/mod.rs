//! The actions that carry code to another place, and what must hold for it to behave the same there.

mod orphans;

use std::sync::Arc;

use refactor_syntax::rust::{Call, Function, Use, Word};
use refactor_text::{Edit, TextRange, TextSize};

use crate::api::request::{Action, Request, Risk};
use crate::api::{Result, Text, text};
use crate::languages::rust::{RustSession, RustSource};
use crate::semantics::{ActionReview, Found, Question};
use crate::workspace::{Draft, Plan, Source, View};

fn by_hand() -> Text {
    text!["make the change with ", Command::Edit]
}

type Place = (Arc<Source>, TextSize);

pub(super) struct Review<'a> {
    pub session: RustSession<'a>,
    pub view: &'a View,
    pub motion: Option<Motion>,
}

impl ActionReview for Review<'_> {
    fn preparation(&self) -> Result<Plan> {
        self.motion
            .as_ref()
            .map_or(Ok(Plan::default()), |it| it.preparation(&self.session, self.view))
    }

    fn review(&self, plan: &Plan) -> Result<()> {
        orphans::require_none(&self.session, self.view, plan)?;
        self.motion.as_ref().map_or(Ok(()), |it| it.require_harmless(&self.session, self.view))
    }
}

pub(super) enum Motion {
    /// A variable's value goes to some of its uses.
    Variable { declared: Place, uses: Vec<TextSize>, is_copied: bool },
    /// A function's body goes to some of its calls.
    Body { source: Arc<Source>, function: Function, calls: Vec<(Arc<Source>, Call)> },
    /// A macro's call, and its arguments, give way to its expansion.
    Expansion { source: Arc<Source>, call: TextRange },
    /// An expression goes before its statement.
    Extraction { source: Arc<Source>, selected: TextRange },
}

impl Motion {
    /// What rust-analyzer's action of this title carries, if anything.
    pub fn of(
        session: &RustSession,
        view: &View,
        at: &Question,
        length: TextSize,
        title: &str,
    ) -> Result<Option<Self>> {
        let (source, offset) = (at.source.clone(), at.offset);
        let is_one_call = title.starts_with("Inline `");
        match title {
            "Extract into variable" => {
                let selected = TextRange::at(offset, length);
                return Ok(Some(Self::Extraction { source, selected }));
            }
            "Inline macro" => {
                let call = source.rust()?.outermost_macro_call(offset);
                return Ok(call.map(|it| Self::Expansion { source, call: it.range }));
            }
            "Inline variable" | "Inline into all callers" => {}
            _ if is_one_call => {}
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
            let message = format!("the server cannot tell what `{title}` would inline");
            let sites = vec![source.site(offset)];
            return session.task.risk(Risk::Unverified, message, by_hand(), sites).map(|_| None);
        };
        let is_declaration =
            |(source, offset): &Place| source.location(*offset) == home.location(declared);
        let mut uses = match is_one_call {
            true => vec![(source.clone(), offset)],
            false => session.references(view, at.clone())?.into_iter().filter_map(inside).collect(),
        };
        uses.retain(|it| !is_declaration(it));
        if title == "Inline variable" {
            let is_copied = uses.len() > 1;
            let name = home.rust()?.declaration_at(declared).map(|it| it.name_range);
            let uses = match name.is_some_and(|it| it.contains_inclusive(offset)) {
                true => uses.into_iter().map(|(_, offset)| offset).collect(),
                false => vec![offset],
            };
            return Ok(Some(Self::Variable { declared: (home, declared), uses, is_copied }));
        }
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
            Self::Variable { .. } | Self::Extraction { .. } => {}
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

    pub fn require_harmless(&self, session: &RustSession, view: &View) -> Result<()> {
        match self {
            Self::Variable { declared: (source, declared), uses, is_copied } => {
                let file = source.rust()?;
                let Some(value) = file.initializer_at(*declared) else { return Ok(()) };

                let hazard =
                    |it: &TextSize| Some((*it, file.inlining_hazard(*declared, *it, *is_copied)?));
                if let Some((place, problem)) = uses.iter().find_map(hazard) {
                    return risk(session, source, value, place, problem);
                }
                match holds_a_guard(session, view, &file.words_in(value))? {
                    true => risk(
                        session,
                        source,
                        value,
                        *declared,
                        "may be dropped sooner, and acts when it is",
                    ),
                    false => Ok(()),
                }
            }
            Self::Body { source, function, calls } => {
                let Some(body) = function.body else { return Ok(()) };
                let may_exit = may_exit_early(session, view, source, body)?;
                for (caller, call) in calls {
                    let Some(whole) = call.whole.map(|it| it.range) else { continue };
                    if may_exit && !caller.rust()?.is_last_in_function(whole) {
                        let problem =
                            "has a `return` or a `?`, which would leave its caller instead";
                        risk(session, caller, whole, whole.start(), problem)?;
                    }
                }
                Ok(())
            }
            Self::Expansion { source, call } => {
                let name = source
                    .rust()?
                    .outermost_macro_call(call.start())
                    .map(|it| source.location(it.name));
                let found = session.look_up(view, name.as_slice())?;
                if found.iter().flatten().any(|it| matches!(it, Found::Outside(..))) {
                    let message =
                        "another crate's macro may expand to what only it may write".into();
                    session.task.require_compiler(message, source.site(call.start()))?;
                }
                Ok(())
            }
            Self::Extraction { source, selected } => {
                let hazard = source.rust()?.extraction_hazard(*selected);
                hazard.map_or(Ok(()), |it| risk(session, source, *selected, selected.start(), it))
            }
        }
    }
}

/// Without the receiver.
fn arguments(function: &Function, call: &Call) -> impl Iterator<Item = TextRange> {
    call.list.entries().skip(function.receivers().saturating_sub(usize::from(call.is_method)))
}

fn risk(
    session: &RustSession,
    source: &Source,
    code: TextRange,
    place: TextSize,
    problem: &str,
) -> Result<()> {
    let start = source.text[code].lines().next().unwrap_or_default();
    let message = format!("at {}, `{start:.60}` {problem}", source.place(place));
    session.task.risk(Risk::SideEffects, message, by_hand(), vec![source.site(place)]).map(drop)
}

/// Whether the words take a lock, or name a type of the workspace that implements `Drop`.
fn holds_a_guard(session: &RustSession, view: &View, words: &[Word]) -> Result<bool> {
    let is_named = |name: &str| words.iter().any(|it| it.name == name);
    for source in
        session.files().containing(view, crate::languages::rust::EXTENSIONS, "Drop for ")?
    {
        let declarations = source.declarations()?;
        let mut impls = declarations.iter().filter_map(|it| it.parent());
        if impls.any(|it| it.implements.as_deref() == Some("Drop") && is_named(&it.name)) {
            return Ok(true);
        }
    }
    Ok(is_named("lock"))
}

/// By itself, or through a macro such as `bail!`.
fn may_exit_early(
    session: &RustSession,
    view: &View,
    source: &Source,
    body: TextRange,
) -> Result<bool> {
    let file = source.rust()?;
    let macros = file.words_in(body).into_iter().filter(Word::is_macro_call);
    let locations: Vec<_> = macros.map(|it| source.location(it.start())).collect();
    for (home, declaration) in session.declared_at(view, &locations)?.into_iter().flatten() {
        if home.rust()?.early_exit_in(declaration.range).is_some() {
            return Ok(true);
        }
    }
    Ok(file.early_exit_in(body).is_some())
}

/// `signature` finds every call, and keeps the effects of the arguments. The server does neither.
pub(super) fn as_a_signature(request: &Action, at: &Question, title: &str) -> Option<Request> {
    let is_removal = title == "Remove unused parameter";
    let file = is_removal.then(|| at.source.rust().ok())??;
    let (function, parameter) = file.parameter_at(at.offset)?;
    let (name, site) = (&at.source.text[function], at.source.site(function.start()));
    let symbol = format!("{name}@{}:{}:{}", request.path.display(), site.line, site.column);
    let removal = serde_json::json!({"op": "signature", "symbol": symbol, "remove": [parameter]});
    serde_json::from_value(removal).ok()
}
