//! A source file as a move sees it: statements, imports, and the names that it takes from its scope.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use refactor_text::{TextRange, TextSize};

use crate::workspace::Source;

pub(crate) struct Module {
    pub source: Arc<Source>,
    /// What importers resolve to. The files of a Go package share one.
    pub key: PathBuf,
    /// The end of what must stay on top: a licence, a docstring, a package clause.
    pub header: TextSize,
    pub items: Vec<Item>,
    /// In order, those inside items too.
    pub imports: Vec<Import>,
    pub uses: Vec<Use>,
    /// Every name that it binds or looks up, in any scope.
    pub names: HashSet<String>,
    /// Its lists of exports: `__all__`, `export { a }`.
    pub lists: Vec<ExportList>,
    /// Its strings and comments.
    pub texts: Vec<TextRange>,
}

/// A top-level statement other than an import.
#[derive(Default)]
pub(crate) struct Item {
    /// Whole lines, with its comments.
    pub range: TextRange,
    /// Where `export` would go.
    pub start: TextSize,
    pub names: Vec<(String, TextRange)>,
    /// For a Go method, the type that it belongs to.
    pub owner: Option<String>,
    pub is_exported: bool,
    pub is_default: bool,
    /// It declares nothing that exists at run time.
    pub is_type: bool,
    /// It can be used above its place.
    pub is_hoisted: bool,
    /// It belongs at the end, as `if __name__ == "__main__"` does.
    pub is_last: bool,
    /// How many blank lines set it apart.
    pub gap: usize,
}

pub(crate) struct Import {
    pub range: TextRange,
    pub specifier: String,
    pub specifier_range: TextRange,
    pub entries: Vec<Entry>,
    pub place: Place,
    /// What goes too if this is the last import in it: `import ( )`, `if TYPE_CHECKING:`.
    pub enclosing: Option<TextRange>,
    /// `export ... from`, which binds no name in its own file.
    pub is_reexport: bool,
    /// All of it is for the type checker alone.
    pub is_type: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Top,
    /// Inside an item, with the range that sees its names.
    Nested(TextRange),
}

pub(crate) struct Entry {
    pub range: TextRange,
    pub what: What,
    pub local: String,
    pub is_aliased: bool,
    pub is_type: bool,
    /// What to delete to be rid of it, unless that is the whole statement.
    pub cut: Option<TextRange>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum What {
    /// A default export has the name `default`.
    Name(String),
    Module,
    Star,
}

/// A name that no local variable binds, with the members that follow it: `a.b.c`.
#[derive(Default)]
pub(crate) struct Use {
    pub name: String,
    pub range: TextRange,
    pub members: Vec<(String, TextRange)>,
    /// It is evaluated when the module is loaded.
    pub is_eager: bool,
    pub is_called: bool,
    /// It is never evaluated.
    pub is_type: bool,
    pub is_assigned: bool,
    /// The whole annotation that it stands in, if that is evaluated.
    pub annotation: Option<TextRange>,
}

pub(crate) struct ExportList {
    pub range: TextRange,
    pub names: Vec<(String, TextRange)>,
    /// Just inside its opening bracket.
    pub inside: TextSize,
}

/// An import that a file is to get.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Wanted {
    pub specifier: String,
    pub what: What,
    pub alias: Option<String>,
    pub is_type: bool,
    pub is_reexport: bool,
}

impl Wanted {
    pub fn new(specifier: String, what: What) -> Self {
        Self { specifier, what, alias: None, is_type: false, is_reexport: false }
    }

    /// The same entry, from `specifier`.
    pub fn like(specifier: String, import: &Import, entry: &Entry) -> Self {
        Self {
            specifier,
            what: entry.what.clone(),
            alias: entry.is_aliased.then(|| entry.local.clone()),
            is_type: entry.is_type,
            is_reexport: import.is_reexport,
        }
    }

    /// `name`, or `name as alias`.
    pub fn aliased(&self, name: &str) -> String {
        self.alias.as_ref().map_or(name.to_owned(), |alias| format!("{name} as {alias}"))
    }
}

