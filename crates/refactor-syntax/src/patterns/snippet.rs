//! The text of a pattern or a template: its holes, and the ways in which it parses.

use refactor_text::{TextRange, TextSize, is_word_char, range_of};

use super::PatternError;
use super::tree::{Id, Tree};
use crate::Language;

/// Lining a template up with its pattern takes quadratic time.
const MOST_BYTES: usize = 4096;

/// `$A` or `$$$A`.
#[derive(Clone)]
pub(super) struct Hole {
    pub range: TextRange,
    /// Without its `$`s. `None` for `$_` and `$$$`, which keep nothing.
    pub name: Option<String>,
    pub is_many: bool,
}

/// Where a snippet can stand. The same text may have another tree in each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Code,
    Type,
    /// The left of a Rust `match` arm.
    Binding,
}

pub(super) struct Snippet {
    pub text: String,
    pub holes: Vec<Hole>,
    /// At most one of each sort, and at least one.
    pub readings: Vec<Reading>,
}

pub(super) struct Reading {
    pub sort: Sort,
    /// Of the snippet in its wrapper.
    pub tree: Tree,
    /// Where the snippet is in that.
    pub range: TextRange,
    holes: Vec<Hole>,
}

/// A leaf or a hole.
#[derive(Clone)]
pub(super) struct Token {
    /// In the snippet. It is empty for a `;` that was left out.
    pub range: TextRange,
    pub hole: Option<usize>,
    /// Equal for two tokens that play the same part.
    pub key: (String, u16),
}

/// What goes before and after a snippet to make a file of it, the likeliest first.
fn wrappers(language: Language) -> &'static [(Sort, &'static str, &'static str)] {
    use Sort::*;
    match language {
        Language::Rust => &[
            (Code, "const W:()=", "\n;"),
            (Code, "fn w(){", "\n}"),
            (Code, "fn w(){match 0{", "\n}}"),
            (Code, "struct W{", "\n}"),
            (Code, "", "\nstruct W;"),
            (Type, "type W=", "\n;"),
            (Binding, "fn w(){let ", "\n=0;}"),
        ],
        Language::Python => &[(Code, "", ""), (Code, "", "\ndef w():0"), (Type, "w:", "")],
        Language::Go => &[
            (Code, "var w=", ""),
            (Code, "func w(){", "\n}"),
            (Code, "", ""),
            (Type, "var w ", ""),
        ],
        Language::C | Language::Cpp => &[
            (Code, "void w(){return ", "\n;}"),
            (Code, "void w(){", "\n}"),
            (Code, "", ""),
            (Type, "", " w;"),
        ],
        Language::Java => &[
            (Code, "class W{W w=", "\n;}"),
            (Code, "class W{void w(){", "\n}}"),
            (Code, "class W{", "\n}"),
            (Code, "", ""),
            (Type, "class W{", " w;}"),
        ],
        Language::Shell => &[(Code, "", "")],
        _ => &[
            (Code, "w=[", "\n]"),
            (Code, "", ""),
            (Code, "class W{", "\n}"),
            (Code, "w={", "\n}"),
            (Type, "type W=", "\n;"),
        ],
    }
}

fn holes(text: &str) -> Vec<Hole> {
    let (mut found, mut done) = (Vec::new(), 0);
    while let Some(start) = text[done..].find('$').map(|it| it + done) {
        let name = text[start..].trim_start_matches('$');
        let dollars = text.len() - start - name.len();
        let name = &name[..name.find(|it| !is_word_char(it)).unwrap_or(name.len())];
        let is_capital = |it: char| it.is_ascii_uppercase() || it == '_';
        let is_name = name.starts_with(is_capital)
            && name.chars().all(|it| is_capital(it) || it.is_ascii_digit());
        done = start + dollars + name.len();
        if dollars == 1 && is_name || dollars == 3 && (is_name || name.is_empty()) {
            let name = Some(name.to_owned()).filter(|it| is_name && !it.starts_with('_'));
            found.push(Hole { range: range_of(start..done), name, is_many: dollars == 3 });
        }
    }
    found
}

