//! The server takes the first of two globs that bring one name. The compiler takes neither.

use std::collections::BTreeSet;
use std::rc::Rc;

use refactor_syntax::rust::{Cfg, Word};
use refactor_syntax::{NameRole, Namespace};

use crate::api::Result;
use crate::languages::rust::{EXTENSIONS, Module, Provider, RustSession, RustSource, Scopes};
use crate::semantics::{Clash, Name, Problem, Proposed};
use crate::workspace::Needle;

/// A use of an arrival's name that stays where it is, and would be ambiguous.
pub(super) fn ambiguous(
    session: &RustSession,
    proposed: Proposed,
    arrivals: &[Name],
) -> Result<Option<Clash>> {
    for arrival in arrivals.iter().filter(|it| it.role == NameRole::Declaration) {
        let declaration = arrival.source.rust()?.declaration_at(arrival.range.start());
        let Some(name) = declaration
            .filter(|it| !it.is_associated() && it.kind.namespace() != Namespace::Fields)
            .map(|it| it.name)
        else {
            continue;
        };
        let (before, after) =
            (Scopes::new(session, proposed.before)?, Scopes::new(session, proposed.after)?);
        for source in session.files().containing(proposed.after, EXTENSIONS, Needle::Word(&name))? {
            for module in after.in_file(&source.path) {
                let words = module.file.words_named(&name, module.body).into_iter();
                for word in words.filter(|it| {
                    it.is_head && module.holds(it.start()) && has_rivals(&after, &module, it)
                }) {
                    let (old, offset) = proposed.plan.origin(&source, word.start());
                    if !before.at(&old, offset).is_some_and(|it| has_rivals(&before, &it, &word)) {
                        let location = source.location(word.start());
                        return Ok(Some(Clash {
                            location,
                            name,
                            problem: Problem::TwoGlobs,
                            rival: None,
                        }));
                    }
                }
            }
        }
    }
    Ok(None)
}

/// Whether the module has the word only by globs, and two of them bring different items.
fn has_rivals(scopes: &Scopes, module: &Rc<Module>, word: &Word) -> bool {
    if scopes.lookup(module, &word.name).is_none_or(|it| it.globs.is_empty()) {
        return false;
    }
    let mut offers = BTreeSet::<(Vec<String>, Cfg)>::new();
    for glob in module.globs() {
        let target = scopes.module_named(module, &glob.path, true);
        let providers = target.and_then(|it| scopes.lookup(&it, &word.name)).map(|it| it.providers);
        for provider in providers.iter().flatten().filter(|it| scopes.is_visible(it, &module.path))
        {
            let (holder, path, own) = match provider {
                Provider::Item(_, item)
                    if !word.occurrence.role.admits(item.kind, false, false) =>
                {
                    continue;
                }
                Provider::Item(holder, item) => {
                    let own = holder.file.condition_at(item.name_range.start());
                    (holder, holder.path.child(&item.name).segments("crate"), own)
                }
                Provider::Import(holder, import) => {
                    let path = scopes.spell(holder, &import.path, true, &holder.path);
                    (holder, scopes.canonical(holder, &path), import.condition.clone())
                }
            };
            let own = scopes.modules.condition(&holder.source.path, &own);
            offers.insert((
                path,
                own.and(scopes.modules.condition(&module.source.path, &glob.condition)),
            ));
        }
    }
    offers.iter().any(|(path, condition)| {
        offers.iter().any(|(other, theirs)| other != path && !theirs.excludes(condition))
    })
}
