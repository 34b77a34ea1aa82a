//! A name that is widened, or that arrives in a module, can be seen from more places. What has that
//! name there must keep its meaning.

use std::collections::BTreeSet;
use std::rc::Rc;

use refactor_syntax::rust::{Cfg, Word};
use refactor_syntax::{Declaration, Namespace};

use super::Job;
use super::transfer::Transfer;
use crate::api::Result;
use crate::languages::rust::{CfgOverrides, EXTENSIONS, Module, Provider, Scopes};
use crate::semantics::Found;
use crate::workspace::Location;

/// A word that stays, with its module before the move and its place afterwards.
type Bystander = (Rc<Module>, Word, Location);

impl Job<'_> {
    pub(super) fn prove_bystanders(&self, transfer: &Transfer) -> Result<()> {
        let after = Scopes::new(self.session, &transfer.sequence.view)?;
        let words = self.bystanders(transfer, &self.item.name)?;
        self.require_unambiguous(&after, &words)?;
        for (location, declaration) in self.widened(transfer)? {
            let mut words = self.bystanders(transfer, &declaration.name)?;
            let is_member =
                declaration.is_associated() || declaration.kind.namespace() == Namespace::Fields;
            if !is_member {
                self.require_unambiguous(&after, &words)?;
            }
            // In the old module it could be seen already.
            words.retain(|(module, word, _)| {
                let modules = &self.scopes.modules;
                let condition = modules.condition(&module.source.path, &word.occurrence.condition);
                word.is_head != is_member
                    && word.occurrence.role.admits(
                        declaration.kind,
                        declaration.is_associated(),
                        is_member,
                    )
                    && !module.is(&self.from)
                    && CfgOverrides::default().holds(&modules.project, &condition)
            });
            self.require_uncaptured(transfer, &location, words)?;
        }
        Ok(())
    }

    /// With the place of each name afterwards.
    fn widened(&self, transfer: &Transfer) -> Result<Vec<(Location, Declaration)>> {
        let mut found = Vec::new();
        for location in &transfer.widened {
            let source = self.session.files().require(&transfer.sequence.view, &location.path)?;
            let declaration = source.rust()?.declaration_at(location.offset);
            found.extend(
                declaration.filter(|it| it.name != self.item.name).map(|it| (location.clone(), it)),
            );
        }
        Ok(found)
    }

    fn bystanders(&self, transfer: &Transfer, name: &str) -> Result<Vec<Bystander>> {
        let mut found = Vec::new();
        for source in self.session.files().containing(self.view, EXTENSIONS, name)? {
            let mut modules = self.scopes.in_file(&source.path);
            modules.retain(|it| it.path.common(&self.from.path).is_some());
            for module in modules {
                found.extend(self.staying_words(&module, name).filter_map(|word| {
                    let now = self.surviving(transfer, &source.location(word.start()), name)?;
                    Some((module.clone(), word, now))
                }));
            }
        }
        Ok(found)
    }

    /// The server takes the first of two globs that bring one name. The compiler takes neither.
    fn require_unambiguous(&self, after: &Scopes, words: &[Bystander]) -> Result<()> {
        for (module, word, now) in words.iter().filter(|(_, word, _)| word.is_head) {
            let source = self.session.files().require(after.view, &now.path)?;
            let is_ambiguous =
                after.at(&source, now.offset).is_some_and(|it| has_rivals(after, &it, word));
            if is_ambiguous && !has_rivals(&self.scopes, module, word) {
                let location = module.source.location(word.start());
                return Err(self.conflict(&location, &word.name, "would come from two globs")?);
            }
        }
        Ok(())
    }

    fn require_uncaptured(
        &self,
        transfer: &Transfer,
        widened: &Location,
        words: Vec<Bystander>,
    ) -> Result<()> {
        let is_it = |location: Location| location == *widened;
        let locations: Vec<_> = words.iter().map(|(.., now)| now.clone()).collect();
        let now = words.iter().zip(self.session.look_up(&transfer.sequence.view, &locations)?);
        let users = now.filter(|(_, found)| found.iter().filter_map(place).any(is_it));
        let users: Vec<_> = users
            .map(|((module, word, _), _)| (module.source.location(word.start()), word))
            .collect();
        let locations: Vec<_> = users.iter().map(|(location, _)| location.clone()).collect();
        for ((location, word), found) in
            users.iter().zip(self.session.look_up(self.view, &locations)?)
        {
            let mut targets = found.iter().filter_map(|it| transfer.map(&place(it)?));
            if !found.is_empty() && !targets.any(is_it) {
                let problem = "would come to mean what the move has to make visible";
                return Err(self.conflict(location, &word.name, problem)?);
            }
        }
        Ok(())
    }
}

fn place(found: &Found) -> Option<Location> {
    match found {
        Found::Inside(source, range) => Some(source.location(range.start())),
        Found::Outside(..) => None,
    }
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
