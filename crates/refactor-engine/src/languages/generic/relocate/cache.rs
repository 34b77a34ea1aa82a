//! Modules that have been read, since each view of a request and each later move reads most of them again.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::module::Module;
use crate::api::Result;
use crate::workspace::Source;

/// The modules of this much text stay between requests.
const MOST_BYTES: usize = 4 << 20;

/// The versions of each file, oldest first.
#[derive(Default)]
pub(crate) struct ModuleCache(RefCell<HashMap<PathBuf, Vec<Arc<Module>>>>);

impl ModuleCache {
    pub(super) fn get(
        &self,
        source: &Source,
        read: impl FnOnce() -> Result<Module>,
    ) -> Result<Arc<Module>> {
        let is_it = |it: &&Arc<Module>| it.source.text == source.text;
        if let Some(known) = self.0.borrow().get(&source.path).and_then(|it| it.iter().find(is_it))
        {
            return Ok(known.clone());
        }
        let module = Arc::new(read()?);
        self.0.borrow_mut().entry(source.path.clone()).or_default().push(module.clone());
        Ok(module)
    }

    pub fn trim(&self) {
        let mut modules = self.0.borrow_mut();
        if modules.values().flatten().map(|it| it.source.text.len()).sum::<usize>() > MOST_BYTES {
            modules.clear();
        }
    }
}
