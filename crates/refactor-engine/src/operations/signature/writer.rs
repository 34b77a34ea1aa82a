//! Gathers the rewrites, and imports the names that they bring into each file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use refactor_syntax::NameRole;
use refactor_syntax::lists::{List, ListEntry};
use refactor_text::{Piece, Rewrite, TextRange, whole_words};

use super::grammar::Fragment;
use super::rewrites::Rewrites;
use super::syntax::File;
use super::uses::{Reader, is_type};
use crate::api::Result;
use crate::semantics::MissingName;
use crate::workspace::{Plan, Source};

pub(super) struct Writer<'a> {
    reader: &'a Reader<'a>,
    /// The file of the named declaration, in whose terms the caller wrote the flags.
    home: Rc<File>,
    rewrites: Rewrites<usize>,
    /// The names that are written into each file, and whether a dot follows.
    written: BTreeMap<PathBuf, BTreeSet<(String, bool)>>,
    declarers: BTreeMap<String, Option<Rc<File>>>,
}

impl<'a> Writer<'a> {
    pub fn new(reader: &'a Reader<'a>, home: Rc<File>) -> Self {
        Self {
            reader,
            home,
            rewrites: Rewrites::new(),
            written: BTreeMap::new(),
            declarers: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, source: &Arc<Source>, rewrite: Rewrite) {
        self.rewrites.write(source, rewrite);
    }

    /// A mark for the name that follows it.
    pub fn mark(&mut self, id: usize) -> Piece {
        self.rewrites.mark(id)
    }

    /// The marked names that would not resolve.
    pub fn unresolved_marks(self) -> Result<BTreeSet<usize>> {
        let Reader { session, view, language, .. } = *self.reader;
        let (plan, marks) = self.rewrites.finish(session.files(), view, String::new())?;
        let (ids, places): (Vec<_>, Vec<_>) = marks.into_iter().unzip();
        if ids.is_empty() {
            return Ok(BTreeSet::new());
        }
        let found = language.resolve(session, &plan.applied_to(view), &places)?;
        Ok(ids.into_iter().zip(found).filter(|it| it.1.len() != 1).map(|it| it.0).collect())
    }

    pub fn include(&mut self, rename: &Plan) {
        self.rewrites.include(rename);
    }

    pub fn list(&mut self, source: &Arc<Source>, list: &List, entries: Vec<ListEntry>) {
        let stays =
            |(at, entry): (usize, &ListEntry)| matches!(entry, ListEntry::Kept(old) if *old == at);
        if entries.len() != list.entries().len() || !entries.iter().enumerate().all(stays) {
            self.add(source, list.rewrite(entries));
        }
    }

    pub fn fragment(&mut self, source: &Arc<Source>, fragment: &Fragment) -> Result<Vec<Piece>> {
        self.fragment_with(source, fragment, |_| Vec::new())
    }

    /// `fragment` as it is written in `source`, with what `fill` gives for each `$`.
    pub fn fragment_with(
        &mut self,
        source: &Arc<Source>,
        fragment: &Fragment,
        fill: impl Fn(TextRange) -> Vec<Piece>,
    ) -> Result<Vec<Piece>> {
        let (mut pieces, mut done, file) = (Vec::new(), 0, self.reader.file(source)?);
        for &range in &fragment.names {
            let name = &fragment.text[range];
            pieces.push(fragment.text[done..range.start().into()].into());
            done = range.end().into();
            if name == "$" {
                pieces.extend(fill(range));
                continue;
            }
            let both = file.as_ref().zip(self.declarer(name)?);
            let package =
                both.and_then(|(file, declarer)| self.reader.grammar.qualifier(file, &declarer));
            pieces.push(Piece::Text(
                package.as_ref().map_or(name.to_owned(), |it| format!("{it}.{name}")),
            ));
            let has_dot = fragment.text[done..].starts_with('.');
            let first = package.map_or((name.to_owned(), has_dot), |it| (it, true));
            self.written.entry(source.path.clone()).or_default().insert(first);
        }
        pieces.push(fragment.text[done..].into());
        Ok(pieces)
    }

    /// Whether the named declaration's file has `name`, or can import it.
    pub fn is_known(&mut self, name: &str) -> Result<bool> {
        let roles = self.roles(&self.home.source, name)?;
        Ok(roles.iter().any(|it| matches!(it, NameRole::Import | NameRole::Use))
            || self.declarer(name)?.is_some())
    }

    /// Notes that the plan declares `name` beside the function, in text that uses `needs`.
    pub fn declare(&mut self, name: &str, needs: &[&str]) {
        self.declarers.insert(name.to_owned(), Some(self.home.clone()));
        let written = self.written.entry(self.home.source.path.clone()).or_default();
        written.extend(needs.iter().map(|it| (it.to_string(), false)));
    }

    /// The function's own file or package, or else the only file with a type of that name.
    fn declarer(&mut self, name: &str) -> Result<Option<Rc<File>>> {
        if let Some(known) = self.declarers.get(name) {
            return Ok(known.clone());
        }
        let (reader, home) = (self.reader, &self.home.source);
        let (mut own, mut types) = (None, Vec::new());
        let is_imported = self.roles(home, name)?.contains(&NameRole::Import);
        for source in reader.language.search(reader.session, reader.view, name)? {
            let declarations = source.declarations().unwrap_or_default();
            let Some(it) =
                declarations.iter().find(|it| it.name == name && it.containers.is_empty())
            else {
                continue;
            };
            let shares_scope = source.language.is_some_and(|it| it.shares_a_scope_per_folder())
                && source.path.parent() == home.path.parent();
            if source.path == home.path || shares_scope {
                own = Some(source);
            } else if is_type(it.kind) && !is_imported {
                types.push(source);
            }
        }
        let found = own.or(types.pop().filter(|_| types.is_empty()));
        let found = found.map(|it| reader.file(&it)).transpose()?.flatten();
        self.declarers.insert(name.to_owned(), found.clone());
        Ok(found)
    }

    fn roles(&self, source: &Arc<Source>, name: &str) -> Result<Vec<NameRole>> {
        let (reader, words) = (self.reader, whole_words(&source.text, name).collect::<Vec<_>>());
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let names = reader.language.names_in(reader.session, reader.view, source, &words)?;
        Ok(names.into_iter().flatten().map(|it| it.role).collect())
    }

    /// `None` if the file has the name already.
    fn missing(
        &self,
        before: &Arc<Source>,
        after: &Arc<Source>,
        (name, has_dot): &(String, bool),
    ) -> Result<Option<MissingName>> {
        let reader = self.reader;
        let binds = |it: &NameRole| {
            matches!(it, NameRole::Declaration | NameRole::Import | NameRole::Local)
        };
        let roles = self.roles(after, name)?;
        if roles.is_empty()
            || roles.iter().any(binds)
            || self.roles(before, name)?.contains(&NameRole::Use)
        {
            return Ok(None);
        }
        let declarer = self.declarers.get(name).cloned().flatten();
        // Another file's variable or function of that name need not be the one that is meant.
        let is_global = *has_dot || name.starts_with(char::is_uppercase);
        let holders = match self.roles(&self.home.source, name)?.contains(&NameRole::Import) {
            true => vec![self.home.source.clone()],
            false if is_global && declarer.is_none() => {
                reader.language.search(reader.session, reader.view, name)?
            }
            false => Vec::new(),
        };
        Ok(Some(MissingName {
            path: after.path.clone(),
            name: name.clone(),
            declarer: declarer.map(|it| it.source.path.clone()),
            examples: holders.iter().map(|it| it.path.clone()).collect(),
        }))
    }

    pub fn finish(mut self, summary: String) -> Result<Plan> {
        let Reader { session, view, language, .. } = *self.reader;
        let rewrites = std::mem::replace(&mut self.rewrites, Rewrites::new());
        let (plan, _) = rewrites.finish(session.files(), view, summary)?;
        let mut missing = Vec::new();
        for (old, new) in
            plan.changes.iter().filter_map(|it| it.before.as_ref().zip(it.after.as_ref()))
        {
            for name in self.written.get(&old.path).into_iter().flatten() {
                missing.extend(self.missing(old, new, name)?);
            }
        }
        language.mend_imports(session, view, plan, &missing)
    }
}
