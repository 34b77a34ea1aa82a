//! The layout of every stored file: a line with its kind and version, then checksummed sections.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use refactor_text::Digest;

use crate::{DiskError, sys};

const MAX_FIRST_LINE_BYTES: u64 = 64;

pub(super) struct Format {
    pub name: &'static str,
    pub version: u64,
}

#[derive(Debug)]
pub(super) enum Unreadable {
    Damaged,
    Newer { found: u64, known: u64 },
    Io(io::Error),
}

impl Unreadable {
    pub fn at(self, path: &Path) -> DiskError {
        let cause = match self {
            Self::Damaged => "the file is damaged".to_owned(),
            Self::Newer { found, known } => format!(
                "a newer refactor wrote it in format {found}, and this one reads up to format \
                 {known}; upgrade, or set REFACTOR_HOME to another folder"
            ),
            Self::Io(error) => error.to_string(),
        };
        DiskError::io("read", path, cause)
    }
}

impl From<io::Error> for Unreadable {
    fn from(error: io::Error) -> Self {
        if error.kind() == ErrorKind::UnexpectedEof { Self::Damaged } else { Self::Io(error) }
    }
}

impl Format {
    pub fn encode(&self, sections: &[&[u8]]) -> Vec<u8> {
        let mut out = Writer(format!("refactor {} {}\n", self.name, self.version).into_bytes());
        for section in sections {
            out.section(|out| out.0.extend_from_slice(section));
        }
        out.0
    }

    /// Checks the first line. `None` means that there is no such file.
    pub fn open(&self, path: &Path) -> Result<Option<Sections>, Unreadable> {
        let Some(file) = sys::if_present(File::open(path))? else { return Ok(None) };
        let mut input = BufReader::new(file);
        let mut line = Vec::new();
        (&mut input).take(MAX_FIRST_LINE_BYTES).read_until(b'\n', &mut line)?;
        let prefix = format!("refactor {} ", self.name);
        let digits = str::from_utf8(&line).ok().and_then(|line| line.strip_prefix(&prefix));
        match digits.and_then(|digits| digits.strip_suffix('\n')?.parse().ok()) {
            Some(found) if found == self.version => Ok(Some(Sections(input))),
            Some(found) if found > self.version => {
                Err(Unreadable::Newer { found, known: self.version })
            }
            _ => Err(Unreadable::Damaged),
        }
    }

    /// The first section of the file.
    pub fn load(&self, path: &Path) -> Result<Option<Vec<u8>>, Unreadable> {
        self.open(path)?.map(|mut sections| sections.read()).transpose()
    }
}

pub(super) struct Sections(BufReader<File>);

impl Sections {
    /// How many bytes follow the sections that were read.
    pub fn count_rest(mut self) -> io::Result<u64> {
        io::copy(&mut self.0, &mut io::sink())
    }

    pub fn read(&mut self) -> Result<Vec<u8>, Unreadable> {
        let (mut len, mut section, mut digest) = ([0; 8], Vec::new(), [0; 32]);
        self.0.read_exact(&mut len)?;
        (&mut self.0).take(u64::from_le_bytes(len)).read_to_end(&mut section)?;
        self.0.read_exact(&mut digest)?;
        if *Digest::of(&section).as_bytes() == digest {
            Ok(section)
        } else {
            Err(Unreadable::Damaged)
        }
    }
}

/// Builds a section.
#[derive(Default)]
pub(super) struct Writer(pub Vec<u8>);

impl Writer {
    /// Appends what `write` writes as a whole section, with its length and checksum.
    pub fn section(&mut self, write: impl FnOnce(&mut Self)) {
        self.number(0);
        let start = self.0.len();
        write(self);
        let length = ((self.0.len() - start) as u64).to_le_bytes();
        self.0[start - length.len()..start].copy_from_slice(&length);
        let digest = Digest::of(&self.0[start..]);
        self.0.extend_from_slice(digest.as_bytes());
    }

    pub fn number(&mut self, number: u64) {
        self.0.extend_from_slice(&number.to_le_bytes());
    }

    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.number(bytes.as_ref().len() as u64);
        self.0.extend_from_slice(bytes.as_ref());
    }

    pub fn path(&mut self, path: impl AsRef<OsStr>) {
        self.bytes(path.as_ref().as_bytes());
    }

    /// Writes a list, or an `Option` as a list of at most one.
    pub fn list<I>(&mut self, items: I, mut write: impl FnMut(&mut Self, I::Item))
    where
        I: IntoIterator<IntoIter: ExactSizeIterator>,
    {
        let items = items.into_iter();
        self.number(items.len() as u64);
        items.for_each(|item| write(self, item));
    }
}

/// Reads a section. `None` means that it is malformed.
pub(super) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn number<N: TryFrom<u64>>(&mut self) -> Option<N> {
        let (number, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        u64::from_le_bytes(*number).try_into().ok()
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = self.number()?;
        let (bytes, rest) = self.0.split_at_checked(len)?;
        self.0 = rest;
        Some(bytes)
    }

    pub fn text(&mut self) -> Option<String> {
        str::from_utf8(self.bytes()?).ok().map(str::to_owned)
    }

    pub fn path(&mut self) -> Option<PathBuf> {
        Some(OsStr::from_bytes(self.bytes()?).into())
    }

    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number::<u64>()?).map(|_| read(self)).collect()
    }

    pub fn option<T>(&mut self, read: impl FnMut(&mut Self) -> Option<T>) -> Option<Option<T>> {
        Some(self.list(read)?.pop())
    }
}
