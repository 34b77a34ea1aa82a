//! ECMAScript modules, for `move`: where they are, and how imports of them are written.

mod paths;
mod read;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_text::Edit;

use crate::api::{Error, ErrorKind, Result, text};
use crate::languages::generic::relocate::layout::{
    add_after, add_element, add_sorted, insert_lines,
};
use crate::languages::generic::relocate::reading::licence;
use crate::languages::generic::relocate::{
    Example, Import, Linking, Module, ModuleSystem, Place, Project, Use, Wanted, What,
};
use crate::workspace::{Source, has_extension};

pub(super) struct Modules;

impl ModuleSystem for Modules {
    fn linking(&self) -> Linking {
        Linking::Live
    }

    fn read(&self, _: &Project, source: &Arc<Source>) -> Result<Module> {
        read::module(source)
    }

    fn key(&self, file: &Path) -> PathBuf {
        file.to_owned()
    }

    fn files(&self, project: &Project, key: &Path) -> Vec<PathBuf> {
        Vec::from_iter(project.paths.get(key).cloned())
    }

    fn resolve(&self, project: &Project, from: &Path, specifier: &str) -> Option<PathBuf> {
        paths::resolve(project, from, specifier)
    }

    fn spell(
        &self,
        project: &Project,
        from: &Path,
        key: &Path,
        like: Option<&Example>,
    ) -> Result<String> {
        Ok(paths::spell(project, from, key, like))
    }

    fn import_module(
        &self,
        project: &Project,
        from: &Path,
        key: &Path,
        like: Option<&Example>,
    ) -> Result<(Wanted, String)> {
        let named =
            key.parent().filter(|_| key.file_stem().is_some_and(|it| it == "index")).unwrap_or(key);
        let stem = named.file_stem().unwrap_or_default().to_string_lossy();
        let mut words = stem.split(|it: char| !it.is_ascii_alphanumeric());
        let first =
            words.next().unwrap_or_default().trim_start_matches(|it: char| it.is_ascii_digit());
        let name = words
            .filter_map(|it| it.split_at_checked(1))
            .fold(first.to_owned(), |name, (head, rest)| name + &head.to_uppercase() + rest);
        let wanted = Wanted::new(paths::spell(project, from, key, like), What::Module);
        Ok((Wanted { alias: Some(name.clone()), ..wanted }, name))
    }

    fn add(
        &self,
        project: &Project,
        module: &Module,
        wanted: &Wanted,
        near: Option<&Import>,
    ) -> Vec<Edit> {
        let text = &*module.source.text;
        if let What::Name(name) = &wanted.what
            && name != "default"
            && let Some(edit) = join(module, wanted, name)
        {
            return vec![edit];
        }
        let statement = statement(project, module, wanted);
        let last_export =
            || module.imports.iter().rfind(|it| it.is_reexport).filter(|_| wanted.is_reexport);
        if let Some(near) = near.or_else(last_export) {
            return vec![add_after(text, near, &statement)];
        }
        let order = |specifier: &str| {
            let is_own = project.resolve(&module.source.path, specifier).is_some();
            (
                u8::from(is_own) + u8::from(specifier.starts_with('.')),
                specifier.replace("../", "\0").to_lowercase(),
            )
        };
        let peers = module
            .leading_imports()
            .filter(|it| !it.is_reexport)
            .map(|it| (it, order(&it.specifier)));
        vec![add_sorted(
            module,
            &peers.collect::<Vec<_>>(),
            (&statement, order(&wanted.specifier)),
            0,
        )]
    }

    /// An import would make a script or a CommonJS file a module.
    fn takes_imports(&self, module: &Module) -> bool {
        self.require_alike(module, module).is_ok()
    }

    fn stay_a_module(&self, old: &Module, rest: &Module) -> Option<Edit> {
        let line = format!("export {{}}{}\n", semicolon(old));
        let (text, end) = (&rest.source.text, rest.source.whole().end());
        (!self.takes_imports(rest)).then(|| insert_lines(text, end, &line, (1, 0)).0)
    }

    fn new_file(&self, _: &Project, _: &Path, origin: &Module) -> Result<String> {
        let directives = &origin.source.text[..origin.header.into()];
        let directives = directives.lines().filter(|it| it.starts_with(['"', '\'']));
        Ok(directives.fold(licence(&origin.source)?, |text, line| text + line + "\n"))
    }

