//! Every place where a name stands as a whole word in a language other than Rust, and what it is there.

mod exposure;
mod grammars;
mod imports;
mod indirect;
mod inheritance;
mod python;
mod removal;
mod script;

use std::collections::BTreeMap;
use std::path::Path;

use refactor_text::{TextRange, is_word_char, range_of, whole_words};

pub use self::imports::IdleImport;
pub use self::indirect::{Indirect, Owner, Sort};
pub use self::inheritance::Inheritance;
pub use self::python::probes::{Probe, Probes};
pub(crate) use self::removal::presumes_pure;
pub use self::removal::{Hazard, Removal};
use crate::normalized::Normalized;
use crate::{Kind, Language, PastLimit};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    /// An identifier that is looked up in a scope, or declared.
    Name,
    /// After a dot or an arrow.
    Member,
    /// The name of an argument, or of a property where it is declared or given a value.
    Key,
    /// `{ x }` as a value: it reads a variable into a property.
    Shorthand,
    /// `{ x }` as a pattern: it reads a property into a variable.
    Pattern,
    /// A string that exports the name of its own module.
    Export,
    /// A string that is read as code when the program or its tests run.
    Dynamic,
    /// A string that picks a member, which a server may know.
    Lookup,
    /// Part of a longer name that the language or its tools make from this one.
    Derived,
    /// In a file that holds such code, but that no server reads.
    Foreign,
    /// A string that a server may know to be a name.
    Text,
    Prose,
}

impl Usage {
    /// Whether it is an identifier.
    pub fn is_code(self) -> bool {
        matches!(self, Self::Name | Self::Member | Self::Key | Self::Shorthand | Self::Pattern)
    }
}

/// What a mention declares, where the outline does not say.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Plain,
    /// Another name for something that is imported.
    Alias,
    /// A parameter that a call can name.
    Parameter,
    /// The name of an argument, which a parameter of another name may collect.
    Argument,
    Package,
    /// A member that any type has which declares that name, with nothing to link the two.
    Shape,
    /// A property that a value may lack.
    Optional,
    /// It is looked up on a value that no import gives.
    Attribute,
    /// A string that is a dictionary's key.
    Entry,
    /// The name that an import or a re-export asks a module for.
    Import,
    /// A key that its literal gets from another type: after a spread, or by `keyof`.
    Borrowed,
    /// A type that is a field without a name.
    Embedded,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mention {
    pub range: TextRange,
    pub usage: Usage,
    pub role: Role,
}

/// What is known of the words that start at these offsets. Any other is prose.
type Usages = BTreeMap<usize, (Usage, Role)>;

impl Mention {
    /// For a language with no parser, every word may be a name.
    pub fn all(language: Option<Language>, text: &str, name: &str) -> Result<Vec<Self>, PastLimit> {
        use Language::*;
        let normalized = Normalized::of(text);
        let words: Vec<_> = whole_words(&normalized.text, name).collect();
        let derived = language.map(|it| it.derived(&normalized.text, name)).unwrap_or_default();
        let language = language.filter(|_| !words.is_empty());
        // This also refuses input that is past the parsers' limits.
        language.map(|it| it.errors(text)).transpose()?;
        let usages = match language {
            Some(Python) => Some(python::usages(&normalized.text, name, &words)),
            Some(it @ (TypeScript | TypeScriptDeclarations | Tsx | JavaScript)) => {
                script::usages(it, &normalized.text, name)
            }
            Some(it @ (Go | C | Cpp | Java | Shell)) => {
                Some(grammars::usages(it, &normalized.text, &words)?)
            }
            _ => None,
        };
        let known = |word: TextRange| match &usages {
            Some(all) => *all.get(&word.start().into()).unwrap_or(&(Usage::Prose, Role::Plain)),
            None => (Usage::Name, Role::Plain),
        };
        let mention = |word, (usage, role)| Self { range: normalized.original(word), usage, role };
        let mut all: Vec<_> = words.into_iter().map(|word| mention(word, known(word))).collect();
        all.extend(derived.into_iter().map(|it| mention(it, (Usage::Derived, Role::Plain))));
        all.sort_by_key(|it| it.range.start());
        Ok(all)
    }
}

