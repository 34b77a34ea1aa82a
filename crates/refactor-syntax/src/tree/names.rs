//! What each identifier does where it stands.

use refactor_text::{TextRange, range_of};
use tree_sitter::Node;

use crate::parse::require_size;
use crate::{Language, PastLimit, grammars};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NameRole {
    /// Declares an item or a member.
    Declaration,
    /// Declares a variable, parameter, generic or label inside a function.
    Local,
    /// The name that an import binds.
    Import,
    /// Looked up in a scope or a path.
    Use,
    /// After a dot, a key in a literal, or a keyword argument.
    Member,
    /// A member and a variable at once, as in `{ x }`.
    Shorthand,
}

/// The identifiers that overlap any of `ranges`, in order. `None` for a language other than
/// Python, TypeScript, JavaScript, Go, C and C++.
pub fn names_in(
    language: Language,
    text: &str,
    ranges: &[TextRange],
) -> Result<Option<Vec<(TextRange, NameRole)>>, PastLimit> {
    if rule(language).is_none() {
        return Ok(None);
    }
    require_size(text)?;
    Ok(in_tree(language, &grammars::parse(language, text)?, ranges))
}

type Rule = fn(&[Place], &Place, &Place) -> NameRole;

fn rule(language: Language) -> Option<Rule> {
    use Language::*;
    Some(match language {
        Python => python,
        TypeScript | TypeScriptDeclarations | Tsx | JavaScript => script,
        Go => go,
        C | Cpp => c,
        _ => return None,
    })
}

pub(crate) fn in_tree(
    language: Language,
    tree: &tree_sitter::Tree,
    ranges: &[TextRange],
) -> Option<Vec<(TextRange, NameRole)>> {
    let rule = rule(language)?;
    let mut ranges = ranges.to_vec();
    ranges.sort_by_key(|it| it.start());
    let mut ranges = ranges.into_iter().peekable();
    let (mut found, mut cursor, mut above) = (Vec::new(), tree.walk(), Vec::<Place>::new());
    loop {
        let (node, field) = (cursor.node(), cursor.field_name().unwrap_or_default());
        let range = range_of(node.byte_range());
        while ranges.next_if(|it| it.end() <= range.start()).is_some() {}
        if ranges.peek().is_some_and(|it| it.start() < range.end()) {
            let mut place = Place { node, field, role: NameRole::Use, is_local: false };
            if let Some(parent) = above.last() {
                place.is_local = is_local(parent, field);
                place.role = rule(&above, parent, &place);
            }
            if cursor.goto_first_child() {
                above.push(place);
                continue;
            }
            if is_name(node.kind()) && !range.is_empty() {
                found.push((range, place.role));
            }
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Some(found);
            }
            above.pop();
        }
    }
}

/// Whether a node of this kind is an identifier.
pub fn is_name(kind: &str) -> bool {
    kind.ends_with("identifier")
        || matches!(kind, "label_name" | "shorthand_property_identifier_pattern")
}

struct Place<'a> {
    node: Node<'a>,
    field: &'a str,
    /// What a name would do here. Patterns and declarators hand it down.
    role: NameRole,
    /// Whether a variable declared inside is local.
    is_local: bool,
}

impl Place<'_> {
    fn variable(&self) -> NameRole {
        if self.is_local { NameRole::Local } else { NameRole::Declaration }
    }

    fn has(&self, token: &str) -> bool {
        self.node.children(&mut self.node.walk()).any(|it| it.kind() == token)
    }

    fn lacks(&self, field: &str) -> bool {
        self.node.child_by_field_name(field).is_none()
    }
}

fn is_local(parent: &Place, field: &str) -> bool {
    match (parent.node.kind(), field) {
        ("class_definition", "body") | ("field_declaration_list", _) => false,
        ("function_definition" | "function_declaration" | "function_expression", "body")
        | ("generator_function" | "generator_function_declaration" | "arrow_function", "body")
        | ("method_definition" | "method_declaration" | "class_static_block", "body")
        | ("lambda" | "lambda_expression" | "func_literal", "body") => true,
        _ => parent.is_local,
    }
}

/// The kind of the node `levels` above the parent.
fn outer<'a>(above: &[Place<'a>], levels: usize) -> &'a str {
    above.iter().rev().nth(levels).map_or("", |it| it.node.kind())
}

