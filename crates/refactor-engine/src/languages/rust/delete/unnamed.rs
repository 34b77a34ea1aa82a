//! What depends on a declaration without naming it.

use std::sync::Arc;

use refactor_syntax::rust::{Cfg, Visibility};
use refactor_syntax::{Container, Declaration, Kind};
use refactor_text::{TextRange, TextSize, whole_words};

use super::RustDeletion;
use crate::api::report::WarningKind;
use crate::api::request::Risk;
use crate::api::{Error, ErrorKind, Result, text};
use crate::languages::rust::{EXTENSIONS, Placement, RustSource, TargetKind};
use crate::workspace::Source;

const KEEP_IT: &str = "keep it while anything outside may use it";

impl RustDeletion<'_> {
    pub(super) fn require_deletable(&self) -> Result<()> {
        let Self { session, source, declaration, .. } = self;
        let (name, offset) = (&declaration.name, declaration.name_range.start());
        let (file, site) = (source.rust()?, source.site(offset));
        let modules = session.modules(self.view)?;
        let placements = modules.placements(&source.path);
        let is_in_a_library = |it: &Placement| modules.target(it).kind <= TargetKind::ProcMacro;
        let starts_a_program =
            placements.iter().any(|it| !is_in_a_library(it) && it.module.is_empty());
        if name == "main" && declaration.containers.is_empty() && starts_a_program {
            let (message, hint) =
                ("`main` is where the program starts", "remove the whole target instead");
            return Err(Error::new(ErrorKind::InUse, message, hint).at([site]));
        }
        self.require_unexposed()?;
        self.require_spare_member()?;
        if self.has_unnamed_uses()? {
            let message =
                format!("`{name}` is or holds an impl or a macro, whose uses do not name it");
            session.task.require_compiler(message, site.clone())?;
        }
        let is_public = file.visibility_at(offset) == Visibility::Public
            && !file.condition_at(offset).entails(&Cfg::test());
        if is_public && placements.iter().any(is_in_a_library) {
            let message = format!(
                "`{name}` is public in a library, and users outside the workspace cannot be seen"
            );
            session.task.warn(WarningKind::Public, message, vec![site]);
        }
        Ok(())
    }

    /// The declaration, and all those in it.
    fn inside(&self) -> Result<Vec<(&Arc<Source>, Declaration)>> {
        let mut inside = Vec::new();
        for (source, range) in self.regions() {
            let own =
                source.declarations()?.into_iter().filter(|it| range.contains_range(it.range));
            inside.extend(own.map(|it| (source, it)));
        }
        Ok(inside)
    }

    fn regions(&self) -> impl Iterator<Item = (&Arc<Source>, TextRange)> {
        let files = self.files.iter().map(|it| (it, TextRange::up_to(TextSize::of(&*it.text))));
        [(&self.source, self.declaration.range)].into_iter().chain(files)
    }

    fn require_unexposed(&self) -> Result<()> {
        for (source, it) in self.inside()? {
            let (file, offset) = (source.rust()?, it.name_range.start());
            let is_foreign = file.function_at(offset).is_some_and(|it| it.body.is_none());
            // An unused type's members show nowhere.
            let counts = it == self.declaration || matches!(it.kind, Kind::Function | Kind::Static);
            let how = file.exposure_at(offset).or_else(|| file.absence_shows_at(offset));
            if let Some(how) = how.filter(|_| counts && !is_foreign) {
                let message = format!("`{}` shows outside the program: {how}", it.name);
                self.session.task.risk(
                    Risk::WireFormat,
                    message,
                    KEEP_IT,
                    vec![source.site(offset)],
                )?;
            }
        }
        Ok(())
    }

    /// A field or a variant may be needed by its own type.
    fn require_spare_member(&self) -> Result<()> {
        let Self { session, source, declaration, .. } = self;
        let (name, offset) = (&declaration.name, declaration.name_range.start());
        let (file, sites) = (source.rust()?, vec![source.site(offset)]);
        let Some(owner) = declaration.parent().map(|it| &it.name) else { return Ok(()) };
        let role = match file.sole_use_of_generic(offset) {
            _ if file.has_attribute(offset, "default") && declaration.kind == Kind::Variant => {
                Some(format!("is the default of `{owner}`"))
            }
            generic => generic.map(|it| format!("is the only use of the parameter `{it}`")),
        };
        if let Some(role) = role {
            let advice = text!["change the whole type with ", Command::Replace];
            session.task.risk(
                Risk::NewErrors,
                format!("`{name}` {role}"),
                advice,
                sites.clone(),
            )?;
        }
        let Some(is_stated) = file.renumbers_at(offset) else { return Ok(()) };
        if is_stated || self.is_cast(owner)? {
            let message =
                format!("without `{name}`, the later variants of `{owner}` get other numbers");
            let advice = "first give the next one its number with `= N`";
            session.task.risk(Risk::WireFormat, message, advice, sites)?;
        }
        Ok(())
    }

    /// Whether a variant of the enum is cast to an integer, or a name that is declared with its type.
    fn is_cast(&self, name: &str) -> Result<bool> {
        let mut locations = Vec::new();
        for source in self.session.files().containing(self.view, EXTENSIONS, name)? {
            let declarations = source.declarations()?;
            for offset in source.rust()?.integer_casts() {
                let is_in_its_impl = |it: &Declaration| {
                    it.range.contains(offset) && it.parent().is_some_and(|it| it.name == name)
                };
                let is_self = source.text[offset.into()..].starts_with("self ");
                if is_self && declarations.iter().any(is_in_its_impl) {
                    return Ok(true);
                }
                locations.extend((!is_self).then(|| source.location(offset)));
            }
        }
        let found = self.session.declared_at(self.view, &locations)?;
        Ok(found.iter().flatten().any(|(source, it)| match it.kind {
            Kind::Variant => it.parent().is_some_and(|it| it.name == name),
            _ => {
                let rest =
                    source.text[it.name_range.end().into()..].split([',', ';', ')', '{', '}']);
                rest.take(1).any(|it| whole_words(it, name).next().is_some())
            }
        }))
    }

    fn has_unnamed_uses(&self) -> Result<bool> {
        let (own, inside) = (&self.declaration, self.inside()?);
        if own.kind == Kind::Impl {
            return Ok(own.parent().is_some_and(|it| it.implements.is_some()));
        }
        let is_ours = |block: &Container, name: &String| {
            inside.iter().any(|(_, it)| it.name == *name)
                && block.header.as_ref().is_none_or(|it| !it.contains(&format!("super::{name}")))
        };
        let extends_another = |it: &Declaration| {
            it.kind == Kind::Impl
                && it.parent().is_some_and(|it| {
                    !is_ours(it, &it.name)
                        && !it.implements.as_ref().is_some_and(|name| is_ours(it, name))
                })
        };
        let (is_module, file) = (own.kind == Kind::Module, self.source.rust()?);
        let mut calls_macros = own.body.is_some_and(|it| is_module && file.calls_item_macros(it));
        for (source, range) in self.regions().skip(1) {
            calls_macros |= source.rust()?.calls_item_macros(range);
        }
        let spreads = |it: &Declaration| extends_another(it) || is_module && it.kind == Kind::Macro;
        Ok(own.kind != Kind::Macro
            && !file.condition_at(own.name_range.start()).entails(&Cfg::test())
            && (calls_macros || inside.iter().any(|(_, it)| spreads(it))))
    }
}