impl Mention {
    /// Where `name` follows a dot inside `{{ .. }}` or `{% .. %}`.
    pub fn in_template(text: &str, name: &str) -> Vec<Self> {
        let (mut read, mut is_open) = (0, false);
        let is_in_a_tag = |word: &TextRange| {
            let before = &text[read..word.start().into()];
            let last = |marks: [&str; 2]| marks.iter().filter_map(|it| before.rfind(it)).max();
            let (opened, closed) = (last(["{{", "{%"]), last(["}}", "%}"]));
            is_open = opened > closed || is_open && closed.is_none();
            read = word.start().into();
            is_open && before.ends_with('.')
        };
        let words = whole_words(text, name).filter(is_in_a_tag);
        words.map(|range| Self { range, usage: Usage::Foreign, role: Role::Attribute }).collect()
    }
}

impl Language {
    /// Code that makes a server resolve the words of `name` that it would not by itself.
    pub fn probes(self, text: &str, name: &str) -> Probes {
        if self == Self::Python { python::probes::probes(text, name) } else { Probes::default() }
    }

    /// For a derived name in a Go example: the type whose method it names, or nothing for an item.
    pub fn example_owner(self, text: &str, word: TextRange) -> Option<&str> {
        let before = &text[..word.start().into()];
        let head = &before[before.trim_end_matches(is_word_char).len()..];
        Some(head.strip_prefix("Example").filter(|_| self == Self::Go)?.trim_end_matches('_'))
    }

    /// Where `name` is part of `_Class__private`, or of `ExampleType_Method`.
    pub fn derived(self, text: &str, name: &str) -> Vec<TextRange> {
        let is_derived = |start: &usize| {
            let (before, after) = (&text[..*start], &text[start + name.len()..]);
            let lead = before.trim_end_matches(is_word_char);
            let head = &before[lead.len()..];
            let tail = &after[..after.len() - after.trim_start_matches(is_word_char).len()];
            match self {
                Self::Python if self.mangles(name) => {
                    tail.is_empty() && head.starts_with('_') && head.contains(char::is_alphabetic)
                }
                Self::Python => head == "_" && self.mangles(tail),
                Self::Go => {
                    let owner = head.strip_prefix("Example").filter(|_| lead.ends_with("func "));
                    owner.is_some_and(|it| it.is_empty() || it.len() > 1 && it.ends_with('_'))
                        && name.starts_with(char::is_uppercase)
                        && (tail.is_empty() || tail.starts_with('_'))
                }
                _ => false,
            }
        };
        let starts = text.match_indices(name).map(|(start, _)| start).filter(is_derived);
        starts.map(|start| range_of(start..start + name.len())).collect()
    }

    /// Whether this name, written inside a class, stands for another one.
    pub fn mangles(self, name: &str) -> bool {
        self == Self::Python && name.starts_with("__") && !name.ends_with("__")
    }

    /// Whether other files see what this one declares, in a language where files include each other.
    pub fn is_header(self, path: &Path) -> bool {
        !path.extension().is_some_and(|it| it.as_encoded_bytes().starts_with(b"c"))
    }

    pub fn has_macros(self) -> bool {
        matches!(self, Self::C | Self::Cpp)
    }

    /// Whether a macro here could paste `name` together from a piece of it and an argument.
    pub fn may_paste(self, text: &str, name: &str) -> bool {
        let pastes = |(at, _): (usize, &str)| {
            let mut left = text[..at].trim_end().rsplit(|c| !is_word_char(c));
            let mut right = text[at + 2..].trim_start().split(|c| !is_word_char(c));
            left.next().is_some_and(|it| it.len() > 1 && name.starts_with(it))
                || right.next().is_some_and(|it| it.len() > 1 && name.ends_with(it))
        };
        self.has_macros() && text.match_indices("##").any(pastes)
    }

    /// Whether code can depend on a member of this kind without spelling its name.
    pub fn matches_by_shape(self, kind: Kind) -> bool {
        !matches!(self, Self::C | Self::Cpp) || matches!(kind, Kind::Method | Kind::Type)
    }

    /// Whether the file of this name, without its extension, is imported by its folder's name.
    pub fn stands_for_its_folder(self, stem: &str) -> bool {
        self.shares_a_scope_per_folder() || matches!(stem, "index" | "__init__")
    }

