//! The tokens that a caller's name for a symbol could mean.

use std::sync::Arc;

use refactor_syntax::{Declaration, Kind, Mention};
use refactor_text::{Handle, TextRange};

use super::handle::by_handle;
use super::spec::{FORMS, Place, Spec, SymbolPath};
use super::{Tier, sources};
use crate::api::report::Site;
use crate::api::{Error, ErrorKind, Result, text};
use crate::semantics::{Language, Session};
use crate::workspace::{Source, View, qualified};

/// How many similar names a refusal suggests, and how much source it reads to find them.
const SUGGESTIONS: usize = 3;
const SUGGESTION_BYTES: usize = 8 << 20;

/// A token that a caller's name could mean.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub source: Arc<Source>,
    pub range: TextRange,
    /// `None` for a use.
    pub declaration: Option<Declaration>,
}

impl Candidate {
    pub fn declared(source: &Arc<Source>, declaration: Declaration) -> Self {
        Self {
            source: source.clone(),
            range: declaration.name_range,
            declaration: Some(declaration),
        }
    }

    pub fn name(&self) -> &str {
        self.declaration
            .as_ref()
            .map_or_else(|| self.source.text[self.range].trim_start_matches("r#"), |it| &it.name)
    }

    pub fn handle(&self) -> Option<Handle> {
        let declaration = self.declaration.as_ref().filter(|it| !it.kind.is_local())?;
        Some(declaration.handle(&self.source.name, &self.source.text))
    }

    /// The place, with a name for it that can be pasted back.
    pub fn site(&self) -> Site {
        let site = self.source.site(self.range.start());
        let what = self
            .declaration
            .as_ref()
            .map_or("use".into(), |it| format!("{} {}", it.kind.name(), qualified(it)));
        let id = self.handle().map(|handle| format!(" or {handle}")).unwrap_or_default();
        let note = format!(
            "{what}: name it {}@{}:{}:{}{id}",
            self.name(),
            site.path,
            site.line,
            site.column
        );
        site.noted(note)
    }
}

pub(crate) fn ambiguous(symbol: &str, candidates: &[Candidate]) -> Error {
    let message = format!("`{symbol}` could mean {} things", candidates.len());
    Error::new(ErrorKind::Ambiguous, message, "name one of them as shown")
        .at(candidates.iter().map(Candidate::site))
}

/// At least one candidate, in the order of the files.
pub(crate) fn locate(session: &Session, view: &View, symbol: &str) -> Result<Vec<Candidate>> {
    match Spec::parse(symbol)? {
        Spec::Handle(handle) => by_handle(session, view, handle),
        Spec::Named(name, Some(place)) => in_file(session, view, symbol, &name, &place),
        Spec::Named(name, None) => {
            by_path(session, view, symbol, &name, Tier::Code).or_else(|error| match error.kind {
                ErrorKind::NotFound => {
                    by_path(session, view, symbol, &name, Tier::Data).map_err(|_| error)
                }
                _ => Err(error),
            })
        }
    }
}

/// The same for an operation that needs a server. The candidates are all in one language.
pub(crate) fn locate_in_language<'a>(
    session: &'a Session,
    view: &View,
    symbol: &str,
) -> Result<(&'a dyn Language, Vec<Candidate>)> {
    session.languages().try_for_each(|it| it.prepare(session, view, symbol))?;
    let found = match locate(session, view, symbol) {
        Err(error) if error.kind == ErrorKind::NotFound && !symbol.contains('@') => {
            for language in session.languages().rev() {
                let found = language.undeclared(session, view, symbol)?;
                if !found.is_empty() {
                    return Ok((language, found));
                }
            }
            return Err(error);
        }
        found => found?,
    };
    let name = |it: &Candidate| session.language_of(&it.source.path).map(|it| &it.profile().name);
    if found.iter().any(|it| name(it) != name(&found[0])) {
        return Err(ambiguous(symbol, &found));
    }
    Ok((session.require_language(&found[0].source)?, found))
}

/// The one declaration that `symbol` names.
pub(crate) fn locate_one(
    session: &Session,
    view: &View,
    symbol: &str,
) -> Result<(Arc<Source>, Declaration)> {
    let found = locate(session, view, symbol)?;
    let is_item = |it: &&Candidate| it.declaration.as_ref().is_some_and(|it| !it.kind.is_local());
    match &found.iter().filter(is_item).cloned().collect::<Vec<_>>()[..] {
        [Candidate { source, declaration: Some(declaration), .. }] => {
            Ok((source.clone(), declaration.clone()))
        }
        [] => {
            let message = format!("`{symbol}` is a use or a local, not an item's declaration");
            let hint = text!["name the declaration, or use ", Command::Edit];
            Err(Error::new(ErrorKind::NotFound, message, hint)
                .at(found.iter().map(Candidate::site)))
        }
        several => Err(ambiguous(symbol, several)),
    }
}

