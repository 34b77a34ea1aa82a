//! Imports the names that new types and values bring into a file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use path_clean::PathClean;
use refactor_syntax::tree::Node;
use refactor_text::{Edit, indentation, line_ending, line_start};

use crate::operations::signature::{File, Imports, Wanted, children, descendants, field, range};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Module {
    Package(String),
    /// Without its extension.
    Own(PathBuf),
}

fn statements(file: &File) -> Vec<Node<'_>> {
    children(file.root()).into_iter().filter(|it| it.kind() == "import_statement").collect()
}

fn specifier<'f>(file: &'f File, statement: Node) -> &'f str {
    field(statement, "source").and_then(|it| it.named_child(0)).map_or("", |it| file.text(it))
}

fn module_of(file: &File, statement: Node) -> Module {
    match specifier(file, statement) {
        path if path.starts_with('.') => Module::Own(
            file.source
                .path
                .with_file_name(path.trim_end_matches(".js").trim_end_matches(".ts"))
                .clean(),
        ),
        name => Module::Package(name.to_owned()),
    }
}

fn named(statement: Node<'_>) -> Vec<Node<'_>> {
    descendants(statement).filter(|it| it.kind() == "import_specifier").collect()
}

fn find(Wanted { name, declarer, examples }: &Wanted) -> Option<Module> {
    let of = |file: &File| {
        let is_it = |it: &Node| {
            field(*it, "alias").is_none()
                && field(*it, "name").is_some_and(|it| file.text(it) == name)
        };
        statements(file)
            .into_iter()
            .find(|it| named(*it).iter().any(is_it))
            .map(|it| module_of(file, it))
    };
    let mut seen: BTreeSet<_> = examples.iter().filter_map(|it| of(it)).collect();
    let own = declarer.as_ref().map(|it| Module::Own(it.source.path.with_extension("")));
    own.or(seen.pop_first().filter(|_| seen.is_empty()))
}

fn relative(from: &Path, to: &Path) -> String {
    let (ups, base) =
        from.ancestors().skip(1).enumerate().find(|it| to.starts_with(it.1)).unwrap_or((0, from));
    let lead = if ups == 0 { "./".to_owned() } else { "../".repeat(ups) };
    format!("{lead}{}", to.strip_prefix(base).unwrap_or(to).display())
}

pub(super) fn edits(imports: &Imports) -> Vec<Edit> {
    let (file, text) = (imports.after, &*imports.after.source.text);
    let (all, newline) = (statements(file), line_ending(text));
    let mut modules = BTreeMap::<_, Vec<_>>::new();
    for wanted in &imports.wanted {
        let is_value = |it: Node| it.kind() == "identifier" && file.text(it) == wanted.name;
        if let Some(module) = find(wanted) {
            modules
                .entry(module)
                .or_default()
                .push((wanted.name.as_str(), !descendants(file.root()).any(is_value)));
        }
    }
    let (mut edits, mut lines) = (Vec::new(), String::new());
    for (module, names) in modules {
        let are_types = names.iter().all(|it| it.1);
        let only_types = |it: Node| it.child(1).is_some_and(|it| it.kind() == "type");
        let listed = |is_marked: bool| {
            let names = names.iter().map(|(name, is_type)| {
                format!("{}{name}", if is_marked && *is_type { "type " } else { "" })
            });
            names.collect::<Vec<_>>()
        };
        let mut existing = all
            .iter()
            .filter(|it| module_of(file, **it) == module && (are_types || !only_types(**it)));
        if let Some((statement, last)) = existing.find_map(|it| Some((*it, named(*it).pop()?))) {
            let gap = match last.start_position().row > statement.start_position().row {
                true => format!(",{newline}{}", indentation(text, range(last).start())),
                false => ", ".to_owned(),
            };
            edits.push(Edit::insert(
                range(last).end(),
                format!("{gap}{}", listed(!only_types(statement)).join(&gap)),
            ));
            continue;
        }
        let path = match module {
            Module::Package(name) => name,
            Module::Own(path) => {
                let mut own =
                    all.iter().map(|it| specifier(file, *it)).filter(|it| it.starts_with('.'));
                let extension =
                    own.find_map(|it| [".js", ".ts"].into_iter().find(|end| it.ends_with(end)));
                relative(&file.source.path, &path) + extension.unwrap_or_default()
            }
        };
        let model = all.last().map_or("\";", |it| file.text(*it));
        let (quote, end) = (
            if model.contains('\'') { '\'' } else { '"' },
            if model.ends_with(';') { ";" } else { "" },
        );
        let (keyword, names) =
            (if are_types { "import type" } else { "import" }, listed(!are_types).join(", "));
        lines += &format!("{keyword} {{ {names} }} from {quote}{path}{quote}{end}{newline}");
    }
    // A file without imports or exports is a script or CommonJS, which an import would make a module.
    let exports = children(file.root()).iter().any(|it| it.kind() == "export_statement");
    match all.last() {
        _ if lines.is_empty() => {}
        Some(last) => {
            let end = text[last.end_byte()..]
                .find('\n')
                .map_or(text.len(), |it| last.end_byte() + it + 1);
            edits.push(Edit::insert(refactor_text::size_of(end), lines));
        }
        None if exports && !text.starts_with("#!") => {
            edits.push(Edit::insert(line_start(text, range(file.root()).start()), lines + newline))
        }
        None => {}
    }
    edits
}
