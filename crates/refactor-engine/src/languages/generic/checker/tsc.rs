//! `tsc`, made to check what it would pass over: files behind an old syntax or option error, projects
//! that are only referred to, JavaScript without `checkJs`, and files in no project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use refactor_syntax::Language;
use serde_json::{Value, json};

use super::messages::{self, Message};
use super::run::{Output, Run};
use crate::api::{Error, Result};

const CONFIG: &str = "tsconfig.json";
/// Both are written into the copy for one run.
const OWN_CONFIG: &str = "tsconfig.refactor.json";
const CANARY: &str = "refactor-canary.ts";
/// An error that only the type checker finds, so its report shows that types were checked.
const CANARY_TEXT: &str = "export {};\nrefactorCanary;\n";
const MOST_EXTENDED: usize = 32;

pub(super) fn check(run: &mut Run, project: &Path) -> Result<()> {
    for config in configs(&run.copy.path_of(project)) {
        check_config(run, &config)?;
    }
    Ok(())
}

/// The folder's configuration and those that it refers to, less any that has no files of its own.
/// Another folder's `tsconfig.json` is a project by itself.
fn configs(folder: &Path) -> Vec<PathBuf> {
    let (mut due, mut seen, mut found) = (vec![folder.join(CONFIG)], BTreeSet::new(), Vec::new());
    while let Some(config) = due.pop() {
        if !config.is_file() || !seen.insert(config.clone()) {
            continue;
        }
        let settings = read(&config);
        let references = settings["references"].as_array().into_iter().flatten();
        let paths = references
            .filter_map(|it| Some(path_clean::clean(config.parent()?.join(it["path"].as_str()?))));
        due.extend(paths.filter(|it| !it.ends_with(CONFIG)));
        let is_empty = |key: &str| settings[key].as_array().is_none_or(Vec::is_empty);
        if !(settings["files"].is_array() && is_empty("files") && is_empty("include")) {
            found.push(config);
        }
    }
    found
}

fn read(config: &Path) -> Value {
    let text = std::fs::read_to_string(config).unwrap_or_default();
    let documents = Language::JsonWithComments.documents(&text).unwrap_or_default();
    documents.into_iter().next().map(|it| it.value).unwrap_or_default()
}

/// Whether a configuration, or a file that it extends, turns an option on.
fn is_on(config: &Path, option: &str) -> bool {
    let mut due = vec![config.to_owned()];
    for _ in 0..MOST_EXTENDED {
        let Some(config) = due.pop() else { break };
        let settings = read(&config);
        if let Some(value) = settings["compilerOptions"][option].as_bool() {
            return value;
        }
        // Of several bases the last one wins.
        let bases =
            settings["extends"].as_array().into_iter().flatten().chain([&settings["extends"]]);
        due.extend(bases.filter_map(|it| base(&config, it.as_str()?)));
    }
    false
}

/// The file that `extends` names, by its path or as a package.
fn base(config: &Path, name: &str) -> Option<PathBuf> {
    let packages = config.ancestors().skip(1).map(|it| it.join("node_modules"));
    let places =
        config.parent().map(Path::to_owned).into_iter().chain(packages).map(|it| it.join(name));
    places
        .flat_map(|it| [it.with_added_extension("json"), it.join(CONFIG), it])
        .find(|it| it.is_file())
}

