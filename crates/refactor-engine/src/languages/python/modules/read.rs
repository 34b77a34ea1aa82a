//! A Python file's statements, imports and free names.

use std::path::PathBuf;
use std::sync::Arc;

use refactor_syntax::NameRole;
use refactor_syntax::tree::Node;
use refactor_text::{TextRange, TextSize, is_word_char, size_of};

use crate::api::Result;
use crate::languages::generic::relocate::layout::{cut, whole_lines};
use crate::languages::generic::relocate::reading::{
    Names, Scope, ancestors, children, descendants, is_in, parse, range, text, with_members,
};
use crate::languages::generic::relocate::{
    Entry, ExportList, Import, Item, Module, Place, Use, What,
};
use crate::workspace::Source;

const IMPORTS: &[&str] = &["import_statement", "import_from_statement", "future_import_statement"];

pub(super) fn module(source: &Arc<Source>, key: PathBuf) -> Result<Module> {
    let tree = parse(source)?;
    let root = tree.root_node();
    let imports: Vec<_> =
        descendants(root, IMPORTS).into_iter().flat_map(|it| imports(source, it)).collect();
    let defers = imports.iter().any(|it| {
        it.specifier == "__future__" && it.entries.iter().any(|it| it.local == "annotations")
    });
    let mut names = Names::read(
        source,
        &tree,
        &imports,
        |it, role| scope(source, it, role),
        |it| describe(source, it, defers),
    )?;
    for string in
        descendants(root, &["string_content"]).into_iter().filter(|it| is_annotation(source, *it))
    {
        names.uses.extend(quoted_uses(source, range(string)));
    }
    names.uses.sort_by_key(|it| it.range.start());
    let (mut items, mut lists, mut docstring) = (Vec::<Item>::new(), Vec::new(), None);
    for (index, node) in children(root).into_iter().enumerate() {
        let is_string = node.kind() == "expression_statement"
            && node.child(0).is_some_and(|it| it.kind() == "string");
        let mut item = names.item(source, node);
        match items.last_mut() {
            _ if IMPORTS.contains(&node.kind()) || is_typing_block(source, node) => {}
            _ if is_string && index == 0 => docstring = Some(item.range.end()),
            // An attribute's docstring.
            Some(last) if is_string && last.range.end() == item.range.start() => {
                last.range = last.range.cover(item.range)
            }
            _ => {
                let nested = imports.iter().filter(|it| {
                    it.place == Place::Nested(range(root)) && item.range.contains_range(it.range)
                });
                let bound = nested.flat_map(|it| &it.entries).filter(|it| it.what != What::Star);
                item.names.extend(bound.map(|it| (it.local.clone(), it.range)));
                let condition = node.child_by_field_name("condition").map(|it| text(source, it));
                item.is_last =
                    item.declares("__all__") || condition.is_some_and(|it| it.contains("__main__"));
                item.is_type = condition.is_some_and(|it| it.ends_with("TYPE_CHECKING"));
                item.is_exported = item.names.iter().any(|it| !it.0.starts_with('_'));
                item.gap = if node.kind().ends_with("_definition") { 2 } else { 1 };
                lists.extend(item.declares("__all__").then(|| list(source, node)).flatten());
                items.push(item);
            }
        }
    }
    let starts = items.iter().map(|it| it.range).chain(
        imports.iter().map(|it| whole_lines(&source.text, it.enclosing.unwrap_or(it.range))),
    );
    let first = starts.map(|it| it.start()).min().unwrap_or(source.whole().end());
    Ok(Module {
        source: source.clone(),
        key,
        header: first.max(docstring.unwrap_or_default()),
        items,
        imports,
        uses: names.uses,
        names: names.all,
        lists,
        texts: descendants(root, &["string_content", "comment"]).into_iter().map(range).collect(),
    })
}

