//! The names in code that a plan copies from one file into another, and the types that it writes.

use std::collections::BTreeSet;

use refactor_text::{Edit, TextRange};

use super::imports::mend;
use super::module::{Module, Place, Use};
use super::project::{Linking, Project};
use crate::api::{Error, ErrorKind, Result};
use crate::semantics::MissingName;
use crate::workspace::{Draft, Origin, Plan, Sequence};

struct Needs<'a> {
    before: &'a Project<'a>,
    after: &'a Project<'a>,
    /// Qualifiers and `export`s, in the new text.
    draft: Draft,
    missing: Vec<MissingName>,
}

/// `plan`, with the imports that its new text needs, and without those that it leaves idle.
pub(crate) fn with_imports(before: &Project, plan: Plan) -> Result<Plan> {
    let after = before.in_view(&plan.applied_to(&before.view))?;
    let mut needs = Needs { before, after: &after, draft: Draft::default(), missing: Vec::new() };
    for (change, source) in plan.changes.iter().filter_map(|it| Some((it, it.after.as_ref()?))) {
        let (host, mut sought) = (after.module(&source.path)?, BTreeSet::new());
        for used in &host.uses {
            match change.origins.at(used.range.start()).map(|it| it.origin) {
                Some(Origin::From(_, from)) if from.path != source.path => {
                    let home = before.module(&from.path)?;
                    if let Some(old) = home.uses.iter().find(|it| it.range.start() == from.offset) {
                        needs.carry((&home, old), (&host, used))?;
                    }
                }
                Some(Origin::Written) if !host.binds(&used.name) && sought.insert(&used.name) => {
                    needs.find(&host, used)?;
                }
                _ => {}
            }
        }
    }
    let (Needs { draft, missing, .. }, summary) = (needs, plan.summary.clone());
    let mut sequence = Sequence::new(&before.view);
    sequence.push(plan);
    sequence.push(draft.finish(before.session.files(), &after.view, String::new())?);
    mend(before, sequence.finish(summary), &missing)
}

impl Needs<'_> {
    fn import(
        &mut self,
        host: &Module,
        name: &str,
        declarer: Option<&Module>,
        examples: &[&Module],
    ) {
        let path = |it: &Module| it.source.path.clone();
        let examples = examples.iter().map(|it| path(it)).collect();
        let (name, declarer) = (name.to_owned(), declarer.map(path));
        self.missing.push(MissingName { path: path(host), name, declarer, examples });
    }

    /// Has `used` mean in the host what `old` meant at home.
    fn carry(&mut self, (home, old): (&Module, &Use), (host, used): (&Module, &Use)) -> Result<()> {
        if let Some((key, depth)) = self.before.qualifier(home, old)
            && let Some((_, member)) = used.members.get(depth).filter(|_| key == host.key)
        {
            let qualifier = TextRange::new(used.range.start(), member.start());
            self.draft.edit(&host.source, Edit::delete(qualifier));
        } else if home.provider(old).is_some_and(|it| it.0.place == Place::Top) {
            self.import(host, &used.name, None, &[home]);
        } else if home.key != host.key
            && let Some(part) =
                self.before.parts(&home.key)?.iter().find(|it| it.item(&old.name).is_some())
        {
            self.reach(&*self.after.module(&part.source.path)?, host, used)?;
        }
        Ok(())
    }

    /// Imports or qualifies a name that `home` declares.
    fn reach(&mut self, home: &Module, host: &Module, used: &Use) -> Result<()> {
        let (project, linking, name) = (self.before, self.before.system.linking(), &used.name);
        let items = home.items.iter().filter(|it| it.declares(name));
        if linking == Linking::Qualified && !name.starts_with(char::is_uppercase) {
            let message =
                format!("`{name}` is private to its package, and would be used from another");
            return Err(Error::new(ErrorKind::Conflict, message, "first rename it with a capital")
                .at(items.map(|it| home.source.site(it.start))));
        }
        if linking != Linking::Qualified && host.imported(name).is_some() {
            return Ok(());
        }
        for item in
            items.filter(|it| linking == Linking::Live && !it.is_exported && !home.lists(name))
        {
            self.draft.edit(&home.source, Edit::insert(item.start, "export "));
        }
        // The call may have gone through an import of the module, which is gone with it.
        let old = project.module(&host.source.path)?;
        let through = old.entries().find(|(import, entry)| {
            import.place == Place::Top
                && project.bound(&old, import, entry).as_ref() == Some(&home.key)
        });
        let qualifier = match through {
            Some((_, entry)) => Some(entry.local.clone()),
            None if linking == Linking::Qualified => {
                Some(project.system.import_module(project, &host.source.path, &home.key, None)?.1)
            }
            None => None,
        };
        match qualifier {
            Some(module) => {
                self.draft
                    .edit(&host.source, Edit::insert(used.range.start(), format!("{module}.")));
                self.import(host, &module, None, &[&*old]);
            }
            None => self.import(host, name, Some(home), &[]),
        }
        Ok(())
    }

    /// For a type or a package that the server named: the one file that exports it, or those that import it.
    fn find(&mut self, host: &Module, used: &Use) -> Result<()> {
        let is_wanted = match self.before.system.linking() {
            Linking::Qualified => !used.members.is_empty(),
            Linking::Live => used.is_type,
            Linking::Copies => false,
        };
        if is_wanted {
            let paths = self.before.holding([used.name.as_str()])?;
            let holders =
                paths.iter().map(|it| self.before.module(it)).collect::<Result<Vec<_>>>()?;
            let holders: Vec<&Module> = holders.iter().map(|it| &**it).collect();
            let mut exporters =
                holders.iter().filter(|it| it.item(&used.name).is_some_and(|it| it.is_exported));
            let only = exporters.next().filter(|_| exporters.next().is_none());
            self.import(host, &used.name, only.copied(), &holders);
        }
        Ok(())
    }
}
