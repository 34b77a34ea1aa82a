//! Settles a commit that was killed, and words what became of it.

use refactor_disk::{Found, HalfDone, Lock, Recovered, Settled};

use crate::api::report::{Site, Warning, WarningKind};
use crate::api::{Result, count};
use crate::semantics::State;

pub(super) fn recover(state: &State, lock: &Lock) -> Result<Vec<Warning>> {
    Ok(state.store.recover(lock)?.map(warning).into_iter().collect())
}

fn warning(Recovered { summary, settled }: Recovered) -> Warning {
    let outcome = match settled {
        Settled::Absent => "is in none of the files".to_owned(),
        Settled::TakenBack(files) => {
            format!("was taken back, which restored {}", count(files.len(), "file"))
        }
        Settled::Complete => "is in all of its files by now, and stays".to_owned(),
        Settled::HalfDone(left) => return half_done(&summary, left),
    };
    let message = format!("an interrupted change ({summary}) {outcome}").into();
    Warning { kind: WarningKind::Recovered, message, sites: Vec::new() }
}

fn half_done(summary: &str, HalfDone { files, has_new_head, old, new }: HalfDone) -> Warning {
    let cause = match has_new_head {
        true => "git has another commit checked out by now",
        false => "its files have been worked on since",
    };
    let message = format!(
        "an interrupted change ({summary}) is half done. No file was touched, because {cause}. \
         To take it back, make its files match the copies in {}; to finish it, those in {}. \
         A file with no copy there did not exist on that side, or was a symlink",
        old.display(),
        new.display()
    );
    let sites = files.into_iter().map(|(path, found)| {
        let note = match found {
            Found::Old => "lacks the change",
            Found::New => "has the change",
            Found::Other => "matches neither side",
        };
        let (path, note) = (path.display().to_string(), Some(note.into()));
        Site { path, line: 0, column: 0, text: String::new(), id: None, note }
    });
    Warning { kind: WarningKind::HalfDone, message: message.into(), sites: sites.collect() }
}
