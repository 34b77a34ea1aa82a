//! Chooses the refactorings. A seed fixes an order, and a larger count only adds to its end.

mod function;
mod symbols;

use std::collections::{HashMap, HashSet};

use super::text::{has_word, words};
use super::tree::Tree;
use symbols::{Kind, Symbol};

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Operation {
    Rename,
    Signature,
    Restructure,
    /// The server's extractions and inlinings
    Action,
    Extract,
    Inline,
}

impl Operation {
    pub fn needs_a_package(self) -> bool {
        matches!(self, Self::Action | Self::Extract | Self::Inline)
    }
}

#[derive(Debug, Clone)]
pub enum Action {
    Rename { new_name: String },
    Add { parameter: String },
    Reorder { order: Vec<String> },
    Remove { parameter: String },
    AddThenRemove { parameter: String },
    Move { destination: String },
    Delete,
}

#[derive(Debug, Clone)]
pub struct Pick {
    pub index: usize,
    pub symbol: Symbol,
    pub action: Action,
}

impl Pick {
    /// For each command to run in turn, its name and the arguments after the symbol.
    pub fn commands(&self) -> Vec<(&'static str, Vec<String>)> {
        let signature = |flag: &str, value: &str| ("signature", vec![flag.into(), value.into()]);
        let add = |parameter: &str| signature("--add", &format!("{parameter}: u8 = 2"));
        match &self.action {
            Action::Rename { new_name } => vec![("rename", vec![new_name.clone()])],
            Action::Add { parameter } => vec![add(parameter)],
            Action::Reorder { order } => vec![signature("--order", &order.join(","))],
            Action::Remove { parameter } => vec![signature("--remove", parameter)],
            Action::AddThenRemove { parameter } => {
                vec![add(parameter), signature("--remove", parameter)]
            }
            Action::Move { destination } => {
                vec![("move", vec!["--to".into(), destination.clone()])]
            }
            Action::Delete => vec![("delete", Vec::new())],
        }
    }

    pub fn new_name(&self) -> Option<&str> {
        match &self.action {
            Action::Rename { new_name } => Some(new_name),
            _ => None,
        }
    }

    /// The row of the report that it counts in.
    pub fn category(&self) -> String {
        match self.action {
            Action::Rename { .. } => return format!("{:?}", self.symbol.kind).to_lowercase(),
            Action::Add { .. } => "add",
            Action::Reorder { .. } => "reorder",
            Action::Remove { .. } => "remove",
            Action::AddThenRemove { .. } => "add, then remove",
            Action::Move { .. } => "move",
            Action::Delete => "delete",
        }
        .to_owned()
    }

    /// The refusal that is a right answer to this pick, and so is counted on its own.
    pub fn rightful_refusal(&self) -> Option<&'static str> {
        match self.action {
            Action::Reorder { .. } => Some("side-effects"),
            Action::Delete => Some("in-use"),
            _ => None,
        }
    }

    /// The modules whose imports and visibility it may change, which could hide another pick's
    /// fault.
    pub fn reshaped_modules(&self) -> Vec<&str> {
        match &self.action {
            Action::Move { destination } => vec![&self.symbol.file, destination],
            Action::Delete => vec![&self.symbol.file],
            _ => Vec::new(),
        }
    }
}

impl std::fmt::Display for Pick {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let address = self.symbol.address(self.symbol.position);
        let line = |(name, rest): (&str, Vec<String>)| {
            let quote = |word: String| if word.contains(' ') { format!("'{word}'") } else { word };
            rest.into_iter().fold(format!("{name} {address}"), |line, it| line + " " + &quote(it))
        };
        let lines: Vec<_> = self.commands().into_iter().map(line).collect();
        write!(formatter, "#{} {}", self.index, lines.join("; "))
    }
}

