//! `extract`: an expression becomes a variable, or it or some statements become a function.
//!
//! ```text
//! def bill(prices):               def bill(prices):
//!     total = 0                       total = add_up(prices)
//!     for price in prices:    ->      return total * 2
//!         total += price
//!     return total * 2            def add_up(prices): ..
//! ```

mod extraction;
mod selection;

use std::sync::Arc;

pub(crate) use extraction::{Carried, Ending, Extraction, Placement};
use refactor_syntax::code::{Access, Form, is_field, member};
use refactor_syntax::tree::range;
pub(crate) use selection::Selection;

use super::code::{Context, Extracted, File, Rewriting, Substitution};
use crate::api::request::Extract;
use crate::api::{Error, ErrorKind, Result, text};
use crate::workspace::{Plan, Source};

pub(crate) fn plan(context: &Context, request: &Extract, source: &Arc<Source>) -> Result<Plan> {
    context.session.files().confined(&source.path)?;
    let file = File::of(source)?;
    let (given, kind) = match (&request.function, &request.variable) {
        (Some(name), None) => (name, "function"),
        (None, Some(name)) => (name, "variable"),
        _ => {
            let hint = text!["give one of ", Flag::Function, " and ", Flag::Variable];
            return Err(Error::new(
                ErrorKind::Usage,
                "what is to be extracted needs one name",
                hint,
            ));
        }
    };
    context.language.identifier(given)?;
    let selection = Selection::of(&file, request)?;
    file.require_unquoted(selection.nodes[0])?;
    if let Some(node) = selection.expression().filter(|it| file.cuts_a_chain(*it)) {
        let problem = "a `?.` in the selection also skips what follows it";
        return Err(file.refusal(node, problem, "select the whole chain"));
    }
    require_free(&selection, given, request.function.is_some())?;
    let plan = match request.function {
        Some(_) => context.idiom.function(context, &selection, given)?,
        None => variable(context, &selection, given)?,
    };
    let summary = format!("extract {kind} `{given}` at {}", source.place(selection.range.start()));
    Ok(Plan { summary, ..plan }.with_touched_declarations())
}

/// Refuses a name that would be declared twice. Whether it captures a use is for the checks to say.
fn require_free(selection: &Selection, name: &str, is_a_function: bool) -> Result<()> {
    let (file, locals) = (selection.file, selection.file.locals(selection.nodes[0]));
    // Rust's `let` may hide a variable.
    let variables = locals.variables.iter().filter(|it| {
        it.name == name
            && !file.family.has_ownership()
            && it.scope.contains_range(selection.range)
            && !(is_a_function && selection.range.contains_range(it.scope))
    });
    let items = file.source.declarations()?.into_iter();
    let items = items.filter(|it| is_a_function && it.name == name && it.containers.is_empty());
    let mut taken = variables.map(|it| it.declared).chain(items.map(|it| it.name_range));
    let Some(other) = taken.next().map(|it| it.start()) else { return Ok(()) };
    let message = format!("`{name}` is taken at {}", file.source.place(other));
    Err(Error::new(ErrorKind::Conflict, message, "choose another name")
        .at([file.source.site(other)]))
}

fn variable(context: &Context, selection: &Selection, name: &str) -> Result<Plan> {
    let (file, first) = (selection.file, selection.nodes[0]);
    let Some(node) = selection.expression() else {
        let hint = text!["select one expression, or use ", Flag::Function];
        return Err(file.refusal(first, "the selection is no expression", hint));
    };
    if file.access(node) != Access::Read {
        return Err(file.refusal(node, "the selection is assigned to", "select the value instead"));
    }
    if member(node).is_some() && is_field(node, &["function"]) {
        let hint = "select the whole call, or what stands before the dot";
        return Err(file.refusal(node, "the selection is a method without its call", hint));
    }
    let Extracted { node, declaration, usage } =
        context.idiom.variable(context, file, node, name)?;
    let declaration = declaration + file.terminator();
    if let Some(statement) = file.as_statement(node) {
        return Rewriting::of(file, vec![(range(statement), declaration)]).finish(context);
    }
    let Some(anchor) = file.anchor(node) else {
        let hint = text!["declare it with ", Command::Insert];
        return Err(file.refusal(node, "the selection is in no block", hint));
    };
    let locals = file.locals(node);
    let inner = locals.within(range(node)).filter_map(|it| it.variable);
    let mut inner = inner.map(|it| &locals.variables[it]).filter(|it| {
        range(anchor.statement).contains_range(it.declared)
            && !range(node).contains_range(it.declared)
    });
    if let Some(inner) = inner.next() {
        let problem = format!("`{}` does not exist yet where the variable would stand", inner.name);
        return Err(file.refusal(node, problem, text!["select more, or use ", Flag::Function]));
    }
    let usage = Substitution { range: range(node), form: Form::Plain, value: usage };
    let replacements = file.lead_into(anchor, declaration, file.replacements(&[usage]))?;
    Rewriting::of(file, replacements).finish(context)
}
