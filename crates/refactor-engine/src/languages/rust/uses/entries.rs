//! Finding every token with a name, by syntax alone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_syntax::rust::{Cfg, DocExample, Docs, Occurrence, Place, Role, RustFile};
use refactor_syntax::{Declaration, Kind, Namespace};
use refactor_text::{TextRange, TextSize, whole_words};

use crate::api::Result;
use crate::api::report::Site;
use crate::languages::rust::{ModuleTree, RustSession, RustSource};
use crate::semantics;
use crate::semantics::Aliases;
use crate::workspace::{Location, Needle, Source, View};

const DOC_EXTENSIONS: &[&str] = &["md", "markdown", "txt"];

/// Macros that take their arguments as what they look like.
const PLAIN_MACROS: [&str; 22] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "format",
    "format_args",
    "print",
    "println",
    "eprint",
    "eprintln",
    "write",
    "writeln",
    "panic",
    "unreachable",
    "todo",
    "unimplemented",
    "matches",
    "vec",
    "dbg",
    "cfg_if",
];

/// Code that is compiled as a program of its own, against the workspace's libraries.
pub(crate) struct Program {
    pub file: Arc<RustFile>,
    /// `None` when the program is a whole file.
    pub example: Option<DocExample>,
    pub package: Option<usize>,
}

#[derive(Clone)]
pub(crate) enum Setting {
    File,
    Example(Arc<Program>),
    /// A file that no crate of the workspace declares, such as a compile test or a fuzz target.
    Stray(Arc<Program>),
    Link {
        docs: TextSize,
        is_inner: bool,
        disambiguator: Option<String>,
    },
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub source: Arc<Source>,
    /// The token in `source`.
    pub range: TextRange,
    pub name: String,
    /// The Rust file that it is part of, which differs from `source` for included Markdown.
    pub owner: PathBuf,
    pub setting: Setting,
    /// For an example, its offsets are the example's.
    pub occurrence: Occurrence,
    pub declaration: Option<Declaration>,
    /// Everything that must hold for it to be compiled.
    pub condition: Cfg,
}

impl Entry {
    pub(super) fn prose(source: &Arc<Source>, range: TextRange, name: &str) -> Self {
        Self {
            source: source.clone(),
            range,
            name: name.to_owned(),
            owner: source.path.clone(),
            setting: Setting::File,
            occurrence: Occurrence::prose(range),
            declaration: None,
            condition: Cfg::TRUE,
        }
    }

    pub(super) fn as_occurrence(&self, is_resolved: bool) -> semantics::Occurrence {
        semantics::Occurrence {
            source: self.source.clone(),
            range: self.range,
            declaration: self.declaration.clone().filter(|_| self.is_plain_code()),
            is_resolved,
            is_code: !self.is_prose(),
            is_optional: self.is_optional(),
            is_decided: false,
            follows: None,
        }
    }

    pub fn location(&self) -> Location {
        self.source.location(self.range.start())
    }

    pub fn is(&self, location: &Location) -> bool {
        self.range.contains(location.offset) && self.source.path == location.path
    }

    pub fn site(&self) -> Site {
        self.source.site(self.range.start())
    }

    /// The same across runs while the file is unchanged.
    pub fn id(&self) -> String {
        semantics::site_id(&self.source, self.range.start())
    }

    pub fn site_with_id(&self) -> Site {
        Site { id: Some(self.id()), ..self.site() }
    }

    pub fn program(&self) -> Option<&Arc<Program>> {
        match &self.setting {
            Setting::Example(program) | Setting::Stray(program) => Some(program),
            Setting::File | Setting::Link { .. } => None,
        }
    }

    /// The syntax tree that `occurrence` was read from.
    pub fn tree(&self) -> Result<Arc<RustFile>> {
        self.program().map_or_else(|| self.source.rust(), |program| Ok(program.file.clone()))
    }

    /// Its offset in `tree`.
    pub fn offset_in_tree(&self) -> TextSize {
        self.occurrence.range.start()
    }

    /// Where a range of `tree` stands in `source`.
    pub fn in_source(&self, range: TextRange) -> Option<TextRange> {
        self.program()
            .and_then(|program| program.example.as_ref())
            .map_or(Some(range), |example| example.in_file(range))
    }

    /// Whether both were read from one syntax tree.
    pub fn shares_tree(&self, other: &Self) -> bool {
        self.source.path == other.source.path
            && self.program().map(Arc::as_ptr) == other.program().map(Arc::as_ptr)
    }

    pub fn is_prose(&self) -> bool {
        self.occurrence.place == Place::Prose
    }

    pub fn is_plain_code(&self) -> bool {
        self.occurrence.place == Place::Code && matches!(self.setting, Setting::File)
    }

    /// Whether it is part of its file's own code, as opposed to its docs.
    pub fn is_compiled_in_place(&self) -> bool {
        matches!(self.setting, Setting::File) && !self.is_prose()
    }

    pub fn in_macro_body(&self) -> bool {
        matches!(self.occurrence.place, Place::MacroBody(_))
    }