impl Item {
    pub fn declares(&self, name: &str) -> bool {
        self.names.iter().any(|it| it.0 == name)
    }

    /// What importers call one of its names.
    pub fn exported<'a>(&self, name: &'a str) -> &'a str {
        if self.is_default { "default" } else { name }
    }
}

impl Use {
    /// The name with its first `members`.
    pub fn up_to(&self, members: usize) -> TextRange {
        self.members[..members].last().map_or(self.range, |it| self.range.cover(it.1))
    }
}

impl Module {
    pub fn item(&self, name: &str) -> Option<&Item> {
        self.items.iter().find(|it| it.declares(name))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Import, &Entry)> {
        self.imports.iter().flat_map(|import| import.entries.iter().map(move |it| (import, it)))
    }

    /// The top-level import that binds `name`.
    pub fn imported(&self, name: &str) -> Option<(&Import, &Entry)> {
        self.entries().find(|(import, it)| {
            import.place == Place::Top && !import.is_reexport && it.local == name
        })
    }

    pub fn binds(&self, name: &str) -> bool {
        self.item(name).is_some() || self.imported(name).is_some()
    }

    pub fn lists(&self, name: &str) -> bool {
        self.lists.iter().flat_map(|it| &it.names).any(|it| it.0 == name)
    }

    /// The import that a use rests on. Of `import a.b` and `import a.c`, `a.c.x` rests on the second.
    pub fn provider(&self, used: &Use) -> Option<(&Import, &Entry)> {
        let sees = |import: &Import| match import.place {
            Place::Top => true,
            Place::Nested(scope) => scope.contains_range(used.range),
        };
        let fit = |(import, entry): &(&Import, &Entry)| {
            let is_dotted = entry.what == What::Module && !entry.is_aliased;
            let path = import.specifier.split('.').skip(1).filter(|_| is_dotted);
            let shared = path.clone().zip(&used.members).take_while(|(a, b)| *a == b.0).count();
            let is_inner = import.place != Place::Top;
            let is_above = import.range.start() < used.range.start();
            (shared, is_inner, is_above, std::cmp::Reverse(path.count()))
        };
        self.entries()
            .filter(|(import, it)| it.local == used.name && !import.is_reexport && sees(import))
            .max_by_key(fit)
    }

    /// The uses that are evaluated though their name does not exist then: it is imported for the type
    /// checker alone, or an annotation names what is declared further down.
    pub fn unbound_uses(&self) -> impl Iterator<Item = &Use> {
        self.uses.iter().filter(|it| !it.is_type).filter(|used| {
            let mut entries = self.entries().filter(|it| it.1.local == used.name).peekable();
            let holds = |it: &Item| it.range.contains_range(used.range);
            let is_unbound = match self.item(&used.name) {
                Some(item) => {
                    used.is_eager
                        && used.annotation.is_some()
                        && used.range.start() < item.range.end()
                        && (item.names.len() == 1 || !holds(item))
                        && entries.peek().is_none()
                }
                None => entries.peek().is_some() && entries.all(|it| it.1.is_type),
            };
            is_unbound && !self.items.iter().any(|it| it.is_type && holds(it))
        })
    }

    /// Whether it has that import already, at the top or in the place of `near`.
    pub fn has(&self, wanted: &Wanted, near: Option<&Import>) -> bool {
        self.entries().any(|(import, entry)| {
            let own = Wanted::like(import.specifier.clone(), import, entry);
            import.place == near.map_or(Place::Top, |it| it.place)
                && (wanted.is_type || !own.is_type)
                && Wanted { is_type: wanted.is_type, ..own } == *wanted
        })
    }

    /// The imports above the first item that follows an import.
    pub fn leading_imports(&self) -> impl Iterator<Item = &Import> {
        let top = self.imports.iter().filter(|it| it.place == Place::Top);
        let first = top.clone().next().map(|it| it.range.start());
        let end = self.items.iter().map(|it| it.range.start()).find(|it| Some(*it) > first);
        top.take_while(move |it| end.is_none_or(|end| it.range.start() < end))
    }
}
