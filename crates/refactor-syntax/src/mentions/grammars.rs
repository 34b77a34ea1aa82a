//! Mentions in the languages that tree-sitter parses.

use refactor_text::TextRange;
use tree_sitter::Node;

use super::{Role, Usage, Usages};
use crate::lexer::{Class, Family, Lexer};
pub(super) use crate::tree::ancestors;
use crate::{Language, PastLimit};

/// Functions that take a name as a string.
const REFLECTION: &[&str] = &["MethodByName", "FieldByName", "dlsym", "GetProcAddress"];
/// The keys of Go's tags under which a field gets its outside name.
pub(super) const GO_ENCODINGS: &[&str] =
    &["json", "xml", "gob", "yaml", "toml", "bson", "db", "mapstructure"];
/// Comments that the Go tools read.
const DIRECTIVES: &[&str] = &["//export ", "//go:linkname ", "//go:generate "];

pub(super) fn usages(
    language: Language,
    text: &str,
    words: &[TextRange],
) -> Result<Usages, PastLimit> {
    let tree = crate::grammars::parse(language, text)?;
    let usage = |word: &TextRange| {
        let (start, end) = (usize::from(word.start()), usize::from(word.end()));
        let node = tree.root_node().descendant_for_byte_range(start, end)?;
        let is_code = match node.kind() {
            // The grammar leaves a macro's body as one piece of text.
            "preproc_arg" => Lexer::new(Family::C, text.get(node.byte_range())?)
                .any(|it| it.class == Class::Word && node.start_byte() + it.start == start),
            kind => !["comment", "string", "char", "rune"].iter().any(|it| kind.contains(it)),
        };
        let before = text[..start].trim_end();
        // A comment may end in a full stop.
        let is_in_comment = |at: usize| {
            let around = tree.root_node().descendant_for_byte_range(at.saturating_sub(1), at);
            around.is_some_and(|it| it.kind().ends_with("comment"))
        };
        let is_member = (before.ends_with('.') && !before.ends_with("..")
            || before.ends_with("->"))
            && !is_in_comment(before.len());
        let usage = match () {
            // It is where gopls says that an imported package's name is declared.
            () if !is_code && ancestors(node).take(2).any(|it| it.kind() == "import_spec") => {
                return Some((start, (Usage::Prose, Role::Package)));
            }
            () if !is_code && is_a_field(text, node, start) => {
                return Some((start, (Usage::Dynamic, Role::Attribute)));
            }
            () if !is_code => is_run(text, node, start..end).then_some(Usage::Dynamic)?,
            () if is_member && node.kind() != "type_identifier" => Usage::Member,
            () => Usage::Name,
        };
        Some((start, (usage, role(node))))
    };
    Ok(words.iter().filter_map(usage).collect())
}

/// The nodes below `root`, itself included, without the insides of those that `skips` accepts.
pub(super) fn descendants<'a>(root: Node<'a>, skips: impl Fn(Node) -> bool) -> Vec<Node<'a>> {
    let (mut found, mut due) = (Vec::new(), vec![root]);
    while let Some(node) = due.pop() {
        found.push(node);
        if !skips(node) {
            due.extend(node.named_children(&mut node.walk()));
        }
    }
    found
}

/// The Go field that a type's name is, or that a name declares.
pub(super) fn field_of(name: Node) -> Option<Node> {
    let outer = ancestors(name).find(|it| !matches!(it.kind(), "qualified_type" | "generic_type"));
    outer.filter(|it| it.kind() == "field_declaration")
}

fn role(node: Node) -> Role {
    let is_nameless =
        |it: Node| ["name", "declarator"].iter().all(|name| it.child_by_field_name(name).is_none());
    if node.kind() == "type_identifier" && field_of(node).is_some_and(is_nameless) {
        return Role::Embedded;
    }
    match ancestors(node).take(3).map(|it| it.kind()).collect::<Vec<_>>()[..] {
        ["package_clause", ..] => Role::Package,
        ["method_elem", _, owner] if owner != "type_spec" => Role::Shape,
        _ => Role::Plain,
    }
}

/// Whether a word in a string names a field: in a template, or in a tag that is no encoder's.
fn is_a_field(text: &str, node: Node, word: usize) -> bool {
    let Some(before) = text.get(node.start_byte()..word) else { return false };
    let is_in_a_tag = ancestors(node).nth(1).is_some_and(|it| it.kind() == "field_declaration");
    let pair = before.rsplit_once(":\"").filter(|it| is_in_a_tag && !it.1.contains('"'));
    let key = pair.and_then(|it| it.0.rsplit(' ').next());
    key.is_some_and(|it| !GO_ENCODINGS.contains(&it))
        || node.kind() != "comment"
            && before.ends_with('.')
            && before.rfind("{{") > before.rfind("}}")
}

/// Whether a word in a comment or a string is read by a tool or by reflection.
fn is_run(text: &str, node: Node, word: std::ops::Range<usize>) -> bool {
    let Some(before) = text.get(node.start_byte()..word.start) else { return false };
    if node.kind() == "comment" {
        return DIRECTIVES.iter().any(|it| before.starts_with(it));
    }
    let call = ancestors(node).take(3).find(|it| it.kind() == "call_expression");
    let callee = call.and_then(|it| text.get(it.child_by_field_name("function")?.byte_range()));
    node.byte_range() == word
        && callee.is_some_and(|callee| REFLECTION.iter().any(|it| callee.ends_with(it)))
}