    /// Whether its role can be believed. A macro may use an argument in any way it likes.
    pub fn has_plain_role(&self) -> bool {
        self.occurrence.argument_of.as_deref().is_none_or(|name| PLAIN_MACROS.contains(&name))
    }

    /// Whether neither a path nor a value leads to it.
    pub fn is_bare(&self) -> bool {
        let Occurrence { qualifier, role, .. } = &self.occurrence;
        qualifier.is_empty()
            && !matches!(role, Role::Method { .. } | Role::Field | Role::Shorthand { .. })
    }

    /// Whether a macro's body declares it, so that a call inside an impl would make it a member.
    pub fn is_loose_member(&self) -> bool {
        self.declaration.as_ref().is_some_and(|it| {
            matches!(it.kind, Kind::Function | Kind::Method | Kind::Constant | Kind::Type)
                && it.parent().is_some_and(|parent| parent.kind == Kind::Macro)
        })
    }

    /// Whether it declares a member of an `impl Trait for`.
    pub fn implements_trait(&self) -> bool {
        self.declaration.as_ref().is_some_and(|it| {
            it.is_associated() && it.parent().is_some_and(|parent| parent.implements.is_some())
        })
    }

    /// Whether nothing breaks if it is wrong: a link, or an example that is not compiled.
    pub fn is_optional(&self) -> bool {
        let is_uncompiled =
            self.program().and_then(|it| it.example.as_ref()).is_some_and(|it| !it.must_compile);
        is_uncompiled || matches!(self.setting, Setting::Link { .. })
    }
}

pub(super) fn collect_with_aliases(
    session: &RustSession,
    view: &View,
    modules: &ModuleTree,
    name: &str,
    aliases: Aliases,
) -> Result<Vec<Entry>> {
    let (mut names, mut entries, mut done) = (vec![name.to_owned()], Vec::new(), 0);
    while let Some(name) = names.get(done).cloned() {
        done += 1;
        for entry in collect(session, view, modules, &name)? {
            if let Role::Import { alias: Some(alias) } = &entry.occurrence.role
                && aliases == Aliases::Follow
                && alias != "_"
                && !names.contains(alias)
            {
                names.push(alias.clone());
            }
            entries.push(entry);
        }
    }
    entries.sort_by_key(Entry::location);
    Ok(entries)
}

/// Every whole word `name` in the workspace's Rust and its docs, in order.
pub(crate) fn collect(
    session: &RustSession,
    view: &View,
    modules: &ModuleTree,
    name: &str,
) -> Result<Vec<Entry>> {
    let mut collector = Collector { session, view, modules, name, entries: BTreeMap::new() };
    for source in modules.containing(session.files(), view, Needle::Word(name))? {
        session.task.budget.check()?;
        collector.rust_file(&source)?;
    }
    for source in session.files().readable_containing(view, DOC_EXTENSIONS, Needle::Word(name))? {
        if !modules.unlisted.contains(&source.path) {
            collector.doc_file(&source)?;
        }
    }
    Ok(collector.entries.into_values().collect())
}

struct Collector<'a> {
    session: &'a RustSession<'a>,
    view: &'a View,
    modules: &'a ModuleTree,
    name: &'a str,
    /// By the end of the token, so that code found in a doc comment replaces the prose entry there.
    entries: BTreeMap<Location, Entry>,
}

