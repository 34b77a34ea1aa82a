//! Uses of a member that do not spell its name: its owner is listed, serialised or handed on.
//!
//! These are read from syntax, by the owner's name, so they may be of a namesake.

use std::collections::BTreeSet;

use refactor_text::{TextRange, TextSize, range_of, whole_words};
use tree_sitter::Node;

use super::grammars::{ancestors, descendants};
use super::python::owners;
use crate::{Declaration, Kind, Language};

/// What holds a name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Owner {
    pub name: String,
    pub sort: Sort,
    /// The last name of each base, in its file.
    pub bases: Vec<TextRange>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Module,
    Type,
    Enum,
    /// A class whose fields are the keywords of its constructor.
    Record,
    /// A type whose fields are string keys.
    Dictionary,
    /// The owner of a parameter.
    Function,
    /// A function whose runner supplies each argument by the parameter's name.
    Test,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Indirect {
    /// The names of its data are listed or serialised.
    Fields,
    /// Its members are listed, or found by value.
    Values,
    /// A member is looked up by a computed name.
    Computed,
    /// A name is built that starts as the member's does.
    Prefix,
    /// It is called with keywords from a mapping that is not written there.
    Keywords,
    /// It is handed on as a value, or called with keywords that are written somewhere.
    Passed,
    /// A value is tested for this type at run time.
    Asserted,
}

impl Owner {
    pub fn new(name: &str, sort: Sort) -> Self {
        Self { name: name.to_owned(), sort, bases: Vec::new() }
    }

    /// Takes note of a base, direct or not, that the workspace does not declare.
    pub fn inherit(&mut self, base: &str) {
        self.sort = match base {
            "TypedDict" => Sort::Dictionary,
            "NamedTuple" => Sort::Record,
            _ if base.ends_with("Enum") || base.ends_with("Flag") => Sort::Enum,
            _ => self.sort,
        };
    }

    /// False for a text that has no indirect use of `member`. It spares a parse.
    pub fn may_be_used_in(&self, text: &str, member: &str) -> bool {
        let lead = member.len() - member.trim_start_matches('_').len();
        let prefix = member[lead..].find('_').map(|at| &member[..=lead + at]);
        let is_quoted = |(at, _): (usize, &str)| text[..at].ends_with(['"', '\'']);
        whole_words(text, &self.name).next().is_some()
            || self.sort == Sort::Record && text.contains("asdict")
            || prefix.is_some_and(|it| text.match_indices(it).any(is_quoted))
    }
}

impl Language {
    /// False if the text can do no more with `owner` than hand it on.
    pub fn may_look_into(self, text: &str, owner: &Owner) -> bool {
        self != Self::Python || owner.sort != Sort::Module || owners::may_look_into_a_module(text)
    }

    /// What holds the name that is declared at `at`, in the module of that name.
    pub fn owner(
        self,
        text: &str,
        at: TextSize,
        declaration: Option<&Declaration>,
        module: &str,
    ) -> Option<Owner> {
        if self == Self::Python {
            return owners::owner(text, at, module);
        }
        let Some(parent) = declaration?.parent() else {
            let is_a_module = self.is_script() && super::script::is_a_module(self, text);
            return is_a_module.then(|| Owner::new(module, Sort::Module));
        };
        let is_a_value = !matches!(parent.kind, Kind::Class | Kind::Interface | Kind::Type);
        let sort = if is_a_value && self.is_script() { Sort::Enum } else { Sort::Type };
        Some(Owner::new(&parent.name, sort))
    }

    /// The class whose name stands at `at`.
    pub fn class_at(self, text: &str, at: TextSize) -> Option<Owner> {
        (self == Self::Python).then(|| owners::class_at(text, at)).flatten()
    }

    /// Whether a module can be a value, so that its names are that value's attributes.
    pub fn has_module_values(self) -> bool {
        self == Self::Python || self.is_script()
    }

