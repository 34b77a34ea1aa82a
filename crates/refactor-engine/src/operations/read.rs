//! `read`: some lines of a file, or those of a declaration.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use refactor_syntax::Language;
use refactor_text::Digest;

use crate::api::report::WarningKind;
use crate::api::request::Read;
use crate::api::{Error, ErrorKind, Result, text};
use crate::semantics::{Session, locate, locate_one};
use crate::workspace::{Source, View};

const HASH_DIGITS: usize = 16;

/// What `write --if-hash` compares.
pub(super) fn hash(source: &Source) -> String {
    Digest::of(source.bytes()).to_string()[..HASH_DIGITS].to_owned()
}

pub(crate) fn run(session: &Session, request: &Read) -> Result<()> {
    let (source, lines) = target(session, &request.path)?;
    require_inside(session, &source)?;
    if let Err(error) = source.require_text() {
        if source.text.contains('\0') {
            return Err(error);
        }
        session.task.warn(
            WarningKind::Encoding,
            format!("{}; such bytes read as `?`", error.message),
            Vec::new(),
        );
    }
    let (first, last) = (*lines.start() as usize, *lines.end() as usize);
    let all = || source.text.split_inclusive('\n');
    let text: String = all().take(last).skip(first - 1).collect();
    if text.is_empty() && first > 1 {
        let message =
            format!("{} has only {}", source.name, crate::api::count(all().count(), "line"));
        return Err(Error::new(ErrorKind::Input, message, "ask for lines that it has"));
    }
    let mut report = session.task.report.borrow_mut();
    (report.text, report.hash) = (Some(text), Some(hash(&source)));
    (report.first_line, report.gutter) = (Some(*lines.start()), request.gutter);
    Ok(())
}

pub(super) fn require_inside(session: &Session, source: &Source) -> Result<()> {
    session.files().confined(&source.path).map(drop).map_err(|error| {
        let message = format!("{} is not part of this workspace", source.name);
        Error::new(error.kind, message, text!["read it from its own folder, with ", Flag::Root])
    })
}

/// A file goes before a symbol of the same name.
fn target(session: &Session, given: &str) -> Result<(Arc<Source>, RangeInclusive<u32>)> {
    let (view, is_there) = (View::default(), |path: &str| session.path(Path::new(path)).is_file());
    let is_range =
        |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_digit() || c == '-');
    let split = given.rsplit_once(':').filter(|(_, range)| is_range(range) && !is_there(given));
    let (path, range) = split.unwrap_or((given, "1-"));
    let as_file = || Ok((session.open(&view, Path::new(path))?, lines(range)?));
    if is_there(path) {
        return as_file();
    }
    // `Cart.add` is a member if there is a `Cart`, but `Cart.java` is a file.
    let looks_like_a_path = || {
        let is_member = |(owner, _)| {
            Language::of(Path::new(path), "").is_none() && locate(session, &view, owner).is_ok()
        };
        let has_extension = path.rsplit_once('.').is_some_and(|parts| !is_member(parts));
        let is_folder = session.path(Path::new(path)).is_dir();
        !given.contains('@')
            && (is_folder || split.is_some() || path.contains('/') || has_extension)
    };
    match locate_one(session, &view, given) {
        Ok((source, declaration)) => {
            let line = |offset| source.lines().line_of(offset) + 1;
            let lines = line(declaration.range.start())..=line(declaration.range.end());
            session.task.report.borrow_mut().symbols = Some(vec![source.symbol(&declaration)]);
            Ok((source, lines))
        }
        Err(error)
            if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Usage)
                && looks_like_a_path() =>
        {
            as_file()
        }
        Err(error) => Err(error),
    }
}

fn lines(range: &str) -> Result<RangeInclusive<u32>> {
    let (from, to) = range.split_once('-').unwrap_or((range, range));
    let number =
        |text: &str, default| if text.is_empty() { Some(default) } else { text.parse().ok() };
    let lines =
        number(from, 1).zip(number(to, u32::MAX)).filter(|(from, to)| (1..=*to).contains(from));
    lines.map(|(from, to)| from..=to).ok_or_else(|| {
        let hint = "write FILE:FROM-TO, with lines counted from 1 and FROM at most TO";
        Error::new(ErrorKind::Usage, format!("`{range}` is not a range of lines"), hint)
    })
}
