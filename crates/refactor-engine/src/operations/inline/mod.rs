//! `inline`: each use of a function, a variable or a constant gives way to its code.
//!
//! ```text
//! fn twice(n: u8) -> u8 { n * 2 }
//! twice(a + 1) + b                  ->    (a + 1) * 2 + b
//! ```
//!
//! Calls that lie in one another, or bring variables into one function, take a round each.

mod arguments;
mod callee;
mod calls;
mod returns;
mod subject;

use refactor_syntax::code::{Access, Assignment, Form, Parsed, is_block};
use refactor_syntax::tree::{Node, range};
use refactor_text::{TextRange, removals};

use self::callee::Callee;
use self::subject::{Removal, Subject};
use super::code::{Context, File, Replacement, Rewriting, Substitution};
use crate::api::request::Inline;
use crate::api::{Result, count, text};
use crate::semantics::Candidate;
use crate::workspace::{Draft, Location, Plan, Sequence};

pub(crate) fn plan(context: &Context, request: &Inline, found: &[Candidate]) -> Result<Plan> {
    let subject = Subject::of(context, request, found)?;
    let (mut sequence, mut due) = (Sequence::new(context.view), subject.uses.clone());
    let declared = |sequence: &Sequence| {
        sequence.map(0, &subject.declared).unwrap_or(subject.declared.clone())
    };
    while !due.is_empty() {
        context.session.task.budget.check()?;
        let (view, done) = (sequence.view.clone(), sequence.count());
        let context = &Context { view: &view, ..*context };
        let rewriting = round(context, &declared(&sequence), &mut due)?;
        sequence.push(rewriting.finish(context)?);
        due = due.iter().filter_map(|it| sequence.map(done, it)).collect();
    }
    let view = sequence.view.clone();
    let after = &Context { view: &view, ..*context };
    match subject.removal {
        Removal::None => {}
        Removal::Local => sequence.push(remove_local(after, &declared(&sequence))?),
        Removal::Item => sequence.push(subject::remove_item(after, &declared(&sequence))?),
    }
    let summary = format!("inline `{}` at {}", subject.name, count(subject.uses.len(), "use"));
    let view = sequence.view.clone();
    let after = &Context { view: &view, ..*context };
    let tidied = context.idiom.tidy(after, &sequence.finish(String::new()))?;
    sequence.push(tidied.finish(after)?);
    Ok(sequence.finish(summary).with_touched_declarations())
}

fn open(context: &Context, at: &Location) -> Result<File> {
    File::of(&context.session.files().require(context.view, &at.path)?)
}

/// The name that starts at `at`.
fn word(file: &File, at: &Location) -> TextRange {
    let rest = &file.source.text[at.offset.into()..];
    let name = rest.trim_start_matches("r#").trim_start_matches('#');
    let after = name.trim_start_matches(|it| {
        refactor_text::is_word_char(it) || it == '$' && !file.family.has_ownership()
    });
    TextRange::at(at.offset, refactor_text::size_of(rest.len() - after.len()))
}

