//! What the handles that were printed stood for. A handle is a hash, so without this a stale one
//! could not be traced to its declaration. It is a cache: losing it costs only that.

use std::io::Write;
use std::path::PathBuf;

use refactor_disk::Store;
use refactor_text::Handle;
use serde::{Deserialize, Serialize};

use crate::api::report::Symbol;

/// The format's version is in the name. When the first file is full, it replaces the second.
const FILES: [&str; 2] = ["handles-1", "handles-1.old"];
const MAX_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Remembered {
    handle: String,
    /// Relative to the root.
    pub path: PathBuf,
    pub qualified: String,
    /// It fitted several identical declarations when it was printed.
    #[serde(default)]
    pub is_shared: bool,
}

pub(crate) fn remember(store: &Store, symbols: &[Symbol]) -> std::io::Result<()> {
    let mut lines = Vec::new();
    for Symbol { handle, site, qualified, is_shared, .. } in symbols {
        let entry = Remembered {
            handle: handle.clone(),
            path: (&site.path).into(),
            qualified: qualified.clone(),
            is_shared: *is_shared,
        };
        serde_json::to_writer(&mut lines, &entry)?;
        lines.push(b'\n');
    }
    let folder = store.ensure_dir().map_err(std::io::Error::other)?;
    let [current, old] = FILES.map(|name| folder.join(name));
    if current.metadata().is_ok_and(|it| it.len() > MAX_BYTES) {
        std::fs::rename(&current, old)?;
    }
    std::fs::File::options().create(true).append(true).open(current)?.write_all(&lines)
}

pub(crate) fn recall(store: &Store, handle: Handle) -> Option<Remembered> {
    let handle = handle.to_string();
    FILES.iter().find_map(|name| {
        let text = std::fs::read_to_string(store.dir().join(name)).ok()?;
        let entries = text.lines().rev().filter(|line| line.contains(&handle));
        entries
            .filter_map(|line| serde_json::from_str::<Remembered>(line).ok())
            .find(|it| it.handle == handle)
    })
}
