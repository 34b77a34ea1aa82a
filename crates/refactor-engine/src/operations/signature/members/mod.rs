//! `move` of a function into a class, and of a method out of one.
//!
//! ```text
//! def area(shape: Shape, unit)   <->   class Shape: def area(self, unit)
//! area(square, "cm")             <->   square.area("cm")
//! ```
//!
//! The declaration changes where it stands, at the end of its class. Other steps of one batch take it
//! there, or away from there.

mod calls;
mod conversion;

use refactor_syntax::tree::Node;
use refactor_text::{Edit, Piece, Rewrite, TextRange, range_of};
use serde_json::{Value, json};

use self::conversion::Conversion;
use super::grammar::Grammar;
use super::syntax::{File, Function, ancestors};
use super::uses::{Reader, is_type, unsupported};
use crate::api::request::{Batch, Move, Request};
use crate::api::{ErrorKind, Result};
use crate::semantics::{Candidate, Language, Moved, Planned, Session, locate};
use crate::workspace::View;

/// Why a declaration cannot join or leave a type.
pub(crate) type Obstacle = &'static str;

/// One declaration, and the type that it joins or leaves.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub file: &'a File,
    pub name: Node<'a>,
    pub function: &'a Function,
    pub owner: &'a str,
    pub has_receiver: bool,
}

/// What takes the place of a declaration that leaves its type.
pub(crate) struct Freed {
    pub rewrites: Vec<Rewrite>,
    /// Where the body names the receiver, if that becomes a parameter of another name.
    pub receivers: Vec<TextRange>,
}

/// How a language writes the members of a type.
pub(crate) trait Members: Sync {
    /// What a method's body calls its receiver. `None` where methods stand outside their types, and
    /// name it as they please.
    fn receiver(&self) -> Option<&'static str>;

    /// Whether a parameter of that type can be the receiver.
    fn is_owner(&self, written_type: &str, owner: &str) -> bool;

    /// Whether the method that `name` declares is called on an instance.
    fn has_receiver(&self, name: Node, function: &Function) -> bool;

    /// Whether that use of a parameter allows for it to be missing, as `if shape` does.
    fn is_tested(&self, _used: Node) -> bool {
        false
    }

    /// Makes the function, which stands beside its new type, a member. `uses` are those of its receiver.
    fn join(&self, subject: Subject, uses: &[TextRange]) -> Result<Vec<Rewrite>, Obstacle>;

    /// Makes the method a function, whose first parameter is called `parameter` if it had a receiver.
    fn leave(&self, subject: Subject, parameter: &str) -> Result<Freed, Obstacle>;

    /// The function that the type has for a member, which takes any receiver as its first argument.
    fn through_type(&self, subject: Subject, owner: Vec<Piece>) -> Option<Vec<Piece>>;

    /// An argument as a receiver, less what a method call supplies by itself.
    fn as_receiver<'t>(&self, argument: Node<'t>) -> Node<'t> {
        argument
    }

    /// What goes before a receiver of the type `found` to make it an argument.
    fn as_argument(
        &self,
        _subject: Subject,
        _receiver: Node,
        _found: Option<&str>,
    ) -> &'static str {
        ""
    }
}

/// `None` unless the destination is a type, or what moves is a single method.
pub(crate) fn plan(
    session: &Session,
    view: &View,
    (language, grammar): (&dyn Language, &dyn Grammar),
    request: &Move,
    found: &[Vec<Candidate>],
) -> Result<Option<Planned>> {
    let reader = Reader {
        session,
        view,
        language,
        grammar,
        shifts_arguments: false,
        files: Default::default(),
    };
    let Some(to) = &request.to else { return Ok(None) };
    let owner = |it: &Candidate| Some(it.declaration.as_ref()?.parent()?.name.clone());
    if let Some(class) = type_named(&reader, to)? {
        return into_type(&reader, request, found, &class).map(Some);
    }
    let [candidates] = found else { return Ok(None) };
    let (named, Some(owner)) = (&candidates[0], owner(&candidates[0])) else { return Ok(None) };
    if candidates.len() > 1 || reader.function(&named.source, named.range)?.is_none() {
        return Ok(None);
    }
    require_no_kept_exports(request, named)?;
    if session.path(to.as_ref()) == named.source.path {
        return Conversion::new(&reader, request, named, &owner)?
            .leave()
            .map(|it| Some(Planned::Plan(it)));
    }
    let home = named.source.path.to_string_lossy();
    let steps = [(exactly(named), &*home), (in_file(named.name(), named), to)];
    Ok(Some(batch(
        request,
        steps.map(|(symbol, to)| json!({"op": "move", "symbol": symbol, "to": to})),
    )))
}

fn require_no_kept_exports(request: &Move, at: &Candidate) -> Result<()> {
    let problem = "cannot keep a function or a method under its old path as well";
    if request.keep_exports { Err(unsupported(&at.source, at.range, problem)) } else { Ok(()) }
}

/// The type that `to` names, if it names no file.
fn type_named(reader: &Reader, to: &str) -> Result<Option<Candidate>> {
    let name = to.split('@').next().unwrap_or(to);
    if name.contains(['/', '.']) {
        return Ok(None);
    }
    let mut found = match locate(reader.session, reader.view, to) {
        Err(error) if error.kind == ErrorKind::NotFound => Vec::new(),
        found => found?,
    };
    found.retain(|it| {
        reader.language.owns(&it.source.path)
            && it.declaration.as_ref().is_some_and(|it| is_type(it.kind))
    });
    match found.len() {
        0 | 1 => Ok(found.pop()),
        _ => Err(crate::semantics::ambiguous(to, &found)),
    }
}

