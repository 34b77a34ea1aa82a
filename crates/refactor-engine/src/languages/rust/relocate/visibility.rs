//! Widening each visibility just enough.

use std::collections::BTreeMap;
use std::rc::Rc;

use refactor_syntax::{Declaration, Kind};
use refactor_text::{Edit, TextRange, TextSize};

use crate::api::Result;
use crate::languages::rust::{Module, ModulePath, Reach, RustSource, Scopes};
use crate::workspace::{Draft, Location, Plan};

pub(super) struct Widening<'a> {
    scopes: &'a Scopes<'a>,
    /// Declarations, each with a place that must see it.
    needs: Vec<(Location, Reach)>,
    /// By where the visibility is written.
    widened: BTreeMap<Location, (Edit, Reach)>,
    /// Whether a user in another crate is a new one. Otherwise it sees already what it needs.
    crosses: bool,
}

impl<'a> Widening<'a> {
    pub fn new(scopes: &'a Scopes<'a>, needs: Vec<(Location, Reach)>, crosses: bool) -> Self {
        Self { scopes, needs, widened: BTreeMap::new(), crosses }
    }

    /// Lets each of `visitors` name `module`.
    pub fn open_module(&mut self, module: &ModulePath, visitors: &[Reach]) -> Result<()> {
        for (depth, name) in module.names.iter().enumerate() {
            let parent = super::destination::module(self.scopes, &module.first(depth))?;
            for item in parent.declared(name, Kind::Module) {
                let location = parent.source.location(item.name_range.start());
                self.needs.extend(visitors.iter().map(|it| (location.clone(), it.clone())));
            }
        }
        Ok(())
    }

    /// For a declaration that has come to reach further without being widened.
    pub fn match_interface(&mut self, location: &Location) -> Result<()> {
        if let Some((home, written)) = self.visibility_at(location)? {
            let reach = self.scopes.reach(&home.path, &home.source.text[written]);
            self.open_interface(&home, location.offset, &reach);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Plan> {
        while let Some((location, user)) = self.needs.pop() {
            self.widen(&location, user)?;
        }
        let (Scopes { session, view, .. }, mut draft) = (self.scopes, Draft::default());
        for (location, (edit, _)) in self.widened {
            draft.edit(&session.files().require(view, &location.path)?, edit);
        }
        draft.finish(session.files(), view, String::new())
    }

    fn visibility_at(&self, location: &Location) -> Result<Option<(Rc<Module>, TextRange)>> {
        let source = self.scopes.session.files().require(self.scopes.view, &location.path)?;
        Ok(self
            .scopes
            .at(&source, location.offset)
            .zip(source.rust()?.visibility_range(location.offset)))
    }

    fn widen(&mut self, location: &Location, user: Reach) -> Result<()> {
        let Some((home, written)) = self.visibility_at(location)? else { return Ok(()) };
        if !self.crosses && user.as_ref().is_some_and(|it| it.common(&home.path).is_none()) {
            return Ok(());
        }
        let (key, text) = (home.source.location(written.start()), &home.source.text);
        let known = self.widened.get(&key).map(|(_, reach)| reach.clone());
        // `None` if what is written is not allowed where it now stands.
        let now = known.or_else(|| {
            let has_no_parent = home.path.names.len() < text[written].matches("super").count();
            Some(self.scopes.reach(&home.path, &text[written]))
                .filter(|it| !has_no_parent && it.as_ref().is_none_or(|it| it.contains(&home.path)))
        });
        let reach = match &now {
            Some(None) => return Ok(()),
            Some(Some(now)) => user.and_then(|user| user.common(now)),
            None => user.and_then(|user| user.common(&home.path)),
        };
        if now.as_ref() != Some(&reach) {
            self.open_interface(&home, location.offset, &reach);
            self.open_twins(&home, location.offset, &reach);

            self.widened
                .insert(key, (rewritten(text, written, spelled(&home.path, &reach)), reach));
        }
        Ok(())
    }

    /// The server shows a use only the one of several `cfg` twins that it has.
    fn open_twins(&mut self, home: &Module, offset: TextSize, reach: &Reach) {
        let Some(own) = home.file.declaration_at(offset) else { return };
        let condition = home.file.condition_at(offset);
        let namesakes = home.file.occurrences(&own.name).into_iter();
        let others =
            namesakes.filter(|it| !it.range.contains(offset) && it.condition.excludes(&condition));
        for twin in others.filter_map(|it| home.file.declaration_at(it.range.start())) {
            if twin.kind.namespace() == own.kind.namespace() && twin.containers == own.containers {
                self.needs.push((home.source.location(twin.name_range.start()), reach.clone()));
            }
        }
    }

    /// A type that is less visible than the signature that names it is a warning, and in an impl of a trait an error.
    fn open_interface(&mut self, home: &Rc<Module>, offset: TextSize, reach: &Reach) {
        let file = &home.file;
        let is_shown = |it: &TextSize| file.visibility_range(*it).is_some_and(|it| !it.is_empty());
        let (mut parts, mut headers) = (vec![offset], Vec::new());
        parts.extend(file.fields_of(offset).into_iter().filter(is_shown));
        if let Some(own) = home.items.iter().find(|it| it.name_range.start() == offset) {
            let is_private = |name: &str| {
                home.items.iter().any(|it| it.name == name && home.visibility(it).is_empty())
            };
            let implements_it = |it: &&Declaration| {
                it.parent().is_some_and(|it| {
                    it.implements.as_ref() == Some(&own.name) && !is_private(&it.name)
                })
            };
            let impls: Vec<_> =
                home.impls_of(&own.name).chain(home.items.iter().filter(implements_it)).collect();
            let inherent =
                impls.iter().filter(|it| it.parent().is_some_and(|it| it.implements.is_none()));
            headers.extend(
                inherent.filter_map(|it| Some(it.name_range.cover_offset(it.body?.start()))),
            );
            let is_part = |it: &Declaration| {
                impls.iter().any(|block| block.range.contains_range(it.range))
                    && it.is_associated()
                    && (it.kind == Kind::Type || is_shown(&it.name_range.start()))
            };
            let members = if impls.is_empty() { Vec::new() } else { file.declarations() };
            parts.extend(members.into_iter().filter(is_part).map(|it| it.name_range.start()));
        }
        let words = parts
            .into_iter()
            .filter_map(|it| file.interface_at(it))
            .chain(headers)
            .flat_map(|it| file.words_in(it));
        for word in words.filter(|it| it.name.starts_with(char::is_uppercase)) {
            let path = self.scopes.spell(
                home,
                &[word.occurrence.qualifier, vec![word.name]].concat(),
                false,
                &home.path,
            );
            for (module, item) in self.scopes.items_named(home, &path) {
                self.needs.push((module.source.location(item.name_range.start()), reach.clone()));
            }
        }
    }
}

pub(super) fn rewritten(text: &str, written: TextRange, new: String) -> Edit {
    let has_space = text[written.end().into()..].starts_with(' ');
    if written.is_empty() {
        Edit::replace(written, new + " ")
    } else if new.is_empty() && has_space {
        Edit::delete(written.cover_offset(written.end() + TextSize::of(' ')))
    } else {
        Edit::replace(written, new)
    }
}

fn spelled(home: &ModulePath, reach: &Reach) -> String {
    match reach {
        None => "pub".into(),
        Some(reach) if reach == home => String::new(),
        Some(reach) if reach.names.is_empty() => "pub(crate)".into(),
        Some(reach) if Some(reach) == home.parent().as_ref() => "pub(super)".into(),
        Some(reach) => format!("pub(in {reach})"),
    }
}
