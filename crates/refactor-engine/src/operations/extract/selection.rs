//! From the caller's text to one expression, or a run of whole statements.

use refactor_syntax::code::{is_block, is_expression, statements, without_brackets};
use refactor_syntax::tree::{Node, ancestors, children, range};
use refactor_text::{Conventions, Replace, TextRange, TextSize, matches};

use crate::api::request::Extract;
use crate::api::{Error, ErrorKind, Result, text};
use crate::operations::code::File;
use crate::operations::edit::refusal_of_place;

pub(crate) struct Selection<'t> {
    pub file: &'t File,
    /// The nodes, and the comments that are selected with them.
    pub range: TextRange,
    /// At least one.
    pub nodes: Vec<Node<'t>>,
    pub is_expression: bool,
}

impl<'t> Selection<'t> {
    pub fn of(file: &'t File, request: &Extract) -> Result<Self> {
        let given = selected_text(file, request)?;
        let node = file.node(given);
        let around = || [node].into_iter().chain(ancestors(node));
        let expression = around().take_while(|it| it.start_byte() == usize::from(given.start()));
        let expression = expression.filter(|it| is_expression(*it)).find(|it| ends(given, *it));
        let run = || around().filter(|it| is_block(*it)).find_map(|it| Self::run(file, given, it));
        let found = match expression {
            Some(node)
                if file.anchor(node).is_some_and(|it| is_all_of(file, node, it.statement)) =>
            {
                run().or(Some(Self::single(file, node)))
            }
            Some(node) => Some(Self::single(file, node)),
            None => run().or(is_block(node)
                .then(|| Self::single(file, node))
                .filter(|it| it.range == given && file.tail(node).is_some())),
        };
        found.filter(|it| it.nodes.iter().all(|it| !it.has_error())).ok_or_else(|| {
            let problem =
                "the selection is neither one expression nor whole statements of one block";
            let hint = text![
                "start ",
                Flag::At,
                " where the first starts, and end with ",
                Flag::Until,
                " where the last ends"
            ];
            let (start, end) = (file.source.site(given.start()), file.source.site(given.end()));
            let message = format!("at {}, {problem}", file.source.place(given.start()));
            Error::new(ErrorKind::Unsupported, message, hint)
                .at([start.noted("its start"), end.noted("its end")])
        })
    }

    fn single(file: &'t File, node: Node<'t>) -> Self {
        let is_forced = without_brackets(node) != node && file.is_bracketed_by_rule(node);
        let node = if is_forced { without_brackets(node) } else { node };
        Self { file, range: range(node), nodes: vec![node], is_expression: true }
    }

    fn run(file: &'t File, given: TextRange, block: Node<'t>) -> Option<Self> {
        let meets = |it: &Node| range(*it).intersect(given).is_some_and(|it| !it.is_empty());
        let nodes: Vec<_> = statements(block).into_iter().filter(meets).collect();
        let (first, last) = (range(*nodes.first()?), *nodes.last()?);
        let is_comment = |at: TextSize| {
            let node = file.node(TextRange::at(at, 1.into()));
            [node].into_iter().chain(ancestors(node)).find(Node::is_extra).map(range)
        };
        let start = match given.start() == first.start() {
            true => first,
            false => is_comment(given.start()).filter(|it| it.start() < first.start())?,
        };
        let end = match given.end() <= range(last).end() {
            true => Some(range(last)).filter(|_| ends(given, last))?,
            false => is_comment(given.end() - TextSize::new(1))?,
        };
        // A comment at the end of the last line belongs to it.
        let rest = &file.source.text[end.end().min(file.source.whole().end()).into()..];
        let gap = rest.len() - rest.trim_start_matches([' ', '\t']).len();
        let remark = is_comment(end.end() + refactor_text::size_of(gap)).filter(|_| gap > 0);
        let whole = start.cover(remark.unwrap_or(end)).intersect(file.source.whole())?;
        let length = TextSize::of(file.source.text[whole].trim_end());
        Some(Self {
            file,
            range: TextRange::at(whole.start(), length),
            nodes,
            is_expression: false,
        })
    }

    /// The one expression that it is, even if that is a whole statement.
    pub fn expression(&self) -> Option<Node<'t>> {
        let [only] = self.nodes[..] else { return None };
        let inner = children(only).pop().filter(|_| only.kind() == "expression_statement");
        Some(inner.unwrap_or(only)).filter(|it| self.is_expression || is_expression(*it))
    }
}

fn is_all_of(file: &File, expression: Node, statement: Node) -> bool {
    file.as_statement(expression) == Some(statement)
        || statement.kind() == "expression_statement" && expression.parent() == Some(statement)
}

/// Whether the selection reaches the end of `node`, or lacks only closing marks and comments.
fn ends(given: TextRange, node: Node) -> bool {
    let end = usize::from(given.end());
    let is_closed = |it: Node| {
        it.end_byte() <= end
            || it.is_extra()
            || it.start_byte() >= end && matches!(it.kind(), ")" | "]" | "}" | "," | ";" | "\n")
            || it.child_count() > 0 && ends(given, it)
    };
    end <= node.end_byte()
        && (end == node.end_byte() || node.child_count() > 0)
        && node.children(&mut node.walk()).all(is_closed)
}

fn selected_text(file: &File, request: &Extract) -> Result<TextRange> {
    let (source, conventions) = (&file.source, Conventions::of(&file.source.text));
    let at = conventions.with_line_endings(&request.at);
    let mut found = matches(&source.text, &at, Replace::One)
        .map_err(|error| refusal_of_place(source, error, &at))?[0];
    if let Some(until) = request.until.as_ref().map(|it| conventions.with_line_endings(it)) {
        let Some(gap) =
            source.text[found.end().into()..].find(&until).filter(|_| !until.is_empty())
        else {
            let message =
                text!["the text of ", Flag::Until, format!(" does not follow in {}", source.name)];
            let hint = text!["give text that comes after all of ", Flag::At];
            return Err(
                Error::new(ErrorKind::NotFound, message, hint).at([source.site(found.end())])
            );
        };
        found = found.cover_offset(found.end() + refactor_text::size_of(gap + until.len()));
    }
    let text = &source.text[found];
    let start = found.end() - TextSize::of(text.trim_start());
    Ok(TextRange::at(start, TextSize::of(text.trim())))
}