/// Fewer than `count` if the crate runs out of symbols.
pub fn choose(tree: &Tree, operation: Operation, seed: u64, count: usize) -> Vec<Pick> {
    let mut pool = symbols::in_tree(tree);
    pool.sort_by_cached_key(|symbol| draw(seed, &symbol.address(symbol.position)));
    let mut declarations = HashMap::new();
    for symbol in &pool {
        *declarations.entry(symbol.name.clone()).or_default() += 1;
    }
    let taken = tree.rust_files().flat_map(|(_, text)| words(text)).collect();
    let mut picker = Picker { tree, seed, pool, declarations, taken, picks: Vec::new() };
    match operation {
        Operation::Rename => picker.fill(count, Picker::renames),
        Operation::Signature => picker.fill(count, Picker::signatures),
        // Only a server knows what it offers, so `packages` picks these.
        Operation::Action | Operation::Extract | Operation::Inline => {}
        Operation::Restructure => {
            let (modules, mentions) = (symbols::unconditional_modules(tree), mentions(tree));
            picker.fill(count, |picker| picker.restructurings(&modules, &mentions));
        }
    }
    picker.picks
}

struct Picker<'a> {
    tree: &'a Tree,
    seed: u64,
    /// The symbols not yet picked, shuffled.
    pool: Vec<Symbol>,
    declarations: HashMap<String, usize>,
    taken: HashSet<&'a str>,
    picks: Vec<Pick>,
}

impl Picker<'_> {
    fn fill(&mut self, count: usize, round: impl Fn(&mut Self)) {
        while self.picks.len() < count {
            let before = self.picks.len();
            round(self);
            if self.picks.len() == before {
                break;
            }
        }
        self.picks.truncate(count);
    }

    /// Picks the first symbol for which there is an action, and says whether there was one.
    fn take(&mut self, action_for: impl Fn(&Self, &Symbol) -> Option<Action>) -> bool {
        let mut candidates = self.pool.iter().enumerate();
        let found = candidates.find_map(|(place, symbol)| Some((place, action_for(self, symbol)?)));
        let Some((place, action)) = found else { return false };
        self.picks.push(Pick { index: self.picks.len(), symbol: self.pool.remove(place), action });
        true
    }

    fn renames(&mut self) {
        use Kind::*;
        for kind in [Function, Method, Field, Type, Variant, Constant, Module] {
            self.take(|this, symbol| {
                (symbol.kind == kind).then(|| Action::Rename { new_name: this.fresh(symbol) })
            });
        }
    }

    fn signatures(&mut self) {
        for kind in [Kind::Function, Kind::Method] {
            let function =
                |symbol: &Symbol| symbol.function.clone().filter(|_| symbol.kind == kind);
            let parameter = self.unused_name("extra_soak");
            self.take(|_, it| function(it).map(|_| Action::Add { parameter: parameter.clone() }));
            self.take(|this, symbol| {
                let mut order = function(symbol)?.parameters;
                let other_places = order.len().checked_sub(1).filter(|places| *places > 0)?;
                order.rotate_left(1 + this.below(other_places, symbol));
                Some(Action::Reorder { order })
            });
            let removed = self.take(|this, symbol| {
                // Another impl, or a twin under another `cfg`, may well use the parameter.
                let is_alone = !symbol.is_trait_member && this.is_declared_once(symbol);
                Some(Action::Remove { parameter: function(symbol).filter(|_| is_alone)?.unused? })
            });
            if !removed {
                self.take(|_, symbol| {
                    function(symbol).map(|_| Action::AddThenRemove { parameter: parameter.clone() })
                });
            }
        }
    }

    fn restructurings(&mut self, modules: &[String], mentions: &HashMap<&str, usize>) {
        for to_new_module in [false, true] {
            for kind in [Kind::Function, Kind::Type, Kind::Constant] {
                self.take(|this, symbol| {
                    (symbol.kind == kind && symbol.is_free).then_some(())?;
                    let existing = (!to_new_module).then(|| this.destination(symbol, modules));
                    let new = || format!("crate::{}", this.unused_name("moved_soak"));
                    Some(Action::Move { destination: existing.flatten().unwrap_or_else(new) })
                });
            }
            // Nearly any symbol is in use, so every other deletion is of one that may not be.
            self.take(|_, symbol| {
                let is_item = symbol.is_free && symbol.kind != Kind::Module;
                let is_rare = mentions.get(&*symbol.name).is_none_or(|count| *count <= 1);
                let fits = (is_item || symbol.kind == Kind::Method) && (to_new_module || is_rare);
                (fits && !symbol.is_trait_member).then_some(Action::Delete)
            });
        }
    }

    fn destination(&self, symbol: &Symbol, modules: &[String]) -> Option<String> {
        let declares_it = |text: &str| {
            let mut pairs = words(text).zip(words(text).skip(1));
            let keywords = "fn struct enum union trait type const static";
            pairs.any(|(keyword, name)| name == symbol.name && has_word(keywords, keyword))
        };
        let first = self.below(modules.len(), symbol);
        let mut candidates = modules.iter().cycle().skip(first).take(modules.len());
        candidates.find(|module| !self.tree.text(module).is_some_and(declares_it)).cloned()
    }

    fn is_declared_once(&self, symbol: &Symbol) -> bool {
        self.declarations.get(&symbol.name) == Some(&1)
    }

    fn below(&self, bound: usize, symbol: &Symbol) -> usize {
        (draw(self.seed, &symbol.name) % bound.max(1) as u64) as usize
    }

    fn fresh(&self, symbol: &Symbol) -> String {
        let stem = symbol.name.trim_end_matches('_');
        let suffix = match symbol.kind {
            Kind::Type | Kind::Variant => "Soak",
            Kind::Constant => "_SOAK",
            _ => "_soak",
        };
        self.unused_name(&format!("{stem}{suffix}"))
    }

    /// Numbered by the pick, so that no two picks of a merged group share a name.
    fn unused_name(&self, stem: &str) -> String {
        let mut name = format!("{stem}{}", self.picks.len());
        while self.taken.contains(&*name) {
            name.push('0');
        }
        name
    }
}