fn check_config(run: &mut Run, config: &Path) -> Result<()> {
    let folder = config.parent().unwrap_or(config);
    // tsc takes a project that is referred to from its last build. `extends` drops the references.
    let output = match read(config)["references"].as_array().is_some_and(|it| !it.is_empty()) {
        true => {
            with_own_config(run, folder, json!({ "extends": config }), json!({ "noEmit": true }))?
        }
        false => {
            let more = ["--noEmit".into(), "--project".into(), config.display().to_string()];
            run.output(folder, &run.checker.commands, &more)?
        }
    };
    let Some(output) = output else { return Ok(()) };
    let earlier = run.checked.findings.len();
    for line in output.lines() {
        match (
            messages::parse(line),
            line.strip_prefix("error ").and_then(|it| it.split_once(": ")),
        ) {
            (_, Some((code, text))) => run.report_unplaced(Some(code), text),
            (Some(message), _) if message.path == OWN_CONFIG => {
                run.report_unplaced(message.code, message.text)
            }
            (Some(message), _) => drop(run.report(folder, message)),
            _ => {}
        }
    }
    run.require_a_reason(&output, earlier);

    let mut files = run.real_files(folder, output.lines());
    files.retain(|it| it.starts_with(run.root) && !it.iter().any(|part| part == "node_modules"));
    let has_checked_types = output.has_passed
        || output.lines().filter_map(messages::parse).any(|it| is_type_error(&it));
    if !has_checked_types && !files.is_empty() && !check_types(run, config, &output, &mut files)? {
        let changed = run.projects.changed.iter().any(|it| files.contains(it));
        let stopped = format!(
            "{} (an error stops tsc before it checks types)",
            run.name(&run.copy.real(config).unwrap_or_default())
        );
        if changed { &mut run.checked.unreached } else { &mut run.checked.gaps }.push(stopped);
    }
    let checks_scripts = is_on(config, "checkJs");
    files.retain(|it| checks_scripts || !is_script(it) || has_directive(run, it, "@ts-check"));
    let (skips_all, skips_declarations) = (is_on(config, "noCheck"), is_on(config, "skipLibCheck"));
    let is_off = |it: &Path| skips_all || skips_declarations && is_declarations(it);
    let unchecked =
        run.projects.changed.iter().filter(|it| {
            files.contains(it) && (is_off(it) || has_directive(run, it, "@ts-nocheck"))
        });
    let gaps: Vec<_> =
        unchecked.map(|it| format!("type checks are turned off for {}", run.name(it))).collect();
    run.checked.gaps.extend(gaps);
    run.read.extend(files);
    Ok(())
}

/// Checks the types of `files` after an error has stopped tsc, and says whether that worked.
/// TypeScript 7 never reads past a syntax error, so it is given only the files that have none.
fn check_types(
    run: &mut Run,
    config: &Path,
    first: &Output,
    files: &mut Vec<PathBuf>,
) -> Result<bool> {
    let place = (config.parent().unwrap_or(config), Some(config));
    if check_past_errors(run, place, files, json!({}), &|_| true)? {
        return Ok(true);
    }
    let named = first.lines().filter_map(messages::parse).map(|it| it.path);
    let broken = BTreeSet::from_iter(run.real_files(place.0, named));
    let (left_out, rest): (Vec<_>, _) = files.iter().cloned().partition(|it| broken.contains(it));
    if left_out.is_empty() || !check_past_errors(run, place, &rest, json!({}), &|_| true)? {
        return Ok(false);
    }
    let gap = |it: &PathBuf| format!("a syntax error keeps tsc from checking {}", run.name(it));
    let gaps: Vec<_> = left_out.iter().map(gap).collect();
    run.checked.gaps.extend(gaps);
    *files = rest;
    Ok(true)
}

fn is_script(path: &Path) -> bool {
    Language::of_path(path) == Some(Language::JavaScript)
}

fn has_directive(run: &Run, file: &Path, directive: &str) -> bool {
    let text = std::fs::read_to_string(run.copy.path_of(file)).unwrap_or_default();
    let lines = text.trim_start_matches(refactor_text::BOM).lines();
    let mut comments = lines.filter_map(|it| it.trim_start().strip_prefix("//"));
    comments.any(|it| it.trim_start_matches('/').trim_start().starts_with(directive))
}

fn number(message: &Message) -> u32 {
    message.code.and_then(|it| it.strip_prefix("TS")?.parse().ok()).unwrap_or_default()
}

/// These numbers are the type checker's alone. The parser has some of the later ones.
fn is_type_error(message: &Message) -> bool {
    matches!(number(message), 2300..2400 | 7000..7100)
}

