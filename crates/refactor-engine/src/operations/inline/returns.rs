//! A body with early `return`s, as branches that each end with one.
//!
//! ```text
//! if a: return 1            if a: x = 1
//! return 2           ->     else: x = 2
//! ```

use refactor_syntax::code::{
    Conditional, Shape, always_leaves, exits, field, is_call, prefixed, returned, statements,
    without_brackets,
};
use refactor_syntax::flow::{Exit, Family};
use refactor_syntax::tree::{Node, range};
use refactor_text::{TextRange, TextSize};

use super::callee::Callee;
use super::has_calls;
use crate::api::Result;
use crate::operations::code::{File, Idiom, Snippet, Substitution, Value};

/// Where the returned value goes.
pub(super) enum Sink<'a> {
    Nothing,
    Variable(&'a str),
    /// It ends a Rust block.
    Block,
}

/// Some statements, and what ends them.
struct Path<'t> {
    lead: Option<TextRange>,
    end: End<'t>,
}

enum End<'t> {
    Value(Option<Node<'t>>),
    /// It throws.
    Never,
    Branches(Vec<(Node<'t>, Path<'t>)>, Box<Path<'t>>),
}

pub(super) struct Branches<'a, 't> {
    pub callee: &'a Callee<'t>,
    pub file: &'a File,
    pub idiom: &'a dyn Idiom,
    pub substitutions: &'a [Substitution],
    pub value: &'a dyn Fn(Node) -> Result<Value>,
}

impl<'t> Branches<'_, 't> {
    /// `None` if a `return` stands in anything but an `if`.
    fn path(&self, all: &[Node<'t>]) -> Option<Path<'t>> {
        let home = self.callee.home;
        let at = all.iter().position(|it| !exits(&[*it], Exit::Return).is_empty());
        let tail =
            all.last().and_then(|it| home.tail(*it)).filter(|_| self.callee.result.is_some());
        let at = at.unwrap_or(all.len() - usize::from(tail.is_some()));
        let start = all.first().map(|it| first_comment(home, *it));
        let end =
            all.get(at).map(|it| range(*it).start()).or(all.last().map(|it| range(*it).end()));
        let lead = start
            .zip(end)
            .and_then(|(start, end)| TextRange::new(start, end).intersect(home.source.whole()));
        let lead =
            lead.map(|it| TextRange::at(it.start(), TextSize::of(home.source.text[it].trim_end())));
        let end = match all.get(at) {
            None if all.last().is_some_and(|it| always_leaves(*it)) => End::Never,
            None => End::Value(None),
            Some(it) if let Some(value) = returned(*it) => End::Value(value),
            Some(it) if exits(&[*it], Exit::Return).is_empty() => End::Value(tail),
            Some(it) => self.branches(*it, &all[at + 1..])?,
        };
        Some(Path { lead: lead.filter(|it| !it.is_empty()), end })
    }

    fn branches(&self, statement: Node<'t>, rest: &[Node<'t>]) -> Option<End<'t>> {
        let Conditional { branches, otherwise } = Conditional::of(statement)?;
        let mut all = Vec::new();
        for (test, block) in branches {
            let is_plain = field(test.parent()?, "initializer").is_none()
                && exits(&[test], Exit::Return).is_empty();
            (is_plain && (rest.is_empty() || always_leaves(block))).then_some(())?;
            all.push((test, self.path(&statements(block))?));
        }
        let last = match otherwise {
            Some(block) if rest.is_empty() || always_leaves(block) => {
                self.path(&statements(block))?
            }
            Some(_) => return None,
            None => self.path(rest)?,
        };
        Some(match last {
            Path { lead: None, end: End::Branches(more, last) } => {
                End::Branches(all.into_iter().chain(more).collect(), last)
            }
            last => End::Branches(all, last.into()),
        })
    }

    fn copy(&self, range: TextRange) -> Snippet {
        self.callee.home.copy(range, &self.callee.home.replacements(self.substitutions))
    }

    pub fn statements(&self, sink: &Sink) -> Result<Option<Snippet>> {
        self.path(&self.callee.statements).map(|it| self.written(&it, sink)).transpose()
    }

    fn written(&self, path: &Path, sink: &Sink) -> Result<Snippet> {
        let lead = path.lead.map(|it| self.copy(it)).unwrap_or_default();
        Ok(Snippet::lines([lead, self.ended(&path.end, sink)?]))
    }

    fn ended(&self, end: &End, sink: &Sink) -> Result<Snippet> {
        let (file, terminator) = (self.file, self.file.terminator());
        let value =
            |it: &Option<Node>| it.map_or(Ok(Value::name(self.idiom.nothing())), self.value);
        let (branches, last) = match (end, sink) {
            (End::Branches(branches, last), _) => (branches, self.written(last, sink)?),
            (End::Value(it), Sink::Variable(name)) => {
                return Ok(Snippet::from(format!("{name} = "))
                    + value(it)?.alone(file)
                    + terminator);
            }
            (End::Value(it @ Some(_)), Sink::Block) => return Ok(value(it)?.text),
            (End::Value(it @ Some(node)), Sink::Nothing) if has_calls(*node) => {
                return Ok(
                    self.idiom.discarded(value(it)?.alone(file), is_call(*node)) + terminator
                );
            }
            _ => return Ok(Snippet::default()),
        };
        let by_lines = file.language.nests_by_indentation();
        let (mut all, gap) = (Snippet::default(), if by_lines { "\n" } else { " " });
        for (test, path) in branches {
            let body = self.written(path, sink)?;
            if body.is_empty()
                && branches.len() == 1
                && let Some(negated) = self.negated(*test)
            {
                return Ok(file.block(Snippet::from("if ") + negated, last));
            }
            let keyword = match (all.is_empty(), by_lines) {
                (true, _) => "if ",
                (false, true) => "\nelif ",
                (false, false) => " else if ",
            };
            all = all + file.block(Snippet::from(keyword) + self.copy(range(*test)), body);
        }
        Ok(if last.is_empty() { all } else { all + gap + file.block("else", last) })
    }

    fn negated(&self, test: Node) -> Option<Snippet> {
        let (home, bare) = (self.callee.home, without_brackets(test));
        let value = |node| home.value(node, self.substitutions);
        let negated = match prefixed(bare) {
            _ if bare.kind().starts_with("let_") => return None,
            Some(("!" | "not", operand)) => value(operand).text,
            _ => value(bare).negated(if home.family == Family::Python { "not " } else { "!" }),
        };
        Some(if home.family == Family::Script { negated.bracketed() } else { negated })
    }

    /// The first statements, and the rest as one expression, where the language has one for it.
    pub fn expression(&self) -> Result<Option<(Snippet, Value)>> {
        let path = self.path(&self.callee.statements);
        if self.file.family == Family::Rust {
            return Ok(Some(match path {
                Some(Path { lead, end }) => {
                    let lead = lead.map(|it| self.copy(it)).unwrap_or_default();
                    (lead, Value::new(self.ended(&end, &Sink::Block)?, Shape::BLOCK))
                }
                None => (Snippet::default(), self.labelled()),
            }));
        }
        let Some(Path { lead, end: End::Branches(branches, last) }) = path else { return Ok(None) };
        let only = |it: &Path<'t>| match it {
            Path { lead: None, end: End::Value(value) } => *value,
            _ => None,
        };
        let ([(test, first)], home) = (&branches[..], self.callee.home) else { return Ok(None) };
        let Some((first, last)) = only(first).zip(only(&last)) else { return Ok(None) };
        let operand =
            |it: Value| if it.shape.is_a_choice() { it.text.bracketed() } else { it.text };
        let test = operand(home.value(*test, self.substitutions));
        let (first, last) = (operand((self.value)(first)?), operand((self.value)(last)?));
        let choice = match home.family {
            Family::Python => first + " if " + test + " else " + last,
            Family::Script => test + " ? " + first + " : " + last,
            _ => return Ok(None),
        };
        Ok(Some((
            lead.map(|it| self.copy(it)).unwrap_or_default(),
            Value::new(choice, Shape::CHOICE),
        )))
    }

    /// A Rust block that each `return` breaks out of.
    fn labelled(&self) -> Value {
        let (Callee { home, function, name, .. }, mut all) =
            (self.callee, self.callee.home.replacements(self.substitutions));
        let keywords = self.callee.exits(Exit::Return).into_iter().filter_map(|it| it.child(0));
        all.extend(keywords.map(|it| (range(it), format!("break '{name}").into())));
        Value::new(
            Snippet::from(format!("'{name}: ")) + home.copy(range(function.body), &all),
            Shape::BLOCK,
        )
    }
}

/// Where the comments start that stand on lines of their own above a statement.
fn first_comment(file: &File, statement: Node) -> TextSize {
    let above = std::iter::successors(statement.prev_sibling(), Node::prev_sibling);
    let comments = above.take_while(|it| it.is_extra() && file.starts_its_line(range(*it).start()));
    range(comments.last().unwrap_or(statement)).start()
}