impl SymbolPath {
    /// Whether `declaration` has this name, when its file is the module `module`.
    pub fn fits(&self, declaration: &Declaration, module: &[&str]) -> bool {
        if self.is_key(declaration) {
            return true;
        }
        let is_named = if self.last.is_empty() {
            declaration.kind == Kind::Impl
        } else {
            declaration.name == self.last
        };
        let implements = declaration.parent().and_then(|it| it.implements.as_ref());
        let is_inherent_impl = self.last.is_empty() && self.implements.is_none();
        let path: Vec<_> = module
            .iter()
            .copied()
            .chain(declaration.containers.iter().map(|it| it.name.as_str()))
            .collect();
        is_named
            && (self.implements.is_none() && !is_inherent_impl
                || self.implements.as_ref() == implements)
            && path.ends_with(&self.path.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Whether `declaration` is a key such as `editor.fontSize`, written out.
    fn is_key(&self, declaration: &Declaration) -> bool {
        matches!(declaration.kind, Kind::Key | Kind::Table | Kind::Block)
            && self.written.ends_with(&declaration.name)
            && qualified(declaration)
                .strip_suffix(&self.written)
                .is_some_and(|outer| outer.is_empty() || outer.ends_with("::"))
    }

    /// A word that every file with a fitting declaration holds.
    fn word(&self) -> &str {
        if self.last.is_empty() { "impl" } else { &self.last }
    }

    fn prefer_exact_header(&self, found: &mut Vec<Candidate>) {
        let is_exact = |it: &Candidate| {
            it.declaration.as_ref().and_then(|it| it.parent()?.header.as_ref())
                == self.header.as_ref()
        };
        if self.header.is_some() && found.iter().any(is_exact) {
            found.retain(is_exact);
        }
    }
}

fn by_path(
    session: &Session,
    view: &View,
    symbol: &str,
    name: &SymbolPath,
    tier: Tier,
) -> Result<Vec<Candidate>> {
    let mut named = Vec::new();
    for source in sources(session, view, tier, name.word())? {
        let declarations = source.declarations().unwrap_or_default().into_iter();
        named.extend(
            declarations
                .filter(|it| {
                    it.name == name.last
                        || name.is_key(it)
                        || name.last.is_empty() && it.kind == Kind::Impl
                })
                .map(|it| Candidate::declared(&source, it)),
        );
    }
    if named.is_empty() {
        return Err(not_found(symbol, similar(session, view, tier, &name.last)?));
    }
    let (mut found, mut others) = (Vec::new(), named.clone());
    for language in session.languages() {
        let own: Vec<_> = others.extract_if(.., |it| language.owns(&it.source.path)).collect();
        if !own.is_empty() {
            found.extend(language.select(session, view, name, own)?);
        }
    }
    found.extend(by_file_name(name, others));
    name.prefer_exact_header(&mut found);
    if found.is_empty() { Err(not_found(symbol, named)) } else { Ok(found) }
}

/// The declarations that `path` leads to, where a file's path stands for its module.
pub(crate) fn by_file_name(path: &SymbolPath, mut named: Vec<Candidate>) -> Vec<Candidate> {
    named.retain(|it| {
        let module: Vec<_> =
            it.source.name.rsplit_once('.').map_or("", |(stem, _)| stem).split('/').collect();
        let modules = [&module[..], &module[..module.len() - 1]];
        it.declaration.as_ref().is_some_and(|it| modules.iter().any(|module| path.fits(it, module)))
    });
    named
}

/// The tokens of one file that could be `name`, unless some of the `declared` ones are not among them.
pub(crate) fn mentioned(
    source: &Arc<Source>,
    name: &str,
    declared: usize,
) -> Result<Option<Vec<Candidate>>> {
    let declarations = source.declarations()?;
    let candidate = |it: Mention| {
        let declaration =
            declarations.iter().find(|own| own.name_range.contains_range(it.range)).cloned();
        Candidate { source: source.clone(), range: it.range, declaration }
    };
    let mentions =
        Mention::all(source.language, &source.text, name).map_err(|it| source.past_limit(it))?;
    let found: Vec<_> =
        mentions.into_iter().filter(|it| it.usage.is_code()).map(candidate).collect();
    Ok((found.iter().filter(|it| it.declaration.is_some()).count() == declared).then_some(found))
}

fn in_file(
    session: &Session,
    view: &View,
    symbol: &str,
    name: &SymbolPath,
    place: &Place,
) -> Result<Vec<Candidate>> {
    // Reports print paths from the root, and those must work when pasted back in a subfolder.
    let from_root = || {
        session
            .files()
            .get(view, &session.path(&session.files().root.join(&place.file)))
            .ok()
            .flatten()
    };
    let source = session.open(view, &place.file).or_else(|error| from_root().ok_or(error))?;
    let declarations = source.declarations()?;
    let fitting = declarations.iter().filter(|it| name.fits(it, &[]));
    let mut found: Vec<_> = fitting.map(|it| Candidate::declared(&source, it.clone())).collect();
    name.prefer_exact_header(&mut found);
    if name.path.is_empty() && (found.is_empty() || place.line.is_some()) {
        let tokens = match session.language_of(&source.path) {
            Some(language) => language.tokens(&source, &name.last, found.len())?,
            None => mentioned(&source, &name.last, found.len())?,
        };
        found = tokens.unwrap_or(found);
    }
    if found.is_empty() {
        let all = declarations.into_iter().map(|it| Candidate::declared(&source, it));
        return Err(not_found(symbol, closest(&name.last, all)));
    }
    let Some(line) = place.line else {
        let has_declarations = found.iter().any(|it| it.declaration.is_some());
        found.retain(|it| it.declaration.is_some() || !has_declarations);
        return Ok(found);
    };
    let (mut there, mut elsewhere): (Vec<_>, Vec<_>) = found.into_iter().partition(|it| {
        let (start, end) = (source.site(it.range.start()), source.site(it.range.end()));
        start.line == line
            && place.column.is_none_or(|column| {
                (start.column..end.column.max(start.column + 1)).contains(&column)
            })
    });
    let is_an_item = |it: &Candidate| it.declaration.as_ref().is_some_and(|it| !it.kind.is_local());
    if there.iter().any(is_an_item) {
        there.retain(is_an_item);
    }
    if !there.is_empty() {
        return Ok(there);
    }
    elsewhere.sort_by_key(|it| {
        (it.declaration.is_none(), source.site(it.range.start()).line.abs_diff(line))
    });
    elsewhere.truncate(5);
    let claimed = place.column.map_or(format!("{}:{line}", source.name), |column| {
        format!("{}:{line}:{column}", source.name)
    });
    let message = format!(
        "`{}` is not at {claimed}; it is at {} now",
        name.word(),
        source.place(elsewhere[0].range.start())
    );
    Err(Error::new(ErrorKind::Stale, message, "name it by the place that it has now")
        .at(elsewhere.iter().map(Candidate::site)))
}

fn not_found(symbol: &str, similar: Vec<Candidate>) -> Error {
    let hint = match similar.is_empty() {
        true => format!("{FORMS}; a local or a parameter needs its file"),
        false => "check the spelling and the path: the closest declarations are listed".into(),
    };
    Error::new(ErrorKind::NotFound, format!("no declaration fits `{symbol}`"), hint)
        .at(similar.iter().take(10).map(Candidate::site))
}

fn similar(session: &Session, view: &View, tier: Tier, name: &str) -> Result<Vec<Candidate>> {
    let mut allowance = SUGGESTION_BYTES;
    let sources = sources(session, view, tier, "")?.into_iter();
    let affordable = sources.take_while(|source| {
        allowance.checked_sub(source.text.len()).inspect(|left| allowance = *left).is_some()
    });
    let promising = affordable.filter(|source| {
        source
            .text
            .split(|c| !refactor_text::is_word_char(c))
            .any(|word| distance(name, word).is_some())
    });
    let all = promising.flat_map(|source| {
        source
            .declarations()
            .unwrap_or_default()
            .into_iter()
            .map(move |it| Candidate::declared(&source, it))
    });
    Ok(closest(name, all))
}

fn closest(name: &str, all: impl Iterator<Item = Candidate>) -> Vec<Candidate> {
    let mut near: Vec<_> = all.filter_map(|it| Some((distance(name, it.name())?, it))).collect();
    near.sort_by_key(|(distance, _)| *distance);
    near.into_iter().take(SUGGESTIONS).map(|(_, it)| it).collect()
}

/// How many slips separate two names, if few enough to be a typo.
fn distance(given: &str, real: &str) -> Option<usize> {
    let limit = given.len().div_ceil(4);
    let comparable = given.len().abs_diff(real.len()) <= limit;
    comparable
        .then(|| strsim::osa_distance(&given.to_lowercase(), &real.to_lowercase()))
        .filter(|slips| *slips <= limit)
}
