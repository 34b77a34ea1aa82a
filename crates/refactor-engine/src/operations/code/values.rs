//! Putting one expression in the place of another, with the brackets that it needs there and no more.

use refactor_syntax::code::{
    Form, Shape, descendants, field, has, is_field, member, placeholders, prefixed, projection,
    without_brackets,
};
use refactor_syntax::flow::Family;
use refactor_syntax::tree::{Node, ancestors, children, range};
use refactor_text::{TextRange, is_word_char};

use super::{File, Replacement, Snippet};

#[derive(Clone)]
pub(crate) struct Value {
    pub text: Snippet,
    pub shape: Shape,
    /// The `x` of `&x`, or of a `*x` that is only there for its type. Its members are the same.
    operand: Option<Box<Value>>,
    /// What stands for it with a `!` before it, if that needs none.
    opposite: Option<Box<Value>>,
}

/// A value for the name or the expression at `range`.
#[derive(Clone)]
pub(crate) struct Substitution {
    pub range: TextRange,
    pub form: Form,
    pub value: Value,
}

impl Value {
    pub fn new(text: impl Into<Snippet>, shape: Shape) -> Self {
        Self { text: text.into(), shape, operand: None, opposite: None }
    }

    pub fn name(text: impl Into<Snippet>) -> Self {
        Self::new(text, Shape::PRIMARY)
    }

    /// `&self`, `&mut self` or `*self`.
    pub fn behind(self, operator: &str) -> Self {
        let text = Snippet::from(operator) + self.tight();
        Self { text, shape: Shape::PREFIXED, operand: Some(self.into()), opposite: None }
    }

    pub fn negated(self, operator: &str) -> Snippet {
        self.opposite.clone().map_or_else(|| Snippet::from(operator) + self.tight(), |it| it.text)
    }

    /// As the operand of a prefix operator.
    pub fn tight(&self) -> Snippet {
        if self.shape.is_tight() { self.text.clone() } else { self.text.clone().bracketed() }
    }

    /// As the whole value of a variable or a `return`.
    pub fn alone(self, file: &File) -> Snippet {
        if self.shape.is_loose(file.family) { self.text.bracketed() } else { self.text }
    }

    fn is_borrow(&self) -> bool {
        self.operand.is_some() && self.text.to_string().starts_with('&')
    }

    fn identifier(&self) -> Option<String> {
        let text = self.text.to_string();
        let is_one = text.chars().all(is_word_char) && !matches!(&*text, "true" | "false");
        (is_one && !text.starts_with(|it: char| it.is_ascii_digit())).then_some(text)
    }
}

impl File {
    /// The expression `node`, with these substitutions made.
    pub fn value(&self, node: Node, substitutions: &[Substitution]) -> Value {
        let bare = without_brackets(node);
        // Brackets stay where they hold comments, or Python's line breaks.
        let holds_more = self.language.nests_by_indentation() && self.text(node).contains('\n')
            || node.named_child_count() > 1;
        let node = if holds_more { node } else { bare };
        let inside = substitutions.iter().filter(|it| range(node).contains_range(it.range));
        let inside: Vec<_> = inside.cloned().collect();
        if let Some(whole) = inside.iter().find(|it| it.range == range(node)) {
            return whole.value.clone();
        }
        let mut simplified = inside.iter().map(|it| self.simplified(it));
        if let Some(whole) = simplified.find(|it| it.range == range(node)) {
            return whole.value;
        }
        let borrowed =
            prefixed(node).filter(|it| it.0 == "&" && !self.text(node).starts_with("&raw"));
        let mut replacements = self.replacements(&inside);
        let text = self.copy(range(node), &replacements);
        let has_only_booleans = matches!(self.family, Family::Rust | Family::Go);
        let opposite = match (self.opposite(node), prefixed(node)) {
            (Some((at, other)), _) => {
                replacements.push((at, other.into()));
                Some(Value::new(self.copy(range(node), &replacements), self.shape(node)))
            }
            (_, Some(("!", operand))) if has_only_booleans => Some(self.value(operand, &inside)),
            _ => None,
        };
        Value {
            text,
            opposite: opposite.map(Box::new),
            shape: self.shape(node),
            operand: borrowed.map(|it| self.value(it.1, &inside).into()),
        }
    }

    /// With `&x` for `p`, `*p` is `x` and `p.a` is `x.a`. With `a == b`, `!p` is `a != b`.
    fn simplified(&self, substitution: &Substitution) -> Substitution {
        let (Substitution { range: at, form, value }, mut result) =
            (substitution, substitution.clone());
        let place = self.node(*at);
        let negation = place.parent().filter(|it| matches!(prefixed(*it), Some(("!" | "not", _))));
        if let Some((negation, opposite)) = negation.zip(value.opposite.clone()) {
            return Substitution { range: range(negation), form: Form::Plain, value: *opposite };
        }
        let Some(operand) = &value.operand else { return result };
        let parent = place.parent().filter(|_| *form == Form::Plain);
        // `(&v).into_iter()` is not `v.into_iter()`.
        let converts = parent.and_then(member).is_some_and(|it| self.text(it.1).contains("into"));
        let is_formatted = *form == Form::Placeholder
            || self.macro_around(place).and_then(|it| self.format_string(it)).is_some_and(|it| {
                it.end_byte() < place.start_byte() && !self.text(it).contains(":p}")
            });
        let is_undone = |it: &Node| {
            prefixed(*it).is_some_and(|it| it.0 == if value.is_borrow() { "*" } else { "&" })
        };
        match parent.filter(is_undone) {
            Some(undone) => (result.range, result.value) = (range(undone), (**operand).clone()),
            None if is_formatted
                || parent.is_some() && projection(place).is_some() && !converts =>
            {
                result.value = (**operand).clone();
            }
            None => {}
        }
        result
    }

