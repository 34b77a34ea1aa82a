//! Imports the packages that new types and values name, and drops those that nothing names any more.

use std::collections::BTreeSet;

use refactor_syntax::tree::Node;
use refactor_text::{Edit, TextRange, line_ending, line_start, removals};

use crate::operations::signature::{File, Imports, Wanted, children, descendants, field, range};

/// What is imported without an example in the workspace.
const STANDARD: &[&str] = &[
    "bufio",
    "bytes",
    "context",
    "database/sql",
    "encoding/json",
    "errors",
    "fmt",
    "io",
    "io/fs",
    "log",
    "log/slog",
    "maps",
    "math",
    "net",
    "net/http",
    "net/url",
    "os",
    "path/filepath",
    "regexp",
    "slices",
    "sort",
    "strconv",
    "strings",
    "sync",
    "testing",
    "time",
];

fn declarations(file: &File) -> Vec<Node<'_>> {
    children(file.root()).into_iter().filter(|it| it.kind() == "import_declaration").collect()
}

fn specs(declaration: Node<'_>) -> Vec<Node<'_>> {
    descendants(declaration).filter(|it| it.kind() == "import_spec").collect()
}

/// The path in `name "path"`.
fn path(spec: &str) -> &str {
    spec.split(['"', '`']).nth(1).unwrap_or_default()
}

fn name<'f>(file: &'f File, spec: Node) -> &'f str {
    field(spec, "name").map_or_else(
        || path(file.text(spec)).rsplit('/').next().unwrap_or_default(),
        |it| file.text(it),
    )
}

fn is_standard(spec: &str) -> bool {
    STANDARD.iter().any(|it| it.split('/').next() == path(spec).split('/').next())
}

fn find(wanted: &Wanted) -> Option<String> {
    let of = |file: &File| {
        let spec = declarations(file)
            .into_iter()
            .flat_map(specs)
            .find(|it| name(file, *it) == wanted.name)?;
        Some(file.text(spec).to_owned())
    };
    let mut seen: BTreeSet<_> = wanted.examples.iter().filter_map(|it| of(it)).collect();
    let standard = STANDARD.iter().find(|it| it.rsplit('/').next() == Some(&wanted.name));
    seen.pop_first().filter(|_| seen.is_empty()).or(standard.map(|it| format!("\"{it}\"")))
}

/// The names that stand before a dot.
fn qualifiers(file: &File) -> BTreeSet<&str> {
    let before_dot = |it: Node| Some(file.text(field(it, "operand").or(field(it, "package"))?));
    descendants(file.root())
        .filter(|it| matches!(it.kind(), "selector_expression" | "qualified_type"))
        .filter_map(before_dot)
        .collect()
}

pub(super) fn edits(imports: &Imports) -> Vec<Edit> {
    let (file, text) = (imports.after, &*imports.after.source.text);
    let (before, after, newline) =
        (qualifiers(imports.before), qualifiers(file), line_ending(text));
    let is_idle = |it: &Node| before.contains(name(file, *it)) && !after.contains(name(file, *it));
    let mut new: Vec<_> =
        imports.wanted.iter().filter(|it| after.contains(&*it.name)).filter_map(find).collect();
    new.sort_by(|a, b| path(a).cmp(path(b)));
    let (mut edits, mut idle) = (Vec::<Edit>::new(), Vec::<TextRange>::new());
    // A comment above `import "C"` is code, so that one stays alone.
    for declaration in
        declarations(file).into_iter().filter(|it| !file.text(*it).ends_with("\"C\""))
    {
        let (gone, kept): (Vec<_>, Vec<_>) = specs(declaration).into_iter().partition(is_idle);
        let is_block =
            kept.iter().all(|it| it.start_position().row > declaration.start_position().row)
                && !kept.is_empty();
        if !is_block && !new.is_empty() {
            let all = kept.iter().map(|it| file.text(*it).to_owned()).chain(new.drain(..));
            edits.push(Edit::replace(range(declaration), written(all.collect(), newline)));
            continue;
        }
        idle.extend(if kept.is_empty() && !gone.is_empty() {
            vec![range(declaration)]
        } else {
            gone.into_iter().map(range).collect()
        });
        for spec in new.drain(..) {
            let mut group: Vec<_> = kept
                .iter()
                .filter(|it| is_standard(file.text(**it)) == is_standard(&spec))
                .collect();
            if group.is_empty() {
                group.extend(&kept);
            }
            let start_of = |it: &Node| line_start(text, range(*it).start());
            let at = match group.iter().find(|it| path(file.text(***it)) > path(&spec)) {
                Some(next) => start_of(next),
                None => {
                    let end = group[group.len() - 1].end_byte();
                    refactor_text::size_of(text[end..].find('\n').map_or(end, |it| end + it + 1))
                }
            };
            match edits.iter_mut().find(|it| it.range == TextRange::empty(at)) {
                Some(earlier) => earlier.new += &format!("\t{spec}{newline}"),
                None => edits.push(Edit::insert(at, format!("\t{spec}{newline}"))),
            }
        }
    }
    let package = children(file.root()).into_iter().find(|it| it.kind() == "package_clause");
    if let Some(package) = package.filter(|_| !new.is_empty()) {
        let end = text[package.end_byte()..]
            .find(['\r', '\n'])
            .map_or(text.len(), |it| package.end_byte() + it);
        edits.push(Edit::insert(
            refactor_text::size_of(end),
            format!("{newline}{newline}{}", written(new, newline)),
        ));
    }
    edits.extend(removals(text, idle));
    edits
}

fn written(mut specs: Vec<String>, newline: &str) -> String {
    if let [only] = &specs[..] {
        return format!("import {only}");
    }
    specs.sort_by_key(|it| (!is_standard(it), path(it).to_owned()));
    let lines =
        |group: &[String]| group.iter().map(|it| format!("\t{it}{newline}")).collect::<String>();
    let groups: Vec<_> =
        specs.chunk_by(|a, b| is_standard(a) == is_standard(b)).map(lines).collect();
    format!("import ({newline}{})", groups.join(newline))
}
