//! `refactor setup`: puts the hooks, the MCP server and the skill into a host's settings.
//!
//! These files may lie outside any workspace, so they are not written through the engine. All are
//! worked out before the first is written, and each is replaced in one step.

mod json;
mod parts;

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use refactor_engine::report::{
    FileChangeKind, FileReport, Report, Status, Tool, Warning, WarningKind,
};
use refactor_engine::{Error, ErrorKind};
use refactor_process::{Environment, work_tree};
use refactor_text::{DiffSide, unified_diff};

use self::parts::Scope;
use super::host::Host;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    host: Host,
    /// Change your own settings, for every project, and not this project's
    #[arg(long)]
    user: bool,
    /// Take out what setup added
    #[arg(long)]
    remove: bool,
}

pub fn run(
    Arguments { host, user, remove }: Arguments,
    folder: &Path,
    is_dry: bool,
    environment: &Environment,
) -> Result<Report, Error> {
    let base = if user { user_home(environment)? } else { project(folder)? };
    let scope = if user { Scope::User(&base) } else { Scope::Project(&base) };
    let (mut files, mut report) = (BTreeMap::<PathBuf, (String, String)>::new(), Report::new());
    let mut warn = |message: String| {
        let kind = WarningKind::Settings;
        report.warnings.push(Warning { kind, message: message.into(), sites: Vec::new() });
    };
    for part in parts::of(host, scope, environment) {
        let (path, name) = (&part.path, part.path.display());
        if !user && !real(path).starts_with(&base) {
            let message = format!("{name} leads out of the project");
            return Err(Error::new(
                ErrorKind::OutsideRoot,
                message,
                "use --user, or replace the link",
            ));
        }
        let old = read(path).map_err(|cause| Error::io("read", path, &cause))?;
        let (_, text) = files.entry(path.clone()).or_insert((old.clone(), old));
        let changed = if remove { part.removed_from(text) } else { part.added_to(text) };
        *text = changed.map_err(|problem| {
            let message = format!("{name} cannot be edited: {problem}");
            Error::new(ErrorKind::Input, message, "correct that file, then run this again")
        })?;
        if remove && part.is_in(text) {
            warn(format!("{name} keeps the {}, since setup did not write it so", part.what));
        }
    }
    if !remove && !environment.search_path().iter().any(|it| it.join("refactor").is_file()) {
        warn("the settings run `refactor`, which is not on the PATH".into());
    }
    if !remove && host == Host::Codex {
        warn("Codex runs the hooks only once you have trusted them there".into());
    }
    files.retain(|_, (old, new)| old != new);
    let (mut diff, mut written) = (String::new(), Vec::new());
    for (path, (old, new)) in &files {
        let name =
            path.strip_prefix(&base).ok().filter(|_| !user).unwrap_or(path).display().to_string();
        let [before, after] =
            [old, new].map(|text| (!text.is_empty()).then_some(DiffSide { path: &name, text }));
        let change = match (&before, &after) {
            (None, _) => FileChangeKind::Created,
            (_, None) => FileChangeKind::Deleted,
            _ => FileChangeKind::Modified,
        };
        diff += &unified_diff(before, after);
        report.files.push(FileReport { path: name, change, from: None, edits: 1 });
        if !is_dry {
            if let Err(cause) = write(path, new, &base) {
                return Err(rolled_back(&written, &base, Error::io("write", path, &cause)));
            }
            written.push((path, old));
        }
    }
    let status = match () {
        () if files.is_empty() => Status::Unchanged,
        () if is_dry => Status::Planned,
        () => Status::Applied,
    };
    let summary = format!("{} {}", if remove { "disconnect" } else { "connect" }, host.name());
    // The lines around a change may hold the user's keys, so they are shown only on request.
    Ok(Report { status, summary: Some(summary), diff: is_dry.then_some(diff), ..report })
}

fn rolled_back(written: &[(&PathBuf, &String)], base: &Path, cause: Error) -> Error {
    match written.iter().try_for_each(|(path, old)| write(path, old, base)) {
        Ok(()) => cause,
        Err(also) => {
            let message = format!("{cause}, and the files before it could not be put back: {also}");
            Error::new(ErrorKind::Recovery, message, "remove the cause, then run this again")
        }
    }
}

/// The lines of `doctor`.
pub fn connections(folder: &Path, environment: &Environment) -> Vec<Tool> {
    let (project, home) = (project(folder).ok(), user_home(environment).ok());
    let scopes = [
        ("project", project.as_deref().map(Scope::Project)),
        ("user", home.as_deref().map(Scope::User)),
    ];
    let line = |host: &Host| {
        let found = scopes.iter().filter_map(|(label, scope)| {
            let parts = parts::of(*host, (*scope)?, environment).into_iter();
            let present = parts.filter(|it| read(&it.path).is_ok_and(|text| it.is_in(&text)));
            let names: Vec<_> = present.map(|it| it.what).collect();
            (!names.is_empty()).then(|| format!("{} ({label})", names.join(", ")))
        });
        let found = found.reduce(|a, b| format!("{a}; {b}"));
        let remedy =
            found.is_none().then(|| format!("run `refactor setup {}` if you use it", host.name()));
        Tool { name: format!("{} connection", host.name()), found, remedy }
    };
    Host::value_variants().iter().map(line).collect()
}

/// Hosts look for a project's settings at the top of its work tree.
fn project(folder: &Path) -> Result<PathBuf, Error> {
    let top = work_tree::top(folder);
    top.map_or_else(|| refactor_engine::find_root(folder), |it| Ok(it.to_owned()))
}

fn user_home(environment: &Environment) -> Result<PathBuf, Error> {
    let home = environment.get("HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    home.ok_or_else(|| Error::new(ErrorKind::Io, "there is no home folder", "set HOME"))
}

/// With the links resolved, as far as the path exists.
fn real(path: &Path) -> PathBuf {
    let resolved = |it: &Path| {
        let (real, rest) = (it.canonicalize().ok()?, path.strip_prefix(it).ok()?);
        Some(real.components().chain(rest.components()).collect())
    };
    path.ancestors().find_map(resolved).unwrap_or(path.to_owned())
}

fn read(path: &Path) -> io::Result<String> {
    match fs::read_to_string(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        text => text,
    }
}

/// An empty text removes the file, and the folders under `base` that held nothing else.
fn write(path: &Path, text: &str, base: &Path) -> io::Result<()> {
    if text.is_empty() && !path.is_symlink() {
        fs::remove_file(path)?;
        let mut folders =
            path.ancestors().skip(1).take_while(|it| it.starts_with(base) && *it != base);
        let _ = folders.try_for_each(fs::remove_dir);
        return Ok(());
    }
    let path = real(path);
    let folder = path.parent().unwrap_or(base);
    fs::create_dir_all(folder)?;
    let kept = path.metadata().map(|it| it.permissions()).ok();
    let mode = kept.clone().unwrap_or(Permissions::from_mode(0o666));
    let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
    kept.map_or(Ok(()), |it| file.as_file().set_permissions(it))?;
    file.write_all(text.as_bytes()).and_then(|()| file.as_file().sync_all())?;
    file.persist(path).map(drop).map_err(|it| it.error)
}