/// Checks the types of `files` whatever other errors there are, and says whether that worked.
///
/// With `noEmit`, tsc stops after the first stage that has an error. With `noEmitOnError` it reports
/// all stages, and the canary's error keeps it from writing anything.
fn check_past_errors(
    run: &mut Run,
    (folder, base): (&Path, Option<&Path>),
    files: &[PathBuf],
    mut options: Value,
    counts: &dyn Fn(&Message) -> bool,
) -> Result<bool> {
    let canary = folder.join(CANARY);
    let files: Vec<_> =
        files.iter().map(|it| run.copy.path_of(it)).chain([canary.clone()]).collect();
    let mut config = json!({ "files": files, "include": [] });
    base.into_iter().for_each(|it| config["extends"] = json!(it));
    (options["noEmit"], options["noEmitOnError"]) = (false.into(), true.into());
    options["outDir"] = json!(folder.join("refactor-output"));
    std::fs::write(&canary, CANARY_TEXT).map_err(|cause| Error::io("write", &canary, &cause))?;
    let output = with_own_config(run, folder, config, options);
    let _ = std::fs::remove_file(&canary);
    let mut has_worked = false;
    for message in output?.iter().flat_map(Output::lines).filter_map(messages::parse) {
        has_worked |= message.path == CANARY && is_type_error(&message);
        // The others are about the options that were changed here.
        if message.path != CANARY && !message.path.ends_with(".json") && counts(&message) {
            run.report(folder, message);
        }
    }
    Ok(has_worked)
}

fn with_own_config(
    run: &mut Run,
    folder: &Path,
    mut config: Value,
    mut options: Value,
) -> Result<Option<Output>> {
    for off in ["composite", "incremental", "declaration", "declarationMap", "emitDeclarationOnly"]
    {
        options[off] = false.into();
    }
    for unset in ["outFile", "declarationDir", "tsBuildInfoFile"] {
        options[unset] = Value::Null;
    }
    options["rootDir"] = json!(run.copy.path_of(run.root));
    config["compilerOptions"] = options;
    let path = folder.join(OWN_CONFIG);
    std::fs::write(&path, config.to_string()).map_err(|cause| Error::io("write", &path, &cause))?;
    let output =
        run.output(folder, &run.checker.commands, &["--project".into(), OWN_CONFIG.into()]);
    let _ = std::fs::remove_file(&path);
    output
}

/// The changed files and their users that no project type-checks. Nobody has promised that their
/// types are right, so only what breaks under any options counts: a name or an import that is gone.
pub(super) fn check_names_in_the_rest(run: &mut Run) -> Result<()> {
    let projects = run.projects;
    let Some(words) = projects.changed_words.as_ref().filter(|_| run.checked.unreached.is_empty())
    else {
        return Ok(());
    };
    let (mut groups, was_missing) = (BTreeMap::<_, Vec<_>>::new(), run.checked.is_missing);
    let concerned: BTreeSet<_> = projects.changed.iter().chain(&projects.users).collect();
    for file in
        concerned.into_iter().filter(|it| !run.read.contains(*it) && run.copy.path_of(it).is_file())
    {
        groups.entry(projects.of_file(file)).or_default().push(file.clone());
    }
    for (project, files) in
        groups.into_iter().filter(|(it, _)| projects.all().any(|known| known == it))
    {
        let folder = run.copy.path_of(&project);
        let base =
            configs(&folder).pop().or(Some(folder.join("jsconfig.json")).filter(|it| it.is_file()));
        let mut options = match base {
            Some(_) => json!({}),
            None => {
                json!({ "target": "esnext", "module": "esnext", "moduleResolution": "bundler", "jsx": "preserve", "types": [] })
            }
        };
        ["allowJs", "checkJs", "skipLibCheck"].iter().for_each(|it| options[it] = true.into());
        let globals = run.read.iter().filter(|it| it.starts_with(&project) && is_declarations(it));
        let inputs: Vec<_> = files.iter().chain(globals).cloned().collect();
        run.enter(&project)?;
        let counts = |it: &Message| is_lost_name(it, words);
        if check_past_errors(run, (&folder, base.as_deref()), &inputs, options, &counts)? {
            let changed = files.iter().filter(|it| projects.changed.contains(it));
            let gaps: Vec<_> = changed
                .map(|it| format!("only names and imports were checked in {}", run.name(it)))
                .collect();
            run.checked.gaps.extend(gaps);
            run.read.extend(files);
        } else {
            let gap = format!("tsc could not check the untyped files of {}", run.name(&project));
            run.checked.gaps.push(gap);
        }
    }
    // A project without types need not have installed tsc.
    run.checked.is_missing = was_missing;
    Ok(())
}

