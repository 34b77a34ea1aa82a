//! For a client that holds unsaved text and writes the files itself.

mod rename;
mod watch;

pub use refactor_syntax::name_at;
pub use rename::{CursorRename, FileEdit};
pub use watch::{Changes, Watch};

pub use crate::workspace::settings::profile;
