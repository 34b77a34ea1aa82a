//! Which imports are allowed. Each rule gives one line for each problem.

use std::collections::BTreeSet;

use super::imports::Import;

/// The engine's top-level modules. Each may import only those before it.
const LAYERS: [&str; 7] =
    ["api", "workspace", "semantics", "checks", "operations", "languages", "pipeline"];

/// The folders under `languages` that belong to one language. The others are shared.
const LANGUAGES: [&str; 5] = ["rust", "python", "typescript", "go", "c"];

/// One import for each pair of top-level modules that is part of a loop.
pub fn loops(imports: &[Import]) -> Vec<String> {
    let edges: BTreeSet<_> =
        imports.iter().map(top_level).filter(|(from, to)| from != to).collect();
    let mut looping: BTreeSet<_> =
        edges.iter().copied().filter(|(from, to)| reachable(&edges, to).contains(from)).collect();
    let examples = imports.iter().filter(|it| looping.remove(&top_level(it)));
    examples.map(|it| describe(it, "which closes a loop")).collect()
}

pub fn layer_violations(imports: &[Import]) -> Vec<String> {
    let mut problems: Vec<_> =
        imports.iter().filter_map(|it| Some(describe(it, layer_violation(it)?))).collect();
    problems.dedup();
    problems
}

fn layer_violation(import: &Import) -> Option<&'static str> {
    let (from, to) = top_level(import);
    let rank = |module| LAYERS.iter().position(|layer| *layer == module);
    let (Some(from_rank), Some(to_rank)) = (rank(from), rank(to)) else {
        return Some("but every module must be in a layer");
    };
    if to_rank > from_rank {
        return Some("which is in a later layer");
    }
    match (language(&import.from), language(&import.to)?) {
        (Some(own), other) if own != other => Some("which is another language"),
        _ => None,
    }
}

fn language(module: &[String]) -> Option<&str> {
    match module {
        [layer, name, ..] if layer == "languages" && LANGUAGES.contains(&&**name) => Some(name),
        _ => None,
    }
}

fn top_level(import: &Import) -> (&str, &str) {
    (&import.from[0], &import.to[0])
}

fn reachable<'a>(edges: &BTreeSet<(&'a str, &'a str)>, start: &'a str) -> BTreeSet<&'a str> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(module) = pending.pop() {
        if seen.insert(module) {
            pending.extend(edges.iter().filter(|(from, _)| *from == module).map(|(_, to)| to));
        }
    }
    seen
}

fn describe(Import { from, to, location }: &Import, problem: &str) -> String {
    format!("{location}: `{}` imports `{}`, {problem}", from.join("::"), to.join("::"))
}
