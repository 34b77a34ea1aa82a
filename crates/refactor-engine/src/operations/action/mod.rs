//! `action`: the server's code actions, at a place named by its text.
//!
//! ```text
//! let n = 1 + 2; n    --at 'n = 1' 'Inline variable'    ->    1 + 2
//! ```

mod origins;

use refactor_lsp::{CodeAction, Step};
use refactor_text::{Conventions, Edit, Encoding, Replace, TextSize, matches};

pub(crate) use self::origins::traced;
use super::files;
use crate::api::report::{self, CheckName};
use crate::api::request::Action;
use crate::api::{Error, ErrorKind, Result, count, text};
use crate::semantics::{Outcome, Planned, Question, Session};
use crate::workspace::{Change, Draft, Plan, Sequence, Source, View, require_free};

/// What an editor would turn into a cursor.
const PLACEHOLDERS: [&str; 4] = ["$0", "${0", "${1", "$1"];

pub(crate) fn list(session: &Session, request: &Action) -> Result<()> {
    let (at, length) = selection(session, &View::default(), request)?;
    let actions = offered(session, &View::default(), &at, length)?;
    let actions = actions.into_iter().map(|it| report::Action { title: it.title, kind: it.kind });
    session.task.report.borrow_mut().actions = Some(actions.collect());
    Ok(())
}

/// The start and the length of the text that the request names.
fn selection(session: &Session, view: &View, request: &Action) -> Result<(Question, TextSize)> {
    let source =
        session.files().require(view, &session.files().confined(&session.path(&request.path))?)?;
    source.require_text()?;
    let text = Conventions::of(&source.text).with_line_endings(&request.at);
    let found = matches(&source.text, &text, Replace::One)
        .map_err(|error| super::edit::refusal_of_place(&source, error, &text))?;
    let language = session.require_language(&source)?;
    let at = language.question(session, view, &source, found[0].start())?;
    Ok((at, found[0].len()))
}

fn offered(
    session: &Session,
    view: &View,
    at: &Question,
    length: TextSize,
) -> Result<Vec<CodeAction>> {
    let mut actions = session.code_actions(view, at, length)?;
    for action in session.code_actions(view, at, TextSize::new(0))? {
        if actions.iter().all(|known| known.title != action.title) {
            actions.push(action);
        }
    }
    Ok(actions)
}

pub(crate) fn plan(
    session: &Session,
    view: &View,
    request: &Action,
    title: &str,
) -> Result<Planned> {
    let (mut at, length) = selection(session, view, request)?;
    let mut actions = offered(session, view, &at, length)?;
    let action = chosen(&at, &actions, title)?;
    let (title, id) = (action.title.clone(), action.id().unwrap_or_default().to_owned());
    let language = session.require_language(&at.source)?;
    if let Some(request) = language.instead_of_action(request, &at, &id) {
        return Ok(Planned::Instead(request));
    }
    let (mut sequence, summary) =
        (Sequence::new(view), format!("{title} at {}", at.source.place(at.offset)));
    let (cursor, review) = (at.clone(), language.action(session, view, &at, &id)?);
    let prepared = review.as_ref().map(|it| it.preparation()).transpose()?;
    if let Some(prepared) = prepared.filter(|it| !it.changes.is_empty()) {
        at.offset = prepared.map(&at.source.location(at.offset)).map_or(at.offset, |it| it.offset);
        sequence.push(prepared);
        at.source = session.files().require(&sequence.view, &at.source.path)?;
        actions = offered(session, &sequence.view, &at, TextSize::new(0))?;
    }
    let action = chosen(&at, &actions, &title)?;
    session.task.check(CheckName::Positions, || {
        let (change, encoding) =
            session.action_change(&sequence.view, &at, action)?.ok_or_else(|| {
                let message = format!("`{title}` is a command for an editor, and has no edit");
                Error::new(ErrorKind::Unsupported, message, "choose another action")
            })?;
        for step in change.steps {
            sequence.push(plan_step(session, &sequence.view, &at.source, step, encoding)?);
        }
        Ok(Outcome::Passed)
    })?;
    let plan = sequence.finish(summary);
    if plan.changes.is_empty() {
        let message = format!("the server's edit for `{title}` is empty");
        return Err(Error::new(
            ErrorKind::Server,
            message,
            text!["make the change with ", Command::Edit],
        ));
    }
    let plan = origins::traced(session, view, plan, &cursor)?;
    review.map_or(Ok(()), |it| it.review(&plan))?;
    Ok(Planned::Plan(plan.with_touched_declarations()))
}

