//! Imports the names that new types and values bring into a file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use refactor_syntax::tree::Node;
use refactor_text::{Edit, TextSize, line_ending, line_start, size_of};

use super::declarations::docstring;
use crate::api::{Error, ErrorKind, Result, text};
use crate::operations::signature::{File, Imports, Wanted, children, field, range};

/// What is imported without an example in the workspace: a module, and its names.
const STANDARD: &[(&str, &[&str])] = &[
    ("dataclasses", &["dataclass"]),
    ("pathlib", &["Path"]),
    (
        "typing",
        &["Any", "Optional", "Union", "Literal", "Callable", "Iterable", "Mapping", "Sequence"],
    ),
];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Import {
    /// `import os`, `import numpy as np`
    Module(String),
    /// With the module's absolute name.
    From(String, String),
}

/// The folder that a file's top package is in, and the file's dotted path from there.
fn module_of(path: &Path) -> (PathBuf, Vec<String>) {
    let root = path.ancestors().skip(1).find(|it| !it.join("__init__.py").exists()).unwrap_or(path);
    let parts = path.strip_prefix(root).unwrap_or(path).with_extension("");
    (root.to_owned(), parts.iter().map(|it| it.to_string_lossy().into_owned()).collect())
}

fn name_of(path: &Path) -> String {
    module_of(path).1.join(".").trim_end_matches(".__init__").to_owned()
}

fn statements(file: &File) -> Vec<Node<'_>> {
    children(file.root()).into_iter().filter(|it| it.kind().contains("import")).collect()
}

fn names(statement: Node<'_>) -> Vec<Node<'_>> {
    statement.children_by_field_name("name", &mut statement.walk()).collect()
}

/// The absolute name of the module in `from M import ..`.
fn source_of(file: &File, statement: Node) -> Option<String> {
    let written = file.text(field(statement, "module_name")?);
    let (rest, mut parts) = (written.trim_start_matches('.'), module_of(&file.source.path).1);
    match written.len() - rest.len() {
        0 => parts.clear(),
        dots => parts.truncate(parts.len().checked_sub(dots)?),
    }
    parts.extend((!rest.is_empty()).then(|| rest.to_owned()));
    Some(parts.join("."))
}

fn import_of(file: &File, name: &str) -> Option<Import> {
    statements(file).into_iter().find_map(|statement| {
        let binds = |it: &Node| file.text(field(*it, "alias").unwrap_or(*it)) == name;
        let entry = file.text(names(statement).into_iter().find(binds)?).to_owned();
        Some(
            source_of(file, statement)
                .map_or(Import::Module(entry.clone()), |it| Import::From(it, entry)),
        )
    })
}

fn find(Wanted { name, declarer, examples }: &Wanted) -> Option<Import> {
    let mut seen: BTreeSet<_> = examples.iter().filter_map(|it| import_of(it, name)).collect();
    let standard =
        STANDARD.iter().find(|it| it.1.contains(&name.as_str())).filter(|_| seen.len() != 1);
    let module =
        declarer.as_ref().map(|it| name_of(&it.source.path)).or(standard.map(|it| it.0.to_owned()));
    module.map(|it| Import::From(it, name.clone())).or(seen.pop_first().filter(|_| seen.is_empty()))
}

/// Whether importing `module` runs the imports of `imports.after` first.
fn leads_back(imports: &Imports, module: &str) -> Result<bool> {
    let own = &imports.after.source.path;
    let (root, mut open, mut seen) = (module_of(own).0, vec![module.to_owned()], BTreeSet::new());
    while let Some(module) = open.pop() {
        let path = root.join(module.replace('.', "/"));
        for path in [path.with_extension("py"), path.join("__init__.py")] {
            if path == *own {
                return Ok(true);
            }
            let Some(file) =
                seen.insert(path.clone()).then(|| (imports.open)(&path)).transpose()?.flatten()
            else {
                continue;
            };
            for statement in statements(&file) {
                let from = source_of(&file, statement);
                let named = names(statement)
                    .into_iter()
                    .map(|it| file.text(field(it, "name").unwrap_or(it)));
                open.extend(
                    named.map(|it| {
                        from.as_ref().map_or(it.to_owned(), |from| format!("{from}.{it}"))
                    }),
                );
                open.extend(from);
            }
        }
    }
    Ok(false)
}

pub(super) fn edits(imports: &Imports) -> Result<Vec<Edit>> {
    let (file, source) = (imports.after, &imports.after.source);
    let (text, all, newline) = (&*source.text, statements(file), line_ending(&source.text));
    // Only those at the top are sure to have run when the name is needed.
    let code = children(file.root())
        .into_iter()
        .find(|it| !all.contains(it) && Some(*it) != docstring(file.root()));
    let top: Vec<_> = all
        .into_iter()
        .filter(|it| code.is_none_or(|code| it.start_byte() < code.start_byte()))
        .collect();
    let (mut edits, mut lines) = (Vec::<Edit>::new(), Vec::<(TextSize, String)>::new());
    let modules: Vec<_> = top.iter().filter_map(|it| source_of(file, *it)).collect();
    let has_line_each = modules.iter().collect::<BTreeSet<_>>().len() < modules.len()
        && top.iter().all(|it| names(*it).len() == 1);
    let mut found: Vec<_> = imports.wanted.iter().filter_map(find).collect();
    found.sort();
    for import in found {
        let (module, line) = match import {
            Import::Module(entry) => (entry.clone(), format!("import {entry}")),
            Import::From(module, entry) => {
                let line = format!("from {} import {entry}", spelled(file, &top, &module));
                let existing =
                    top.iter().filter(|it| source_of(file, **it).as_ref() == Some(&module));
                let listed: Vec<_> = existing.flat_map(|it| names(*it)).collect();
                if !listed.is_empty() {
                    join(&mut edits, file, &listed, &entry, has_line_each);
                    continue;
                }
                (module, line)
            }
        };
        if leads_back(imports, &module)? {
            let message =
                format!("{} needs `{line}`, but that module imports it in turn", source.name);
            let hint = text![
                "declare the name in a module that both can import, with ",
                Command::Move,
                " if it exists"
            ];
            return Err(Error::new(ErrorKind::Conflict, message, hint));
        }
        let is_standard = STANDARD.iter().any(|it| it.0 == module);
        let line_end = |it: &Node| {
            text[it.end_byte()..].find('\n').map_or(text.len(), |at| it.end_byte() + at + 1)
        };
        let is_before = |it: &&Node| !is_standard || it.kind() != "import_from_statement";
        let at = match (top.iter().take_while(is_before).last(), top.first().or(code.as_ref())) {
            (Some(last), _) => size_of(line_end(last)),
            (None, first) => first.map_or(0.into(), |it| start_with_comments(file, *it)),
        };
        lines.push((at, line + newline));
    }
    lines.sort_by_key(|it| it.0);
    for group in lines.chunk_by(|a, b| a.0 == b.0) {
        let defines = code.is_some_and(|it| it.kind().ends_with("_definition"));
        let gap = newline.repeat(if top.is_empty() { 1 + usize::from(defines) } else { 0 });
        edits.push(Edit::insert(
            group[0].0,
            group.iter().map(|it| it.1.as_str()).collect::<String>() + &gap,
        ));
    }
    Ok(edits)
}

/// A definition starts with the comment lines above it, unless they are the file's first.
fn start_with_comments(file: &File, node: Node) -> TextSize {
    let above = |it: &Node<'_>| {
        let comment = it.prev_sibling().filter(|it| it.kind() == "comment")?;
        (comment.end_position().row + 1 == it.start_position().row)
            .then(|| file.node(range(comment)))
    };
    let first = std::iter::successors(Some(file.node(range(node))), above)
        .last()
        .filter(|it| it.start_position().row > 0);
    line_start(&file.source.text, range(first.unwrap_or(node)).start())
}