    /// Text to put before a [`Role::Optional`] property. It adds another, `name`, that no value fits,
    /// so each value that has one draws an error that holds `marker`.
    pub fn trap(self, name: &str, marker: &str) -> String {
        format!("{name}?: \"{marker}\"; ")
    }

    /// Whether the files of one folder declare their names in one scope.
    pub fn shares_a_scope_per_folder(self) -> bool {
        self == Self::Go
    }

    /// Whether functions of one name in one scope may be different functions.
    pub fn overloads(self) -> bool {
        matches!(self, Self::Cpp | Self::Java)
    }

    /// Whether the runtime calls a function of this name by itself.
    pub fn calls_implicitly(self, name: &str, kind: Kind) -> bool {
        match self {
            Self::Python => name.starts_with("__") && name.ends_with("__"),
            Self::Go => kind == Kind::Function && matches!(name, "main" | "init"),
            Self::C | Self::Cpp => kind == Kind::Function && name == "main",
            Self::Java => name == "main",
            _ => name == "constructor",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Usage::*;
    use super::*;

    fn usages(language: Language, text: &str) -> Vec<Usage> {
        Mention::all(Some(language), text, "f").unwrap().into_iter().map(|it| it.usage).collect()
    }

    #[test]
    fn python() {
        let text = "__all__ = ['f']\r\ndef f():  # f\n    '''f\n    >>> f()\n    '''\n    g(a.f, f=f'{f}')\n    getattr(a, 'f')\n    b: 'f'\n";
        assert_eq!(
            usages(Language::Python, text),
            [Export, Name, Prose, Prose, Dynamic, Member, Key, Prose, Name, Dynamic, Text]
        );
    }

    #[test]
    fn an_attribute_is_of_a_value_unless_an_import_leads_to_it() {
        let roles = |language, text| {
            let all = Mention::all(Some(language), text, "f").unwrap();
            all.iter().map(|it| it.role == Role::Attribute).collect::<Vec<_>>()
        };
        let python = "import m\nm.n.f, a.f, m.g().f, getattr(m, 'f'), getattr(a, 'f')";
        assert_eq!(roles(Language::Python, python), [false, true, true, false, true]);
        let script = "import * as m from 'm'; m.f; a.f; (m as any).f; require('m').f;";
        assert_eq!(roles(Language::TypeScript, script), [false, true, false, false]);
    }

    #[test]
    fn a_doctest_has_comments_and_strings_of_its_own() {
        let text = "'''\n>>> f(\"f\")  # f\n>>> getattr(a, \"f\")\n'''";
        assert_eq!(usages(Language::Python, text), [Dynamic, Prose, Prose, Dynamic]);
    }

    #[test]
    fn a_template_uses_names_only_in_its_tags() {
        let text = "a.f {{ a.f|g:b.f }} a.f {% if f and a.f %}";
        let starts = Mention::in_template(text, "f").into_iter().map(|it| it.range.start().into());
        assert_eq!(starts.collect::<Vec<u32>>(), [9, 15, 38]);
    }

    #[test]
    fn a_go_tag_names_a_sibling_but_not_an_encoded_key() {
        let text = "package p\ntype T struct { A int `json:\"f\" check:\"same=f\"` }\n";
        assert_eq!(usages(Language::Go, text), [Prose, Dynamic]);
    }

    #[test]
    fn scripts() {
        let text = "// f\nconst { f } = a.f({ f: <i>f's</i> }, `f ${f}`, b['f'], /f/, $f);";
        assert_eq!(
            usages(Language::Tsx, text),
            [Prose, Pattern, Member, Key, Prose, Prose, Name, Lookup, Prose, Prose]
        );
    }

    #[test]
    fn grammars() {
        let text = "#define M f(\"f\")\nint f(void) { return p->f; /* f */ }";
        assert_eq!(usages(Language::C, text), [Name, Prose, Name, Member, Prose]);
        assert_eq!(usages(Language::Go, "package p\nvar a = b.f(`f`, f)\n"), [Member, Prose, Name]);
    }

    #[test]
    fn a_class_is_asked_about_through_its_bases() {
        let text = "class A(b.B, C[T], metaclass=M):\n    def g(self):\n        self.f = 1\n";
        let [found] = &Language::Python.inheritances(text, "f")[..] else { panic!() };
        assert_eq!((found.probe.new.as_str(), found.members.len()), ("[b.B.f, C[T].f, ]\n", 1));
    }
}