    /// Whether the file may load a module that no import names.
    pub fn loads_modules(self, text: &str) -> bool {
        const LOADERS: [&str; 5] =
            ["import_module", "__import__", "module_from_spec", "sys.modules", "importorskip"];
        self == Self::Python && LOADERS.iter().any(|it| whole_words(text, it).next().is_some())
    }

    pub fn indirect_uses(
        self,
        text: &str,
        owner: &Owner,
        member: &str,
    ) -> Vec<(TextRange, Indirect)> {
        if self == Self::Python {
            return owners::uses(text, owner, member);
        }
        let is_known = self == Self::Go || self.is_script();
        let Some(tree) = is_known.then(|| crate::grammars::parse(self, text).ok()).flatten() else {
            return Vec::new();
        };
        let search =
            Search { text, owner, member, nodes: descendants(tree.root_node(), |_| false) };
        let mut found = if self == Self::Go { search.assertions() } else { search.in_script() };
        found.sort_by_key(|it| it.0.start());
        found
    }
}

struct Search<'a> {
    text: &'a str,
    owner: &'a Owner,
    member: &'a str,
    nodes: Vec<Node<'a>>,
}

/// The variables of one file that hold the owner's members.
#[derive(Default)]
struct Holders<'a> {
    /// They are the owner, or of its type.
    direct: BTreeSet<&'a str>,
    /// Those too whose type holds it further down.
    all: BTreeSet<&'a str>,
}

impl<'a> Search<'a> {
    fn written(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn field(&self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |it| self.written(it))
    }