    fn require_alike(&self, from: &Module, to: &Module) -> Result<()> {
        let is_common_js = |it: &Module| {
            let exports = |it: &Use| {
                it.name == "exports"
                    || it.name == "module" && it.members.first().is_some_and(|it| it.0 == "exports")
            };
            has_extension(&it.source.path, &["cjs"]) || it.uses.iter().any(exports)
        };
        let is_a_script = from.imports.iter().all(|it| it.place != Place::Top)
            && from.lists.is_empty()
            && from.items.iter().all(|it| !it.is_exported);
        let Some(other) =
            [from, to].into_iter().find(|it| is_common_js(it)).or(is_a_script.then_some(from))
        else {
            return Ok(());
        };
        let message = format!("{} is not a module with `import` and `export`", other.source.name);
        let hint = text!["move the whole file, or use ", Command::Batch, " with edit steps"];
        Err(Error::new(ErrorKind::Unsupported, message, hint))
    }

    fn forward(&self, module: &Module, old: &str, new: &str) -> Result<String> {
        let is_type = module.items.iter().filter(|it| it.declares(old)).all(|it| it.is_type);
        let (kind, end) = (if is_type { "type " } else { "" }, semicolon(module));
        Ok(format!(
            "export {kind}{{\n  /** @deprecated Use `{new}`. */\n  {new} as {old},\n}}{end}\n"
        ))
    }

    fn file_bound_names(&self) -> &'static [&'static str] {
        &[
            "__dirname",
            "__filename",
            "import.meta.url",
            "import.meta.dirname",
            "import.meta.filename",
        ]
    }
}

/// Adds a name to the braces of an import of the same module.
fn join(module: &Module, wanted: &Wanted, name: &str) -> Option<Edit> {
    let named = |import: &Import| -> Vec<_> {
        let braces = module.source.text[import.range]
            .find('{')
            .map(|it| usize::from(import.range.start()) + it);
        import
            .entries
            .iter()
            .map(|it| it.range)
            .filter(|it| braces.is_some_and(|at| at < usize::from(it.start())))
            .collect()
    };
    let fits = |it: &&Import| {
        it.specifier == wanted.specifier
            && it.is_reexport == wanted.is_reexport
            && (wanted.is_type || !it.is_type)
            && !named(it).is_empty()
    };
    let import = module.imports.iter().filter(fits).max_by_key(|it| it.is_type)?;
    let entry = format!(
        "{}{}",
        if wanted.is_type && !import.is_type { "type " } else { "" },
        wanted.aliased(name)
    );
    add_element(&module.source.text, &named(import), &entry, |it| {
        it.trim_start_matches("type ").to_lowercase()
    })
}

/// With the quotes and the semicolon of the file's other imports, or else of a neighbour's.
fn statement(project: &Project, module: &Module, wanted: &Wanted) -> String {
    let first = |it: &Module| {
        it.imports
            .iter()
            .find(|it| it.place == Place::Top)
            .map(|own| it.source.text[own.range].to_owned())
    };
    let folders =
        module.source.path.ancestors().skip(1).take_while(|it| it.starts_with(project.root()));
    let beside = || {
        folders
            .flat_map(|it| project.under(it).take(20))
            .find_map(|it| first(&*project.module(it).ok()?))
    };
    let model = first(module).or_else(beside).unwrap_or("{ \";".into());
    let (quote, end) = (
        if model.contains('\'') { '\'' } else { '"' },
        if model.ends_with(';') { ";" } else { "" },
    );
    let pad = if model.contains('{') && !model.contains("{ ") && !model.contains('\n') {
        ""
    } else {
        " "
    };
    let keyword = if wanted.is_reexport { "export" } else { "import" };
    let (kind, alias) =
        (if wanted.is_type { "type " } else { "" }, wanted.alias.as_deref().unwrap_or_default());
    let clause = match &wanted.what {
        What::Name(name) if name == "default" && !wanted.is_reexport => {
            format!("{kind}{alias} from ")
        }
        What::Name(name) => format!("{kind}{{{pad}{}{pad}}} from ", wanted.aliased(name)),
        What::Module => format!("{kind}* as {alias} from "),
        What::Star if wanted.is_reexport => format!("{kind}* from "),
        What::Star => String::new(),
    };
    format!("{keyword} {clause}{quote}{}{quote}{end}", wanted.specifier)
}

fn semicolon(module: &Module) -> &'static str {
    if module.source.text.lines().any(|it| it.ends_with(';')) { ";" } else { "" }
}
