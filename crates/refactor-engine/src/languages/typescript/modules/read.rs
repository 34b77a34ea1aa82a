//! A TypeScript or JavaScript file's statements, imports and free names.

use std::sync::Arc;

use refactor_syntax::NameRole;
use refactor_syntax::tree::Node;
use refactor_text::{TextRange, TextSize};

use crate::api::Result;
use crate::languages::generic::relocate::layout::{cut, whole_lines};
use crate::languages::generic::relocate::reading::{
    Names, Scope, ancestors, children, descendants, has_token, is_in, parse, range, text,
    with_members,
};
use crate::languages::generic::relocate::{
    Entry, ExportList, Import, Item, Module, Place, Use, What,
};
use crate::workspace::Source;

const FUNCTIONS: &[&str] = &[
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "arrow_function",
    "method_definition",
];
const OTHER_SCOPES: &[&str] = &[
    "statement_block",
    "switch_body",
    "for_statement",
    "for_in_statement",
    "catch_clause",
    "class",
    "class_declaration",
    "abstract_class_declaration",
    "interface_declaration",
    "type_alias_declaration",
    "function_signature",
    "method_signature",
    "abstract_method_signature",
    "call_signature",
    "construct_signature",
    "function_type",
    "constructor_type",
    "conditional_type",
    "index_signature",
];
/// Calls whose first argument is a module's specifier.
const LOADERS: &[&str] = &["import", "require", "require.resolve"];
const TEST_RUNNERS: &[&str] = &["jest", "vi"];

pub(super) fn module(source: &Arc<Source>) -> Result<Module> {
    let tree = parse(source)?;
    let root = tree.root_node();
    let nodes = descendants(root, &["import_statement", "export_statement", "call_expression"]);
    let imports: Vec<_> = nodes.into_iter().filter_map(|it| import(source, it)).collect();
    let mut names = Names::read(source, &tree, &imports, scope, |it| describe(source, it))?;
    let (mut items, mut lists, mut first) = (Vec::<Item>::new(), Vec::new(), None);
    for node in children(root) {
        let is_directive = node.kind() == "expression_statement"
            && node.child(0).is_some_and(|it| it.kind() == "string");
        if first.is_none() && (is_directive || node.kind() == "hash_bang_line") {
            continue;
        }
        if imports.iter().any(|it| it.range == range(node)) {
            first.get_or_insert(whole_lines(&source.text, range(node)).start());
            continue;
        }
        let item = names.item(source, node);
        first.get_or_insert(item.range.start());
        let clause = children(node).into_iter().find(|it| it.kind() == "export_clause");
        if let Some(clause) = clause
            .filter(|it| children(*it).iter().all(|it| it.child_by_field_name("alias").is_none()))
        {
            let listed = children(clause).into_iter().filter_map(|it| {
                Some((text(source, it.child_by_field_name("name")?).to_owned(), range(it)))
            });
            let inside = range(clause).start() + TextSize::new(1);
            lists.push(ExportList { range: range(node), names: listed.collect(), inside });
            names.uses.retain(|it| !range(clause).contains_range(it.range));
            continue;
        }
        let kind = node.child_by_field_name("declaration").unwrap_or(node).kind();
        items.push(Item {
            is_exported: node.kind() == "export_statement",
            is_default: node.kind() == "export_statement" && has_token(node, "default"),
            is_type: matches!(kind, "interface_declaration" | "type_alias_declaration"),
            is_hoisted: kind.contains("function") || kind == "interface_declaration",
            is_last: node.kind() == "export_statement" && item.names.is_empty(),
            ..item
        });
    }
    Ok(Module {
        source: source.clone(),
        key: source.path.clone(),
        header: first.unwrap_or(source.whole().end()),
        items,
        imports,
        uses: names.uses,
        names: names.all,
        lists,
        texts: descendants(root, &["string_fragment", "comment"]).into_iter().map(range).collect(),
    })
}