/// How often each word occurs outside comment lines.
fn mentions(tree: &Tree) -> HashMap<&str, usize> {
    let lines = tree.rust_files().flat_map(|(_, text)| text.lines());
    let mut counts = HashMap::new();
    for word in lines.filter(|line| !line.trim_start().starts_with("//")).flat_map(words) {
        *counts.entry(word).or_default() += 1;
    }
    counts
}

/// Written out, since the standard hasher may change between releases and the picks must not.
fn draw(seed: u64, label: &str) -> u64 {
    label.bytes().fold(seed, |state, byte| {
        let mixed = (state ^ u64::from(byte)).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        mixed ^ (mixed >> 29)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picks(operation: Operation, count: usize) -> Vec<Pick> {
        let root = "mod a; const C: u8 = 0; enum E { V { x: u8 } } impl E { fn m(p: u8) {} }";
        let module = "fn f(a: u8, b: u8) {} fn g(a: u8, b: u8) {} fn h(a: u8, b: u8) {}";
        choose(&Tree::of(&[("src/lib.rs", root), ("src/a.rs", module)]), operation, 1, count)
    }

    #[test]
    fn renames_cover_every_kind_and_keep_the_case() {
        let picks = picks(Operation::Rename, 7);
        let names: Vec<_> = picks[1..].iter().filter_map(Pick::new_name).collect();
        assert_eq!(names, ["m_soak1", "x_soak2", "ESoak3", "VSoak4", "C_SOAK5", "a_soak6"]);
    }

    #[test]
    fn a_larger_count_only_adds_picks() {
        for operation in [Operation::Rename, Operation::Signature, Operation::Restructure] {
            let [few, all] = [2, 99].map(|count| picks(operation, count));
            assert_eq!(format!("{few:?}"), format!("{:?}", &all[..2]));
        }
    }

    #[test]
    fn signatures_add_reorder_and_remove() {
        let categories: Vec<_> =
            picks(Operation::Signature, 3).iter().map(Pick::category).collect();
        assert_eq!(categories, ["add", "reorder", "remove"]);
    }
}
