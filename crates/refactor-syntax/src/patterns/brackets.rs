//! Keeps precedence without a table of it: the result is parsed, and a part that is not one node
//! there gets parentheses.

use std::collections::{BTreeMap, BTreeSet};

use refactor_text::{Piece, Rewrite, TextRange, TextSize, compose};

use super::ReplaceError;
use super::tree::{Id, Tree};
use crate::Language;

/// Each level of matches costs a parse to find parentheses that are not needed. Deeper ones stay.
const MOST_LEVELS: usize = 8;

/// A template in the place of a match, or what a hole stands for in a template.
pub(super) struct Part {
    /// In the old text.
    site: TextRange,
    /// How many parts are around it.
    depth: usize,
    /// `None` for several nodes.
    kind: Option<String>,
    is_called: bool,
    /// Whether a member or a call followed it already.
    is_continued: bool,
}

/// Whether an operator beside such a node could take it apart.
pub(super) fn is_compound(kind: &str) -> bool {
    const PRIMARY: [&str; 10] = [
        "call",
        "field",
        "member",
        "selector",
        "index",
        "subscript",
        "parenthesized",
        "array",
        "tuple",
        "try",
    ];
    match kind.strip_suffix("_expression") {
        Some(name) => !PRIMARY.contains(&name),
        None => {
            kind.ends_with("_operator")
                || ["lambda", "await", "yield", "expression_list", "arrow_function"].contains(&kind)
        }
    }
}

impl Part {
    pub fn new(site: TextRange, depth: usize, node: Option<(&Tree, Id)>) -> Self {
        let kind = node.map(|(tree, id)| tree.kind(id).to_owned());
        Self {
            site,
            depth,
            kind,
            is_called: node.is_some_and(|(tree, id)| is_called(tree, id)),
            is_continued: node.is_some_and(|(tree, id)| is_continued(tree, id)),
        }
    }

    fn takes_parentheses(&self) -> bool {
        self.kind.as_ref().is_some_and(|it| {
            let is_number = ["integer", "number", "float"].iter().any(|word| it.contains(word));
            is_compound(it)
                || is_number
                || it.ends_with("_expression")
                || it.ends_with("_type")
                || ["object", "call", "attribute", "subscript", "concatenated_string"]
                    .contains(&it.as_str())
        })
    }

    fn fits(&self, tree: &Tree, range: TextRange) -> bool {
        let Some(kind) = self.kind.as_deref() else { return tree.is_run(range) };
        let is_ended = tree.text[range.end().into()..].starts_with(';');
        let ended = || tree.node_at(TextRange::at(range.start(), range.len() + TextSize::of(';')));
        let Some(id) = tree.node_at(range).or_else(|| ended().filter(|_| is_ended)) else {
            return false;
        };
        let Some(parent) = tree.parent(id) else { return true };
        let operator = |id: Id| match tree.children(id) {
            [_, operator, _] if tree.kind(id) == "binary_expression" => tree.text_of(*operator),
            _ => "",
        };
        let operators = [operator(id), operator(parent)];
        // The grammars take more than the languages do.
        let is_misread = match tree.language {
            Language::Rust => {
                let mut ends =
                    std::iter::successors(Some(id), |it| tree.children(*it).last().copied());
                let holder = tree.ancestors(id).find(|it| {
                    tree.range(*it).start() < range.start() && !is_compound(tree.kind(*it))
                        || is_conditional(tree.kind(*it)) && *it != id
                });
                operators.iter().all(|it| ["==", "!=", "<", ">", "<=", ">="].contains(it))
                    || kind == "field_expression" && is_called(tree, id) && !self.is_called
                    || kind == "struct_expression"
                        && holder.is_some_and(|it| is_conditional(tree.kind(it)))
                    || tree.text[range.end().into()..].trim_start().starts_with('<')
                        && ends.any(|it| tree.kind(it) == "type_cast_expression")
            }
            Language::Python => {
                let is_open =
                    |it: &Id| is_opening(tree, *it) && tree.range(*it).start() < range.start();
                self.takes_parentheses()
                    && breaks_its_line(tree, id)
                    && !tree.ancestors(parent).any(|it| tree.children(it).iter().any(is_open))
            }
            _ => {
                operators.contains(&"??") && operators.iter().any(|it| ["||", "&&"].contains(it))
                    || is_continued(tree, id) && !self.is_continued && is_optional_chain(tree, id)
                    || operators[1] == "**" && kind == "unary_expression"
                    || kind == "object"
                        && (tree.kind(id) == "statement_block" || opens_a_block(tree, id))
            }
        };
        !is_misread && !tree.nodes[id].is_error
    }
}

fn is_opening(tree: &Tree, id: Id) -> bool {
    matches!(tree.kind(id), "(" | "[" | "{")
}

/// Whether the node has a line break that neither brackets nor a backslash allow.
fn breaks_its_line(tree: &Tree, id: Id) -> bool {
    let children = tree.children(id);
    let bare = &children[..children
        .iter()
        .position(|it| is_opening(tree, *it))
        .map_or(children.len(), |it| it + 1)];
    let gap = |pair: &[Id]| {
        &tree.text[TextRange::new(tree.range(pair[0]).end(), tree.range(pair[1]).start())]
    };
    bare.windows(2).map(gap).any(|it| it.contains('\n') && !it.contains('\\'))
        || bare.iter().any(|it| breaks_its_line(tree, *it))
}

