//! A file's size, timestamps and digest, from which a change is detected.

use std::fs::Metadata;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use refactor_text::Digest;

use super::ChangeKind;
use crate::sys;

/// Longer than the coarsest timestamp tick, which is FAT's two seconds.
const RECENT_SECONDS: u64 = 3;
const MAX_DIGESTED_BYTES: u64 = 16 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileInfo {
    pub len: u64,
    /// The absolute, resolved path of a file that is reached through a symlink.
    pub real: Option<PathBuf>,
    stamp: Stamp,
    /// Kept only while the file is so recent that another write could get the same timestamps.
    digest: Option<Digest>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Stamp {
    inode: (u64, u64),
    modified: (i64, i64),
    changed: (i64, i64),
}

impl FileInfo {
    /// Describes the file at `full_path`, and says how it differs from `known`. `now` must be from
    /// before `metadata` was read.
    pub(super) fn observe(
        full_path: &Path,
        metadata: &Metadata,
        real: Option<PathBuf>,
        known: Option<&FileInfo>,
        now: SystemTime,
    ) -> (FileInfo, Option<ChangeKind>) {
        let len = metadata.len();
        let stamp = Stamp {
            inode: (metadata.dev(), metadata.ino()),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        };
        let now = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let recent = RECENT_SECONDS.saturating_add_signed(metadata.ctime()) >= now;
        let alike =
            known.filter(|known| (known.len, known.stamp, &known.real) == (len, stamp, &real));
        let earlier_digest = alike.and_then(|known| known.digest);
        let wanted = (recent || earlier_digest.is_some()) && len <= MAX_DIGESTED_BYTES;
        let digest = wanted.then(|| digest_of(full_path, len)).flatten();
        let rewritten = earlier_digest.is_some() && earlier_digest != digest;
        let kind = match known {
            None => Some(ChangeKind::Created),
            Some(_) => (alike.is_none() || rewritten).then_some(ChangeKind::Modified),
        };
        (FileInfo { len, real, stamp, digest: digest.filter(|_| recent) }, kind)
    }

    pub(super) fn inode(&self) -> (u64, u64) {
        self.stamp.inode
    }
}

fn digest_of(full_path: &Path, len: u64) -> Option<Digest> {
    let mut bytes = Vec::with_capacity(len as usize);
    sys::open(full_path).ok()?.take(len).read_to_end(&mut bytes).ok()?;
    Some(Digest::of(bytes))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_write_within_one_tick_is_seen_however_late_we_look() {
        let folder = tempfile::tempdir().unwrap();
        let full_path = folder.path().join("a");
        let then = SystemTime::now();
        let later = then + Duration::from_secs(3600);
        fs::write(&full_path, "one").unwrap();
        // Reusing the metadata stands for a clock that did not tick.
        let metadata = fs::metadata(&full_path).unwrap();
        let observe = |known, now| FileInfo::observe(&full_path, &metadata, None, known, now);
        let (first, _) = observe(None, then);
        let (settled, kind) = observe(Some(&first), later);
        assert_eq!((settled.digest, kind), (None, None));

        fs::write(&full_path, "two").unwrap();
        assert_eq!(observe(Some(&first), then).1, Some(ChangeKind::Modified));
        assert_eq!(observe(Some(&first), later).1, Some(ChangeKind::Modified));
    }

    #[test]
    fn a_huge_file_is_not_read() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(MAX_DIGESTED_BYTES + 1).unwrap();
        let metadata = file.as_file().metadata().unwrap();
        let (info, _) = FileInfo::observe(file.path(), &metadata, None, None, UNIX_EPOCH);
        assert_eq!(info.digest, None);
    }

    #[test]
    fn an_old_file_is_judged_by_its_change_time_and_inode() {
        let folder = tempfile::tempdir().unwrap();
        let full_path = folder.path().join("a");
        fs::write(&full_path, "one").unwrap();
        let metadata = fs::metadata(&full_path).unwrap();
        let later = SystemTime::now() + Duration::from_secs(3600);
        let (info, _) = FileInfo::observe(&full_path, &metadata, None, None, later);
        assert_eq!(info.stamp.changed, (metadata.ctime(), metadata.ctime_nsec()));
        for stamp in
            [Stamp { changed: (1, 0), ..info.stamp }, Stamp { inode: (0, 0), ..info.stamp }]
        {
            let known = FileInfo { stamp, ..info.clone() };
            let (_, kind) = FileInfo::observe(&full_path, &metadata, None, Some(&known), later);
            assert_eq!(kind, Some(ChangeKind::Modified));
        }
    }
}