/// Relative, in a file of the same package that has relative imports.
fn spelled(file: &File, statements: &[Node], module: &str) -> String {
    let is_relative =
        |it: &Node| field(*it, "module_name").is_some_and(|it| it.kind() == "relative_import");
    let (own, parts) = (module_of(&file.source.path).1, module.split('.').collect::<Vec<_>>());
    let shared = own[..own.len() - 1].iter().zip(&parts).take_while(|(a, b)| a == *b).count();
    match shared > 0 && statements.iter().any(is_relative) {
        true => ".".repeat(own.len() - shared) + &parts[shared..].join("."),
        false => module.to_owned(),
    }
}

/// Adds `entry` to the names from one module, in its alphabetical place.
fn join(edits: &mut Vec<Edit>, file: &File, listed: &[Node], entry: &str, has_line_each: bool) {
    let (text, last) = (&file.source.text, listed[listed.len() - 1]);
    let (newline, lead) =
        (line_ending(text), &text[line_start(text, range(last).start()).into()..last.start_byte()]);
    let gap = match () {
        () if lead.trim().is_empty() => format!(",{newline}{lead}"),
        () if has_line_each && !lead.contains('(') => format!("{newline}{lead}"),
        () => ", ".to_owned(),
    };
    let edit = match listed.iter().find(|it| file.text(**it) > entry) {
        Some(next) => Edit::insert(range(*next).start(), format!("{entry}{gap}")),
        None => Edit::insert(range(last).end(), format!("{gap}{entry}")),
    };
    match edits.iter_mut().find(|it| it.range == edit.range) {
        Some(earlier) => earlier.new += &edit.new,
        None => edits.push(edit),
    }
}
