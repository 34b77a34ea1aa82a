//! The language server, spoken to in offsets. Lines, columns and encodings stop here.

use std::cell::RefMut;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_lsp::{At, CodeAction, Location, LspError, Server, Span, Step, WorkspaceChange};
use refactor_process::Budget;
use refactor_text::{
    Edit, EditSet, Encoding, LineMap, Position, TextRange, TextSize, edits_between,
};

use super::diagnostics::Finding;
use super::language::Language;
use super::running::Running;
use super::servers::Departure;
use super::session::Session;
use crate::api::report::{Severity, WarningKind};
use crate::api::{Error, ErrorKind, Result, text};
use crate::workspace::{Source, View};

/// A place to ask about. `served` is the path under which the server knows the file.
#[derive(Clone)]
pub(crate) struct Question {
    pub source: Arc<Source>,
    pub served: PathBuf,
    pub offset: TextSize,
}

/// A place that the server named.
#[derive(Clone)]
pub(crate) enum Found {
    /// The range exists in the file. What stands there is for the caller to check.
    Inside(Arc<Source>, TextRange),
    Outside(PathBuf, Position),
}

/// One part of a change that the server proposes.
pub(crate) enum Proposal {
    /// Reduced to the words that really change.
    Edits(Arc<Source>, EditSet),
    Move,
}

