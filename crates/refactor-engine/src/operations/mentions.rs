//! The mentions of a renamed symbol in comments, docstrings and documentation.
//!
//! A mention follows if the text names the symbol as code. The rest are listed, each with an id.

use std::path::Path;
use std::sync::Arc;

use refactor_syntax::tree;
use refactor_text::{TextRange, is_word_char, line_start, whole_words};

use crate::api::Result;
use crate::api::report::Site;
use crate::semantics::{Ledger, Session, Verdict, site_id};
use crate::workspace::{Source, View, has_extension};

const DOCS: &[&str] = &["md", "markdown", "mdx", "rst"];

pub(crate) struct Mention {
    pub source: Arc<Source>,
    pub range: TextRange,
    pub names_the_symbol: bool,
}

impl Mention {
    pub fn id(&self) -> String {
        site_id(&self.source, self.range.start())
    }

    pub fn site(&self) -> Site {
        Site { id: Some(self.id()), ..self.source.site(self.range.start()) }
    }
}

/// Whether a file tells of past versions, and so keeps old names.
pub(crate) fn is_history(path: &Path) -> bool {
    const NAMES: &[&str] = &["changelog", "changes", "history", "news", "release", "whatsnew"];
    let is_code = refactor_syntax::Language::of_path(path).is_some();
    let names = path.iter().rev().take(2).map(|it| it.to_string_lossy().to_lowercase());
    !is_code && names.into_iter().any(|name| NAMES.iter().any(|it| name.starts_with(it)))
}

/// `left` are the mentions in source files that the rename itself leaves.
pub(crate) fn all(
    session: &Session,
    view: &View,
    ledger: &Ledger,
    left: &[Site],
) -> Result<Vec<Mention>> {
    let (files, name) = (session.files(), &*ledger.name);
    let mut paths: Vec<_> = left.iter().map(|it| files.root.join(&it.path)).collect();
    let is_doc = |it: &Path| {
        has_extension(it, DOCS) && !files.is_ignored(it) && !is_history(it) && files.real(it) == it
    };
    paths.extend(files.paths(view, is_doc)?);
    paths.sort();
    paths.dedup();
    let judge = Judge::of(ledger);
    let mut found = Vec::new();
    for source in paths.iter().filter_map(|it| files.get(view, it).ok()?).filter(|it| it.is_utf8())
    {
        let is_doc = has_extension(&source.path, DOCS);
        let is_edited = |at: &TextRange| {
            ledger.ours().any(|(_, it)| it.source.path == source.path && it.range == *at)
        };
        let is_left = |at: &TextRange| {
            let site = source.site(at.start());
            left.iter()
                .any(|it| (&it.path, it.line, it.column) == (&site.path, site.line, site.column))
        };
        let words: Vec<_> = whole_words(&source.text, name)
            .filter(|it| !is_edited(it) && (is_doc || is_left(it)))
            .collect();
        let language = source.language.filter(|_| !words.is_empty());
        let tree = language.and_then(|it| tree::parse(it, &source.text).ok()?);
        for range in words {
            let is_prose = is_doc || tree.as_ref().is_some_and(|it| is_comment(it, range));
            let names_the_symbol = is_prose && judge.names_it(&source, range);
            found.push(Mention { source: source.clone(), range, names_the_symbol });
        }
    }
    Ok(found)
}

/// A docstring, which is a string that is a statement, counts as one.
fn is_comment(tree: &tree::Tree, range: TextRange) -> bool {
    let node = tree.root_node().descendant_for_byte_range(range.start().into(), range.end().into());
    std::iter::successors(node, tree::Node::parent).any(|it| {
        it.kind().ends_with("comment")
            || it.kind() == "string"
                && it.parent().is_some_and(|it| it.kind() == "expression_statement")
    })
}