/// In a package, `from .cart import Cart` binds `cart` too. These are such names, each with its start.
pub(crate) fn submodule_imports(source: &Source) -> Result<Vec<(TextRange, TextSize)>> {
    if source.language.is_none() || source.path.file_stem().is_none_or(|it| it != "__init__") {
        return Ok(Vec::new());
    }
    let tree = parse(source)?;
    let imports = descendants(tree.root_node(), &["import_from_statement"]).into_iter();
    let paths = imports.filter_map(|it| it.child_by_field_name("module_name"));
    let names = paths.flat_map(|it| descendants(it, &["identifier"])).map(range);
    Ok(names.map(|it| (it, it.start())).collect())
}

/// `if TYPE_CHECKING:` at the top level, with nothing but imports in it.
fn is_typing_block(source: &Source, node: Node) -> bool {
    let field = |name| node.child_by_field_name(name);
    node.kind() == "if_statement"
        && node.parent().is_some_and(|it| it.kind() == "module")
        && field("condition").is_some_and(|it| {
            text(source, it).rsplit('.').next() == Some("TYPE_CHECKING")
                && it.kind() != "not_operator"
        })
        && field("alternative").is_none()
        && field("consequence")
            .is_some_and(|it| children(it).iter().all(|it| IMPORTS.contains(&it.kind())))
}

/// `import a, b` is two.
fn imports(source: &Source, node: Node) -> Vec<Import> {
    let block = ancestors(node).nth(1).filter(|it| is_typing_block(source, *it));
    let is_top = block.is_some() || node.parent().is_some_and(|it| it.kind() == "module");
    let seen = ancestors(node)
        .find(|it| matches!(it.kind(), "function_definition" | "class_definition" | "module"));
    let place = seen.filter(|_| !is_top).map_or(Place::Top, |it| Place::Nested(range(it)));
    let mut names: Vec<_> = node.children_by_field_name("name", &mut node.walk()).collect();
    names.extend(children(node).into_iter().filter(|it| it.kind() == "wildcard_import"));
    let ranges: Vec<_> = names.iter().map(|it| range(*it)).collect();
    let is_plain = node.kind() == "import_statement";
    let entries = names.iter().enumerate().map(|(index, it)| {
        let (path, alias) =
            (it.child_by_field_name("name").unwrap_or(*it), it.child_by_field_name("alias"));
        let name = text(source, path);
        let what = match it.kind() {
            "wildcard_import" => What::Star,
            _ if is_plain => What::Module,
            _ => What::Name(name.into()),
        };
        let local =
            alias.map_or(name.split('.').next().unwrap_or(name), |it| text(source, it)).to_owned();
        let (is_aliased, is_type, cut) =
            (alias.is_some(), block.is_some(), cut(&source.text, &ranges, index));
        (path, Entry { range: range(*it), what, local, is_aliased, is_type, cut })
    });
    let import = |specifier: Node, entries| Import {
        range: range(node),
        specifier: text(source, specifier).into(),
        specifier_range: range(specifier),
        entries,
        place,
        enclosing: block.map(range),
        is_reexport: false,
        is_type: block.is_some(),
    };
    match node.child_by_field_name("module_name").or(node.child(1)) {
        Some(specifier) if !is_plain => vec![import(specifier, entries.map(|it| it.1).collect())],
        _ => entries.map(|(path, entry)| import(path, vec![entry])).collect(),
    }
}

fn scope(source: &Source, node: Node, role: NameRole) -> Option<Scope> {
    const COMPREHENSIONS: &[&str] = &[
        "list_comprehension",
        "set_comprehension",
        "dictionary_comprehension",
        "generator_expression",
    ];
    let is_walrus = node.parent().is_some_and(|it| it.kind() == "named_expression");
    let holder = ancestors(node).find(|it| match it.kind() {
        "function_definition" | "class_definition" | "lambda" => {
            it.child_by_field_name("name") != Some(node)
        }
        kind => COMPREHENSIONS.contains(&kind) && !is_walrus,
    });
    let Some(holder) = holder else {
        return Some(if role == NameRole::Declaration { Scope::Module } else { Scope::Other });
    };
    let body = holder.child_by_field_name("body").map_or(range(holder), range);
    let is_global = || {
        let statements = descendants(holder, &["global_statement"]).into_iter();
        statements.flat_map(children).any(|it| text(source, it) == text(source, node))
    };
    Some(match holder.kind() {
        _ if is_in(node, holder, "type_parameters") => Scope::Local(range(holder)),
        "class_definition" => Scope::Other,
        "function_definition" if source.text[body].contains("global") && is_global() => {
            Scope::Other
        }
        "function_definition" | "lambda" => Scope::Local(body),
        _ => Scope::Local(range(holder)),
    })
}

