//! The impl that a function moves into: finding it, or saying what a new one must be.

use std::rc::Rc;

use refactor_syntax::rust::{Cfg, Generic, NamedType, written_attributes};
use refactor_syntax::{Declaration, Kind};

use super::destination::{Destination, Spot};
use super::selection::{Named, holder, is_inherent};
use super::{by_hand, limits};
use crate::api::{Error, ErrorKind, Result};
use crate::languages::rust::{Module, Scopes};
use crate::semantics::{Found, ambiguous, locate, locate_one};

/// An impl that gets members. To reorder those of a trait, it is the trait.
pub(super) struct Owner {
    /// That of its type.
    pub name: String,
    /// `None` if it is new.
    pub block: Option<Declaration>,
    pub generics: Vec<Generic>,
    /// The type's generic arguments.
    pub arguments: Vec<String>,
    /// Where the type is declared, unless that is not to be found.
    pub declared: Option<(Rc<Module>, Declaration)>,
}

impl Owner {
    pub fn of(scopes: &Scopes, module: &Rc<Module>, block: &Declaration) -> Result<Self> {
        let header = module.file.header_at(block.name_range.start());
        let own = header.as_ref().and_then(|it| module.file.named_type(it.self_type?));
        let asked = own.iter().filter(|_| is_inherent(block));
        let asked: Vec<_> = asked.map(|it| module.source.location(it.name.start())).collect();
        let declared = scopes.session.declared_at(scopes.view, &asked)?.pop().flatten();
        Ok(Self {
            name: block
                .parent()
                .filter(|_| block.kind == Kind::Impl)
                .map_or(&block.name, |it| &it.name)
                .clone(),
            block: Some(block.clone()),
            generics: header.map(|it| it.generics).unwrap_or_default(),
            arguments: own.map(|it| it.arguments).unwrap_or_default(),
            declared: declared
                .and_then(|(source, it)| Some((scopes.at(&source, it.name_range.start())?, it))),
        })
    }

    /// Whether a member of `block` would have the same `Self` and generics here.
    pub fn is_like(&self, module: &Module, block: &Declaration) -> bool {
        let Some(header) = module.file.header_at(block.name_range.start()) else { return false };
        let own = header.self_type.and_then(|it| module.file.named_type(it));
        own.is_some_and(|it| {
            module.source.text[it.name] == *self.name && it.arguments == self.arguments
        }) && header.generics.iter().map(|it| &it.name).eq(self.generics.iter().map(|it| &it.name))
    }

    /// Whether the type as a function writes it is this impl's. A lifetime that is left out fits any.
    pub fn is_for(&self, written: &NamedType) -> bool {
        let named = |all: &[String], with_lifetimes: bool| -> Vec<String> {
            all.iter().filter(|it| with_lifetimes || !it.starts_with('\'')).cloned().collect()
        };
        let names_a_lifetime =
            written.arguments.iter().any(|it| it.starts_with('\'') && it != "'_");
        named(&written.arguments, names_a_lifetime) == named(&self.arguments, names_a_lifetime)
    }
}

/// Each place in a function's signature, or a constant's type, that names the type `own`.
pub(super) fn mentions(
    scopes: &Scopes,
    module: &Module,
    item: &Declaration,
    (home, own): &(Rc<Module>, Declaration),
) -> Result<Vec<NamedType>> {
    let signature = module.file.interface_at(item.name_range.start()).unwrap_or_default();
    let words = module.file.words_named(&own.name, signature).into_iter();
    let written: Vec<_> = words.filter_map(|it| module.file.type_named_at(it.start())).collect();
    let asked: Vec<_> = written.iter().map(|it| module.source.location(it.name.start())).collect();
    let is_it = |found: &Found| matches!(found, Found::Inside(source, range) if source.path == home.source.path && own.range.contains_range(*range));
    let answers = written.into_iter().zip(scopes.session.look_up(scopes.view, &asked)?);
    Ok(answers.filter(|(_, found)| found.iter().any(is_it)).map(|it| it.0).collect())
}