fn python(above: &[Place], parent: &Place, it: &Place) -> NameRole {
    use NameRole::*;
    match (parent.node.kind(), it.field) {
        ("function_definition" | "class_definition", "name") => it.variable(),
        ("assignment" | "augmented_assignment" | "for_statement", "left")
        | ("type_alias_statement", "left")
        | ("named_expression", "name")
        | ("as_pattern" | "except_clause", "alias") => it.variable(),
        ("function_definition" | "class_definition", "type_parameters")
        | ("parameters" | "lambda_parameters", _)
        | ("default_parameter" | "typed_default_parameter", "name")
        | ("typed_parameter", "")
        | ("for_in_clause", "left") => Local,
        ("attribute", "attribute") | ("keyword_argument", "name") => Member,
        ("keyword_pattern", _) if it.node.kind() == "identifier" => Member,
        ("aliased_import", "alias") | ("import_statement" | "import_from_statement", "name") => {
            Import
        }
        ("dotted_name", _) if it.node.start_byte() > parent.node.start_byte() => Member,
        ("case_pattern" | "keyword_pattern" | "union_pattern", _)
            if it.node.kind() == "dotted_name" && it.node.child_count() == 1 =>
        {
            it.variable()
        }
        ("splat_pattern", _) => it.variable(),
        ("as_pattern", _) if outer(above, 1) == "case_pattern" => it.variable(),
        ("pattern_list" | "tuple_pattern" | "list_pattern" | "as_pattern_target", _)
        | ("list_splat_pattern" | "dictionary_splat_pattern" | "tuple" | "list", _)
        | ("dotted_name" | "type" | "type_parameter", _) => parent.role,
        _ => Use,
    }
}

fn script(above: &[Place], parent: &Place, it: &Place) -> NameRole {
    use NameRole::*;
    let kind = it.node.kind();
    match (parent.node.kind(), it.field) {
        _ if kind.starts_with("shorthand_property") => Shorthand,
        ("variable_declarator", "name") => it.variable(),
        ("for_in_statement", "left") if !parent.lacks("kind") => Local,
        ("required_parameter" | "optional_parameter", "pattern" | "name")
        | ("arrow_function" | "catch_clause", "parameter")
        | ("type_parameter" | "mapped_type_clause" | "index_signature", "name")
        | ("function_expression" | "generator_function" | "class", "name")
        | ("labeled_statement", "label") => Local,
        ("infer_type", _) if parent.node.named_child(0) == Some(it.node) => Local,
        ("import_specifier", "name") if parent.lacks("alias") => Import,
        ("import_specifier", "alias")
        | ("import_clause" | "namespace_import" | "import_require_clause", _) => Import,
        ("export_specifier", "alias") | ("namespace_export" | "enum_body", _) => Declaration,
        ("method_definition", "name") if outer(above, 1) == "object" => Member,
        ("method_definition" | "method_signature" | "abstract_method_signature", "name")
        | ("public_field_definition" | "property_signature" | "enum_assignment", "name")
        | ("function_signature" | "internal_module" | "module", "name") => Declaration,
        (parent, "name") if parent.ends_with("_declaration") => it.variable(),
        ("nested_type_identifier", "name") => Member,
        _ if kind.ends_with("property_identifier") => Member,
        ("object_pattern" | "array_pattern" | "rest_pattern", _)
        | ("pair_pattern", "value")
        | ("assignment_pattern" | "object_assignment_pattern", "left") => parent.role,
        _ => Use,
    }
}

fn go(above: &[Place], parent: &Place, it: &Place) -> NameRole {
    use NameRole::*;
    match (parent.node.kind(), it.field) {
        ("function_declaration" | "method_declaration" | "method_elem", "name")
        | ("field_declaration", "name")
        | ("package_clause", _) => Declaration,
        ("var_spec" | "const_spec" | "type_spec" | "type_alias", "name") => it.variable(),
        ("parameter_declaration" | "variadic_parameter_declaration", "name")
        | ("type_parameter_declaration", "name")
        | ("short_var_declaration", "left")
        | ("type_switch_statement", "alias")
        | ("labeled_statement", "label") => Local,
        ("range_clause" | "receive_statement", "left") if parent.has(":=") => Local,
        ("import_spec", "name") => Import,
        ("selector_expression", "field") | ("qualified_type", "name") => Member,
        ("literal_element", _) if parent.field == "key" => {
            // The keys of a map or an array are expressions.
            let of = above.iter().rev().nth(3).and_then(|it| it.node.child_by_field_name("type"));
            let is_indexed = |it: Node| {
                it.kind().ends_with("array_type") || matches!(it.kind(), "map_type" | "slice_type")
            };
            if of.is_some_and(is_indexed) { Use } else { Member }
        }
        ("expression_list", _) => parent.role,
        _ => Use,
    }
}

