//! Imports of one name: which tokens share their meaning, and how an idle import is taken out.

use refactor_text::{TextRange, TextSize, range_of, whole_words};
use tree_sitter::Node;

use super::grammars::{ancestors, descendants};
use crate::tree::names_in;
use crate::{Language, NameRole};

/// An import that does nothing but bind a name, or an entry of `__all__`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IdleImport {
    /// The entry with its comma, or the whole statement if that has no other.
    pub range: TextRange,
    /// What must take its place, in a block that may not be empty.
    pub filler: Option<&'static str>,
}

impl Language {
    /// The import at `word`, unless it passes the name on or gives it another that is used.
    pub fn idle_import(self, text: &str, word: TextRange) -> Option<IdleImport> {
        let tree = crate::tree::parse(self, text).ok()??;
        let name =
            tree.root_node().descendant_for_byte_range(word.start().into(), word.end().into())?;
        let written = |it: Node| text.get(it.byte_range()).unwrap_or_default();
        let is_entry = |it: &Node| {
            let list = it.parent().map_or("", |it| it.kind());
            matches!(list, "import_from_statement" | "named_imports" | "list" | "tuple")
                || it.kind() == "using_declaration"
        };
        let entry = ancestors(name).take(3).find(is_entry)?;
        let alias = entry.child_by_field_name("alias").map(written);
        if alias.is_some_and(|it| whole_words(text, it).nth(1).is_some()) {
            return None;
        }
        let mut whole = entry.parent()?;
        let is_alone = match whole.kind() {
            _ if entry.kind() == "using_declaration" => {
                let range = range_of(entry.byte_range());
                return Some(IdleImport { range, filler: None });
            }
            "import_from_statement" => {
                whole.children_by_field_name("name", &mut whole.walk()).count() == 1
            }
            "named_imports" => whole.named_child_count() == 1,
            _ if entry.kind() == "string" => false,
            _ => return None,
        };
        let part = |it: Node| {
            // Taking out the end of a list must leave the blank before its bracket.
            let ends_the_list = it.next_sibling().is_some_and(|it| it.kind() != ",");
            let filler = (ends_the_list || it.kind() == "named_imports").then_some("");
            Some(IdleImport { range: with_comma(it), filler })
        };
        if !is_alone {
            return part(entry);
        }
        if whole.kind() == "named_imports" {
            if whole.parent()?.named_child_count() > 1 {
                return part(whole);
            }
            whole = ancestors(whole).nth(1)?;
        }
        let block = whole.parent().filter(|it| it.kind() == "block");
        let is_emptied = block.is_some_and(|it| {
            it.named_children(&mut it.walk()).all(|it| it == whole || it.kind() == "comment")
        });
        Some(IdleImport {
            range: range_of(whole.byte_range()),
            filler: is_emptied.then_some("pass"),
        })
    }