    fn owner_names(&self) -> impl Iterator<Item = Node<'a>> {
        let is_one = |it: &Node| it.child_count() == 0 && self.written(*it) == self.owner.name;
        self.nodes.iter().copied().filter(is_one)
    }

    fn assertions(&self) -> Vec<(TextRange, Indirect)> {
        let is_asserted = |name: &Node| {
            let outer = ancestors(*name).find(|it| it.kind() != "qualified_type");
            name.kind() == "type_identifier"
                && outer.is_some_and(|it| {
                    matches!(it.kind(), "type_assertion_expression" | "type_case")
                })
        };
        let found = self.owner_names().filter(is_asserted);
        found.map(|it| (range_of(it.byte_range()), Indirect::Asserted)).collect()
    }

    /// Whether a quoted specifier ends in the owner's name.
    fn is_the_module(&self, specifier: &str) -> bool {
        let path = specifier.trim_matches(['"', '\'', '`', '(', ')']);
        let mut stems = path.rsplit('/').filter_map(|it| it.split('.').next());
        stems.find(|it| *it != "index") == Some(&self.owner.name)
    }

    fn holders(&self) -> Holders<'a> {
        let mut holders = Holders::default();
        match self.owner.sort {
            Sort::Module => {
                for import in self.nodes.iter().filter(|it| it.kind() == "namespace_import") {
                    let statement = ancestors(*import).nth(1);
                    if statement.is_some_and(|it| self.is_the_module(self.field(it, "source"))) {
                        holders.direct.extend(import.named_child(0).map(|it| self.written(it)));
                    }
                }
            }
            Sort::Enum => _ = holders.direct.insert(&self.owner.name),
            _ => self.owner_names().for_each(|name| self.add_typed(name, &mut holders)),
        }
        holders.all.extend(&holders.direct);
        holders
    }

    /// Adds what is declared with a type that holds `name`, or made by `new` of it.
    fn add_typed(&self, name: Node<'a>, holders: &mut Holders<'a>) {
        let parent = name.parent().map_or("", |it| it.kind());
        if name.kind() != "type_identifier" && parent != "new_expression" {
            return;
        }
        let mut outer = ancestors(name).take_while(|it| it.kind() != "statement_block");
        let pattern =
            |it: Node<'a>| it.child_by_field_name("pattern").or(it.child_by_field_name("name"));
        let declares = |it: &Node| {
            ["_parameter", "_declarator", "_definition", "function_declaration"]
                .iter()
                .any(|kind| it.kind().ends_with(kind))
        };
        let Some(declarer) = outer.find(declares) else { return };
        // In `const Badge: FC<Props> = (props) => ..` the type is that of the parameter.
        let parameter = declarer
            .child_by_field_name("value")
            .and_then(|it| it.child_by_field_name("parameters")?.named_child(0));
        let is_direct = matches!(parent, "type_annotation" | "new_expression" | "index_type_query");
        for bound in [declarer].into_iter().chain(parameter).filter_map(pattern) {
            let rest =
                bound.named_children(&mut bound.walk()).find(|it| it.kind() == "rest_pattern");
            let is_taken_out = whole_words(self.written(bound), self.member).next().is_some();
            let variable = match rest {
                Some(rest) => rest.named_child(0).filter(|_| !is_taken_out),
                None => Some(bound),
            };
            holders.all.extend(variable.map(|it| self.written(it)));
            holders.direct.extend(variable.filter(|_| is_direct).map(|it| self.written(it)));
        }
    }

    fn in_script(&self) -> Vec<(TextRange, Indirect)> {
        let holders = self.holders();
        let how = |node: Node| match node.kind() {
            "identifier" | "shorthand_property_identifier"
                if holders.all.contains(self.written(node)) =>
            {
                self.use_of(node, holders.direct.contains(self.written(node)))
            }
            "this" => {
                let class = ancestors(node).find(|it| it.kind().ends_with("class_declaration"));
                class.filter(|it| self.field(*it, "name") == self.owner.name)?;
                self.use_of(node, true)
            }
            "new_expression" if self.field(node, "constructor") == self.owner.name => {
                self.use_of(node, true)
            }
            "subscript_expression" => {
                let index = node.child_by_field_name("index").filter(|it| it.kind() != "string")?;
                let first = std::iter::successors(Some(index), |it| it.named_child(0)).last()?;
                let prefix =
                    Some(self.written(first)).filter(|_| first.kind() == "string_fragment");
                prefix.filter(|it| self.member.starts_with(it)).map(|_| Indirect::Prefix)
            }
            "call_expression" if matches!(self.field(node, "function"), "require" | "import") => {
                let is_it = self.is_the_module(self.field(node, "arguments"));
                (is_it && self.owner.sort == Sort::Module).then_some(Indirect::Passed)
            }
            _ => None,
        };
        self.nodes.iter().filter_map(|it| Some((range_of(it.byte_range()), how(*it)?))).collect()
    }

    /// What is done with a value that holds the members.
    fn use_of(&self, value: Node, is_direct: bool) -> Option<Indirect> {
        let (mut inner, mut is_whole) = (value, is_direct);
        let is_a_value = self.owner.sort != Sort::Type;
        for outer in ancestors(value) {
            let is = |field| outer.child_by_field_name(field) == Some(inner);
            match outer.kind() {
                "parenthesized_expression" | "as_expression" | "non_null_expression" => {}
                "await_expression" => {}
                "call_expression" if is("function") && !is_a_value => {}
                "spread_element" if outer.parent()?.kind() == "jsx_expression" => {
                    let tag = self.field(ancestors(outer).nth(1)?, "name");
                    return tag.starts_with(char::is_lowercase).then_some(Indirect::Fields);
                }
                "spread_element" => {}
                "object" | "array" | "pair" if !is_a_value => is_whole = false,
                "for_in_statement" if is("right") => {
                    let lists_keys = is_whole && self.field(outer, "operator") == "in";
                    return lists_keys.then_some(Indirect::Fields);
                }
                "subscript_expression" if is("object") => {
                    let is_computed = outer.child_by_field_name("index")?.kind() != "string";
                    return (is_a_value && is_computed).then_some(Indirect::Computed);
                }
                "arguments" => {
                    return match self.field(outer.parent()?, "function") {
                        "JSON.stringify" => Some(Indirect::Fields),
                        "Object.keys" | "Object.entries" if is_whole => Some(Indirect::Fields),
                        "Object.values" if is_whole => Some(Indirect::Values),
                        _ => Some(Indirect::Passed),
                    };
                }
                "member_expression" | "namespace_import" | "nested_type_identifier" => return None,
                "export_specifier" | "export_statement" => return None,
                _ => return Some(Indirect::Passed),
            }
            inner = outer;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::Indirect::*;
    use super::*;

    fn uses(language: Language, sort: Sort, text: &str) -> Vec<Indirect> {
        let found = language.indirect_uses(text, &Owner::new("Own", sort), "do_it");
        found
            .into_iter()
            .map(|it| it.1)
            .filter(|it| language == Language::Python || *it != Passed)
            .collect()
    }

    #[test]
    fn in_python() {
        let cases: [(Sort, &str, &[Indirect]); 12] = [
            (
                Sort::Type,
                "Own\nx.__dict__['a']\nx.__dict__.get('b')\nx.__dict__",
                &[Passed, Fields],
            ),
            (Sort::Enum, "class B:\n def f(self, it: Own): self.name, it.name", &[Fields]),
            (Sort::Module, "import Own\nx._fields", &[]),
            (Sort::Function, "Own(1)\nrun(target=Own)", &[Passed]),
            (Sort::Function, "def f(**k): Own(**k)\nOwn(**load())", &[Passed, Keywords]),
            (Sort::Record, "print(asdict(make()))", &[Fields]),
            (Sort::Enum, "a: Own = Own.A\nOwn(1)\nlist(Own)", &[Values, Values]),
            (Sort::Module, "from p import Own as o\no.f()\ngetattr(o, 'f')", &[]),
            (Sort::Module, "import Own\nrun(Own)", &[Passed]),
            (Sort::Module, "def f(Own): return Own", &[]),
            (Sort::Type, "getattr(x, f'do_{y}')\ngetattr(x, 'on_' + y)", &[Prefix]),
            (Sort::Type, "class Own:\n def f(self, n): getattr(self, n)", &[Computed]),
        ];
        for (sort, text, expected) in cases {
            assert_eq!(uses(Language::Python, sort, text), expected, "{text}");
        }
    }

    #[test]
    fn in_scripts() {
        let cases: [(Sort, &str, &[Indirect]); 8] = [
            (Sort::Module, "import * as m from './Own.js'; Object.values(m); m.f();", &[Values]),
            (Sort::Enum, "Own['a']; Own[key]; for (const k in Own) {}", &[Computed, Fields]),
            (Sort::Type, "let a: Own[]; JSON.stringify({ a }); Object.keys(a);", &[Fields]),
            (Sort::Type, "let a: Own; JSON.stringify(a.b);", &[]),
            (Sort::Type, "const A = ({ id, ...r }: Own) => <b {...r} />;", &[Fields]),
            (Sort::Type, "const A = ({ do_it, ...r }: Own) => <b {...r} />;", &[]),
            (Sort::Type, "const A = (p: Own) => <B {...p} />;", &[]),
            (Sort::Type, "x[`do_${y}`]; x['on' + y];", &[Prefix]),
        ];
        for (sort, text, expected) in cases {
            assert_eq!(uses(Language::Tsx, sort, text), expected, "{text}");
        }
    }

    #[test]
    fn in_go() {
        let text = "package p\nvar a Own\nvar _ = b.(q.Own)\n";
        assert_eq!(uses(Language::Go, Sort::Type, text), [Asserted]);
    }

    #[test]
    fn a_parameter_of_a_test_is_a_fixture_unless_a_decorator_supplies_it() {
        let sort = |text: &str| {
            let at = refactor_text::size_of(text.rfind("tmp").unwrap());
            Language::Python.owner(text, at, None, "test_a").unwrap().sort
        };
        assert_eq!(sort("def test_a(tmp): pass"), Sort::Test);
        assert_eq!(sort("@parametrize('tmp', [1])\ndef test_a(tmp): pass"), Sort::Function);
        assert_eq!(sort("def helper(tmp): pass"), Sort::Function);
    }
}
