//! The facts about names that the `bindings` check compares.

use std::collections::BTreeSet;
use std::sync::Arc;

use refactor_syntax::NameRole;
use refactor_text::TextRange;

use super::ledger::Ledger;
use super::queries::Found;
use crate::api::Error;
use crate::workspace::{Location, Plan, Source, View};

/// One identifier in code.
#[derive(Clone)]
pub(crate) struct Name {
    pub source: Arc<Source>,
    pub range: TextRange,
    pub role: NameRole,
    pub support: Support,
    /// Whether a path leads to it, as in `module::name`.
    pub is_qualified: bool,
}

/// How much the server does for a name in its place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Support {
    /// It resolves the name, or reports an error.
    Diagnosed,
    /// It resolves the name if anything does, but reports no error otherwise.
    Resolved,
    /// Its silence proves nothing, as in an attribute or a macro's arguments.
    Unreliable,
    /// It answers only once it is shown an expansion, as in a macro's body. That is slow.
    Unexpanded,
}

impl Name {
    pub fn text(&self) -> &str {
        &self.source.text[self.range]
    }

    pub fn location(&self) -> Location {
        self.source.location(self.range.start())
    }

    /// Whether it brings a name into a scope.
    pub fn provides(&self) -> bool {
        matches!(self.role, NameRole::Declaration | NameRole::Local | NameRole::Import)
    }
}

/// A plan, with the views on either side of it.
#[derive(Clone, Copy)]
pub(crate) struct Proposed<'a> {
    pub before: &'a View,
    pub after: &'a View,
    pub plan: &'a Plan,
}

/// A symbol that a plan renames or moves.
pub(crate) struct ChangedSymbol<'a> {
    /// As it was.
    pub ledger: &'a Ledger,
    pub name: String,
    /// Where its declaration is afterwards.
    pub anchor: Location,
    /// Where its occurrences are afterwards.
    pub expected: BTreeSet<Location>,
}

impl ChangedSymbol<'_> {
    pub fn is_renamed(&self) -> bool {
        self.name != self.ledger.name
    }
}

/// What the tokens with a changed symbol's name mean afterwards.
#[derive(Default)]
pub(crate) struct Bindings {
    pub tokens: Vec<(Location, Binding)>,
    /// How many of them could not be looked up, and should have been.
    pub unknown: usize,
    pub clashes: Vec<Clash>,
    /// A doubt that the caller may overrule.
    pub risk: Option<Error>,
}

pub(crate) enum Binding {
    /// The changed symbol.
    This,
    /// With its declaration, if that is known.
    Other(Option<Found>),
    Nothing,
}

/// A name that the compiler would refuse or read differently, though the server resolves it.
pub(crate) struct Clash {
    /// Afterwards.
    pub location: Location,
    pub name: String,
    pub problem: Problem,
    pub rival: Option<Found>,
}

/// What would be wrong with a name. Where there are several, the first in this order is reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Problem {
    NotAName,
    DeclaredTwice,
    ImportedTwice,
    Overrides,
    OverridesOutside,
    BecomesPattern,
    LosesSymbol,
    MeansAnother,
    Captured,
    AnotherMacro,
    Ambiguous,
    TwoGlobs,
    Unresolved,
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::NotAName => "would not be read as a name",
            Self::DeclaredTwice => "would be declared twice",
            Self::ImportedTwice => "would be imported where the name is taken",
            Self::Overrides => "would be declared twice, or overridden",
            Self::OverridesOutside => "would override a member from outside the root",
            Self::BecomesPattern => "would become a pattern that matches another item",
            Self::LosesSymbol => "would no longer mean this symbol",
            Self::MeansAnother => "would mean something else",
            Self::Captured => "would come to mean this symbol",
            Self::AnotherMacro => "would be another macro of that name",
            Self::Ambiguous => "would be ambiguous",
            Self::TwoGlobs => "would come from two globs",
            Self::Unresolved => "would no longer resolve",
        })
    }
}
