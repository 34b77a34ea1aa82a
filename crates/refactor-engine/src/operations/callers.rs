//! `refs --callers`: the functions that use a symbol, and those that use them.

use std::collections::BTreeSet;

use refactor_syntax::{Declaration, Kind, NameRole};

use crate::api::Result;
use crate::api::report::{Caller, WarningKind};
use crate::semantics::{Aliases, Candidate, Language, Ledger, Occurrence, Session, Verdict};
use crate::workspace::{Location, View, qualified};

/// Each costs a search of the workspace.
const MOST_FOLLOWED: usize = 100;

/// The tree, with each caller before its own callers.
pub(super) fn tree(
    session: &Session,
    language: &dyn Language,
    ledger: &Ledger,
    depth: u8,
) -> Result<Vec<Caller>> {
    let mut followed = BTreeSet::from([ledger.occurrences[ledger.anchor].location()]);
    let mut nodes = users(session, language, ledger, &[])?;
    // Level by level, so that a function is followed where it is nearest to the symbol.
    for next in 0.. {
        let Some(Node { position, function, .. }) = nodes.get(next) else { break };
        let Some(function) = function.clone().filter(|_| position.len() < usize::from(depth))
        else {
            continue;
        };
        if !followed.insert(function.source.location(function.range.start())) {
            continue;
        }
        if followed.len() > MOST_FOLLOWED {
            let message = format!("only the nearest {MOST_FOLLOWED} callers were followed");
            session.task.warn(WarningKind::Dependents, message, Vec::new());
            break;
        }
        let (view, name) = (View::default(), function.name().to_owned());
        let symbol = language.symbol(session, &view, &name, vec![function], Aliases::Follow)?;
        let more = users(session, language, symbol.ledger(), position)?;
        nodes.extend(more);
    }
    nodes.sort_by(|a, b| a.position.cmp(&b.position));
    Ok(nodes.into_iter().map(|it| it.caller).collect())
}

struct Node {
    /// Its index among its siblings, after those of its ancestors.
    position: Vec<usize>,
    caller: Caller,
    /// The function to follow.
    function: Option<Candidate>,
}

/// One for each function that holds a use, and for each use outside any function.
fn users(
    session: &Session,
    language: &dyn Language,
    ledger: &Ledger,
    parent: &[usize],
) -> Result<Vec<Node>> {
    let (mut nodes, mut seen) = (Vec::new(), BTreeSet::<(Location, bool)>::new());
    let all: Vec<_> = ledger.occurrences.iter().zip(&ledger.verdicts).collect();
    for file in all.chunk_by(|a, b| a.0.source.path == b.0.source.path) {
        let source = &file[0].0.source;
        let is_use = |(it, verdict): &&(&Occurrence, &Verdict)| {
            let counts = verdict.is_ours() || matches!(verdict, Verdict::Unresolved(_));
            counts && it.is_code && !it.is_optional && it.declaration.is_none()
        };
        let ranges: Vec<_> = file.iter().filter(is_use).map(|it| it.0.range).collect();
        if ranges.is_empty() {
            continue;
        }
        let names = language.names_in(session, &View::default(), source, &ranges)?;
        let imports: Vec<_> =
            names.into_iter().flatten().filter(|it| it.role == NameRole::Import).collect();
        let declarations = source.declarations()?;
        for (occurrence, verdict) in file.iter().filter(is_use) {
            let (start, unresolved) = (occurrence.range.start(), !verdict.is_ours());
            let function = enclosing(&declarations, occurrence);
            let owner = source.location(function.map_or(start, |it| it.name_range.start()));
            if imports.iter().any(|it| it.range.contains(start))
                || !seen.insert((owner, unresolved))
            {
                continue;
            }
            let position = [parent, &[nodes.len()]].concat();
            let caller = Caller {
                site: occurrence.site(),
                depth: position.len(),
                function: function.map(qualified),
                test: language.is_test(source, start),
                unresolved,
            };
            let function = function.filter(|_| !unresolved);
            let function = function.map(|it| Candidate::declared(source, it.clone()));
            nodes.push(Node { position, caller, function });
        }
    }
    Ok(nodes)
}

fn enclosing<'a>(declarations: &'a [Declaration], used: &Occurrence) -> Option<&'a Declaration> {
    let around = declarations.iter().filter(|it| it.range.contains_range(used.range));
    around
        .filter(|it| matches!(it.kind, Kind::Function | Kind::Method))
        .min_by_key(|it| it.range.len())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::tests::Project;

    #[test]
    fn callers_form_a_tree_without_imports_and_a_loop_ends() {
        let code = "def f():\n    return g()\n\n\ndef g():\n    return f() + f()\n\n\ndef h():\n    return g()\n";
        let test = "from a import h\n\n\ndef test_h():\n    h()\n";
        let project = Project::new(&[("a.py", code), ("test_a.py", test)]);
        let tree = |depth: u8| {
            let report = project.run(json!({"op": "refs", "symbol": "f", "callers": depth}));
            let callers = report.assert_done().callers.clone().unwrap().into_iter();
            let line =
                |it: super::Caller| format!("{} {} {}", it.depth, it.function.unwrap(), it.test);
            callers.map(line).collect::<Vec<_>>()
        };
        assert_eq!(tree(1), ["1 g false"]);
        assert_eq!(tree(9), ["1 g false", "2 f false", "2 h false", "3 test_h true"]);
    }
}