impl Session<'_> {
    /// Lets the server load while other work goes on.
    pub fn start_server(&self, language: &dyn Language) -> Result<()> {
        self.with_server(language, &View::default(), |_, _| Ok(()))
    }

    /// Lets a server that is in use begin to analyse `view` while other work goes on.
    pub fn show_ahead(&self, language: &dyn Language, view: &View) -> Result<()> {
        let is_in_use = self.ready_servers.borrow().contains(&language.profile().name);
        match is_in_use && !language.finds_modules_on_disk() {
            true => self.with_server(language, view, Server::flush),
            false => Ok(()),
        }
    }

    /// Has the server hold these files. Some servers search no others.
    pub fn open_in_server(&self, language: &dyn Language, sources: &[Arc<Source>]) -> Result<()> {
        let paths: Vec<_> = sources.iter().map(|it| it.path.clone()).collect();
        self.running(language).map(|mut running| running.open(&paths))
    }

    fn language_at(&self, path: Option<&Path>) -> &dyn Language {
        path.and_then(|it| self.language_of(it)).unwrap_or(self.default_language())
    }

    pub(super) fn running(&self, language: &dyn Language) -> Result<RefMut<'_, Running>> {
        if let Some(running) = self.copy_server(language) {
            return Ok(running);
        }
        let name = &language.profile().name;
        if !self.ready_servers.borrow().contains(name) {
            self.ensure_server(language)?;
            self.ready_servers.borrow_mut().push(name.clone());
        }
        let running = self.cache.servers.get(name);
        running.ok_or_else(|| Error::new(ErrorKind::Server, "no server is running", "run it again"))
    }

    pub fn standard_library(&self, language: &dyn Language) -> Result<Option<PathBuf>> {
        self.with_server(language, &View::default(), |server, _| {
            Ok(server.installation().and_then(|it| it.library_source.clone()))
        })
    }

    fn with_server<T>(
        &self,
        language: &dyn Language,
        view: &View,
        ask: impl FnOnce(&mut Server, &Budget) -> Result<T, LspError>,
    ) -> Result<T> {
        let (task, name) = (self.task, &language.profile().name);
        task.require_same_project()?;
        let _new_files = self.make_new_files(language, view)?;
        let (answer, trouble) = match self.in_turn(language, view, ask)? {
            Ok(answered) => answered,
            Err(departure) => {
                tracing::info!(?departure, "leaving the shared server");
                self.cache.servers.leave(name, departure);
                return Err(task.restart());
            }
        };
        self.cache.servers.set_well(name, trouble.is_none());
        if let Some(trouble) = trouble {
            if let Some(next) = language.next_attempt() {
                tracing::info!("loading less, since {trouble}");
                task.state.attempts.set(name, next);
                return Err(task.restart());
            }
            task.warn(WarningKind::Server, trouble, Vec::new());
        }
        Ok(answer)
    }

    /// The answer and what the server failed to load, unless this tree has to leave a shared server.
    fn in_turn<T>(
        &self,
        language: &dyn Language,
        view: &View,
        ask: impl FnOnce(&mut Server, &Budget) -> Result<T, LspError>,
    ) -> Result<Result<(T, Option<String>), Departure>> {
        let (files, budget, mut running) =
            (self.files(), self.task.budget, self.running(language)?);
        language.unlisted_files().iter().for_each(|it| running.set_unlisted(it));
        running.compare_data(files);
        // After a crash, another tree may have started the next server already.
        let is_replaced = running.host.has_ended()
            && self.task.state.pool.hosts().iter().any(|it| it.succeeds(&running.host));
        if is_replaced || running.is_shared() && running.has_outgrown_it(files) {
            return Ok(Err(Departure::Outdated));
        }
        let host = running.host.clone();
        let Some(mut loaded) = host.take_turn(running.user, budget)? else {
            return Ok(Err(Departure::Unfit));
        };
        // Asked again, since another tree may have joined during the wait.
        let is_shared = running.is_shared_beyond(&host);
        if is_shared && running.has_outgrown_it(files) {
            return Ok(Err(Departure::Outdated));
        }
        running.catch_up(&mut loaded, files, is_shared);
        let server = &mut loaded.server;
        running.show(server, files, view);
        if running.is_guest && server.emptied_files().iter().any(|it| language.looks_for(it)) {
            return Ok(Err(Departure::Unfit));
        }
        let answer = match server.start(budget).and_then(|()| ask(server, budget)) {
            Err(LspError::Lost { .. }) if is_shared => return Ok(Err(Departure::Outdated)),
            answer => answer?,
        };
        running.counts_separators = server.counts_separators();
        let trouble = server.health_warning().map(|problem| {
            let log = server.log();
            format!(
                "the language server did not load everything: {problem} (its log is {})",
                log.display()
            )
        });
        Ok(Ok((answer, trouble)))
    }

    fn ask_at<T>(
        &self,
        view: &View,
        questions: &[Question],
        ask: impl FnOnce(&mut Server, &[At], &Budget) -> Result<T, LspError>,
    ) -> Result<(T, Encoding)> {
        self.with_server(
            self.language_at(questions.first().map(|it| &*it.served)),
            view,
            |server, budget| {
                let (encoding, separators) = (server.encoding(), server.counts_separators());
                let at = |question: &Question| {
                    let (text, lines) = question.source.tool_lines(separators);
                    let position = lines.position(text, question.offset, encoding);
                    At { path: question.served.clone(), position }
                };
                Ok((ask(server, &questions.iter().map(at).collect::<Vec<_>>(), budget)?, encoding))
            },
        )
    }

    pub fn definitions(&self, view: &View, questions: &[Question]) -> Result<Vec<Vec<Found>>> {
        if questions.is_empty() {
            return Ok(Vec::new());
        }
        let (answers, encoding) = self.ask_at(view, questions, Server::definitions)?;
        answers.into_iter().map(|locations| self.found(view, locations, encoding)).collect()
    }

    /// Like `definitions`, but a trait's member stands for its impls, and `mod name;` for its file.
    pub fn declarations(&self, view: &View, questions: &[Question]) -> Result<Vec<Vec<Found>>> {
        let (answers, encoding) = self.ask_at(view, questions, Server::declarations)?;
        answers.into_iter().map(|locations| self.found(view, locations, encoding)).collect()
    }

    pub fn implementations(&self, view: &View, questions: &[Question]) -> Result<Vec<Vec<Found>>> {
        let (answers, encoding) = self.ask_at(view, questions, Server::implementations)?;
        answers.into_iter().map(|locations| self.found(view, locations, encoding)).collect()
    }

    pub fn hovers(&self, view: &View, questions: &[Question]) -> Result<Vec<Option<String>>> {
        Ok(self.ask_at(view, questions, Server::hovers)?.0)
    }

    /// Whether the server only guesses the definition of each.
    pub fn guesses(&self, view: &View, questions: &[Question]) -> Result<Vec<bool>> {
        Ok(self.ask_at(view, questions, Server::guesses)?.0)
    }

    pub fn references(&self, view: &View, question: Question) -> Result<Vec<Found>> {
        let (answer, encoding) =
            self.ask_at(view, &[question], |server, at, budget| server.references(&at[0], budget))?;
        self.found(view, answer.unwrap_or_default(), encoding)
    }

    pub fn hovers_at(
        &self,
        language: &dyn Language,
        view: &View,
        at: &[crate::workspace::Location],
    ) -> Result<Vec<Option<String>>> {
        let question = |it: &crate::workspace::Location| {
            language.question(self, view, &self.files().require(view, &it.path)?, it.offset)
        };
        self.hovers(view, &at.iter().map(question).collect::<Result<Vec<_>>>()?)
    }

    pub fn expansions(&self, view: &View, questions: &[Question]) -> Result<Vec<Option<String>>> {
        Ok(self.ask_at(view, questions, Server::expand_macros)?.0)
    }

    /// The actions for a selection of `length` bytes that starts at the question.
    pub fn code_actions(
        &self,
        view: &View,
        at: &Question,
        length: TextSize,
    ) -> Result<Vec<CodeAction>> {
        let ends = [at.clone(), Question { offset: at.offset + length, ..at.clone() }];
        let ask = |server: &mut Server, ends: &[At], budget: &Budget| {
            server.code_actions(
                &at.served,
                Span { start: ends[0].position, end: ends[1].position },
                budget,
            )
        };
        Ok(self.ask_at(view, &ends, ask)?.0)
    }

    /// What an action that was offered at a place would change, unless it is a command for an editor.
    pub fn action_change(
        &self,
        view: &View,
        at: &Question,
        action: &CodeAction,
    ) -> Result<Option<(WorkspaceChange, Encoding)>> {
        let (change, encoding) =
            self.ask_at(view, std::slice::from_ref(at), |server, _, budget| {
                server.action_change(action, budget)
            })?;
        Ok(change.map(|it| (it, encoding)))
    }

    /// The server's own rename, or `None` if it declines.
    pub fn proposed_rename(
        &self,
        view: &View,
        question: Question,
        new_name: &str,
    ) -> Result<Option<Vec<Proposal>>> {
        let (answer, encoding) = self.ask_at(view, &[question], |server, at, budget| {
            server.rename(&at[0], new_name, budget)
        })?;
        answer.ok().map(|change| self.proposals(view, change, encoding)).transpose()
    }

    fn proposals(
        &self,
        view: &View,
        change: WorkspaceChange,
        encoding: Encoding,
    ) -> Result<Vec<Proposal>> {
        let proposal = |step| match step {
            Step::Edit { path, edits } => {
                let source = self.files().require(view, &self.files().confined(&path)?)?;
                let edits = self.edits(&source, edits, encoding)?;
                Ok(Proposal::Edits(source.clone(), narrowed(&source.text, &edits)))
            }
            Step::Move { from, to } => {
                self.files().confined(&from).and(self.files().confined(&to)).and(Ok(Proposal::Move))
            }
            Step::Create { path } | Step::Delete { path } => {
                let message = format!(
                    "the server wants to create or delete {} for a rename",
                    self.files().name(&path)
                );
                Err(Error::new(
                    ErrorKind::Server,
                    message,
                    text!["run ", Command::Stop, ", then try again"],
                ))
            }
        };
        change.steps.into_iter().map(proposal).collect()
    }

    /// The server's edits of one file, if they fit it.
    pub fn edits(
        &self,
        source: &Source,
        edits: Vec<(Span, String)>,
        encoding: Encoding,
    ) -> Result<EditSet> {
        let edits = edits
            .into_iter()
            .map(|(span, new)| Ok(Edit::replace(self.range(source, span, encoding)?, new)));
        let mut edits = edits.collect::<Result<Vec<_>>>()?;
        edits.dedup_by(|a, b| a == b && !a.range.is_empty());
        EditSet::new(edits).map_err(|overlap| {
            self.mismatch(source, overlap.0.start(), "two of its edits overlap there")
        })
    }

    pub fn diagnostics(
        &self,
        view: &View,
        files: &[(Arc<Source>, PathBuf)],
    ) -> Result<Vec<Finding>> {
        let served: Vec<_> = files.iter().map(|(_, served)| served.clone()).collect();
        let Some(first) = served.first() else { return Ok(Vec::new()) };
        let language = self.language_at(Some(first));
        if language.profile().rejects_bom {
            // An open file is sent without it.
            let marked = files.iter().filter(|(it, _)| it.text.starts_with(refactor_text::BOM));
            self.open_in_server(language, &Vec::from_iter(marked.map(|(it, _)| it.clone())))?;
        }
        let (answers, encoding) = self.with_server(language, view, |server, budget| {
            Ok((server.diagnostics(&served, budget)?, server.encoding()))
        })?;
        let findings = files.iter().zip(answers).flat_map(|((source, _), diagnostics)| {
            diagnostics.into_iter().filter_map(move |it| {
                let severity = match it.severity {
                    refactor_lsp::Severity::Error => Severity::Error,
                    refactor_lsp::Severity::Warning => Severity::Warning,
                    _ => return None,
                };
                // A misplaced error is still an error.
                let (start, end) = (
                    self.clamped(source, it.span.start, encoding),
                    self.clamped(source, it.span.end, encoding),
                );
                let range = TextRange::new(start, end.max(start));
                Some(Finding {
                    source: Some(source.clone()),
                    range,
                    severity,
                    code: it.code,
                    message: it.message,
                })
            })
        });
        Ok(findings.collect())
    }

    fn found(
        &self,
        view: &View,
        locations: Vec<Location>,
        encoding: Encoding,
    ) -> Result<Vec<Found>> {
        let found = |Location { path, span }| {
            let real =
                if view.overlay().contains_key(&path) || !path.starts_with(&self.files().root) {
                    path
                } else {
                    self.files().real(&path)
                };
            if !view.overlay().contains_key(&real) && !self.files().is_tracked(&real) {
                return Ok(Found::Outside(real, span.start));
            }
            let source = self.files().require(view, &real).inspect_err(|_| self.doubt(&real))?;
            Ok(Found::Inside(source.clone(), self.range(&source, span, encoding)?))
        };
        locations.into_iter().map(found).collect()
    }

    fn range(&self, source: &Source, span: Span, encoding: Encoding) -> Result<TextRange> {
        let (text, lines) = self.server_lines(source);
        let offset = |at: Position| {
            lines.offset(text, at, encoding).map_err(|problem| {
                self.mismatch(
                    source,
                    self.clamped(source, at, encoding),
                    &format!("column {} is {problem}", at.column.saturating_add(1)),
                )
            })
        };
        let (start, end) = (offset(span.start)?, offset(span.end)?);
        if start <= end {
            Ok(TextRange::new(start, end))
        } else {
            Err(self.mismatch(source, start, "the range ends before it starts"))
        }
    }

    fn clamped(&self, source: &Source, at: Position, encoding: Encoding) -> TextSize {
        let (text, lines) = self.server_lines(source);
        let line_end = || lines.line(text, at.line).map_or(TextSize::of(text), TextRange::end);
        lines.offset(text, at, encoding).unwrap_or_else(|_| line_end())
    }

    fn server_lines<'s>(&self, source: &'s Source) -> (&'s str, &'s LineMap) {
        let language = self.language_at(Some(&source.path));
        let running =
            self.copy_server(language).or_else(|| self.cache.servers.get(&language.profile().name));
        source.tool_lines(running.is_some_and(|it| it.counts_separators))
    }

    /// The server has said something about this place that its bytes do not bear out.
    pub fn mismatch(&self, source: &Source, offset: TextSize, problem: &str) -> Error {
        self.doubt(&source.path);
        let message =
            format!("the language server points at {}, but {problem}", source.place(offset));
        let hint = text![
            "it was sent the file again and still disagrees: run ",
            Command::Stop,
            ", then try again"
        ];
        Error::new(ErrorKind::Stale, message, hint)
            .at([source.site(offset).noted("what the file says")])
    }
}

/// Edits that reach beyond one word, cut down to the words that they change.
fn narrowed(text: &str, edits: &EditSet) -> EditSet {
    let parts = edits.edits().iter().flat_map(|edit| {
        let inner = edits_between(&text[edit.range], &edit.new);
        inner
            .edits()
            .iter()
            .map(|part| Edit::replace(part.range + edit.range.start(), &part.new))
            .collect::<Vec<_>>()
    });
    EditSet::new(parts).unwrap_or_else(|_| edits.clone())
}
