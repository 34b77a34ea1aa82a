//! What a language tells a rename, a delete or an action about the one thing that it changes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use refactor_syntax::Declaration;
use refactor_text::{Edit, TextRange};

use super::ledger::{Ledger, Occurrence};
use super::symbol::Candidate;
use crate::api::report::Site;
use crate::api::request::Request;
use crate::api::{Error, ErrorKind, Result, text};
use crate::workspace::{Draft, Plan, Sequence, Source};

/// What a plan newly does to the order in which modules load.
#[derive(Default)]
pub(crate) struct Loading {
    /// The names that would be read before they exist, each with one such place in the new text.
    pub early_reads: BTreeMap<String, (Arc<Source>, TextRange)>,
    pub closes_a_cycle: bool,
    /// Names that are evaluated, and exist only for the type checker or only further down.
    pub unbound: Vec<(Arc<Source>, TextRange)>,
}

impl Loading {
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        self.early_reads.values().map(|(source, at)| source.site(at.start()))
    }
}

/// A name that a plan writes into a file that has no import of it.
pub(crate) struct MissingName {
    pub path: PathBuf,
    pub name: String,
    /// The file that declares it, if one is known to.
    pub declarer: Option<PathBuf>,
    /// Files whose import of it may be copied, if they agree.
    pub examples: Vec<PathBuf>,
}

/// What a rename does otherwise, so that outside users keep the old name.
#[derive(Default)]
pub(crate) struct KeptExports {
    /// The occurrences that keep the old name.
    pub unchanged: BTreeSet<usize>,
    /// What follows the new name in some others, such as ` as old`.
    pub suffixes: BTreeMap<usize, String>,
    pub additions: Vec<(Arc<Source>, Edit)>,
}

impl KeptExports {
    pub fn unsupported() -> Error {
        let message = text![Flag::KeepExports, " does not work for this symbol"];
        let hint = text!["rename it, then ", Command::Insert, " an alias"];
        Error::new(ErrorKind::Unsupported, message, hint)
    }
}

/// What a language has found out about one symbol.
pub(crate) trait Symbol {
    fn ledger(&self) -> &Ledger;

    fn ledger_mut(&mut self) -> &mut Ledger;

    /// The new name with any mark that this sort of symbol needs. `name` is the identifier in `given`.
    fn complete_name(&self, _given: &str, name: &str) -> Result<String> {
        Ok(name.to_owned())
    }

    /// Refuses a symbol that cannot have that name, or any other. It may add to the ledger what
    /// only a rename takes along.
    fn prepare_rename(&mut self, new_name: &str) -> Result<()>;

    /// Leaves each namesake unresolved whose type could stand in for the symbol's own unnoticed.
    fn doubt_namesakes(&mut self) {}

    /// Whether the name shows outside the program. Asked once the ledger is settled.
    fn exposure(&self, new_name: &str) -> Result<Exposure>;

    /// How one of its occurrences gets the new name. `None` if it is to stay as it is.
    fn respelling(&self, id: usize, new_name: &str) -> Result<Option<Respelling>>;

    /// Asked once the ledger is settled.
    fn keep_exports(&self, _new_name: &str) -> Result<KeptExports> {
        Err(KeptExports::unsupported())
    }

    /// Moves the files that are named after it, and gives the paths in strings that it rewrote.
    fn rename_files(&self, _new_name: &str, _draft: &mut Draft) -> Result<Vec<Site>> {
        Ok(Vec::new())
    }

    /// The files that a rename could break though all occurrences are renamed.
    fn dependents(&self) -> Result<Vec<PathBuf>>;

    /// The words in comments and strings that may speak of it.
    fn mentions(&self) -> Vec<Site>;
}

/// Declarations that something finds by their spelling.
#[derive(Default)]
pub(crate) struct Exposure {
    /// Each is noted with how.
    pub sites: Vec<Site>,
    /// How to keep the outside name.
    pub advice: &'static str,
}

/// `range` gives way to the three texts, of which `name` is the new name as it is written there.
pub(crate) struct Respelling {
    pub range: TextRange,
    pub before: String,
    pub name: String,
    pub after: String,
}

impl Respelling {
    pub fn edit(&self) -> Edit {
        Edit::replace(self.range, format!("{}{}{}", self.before, self.name, self.after))
    }
}

/// What a language knows of deleting one declaration.
pub(crate) trait Deletion {
    /// The declarations whose uses would be left behind: itself, or an impl's members.
    fn declarations(&self) -> Result<Vec<Declaration>>;

    /// The ledger of one of them. What means a twin that stays is another symbol.
    fn ledger(&mut self, declaration: &Declaration) -> Result<Ledger>;

    /// Whether the occurrence, of the last ledger, is in the text that goes.
    fn holds(&self, id: usize, occurrence: &Occurrence) -> bool;

    /// Whether the occurrence, of any symbol, is in the text that goes.
    fn takes(&self, occurrence: &Occurrence) -> bool;

    /// The edits that may make an occurrence of the last ledger mean `other`, the most natural first.
    fn redirections(&self, _id: usize, _other: &Candidate) -> Result<Vec<Edit>> {
        Ok(Vec::new())
    }

    /// Whether it is an import that serves nothing else, and can go along.
    fn is_removable_import(&self, _id: usize) -> Result<bool> {
        Ok(false)
    }

    /// Takes note of the last ledger, now settled. Says what it could not cover, if anything.
    fn record(&mut self, settled: &Ledger) -> Result<Option<String>>;

    /// Adds its removal to that of others. The imports that it leaves idle are not its business.
    fn remove(&self, steps: &mut Sequence) -> Result<()>;
}

/// What a language knows of one of its server's actions.
pub(crate) trait ActionReview {
    /// Edits to make first, where the server would otherwise write something wrong.
    fn preparation(&self) -> Result<Plan>;

    /// Refuses a result that leaves uses behind.
    fn review(&self, plan: &Plan) -> Result<()>;
}

/// What a planner makes of a request.
pub(crate) enum Planned {
    Plan(Plan),
    /// Another request does it better, or in steps.
    Instead(Request),
}
