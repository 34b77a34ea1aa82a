//! A Go file's declarations, imports and free names.

use std::sync::Arc;

use refactor_syntax::NameRole;
use refactor_syntax::tree::Node;
use refactor_text::{TextRange, TextSize};

use crate::api::Result;
use crate::languages::generic::relocate::layout::whole_lines;
use crate::languages::generic::relocate::reading::{
    Names, Scope, ancestors, children, descendants, is_in, parse, range, text, with_members,
};
use crate::languages::generic::relocate::{Entry, Import, Item, Module, Place, What};
use crate::workspace::Source;

const SCOPES: &[&str] = &[
    "block",
    "function_declaration",
    "method_declaration",
    "func_literal",
    "function_type",
    "method_elem",
    "if_statement",
    "for_statement",
    "expression_switch_statement",
    "type_switch_statement",
    "expression_case",
    "type_case",
    "default_case",
    "communication_case",
];

/// `name_of` gives the name that a package of the workspace declares.
pub(super) fn module(
    source: &Arc<Source>,
    name_of: impl Fn(&str) -> Option<String>,
) -> Result<Module> {
    let tree = parse(source)?;
    let root = tree.root_node();
    let mut imports: Vec<_> = descendants(root, &["import_spec"])
        .into_iter()
        .filter_map(|it| import(source, it))
        .collect();
    let accesses = [("selector_expression", "field"), ("qualified_type", "name")];
    let mut names =
        Names::read(source, &tree, &imports, scope, |it| with_members(source, it, &accesses).0)?;
    for import in &mut imports {
        for entry in import
            .entries
            .iter_mut()
            .filter(|it| !it.is_aliased && names.uses.iter().all(|used| used.name != it.local))
        {
            entry.local = name_of(&import.specifier).unwrap_or(entry.local.clone());
            names.all.insert(entry.local.clone());
        }
    }
    let clause = children(root).into_iter().find(|it| it.kind() == "package_clause");
    let item = |node: Node| {
        let receiver =
            node.child_by_field_name("receiver").map(|it| descendants(it, &["type_identifier"]));
        let owner = receiver.and_then(|it| Some(text(source, *it.first()?).to_owned()));
        Item { owner, is_exported: true, is_hoisted: true, ..names.item(source, node) }
    };
    let items = children(root)
        .into_iter()
        .filter(|it| !matches!(it.kind(), "package_clause" | "import_declaration"));
    let folder = source.path.parent().unwrap_or(&source.path);
    // The tests in `package x_test` see `x` from outside.
    let is_outside = clause.is_some_and(|it| text(source, it).ends_with("_test"));
    Ok(Module {
        source: source.clone(),
        key: if is_outside { folder.join("_test") } else { folder.to_owned() },
        header: clause.map(|it| whole_lines(&source.text, range(it)).end()).unwrap_or_default(),
        items: items.map(item).collect(),
        imports,
        uses: names.uses,
        names: names.all,
        lists: Vec::new(),
        texts: Vec::new(),
    })
}

/// The name in the package clause.
pub(super) fn package(source: &Source) -> Result<Option<TextRange>> {
    let tree = parse(source)?;
    let clause = children(tree.root_node()).into_iter().find(|it| it.kind() == "package_clause");
    Ok(clause.and_then(|it| it.named_child(0)).map(range))
}

/// Each import, with the start of its path.
pub(crate) fn import_paths(source: &Source) -> Result<Vec<(TextRange, TextSize)>> {
    if source.language.is_none() {
        return Ok(Vec::new());
    }
    let tree = parse(source)?;
    let declarations =
        children(tree.root_node()).into_iter().filter(|it| it.kind() == "import_declaration");
    let specs = declarations.flat_map(|it| descendants(it, &["import_spec"]));
    Ok(specs
        .filter_map(|it| import(source, it))
        .map(|it| (it.range, it.specifier_range.start()))
        .collect())
}

fn import(source: &Source, spec: Node) -> Option<Import> {
    let (path, alias) =
        (spec.child_by_field_name("path")?.named_child(0)?, spec.child_by_field_name("name"));
    // By convention `example.com/go-yaml.v3/v2` declares `yaml`.
    let is_a_version = |it: &&str| it.strip_prefix('v').is_some_and(|it| it.parse::<u32>().is_ok());
    let last = text(source, path).rsplit('/').find(|it| !is_a_version(it))?.split('.').next()?;
    let guess = last.trim_start_matches("go-").trim_end_matches("-go").replace('-', "");
    let local = alias.map_or(guess, |it| text(source, it).to_owned());
    Some(Import {
        range: range(spec),
        specifier: text(source, path).into(),
        specifier_range: range(path),
        entries: vec![Entry {
            range: range(spec),
            what: What::Module,
            local,
            is_aliased: alias.is_some(),
            is_type: false,
            cut: None,
        }],
        place: Place::Top,
        enclosing: ancestors(spec).find(|it| it.kind() == "import_declaration").map(range),
        is_reexport: false,
        is_type: false,
    })
}

fn scope(node: Node, role: NameRole) -> Option<Scope> {
    let parent = node.parent()?;
    if role == NameRole::Declaration {
        let is_a_member = matches!(node.kind(), "field_identifier" | "package_identifier");
        return Some(if is_a_member { Scope::Other } else { Scope::Module });
    }
    let is_generic = |it: &Node| it.kind() == "type_spec" && is_in(node, *it, "type_parameters");
    let holder = ancestors(node).find(|it| SCOPES.contains(&it.kind()) || is_generic(it))?;
    // A variable is seen only after its declaration, so in `url := url.Parse(s)` the second is the package.
    let start = match parent.kind() {
        "expression_list" => parent
            .parent()
            .filter(|it| *it != holder)
            .map_or(range(parent).end(), |it| range(it).end()),
        "var_spec" | "const_spec" => range(parent).end(),
        "parameter_declaration" | "variadic_parameter_declaration" => {
            holder.child_by_field_name("body").map_or(range(holder).end(), |it| range(it).start())
        }
        _ => range(holder).start(),
    };
    Some(Scope::Local(TextRange::new(start.min(range(holder).end()), range(holder).end())))
}

/// A declaration of `old` that stands for `new`, where Go has one.
pub(super) fn forward(source: &Source, old: &str, new: &str) -> Result<Option<String>> {
    let tree = parse(source)?;
    let all = descendants(
        tree.root_node(),
        &["function_declaration", "type_spec", "type_alias", "const_spec"],
    );
    let is_it = |it: &Node| {
        it.children_by_field_name("name", &mut it.walk()).any(|it| text(source, it) == old)
            && it.child_by_field_name("type_parameters").is_none()
    };
    Ok(all.into_iter().find(is_it).map(|it| match it.kind() {
        "function_declaration" => format!("var {old} = {new}"),
        "const_spec" => format!("const {old} = {new}"),
        _ => format!("type {old} = {new}"),
    }))
}
