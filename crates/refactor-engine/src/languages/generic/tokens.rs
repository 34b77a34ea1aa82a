//! Every place where a name stands, in the files that can use a language's names.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_lsp::Profile;
use refactor_syntax::{Declaration, Language, Mention, Role, Usage};
use refactor_text::{TextRange, whole_words};

use crate::api::Result;
use crate::api::report::Site;
use crate::semantics::{Question, Session, site_id};
use crate::workspace::{Location, Source, View};

pub(crate) struct Token {
    pub source: Arc<Source>,
    pub range: TextRange,
    pub usage: Usage,
    pub role: Role,
    pub declaration: Option<Declaration>,
    /// The innermost other declaration that it stands in.
    pub within: Option<Declaration>,
    /// What the server says that it refers to.
    pub targets: Vec<Target>,
    /// Whether its meaning rests on a guess, the server's or the caller's.
    pub is_guessed: bool,
    /// Whether it is certain, without the server, to be declared outside the workspace.
    pub is_ruled_out: bool,
    /// For a member: what it overrides.
    pub inherits: Vec<Target>,
    /// For a method: the same method of the interfaces or types that happen to fit its own.
    pub implements: Vec<Target>,
    /// What the server's rename takes along.
    pub claim: Option<Half>,
}

/// Shorthand is two names in one. Any other token has only a whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Half {
    Whole,
    Variable,
    Property,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    Token(usize),
    /// In the workspace, under another name or none: a module, or what an alias stands for.
    Elsewhere(Location),
    /// In a file that git ignores.
    Generated(PathBuf),
    Outside(PathBuf, u32),
}

impl Target {
    pub fn token(&self) -> Option<usize> {
        if let Self::Token(id) = self { Some(*id) } else { None }
    }

    pub fn is_out_of_reach(&self) -> bool {
        matches!(self, Self::Generated(_) | Self::Outside(..))
    }
}

impl Token {
    pub fn location(&self) -> Location {
        self.source.location(self.range.start())
    }

    pub fn site(&self) -> Site {
        Site {
            id: Some(site_id(&self.source, self.range.start())),
            ..self.source.site(self.range.start())
        }
    }

    pub fn question(&self) -> Question {
        Question {
            source: self.source.clone(),
            served: self.source.path.clone(),
            offset: self.range.start(),
        }
    }

    pub fn has_halves(&self) -> bool {
        matches!(self.usage, Usage::Shorthand | Usage::Pattern)
    }

    pub fn is_called_name(&self) -> bool {
        let rest = &self.source.text[self.range.end().into()..];
        self.usage == Usage::Name && self.declaration.is_none() && rest.starts_with(['(', '<'])
    }

    pub fn is_declaration(&self) -> bool {
        self.declaration.is_some() || self.role == Role::Shape
    }

    /// Whether its meaning is open, and may matter.
    pub fn is_unanswered(&self) -> bool {
        self.targets.is_empty() && !matches!(self.usage, Usage::Prose | Usage::Text)
    }

    pub fn is_a_whole_string(&self) -> bool {
        let text = &self.source.text;
        matches!(self.usage, Usage::Text | Usage::Lookup)
            && text[..self.range.start().into()].ends_with(['"', '\''])
            && text[self.range.end().into()..].starts_with(['"', '\''])
    }

    pub fn is_unknown_to_servers(&self) -> bool {
        matches!(self.usage, Usage::Prose | Usage::Dynamic | Usage::Derived | Usage::Foreign)
    }

    /// Whether the server knows its meaning, and so must know it after a rename too.
    pub fn is_resolved(&self) -> bool {
        !self.targets.is_empty()
            && !self.is_guessed
            && !matches!(self.usage, Usage::Text | Usage::Lookup)
    }
}

/// In order.
pub(crate) fn all(
    session: &Session,
    view: &View,
    profile: &Profile,
    name: &str,
    start: &Arc<Source>,
) -> Result<Vec<Token>> {
    let is_read = |path: &Path| {
        profile.language_id(path).is_some()
            || (profile.foreign_lead(path).is_some()
                || profile.is_template(path)
                || path.extension().is_none() && is_script(path))
                && path.metadata().is_ok_and(|it| it.len() <= crate::workspace::MAX_FILE_BYTES)
    };
    let holds = |source: &Source| {
        super::search::holds(source, name)
            || source.language.is_some_and(|it| !it.derived(&source.text, name).is_empty())
    };
    let mut sources = super::search::sources(session, view, is_read, holds)?;
    if let Err(at) = sources.binary_search_by(|it| it.path.cmp(&start.path)) {
        sources.insert(at, start.clone());
    }
    let mut tokens = Vec::new();
    for source in sources {
        let (mentions, mut declarations) = match profile.language_id(&source.path) {
            Some(_) => (super::search::mentions(&source, name)?, source.declarations()?),
            None => (foreign_mentions(profile, &source, name)?, Vec::new()),
        };
        declarations.sort_by_key(|it| it.range.start());
        let (mut later, mut open) = (declarations.iter().peekable(), Vec::new());
        for Mention { range, usage, role } in mentions {
            open.extend(std::iter::from_fn(|| {
                later.next_if(|it| it.range.start() <= range.start())
            }));
            open.retain(|it| range.start() < it.range.end());
            let around = open.iter().copied().filter(|it| it.range.contains_range(range));
            let (named, others): (Vec<_>, Vec<_>) =
                around.partition(|it| it.name_range.contains_range(range));
            tokens.push(Token {
                source: source.clone(),
                range,
                usage,
                role,
                declaration: named.first().copied().filter(|_| usage != Usage::Derived).cloned(),
                within: others.into_iter().min_by_key(|it| it.range.len()).cloned(),
                targets: Vec::new(),
                is_guessed: false,
                is_ruled_out: false,
                inherits: Vec::new(),
                implements: Vec::new(),
                claim: None,
            });
        }
    }
    Ok(tokens)
}

/// Spares the reading of every built program.
fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut it| it.read_exact(&mut start)).is_ok()
        && start == *b"#!"
}

fn foreign_mentions(profile: &Profile, source: &Source, name: &str) -> Result<Vec<Mention>> {
    let foreign = |range| Mention { range, usage: Usage::Foreign, role: Role::Plain };
    if let Some(lead) = profile.foreign_lead(&source.path) {
        let is_led = |it: &TextRange| source.text[..it.start().into()].ends_with(lead);
        let role = if lead == "." { Role::Attribute } else { Role::Plain };
        let words = whole_words(&source.text, name).filter(is_led);
        return Ok(words.map(|it| Mention { role, ..foreign(it) }).collect());
    }
    if profile.is_template(&source.path) {
        return Ok(Mention::in_template(&source.text, name));
    }
    let mut languages =
        profile.extensions().map(|it| Language::of_path(&Path::new("a").with_extension(it)));
    if !languages.any(|it| it.is_some() && it == source.language) {
        return Ok(Vec::new());
    }
    let is_prose = |it: &Mention| matches!(it.usage, Usage::Prose | Usage::Text);
    let mentions = super::search::mentions(source, name)?;
    Ok(mentions.into_iter().filter(|it| !is_prose(it)).map(|it| foreign(it.range)).collect())
}
