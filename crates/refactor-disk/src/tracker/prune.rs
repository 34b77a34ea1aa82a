//! What the tracker skips: version control, build output, dependencies and other work trees.

use std::ffi::OsStr;
use std::path::Path;

use crate::steps::is_temporary;

pub(super) const MANIFEST: &str = "Cargo.toml";
pub(super) const BUILD_FOLDER: &str = "target";

/// Whether an entry of any type is left out for its name.
pub(super) fn excludes_name(name: &OsStr) -> bool {
    matches!(name.to_str(), Some(".git" | ".hg" | ".jj")) || is_temporary(name)
}

/// Whether the folder at `full_path` is left out without a look inside.
pub(super) fn excludes_folder(full_path: &Path) -> bool {
    match full_path.file_name().and_then(OsStr::to_str) {
        Some("node_modules" | "__pycache__") => true,
        // By name alone, since a linked manifest can come and go with no event here.
        Some(BUILD_FOLDER) => full_path.with_file_name(MANIFEST).symlink_metadata().is_ok(),
        // Go's copies of its dependencies.
        Some("vendor") => full_path.join("modules.txt").is_file(),
        _ => false,
    }
}

/// Whether this is a marker file, which excludes the folder that it is in (but never the root).
pub(super) fn is_marker(name: &OsStr) -> bool {
    matches!(name.to_str(), Some("CACHEDIR.TAG" | "pyvenv.cfg" | ".cargo-checksum.json" | ".git"))
}
