//! Keeps a server's stderr, within a bound.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

/// A full log replaces the one before it, so at most twice this is kept.
const MAX_FILE_BYTES: u64 = 1 << 20;
const TAIL_BYTES: usize = 2000;
/// A descendant that left the process group can hold the pipe open.
const TAIL_WAIT: Duration = Duration::from_secs(1);

pub(crate) struct Log {
    pub path: PathBuf,
    tail: mpsc::Receiver<Vec<u8>>,
}

impl Log {
    pub fn record(mut stderr: impl Read + Send + 'static, path: PathBuf) -> Self {
        let (sender, tail) = mpsc::channel();
        let file = path.clone();
        std::thread::spawn(move || {
            let (mut chunk, mut tail) = ([0; 8192], VecDeque::new());
            while let Ok(length @ 1..) = stderr.read(&mut chunk) {
                // A full disk must not block the server on its stderr.
                let _ = append(&file, &chunk[..length]);
                tail.extend(&chunk[..length]);
                tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
            }
            sender.send(tail.into())
        });
        Self { path, tail }
    }

    /// The end of the stderr of a process that has exited.
    pub fn tail(&self) -> String {
        String::from_utf8_lossy(&self.tail.recv_timeout(TAIL_WAIT).unwrap_or_default())
            .trim()
            .to_owned()
    }
}

fn append(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|file| file.len() + bytes.len() as u64 > MAX_FILE_BYTES) {
        fs::rename(path, path.with_added_extension("old"))?;
    }
    File::options().create(true).append(true).open(path)?.write_all(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_and_the_tail_are_bounded_and_keep_the_end() {
        let folder = tempfile::tempdir().unwrap();
        let noise = io::repeat(b'x').take(3 * MAX_FILE_BYTES).chain(&b"the end"[..]);
        let log = Log::record(noise, folder.path().join("a.log"));
        let (tail, kept) = (log.tail.recv().unwrap(), fs::read(&log.path).unwrap());
        assert!(tail.len() == TAIL_BYTES && tail.ends_with(b"the end"));
        assert!(kept.len() as u64 <= MAX_FILE_BYTES && kept.ends_with(b"the end"));
    }
}
