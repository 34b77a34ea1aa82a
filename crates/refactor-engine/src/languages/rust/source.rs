//! A source file, read as Rust.

use std::path::Path;
use std::sync::Arc;

use refactor_syntax::rust::RustFile;

use crate::api::Result;
use crate::workspace::Source;

pub(crate) const EXTENSIONS: &[&str] = &["rs"];

pub(super) fn is_rust(path: &Path) -> bool {
    crate::workspace::has_extension(path, EXTENSIONS)
}

pub(crate) trait RustSource {
    fn is_rust(&self) -> bool;

    fn rust(&self) -> Result<Arc<RustFile>>;
}

impl RustSource for Source {
    fn is_rust(&self) -> bool {
        is_rust(&self.path)
    }

    fn rust(&self) -> Result<Arc<RustFile>> {
        self.syntax.rust().map_err(|limit| self.past_limit(limit))
    }
}
