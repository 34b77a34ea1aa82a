//! One change as it is stored: first as the journal, then, renamed, as an entry of the history.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::format::{Format, Reader, Unreadable, Writer};
use crate::attributes::Attributes;
use crate::steps::{Folder, Node, Step, Steps};
use crate::{FileChange, FileState};

const CHANGE: Format = Format { name: "change", version: 1 };
const FILE: u64 = 0;
const LINK: u64 = 1;

/// What the log shows. It has its own section, so that listing reads no file contents.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Header {
    pub id: String,
    pub summary: String,
    pub author: Option<String>,
    pub time: u64,
    pub files: Vec<PathBuf>,
    pub undoes: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Record {
    pub header: Header,
    /// As the caller gave them, for undo.
    pub changes: Vec<FileChange>,
    /// As they were carried out, for recovery.
    pub steps: Steps,
}

impl Header {
    pub(super) fn load(path: &Path) -> Result<Option<Self>, Unreadable> {
        let decode = |section: Vec<u8>| Self::decode(&section).ok_or(Unreadable::Damaged);
        CHANGE.load(path)?.map(decode).transpose()
    }

    fn encode(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.bytes(&self.id);
        out.bytes(&self.summary);
        out.list(&self.author, Writer::bytes);
        out.number(self.time);
        out.list(&self.files, Writer::path);
        out.list(&self.undoes, Writer::bytes);
        out.0
    }

    fn decode(section: &[u8]) -> Option<Self> {
        let mut input = Reader(section);
        Some(Self {
            // The id becomes part of file names.
            id: input.text().filter(|id| id.bytes().all(|digit| digit.is_ascii_hexdigit()))?,
            summary: input.text()?,
            author: input.option(Reader::text)?,
            time: input.number()?,
            files: input.list(Reader::path)?,
            undoes: input.option(Reader::text)?,
        })
    }
}

impl Record {
    pub fn encode(&self) -> Vec<u8> {
        let (mut body, mut contents) = (Writer::default(), Contents::default());
        body.list(&self.changes, |out, change| {
            for state in [&change.before, &change.after] {
                out.list(state, |out, state| {
                    out.path(&state.path);
                    out.number(contents.index(&state.bytes));
                });
            }
        });
        body.list(&self.steps.made, write_folder);
        body.list(&self.steps.files, |out, step| {
            out.path(&step.path);
            for node in [&step.old, &step.new] {
                out.list(node, |out, node| write_node(out, node, &mut contents));
            }
        });
        body.list(&self.steps.emptied, write_folder);
        let mut out = Writer(CHANGE.encode(&[&self.header.encode()]));
        out.section(|out| out.list(contents.all, Writer::bytes));
        out.section(|out| out.0.extend(body.0));
        out.0
    }

    pub(super) fn load(path: &Path) -> Result<Option<Self>, Unreadable> {
        let Some(mut sections) = CHANGE.open(path)? else { return Ok(None) };
        let (header, table, body) = (sections.read()?, sections.read()?, sections.read()?);
        Self::decode(&header, &table, &body).map(Some).ok_or(Unreadable::Damaged)
    }

    fn decode(header: &[u8], table: &[u8], body: &[u8]) -> Option<Self> {
        let contents = Reader(table).list(|input| input.bytes().map(Arc::from))?;
        let state = |input: &mut Reader| {
            Some(FileState { path: input.path()?, bytes: read_content(input, &contents)? })
        };
        let node = |input: &mut Reader| read_node(input, &contents);
        let mut input = Reader(body);
        let changes = input.list(|input| {
            Some(FileChange { before: input.option(state)?, after: input.option(state)? })
        })?;
        let made = input.list(read_folder)?;
        let files = input.list(|input| {
            let path = read_inner_path(input)?;
            Some(Step { path, old: input.option(node)?, new: input.option(node)? })
        })?;
        let steps = Steps { made, files, emptied: input.list(read_folder)? };
        Some(Self { header: Header::decode(header)?, changes, steps })
    }
}

/// Deduplicates the file contents that a change and its steps share.
#[derive(Default)]
struct Contents<'a> {
    all: Vec<&'a [u8]>,
    by_address: HashMap<*const [u8], u64>,
}

impl<'a> Contents<'a> {
    fn index(&mut self, bytes: &'a [u8]) -> u64 {
        *self.by_address.entry(bytes).or_insert_with(|| {
            self.all.push(bytes);
            self.all.len() as u64 - 1
        })
    }
}

fn read_content(input: &mut Reader, contents: &[Arc<[u8]>]) -> Option<Arc<[u8]>> {
    contents.get(input.number::<usize>()?).cloned()
}

/// Recovery writes to these paths, so none may climb out of the root.
fn read_inner_path(input: &mut Reader) -> Option<PathBuf> {
    let path = input.path().filter(|path| path.file_name().is_some())?;
    path.components().all(|part| matches!(part, Component::Normal(_))).then_some(path)
}

fn write_node<'a>(out: &mut Writer, node: &'a Node, contents: &mut Contents<'a>) {
    match node {
        Node::File { bytes, attributes } => {
            out.number(FILE);
            out.number(contents.index(bytes));
            out.list(attributes, write_attributes);
        }
        Node::Link(target) => {
            out.number(LINK);
            out.path(target);
        }
    }
}

fn read_node(input: &mut Reader, contents: &[Arc<[u8]>]) -> Option<Node> {
    match input.number()? {
        FILE => Some(Node::File {
            bytes: read_content(input, contents)?,
            attributes: input.option(read_attributes)?,
        }),
        LINK => input.path().map(Node::Link),
        _ => None,
    }
}

fn write_folder(out: &mut Writer, folder: &Folder) {
    out.path(&folder.path);
    out.list(&folder.attributes, write_attributes);
}

fn read_folder(input: &mut Reader) -> Option<Folder> {
    Some(Folder { path: read_inner_path(input)?, attributes: input.option(read_attributes)? })
}

fn write_attributes(out: &mut Writer, attributes: &Attributes) {
    for number in [attributes.mode, attributes.user, attributes.group] {
        out.number(number.into());
    }
    out.list(&attributes.extended, |out, (name, value)| {
        out.path(name);
        out.bytes(value);
    });
}

fn read_attributes(input: &mut Reader) -> Option<Attributes> {
    let (mode, user, group) = (input.number()?, input.number()?, input.number()?);
    let extended = input.list(|input| Some((input.path()?.into(), input.bytes()?.to_vec())))?;
    Some(Attributes { mode, user, group, extended: extended.into_iter().collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each section is mutated by itself, since a checksum would stop nearly every mutated file.
    #[test]
    fn fuzz_journal() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/v1/change");
        let mut file = CHANGE.open(&path).unwrap().unwrap();
        let sections = [(); 3].map(|()| file.read().unwrap());
        for index in 0..sections.len() {
            refactor_fuzz::bytes(&sections[index..=index], |mutated| {
                let mut parts = sections.each_ref().map(Vec::as_slice);
                parts[index] = mutated;
                let Some(record) = Record::decode(parts[0], parts[1], parts[2]) else { return };
                for (index, step) in record.steps.files.iter().enumerate() {
                    let staged = step.temporary(&record.header.id, index);
                    assert_eq!(staged.parent(), step.path.parent());
                    assert!(staged.components().all(|it| matches!(it, Component::Normal(_))));
                }
            });
        }
    }
}