    /// Tokens that must all mean the same, since the file binds the name once at most: a server need
    /// only be asked about the first. In Python that is the binding itself.
    pub fn one_binding(self, text: &str, name: &str) -> Vec<TextSize> {
        let words: Vec<_> = whole_words(text, name).collect();
        let is_worthwhile =
            words.len() > 1 && (matches!(self, Self::Python | Self::Go) || self.is_script());
        let names = is_worthwhile.then(|| names_in(self, text, &words).ok().flatten()).flatten();
        let tree = names.as_ref().and_then(|_| crate::grammars::parse(self, text).ok());
        let (Some(names), Some(tree)) = (names, tree) else { return Vec::new() };
        let root = tree.root_node();
        let node =
            |it: TextRange| root.descendant_for_byte_range(it.start().into(), it.end().into());
        let binders: Vec<_> =
            names.iter().filter(|it| !matches!(it.1, NameRole::Use | NameRole::Member)).collect();
        let uses = names.iter().filter(|it| it.1 == NameRole::Use).map(|it| it.0);
        let is_in = |word: TextRange, kinds: &[&str]| {
            node(word).is_none_or(|it| ancestors(it).any(|it| kinds.contains(&it.kind())))
        };
        if root.has_error() || binders.len() > 1 || binders.iter().any(|it| it.1 == NameRole::Local)
        {
            return Vec::new();
        }
        if self != Self::Python {
            let is_a_type =
                |it: &TextRange| node(*it).is_some_and(|it| it.kind() == "type_identifier");
            let is_nested = |it: &&(TextRange, _)| is_in(it.0, &["statement_block"]);
            let is_certain = !binders.iter().any(is_nested);
            return uses.filter(|it| is_certain && is_a_type(it)).map(|it| it.start()).collect();
        }
        let is_global =
            |it: &&&(TextRange, _)| !is_in(it.0, &["class_definition", "function_definition"]);
        let is_item = |it: &&&(TextRange, NameRole)| {
            node(it.0).and_then(|it| it.parent()?.parent()) == Some(root)
        };
        let has_star = || {
            let is_code = |it: Node| it.kind().ends_with("_definition");
            descendants(root, is_code).iter().any(|it| it.kind() == "wildcard_import")
        };
        let binder = binders.first().filter(|it| (is_global(it) || is_item(it)) && !has_star());
        let Some((binder, _)) = binder else { return Vec::new() };
        let is_in_a_path = |it: &TextRange| {
            node(*it).and_then(|it| it.parent()).is_none_or(|it| it.kind() == "dotted_name")
        };
        // Until its statement has run, the name may still be a builtin.
        let statement =
            node(*binder).and_then(|it| ancestors(it).find(|it| it.parent() == Some(root)));
        let is_bound = |word: &TextRange| {
            statement.is_some_and(|it| it.end_byte() <= usize::from(word.start()))
                || is_in(*word, &["function_definition"])
        };
        [*binder]
            .into_iter()
            .chain(uses.filter(|it| !is_in_a_path(it) && is_bound(it)))
            .map(|it| it.start())
            .collect()
    }
}

/// With the comma after it, or the one before it if it is the last.
fn with_comma(entry: Node) -> TextRange {
    let comma = [entry.next_sibling(), entry.prev_sibling()].into_iter().flatten();
    let comma = comma.filter(|it| it.kind() == ",").map(|it| range_of(it.byte_range())).next();
    let own = range_of(entry.byte_range());
    comma.map_or(own, |it| it.cover(own))
}

#[cfg(test)]
mod tests {
    use refactor_text::{Edit, EditSet, removals};

    use super::*;

    fn without(language: Language, text: &str) -> Option<String> {
        let import = language.idle_import(text, whole_words(text, "x").next().unwrap())?;
        let edits = match import.filler {
            Some(filler) => vec![Edit::replace(import.range, filler)],
            None => removals(text, vec![import.range]),
        };
        Some(EditSet::new(edits).unwrap().apply(text))
    }

    #[test]
    fn an_idle_import_is_taken_out() {
        use Language::*;
        let cases = [
            (Python, "from m import x, y\n", Some("from m import y\n")),
            (Python, "from m import y, x\n", Some("from m import y\n")),
            (Python, "from m import (\n    x,\n    y,\n)\n", Some("from m import (\n    y,\n)\n")),
            (Python, "if a:\n    from m import x\n", Some("if a:\n    pass\n")),
            (Python, "from m import x as z\nz()\n", None),
            (Python, "__all__ = ['y', 'x']\n", Some("__all__ = ['y']\n")),
            (Python, "a = [x, y]\n", None),
            (TypeScript, "import { x } from 'm';\nf();\n", Some("f();\n")),
            (TypeScript, "import { y, x } from 'm';\n", Some("import { y } from 'm';\n")),
            (TypeScript, "import d, { x } from 'm';\n", Some("import d from 'm';\n")),
            (TypeScript, "export { x } from 'm';\n", None),
            (Cpp, "using n::x;\nint y;\n", Some("int y;\n")),
        ];
        for (language, text, expected) in cases {
            assert_eq!(without(language, text).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn tokens_share_a_binding_only_if_there_is_no_other() {
        let count = |language: Language, text| language.one_binding(text, "x").len();
        assert_eq!(count(Language::Python, "from m import x\nx(a.x, x=x)\n"), 3);
        assert_eq!(count(Language::Python, "from m import x\ndef f(x): return x\n"), 0);
        assert_eq!(count(Language::Python, "x = wrap(x)\nx()\n"), 2);
        assert_eq!(count(Language::Python, "class A:\n    x = 1\nprint(x)\n"), 0);
        assert_eq!(count(Language::TypeScript, "import { x } from 'm'; let a: x, b: x = x();"), 2);
        assert_eq!(count(Language::TypeScript, "let a: x; function f<x>(b: x) {}"), 0);
    }
}
