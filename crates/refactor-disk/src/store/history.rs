//! The history folder: one numbered file for each change, and the journal of the one in progress.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::format::{Format, Reader, Unreadable, Writer};
use super::{Evidence, EvidenceLog, Header, Record};
use crate::error::Context;
use crate::{DiskError, sys};

const TOTALS: Format = Format { name: "tally", version: 1 };

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    pub changes: u64,
    pub bytes: u64,
    pub plans: usize,
}

impl Limits {
    pub const DEFAULT: Self = Self { changes: 1000, bytes: 256 << 20, plans: 64 };
}

/// A summary of the folder, cached so that a commit need not list it.
pub(crate) struct Totals {
    /// The sequence number of the next change.
    pub next: u64,
    changes: u64,
    bytes: u64,
}

pub(crate) enum Pending {
    Nothing,
    Damaged,
    Complete { record: Box<Record>, size: u64 },
}

pub(crate) struct History {
    dir: PathBuf,
    limits: Limits,
}

impl History {
    pub(super) fn new(dir: PathBuf, limits: Limits) -> Self {
        Self { dir, limits }
    }

    /// It lies beside the entries so that one rename, and one fsync, commits it.
    pub fn journal(&self) -> PathBuf {
        self.dir.join("journal")
    }

    pub(super) fn dir(&self) -> &Path {
        &self.dir
    }

    pub(super) fn evidence_path(&self) -> PathBuf {
        self.dir.join("evidence")
    }

    pub fn evidence(&self, id: &str) -> Result<Option<Evidence>, DiskError> {
        Evidence::load(&self.evidence_path(), id)
    }

    /// Call it before `begin`, whose sync of the folder then covers this file too.
    pub fn begin_evidence(
        &self,
        id: &str,
        root: &str,
        head: Option<Vec<u8>>,
    ) -> Result<EvidenceLog, DiskError> {
        sys::ensure_private_folder(&self.dir)
            .and_then(|()| EvidenceLog::create(self.evidence_path(), id, root, head))
            .context("write the journal", &self.evidence_path())
    }

    /// The identity of the folder that the journal is about.
    pub(super) fn journal_root(&self) -> Option<String> {
        let header = Header::load(&self.journal()).ok()??;
        Some(self.evidence(&header.id).ok()??.root)
    }

    fn entry(&self, sequence: u64) -> PathBuf {
        self.dir.join(format!("{sequence:012}"))
    }

    /// Writes the journal and returns its size. A single rename is atomic even in a power cut, so
    /// its journal only has to survive a killed process, and is not synced.
    pub fn begin(&self, record: &Record) -> Result<u64, DiskError> {
        let (draft, journal, bytes) = (self.dir.join("draft"), self.journal(), record.encode());
        let durable = record.steps.single().is_none();
        let write = || {
            sys::ensure_private_folder(&self.dir)?;
            sys::remove_file(&draft)?;
            let file = sys::create(&draft, 0o600, &bytes)?;
            if durable {
                sys::sync_file(&file, &draft)?;
            }
            sys::rename(&draft, &journal)?;
            if durable { sys::sync_folder(&self.dir) } else { Ok(()) }
        };
        if let Err(cause) = write() {
            // If either stays, it is harmless: the tree is untouched.
            let _ = (sys::remove_file(&draft), sys::remove_file(&journal));
            return Err(DiskError::io("write the journal", &journal, cause));
        }
        Ok(bytes.len() as u64)
    }

    pub fn pending(&self) -> Result<Pending, DiskError> {
        let journal = self.journal();
        match Record::load(&journal) {
            Ok(None) => Ok(Pending::Nothing),
            Ok(Some(record)) => {
                let size = fs::metadata(&journal).context("read", &journal)?.len();
                Ok(Pending::Complete { record: Box::new(record), size })
            }
            Err(Unreadable::Damaged) => Ok(Pending::Damaged),
            Err(other) => Err(other.at(&journal)),
        }
    }

    /// Drops the journal of a change that was rolled back.
    pub fn remove_journal(&self) -> Result<(), DiskError> {
        let journal = self.journal();
        let removed = sys::remove_file(&journal).and_then(|()| sys::sync_folder(&self.dir));
        removed.context("remove the journal", &journal)
    }

    /// The commit point: the journal becomes the newest entry.
    pub fn publish(&self, totals: &Totals) -> Result<(), DiskError> {
        let entry = self.entry(totals.next);
        sys::rename(&self.journal(), &entry).context("record the change in", &entry)
    }