fn import(source: &Source, node: Node) -> Option<Import> {
    let is_call = node.kind() == "call_expression";
    let string = match is_call {
        true => {
            let function = text(source, node.child_by_field_name("function")?);
            let is_a_mock = function.split_once('.').is_some_and(|(runner, method)| {
                TEST_RUNNERS.contains(&runner)
                    && (method.to_lowercase().contains("mock") || method.ends_with("Actual"))
            });
            node.child_by_field_name("arguments")
                .filter(|_| is_a_mock || LOADERS.contains(&function))?
                .named_child(0)?
        }
        false => node
            .child_by_field_name("source")
            .or_else(|| node.named_child(0)?.child_by_field_name("source"))?,
    };
    let specifier = string.named_child(0).filter(|_| string.kind() == "string")?;
    let (is_reexport, is_type) = (node.kind() == "export_statement", has_token(node, "type"));
    let clauses = match children(node).into_iter().find(|it| it.kind() == "import_clause") {
        Some(clause) => children(clause),
        None => children(node)
            .into_iter()
            .filter(|it| matches!(it.kind(), "export_clause" | "namespace_export"))
            .collect(),
    };
    let outer: Vec<_> = clauses.iter().map(|it| range(*it)).collect();
    let mut entries = Vec::new();
    for (index, clause) in clauses.into_iter().enumerate() {
        let whole = cut(&source.text, &outer, index);
        let entry = |what, local: Node| Entry {
            range: range(clause),
            what,
            local: text(source, local).into(),
            is_aliased: true,
            is_type,
            cut: whole,
        };
        match clause.kind() {
            "identifier" => entries.push(entry(What::Name("default".into()), clause)),
            "namespace_import" | "namespace_export" => {
                entries.push(entry(What::Module, clause.named_child(0)?))
            }
            _ => {
                let inner: Vec<_> = children(clause).into_iter().map(range).collect();
                for (index, own) in children(clause).into_iter().enumerate() {
                    let (name, alias) = (
                        own.child_by_field_name("name").or(own.child(0))?,
                        own.child_by_field_name("alias"),
                    );
                    entries.push(Entry {
                        range: range(own),
                        is_aliased: alias.is_some(),
                        is_type: is_type || has_token(own, "type"),
                        cut: cut(&source.text, &inner, index).or(whole),
                        ..entry(What::Name(text(source, name).into()), alias.unwrap_or(name))
                    });
                }
            }
        }
    }
    if is_reexport && has_token(node, "*") {
        entries.push(Entry {
            range: range(node),
            what: What::Star,
            local: "*".into(),
            is_aliased: false,
            is_type,
            cut: None,
        });
    }
    let is_top = !is_call && node.parent().is_some_and(|it| it.kind() == "program");
    Some(Import {
        range: range(node),
        specifier: text(source, specifier).into(),
        specifier_range: range(specifier),
        entries,
        place: if is_top {
            Place::Top
        } else {
            Place::Nested(node.parent().map_or(TextRange::default(), range))
        },
        enclosing: None,
        is_reexport,
        is_type,
    })
}

fn scope(node: Node, role: NameRole) -> Option<Scope> {
    let (parent, kind) = (node.parent()?, node.kind());
    if kind == "shorthand_property_identifier" {
        return None;
    }
    if kind.ends_with("property_identifier")
        || matches!(parent.kind(), "export_specifier" | "namespace_export")
    {
        return Some(Scope::Other);
    }
    let names_its_parent = role == NameRole::Declaration || parent.kind().ends_with("_declaration");
    let mut around = ancestors(node).skip(usize::from(names_its_parent));
    Some(
        match around.find(|it| FUNCTIONS.contains(&it.kind()) || OTHER_SCOPES.contains(&it.kind()))
        {
            Some(holder) => Scope::Local(range(holder)),
            None if role == NameRole::Local => Scope::Other,
            None => Scope::Module,
        },
    )
}

fn describe(source: &Source, node: Node) -> Use {
    let accesses = [
        ("member_expression", "property"),
        ("nested_identifier", "property"),
        ("nested_type_identifier", "name"),
    ];
    let (used, whole) = with_members(source, node, &accesses);
    let parent = whole.parent().unwrap_or(whole);
    let is_deferred = |it: Node| {
        FUNCTIONS.contains(&it.kind())
            || it.kind() == "public_field_definition"
                && is_in(node, it, "value")
                && !has_token(it, "static")
    };
    let is_field = |field| parent.child_by_field_name(field) == Some(whole);
    Use {
        is_eager: !ancestors(node).any(is_deferred),
        is_called: parent.kind() == "decorator" || is_field("function") || is_field("constructor"),
        is_type: whole.kind().ends_with("type_identifier") || parent.kind() == "type_query",
        is_assigned: parent.kind() == "update_expression"
            || parent.kind().ends_with("assignment_expression") && is_field("left"),
        ..used
    }
}