impl Snippet {
    pub fn parse(language: Language, text: &str) -> Result<Self, PatternError> {
        if text.len() > MOST_BYTES {
            return Err(PatternError::Long(MOST_BYTES));
        }
        let text = text.trim_start_matches(refactor_text::BOM).trim().replace("\r\n", "\n");
        let holes = holes(&text);
        let mut plain = text.clone();
        for range in holes.iter().map(|it| it.range) {
            plain.replace_range(
                std::ops::Range::<usize>::from(range),
                &text[range].replace('$', "_"),
            );
        }
        let mut readings = Vec::<Reading>::new();
        for &(sort, before, after) in wrappers(language) {
            let is_ended_twice = text.ends_with(';') && after.starts_with("\n;");
            if is_ended_twice || readings.iter().any(|it| it.sort == sort && it.is_exact()) {
                continue;
            }
            let Ok(mut tree) = Tree::parse(language, &[before, &plain, after].concat()) else {
                continue;
            };
            tree.text = [before, &text, after].concat();
            let start = TextSize::of(before);
            let holes = holes.iter().map(|it| Hole { range: it.range + start, ..it.clone() });
            let range = TextRange::at(start, TextSize::of(&text));
            let reading = Reading { sort, tree, range, holes: holes.collect() };
            readings.extend(Some(reading).filter(Reading::is_valid));
        }
        if readings.iter().any(Reading::is_exact) {
            readings.retain(Reading::is_exact);
        }
        readings.dedup_by_key(|it| it.sort);
        match readings.is_empty() {
            true => Err(PatternError::Malformed(language.name())),
            false => Ok(Self { text, holes, readings }),
        }
    }
}

impl Reading {
    /// A hole may stand where no name can, and the last `;` may be left out.
    fn is_valid(&self) -> bool {
        let tree = &self.tree;
        let is_excused = |id: Id| {
            let at = tree.range(id).start();
            let ends_there =
                at == self.range.end() || self.holes.iter().any(|it| it.range.end() == at);
            tree.ancestors(id).any(|it| self.hole_at(it).is_some())
                || tree.kind(id) == ";" && ends_there
        };
        let mut faults =
            tree.nodes.iter().enumerate().filter(|it| it.1.is_error || it.1.is_missing);
        // Otherwise it has joined its wrapper, as `a; b` does after `const W:()=`.
        let code = self.tokens().iter().map(|it| it.range).reduce(TextRange::cover);
        faults.all(|it| is_excused(it.0))
            && (tree.is_run(self.range)
                || code.is_none_or(|it| tree.is_run(it + self.range.start())))
    }

    /// Whether every hole stands where a name can.
    fn is_exact(&self) -> bool {
        self.tree.nodes.iter().all(|it| !it.is_error)
    }

    /// The node that it is, if it is one.
    pub fn root(&self) -> Option<Id> {
        self.tree.node_at(self.range).filter(|it| *it != 0)
    }

    /// The index of the hole that the node is, and whether that takes several nodes.
    pub fn hole_at(&self, id: Id) -> Option<(usize, bool)> {
        let range = self.tree.range(id);
        let index = self.holes.binary_search_by_key(&range.start(), |it| it.range.start()).ok()?;
        let Hole { range: own, is_many, .. } = self.holes[index];
        // A Python block has no brackets, and must not take what follows it.
        (own == range && id != 0 && !(is_many && self.tree.kind(id) == "block"))
            .then_some((index, is_many))
    }

    pub fn tokens(&self) -> Vec<Token> {
        let (tree, mut tokens, mut due) = (&self.tree, Vec::new(), vec![0]);
        while let Some(id) = due.pop() {
            let (hole, range) = (self.hole_at(id).map(|it| it.0), tree.range(id));
            if hole.is_none() && !tree.children(id).is_empty() {
                due.extend(tree.children(id).iter().rev());
            } else if self.range.contains_range(range) && id != 0 {
                let parent = tree.parent(id).filter(|_| hole.is_none());
                let key =
                    (tree.text_of(id).to_owned(), parent.map_or(0, |it| tree.nodes[it].kind_id));
                tokens.push(Token { range: range - self.range.start(), hole, key });
            }
        }
        tokens
    }
}
