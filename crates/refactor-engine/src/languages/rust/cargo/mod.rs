//! Changing manifests and lock files: adding a dependency, and renaming a package or a feature.

mod lock;
mod manifest;
mod rename_feature;
mod rename_package;
mod workspace;

pub(super) use manifest::{Dependency, Manifest};
pub(super) use workspace::Workspace;

use crate::api::report::WarningKind;
use crate::api::request::Rename;
use crate::api::{Error, ErrorKind, Result, count, text};
use crate::languages::rust::RustSession;
use crate::operations::mentions::is_history;
use crate::workspace::{Draft, Plan, View};

/// Where scripts, CI jobs and docs name packages and features.
const MENTIONING: &[&str] = &["md", "toml", "yml", "yaml", "sh", "just", "mk", "nix", "rs"];

/// `None` unless the symbol is `package:NAME` or `feature:PACKAGE/NAME`.
pub(super) fn rename(session: &RustSession, view: &View, request: &Rename) -> Result<Option<Plan>> {
    let Some((kind @ ("package" | "feature"), name)) = request.symbol.split_once(':') else {
        return Ok(None);
    };
    if name.starts_with(':') {
        return Ok(None);
    }
    if request.keep_exports || request.mentions {
        let flags = text![Flag::KeepExports, " and ", Flag::Mentions];
        let message = text![flags, format!(" do not apply to a {kind}")];
        return Err(Error::new(ErrorKind::Usage, message, "leave them out"));
    }
    let (mut workspace, mut draft) = (Workspace::read(session, view)?, Draft::default());
    let new = request.new_name.as_str();
    let old = match kind {
        "package" => rename_package::plan(&mut workspace, name, new, &mut draft)?,
        _ => rename_feature::plan(&mut workspace, name, new, &mut draft)?,
    };
    let summary = format!("rename the {kind} `{old}` to `{new}`");
    workspace.save(&mut draft);
    let plan = draft.finish(session.files(), view, summary)?;
    if old != new {
        warn_of_mentions(session, &plan.applied_to(view), kind, &old)?;
    }
    Ok(Some(plan))
}

fn warn_of_mentions(session: &RustSession, after: &View, kind: &str, old: &str) -> Result<()> {
    let (files, mut sites) = (session.files(), Vec::new());
    for source in files.readable_containing(after, MENTIONING, old)? {
        let is_relevant = |at: &refactor_text::TextRange| {
            let line = refactor_text::line_start(&source.text, at.start());
            let line = source.text[line.into()..].lines().next().unwrap_or_default();
            let is_code =
                source.path.extension().is_some_and(|it| it == "rs") && !line.contains("//");
            !is_code && (kind == "package" || line.contains("feature"))
        };
        if !files.is_ignored(&source.path) && !is_history(&source.path) {
            let words = refactor_text::whole_words(&source.text, old).filter(is_relevant);
            sites.extend(words.map(|it| source.site(it.start())));
        }
    }
    if !sites.is_empty() {
        let mentions = count(sites.len(), "mention");
        let message = format!("{mentions} of `{old}` in paths, scripts or docs left unchanged");
        session.task.warn(WarningKind::Mention, message, sites);
    }
    Ok(())
}