impl Destination {
    /// For `impl T`, or one impl among several as `impl T@FILE:LINE`.
    pub fn in_impl(scopes: &Scopes, given: &str, first: &Named) -> Result<Self> {
        let Scopes { session, view, .. } = scopes;
        let existing = |module: &Rc<Module>, owner: Owner, block: &Declaration| {
            Self::at(scopes, module, Spot::In(block.clone()), Some(owner))
        };
        if given.contains('@') || given.contains(" for ") {
            let (source, block) = locate_one(session, view, given)?;
            let module = limits::origin(scopes, &source, &block)?;
            return existing(&module, Owner::of(scopes, &module, &block)?, &block);
        }
        let declared = declared_type(scopes, given.trim_start_matches("impl ").trim())?;
        let (Named { from, item, .. }, (home, own)) = (first, &declared);
        let needed = scopes.modules.condition_at(&from.source, item.name_range.start())?;
        let written = mentions(scopes, from, item, &declared)?.into_iter().next();
        let generics =
            from.file.header_at(item.name_range.start()).map(|it| it.generics).unwrap_or_default();
        let old = holder(from, item);
        for module in [home, from] {
            for block in
                module.impls_of(&own.name).filter(|it| is_inherent(it) && module.spells_out(it))
            {
                let (owner, offset) = (Owner::of(scopes, module, block)?, block.name_range.start());
                // Bounds that the function lacks would shut some of its callers out.
                let asks_no_more = module
                    .file
                    .header_at(offset)
                    .is_some_and(|it| it.predicates.is_empty())
                    && owner.generics.iter().all(|it| it.bounds.is_none() || generics.contains(it));
                let fits = match old {
                    Some(old) => owner.is_like(from, old),
                    None => asks_no_more && written.as_ref().is_none_or(|it| owner.is_for(it)),
                };
                let condition = scopes.modules.condition_at(&module.source, offset)?;
                let is_its_own = owner.declared.as_ref().is_some_and(|it| it.0.is(home));
                if fits && is_its_own && scopes.modules.project.entails(&needed, &condition) {
                    return existing(module, owner, block);
                }
            }
        }
        let (owner, header) = new_impl(declared.clone(), written, generics);
        Self::at(scopes, home, Spot::NewImpl { after: own.clone(), header }, Some(owner))
    }
}

fn declared_type(scopes: &Scopes, given: &str) -> Result<(Rc<Module>, Declaration)> {
    let mut found = locate(scopes.session, scopes.view, given)?;
    let sites: Vec<_> = found.iter().map(|it| it.site()).collect();
    found.retain(|it| {
        it.declaration
            .as_ref()
            .is_some_and(|it| matches!(it.kind, Kind::Struct | Kind::Enum | Kind::Union))
    });
    if found.len() > 1 {
        return Err(ambiguous(given, &found));
    }
    let Some((source, own)) = found.pop().and_then(|it| Some((it.source, it.declaration?))) else {
        let message =
            format!("`{given}` is no struct, enum or union, so it can have no impl of its own");
        return Err(Error::new(ErrorKind::Unsupported, message, by_hand()).at(sites));
    };
    scopes.session.files().confined(&source.path)?;
    Ok((limits::origin(scopes, &source, &own)?, own))
}

/// For the type as the function writes it, with those of its `generics` that this takes.
fn new_impl(
    (home, own): (Rc<Module>, Declaration),
    written: Option<NamedType>,
    mut generics: Vec<Generic>,
) -> (Owner, String) {
    let offset = own.name_range.start();
    let declared = home.file.header_at(offset).map(|it| it.generics).unwrap_or_default();
    let arguments: Vec<String> = match written {
        Some(NamedType { arguments, .. }) if arguments.iter().any(|it| it.starts_with('\'')) => {
            arguments
        }
        Some(NamedType { arguments, .. }) => {
            let lifetimes = declared.iter().filter(|it| it.name.starts_with('\''));
            lifetimes.map(|_| "'_".to_owned()).chain(arguments).collect()
        }
        None => {
            generics = declared;
            generics.iter().map(|it| it.name.clone()).collect()
        }
    };
    generics.retain(|it| {
        arguments.iter().any(|own| refactor_text::whole_words(own, &it.name).next().is_some())
    });
    let condition = home.file.condition_at(offset).beyond(&home.file.condition_around(offset));
    let attributes = if condition == Cfg::TRUE {
        String::new()
    } else {
        written_attributes(&condition, &[], "\n")
    };
    let parameters = angled(generics.iter().map(|it| &*it.written));
    let header = format!(
        "{attributes}impl{parameters} {}{}",
        own.name,
        angled(arguments.iter().map(String::as_str))
    );
    let name = own.name.clone();
    (Owner { name, block: None, generics, arguments, declared: Some((home, own)) }, header)
}

/// `<a, b>`, or nothing.
pub(super) fn angled<'a>(parts: impl Iterator<Item = &'a str>) -> String {
    let parts: Vec<_> = parts.collect();
    if parts.is_empty() { String::new() } else { format!("<{}>", parts.join(", ")) }
}
