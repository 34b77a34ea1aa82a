//! What a language tells the shared planner: how its functions are read, and how they are written.

use refactor_syntax::tree::{self, Node};
use refactor_syntax::{Language, NameRole};
use refactor_text::{Piece, TextRange, TextSize, is_word_char, range_of, size_of};

use super::asked::{Described, Notation, input};
use super::awaits::Coroutines;
use super::members::Members;
use super::syntax::{Class, File, Form, Function, Use, descendants, field};
use crate::api::Result;

/// The facts that are plain data. Kinds are those of the language's tree-sitter grammar.
pub(crate) struct Rules {
    pub language: Language,
    pub has_keywords: bool,
    pub has_defaults: bool,
    /// Whether `{ a }` is short for `{ a: a }`.
    pub has_shorthand: bool,
    pub requires_types: bool,
    /// Whether a call fails when it runs unless each written argument has one parameter.
    pub rejects_unfit_calls: bool,
    /// Whether assigning to a name declares it anew for the server.
    pub declares_by_assignment: bool,
    /// What a call passes to leave out an argument before others.
    pub omitted: Option<&'static str>,
    /// What stands between the parameters and the return type.
    pub arrow: &'static str,
    /// The text before and after a type, and an expression, that makes a whole file of it.
    pub around_type: [&'static str; 2],
    pub around_value: [&'static str; 2],
    pub literals: &'static [&'static str],
    /// The kind of `a.b`, and the field of its `a`.
    pub member: [&'static str; 2],
    pub calls: &'static [&'static str],
}

/// One parameter, to be written.
pub(crate) struct Parts {
    pub head: Vec<Piece>,
    pub written_type: Option<Vec<Piece>>,
    pub default: Option<Vec<Piece>>,
    pub has_body: bool,
}

/// A parameter as it is written, for a wrapper or as a bundle's field.
pub(crate) struct Field<'a> {
    pub name: String,
    pub written_type: Option<&'a str>,
    pub default: Option<(&'a str, Form)>,
    pub is_optional: bool,
}

pub(crate) trait Grammar: Sync {
    fn rules(&self) -> &'static Rules;

    // Reading.

    /// The function that `name` declares.
    fn function(&self, file: &File, name: Node) -> Option<Function>;

    /// The class that `name` declares, or whose constructor it declares.
    fn class(&self, _file: &File, _name: Node) -> Option<Class> {
        None
    }

    /// What is done with a function where `name` stands for it.
    fn usage(&self, file: &File, name: Node) -> Use;

    /// Whether `name` stands where a function's name would make no sense, as in `name[0]`.
    fn is_data(&self, _file: &File, _name: Node) -> bool {
        false
    }

    /// The code around `name`, if that stands in a string as an example to be run.
    fn example(&self, _file: &File, _name: TextRange) -> Option<TextRange> {
        None
    }

    /// What is done with a class. A `Call` runs its constructor.
    fn class_usage(&self, file: &File, name: Node) -> Use {
        self.usage(file, name)
    }

    /// Whether the variable `name` is given a value there, or must be a variable for another reason.
    fn is_assigned(&self, name: Node) -> bool;

    /// Whether the decorator `name` only hands its arguments on.
    fn forwards(&self, _file: &File, _name: Node) -> bool {
        false
    }

    /// Where a line of a function's docs names the parameter that it starts to describe.
    fn documented(&self, _line: &str) -> Option<TextRange> {
        None
    }

    /// Whether a line of the docs goes on with the description that `first` starts.
    fn continues(&self, _first: &str, _line: &str) -> bool {
        false
    }

    /// `None` for a language without `async`.
    fn coroutines(&self) -> Option<&'static dyn Coroutines> {
        None
    }

    fn members(&self) -> &'static dyn Members;

    // Writing.

    fn parameter(&self, file: &File, parts: Parts) -> Vec<Piece>;

    /// A statement that declares a variable.
    fn variable(
        &self,
        name: Vec<Piece>,
        written_type: Option<&str>,
        value: Vec<Piece>,
        is_assigned: bool,
    ) -> Vec<Piece>;

    /// Whether a literal in place of a variable of this type is of that type still.
    fn keeps_type(&self, _literal: &str, _written_type: Option<&str>) -> bool {
        true
    }

    /// What goes before and after a call to make it a function of `parameters`.
    fn wrapper(&self, parameters: &[Field], returns: Option<&str>) -> [String; 2];

    /// The declaration of a bundle's type, with the names that it needs imported. It is empty where
    /// the file has no types. An `Err` says why there can be none.
    fn record_type(
        &self,
        file: &File,
        name: &str,
        fields: &[Field],
    ) -> Result<(String, Vec<&'static str>), &'static str>;

    /// A value of that type, from each field's name and value. `None` is a variable of that name.
    fn record(
        &self,
        written_type: Vec<Piece>,
        fields: Vec<(String, Option<Vec<Piece>>)>,
    ) -> Vec<Piece>;

    /// What a parameter is called as a field of the type `record`.
    fn field_name(&self, _record: &str, parameter: &str) -> String {
        parameter.to_owned()
    }

    /// Whether the type gives a field its default. If not, the body takes the bundle apart.
    fn fields_have_defaults(&self) -> bool {
        true
    }

    /// The package's name, if `file` reaches what `declarer` declares only through it.
    fn qualifier(&self, _file: &File, _declarer: &File) -> Option<String> {
        None
    }
}

impl Rules {
    pub fn form(&self, node: Node) -> Form {
        let is_plain = |it: Node| !tree::is_name(it.kind());
        let mut root = node;
        while let Some(inner) =
            field(root, self.member[1]).filter(|_| root.kind() == self.member[0])
        {
            root = inner;
        }
        match () {
            () if descendants(node).any(|it| self.calls.contains(&it.kind())) => Form::Calls,
            () if self.literals.contains(&node.kind()) && descendants(node).all(is_plain) => {
                Form::Literal
            }
            () if matches!(root.kind(), "identifier" | "this") => Form::Path,
            () => Form::Other,
        }
    }