struct Judge<'a> {
    name: &'a str,
    /// The names that may stand before it in a path: its type's, its modules' and its folders'.
    owners: Vec<String>,
    is_member: bool,
    /// Whether something else has the name too.
    is_shared: bool,
    /// For a local, the only text that can speak of it.
    local_to: Option<(&'a Path, TextRange)>,
    /// The declaration with its docs.
    own: Option<(&'a Path, TextRange)>,
}

impl<'a> Judge<'a> {
    fn of(ledger: &'a Ledger) -> Self {
        let anchor = &ledger.occurrences[ledger.anchor];
        let declarations = || ledger.ours().filter_map(|it| it.1.declaration.as_ref());
        let containers = declarations().flat_map(|it| &it.containers).map(|it| it.name.clone());
        let modules = anchor.source.name.split(['/', '.']).map(str::to_owned);
        let item = anchor.declaration.as_ref().filter(|it| !it.kind.is_local());
        let around = anchor.source.declarations().unwrap_or_default().into_iter();
        let around =
            around.filter(|it| !it.kind.is_local() && it.range.contains_range(anchor.range));
        let around = around.map(|it| it.range).min_by_key(|it| it.len()).map(|it| {
            let above = super::placement::with_comments_above(&anchor.source.text, it.start());
            (&*anchor.source.path, it.cover_offset(above))
        });
        Self {
            name: &ledger.name,
            owners: containers
                .chain(modules)
                .chain(["crate", "self", "Self", "super"].map(String::from))
                .collect(),
            is_member: item.is_some_and(|it| it.parent().is_some()),
            is_shared: ledger.verdicts.contains(&Verdict::Other),
            local_to: item.is_none().then(|| around.unwrap_or((&anchor.source.path, anchor.range))),
            own: around,
        }
    }

    fn names_it(&self, source: &Source, range: TextRange) -> bool {
        let is_within =
            |(path, outer): (&Path, TextRange)| source.path == path && outer.contains_range(range);
        if self.local_to.is_some_and(|it| !is_within(it)) {
            return false;
        }
        let text = &*source.text;
        let lead = &text[TextRange::new(line_start(text, range.start()), range.start())];
        let rest = &text[range.end().into()..];
        let word = lead.rsplit(char::is_whitespace).next().unwrap_or_default();
        let is_a_file = rest.strip_prefix('.').is_some_and(|it| {
            ["py", "rs", "md", "html", "go", "ts"]
                .contains(&it.split(|c| !is_word_char(c)).next().unwrap_or_default())
        });
        if word.contains('/') && !word.starts_with("//")
            || word.ends_with('-')
            || rest.starts_with(['-', '/'])
            || is_a_file
        {
            return false;
        }
        let owner = ["::", "."]
            .iter()
            .find_map(|it| lead.strip_suffix(it))
            .and_then(|it| it.rsplit(|c| !is_word_char(c)).next());
        let is_ordinary =
            !self.name.contains('_') && !self.name.chars().skip(1).any(char::is_uppercase);
        let is_code = !is_ordinary
            || is_in_code(source, lead, range)
            || lead.ends_with('[') && rest.starts_with(']');
        let is_own = self.own.is_some_and(is_within);
        match owner.filter(|it| !it.is_empty()) {
            Some(owner) if self.owners.iter().any(|it| it == owner) => true,
            Some(_) => is_code && self.is_member && !self.is_shared,
            // A Go doc comment starts with the name.
            None if is_own && lead.trim() == "//" && has_extension(&source.path, &["go"]) => true,
            None => is_code && (!self.is_shared || is_own),
        }
    }
}

/// In backticks, a code block or a directive. `lead` is the line up to the word.
fn is_in_code(source: &Source, lead: &str, range: TextRange) -> bool {
    let above = &source.text[..line_start(&source.text, range.start()).into()];
    let is_a_fence =
        |line: &&str| line.trim_start_matches([' ', '\t', '/', '!', '*', '#']).starts_with("```");
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut outer =
        above.lines().rev().filter(|it| !it.trim().is_empty()).scan(indent(lead), |least, line| {
            let is_outer = indent(line) < *least;
            *least = indent(line).min(*least);
            Some(is_outer.then_some(line.trim()))
        });
    let opens_code =
        |line: &str| line.starts_with(".. code") || line.ends_with("::") && !line.starts_with("..");
    let is_literal =
        has_extension(&source.path, &["rst"]) && outer.any(|it| it.is_some_and(opens_code));
    let ticks = lead.split(|it| it != '`').filter(|it| !it.is_empty()).count();
    let is_a_directive = lead
        .trim_start()
        .strip_prefix(".. ")
        .is_some_and(|it| it.starts_with("auto") || it.starts_with("py:"));
    ticks % 2 == 1
        || above.lines().filter(is_a_fence).count() % 2 == 1
        || is_literal
        || is_a_directive
        || lead.contains(">>> ")
}