fn is_declarations(path: &Path) -> bool {
    Language::of_path(path) == Some(Language::TypeScriptDeclarations)
}

fn is_lost_name(message: &Message, changed_words: &BTreeSet<String>) -> bool {
    let quoted = message.text.split('\'').nth(1).unwrap_or_default();
    match number(message) {
        // An unknown name. Most are globals of a host or of a test runner.
        2304 | 2552 | 18004 => changed_words.contains(quoted),
        // An unknown module. A package may just have no types.
        2307 => {
            quoted.starts_with('.')
                && quoted.rsplit_once('.').is_none_or(|(_, end)| {
                    end.contains('/') || end.ends_with("js") || end.ends_with("ts")
                })
        }
        // An unknown member.
        2339 | 2551 => message.text.contains("typeof import("),
        // An unknown export.
        1192 | 2305 | 2306 | 2459 | 2460 | 2613 | 2614 | 2724 => true,
        _ => false,
    }
}

/// Why a dependent project's verdict says nothing: it has read the changed one's last build, or
/// found none. Its findings follow the `earlier` ones.
pub(super) fn stale_output(run: &Run, dependent: &Path, earlier: usize) -> Option<String> {
    let unknown =
        run.checked.findings[earlier..].iter().filter(|it| it.code.as_deref() == Some("TS2307"));
    let mut modules = unknown.filter_map(|it| it.message.split('\'').nth(1));
    let is_changed =
        |module: &&str| run.projects.names.iter().any(|it| Path::new(module).starts_with(it));
    if let Some(module) = modules.find(is_changed) {
        return Some(format!("it does not find `{module}`, which may not be built"));
    }
    let is_output = |file: &&PathBuf| {
        let owner = run.projects.of_file(file);
        is_declarations(file)
            && owner != dependent
            && !dependent.starts_with(&owner)
            && run.projects.own.contains(&owner)
    };
    let has_read_the_change = run.projects.changed.iter().any(|it| run.read.contains(it));
    let output = run.read.iter().find(is_output).filter(|_| !has_read_the_change)?;
    Some(format!("it reads {}, which was built before the change", run.name(output)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_and_bases_are_followed() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path();
        for (name, text) in [
            (
                CONFIG,
                r#"{ "files": [], "references": [{ "path": "./app.json" }, { "path": "./tsconfig.json" }] }"#,
            ),
            (
                "app.json",
                r#"{ "extends": ["./base", "shared"], /* why */ "references": [{ "path": "app.json" }], }"#,
            ),
            ("base.json", r#"{ "compilerOptions": { "checkJs": true, "noCheck": false } }"#),
            ("node_modules/shared/tsconfig.json", r#"{ "compilerOptions": { "noCheck": true } }"#),
        ] {
            std::fs::create_dir_all(top.join(name).parent().unwrap()).unwrap();
            std::fs::write(top.join(name), text).unwrap();
        }
        assert_eq!(configs(top), [top.join("app.json")]);
        assert!(is_on(&top.join("app.json"), "checkJs") && !is_on(&top.join(CONFIG), "checkJs"));
        assert!(is_on(&top.join("app.json"), "noCheck"));
    }

    #[test]
    fn in_untyped_files_only_lost_names_count() {
        let counts = |text: &str| {
            let line = format!("a.js(1,1): error {text}");
            is_lost_name(&messages::parse(&line).unwrap(), &["total".to_owned()].into())
        };
        assert!(
            counts("TS2304: Cannot find name 'total'.")
                && counts("TS2307: Cannot find module './a'.")
        );
        assert!(
            !counts("TS2304: Cannot find name 'expect'.")
                && !counts("TS2307: Cannot find module './a.css'.")
        );
        assert!(!counts("TS2322: Type 'total' is not assignable."));
    }
}
