//! `patch`: a unified diff or a `*** Begin Patch` envelope, for any number of files.

mod hunks;
mod parse;
#[cfg(test)]
mod tests;

use std::path::Path;

use refactor_text::BOM;

use self::parse::{Role, Section};
use super::{files, write};
use crate::api::report::WarningKind;
use crate::api::request::Patch;
use crate::api::{Error, ErrorKind, Result, count};
use crate::semantics::Session;
use crate::workspace::{Change, Plan, Sequence, View, require_free};

pub(crate) fn plan(session: &Session, view: &View, request: &Patch) -> Result<Plan> {
    let mut sequence = Sequence::new(view);
    for section in parse::parse(&request.text)? {
        session.task.budget.check()?;
        let change = change(session, &sequence.view, &section)?;
        sequence.push(Plan::new(String::new(), [change]));
    }
    let mut plan = sequence.finish(String::new());
    plan.summary = match &plan.file_reports()[..] {
        [only] => format!("patch {}", only.path),
        all => format!("patch {}", count(all.len(), "file")),
    };
    Ok(plan.with_touched_declarations())
}

fn change(session: &Session, view: &View, section: &Section) -> Result<Change> {
    let files = session.files();
    let real = |given: &Path| files.confined(&session.path(given));
    let new = section.new.as_deref().map(real).transpose()?;
    let old = match (&section.old, &new) {
        (None, _) => None,
        (Some(_), Some(new)) if !section.is_move && files.get(view, new)?.is_some() => {
            Some(new.clone())
        }
        (Some(old), _) => Some(files.confined(&files::unlinked(session, old)?)?),
    };
    let before = old.as_ref().map(|path| {
        files.get(view, path)?;
        files.require(view, path).map_err(|error| Error { kind: ErrorKind::NotFound, ..error })
    });
    let before = before.transpose()?;
    let Some(path) = new.as_ref().or(old.as_ref()) else {
        return Err(Error::new(ErrorKind::Input, "both sides are /dev/null", "name the file"));
    };
    let name = files.name(path);
    if new.is_some() && new != old {
        require_free(files, view, path)?;
    }
    if section.sets_mode {
        let message = format!("the patch sets the mode of {name}; do that with chmod");
        session.task.warn(WarningKind::Metadata, message, Vec::new());
    }
    let bytes = match &before {
        Some(_) if section.hunks.is_empty() && new == old && !section.sets_mode => {
            let message = format!("the patch names {name}, but has no hunk for it");
            return Err(Error::new(ErrorKind::Input, message, "send all of the patch"));
        }
        Some(before) if section.hunks.is_empty() => before.bytes().to_vec(),
        Some(before) => {
            before.require_text()?;
            hunks::apply(before, &section.hunks)?.into_bytes()
        }
        None => new_text(section, &name)?.into_bytes(),
    };
    write::require_size(bytes.len())?;
    if new.is_none() && !section.hunks.is_empty() && !bytes.is_empty() && bytes != BOM.as_bytes() {
        let message = format!("the patch deletes {name}, which has more lines than it shows");
        return Err(Error::new(
            ErrorKind::NotFound,
            message,
            "remove all of its lines, or show none",
        ));
    }
    Ok(Change::between(before, new.map(|path| files.source(path, bytes))))
}

fn new_text(section: &Section, name: &str) -> Result<String> {
    let mut text = String::new();
    for (role, line) in section.hunks.iter().flat_map(|it| &it.lines) {
        if *role != Role::Added && !line.is_empty() {
            let message = format!("{name} is new, but its line `{line}` has no `+`");
            return Err(Error::new(ErrorKind::Input, message, "start each of its lines with `+`"));
        }
        text.extend([line, "\n"]);
    }
    if section.hunks.iter().any(|it| it.final_newline == Some(false)) {
        text.pop();
    }
    Ok(text)
}
