//! What `extract` and `inline` share: files as trees, text that remembers where it came from, and
//! what a language adds to both.

mod snippet;
mod values;

use std::sync::Arc;

use refactor_syntax::code::{
    Access, Anchor, Assignment, Function, Parsed, descendants, field, has, is_call, is_function,
    own_nodes, prefixed, projection,
};
use refactor_syntax::tree::{Node, ancestors, range};
use refactor_text::{TextRange, TextSize, line_start};
pub(crate) use snippet::{Replacement, Rewriting, Snippet};
pub(crate) use values::{Substitution, Value};

use super::extract::Selection;
use crate::api::{Error, ErrorKind, Result, Text};
use crate::semantics::{Language, Session, only_by_action};
use crate::workspace::{Plan, Source, View};

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub session: &'a Session<'a>,
    pub view: &'a View,
    pub language: &'a dyn Language,
    pub idiom: &'a dyn Idiom,
}

impl Context<'_> {
    /// What the server shows of the token at `offset`. Empty if nothing.
    pub fn hover(&self, file: &File, offset: TextSize) -> Result<String> {
        let at = [file.source.location(offset)];
        Ok(self
            .session
            .hovers_at(self.language, self.view, &at)?
            .pop()
            .flatten()
            .unwrap_or_default())
    }

    /// The same for the last `word` that some replacements write, if they were made.
    pub fn hover_after(
        &self,
        file: &File,
        replacements: Vec<Replacement>,
        word: &str,
    ) -> Result<String> {
        let plan = Rewriting::of(file, replacements).finish(self)?;
        let (view, changed) = (plan.applied_to(self.view), plan.change_to(&file.source.path));
        let after = changed.and_then(|it| it.after.as_ref());
        let at = after.and_then(|it| {
            Some(it.location(refactor_text::whole_words(&it.text, word).last()?.start()))
        });
        let hovers = self.session.hovers_at(self.language, &view, at.as_slice());
        Ok(hovers?.pop().flatten().unwrap_or_default())
    }
}

/// A variable to declare.
pub(crate) struct Declared {
    pub name: Snippet,
    pub written_type: Option<Snippet>,
    pub value: Option<Snippet>,
    pub is_mutable: bool,
}

/// How an expression becomes a variable.
pub(crate) struct Extracted<'t> {
    /// The expression, with what must go along.
    pub node: Node<'t>,
    /// A whole statement, less its terminator.
    pub declaration: Snippet,
    /// What stands in the expression's place.
    pub usage: Value,
}

/// How one language writes what is extracted and inlined.
pub(crate) trait Idiom {
    /// Without a terminator.
    fn declaration(&self, variable: Declared) -> Snippet;

    /// A statement that evaluates `value` for its effects, without a terminator.
    fn discarded(&self, value: Snippet, _is_a_call: bool) -> Snippet {
        value
    }

    /// The value of a function that returns none.
    fn nothing(&self) -> &'static str;

    fn variable<'t>(
        &self,
        _context: &Context,
        file: &'t File,
        node: Node<'t>,
        name: &str,
    ) -> Result<Extracted<'t>> {
        Ok(file.plain_variable(self, node, name))
    }

    fn function(&self, context: &Context, selection: &Selection, name: &str) -> Result<Plan>;

    /// `value`, a copy of `node`, so that it has the type `written` without being told.
    fn typed(
        &self,
        _context: &Context,
        value: Value,
        _node: (&File, Node),
        _written: (&File, Node),
    ) -> Result<Value> {
        Ok(value)
    }

    /// What a method's body sees of `base`, which stands before the dot of a call. `None` if that
    /// is a class, and the first argument is the receiver.
    fn receiver(
        &self,
        _context: &Context,
        _method: (&File, &Function),
        (file, base): (&File, Node),
    ) -> Result<Option<Value>> {
        Ok(Some(file.value(base, &[])))
    }

    /// Whether the argument may have a value for which its parameter's default stands in.
    fn may_count_as_absent(&self, _context: &Context, _file: &File, _node: Node) -> Result<bool> {
        Ok(false)
    }

    /// Whether its value is one that an `async` function would wait for, if it returned it. `None`
    /// if that is not known.
    fn is_pending(&self, _context: &Context, _file: &File, _node: Node) -> Result<Option<bool>> {
        Ok(Some(false))
    }

    /// What else in a function's code must be spelled otherwise at `place`.
    fn respellings(&self, _home: (&File, Node), _place: (&File, Node)) -> Vec<Substitution> {
        Vec::new()
    }

    /// Whether the variables of a body can live on to the end of the caller's block.
    fn may_outlive(&self, _context: &Context, _home: &File, _names: &[TextRange]) -> Result<bool> {
        Ok(true)
    }

    /// Takes out of the result what the types around it make needless.
    fn tidy(&self, _context: &Context, _plan: &Plan) -> Result<Rewriting> {
        Ok(Rewriting::default())
    }
}

pub(crate) struct File {
    pub source: Arc<Source>,
    parsed: Parsed,
}

impl std::ops::Deref for File {
    type Target = Parsed;

    fn deref(&self) -> &Parsed {
        &self.parsed
    }
}

