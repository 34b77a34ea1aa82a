//! Finding a symbol whose declaration a macro writes, from a name that it is given.

use refactor_syntax::rust::Place;

use super::entries::collect;
use crate::api::Result;
use crate::languages::rust::RustSession;
use crate::semantics::Candidate;
use crate::workspace::View;

/// The bare arguments of macro calls among items that the path `symbol` could mean.
pub(crate) fn candidates(
    session: &RustSession,
    view: &View,
    symbol: &str,
) -> Result<Vec<Candidate>> {
    let mut path: Vec<_> = symbol.split("::").collect();
    let (name, modules) = (path.pop().unwrap_or_default(), session.modules(view)?);
    let mut found = Vec::new();
    for entry in collect(session, view, &modules, name)? {
        let (file, offset) = (entry.tree()?, entry.offset_in_tree());
        let is_argument = matches!(entry.occurrence.place, Place::MacroArguments(_))
            && entry.is_compiled_in_place()
            && entry.occurrence.qualifier.is_empty();
        let call = file.outermost_macro_call(offset).filter(|it| is_argument && it.is_item());
        let Some(call) = call else { continue };
        // The type that it is a member of is named in the same call.
        let in_call = |word: &str| {
            file.occurrences(word).iter().any(|it| call.range.contains_range(it.range))
        };
        let inline = file.inline_modules_at(offset);
        let is_module = |path: &[&str]| {
            modules.placements(&entry.owner).iter().any(|placement| {
                ["crate", &modules.target(placement).name].into_iter().any(|root| {
                    let below = placement.module.iter().chain(&inline).map(String::as_str);
                    [root].into_iter().chain(below).collect::<Vec<_>>().ends_with(path)
                })
            })
        };
        if is_module(&path)
            || path.split_last().is_some_and(|(owner, path)| in_call(owner) && is_module(path))
        {
            found.push(Candidate { source: entry.source, range: entry.range, declaration: None });
        }
    }
    Ok(found)
}