impl Collector<'_> {
    fn prose(&self, source: &Arc<Source>, range: TextRange) -> Entry {
        Entry::prose(source, range, self.name)
    }

    fn add(&mut self, entry: Entry) {
        self.entries.insert(entry.source.location(entry.range.end()), entry);
    }

    fn rust_file(&mut self, source: &Arc<Source>) -> Result<()> {
        let Some(is_stray) = self.standing(source) else { return Ok(()) };
        let file = source.rust()?;
        let setting = match is_stray {
            true => Setting::Stray(Arc::new(Program {
                file: file.clone(),
                example: None,
                package: self.user_of_libraries(source),
            })),
            false => Setting::File,
        };
        for occurrence in file.occurrences(self.name) {
            self.add(Entry {
                setting: setting.clone(),
                declaration: declaration(&file, &occurrence),
                condition: self.modules.condition(&source.path, &occurrence.condition),
                occurrence: occurrence.clone(),
                ..self.prose(source, occurrence.range)
            });
        }
        if self
            .entries
            .range(source.location(0.into())..)
            .take_while(|(location, _)| location.path == source.path)
            .any(|(_, entry)| entry.is_prose())
        {
            for docs in file.docs_with(self.name) {
                self.docs(source, source, &docs, Cfg::TRUE)?;
            }
        }
        Ok(())
    }

    /// Whether a file is a stray, or `None` if it has nothing to do with the workspace's crates.
    /// A file among a crate's own that seems undeclared may be declared by a macro.
    fn standing(&self, source: &Source) -> Option<bool> {
        if !self.modules.placements(&source.path).is_empty() {
            return Some(false);
        }
        let files = self.session.files();
        let package = self.modules.package(&source.path);
        let own_manifest = source
            .path
            .ancestors()
            .take_while(|it| it.starts_with(&files.root))
            .find(|it| files.is_tracked(&it.join("Cargo.toml")));
        let in_member = package.is_some_and(|package| own_manifest == Some(&package.folder));
        let in_sources =
            package.is_some_and(|package| source.path.starts_with(package.folder.join("src")));
        let looks_inward = ["crate::", "super::"].iter().any(|path| source.text.contains(path));
        match () {
            () if files.is_ignored(&source.path) => None,
            () if in_member && in_sources => Some(false),
            () => (self.user_of_libraries(source).is_some() || in_member && looks_inward)
                .then_some(true),
        }
    }

    /// The package whose library a stray file names.
    fn user_of_libraries(&self, source: &Source) -> Option<usize> {
        let names = |name: &str| whole_words(&source.text, name).next().is_some();
        self.modules
            .project
            .packages
            .iter()
            .position(|package| package.library().is_some_and(|library| names(&library.name)))
    }

    fn doc_file(&mut self, source: &Arc<Source>) -> Result<()> {
        let files = self.session.files();
        if !files.is_ignored(&source.path) && source.path.extension().is_some_and(|it| it != "txt")
        {
            whole_words(&source.text, self.name)
                .for_each(|word| self.add(self.prose(source, word)));
        }
        let file_name = source.path.file_name().unwrap_or_default().to_string_lossy();
        for owner in self.modules.containing(files, self.view, &file_name)? {
            let package = self.modules.package(&owner.path).map(|package| package.folder.as_path());
            for included in owner.rust()?.included_docs() {
                // A path that starts with a slash follows `env!("CARGO_MANIFEST_DIR")`.
                let bases = [
                    self.modules.served(&owner.path).parent().map(Path::to_owned),
                    package.map(Path::to_owned),
                ];
                let leads_here = |base: PathBuf| {
                    files.real(&path_clean::clean(base.join(included.path.trim_start_matches('/'))))
                        == source.path
                };
                if bases.into_iter().flatten().any(leads_here) {
                    self.docs(
                        source,
                        &owner,
                        &Docs::included(&source.text, &included),
                        included.condition.clone(),
                    )?;
                }
            }
        }
        Ok(())
    }

    fn docs(
        &mut self,
        source: &Arc<Source>,
        owner: &Source,
        docs: &Docs,
        own_condition: Cfg,
    ) -> Result<()> {
        let owner_file = owner.rust()?;
        let around = if docs.is_inner {
            owner_file.condition_inside(docs.start)
        } else {
            owner_file.condition_at(docs.start)
        };
        // The conditions of doc attributes are about documenting, and say nothing of what is documented.
        let around = around.and(own_condition.map(&|leaf| {
            if leaf.to_string().starts_with("doc") { Cfg::TRUE } else { leaf.clone() }
        }));
        let base = Entry {
            owner: owner.path.clone(),
            condition: self.modules.condition(&owner.path, &around),
            ..self.prose(source, TextRange::default())
        };
        let name = self.name;
        for link in &docs.links {
            for (range, qualifier, is_last) in link.segments_named(name) {
                let disambiguator = link.disambiguator.clone().filter(|_| is_last);
                let namespace =
                    (disambiguator.as_deref() == Some("macro")).then_some(Namespace::Macros);
                let role = if is_last { Role::Path(namespace) } else { Role::Prefix };
                let occurrence = Occurrence {
                    role,
                    place: Place::DocLink,
                    qualifier,
                    ..Occurrence::prose(range)
                };
                let setting =
                    Setting::Link { docs: docs.start, is_inner: docs.is_inner, disambiguator };
                self.add(Entry { range, occurrence, setting, ..base.clone() });
            }
        }
        for example in docs.examples.iter().filter(|example| example.code().contains(name)) {
            let Ok(file) = RustFile::parse_statements(
                example.code().into(),
                example.edition.unwrap_or(owner_file.edition()),
            ) else {
                continue;
            };
            let (file, package) = (Arc::new(file), self.modules.package_index(&owner.path));
            let setting = Setting::Example(Arc::new(Program {
                file: file.clone(),
                example: Some(example.clone()),
                package,
            }));
            for occurrence in file.occurrences(self.name) {
                let Some(range) = example.in_file(occurrence.range) else { continue };
                let condition = self
                    .modules
                    .condition(&owner.path, &around.clone().and(occurrence.condition.clone()));
                let declaration = declaration(&file, &occurrence);
                self.add(Entry {
                    range,
                    setting: setting.clone(),
                    declaration,
                    condition,
                    occurrence,
                    ..base.clone()
                });
            }
        }
        Ok(())
    }
}

fn declaration(file: &RustFile, occurrence: &Occurrence) -> Option<Declaration> {
    let declares =
        matches!(occurrence.role, Role::Declaration(_) | Role::Shorthand { in_pattern: true, .. });
    declares.then(|| file.declaration_at(occurrence.range.start())).flatten()
}
