//! The parts of the project that may use a name, and that no search could read.

use super::ledger::Ledger;
use super::session::Session;
use crate::api::request::Risk;
use crate::api::{Error, ErrorKind, Result, count};

const MOST_NAMED: usize = 5;

impl Session<'_> {
    /// The refusal that is due if the ledger may lack a file.
    pub fn unread(&self, ledger: &Ledger) -> Result<Option<Error>> {
        let refusal = |cause: String, hint: &str| {
            let message = format!("not all uses of `{}` could be searched: {cause}", ledger.name);
            Ok(Some(Error::new(ErrorKind::Risk(Risk::Unverified), message, hint)))
        };
        let names = |paths: &[std::path::PathBuf]| {
            let shown = paths.iter().take(MOST_NAMED).map(|it| it.display().to_string());
            shown.collect::<Vec<_>>().join(", ")
        };
        let closed = self.files().closed_folders()?;
        if !closed.is_empty() {
            let cause =
                format!("{} cannot be listed: {}", count(closed.len(), "folder"), names(&closed));
            return refusal(cause, "make it readable, or have git ignore it");
        }
        let Some(mut absent) = self.files().not_checked_out(&ledger.name, self.task.budget) else {
            self.task.budget.check()?;
            let cause = "git cannot list what the sparse checkout leaves out";
            return refusal(cause.into(), "check that `git ls-files` works here");
        };
        let anchor = ledger.occurrences.get(ledger.anchor);
        let language = anchor.and_then(|it| self.language_of(&it.source.path));
        let profile = language.unwrap_or(self.default_language()).profile();
        absent.retain(|it| profile.language_id(it).is_some() || profile.foreign_lead(it).is_some());
        if absent.is_empty() {
            return Ok(None);
        }
        let files = count(absent.len(), "file");
        let cause =
            format!("the sparse checkout leaves out {files} that may hold it: {}", names(&absent));
        refusal(cause, "bring them in with `git sparse-checkout add`")
    }
}