fn c(above: &[Place], parent: &Place, it: &Place) -> NameRole {
    use NameRole::*;
    match (parent.node.kind(), it.field) {
        ("function_definition" | "field_declaration", "declarator")
        | ("preproc_def" | "preproc_function_def" | "namespace_definition", "name") => Declaration,
        ("declaration" | "type_definition", "declarator")
        | ("enumerator" | "alias_declaration" | "concept_definition", "name") => it.variable(),
        ("struct_specifier" | "union_specifier" | "enum_specifier" | "class_specifier", "name")
            if !parent.lacks("body") =>
        {
            it.variable()
        }
        ("parameter_declaration" | "optional_parameter_declaration", "declarator")
        | ("variadic_parameter_declaration" | "for_range_loop", "declarator")
        | ("type_parameter_declaration" | "variadic_type_parameter_declaration", _)
        | ("optional_type_parameter_declaration", "name")
        | ("lambda_capture_initializer", "left")
        | ("labeled_statement", "label")
        | ("preproc_params", _) => Local,
        ("using_declaration", _) if !parent.has("namespace") => Import,
        ("field_expression", "field") | ("field_designator", _) => Member,
        ("field_initializer", _) if outer(above, 1) == "field_initializer_list" => {
            if it.node.kind() == "field_identifier" { Member } else { Use }
        }
        ("qualified_identifier" | "template_function" | "template_method", "name")
        | ("destructor_name", _) => parent.role,
        (kind, "declarator" | "") if kind.ends_with("_declarator") => parent.role,
        _ => Use,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each name, followed by the first letter of its role.
    fn roles(language: Language, text: &str) -> String {
        let names = names_in(language, text, &[range_of(0..text.len())]).unwrap().unwrap();
        let show = |(at, role): (TextRange, _)| format!("{}:{:.1}", &text[at], format!("{role:?}"));
        names.into_iter().map(show).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn python_with_a_byte_order_mark_and_crlf() {
        let text = "\u{feff}from m import a\r\nX = 1\r\ndef f(p, q=X):\r\n  u, v = p.w(k=a)\r\n";
        assert_eq!(
            roles(Language::Python, text),
            "m:U a:I X:D f:D p:L q:L X:U u:L v:L p:U w:M k:M a:U"
        );
    }

    #[test]
    fn typescript() {
        let text =
            "import {a as b} from 'm'; function f<T>(p: T) { const [x] = p.y; return {x, k: b}; }";
        assert_eq!(
            roles(Language::TypeScript, text),
            "a:U b:I f:D T:L p:L T:U x:L p:U y:M x:S k:M b:U"
        );
    }

    #[test]
    fn go_keys_are_members_unless_of_a_map() {
        let text = "package m\nfunc f(p T) { x := T{k: p.y}; g(map[T]T{x: 1}) }";
        assert_eq!(
            roles(Language::Go, text),
            "m:D f:D p:L T:U x:L T:U k:M p:U y:M g:U T:U T:U x:U"
        );
    }

    #[test]
    fn c_declarators() {
        let text = "struct s { int m; }; int *f(struct s *p) { int x[N] = {p->m}; }";
        assert_eq!(roles(Language::C, text), "s:D m:D f:D s:U p:L x:L N:U p:U m:M");
    }

    #[test]
    fn only_names_that_overlap_a_range() {
        let names = names_in(Language::Python, "aa + bb + cc", &[range_of(11..12), range_of(1..5)]);
        let expected = [0..2, 10..12].map(|it| (range_of(it), NameRole::Use));
        assert_eq!(names, Ok(Some(expected.to_vec())));
    }
}