    pub fn replacements(&self, substitutions: &[Substitution]) -> Vec<Replacement> {
        let mut all = Vec::new();
        let mut ordered: Vec<_> = substitutions.iter().map(|it| self.simplified(it)).collect();
        ordered.sort_by_key(|it| it.range.start());
        for Substitution { range: at, form, value } in ordered {
            let (place, old) = (self.node(at), &self.source.text[at]);
            match form {
                _ if form != Form::Plain && value.identifier().is_some_and(|it| it == old) => {
                    all.push((at, value.text));
                }
                Form::Shorthand if is_declared_as_shorthand(place) => {
                    let whole = place.parent().map_or(at, range);
                    let marks = self.copy(TextRange::new(whole.start(), at.start()), &[]);
                    all.push((whole, Snippet::from(old) + ": " + marks + value.text));
                }
                Form::Shorthand => all.push((at, Snippet::from(old) + ": " + value.alone(self))),
                Form::Token => all.push((at, value.tight())),
                Form::Placeholder => self.fill_placeholder(at, value, &mut all),
                Form::Plain => all.push(self.replacement(place, value)),
            }
        }
        all
    }

    fn replacement(&self, mut place: Node, value: Value) -> Replacement {
        // Brackets that only the old expression needed go with it.
        while let Some(brackets) = place.parent().filter(|it| {
            without_brackets(*it) != *it
                && it.named_child_count() == 1
                && !self.source.text[..it.start_byte()].ends_with(is_word_char)
                && !self.is_bracketed_by_rule(*it)
                && !self.needs_brackets(value.shape, *it)
        }) {
            place = brackets;
        }
        let key =
            place.parent().filter(|it| self.has_shorthand(*it) && is_field(place, &["value"]));
        if let Some(pair) =
            key.filter(|it| it.child(0).map(|it| self.text(it).to_owned()) == value.identifier())
        {
            return (range(pair), value.text);
        }
        let mut text = value.text;
        if self.needs_brackets(value.shape, place) {
            text = text.bracketed();
        }
        // Before Python 3.12, a placeholder cannot hold its string's own quotes.
        let string =
            ancestors(place).find(|it| it.kind() == "interpolation").and_then(|it| it.parent());
        let quote = string
            .filter(|it| !self.text(*it).ends_with("\"\"\""))
            .and_then(|it| self.text(it).chars().last());
        if let Some(quote) = quote {
            let other = if quote == '"' { "'" } else { "\"" };
            if !text.to_string().contains(other) {
                text = text.replacing(quote, other);
            }
        }
        (range(place), text)
    }

    /// `{name}` becomes `{other}`, or `{}` with one more argument.
    fn fill_placeholder(&self, at: TextRange, value: Value, all: &mut Vec<Replacement>) {
        let node = self.node(at);
        let mut around = [node].into_iter().chain(ancestors(node));
        let Some(string) = around.find(|it| it.kind().ends_with("string_literal")) else { return };
        if value.identifier().is_some() {
            return all.push((at, value.text));
        }
        let (text, others) =
            (&self.source.text, placeholders(self.text(string), string.start_byte()));
        let arguments = string.parent().map(children).unwrap_or_default();
        let arguments: Vec<_> = arguments.into_iter().skip_while(|it| *it != string).collect();
        let is_numbered = |it: &TextRange| text[*it].starts_with(|it: char| it.is_ascii_digit());
        let is_simple = !self.text(string).contains(".*")
            && others.iter().all(|it| !it.is_width && !is_numbered(&it.range));
        let earlier = others.iter().filter(|it| it.range.is_empty() && it.range.end() < at.start());
        match arguments.get(earlier.count()).filter(|_| is_simple) {
            Some(before) => {
                all.push((at, Snippet::default()));
                all.push((
                    TextRange::empty(range(*before).end()),
                    Snippet::from(", ") + value.text,
                ));
            }
            None => {
                let is_first = !others
                    .iter()
                    .any(|it| it.range.end() < at.start() && text[it.range] == text[at]);
                let end = arguments.last().map_or(at, |it| range(*it)).end();
                let named = Snippet::from(format!(", {} = ", &text[at])) + value.text;
                all.push((at, text[at].into()));
                all.extend(is_first.then_some((TextRange::empty(end), named)));
            }
        }
    }

    /// Whether the statement around them demands these brackets, as TypeScript's `if` does.
    pub fn is_bracketed_by_rule(&self, brackets: Node) -> bool {
        self.family == Family::Script
            && brackets.parent().is_some_and(|it| {
                it.kind().ends_with("_statement") && (field(it, "body").is_some() || has(it, "if"))
            })
    }

    fn has_shorthand(&self, pair: Node) -> bool {
        matches!(pair.kind(), "field_initializer" | "pair")
            && !self.language.nests_by_indentation()
            && descendants(pair).nth(1).is_some_and(|it| it.kind().ends_with("identifier"))
    }
}

/// Rust's `Point { ref x }`.
fn is_declared_as_shorthand(name: Node) -> bool {
    name.parent().is_some_and(|it| it.kind() == "field_pattern")
}
