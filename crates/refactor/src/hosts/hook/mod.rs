//! `refactor hook`: answers one event. Whatever goes wrong here, the host carries on.

mod protocol;
mod turn;

use std::collections::BTreeMap;
use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::ValueEnum;
use refactor_engine::ErrorKind;
use refactor_engine::report::{Report, Site, WarningKind};
use refactor_engine::request::{Call, Options, Request, Review, Risk};
use refactor_process::{Budget, Environment, work_tree};

use self::protocol::Event;
use self::turn::{Turn, Versions};
use super::host::{Host, Moment};
use crate::client::Client;
use crate::workspace::Workspace;
use crate::{render, stdin, terminal};

const TOOL_LIMIT: Duration = Duration::from_secs(4);
const STOP_LIMIT: Duration = Duration::from_secs(8);
/// An answer must stay well under the 2,500 tokens that Codex takes.
const MOST_SITES: usize = 10;
const LONGEST_LINE: usize = 300;
const MOST_ADVICE: usize = 2;
/// A larger change is a generator's or a formatter's.
const MOST_FILES: usize = 200;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub fn run(host: Host, folder: Option<&Path>, options: &Options) -> ExitCode {
    let limit = |usual| Budget::new(options.timeout.map_or(usual, |_| options.time_limit()));
    let answer = || -> Result<_> {
        let Some(event) = Event::parse(host, &stdin::read(&limit(TOOL_LIMIT))?) else {
            return Ok(None);
        };
        let folder =
            std::path::absolute(folder.or(event.folder.as_deref()).unwrap_or(".".as_ref()))?;
        let budget = limit(if event.moment == Moment::Stop { STOP_LIMIT } else { TOOL_LIMIT });
        let hook = Hook { event: &event, folder, environment: Environment::current(), budget };
        Ok(hook.say()?.map(|text| event.answer(&text)))
    };
    let answer =
        catch_unwind(AssertUnwindSafe(answer)).unwrap_or(Ok(None)).unwrap_or_else(|cause| {
            terminal::remark(&format!("refactor checked nothing: {cause}\n"));
            None
        });
    // Cursor can be set to take an empty answer for a failure.
    if let Some(answer) = answer.or((host == Host::Cursor).then(|| serde_json::json!({}))) {
        terminal::print(format!("{answer}\n").as_bytes());
    }
    ExitCode::SUCCESS
}

struct Hook<'a> {
    event: &'a Event,
    folder: PathBuf,
    environment: Environment,
    budget: Budget,
}

