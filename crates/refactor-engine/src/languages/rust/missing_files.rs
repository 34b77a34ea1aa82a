//! Every file that the code names must be there in the end. The server would not notice, since a
//! removed file is still on disk when it is asked.

use std::path::PathBuf;
use std::sync::Arc;

use refactor_syntax::Kind;
use refactor_syntax::rust::PACKAGE_FOLDER;

use crate::api::Result;
use crate::api::report::Site;
use crate::api::request::{Level, Risk};
use crate::languages::rust::{
    EXTENSIONS, ModulePath, ModuleTree, Placement, RustSession, RustSource, Scopes, TargetKind,
};
use crate::workspace::{Plan, Source, View};

struct Layout<'a> {
    session: &'a RustSession<'a>,
    plan: &'a Plan,
    view: &'a View,
    before: Arc<ModuleTree>,
    after: Scopes<'a>,
}

pub(super) fn require_whole(session: &RustSession, view: &View, plan: &Plan) -> Result<()> {
    let task = session.task;
    let (old, new) = (
        plan.changes.iter().flat_map(|it| &it.before),
        plan.changes.iter().flat_map(|it| &it.after),
    );
    let gone: Vec<_> = old.filter(|it| plan.change_to(&it.path).is_none()).collect();
    let added: Vec<_> =
        new.filter(|it| it.is_rust() && plan.change_from(&it.path).is_none()).collect();
    if gone.is_empty() && added.is_empty()
        || task.asked_level() == Some(Level::Syntax)
        || !session.files().root.join("Cargo.toml").is_file()
    {
        return Ok(());
    }
    let (before, result) = (session.modules(view)?, plan.applied_to(view));
    let layout = Layout { session, plan, view, before, after: Scopes::new(session, &result)? };
    for source in &gone {
        for placement in layout.before.placements(&source.path) {
            match placement.parent {
                Some(_) => layout.require_module_file(source, placement)?,
                None => layout.require_target_file(source, placement)?,
            }
        }
    }
    added.into_iter().try_for_each(|it| layout.require_one_file(it))?;
    if gone.is_empty() { Ok(()) } else { layout.require_included_files() }
}

impl Layout<'_> {
    fn refuse(&self, message: String, site: Site) -> Result<()> {
        let advice = "add a step that changes it too";
        self.session.task.risk(Risk::NewErrors, message, advice, vec![site]).map(drop)
    }

    fn require_module_file(&self, gone: &Source, placement: &Placement) -> Result<()> {
        let path = ModulePath::of(placement);
        let has_another = self.after.modules.all().any(|(_, it)| {
            ModulePath::of(it) == path && !it.condition.excludes(&placement.condition)
        });
        let parent = path.parent().filter(|_| !has_another).and_then(|it| self.after.module(&it));
        let (Some(parent), Some(name)) = (parent, path.names.last()) else { return Ok(()) };
        let mut declared = parent.declared(name, Kind::Module).filter(|it| it.body.is_none());
        let orphan = declared.find(|it| {
            !parent.file.condition_at(it.name_range.start()).excludes(&placement.condition)
        });
        orphan.map_or(Ok(()), |item| {
            let message = format!("`mod {name};` would be left without its file, {}", gone.name);
            self.refuse(message, parent.source.site(item.name_range.start()))
        })
    }

    /// Cargo forgets a test or a program that it found by its place, but not a package's only one.
    fn require_target_file(&self, gone: &Source, placement: &Placement) -> Result<()> {
        let (package, target) =
            (&self.before.project.packages[placement.package], self.before.target(placement));
        let manifest = package.folder.join("Cargo.toml");
        if self.plan.change_from(&manifest).is_some() {
            return Ok(());
        }
        let text = &self.session.files().require(self.view, &manifest)?.text;
        let is_listed = target.name != package.name
            && text.contains(&format!("\"{}\"", target.name))
            || gone
                .path
                .strip_prefix(&package.folder)
                .is_ok_and(|it| text.contains(&*it.to_string_lossy()));
        if is_listed || target.kind <= TargetKind::ProcMacro || package.targets.len() == 1 {
            let message =
                format!("the target `{}` would be left without {}", target.name, gone.name);
            self.session.task.require_compiler(message, gone.site(0.into()))?;
        }
        Ok(())
    }

    /// `a.rs` beside `a/mod.rs` is an error.
    fn require_one_file(&self, added: &Source) -> Result<()> {
        for own in self.after.modules.placements(&added.path) {
            let both = [own.children.with_extension("rs"), own.children.join("mod.rs")];
            let is_its_file = |path: &PathBuf| {
                let mut placements = self.after.modules.placements(path).iter();
                placements.any(|it| {
                    (&it.module, &it.condition) == (&own.module, &own.condition)
                        && it.same_crate(own)
                })
            };
            if both.iter().all(is_its_file) {
                let [one, other] = both.map(|it| self.session.files().name(&it));
                let message = format!("one module would have two files, {one} and {other}");
                self.refuse(message, added.site(0.into()))?;
            }
        }
        Ok(())
    }

    fn require_included_files(&self) -> Result<()> {
        let (files, modules) = (self.session.files(), &self.after.modules);
        let exists = |view: &View, path: &PathBuf| {
            view.overlay().get(path).map_or_else(|| path.exists(), Option::is_some)
        };
        for source in files.containing(self.after.view, EXTENSIONS, "include")? {
            let Some(package) = modules.package(&source.path) else { continue };
            if modules.placements(&source.path).is_empty() {
                continue;
            }
            for (offset, written) in source.rust()?.included_files() {
                let from = |file: &Source| {
                    files.real(&path_clean::clean(match written.strip_prefix(PACKAGE_FOLDER) {
                        Some(below) => package.folder.join(below),
                        None => file.path.with_file_name(&written),
                    }))
                };
                let (origin, _) = self.plan.origin(&source, offset);
                if !exists(self.after.view, &from(&source)) && exists(self.view, &from(&origin)) {
                    let message =
                        format!("{} includes `{written}`, which would not be there", source.name);
                    self.refuse(message, source.site(offset))?;
                }
            }
        }
        Ok(())
    }
}
