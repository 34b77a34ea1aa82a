//! What a commit notes beside its journal, so that recovery can tell its writes from anyone else's.
//!
//! Equal bytes prove nothing, since a user may have made the same change by hand.

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::format::{Format, Reader, Unreadable, Writer};
use crate::error::Context;
use crate::{DiskError, sys};

const EVIDENCE: Format = Format { name: "evidence", version: 1 };

/// A file's inode, mode and modification time. A rename keeps them, and a save does not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp([u64; 4]);

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        let [seconds, nanoseconds] = [file.mtime(), file.mtime_nsec()].map(i64::cast_unsigned);
        Self([file.ino(), file.mode().into(), seconds, nanoseconds])
    }
}

pub(crate) struct Evidence {
    /// The identity of the root folder.
    pub root: String,
    /// The git commit that was checked out.
    pub head: Option<Vec<u8>>,
    /// For each step that stages a file, in order. `None` if staging did not finish.
    pub staged: Option<Vec<Stamp>>,
    /// How many removals were begun.
    pub removals: u64,
}

impl Evidence {
    /// `None` if change `id` left none, as with a change of one path or one by release 0.1.0.
    pub(super) fn load(path: &Path, id: &str) -> Result<Option<Self>, DiskError> {
        let read = || {
            let Some(mut sections) = EVIDENCE.open(path)? else { return Ok(None) };
            let Some(mut evidence) = Self::decode(&sections.read()?, id) else { return Ok(None) };
            match sections.read() {
                Ok(stamps) => evidence.staged = Reader(&stamps).list(read_stamp),
                Err(Unreadable::Damaged) => return Ok(Some(evidence)),
                Err(other) => return Err(other),
            }
            evidence.removals = sections.count_rest()?;
            Ok(Some(evidence))
        };
        match read() {
            Err(Unreadable::Damaged) => Ok(None),
            other => other.map_err(|why| why.at(path)),
        }
    }

    fn decode(section: &[u8], id: &str) -> Option<Self> {
        let mut input = Reader(section);
        input.text().filter(|found| found == id)?;
        let (root, head) = (input.text()?, input.option(|it| it.bytes().map(<[u8]>::to_vec))?);
        Some(Self { root, head, staged: None, removals: 0 })
    }
}

fn read_stamp(input: &mut Reader) -> Option<Stamp> {
    Some(Stamp([input.number()?, input.number()?, input.number()?, input.number()?]))
}

/// Appends to the evidence while a commit runs.
pub(crate) struct EvidenceLog {
    file: File,
    path: PathBuf,
}

impl EvidenceLog {
    pub(super) fn create(
        path: PathBuf,
        id: &str,
        root: &str,
        head: Option<Vec<u8>>,
    ) -> io::Result<Self> {
        let mut section = Writer::default();
        section.bytes(id);
        section.bytes(root);
        section.list(&head, Writer::bytes);
        sys::remove_file(&path)?;
        Ok(Self { file: sys::create(&path, 0o600, &EVIDENCE.encode(&[&section.0]))?, path })
    }

    /// Durable, since files may be replaced as soon as it returns.
    pub fn note_staged(&self, stamps: &[Stamp]) -> Result<(), DiskError> {
        let mut out = Writer::default();
        out.section(|out| {
            out.list(stamps, |out, stamp| stamp.0.into_iter().for_each(|it| out.number(it)));
        });
        self.append(&out.0)?;
        sys::sync_file(&self.file, &self.path).context("write", &self.path)
    }

    pub fn note_removal(&self) -> Result<(), DiskError> {
        self.append(b"-")
    }

    fn append(&self, bytes: &[u8]) -> Result<(), DiskError> {
        sys::fault_point("append", &self.path)
            .and_then(|()| (&self.file).write_all(bytes))
            .context("write", &self.path)
    }
}
