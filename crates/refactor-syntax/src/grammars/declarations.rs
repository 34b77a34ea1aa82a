//! The declarations in a tree-sitter tree. The grammars agree on most of their fields' names.

use std::ops::Range;

use tree_sitter::Node;

use crate::outline::Outline;
use crate::{Kind, Language};

/// Nodes that declare nothing themselves, but whose children may.
const TRANSPARENT: &[&str] = &[
    "ERROR",
    "preproc_if",
    "preproc_ifdef",
    "preproc_else",
    "preproc_elif",
    "preproc_elifdef",
    "linkage_specification",
    "declaration_list",
    "enum_body_declarations",
];
const MAX_LEVELS: usize = 32;

pub(super) fn declare(language: Language, outline: &mut Outline, parent: Node) {
    let children = named_children(parent);
    for (index, node) in children.iter().enumerate() {
        let start = documented_start(language, outline, &children[..index], node.start_byte());
        // In C, the `;` after a type is not part of its node.
        let is_ended = outline.slice(node.end_byte()..outline.text.len()).starts_with(';');
        let is_c = matches!(language, Language::C | Language::Cpp);
        declare_one(
            language,
            outline,
            *node,
            start..node.end_byte() + usize::from(is_c && is_ended),
        );
    }
}

fn named_children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn documented_start(
    language: Language,
    outline: &Outline,
    earlier: &[Node],
    mut start: usize,
) -> usize {
    for comment in earlier.iter().rev().take_while(|it| it.kind().ends_with("comment")) {
        let written = outline.slice(comment.byte_range());
        let is_doc = language == Language::Go
            || ["/**", "/*!", "///", "//!"].iter().any(|it| written.starts_with(it));
        if !is_doc || !outline.is_attached(comment.byte_range(), start) {
            break;
        }
        start = comment.start_byte();
    }
    start
}

fn declare_one(language: Language, outline: &mut Outline, node: Node, whole: Range<usize>) {
    let field = |name| node.child_by_field_name(name);
    let kind = match node.kind() {
        kind if TRANSPARENT.contains(&kind) => return declare(language, outline, node),
        "template_declaration"
        | "type_declaration"
        | "const_declaration"
        | "var_declaration"
        | "var_spec_list" => {
            let is_group = node.children(&mut node.walk()).any(|it| it.kind() == "(");
            return match named_children(node).last() {
                Some(only) if !is_group => declare_one(language, outline, *only, whole),
                _ => declare(language, outline, node),
            };
        }
        "function_declaration" | "function_definition" => Kind::Function,
        "method_declaration"
        | "method_elem"
        | "constructor_declaration"
        | "compact_constructor_declaration"
        | "annotation_type_element_declaration" => Kind::Method,
        "class_declaration" | "record_declaration" | "class_specifier" => Kind::Class,
        "interface_declaration" | "annotation_type_declaration" => Kind::Interface,
        "enum_declaration" | "enum_specifier" => Kind::Enum,
        "struct_specifier" => Kind::Struct,
        "union_specifier" => Kind::Union,
        "namespace_definition" => Kind::Module,
        "enum_constant" | "enumerator" => Kind::Variant,
        "type_spec" | "type_alias" | "type_definition" | "alias_declaration" => Kind::Type,
        "const_spec" | "constant_declaration" => Kind::Constant,
        "var_spec" | "declaration" | "variable_assignment" => Kind::Variable,
        "field_declaration" => Kind::Field,
        "preproc_def" | "preproc_function_def" => Kind::Macro,
        _ => return,
    };
    let defined = field("type")
        .filter(|it| matches!(kind, Kind::Type | Kind::Field) && members_of(*it).is_some());
    let body = field("body").or(defined.and_then(members_of));
    let kind = match defined.map(|it| it.kind()).filter(|_| kind == Kind::Type) {
        Some("struct_type" | "struct_specifier") => Kind::Struct,
        Some("interface_type") => Kind::Interface,
        Some("enum_specifier") => Kind::Enum,
        _ => kind,
    };
    let Some((name, is_function)) = name_of(node) else {
        return match (defined, body) {
            (Some(nested), _) => declare_one(language, outline, nested, whole),
            (_, Some(body)) if matches!(kind, Kind::Module | Kind::Enum) => {
                declare(language, outline, body)
            }
            _ => {}
        };
    };
    let (scope, name) = split_scope(name);
    let owner = field("receiver")
        .and_then(receiver_type)
        .or(scope)
        .map(|it| outline.slice(it.byte_range()));
    let is_function =
        kind == Kind::Function || is_function && matches!(kind, Kind::Variable | Kind::Field);
    let kind = match is_function {
        true if owner.is_some() || outline.is_in_type() => Kind::Method,
        true => Kind::Function,
        false => kind,
    };
    let add = |outline: &mut Outline| {
        let inside = body.and_then(|body| {
            let brace = body.children(&mut body.walk()).find(|it| it.kind() == "{")?;
            outline.within_brackets(brace.start_byte()..body.end_byte())
        });
        outline.add(kind, name.byte_range(), whole.clone(), inside);
        for further in further_names(node) {
            outline.add(kind, further.byte_range(), whole.clone(), None);
        }
        let has_members =
            !matches!(kind, Kind::Function | Kind::Method) && outline.depth() < MAX_LEVELS;
        if let Some(body) = body.filter(|_| has_members) {
            outline
                .inside(kind, outline.slice(name.byte_range()), |it| declare(language, it, body));
        }
    };
    match owner {
        Some(owner) => {
            outline.inside(if scope.is_some() { Kind::Class } else { Kind::Struct }, owner, add)
        }
        None => add(outline),
    }
}

