//! The parts of the project that may use a name, and that no search could read.

use std::path::{Path, PathBuf};

use refactor_process::work_tree;

use super::language::Language;
use super::ledger::Ledger;
use super::session::Session;
use super::task::Outcome;
use crate::api::report::WarningKind;
use crate::api::request::Risk;
use crate::api::{Error, ErrorKind, Result, count};

const MOST_NAMED: usize = 5;

/// Why a ledger may lack a file.
pub(crate) struct Unread {
    cause: Error,
    /// A use there is only possible, as in a submodule that has the same word for something else.
    is_remote: bool,
}

impl Unread {
    pub fn warn(self, session: &Session) -> Outcome {
        session.task.warn(WarningKind::Unread, self.cause.message.clone(), Vec::new());
        Outcome::partial(self.cause.message)
    }

    /// Refuses a change, unless a use is remote or the caller takes the risk.
    pub fn judge(self, session: &Session) -> Result<Outcome> {
        match self.is_remote {
            true => Ok(self.warn(session)),
            false => session.task.refuse_unless_allowed(self.cause),
        }
    }
}

fn unread(ledger: &Ledger, cause: &str, hint: &str) -> Unread {
    let message = format!("not all uses of `{}` could be searched: {cause}", ledger.name);
    Unread { cause: Error::new(ErrorKind::Risk(Risk::Unverified), message, hint), is_remote: false }
}

impl Session<'_> {
    pub fn unread(&self, ledger: &Ledger) -> Result<Option<Unread>> {
        let anchor = ledger.occurrences.get(ledger.anchor).map(|it| it.source.path.as_path());
        let language = anchor.and_then(|it| self.language_of(it));
        let language = language.unwrap_or(self.default_language());
        let found = self.unread_here(ledger, language)?;
        let found = found.or_else(|| self.unread_elsewhere(ledger, language, anchor?));
        self.task.budget.check()?;
        Ok(found)
    }

    fn names(&self, paths: &[PathBuf]) -> String {
        let shown = paths.iter().take(MOST_NAMED).map(|it| self.files().name(it));
        shown.collect::<Vec<_>>().join(", ")
    }

    fn unread_here(&self, ledger: &Ledger, language: &dyn Language) -> Result<Option<Unread>> {
        let refusal = |cause: String, hint: &str| Ok(Some(unread(ledger, &cause, hint)));
        let names = |paths: &[PathBuf]| self.names(paths);
        let closed = self.files().closed_folders()?;
        if !closed.is_empty() {
            let cause =
                format!("{} cannot be listed: {}", count(closed.len(), "folder"), names(&closed));
            return refusal(cause, "make it readable, or have git ignore it");
        }
        let Some(mut absent) = self.files().not_checked_out(&ledger.name, self.task.budget) else {
            let cause = "git cannot list what the sparse checkout leaves out";
            return refusal(cause.into(), "check that `git ls-files` works here");
        };
        let profile = language.profile();
        absent.retain(|it| profile.language_id(it).is_some() || profile.foreign_lead(it).is_some());
        if absent.is_empty() {
            return Ok(None);
        }
        let files = count(absent.len(), "file");
        let cause =
            format!("the sparse checkout leaves out {files} that may hold it: {}", names(&absent));
        refusal(cause, "bring them in with `git sparse-checkout add`")
    }

    /// The repository's code that belongs to other workspaces: submodules, and projects beside the root.
    fn unread_elsewhere(
        &self,
        ledger: &Ledger,
        language: &dyn Language,
        declarer: &Path,
    ) -> Option<Unread> {
        let (root, budget) = (&self.files().root, self.task.budget);
        let remote = |cause: &str| Some(Unread { is_remote: true, ..unread(ledger, cause, "") });
        let unknown = || remote("git cannot search the rest of the repository");
        let patterns = Vec::from_iter(language.profile().extensions().map(|it| format!("*.{it}")));
        let flags = ["--untracked", "--"].into_iter().chain(patterns.iter().map(String::as_str));
        let flags = Vec::from_iter(flags);
        let holders = |folders: &[PathBuf]| {
            let mut found = Vec::new();
            for folder in folders {
                let own = work_tree::holders(folder, &ledger.name, &flags, budget)?;
                found.extend(own.iter().map(|it| folder.join(it)));
            }
            // A workspace around the root holds the root's own files too.
            found.retain(|it| !self.files().is_inside(it));
            Some(found)
        };
        let Some(modules) = work_tree::submodules(root, budget) else { return unknown() };
        let (present, absent): (Vec<_>, _) =
            modules.into_iter().partition(|it| it.join(".git").exists());
        let Some(mut found) = holders(&present) else { return unknown() };

        let module = (!found.is_empty()).then(|| language.import_name(self, declarer)).flatten();
        let imports = |file: &&PathBuf| {
            let bytes = std::fs::read(file).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            module.iter().any(|it| refactor_text::whole_words(&text, it).next().is_some())
        };
        let users = Vec::from_iter(found.iter().filter(imports).cloned());
        if !users.is_empty() {
            let cause = format!("a submodule names it and its module, in {}", self.names(&users));
            return Some(unread(
                ledger,
                &cause,
                "read those files, and change them in the submodule",
            ));
        }
        let Some(beside) = language.outside_dependents(self).and_then(|it| holders(&it)) else {
            return unknown();
        };
        found.extend(beside);
        if !found.is_empty() {
            return remote(&format!("another workspace has that name, in {}", self.names(&found)));
        }
        let cause = format!("a submodule is not checked out: {}", self.names(&absent));
        remote(&cause).filter(|_| !absent.is_empty())
    }
}