    /// After `publish`: syncs the folder, prunes old changes and updates the totals.
    pub fn finish_publish(
        &self,
        totals: Totals,
        size: u64,
        record: &Record,
    ) -> Result<(), DiskError> {
        if record.steps.single().is_none() {
            sys::sync_folder(&self.dir).context("sync", &self.dir)?;
        }
        let mut totals = Totals {
            next: totals.next.saturating_add(1),
            changes: totals.changes.saturating_add(1),
            bytes: totals.bytes.saturating_add(size),
        };
        if totals.changes > self.limits.changes || totals.bytes > self.limits.bytes {
            totals = self.prune().context("prune", &self.dir)?;
        }
        let mut section = Writer::default();
        [totals.next, totals.changes, totals.bytes].into_iter().for_each(|n| section.number(n));
        // Overwritten in place, since truncating or replacing a file makes ext4 flush it.
        let path = self.dir.join("tally");
        sys::fault_point("tally", &path)
            .and_then(|()| OpenOptions::new().write(true).create(true).truncate(false).open(&path))
            .and_then(|mut file| file.write_all(&TOTALS.encode(&[&section.0])))
            .context("write", &path)
    }

    /// The cached totals if they agree with the folder, else a fresh count.
    pub fn totals(&self) -> Result<Totals, DiskError> {
        let path = self.dir.join("tally");
        let section = match TOTALS.load(&path) {
            Ok(section) => section.unwrap_or_default(),
            Err(Unreadable::Damaged) => Vec::new(),
            Err(other) => return Err(other.at(&path)),
        };
        let mut input = Reader(&section);
        if let (Some(next), Some(changes), Some(bytes)) =
            (input.number::<u64>(), input.number(), input.number())
            && next.checked_sub(1).is_some_and(|newest| self.entry(newest).exists())
            && !self.entry(next).exists()
        {
            return Ok(Totals { next, changes, bytes });
        }
        Ok(Self::count(&self.sizes().context("read", &self.dir)?))
    }

    /// Goes down to three quarters of the limits, so that few commits pay for the listing.
    fn prune(&self) -> io::Result<Totals> {
        let sizes = self.sizes()?;
        let mut totals = Self::count(&sizes);
        let (changes, bytes) = (self.limits.changes, self.limits.bytes);
        for &(sequence, size) in sizes.iter().skip(1).rev() {
            if totals.changes <= changes - changes / 4 && totals.bytes <= bytes - bytes / 4 {
                break;
            }
            sys::remove_file(&self.entry(sequence))?;
            totals.changes -= 1;
            totals.bytes -= size;
        }
        Ok(totals)
    }

    fn count(sizes: &[(u64, u64)]) -> Totals {
        Totals {
            next: sizes.first().map_or(0, |(newest, _)| newest.saturating_add(1)),
            changes: sizes.len() as u64,
            bytes: sizes.iter().map(|(_, size)| size).sum(),
        }
    }

    /// Each entry's sequence number and size, newest first.
    fn sizes(&self) -> io::Result<Vec<(u64, u64)>> {
        let size = |sequence| Ok(sys::lstat(&self.entry(sequence))?.map_or(0, |found| found.len()));
        let sized = |sequence| size(sequence).map(|size| (sequence, size));
        self.sequences()?.into_iter().map(sized).collect()
    }

    /// Newest first.
    fn sequences(&self) -> io::Result<Vec<u64>> {
        sys::fault_point("list", &self.dir)?;
        let mut sequences = Vec::new();
        for entry in sys::if_present(fs::read_dir(&self.dir))?.into_iter().flatten() {
            let name = entry?.file_name();
            sequences.extend(name.to_str().and_then(|name| name.parse::<u64>().ok()));
        }
        sequences.sort_unstable_by(|a, b| b.cmp(a));
        Ok(sequences)
    }

    /// The headers with their sequence numbers, newest first. Entries that a power cut left
    /// incomplete are skipped.
    pub fn headers(
        &self,
    ) -> Result<impl Iterator<Item = Result<(u64, Header), DiskError>>, DiskError> {
        let sequences = self.sequences().context("read", &self.dir)?;
        Ok(sequences.into_iter().filter_map(|sequence| {
            let path = self.entry(sequence);
            match Header::load(&path) {
                Ok(header) => header.map(|header| Ok((sequence, header))),
                Err(Unreadable::Damaged) => None,
                Err(other) => Some(Err(other.at(&path))),
            }
        }))
    }

    pub fn find(&self, id: &str) -> Result<Option<Record>, DiskError> {
        for header in self.headers()? {
            let (sequence, header) = header?;
            if header.id == id {
                let path = self.entry(sequence);
                return Record::load(&path).map_err(|why| why.at(&path));
            }
        }
        Ok(None)
    }
}