impl File {
    pub fn of(source: &Arc<Source>) -> Result<Self> {
        source.require_text()?;
        let parsed = source.language.map(|it| Parsed::of(it, &source.text)).transpose();
        let parsed = parsed.map_err(|it| source.past_limit(it))?.flatten();
        Ok(Self { source: source.clone(), parsed: parsed.ok_or_else(|| only_by_action(source))? })
    }

    pub fn refusal(
        &self,
        at: Node,
        problem: impl std::fmt::Display,
        hint: impl Into<Text>,
    ) -> Error {
        let start = range(at).start();
        let message = format!("at {}, {problem}", self.source.place(start));
        Error::new(ErrorKind::Unsupported, message, hint).at([self.source.site(start)])
    }

    /// A name in `code` that means something else in another class, as Python's `__name` does.
    pub fn mangled<'t>(&self, code: Node<'t>) -> Option<Node<'t>> {
        let is_mangled =
            |it: &Node| it.kind() == "identifier" && self.language.mangles(self.text(*it));
        descendants(code).find(is_mangled).filter(|_| self.class_around(code).is_some())
    }

    /// Whether it, or a part of it, is assigned to or has its address taken.
    pub fn may_change(&self, node: Node) -> bool {
        let whole = std::iter::successors(Some(node), |it| projection(*it)).last().unwrap_or(node);
        let is_lent = |it: Node| {
            prefixed(it).is_some_and(|it| it.0.starts_with('&'))
                && (!self.family.has_ownership() || has(it, "mutable_specifier"))
        };
        self.access(whole) != Access::Read || whole.parent().is_some_and(is_lent)
    }

    /// Whether its value may have a state, which a copy of its text would not share.
    pub fn holds_an_object(&self, variable: Assignment) -> bool {
        let makes_one = |it: Node| is_call(it) || it.kind() == "composite_literal";
        !variable.node.kind().starts_with("const_")
            && !is_function(variable.value)
            && own_nodes(variable.value).any(makes_one)
    }

    /// Refuses code whose own text is printed, as in Python's `f"{width=}"`.
    pub fn require_unquoted(&self, node: Node) -> Result<()> {
        match ancestors(node).any(|it| it.kind() == "interpolation" && has(it, "=")) {
            true => Err(self.refusal(
                node,
                "the string shows this code as it is written",
                "first write the label out",
            )),
            false => Ok(()),
        }
    }

    pub fn class_around(&self, node: Node) -> Option<&str> {
        let class = ancestors(node).find(|it| it.kind() == "class_definition")?;
        Some(self.text(field(class, "name")?))
    }

    pub fn starts_its_line(&self, offset: TextSize) -> bool {
        let text = &self.source.text;
        text[TextRange::new(line_start(text, offset), offset)].trim().is_empty()
    }

    /// `body` as the block of a statement or a function whose first line is `head`.
    pub fn block(&self, head: impl Into<Snippet>, body: Snippet) -> Snippet {
        let (head, unit) = (head.into(), self.indentation_unit());
        let inside = |body: Snippet| (Snippet::from("\n") + body).indented(unit);
        match (self.language.nests_by_indentation(), body.is_empty()) {
            (true, true) => head + ":" + inside("pass".into()),
            (true, false) => head + ":" + inside(body),
            (false, true) => head + " {}",
            (false, false) if head.is_empty() => head + "{" + inside(body) + "\n}",
            (false, false) => head + " {" + inside(body) + "\n}",
        }
    }

    /// Puts `lead` before the anchor's statement, in which `changes` are made.
    pub fn lead_into(
        &self,
        anchor: Anchor,
        lead: Snippet,
        mut changes: Vec<Replacement>,
    ) -> Result<Vec<Replacement>> {
        let mut statement = anchor.statement;
        if anchor.needs_block {
            let old = self.copy(range(statement), &changes);
            let is_a_value = statement.parent().is_some_and(|it| it.kind() == "arrow_function");
            let last =
                if is_a_value { Snippet::from("return ") + old + self.terminator() } else { old };
            let comma = statement.next_sibling().filter(|it| it.kind() == ",");
            let whole = comma.map_or(range(statement), |it| range(statement).cover(range(it)));
            return Ok(vec![(whole, self.block("", Snippet::lines([lead, last])))]);
        }
        while let Some(attribute) =
            statement.prev_named_sibling().filter(|it| it.kind() == "attribute_item")
        {
            statement = attribute;
        }
        let start = range(statement).start();
        if !self.starts_its_line(start) && self.language.nests_by_indentation() {
            let hint = "first give the statement a line of its own";
            return Err(self.refusal(statement, "no statement can be put before this one", hint));
        }
        changes.insert(0, (TextRange::empty(start), lead + "\n"));
        Ok(changes)
    }

    pub fn plain_variable<'t>(
        &'t self,
        idiom: &(impl Idiom + ?Sized),
        node: Node<'t>,
        name: &str,
    ) -> Extracted<'t> {
        let value = Some(self.value(node, &[]).alone(self));
        let variable = Declared { name: name.into(), written_type: None, value, is_mutable: false };
        Extracted { node, declaration: idiom.declaration(variable), usage: Value::name(name) }
    }
}