impl Hook<'_> {
    fn say(&self) -> Result<Option<String>> {
        let home = refactor_engine::home(&self.environment)?;
        let session = turn::session_folder(&home, &self.event.session);
        if self.event.moment == Moment::Stop {
            let left = self.errors_left(&session);
            let _ = std::fs::remove_dir_all(&session);
            turn::forget_abandoned(&home);
            return left;
        }
        let file = self.event.file.as_ref().map(|it| self.folder.join(it));
        let place = existing_folder(file.as_ref().unwrap_or(&self.folder))?;
        if self.event.moment == Moment::BeforeTool
            && let Some(denial) = self.gate(&place)
        {
            return Ok(Some(denial));
        }
        let Some(top) = work_tree::top(&place) else { return Ok(None) };
        let folder = turn::tree_folder(&session, top);
        if self.event.moment == Moment::BeforeTool && turn::has_begun(&folder) {
            return Ok(None);
        }
        let mut turn = Turn::open(folder, &self.budget)?;
        turn.record.top = top.to_owned();
        if !turn.look()? || self.event.moment == Moment::BeforeTool {
            return Ok(None);
        }
        let found = self.review(&turn, &turn.record.at_last_report)?;
        // What a loading server could not judge yet is judged with the next change.
        if found.is_whole || !found.errors.is_empty() {
            turn.record.at_last_report.clear();
            turn.save()?;
        }
        Ok(found.text("refactor: these errors are new:"))
    }

    /// Why the edit must not be made. One that cannot be worked out is the host's to judge.
    fn gate(&self, place: &Path) -> Option<String> {
        let review = Review::Proposed { request: Box::new(self.event.edit.clone()?) };
        let client = Client::new(Workspace::around(place, &self.environment).ok()?);
        let error = client.ask(self.call(review, Vec::new()), &self.budget).error?;
        let ErrorKind::Risk(risk) = error.kind else { return None };
        // Without a place, the file is only too large or too deep to parse.
        if risk == Risk::Syntax && error.sites.is_empty() {
            return None;
        }
        let (message, sites, kind) = (&error.message, listed(&error.sites), error.kind);
        Some(format!(
            "refactor denied this edit ({kind}): {message}\n{sites}Nothing was written. Correct the \
             text; if it is meant so, use `refactor write` or `refactor patch` with `--allow {kind}`."
        ))
    }

    fn errors_left(&self, session: &Path) -> Result<Option<String>> {
        let mut texts = Vec::new();
        for entry in session.read_dir().into_iter().flatten().flatten() {
            if !self.event.must_stop && turn::has_begun(&entry.path()) {
                let mut turn = Turn::open(entry.path(), &self.budget)?;
                // A work tree that is gone has no errors.
                if turn.look().is_ok() {
                    let found = self.review(&turn, &turn.record.at_start)?;
                    texts.extend(found.text("refactor: this turn's changes left these errors:"));
                }
            }
        }
        Ok((!texts.is_empty()).then(|| texts.concat() + "Mend them, or say why they stay."))
    }

    /// Compares the tree with the `old` versions, in each workspace that has one of the files.
    fn review(&self, turn: &Turn, old: &Versions) -> Result<Found> {
        let mut found = Found { errors: Vec::new(), advice: Vec::new(), is_whole: true };
        if old.len() > MOST_FILES {
            return Ok(found);
        }
        let mut roots = BTreeMap::<PathBuf, Vec<_>>::new();
        for (path, text) in turn.texts(old)? {
            let root = refactor_engine::find_root(&existing_folder(&path)?)?;
            roots.entry(root).or_default().push((path, text));
        }
        let here = self.folder.canonicalize().unwrap_or_default();
        for (root, before) in roots {
            let client = Client::new(Workspace::around(&root, &self.environment)?);
            // As accepted risks, the errors of every check and language are listed.
            let call = self.call(Review::Made { before }, Risk::value_variants().to_vec());
            found.add(client.ask(call, &self.budget), &root, &here);
        }
        Ok(found)
    }

    fn call(&self, review: Review, allow: Vec<Risk>) -> Call {
        Call {
            request: Request::Review(review),
            options: Options { allow, ..Options::default() },
            folder: self.folder.clone(),
            author: None,
            environment: self.environment.clone(),
        }
    }
}

struct Found {
    errors: Vec<Site>,
    advice: Vec<String>,
    /// Whether every check ran to its end.
    is_whole: bool,
}

impl Found {
    /// Paths are given from `here`, where the agent is.
    fn add(&mut self, report: Report, root: &Path, here: &Path) {
        self.is_whole &= report.error.is_none_or(|it| it.kind != ErrorKind::Timeout);
        for warning in report.warnings {
            match warning.kind {
                WarningKind::Risk(Risk::Syntax | Risk::NewErrors) => {
                    for mut site in warning.sites {
                        let path = root.join(&site.path);
                        site.path = path.strip_prefix(here).unwrap_or(&path).display().to_string();
                        let is_known = |it: &Site| (&it.path, it.line) == (&site.path, site.line);
                        if !self.errors.iter().any(is_known) {
                            self.errors.push(site);
                        }
                    }
                }
                WarningKind::Dependents if root == here => {
                    self.advice.push(warning.message.to_string())
                }
                WarningKind::Dependents => {
                    self.advice.push(format!("in {}, {}", root.display(), warning.message));
                }
                _ => {}
            }
        }
    }

    fn text(&self, heading: &str) -> Option<String> {
        let advice = self.advice.iter().filter(|it| it.len() <= 5 * LONGEST_LINE).take(MOST_ADVICE);
        let advice: String = advice.map(|it| format!("hint: {it}\n")).collect();
        (!self.errors.is_empty()).then(|| format!("{heading}\n{}{advice}", listed(&self.errors)))
    }
}

fn listed(sites: &[Site]) -> String {
    let line = |site: &Site| {
        let line = render::site(site).replace('\n', " ");
        format!("  {}\n", &line[..line.floor_char_boundary(LONGEST_LINE)])
    };
    let mut text: String = sites.iter().take(MOST_SITES).map(line).collect();
    if sites.len() > MOST_SITES {
        text += "  and more, which `refactor check` lists\n";
    }
    text
}

/// The real path of the nearest folder at or above `path` that exists.
fn existing_folder(path: &Path) -> Result<PathBuf> {
    let real = path.ancestors().find_map(|it| it.canonicalize().ok()).ok_or("no folder exists")?;
    Ok(real.ancestors().find(|it| it.is_dir()).unwrap_or(&real).to_owned())
}
