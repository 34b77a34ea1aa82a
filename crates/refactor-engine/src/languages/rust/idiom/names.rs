//! The names in code that is copied to another module get their imports or their paths there.

use std::collections::BTreeMap;
use std::rc::Rc;

use refactor_syntax::rust::{NewImport, Word};
use refactor_text::{Edit, TextRange};

use crate::api::Result;
use crate::languages::rust::{Module, RustSession, RustSource, Scopes, Traits, imports};
use crate::operations::code::File;
use crate::workspace::{Draft, Location, Origin, Plan, Relation, Sequence, View};

/// `plan`, with the imports that its new text needs, and without those that it leaves idle.
pub(super) fn with_imports(session: &RustSession, view: &View, plan: Plan) -> Result<Plan> {
    let (changed, summary) = (plan.applied_to(view), plan.summary.clone());
    let (before, after) = (Scopes::new(session, view)?, Scopes::new(session, &changed)?);
    let (mut paths, mut wanted, mut lost) = (Draft::default(), BTreeMap::new(), Traits::default());
    for (change, source) in plan.changes.iter().filter_map(|it| Some((it, it.after.as_ref()?))) {
        for span in change.origins.spans() {
            let Origin::From(Relation::Copied | Relation::Moved, from) = &span.origin else {
                continue;
            };
            let home = session.files().require(view, &from.path)?;
            let both = before.at(&home, from.offset).zip(after.at(source, span.range.start()));
            let Some((old, new)) = both.filter(|(old, new)| old.path != new.path) else { continue };
            let own = TextRange::at(from.offset, span.range.len());
            let mut words = home.rust()?.words_in(own);
            words.retain(|it| own.contains_range(it.occurrence.range));
            let traits = session.traits_used(view, &home, &words)?;
            let is_a_variable = |it: &Word| {
                let file = File::of(&home).ok();
                file.is_some_and(|file| {
                    file.locals(file.node(it.occurrence.range))
                        .at(it.occurrence.range)
                        .is_some_and(|it| it.variable.is_some())
                })
            };
            let is_known = |it: &Word| before.lookup(&old, &it.name).is_some();
            let is_relative = |it: &Word| matches!(&*it.name, "crate" | "super" | "self");
            let heads = words
                .iter()
                .filter(|it| it.is_head && (is_known(it) || is_relative(it)) && !is_a_variable(it))
                .map(|it| (&it.name, it, true));
            let calls = traits
                .by_name
                .iter()
                .filter_map(|(name, calls)| Some((name, calls.first()?, false)));
            for (name, word, is_spelled) in heads.chain(calls) {
                let at = word.occurrence.range - from.offset + span.range.start();
                match supply((&before, &old), (&after, &new), name, word) {
                    Supply::Nothing => {}
                    Supply::Import(path) => {
                        let place = source
                            .rust()?
                            .words_in(at)
                            .pop()
                            .map(|it| after.condition_of(&new, &it.occurrence));
                        let condition = after.any_beyond(&new, &place);
                        wanted
                            .entry((new.anchor(), path))
                            .and_modify(|it: &mut Vec<_>| it.push(condition.clone()))
                            .or_insert(vec![condition]);
                    }
                    Supply::Path(path) if is_spelled => paths.edit(
                        source,
                        match path.strip_suffix(name.as_str()) {
                            Some(prefix) => Edit::insert(at.start(), prefix),
                            None => Edit::replace(at, path),
                        },
                    ),
                    Supply::Path(_) => {}
                }
            }
            lost.by_name.extend(traits.by_name);
        }
    }
    let mut sequence = Sequence::new(view);
    sequence.push(plan);
    sequence.push(paths.finish(session.files(), &changed, String::new())?);
    let import = |((at, path), conditions): ((Location, String), _)| {
        let condition = refactor_syntax::rust::Cfg::any_of(conditions);
        Some((sequence.map(1, &at)?, NewImport { condition, ..NewImport::plain(path) }))
    };
    let new: Vec<_> = wanted.into_iter().filter_map(import).collect();
    sequence.push(imports::adding(session, &sequence.view, new)?);
    imports::tidy(session, view, &mut sequence, &lost)?;
    Ok(sequence.finish(summary))
}

enum Supply {
    Nothing,
    Import(String),
    Path(String),
}

fn supply(
    (before, old): (&Scopes, &Rc<Module>),
    (after, new): (&Scopes, &Rc<Module>),
    name: &str,
    word: &Word,
) -> Supply {
    let is_relative = matches!(name, "crate" | "super")
        || name == "self" && word.occurrence.role == refactor_syntax::rust::Role::Prefix;
    if !is_relative && before.lookup(old, name).is_none() {
        return Supply::Nothing;
    }
    let mut path = before.spell(old, &[name.to_owned()], false, &new.path);
    let is_same = after.lookup(new, name).is_some()
        && after.canonical(new, &after.spell(new, &[name.to_owned()], false, &new.path))
            == before.canonical(old, &path);
    if path[0] == "crate" && old.path.first(0) != new.path.first(0) {
        path[0] = after.crate_name(new.path.package, &old.path).to_owned();
    }
    let is_its_own = after.lookup(new, name).is_some() && old.path.first(0) != new.path.first(0);
    match () {
        () if is_same || is_its_own || path == [name] => Supply::Nothing,
        () if is_relative
            || after.lookup(new, name).is_some()
            || path.last().is_some_and(|it| it != name) =>
        {
            Supply::Path(path.join("::"))
        }
        () => Supply::Import(path.join("::")),
    }
}
