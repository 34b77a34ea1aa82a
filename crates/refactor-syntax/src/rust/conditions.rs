//! Finds a file's `cfg` conditions, and those that apply at a position.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::SyntaxNode;
use refactor_text::{TextRange, TextSize};

use super::cfg::{Atom, Cfg};
use super::file::RustFile;
use super::macro_trees::Layer;
use super::tokens::{Group, Token};

impl RustFile {
    /// The condition under which the code at `offset` is compiled, given that the file is.
    pub fn condition_at(&self, offset: TextSize) -> Cfg {
        self.condition_without(offset, None)
    }

    /// The same for the item declared at `offset`, less what its own attributes say.
    pub fn condition_around(&self, offset: TextSize) -> Cfg {
        let own = self.token_at(offset).and_then(|it| self.declaring_node(it));
        self.condition_without(offset, own.and_then(|(node, layer)| layer.range(&node)))
    }

    fn condition_without(&self, offset: TextSize, item: Option<TextRange>) -> Cfg {
        let mut condition = self.file_condition();
        let Some(token) = self.token_from(offset) else { return condition };
        for (node, _, layer) in self.ancestors(token).into_iter().filter(|it| Some(it.1) != item) {
            condition = condition.and(self.own_condition(&node, &layer));
        }
        for open in token.parents() {
            let around = match open.group() {
                Group::MacroArguments { name } => {
                    let given = leading_predicate(open).map_or(Cfg::TRUE, |it| predicate(&it));
                    given.and(Cfg::InsideMacro(name.name().to_owned()))
                }
                _ if is_call_of(open, "cfg_attr") => {
                    open.list().first().map_or(Cfg::TRUE, |first| predicate(first))
                }
                _ => branch_condition(open),
            };
            condition = condition.and(around);
        }
        condition
    }

    /// The condition of the module, or other item, whose inner attributes stand at `offset`.
    pub fn condition_inside(&self, offset: TextSize) -> Cfg {
        let opening = self
            .token_from(offset)
            .and_then(|token| token.parent().or(token.partner().filter(|_| !token.is_open())));
        opening.map_or_else(|| self.file_condition(), |open| self.condition_at(open.start()))
    }

    /// The file's own `#![cfg]`.
    pub fn file_condition(&self) -> Cfg {
        let layer = self.root_layer();
        self.own_condition(&layer.root, &layer)
    }

    fn own_condition(&self, node: &SyntaxNode, layer: &Layer) -> Cfg {
        let conditions =
            self.attribute_groups(node, layer).into_iter().filter_map(attribute_condition);
        conditions.fold(Cfg::TRUE, Cfg::and)
    }

    /// The name in each `feature = "name"`, in whatever attribute or macro it stands.
    pub fn feature_names(&self) -> Vec<TextRange> {
        let is_value = |it: &Token| {
            it.previous_if(EQ).and_then(Token::previous).is_some_and(|key| key.text() == "feature")
                && it.parent().is_some_and(|open| open.kind() != L_CURLY)
        };
        self.all_tokens().filter(is_value).filter_map(Token::string_contents).collect()
    }

    /// The atoms of each `cfg!(..)`.
    pub fn tested_atoms(&self) -> Vec<(TextRange, Atom)> {
        let mut atoms = Vec::new();
        for open in self.all_tokens().filter(|token| token.is_open()) {
            let name = open.previous_if(BANG).and_then(|it| it.previous_if(IDENT));
            if name.is_some_and(|it| it.text() == "cfg") {
                open.list().iter().take(1).for_each(|first| collect_atoms(first, &mut atoms));
            }
        }
        atoms
    }

    /// Every atom of every condition in the file, wherever it stands, macros included.
    pub fn cfg_atoms(&self) -> Vec<(TextRange, Atom)> {
        let mut atoms = Vec::new();
        for open in self.all_tokens().filter(|token| token.is_open()) {
            if is_call_of(open, "cfg") || is_call_of(open, "cfg_attr") {
                open.list().iter().take(1).for_each(|first| collect_atoms(first, &mut atoms));
            } else if is_cfg_select(open) {
                select_arms(open)
                    .iter()
                    .for_each(|(condition, _)| collect_atoms(condition, &mut atoms));
            } else if let Some(given) = leading_predicate(open) {
                collect_atoms(&given, &mut atoms);
            }
        }
        atoms
    }
}

/// The condition that the attribute which `open` opens states, if it is a `cfg`.
pub(super) fn attribute_condition(open: Token) -> Option<Cfg> {
    let arguments =
        open.next()?.next_if(L_PAREN).filter(|arguments| is_call_of(*arguments, "cfg"))?;
    Some(predicate(arguments.list().first()?))
}

/// The predicate in a call such as `gated! { #![unix] .. }`. No real attribute starts with these words.
fn leading_predicate(open: Token) -> Option<Vec<Token>> {
    let attribute = open.next_if(POUND)?.next_if(BANG)?.next_if(L_BRACK)?;
    let first = attribute.next_if(IDENT)?;
    let is_predicate = match first.text() {
        "feature" => first.next_if(EQ).is_some(),
        "unix" | "windows" | "all" | "any" | "not" => true,
        word => word.starts_with("target_") && first.next_if(EQ).is_some(),
    };
    (is_predicate && matches!(open.group(), Group::MacroArguments { .. }))
        .then(|| attribute.children().collect())
}