fn is_conditional(kind: &str) -> bool {
    matches!(kind, "if_expression" | "while_expression" | "match_expression" | "for_expression")
}

/// Whether a `{` there would start a block.
fn opens_a_block(tree: &Tree, id: Id) -> bool {
    let start = tree.range(id).start();
    let holder = tree
        .ancestors(id)
        .find(|it| tree.range(*it).start() < start || tree.kind(*it) == "expression_statement");
    holder.is_some_and(|it| match tree.kind(it) {
        "expression_statement" => tree.range(it).start() == start,
        kind => kind == "arrow_function",
    })
}

fn is_link(tree: &Tree, id: Id) -> bool {
    matches!(tree.kind(id), "member_expression" | "subscript_expression" | "call_expression")
}

fn is_continued(tree: &Tree, id: Id) -> bool {
    tree.parent(id).is_some_and(|it| is_link(tree, it) && tree.children(it)[0] == id)
}

/// Whether it has a `?.` that would skip what follows it too.
fn is_optional_chain(tree: &Tree, id: Id) -> bool {
    let chain = std::iter::successors(Some(id), |it| tree.children(*it).first().copied());
    let mut parts = chain.take_while(|it| is_link(tree, *it)).flat_map(|it| tree.children(it));
    parts.any(|it| tree.text_of(*it) == "?.")
}

fn is_called(tree: &Tree, id: Id) -> bool {
    tree.parent(id)
        .is_some_and(|it| tree.kind(it) == "call_expression" && tree.children(it)[0] == id)
}

/// `pieces`, between the marks of the part with this index.
pub(super) fn marked(part: usize, pieces: Vec<Piece>) -> Vec<Piece> {
    [vec![Piece::Mark(2 * part)], pieces, vec![Piece::Mark(2 * part + 1)]].concat()
}

/// The rewrites with the parentheses that they need, and without their marks.
pub(super) fn add(
    tree: &Tree,
    rewrites: Vec<Rewrite>,
    parts: &[Part],
) -> Result<Vec<Rewrite>, ReplaceError> {
    let misfits = |enclosed: &BTreeSet<usize>| misfits(tree, enclosing(&rewrites, enclosed), parts);
    let mut enclosed = BTreeSet::new();
    loop {
        let found = misfits(&enclosed)?;
        let count = enclosed.len();
        enclosed.extend(
            found
                .iter()
                .filter(|it| tree.language != Language::Shell && parts[**it].takes_parentheses()),
        );
        if found.is_empty() {
            break;
        } else if enclosed.len() == count {
            return Err(ReplaceError::Misfits(
                found.into_iter().map(|it| parts[it].site).collect(),
            ));
        }
    }
    // A part may have been torn only by one in it or around it.
    let levels: BTreeSet<_> = enclosed.iter().map(|it| parts[*it].depth).collect();
    for depth in levels
        .into_iter()
        .take(MOST_LEVELS)
        .rev()
        .filter(|_| enclosed.len() > 1)
        .collect::<Vec<_>>()
    {
        let (own, others): (BTreeSet<usize>, BTreeSet<usize>) =
            enclosed.iter().partition(|it| parts[**it].depth == depth);
        enclosed = &others | &(&own & &misfits(&others)?);
    }
    let mut rewrites = enclosing(&rewrites, &enclosed);
    rewrites.iter_mut().for_each(|it| it.pieces.retain(|it| !matches!(it, Piece::Mark(_))));
    Ok(rewrites)
}

fn enclosing(rewrites: &[Rewrite], enclosed: &BTreeSet<usize>) -> Vec<Rewrite> {
    let piece = |piece: &Piece| match piece {
        Piece::Mark(mark) if enclosed.contains(&(mark / 2)) && mark % 2 == 0 => {
            vec!["(".into(), piece.clone()]
        }
        Piece::Mark(mark) if enclosed.contains(&(mark / 2)) => vec![piece.clone(), ")".into()],
        _ => vec![piece.clone()],
    };
    let rewrite = |it: &Rewrite| Rewrite {
        range: it.range,
        pieces: it.pieces.iter().flat_map(piece).collect(),
    };
    rewrites.iter().map(rewrite).collect()
}

/// The parts that are not read as one once the rewrites are made.
fn misfits(
    old: &Tree,
    rewrites: Vec<Rewrite>,
    parts: &[Part],
) -> Result<BTreeSet<usize>, ReplaceError> {
    let composed = compose(&old.text, rewrites).map_err(|it| ReplaceError::Misfits(vec![it.0]))?;
    let new =
        Tree::parse(old.language, &composed.edits.apply(&old.text)).map_err(ReplaceError::Limit)?;
    let (mut starts, mut found) = (BTreeMap::new(), BTreeSet::new());
    for (mark, offset) in composed.marks {
        let index = mark / 2;
        match starts.remove(&index) {
            None => drop(starts.insert(index, offset)),
            Some(start)
                if start == offset || parts[index].fits(&new, TextRange::new(start, offset)) => {}
            Some(_) => drop(found.insert(index)),
        }
    }
    Ok(found)
}