/// Takes the uses that it can out of `due`.
fn round(context: &Context, declared: &Location, due: &mut Vec<Location>) -> Result<Rewriting> {
    let home = open(context, declared)?;
    let name = home.node(word(&home, declared));
    let (variable, mut rewriting) = (home.assignment(name), Rewriting::default());
    let function =
        variable.map_or(name.parent(), |it| Some(it.value)).and_then(|it| home.function(it));
    let callee = function.map(|it| Callee::of(&home, it, name)).transpose()?;
    for uses in std::mem::take(due).chunk_by(|a, b| a.path == b.path) {
        context.session.files().confined(&uses[0].path)?;
        let file = open(context, &uses[0])?;
        let mut names: Vec<_> = uses.iter().map(|it| word(&file, it)).collect();
        let code = callee.as_ref().map(|it| it.function.body).or(variable.map(|it| it.value));
        if let Some(private) = code.and_then(|it| home.mangled(it))
            && names
                .iter()
                .any(|it| file.class_around(file.node(*it)) != home.class_around(private))
        {
            let problem =
                format!("`{}` would be another name outside its class", home.text(private));
            return Err(home.refusal(private, problem, "first start it with one underscore"));
        }
        let is_called = |it: &TextRange| file.call(file.node(*it)).is_some();
        match (&callee, variable) {
            (Some(callee), variable) if variable.is_none() || names.iter().all(is_called) => {
                names.sort_by_key(|it| file.call(file.node(*it)).map(|it| it.node.end_byte()));
                let mut taken = Vec::<TextRange>::new();
                for name in names {
                    let inlined = calls::inline(context, callee, &file, file.node(name))?;
                    let meets = |it: &TextRange| {
                        it.intersect(inlined.reach).is_some_and(|it| !it.is_empty())
                    };
                    match taken.iter().any(meets) {
                        true => due.push(file.source.location(name.start())),
                        false => rewriting.add(&file, inlined.replacements),
                    }
                    taken.push(inlined.reach);
                }
            }
            (_, Some(variable)) => {
                rewriting.add(&file, substituted(context, (&home, variable), &file, &names)?);
            }
            _ => {
                let problem = format!(
                    "`{}` is no function with a body, and has no value of its own",
                    home.text(name)
                );
                return Err(home.refusal(
                    name,
                    problem,
                    text!["make the change with ", Command::Edit],
                ));
            }
        }
    }
    Ok(rewriting)
}

/// A variable's value, in the place of each of these names.
fn substituted(
    context: &Context,
    (home, variable): (&File, Assignment),
    file: &File,
    names: &[TextRange],
) -> Result<Vec<Replacement>> {
    let mut substitutions = Vec::new();
    for &name in names {
        let node = file.node(name);
        file.require_unquoted(node)?;
        let respellings = context.idiom.respellings((home, variable.value), (file, node));
        let mut value = home.value(variable.value, &respellings);
        if let Some(written) = variable.written_type {
            value = context.idiom.typed(context, value, (home, variable.value), (home, written))?;
        }
        let form = form_of(file, node, name);
        let place = if form == Form::Plain { range(file.qualified(node)) } else { name };
        if file.access(file.node(place)) != Access::Read {
            let problem = format!("`{}` gets another value", &file.source.text[name]);
            return Err(file.refusal(
                node,
                problem,
                "only what keeps its first value can be inlined",
            ));
        }
        substitutions.push(Substitution { range: place, form, value });
    }
    Ok(file.replacements(&substitutions))
}

fn form_of(file: &Parsed, node: Node, name: TextRange) -> Form {
    let parent = node.parent().map_or("", |it| it.kind());
    match () {
        () if range(node) != name => Form::Placeholder,
        () if parent == "token_tree" => Form::Token,
        () if parent.starts_with("shorthand_") || node.kind().starts_with("shorthand_") => {
            Form::Shorthand
        }
        () => file.locals(node).at(name).map_or(Form::Plain, |it| it.form),
    }
}

fn remove_local(context: &Context, declared: &Location) -> Result<Plan> {
    let file = open(context, declared)?;
    let name = file.node(word(&file, declared));
    let node = file.assignment(name).map(|it| it.node).or(name.parent()).unwrap_or(name);
    let separator = [node.next_sibling(), node.prev_sibling()].into_iter().flatten();
    let mut separator = separator.filter(|it| matches!(it.kind(), "," | ";"));
    let is_a_statement = node.parent().is_some_and(is_block);
    let own =
        match separator.next().filter(|it| !is_a_statement || it.start_byte() >= node.end_byte()) {
            Some(it) => range(node).cover(range(it)),
            None if is_a_statement => range(node),
            None => {
                let hint = "first declare it in a statement of its own";
                return Err(file.refusal(node, "the declaration cannot be taken out", hint));
            }
        };
    let mut draft = Draft::default();
    draft.edit_all(&file.source, removals(&file.source.text, vec![own]));
    draft.finish(context.session.files(), context.view, String::new())
}

/// Whether evaluating it may run other code.
fn has_calls(node: Node) -> bool {
    refactor_syntax::code::own_nodes(node).any(refactor_syntax::code::is_call)
}