    fn fragment(&self, text: &str, [before, after]: [&str; 2]) -> Result<Fragment, String> {
        let text = text.trim();
        // `$` is no name in every language, and `_` is as long.
        let whole = format!("{before}{}{after}", text.replace('$', "_"));
        let (start, end) = (before.len(), before.len() + text.len());
        let tree = tree::parse(self.language, &whole).map_err(|it| it.to_string())?;
        let root = tree.as_ref().map(|it| it.root_node()).filter(|it| !it.has_error());
        let node = root.and_then(|it| it.named_descendant_for_byte_range(start, end));
        let node = node.filter(|it| it.byte_range() == (start..end) && !text.is_empty());
        let node = node.ok_or_else(|| format!("it does not parse as {}", self.language.name()))?;
        let names = tree::names_in(self.language, &whole, &[range_of(start..end)]);
        let names = names.map_err(|it| it.to_string())?.unwrap_or_default();
        let names = names.into_iter().map(|(range, role)| (range - size_of(start), role));
        let (bound, names): (Vec<_>, Vec<_>) = names.partition(|it| it.1 == NameRole::Local);
        let is_free = |it: &TextRange| bound.iter().all(|own| text[own.0] != text[*it]);
        let names = names.iter().filter(|it| it.1 == NameRole::Use).map(|it| it.0).filter(is_free);
        let (form, is_term) =
            (self.form(node), [self.calls[0], self.member[0]].contains(&node.kind()));
        Ok(Fragment { names: names.collect(), text: text.to_owned(), form, is_term })
    }
}

/// A type or an expression from a flag.
#[derive(Clone)]
pub(crate) struct Fragment {
    pub text: String,
    /// The names that are looked up, and each `$`.
    pub names: Vec<TextRange>,
    pub form: Form,
    /// Whether it is a call or a member, which no operator beside it could take apart.
    pub is_term: bool,
}

impl Fragment {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|it| &self.text[*it])
    }

    /// Whether the `$` at `hole` is a whole argument or element, so that nothing binds tighter.
    pub fn is_delimited(&self, hole: TextRange) -> bool {
        let before = self.text[TextRange::up_to(hole.start())].trim_end();
        let after = self.text[TextRange::new(hole.end(), TextSize::of(&self.text))].trim_start();
        (before.is_empty() || before.ends_with(['(', '[', '{', ',']))
            && (after.is_empty() || after.starts_with([')', ']', '}', ',']))
    }
}

impl Notation for Rules {
    type Fragment = Fragment;

    fn parameter(&self, text: &str) -> Result<Described<Fragment>, String> {
        let (name, rest) = text.split_at(text.find([':', '=']).unwrap_or(text.len()));
        let (written_type, value) = match rest.split_at_checked(1) {
            Some((":", rest)) => {
                // A type may have a `=` of its own, as in `() => void`.
                let mut splits =
                    rest.match_indices('=').map(|(at, _)| (&rest[..at], &rest[at + 1..]));
                match splits.find(|it| !it.1.starts_with('>') && self.written_type(it.0).is_ok()) {
                    Some((written_type, value)) => (Some(written_type), Some(value)),
                    None => (Some(rest), None),
                }
            }
            _ if self.requires_types => return Err("it has no type".into()),
            rest => (None, rest.map(|it| it.1)),
        };
        Ok(Described {
            name: name.trim().to_owned(),
            is_mutable: false,
            written_type: written_type.map(|it| self.written_type(it)).transpose()?,
            value: value.map(|it| self.value(it)).transpose()?,
        })
    }

    fn written_type(&self, text: &str) -> Result<Fragment, String> {
        match text.trim() {
            "()" => Ok(Fragment {
                text: String::new(),
                names: Vec::new(),
                form: Form::Other,
                is_term: false,
            }),
            text => self.fragment(text, self.around_type),
        }
    }

    fn value(&self, text: &str) -> Result<Fragment, String> {
        self.fragment(text, self.around_value)
    }

    fn name<'a>(&self, given: &'a str) -> Result<&'a str> {
        let is_word = given.chars().all(|it| is_word_char(it) || it == '$');
        match self.value(given) {
            Ok(it) if is_word && it.names.len() == 1 => Ok(given),
            _ => Err(input(format!("`{given}` is not an identifier"), "give the name alone")),
        }
    }

    fn has_hole(&self, value: &Fragment) -> bool {
        value.names().any(|it| it == "$")
    }
}
