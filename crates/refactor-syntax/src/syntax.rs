//! A text, with the syntax tree that is kept for it.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use refactor_text::whole_words;

use crate::parse::require_small_tree;
use crate::rust::{Edition, ModuleFacts, RustFile};
use crate::{Declaration, Language, PastLimit, Reading};

/// What a project says about how its files are parsed, beyond their language.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Dialect {
    pub edition: Option<Edition>,
}

pub struct Syntax {
    text: Arc<str>,
    language: Option<Language>,
    dialect: Dialect,
    rust: Mutex<Option<Arc<RustFile>>>,
    module_facts: OnceLock<ModuleFacts>,
}

impl Syntax {
    pub fn new(text: Arc<str>, language: Option<Language>, dialect: Dialect) -> Self {
        Self { text, language, dialect, rust: Mutex::default(), module_facts: OnceLock::new() }
    }

    pub fn declarations(&self) -> Result<Vec<Declaration>, PastLimit> {
        match self.language {
            Some(Language::Rust) => {
                require_small_tree(&self.text)?;
                Ok(self.rust()?.declarations())
            }
            Some(language) => language.declarations(&self.text),
            None => Ok(Vec::new()),
        }
    }

    /// Parses another version of the text in the same dialect.
    pub fn read(&self, language: Language, text: &str) -> Result<Reading, PastLimit> {
        language.read(text, self.dialect.edition)
    }

    /// The text as Rust, whatever its file is called: `include!` takes any name.
    pub fn rust(&self) -> Result<Arc<RustFile>, PastLimit> {
        let mut kept = self.kept();
        if let Some(file) = &*kept {
            return Ok(file.clone());
        }
        let edition = self.dialect.edition.unwrap_or(Edition::CURRENT);
        Ok(kept.insert(Arc::new(RustFile::parse(self.text.clone(), edition)?)).clone())
    }

    /// This is asked of every file of a crate, so it keeps no tree that was not kept already.
    pub fn module_facts(&self) -> &ModuleFacts {
        self.module_facts.get_or_init(|| {
            let may_have_any = whole_words(&self.text, "mod").next().is_some()
                || ["include!", "macro_rules", "#!["].iter().any(|sign| self.text.contains(sign));
            let had_tree = self.has_tree();
            let file = may_have_any.then(|| self.rust().ok()).flatten();
            if !had_tree {
                self.forget_tree();
            }
            file.map(|it| it.module_facts()).unwrap_or_default()
        })
    }

    pub fn has_tree(&self) -> bool {
        self.kept().is_some()
    }

    pub fn forget_tree(&self) {
        *self.kept() = None;
    }

    fn kept(&self) -> MutexGuard<'_, Option<Arc<RustFile>>> {
        self.rust.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
