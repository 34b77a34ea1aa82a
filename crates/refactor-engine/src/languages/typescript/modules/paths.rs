//! Between specifiers and files: extensions, index files, and the `paths` of a `tsconfig.json`.

use std::path::{Path, PathBuf};

use path_clean::clean;
use refactor_syntax::Language;
use serde_json::Value;

use crate::languages::generic::relocate::{Example, Project};

/// The extension of a source, and the one that it is imported by once it is compiled.
const EXTENSIONS: &[(&str, &str)] = &[
    (".d.ts", ".js"),
    (".ts", ".js"),
    (".tsx", ".js"),
    (".tsx", ".jsx"),
    (".mts", ".mjs"),
    (".cts", ".cjs"),
    (".js", ".js"),
    (".jsx", ".jsx"),
    (".mjs", ".mjs"),
    (".cjs", ".cjs"),
];
/// How many `extends` are followed.
const MOST_BASES: usize = 8;

pub(super) fn resolve(project: &Project, from: &Path, specifier: &str) -> Option<PathBuf> {
    if specifier.starts_with('.') {
        let path = clean(from.parent()?.join(specifier));
        let is_an_asset = || !project.language.owns(&path) && path.extension().is_some();
        return source(project, &path).or_else(|| is_an_asset().then_some(path.clone()));
    }
    aliases(project, from).iter().find_map(|(pattern, target)| {
        source(project, Path::new(&substitute(pattern, target, specifier)?))
    })
}

/// The file that a path means, with or without its extension.
fn source(project: &Project, path: &Path) -> Option<PathBuf> {
    let path = path.to_str()?;
    let compiled = EXTENSIONS
        .iter()
        .filter_map(|(own, output)| Some(format!("{}{own}", path.strip_suffix(output)?)));
    let with =
        |middle: &'static str| EXTENSIONS.iter().map(move |it| format!("{path}{middle}{}", it.0));
    let mut found: Vec<_> =
        compiled.chain([path.to_owned()]).chain(with("")).chain(with("/index")).collect();
    found.retain(|it| project.paths.contains(Path::new(it)));
    // A declaration file yields to the source beside it.
    found.iter().find(|it| !it.ends_with(".d.ts")).or(found.first()).map(PathBuf::from)
}

/// `text` as `to` spells it, if it fits `from`. Both may have one `*`.
fn substitute(from: &str, to: &str, text: &str) -> Option<String> {
    match from.split_once('*') {
        Some((head, tail)) => {
            Some(to.replacen('*', text.strip_prefix(head)?.strip_suffix(tail)?, 1))
        }
        None => (from == text).then(|| to.to_owned()),
    }
}

/// The patterns that hold for a file, each with an absolute target, the longest first.
fn aliases(project: &Project, file: &Path) -> Vec<(String, String)> {
    let read = |path: PathBuf| {
        let documents = Language::JsonWithComments.documents(&project.file(&path)?.text).ok()?;
        Some((path.parent()?.to_owned(), documents.into_iter().next()?.value))
    };
    let folders = file.ancestors().skip(1).take_while(|it| it.starts_with(project.root()));
    let own = folders
        .flat_map(|it| ["tsconfig.json", "jsconfig.json"].map(|name| it.join(name)))
        .find_map(read);
    let base_of = |(folder, config): &(PathBuf, Value)| {
        let base = clean(folder.join(config["extends"].as_str()?));
        read(base.clone()).or_else(|| read(base.with_added_extension("json")))
    };
    let configs: Vec<_> = std::iter::successors(own, base_of).take(MOST_BASES).collect();
    let base = configs
        .iter()
        .find_map(|(folder, it)| Some(folder.join(it["compilerOptions"]["baseUrl"].as_str()?)));
    let paths = configs
        .iter()
        .find_map(|(folder, it)| Some((folder, it["compilerOptions"]["paths"].as_object()?)));
    let absolute = |folder: &Path, target: &str| clean(folder.join(target)).display().to_string();
    let mut all = Vec::new();
    for (folder, (pattern, targets)) in
        paths.iter().flat_map(|(folder, all)| all.iter().map(move |it| (folder, it)))
    {
        let targets = targets.as_array().into_iter().flatten().filter_map(Value::as_str);
        all.extend(
            targets.map(|it| (pattern.clone(), absolute(base.as_ref().unwrap_or(folder), it))),
        );
    }
    all.sort_by_key(|it| std::cmp::Reverse(it.0.len()));
    all.extend(base.map(|it| ("*".to_owned(), absolute(&it, "*"))));
    all
}

pub(super) fn spell(project: &Project, from: &Path, key: &Path, like: Option<&Example>) -> String {
    let (model, whole) = (like.map_or("./", |it| &it.specifier), key.display().to_string());
    let path = match EXTENSIONS.iter().find_map(|it| Some((whole.strip_suffix(it.0)?, it.1))) {
        None => &whole,
        Some(_) if [".ts", ".tsx", ".mts", ".cts"].iter().any(|it| model.ends_with(it)) => &whole,
        Some((bare, output))
            if EXTENSIONS.iter().any(|it| model.ends_with(it.1))
                || output.len() > 3 && output != ".jsx" =>
        {
            &format!("{bare}{output}")
        }
        Some((bare, _)) => {
            bare.strip_suffix("/index").filter(|_| !model.ends_with("/index")).unwrap_or(bare)
        }
    };
    let leads_there = |it: &String| resolve(project, from, it).as_deref() == Some(key);
    let mut aliases = if model.starts_with('.') { Vec::new() } else { aliases(project, from) };
    aliases.sort_by_key(|(pattern, target)| substitute(pattern, target, model).is_none());
    let aliased = aliases
        .iter()
        .filter_map(|(pattern, target)| substitute(target, pattern, path))
        .find(leads_there);
    aliased.unwrap_or_else(|| {
        let (path, folder) = (Path::new(path), from.parent().unwrap_or(from));
        let (up, rest) = folder
            .ancestors()
            .enumerate()
            .find_map(|(up, it)| Some((up, path.strip_prefix(it).ok()?)))
            .unwrap_or((0, path));
        let lead = if up == 0 { "./".to_owned() } else { "../".repeat(up) };
        format!("{lead}{}", rest.display()).trim_end_matches('/').to_owned()
    })
}