/// The edits of the action with this id, if the server offers it for the selection.
pub(crate) fn by_id(
    session: &Session,
    view: &View,
    (at, length): (&Question, TextSize),
    id: &str,
) -> Result<Option<Sequence>> {
    let actions = session.code_actions(view, at, length)?;
    let Some(action) = actions.iter().find(|it| it.id() == Some(id)) else { return Ok(None) };
    let Some((change, encoding)) = session.action_change(view, at, action)? else {
        return Ok(None);
    };
    let mut sequence = Sequence::new(view);
    for step in change.steps {
        sequence.push(plan_step(session, &sequence.view, &at.source, step, encoding)?);
    }
    Ok(Some(sequence))
}

/// By its title, or by a part of it that only one action has.
fn chosen<'a>(at: &Question, actions: &'a [CodeAction], title: &str) -> Result<&'a CodeAction> {
    let plain = |text: &str| text.to_lowercase().replace('`', "");
    let fitting = |fits: &dyn Fn(&str) -> bool| {
        actions.iter().filter(|it| fits(&plain(&it.title))).collect::<Vec<_>>()
    };
    let exact = fitting(&|it| it == plain(title));
    let found = if exact.is_empty() { fitting(&|it| it.contains(&plain(title))) } else { exact };
    let titles = |actions: Vec<&CodeAction>| {
        actions.iter().map(|it| crate::api::quoted(&it.title)).collect::<Vec<_>>().join(", ")
    };
    let place = at.source.place(at.offset);
    Err(match found[..] {
        [only] => return Ok(only),
        [] if actions.is_empty() => Error::new(
            ErrorKind::NotFound,
            format!("there is no action at {place}"),
            "select a whole expression or statement, or start at a name",
        ),
        [] => Error::new(
            ErrorKind::NotFound,
            format!("no action at {place} is called `{title}`"),
            format!("choose one of {}", titles(actions.iter().collect())),
        ),
        _ => Error::new(
            ErrorKind::Ambiguous,
            format!("`{title}` fits {} at {place}", count(found.len(), "action")),
            format!("choose one of {}", titles(found)),
        ),
    })
}

fn plan_step(
    session: &Session,
    view: &View,
    asked: &Source,
    step: Step,
    encoding: Encoding,
) -> Result<Plan> {
    match step {
        Step::Create { path } => {
            require_free(session.files(), view, &path)?;
            let empty = session.files().source(session.files().confined(&path)?, "");
            Ok(Plan::new(String::new(), [Change::between(None, Some(empty))]))
        }
        Step::Delete { path } => files::remove(session, view, &path),
        Step::Move { from, to } => files::relocate(session, view, &from, &to),
        Step::Edit { path, edits } => {
            let source = session.files().require(view, &session.files().confined(&path)?)?;
            let edits = session.edits(&source, edits, encoding)?;
            // A new file is like the one that the action started from.
            let model = if source.text.is_empty() { &asked.text } else { &source.text };
            let (own, usual, mut draft) =
                (Conventions::of(&source.text), Conventions::of(model), Draft::default());
            for edit in edits.edits() {
                require_no_placeholder(&source, model, edit)?;
                let mut edit = Edit::replace(edit.range, usual.with_line_endings(&edit.new));
                own.keep_ends(&source.text, &mut edit);
                draft.edit_all(&source, [edit]);
            }
            draft.finish(session.files(), view, String::new())
        }
    }
}

/// What `model` holds already is the user's own text, such as a shell command in a string.
fn adds_a_placeholder(new: &str, model: &str) -> bool {
    PLACEHOLDERS.iter().any(|it| new.contains(it) && !model.contains(it))
}

fn require_no_placeholder(source: &Source, model: &str, edit: &Edit) -> Result<()> {
    if !adds_a_placeholder(&edit.new, model) {
        return Ok(());
    }
    let place = source.place(edit.range.start());
    let message = format!("the server's edit at {place} holds a snippet placeholder");
    Err(Error::new(ErrorKind::Unsupported, message, text!["make the change with ", Command::Edit]))
}

#[cfg(test)]
mod tests {
    use super::adds_a_placeholder;

    #[test]
    fn only_a_new_placeholder_counts() {
        assert!(adds_a_placeholder("fn $0name() {}", "fn f() {}"));
        assert!(adds_a_placeholder("let ${1:name} = 1;", "fn f() {}"));
        assert!(!adds_a_placeholder("let a = \"echo $1\";", "run(\"echo $1\")"));
    }
}
