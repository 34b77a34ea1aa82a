//! Whether a formatter has changed nothing but the layout.

use std::collections::BTreeSet;

use refactor_syntax::Language;
use refactor_syntax::tree::{self, Node};

use crate::workspace::Source;

/// Formatters add and drop last commas, semicolons, redundant brackets and a first `|`, and choose
/// the quotes.
const LAYOUT: &str = ",;(){}|'\"\\";

pub(super) fn are_the_same(source: &Source, formatted: &str) -> bool {
    essence(source.language, &source.text) == essence(source.language, formatted)
}

/// The characters that must keep their order, and the words of what may be sorted. Without a
/// grammar only letters and digits count.
fn essence(language: Option<Language>, text: &str) -> (String, BTreeSet<&str>) {
    let Some(tree) = language.and_then(|it| tree::parse(it, text).ok()?) else {
        return (text.chars().filter(|it| it.is_alphanumeric()).collect(), BTreeSet::new());
    };
    let (mut sorted, mut due) = (Vec::new(), vec![tree.root_node()]);
    while let Some(node) = due.pop() {
        match may_be_sorted(node) {
            true => sorted.push(node.start_byte().min(text.len())..node.end_byte().min(text.len())),
            false => due.extend(node.children(&mut node.walk())),
        }
    }
    sorted.sort_by_key(|it| it.start);
    let (mut ordered, mut words, mut done) = (String::new(), BTreeSet::new(), 0);
    for range in sorted.into_iter().chain(std::iter::once(text.len()..text.len())) {
        let between = text.get(done..range.start).unwrap_or_default().chars();
        ordered.extend(between.filter(|it| !it.is_whitespace() && !LAYOUT.contains(*it)));
        done = range.end;
        let inside = text.get(range).unwrap_or_default().split(|it: char| !it.is_alphanumeric());
        // `use a::{self}` becomes `use a`.
        words.extend(inside.filter(|it| !matches!(*it, "" | "self")));
    }
    (ordered.to_lowercase(), words)
}

/// Imports, and the comments and attributes that go along with them.
fn may_be_sorted(node: Node) -> bool {
    match node.kind() {
        "use_declaration" | "extern_crate_declaration" | "attribute_item" | "preproc_include" => {
            true
        }
        "mod_item" => node.child_by_field_name("body").is_none(),
        kind => node.is_named() && kind.starts_with("import_") || kind.ends_with("comment"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_layout_and_the_order_of_imports_may_change() {
        let of = |text| essence(Some(Language::Rust), text);
        let plain = of("use b::{d, c};\nuse a::e;\nfn f() { g(1, 2 + 3) }");
        assert_eq!(plain, of("use a::e;\nuse b::{c, d};\nfn f() {\n g(\n1,\n2 + 3,\n)\n}\n"));
        assert_ne!(plain, of("use b::{d, c};\nfn f() { g(1, 2 + 3) }"));
        assert_ne!(plain, of("use b::{d, c};\nuse a::e;\nfn f() { g(1, 2 - 3) }"));
        assert_ne!(plain, of(""));
    }
}