fn into_type(
    reader: &Reader,
    request: &Move,
    found: &[Vec<Candidate>],
    class: &Candidate,
) -> Result<Planned> {
    if class.declaration.as_ref().is_some_and(|it| !it.containers.is_empty()) {
        return Err(unsupported(
            &class.source,
            class.range,
            "is not declared at the top level of a file",
        ));
    }
    require_no_kept_exports(request, class)?;
    let to = in_file(class.name(), class);
    let step = |symbol: String| json!({"op": "move", "symbol": symbol, "to": to});
    let [candidates] = found else {
        return Ok(batch(request, found.iter().map(|it| step(in_file(it[0].name(), &it[0])))));
    };
    let is_free =
        |it: &&Candidate| it.declaration.as_ref().is_some_and(|it| it.containers.is_empty());
    let [named] = Vec::from_iter(candidates.iter().filter(is_free))[..] else {
        let problem = "is not the one declaration of a top-level function";
        return Err(unsupported(&candidates[0].source, candidates[0].range, problem));
    };
    let refusal =
        || unsupported(&named.source, named.range, "is no function, so it cannot become a method");
    let (file, function) = reader.function(&named.source, named.range)?.ok_or_else(refusal)?;
    let members = reader.grammar.members();
    let receiver = function.parameters.iter().position(|it| {
        let fits = |at: TextRange| members.is_owner(&named.source.text[at], class.name());
        it.passing.has_position()
            && !it.is_optional
            && it.name.is_some()
            && it.written_type.is_some_and(fits)
    });
    if let Some(at) = receiver.filter(|it| *it > 0) {
        let order =
            std::iter::once(at).chain((0..function.parameters.len()).filter(|it| *it != at));
        let order = order.filter(|it| !function.parameters[*it].passing.is_variadic());
        let order = Vec::from_iter(
            order.map(|it| function.parameters[it].name.clone().unwrap_or((it + 1).to_string())),
        );
        let first = json!({"op": "signature", "symbol": exactly(named), "order": order});
        return Ok(batch(request, [first, step(in_file(named.name(), named))]));
    }
    let is_beside = match members.receiver() {
        None => named.source.path.parent() == class.source.path.parent(),
        Some(_) => {
            named.source.path == class.source.path
                && statement(file.node(named.range)).and_then(previous)
                    == statement(file.node(class.range))
        }
    };
    if !is_beside {
        require_reorderable(reader, request, named, class)?;
        let first = json!({"op": "move", "symbol": exactly(named), "after": to});
        return Ok(batch(request, [first, step(in_file(named.name(), class))]));
    }
    Conversion::new(reader, request, named, class.name())?
        .join(receiver.is_some())
        .map(Planned::Plan)
}

/// Refuses if `move --after CLASS` would change nothing, since that step would be planned forever.
fn require_reorderable(
    reader: &Reader,
    request: &Move,
    named: &Candidate,
    class: &Candidate,
) -> Result<()> {
    if named.source.path != class.source.path {
        return Ok(());
    }
    let request = Move { to: None, after: Some(exactly(class)), ..request.clone() };
    let moved = Moved::Symbols(vec![vec![named.clone()]]);
    let plan = reader.language.plan_move(reader.session, reader.view, &request, moved)?;
    match plan.sources().all(|it| it.text == named.source.text) {
        true => Err(unsupported(
            &class.source,
            class.range,
            "is not directly followed by a place for a method",
        )),
        false => Ok(()),
    }
}

/// The top-level statement that holds a node.
fn statement(node: Node<'_>) -> Option<Node<'_>> {
    ancestors(node).take_while(|it| it.parent().is_some()).last()
}

/// The statement before a top-level one.
pub(crate) fn previous(statement: Node<'_>) -> Option<Node<'_>> {
    let mut above = std::iter::successors(statement.prev_named_sibling(), Node::prev_named_sibling);
    above.find(|it| it.kind() != "comment").filter(|_| ancestors(statement).count() == 1)
}

fn in_file(name: &str, beside: &Candidate) -> String {
    format!("{name}@{}", beside.source.path.display())
}

fn exactly(named: &Candidate) -> String {
    let site = named.site();
    format!("{}:{}:{}", in_file(named.name(), named), site.line, site.column)
}

/// An id holds for the files as they are, so only the first step can take it.
fn batch(request: &Move, steps: impl IntoIterator<Item = Value>) -> Planned {
    let mut steps = Vec::from_iter(steps);
    steps.iter_mut().for_each(|it| it["unresolved"] = json!(request.decisions.unresolved));
    steps[0]["edit_site"] = json!(request.decisions.edit_site);
    Planned::Instead(Request::Batch(Batch { steps }))
}

/// The edits that put `new` for `old` at the start of each line of `lines` that is neither blank nor
/// inside a string.
pub(crate) fn reindent(file: &File, lines: TextRange, [old, new]: [&str; 2]) -> Vec<Rewrite> {
    let (source, mut start, mut edits) = (&file.source, usize::from(lines.start()), Vec::new());
    let literals = source.language.map(|it| it.literals(&source.text)).unwrap_or_default();
    for line in source.text[lines].split_inclusive('\n') {
        let at = range_of(start..start + old.len());
        let is_text = literals.iter().any(|it| it.start() < at.start() && at.start() < it.end());
        if !is_text && !line.trim().is_empty() && line.starts_with(old) {
            edits.push(Edit::replace(at, new).into());
        }
        start += line.len();
    }
    edits
}