fn describe(source: &Source, node: Node, defers_annotations: bool) -> Use {
    let (used, whole) = with_members(source, node, &[("attribute", "attribute")]);
    let parent = whole.parent().unwrap_or(whole);
    let is_deferred =
        |it: Node| matches!(it.kind(), "function_definition" | "lambda") && is_in(node, it, "body");
    let around: Vec<_> = ancestors(node).collect();
    let is_eager = !around.iter().copied().any(is_deferred);
    // The annotation of a function's variable is never evaluated.
    let is_unevaluated = |it: Node| {
        let is_a_locals = !is_eager && it.parent().is_some_and(|it| it.kind() == "assignment");
        it.kind() == "type" && (defers_annotations || is_a_locals)
    };
    let is_type =
        around.iter().copied().any(|it| is_unevaluated(it) || it.kind() == "type_alias_statement");
    Use {
        is_eager,
        is_called: parent.kind() == "decorator"
            || parent.child_by_field_name("function") == Some(whole),
        annotation: around
            .iter()
            .copied()
            .rfind(|it| it.kind() == "type")
            .filter(|_| !is_type)
            .map(range),
        is_type,
        is_assigned: parent.kind() == "global_statement"
            || parent.kind().ends_with("assignment") && is_in(whole, parent, "left"),
        ..used
    }
}

/// Whether a string is a type: an annotation, the first argument of `cast`, or a type variable's bound.
fn is_annotation(source: &Source, content: Node) -> bool {
    let head = |it: Node, field| {
        it.child_by_field_name(field)
            .or(it.child(0))
            .and_then(|it| text(source, it).rsplit('.').next())
    };
    for outer in ancestors(content) {
        match outer.kind() {
            "subscript" | "generic_type"
                if matches!(head(outer, "value"), Some("Literal" | "Annotated")) =>
            {
                return false;
            }
            "keyword_argument" => return head(outer, "name") == Some("bound"),
            "call" => {
                let first = outer.child_by_field_name("arguments").and_then(|it| it.named_child(0));
                return head(outer, "function") == Some("cast")
                    && first.is_some_and(|it| range(it).contains_range(range(content)));
            }
            "type" if outer.parent().is_some_and(|it| it.kind() != "type_parameter") => {
                return true;
            }
            _ => {}
        }
    }
    false
}

/// The dotted names in a type that is written as a string.
fn quoted_uses(source: &Source, content: TextRange) -> Vec<Use> {
    let (mut uses, mut start) = (Vec::<Use>::new(), content.start());
    for piece in source.text[content].split_inclusive(|it| !is_word_char(it)) {
        let word = piece.trim_end_matches(|it| !is_word_char(it));
        let at = TextRange::at(start, TextSize::of(word));
        match uses.last_mut().filter(|_| source.text[..start.into()].ends_with('.')) {
            _ if word.is_empty() => {}
            Some(last) => last.members.push((word.into(), at)),
            None => {
                uses.push(Use { name: word.into(), range: at, is_type: true, ..Use::default() })
            }
        }
        start += size_of(piece.len());
    }
    uses
}

fn list(source: &Source, statement: Node) -> Option<ExportList> {
    let list = statement
        .child(0)?
        .child_by_field_name("right")
        .filter(|it| matches!(it.kind(), "list" | "tuple"))?;
    let strings = children(list).into_iter().filter(|it| it.kind() == "string");
    let names =
        strings.filter_map(|it| Some((text(source, it.named_child(1)?).to_owned(), range(it))));
    Some(ExportList {
        range: range(list),
        names: names.collect(),
        inside: range(list).start() + TextSize::new(1),
    })
}