pub(super) fn is_call_of(open: Token, name: &str) -> bool {
    open.kind() == L_PAREN
        && open.previous_if(IDENT).is_some_and(|callee| callee.text() == name)
        && open.parents().any(|outer| matches!(outer.group(), Group::Attribute))
}

fn atom(tokens: &[Token]) -> Option<Atom> {
    match tokens {
        [key] if key.kind() == IDENT => Some(Atom::new(key.name(), None)),
        [key, equals, value] if equals.kind() == EQ => {
            Some(Atom::new(key.name(), Some(value.string()?)))
        }
        _ => None,
    }
}

/// A predicate that cannot be read, such as a metavariable, is taken to hold.
pub(super) fn predicate(tokens: &[Token]) -> Cfg {
    match tokens {
        [word] if word.kind() == FALSE_KW => Cfg::Any(Vec::new()),
        [operator, open] if open.kind() == L_PAREN => {
            if open.inside().any(|token| token.kind() == DOLLAR) {
                return Cfg::TRUE;
            }
            let parts = open.list().iter().map(|part| predicate(part)).collect();
            match operator.text() {
                "all" => Cfg::All(parts),
                "any" => Cfg::Any(parts),
                "not" => Cfg::All(parts).negated(),
                _ => Cfg::TRUE,
            }
        }
        _ => atom(tokens).map_or(Cfg::TRUE, Cfg::Atom),
    }
}

fn collect_atoms(tokens: &[Token], atoms: &mut Vec<(TextRange, Atom)>) {
    match (tokens, atom(tokens)) {
        ([first, .., last], Some(atom)) | ([first @ last], Some(atom)) => {
            atoms.push((first.range().cover(last.range()), atom))
        }
        ([_, open], None) => open.list().iter().for_each(|part| collect_atoms(part, atoms)),
        _ => {}
    }
}

/// The condition of a block that is a branch of `cfg_if!` or `cfg_select!`.
fn branch_condition(block: Token) -> Cfg {
    if block.kind() != L_CURLY {
        return Cfg::TRUE;
    }
    if let Some(select) = block.parent().filter(|parent| is_cfg_select(*parent)) {
        let mut earlier = Cfg::TRUE;
        for (condition, body) in select_arms(select) {
            if body.index == block.index {
                return earlier.and(predicate(&condition));
            }
            earlier = earlier.and(predicate(&condition).negated());
        }
    }
    let (mut condition, mut keyword) = if_head(block).unwrap_or((Cfg::TRUE, block));
    while let Some((earlier, head)) =
        keyword.previous_if(ELSE_KW).and_then(|it| if_head(it.previous_if(R_CURLY)?.partner()?))
    {
        (condition, keyword) = (condition.and(earlier.negated()), head);
    }
    condition
}

/// The condition and the `if` of `if #[cfg(..)] {`.
fn if_head(block: Token) -> Option<(Cfg, Token)> {
    let attribute = block.previous_if(R_BRACK)?.partner()?;
    Some((attribute_condition(attribute)?, attribute.previous_if(POUND)?.previous_if(IF_KW)?))
}

fn is_cfg_select(open: Token) -> bool {
    matches!(open.group(), Group::MacroArguments { name } if name.text() == "cfg_select")
}

/// Each arm's predicate and the first token of its body.
fn select_arms(open: Token) -> Vec<(Vec<Token>, Token)> {
    let (mut arms, mut pending) = (Vec::new(), Vec::new());
    for child in open.children() {
        if child.after_pair(EQ, R_ANGLE).is_some() {
            pending.truncate(pending.len().saturating_sub(2));
            arms.push((std::mem::take(&mut pending), child));
        } else if child.kind() == COMMA {
            pending.clear();
        } else {
            pending.push(child);
        }
    }
    arms
}

#[cfg(test)]
mod tests {
    use super::*;

    fn condition(text: &str) -> String {
        let here = refactor_text::size_of(text.find("here").unwrap());
        RustFile::fixture(text)
            .condition_at(here)
            .map(&|leaf| if let Cfg::Atom(_) = leaf { leaf.clone() } else { Cfg::TRUE })
            .to_string()
    }

    #[test]
    fn conditions_come_from_every_enclosing_level() {
        assert_eq!(
            condition("#![cfg(a)] #[cfg(b)] mod m { #![cfg(c)] fn f() { #[cfg(d)] here(); } }"),
            "all(a, d, c, b)"
        );
        assert_eq!(condition("m! { #[cfg(a)] fn here() {} }"), "a");
        assert_eq!(
            condition(
                "macro_rules! m { ($v:vis $n:ident) => { #[cfg(a)] $v fn $n() { here() } } }"
            ),
            "a"
        );
        assert_eq!(condition("#[cfg_attr(a, derive(here))] struct S;"), "a");
        assert_eq!(condition("m! { #![any(a, b)] fn here() {} }"), "any(a, b)");
        assert_eq!(condition("m! { #![feature(a)] fn here() {} }"), "all()");
    }

    #[test]
    fn a_branch_excludes_those_before_it() {
        let chain = "cfg_if! { if #[cfg(a)] {} else if #[cfg(b)] {} else { mod here; } }";
        assert_eq!(condition(chain), "all(not(b), not(a))");
        assert_eq!(condition("cfg_select! { a => {} b => { mod here; } }"), "all(not(a), b)");
    }
}