/// The `b` of `var a, b int` and of `int a, *b;`.
fn further_names(node: Node) -> Vec<Node> {
    let all = |field| node.children_by_field_name(field, &mut node.walk()).collect::<Vec<_>>();
    let declarators = all("declarator").into_iter().skip(1).filter_map(|it| {
        if it.kind().ends_with("identifier") { Some(it) } else { Some(name_of(it)?.0) }
    });
    all("name").into_iter().skip(1).filter(Node::is_named).chain(declarators).collect()
}

/// The node whose children are the members of a type that is defined in place.
fn members_of(written: Node) -> Option<Node> {
    match written.kind() {
        "struct_type" => written.named_child(0),
        "interface_type" => Some(written),
        _ => written.child_by_field_name("body"),
    }
}

/// The name, from inside C's declarators if need be, and whether they make it a function.
fn name_of(mut node: Node) -> Option<(Node, bool)> {
    let mut is_function = false;
    loop {
        if let Some(name) = node.child_by_field_name("name") {
            return Some((name, is_function));
        }
        let wrapped = || node.named_child(0).filter(|_| node.kind().ends_with("_declarator"));
        is_function = match node.kind() {
            "function_declarator" => true,
            "pointer_declarator" => false,
            _ => is_function,
        };
        node = node.child_by_field_name("declarator").or_else(wrapped)?;
        if node.kind().ends_with("identifier")
            || node.kind().ends_with("_name")
            || node.kind() == "primitive_type"
        {
            return Some((node, is_function));
        }
    }
}

/// `A::B::f` is `f` in `B`.
fn split_scope(mut name: Node) -> (Option<Node>, Node) {
    let mut scope = None;
    while let Some(inner) =
        name.child_by_field_name("name").filter(|_| name.kind() == "qualified_identifier")
    {
        scope = name
            .child_by_field_name("scope")
            .map(|it| it.child_by_field_name("name").unwrap_or(it));
        name = inner;
    }
    (scope, name)
}

/// The `T` of `(t *T[K])`.
fn receiver_type(receiver: Node) -> Option<Node> {
    let mut written = receiver.named_child(0)?.child_by_field_name("type")?;
    while written.kind() != "type_identifier" {
        written = written.named_child(0)?;
    }
    Some(written)
}
