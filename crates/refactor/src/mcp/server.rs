//! The protocol's side of a call: its thread, its progress and its cancellation.

use std::sync::Arc;
use std::time::Duration;

use refactor_engine::request::{Request, Undo};
use refactor_engine::{Command, Error, ErrorKind, Text};
use refactor_process::Budget;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::{RwLock, watch};

use super::arguments::{self, Job, ToolCall};
use super::clients;
use super::connection::Connection;

/// Common to all tools, and said once here to keep the tool list short.
const INSTRUCTIONS: &str = "\
Changes code safely: each write is checked first, then written whole or not at all. Prefer rename, \
signature, move and delete to editing each use, and batch for steps that only work together. Ask explain or refs before reading whole files.
A symbol is `name`, `Type::name`, `name@FILE[:LINE[:COLUMN]]`, or an `@handle` from find or outline.
dry_run returns the diff and an id for apply. verify is syntax (default for edit and write), \
analyzer, compile (default for most refactorings) or tests. allow accepts a risk that a refusal named. timeout is in \
seconds. root selects another git work tree of this repository.
A refusal wrote nothing, and its hint says what to do. undo takes back the change with that id.";

/// Some hosts time out a silent call, so the last progress message is repeated.
const HEARTBEAT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Serving,
    /// Stdin has closed. Calls that only read may still be answered.
    HungUp,
    Ending,
}

pub struct Server {
    connection: Arc<Connection>,
    pub phase: watch::Sender<Phase>,
    /// Shared by every call's thread.
    active_calls: Arc<RwLock<()>>,
}

impl Server {
    pub fn new(connection: Connection) -> Self {
        let phase = watch::Sender::new(Phase::Serving);
        Self { connection: Arc::new(connection), phase, active_calls: Arc::default() }
    }

    /// Cancels every call and waits for it, so that the process never ends inside a commit.
    pub async fn shut_down(&self) {
        self.phase.send_replace(Phase::Ending);
        drop(self.active_calls.write().await);
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let note = self.connection.note_on_paths().unwrap_or_default();
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("refactor", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!("{INSTRUCTIONS}{note}"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.connection.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let connection = Arc::clone(&self.connection);
        let tool =
            connection.tool(&request.name).map_err(|e| ErrorData::invalid_params(e, None))?;
        let fatal =
            if super::tools::is_read_only(&tool.name) { Phase::Ending } else { Phase::HungUp };
        let given = request.arguments.unwrap_or_default();
        let client = context.client_info().map(|it| it.name).unwrap_or_default();
        let complete = |result| CallToolResponse::Complete(clients::fitted(&client, result));
        // From protocol 2026-07-28 on, one connection may carry the calls of many callers.
        let is_shared = context.protocol_version().is_some_and(|it| !it.has_initialize());
        let parsed = arguments::parse(tool, given, &connection.defaults);
        let mut tool_call =
            match parsed.and_then(|it| if is_shared { require_undo_id(it) } else { Ok(it) }) {
                Ok(tool_call) => tool_call,
                Err(error) => return Ok(complete(connection.refuse(error))),
            };
        if fatal == Phase::HungUp {
            clients::limit_write(&client, &mut tool_call.options, &connection.defaults);
        }

        let (progress, updates) = watch::channel(tool.name.to_string());
        let budget = Budget::new(tool_call.options.time_limit()).with_progress(move |message| {
            progress.send_replace(message.to_owned());
        });
        let active_calls = Arc::clone(&self.active_calls).read_owned().await;
        let mut phase = self.phase.subscribe();
        if context.ct.is_cancelled() || *phase.borrow() >= fatal {
            budget.cancel();
        }
        let mut work = tokio::task::spawn_blocking({
            let budget = budget.clone();
            move || {
                let _at_work = active_calls;
                connection.answer(tool_call, &budget)
            }
        });
        let finished = tokio::select! {
            biased;
            () = context.ct.cancelled() => None,
            _ = phase.wait_for(|phase| *phase >= fatal) => None,
            () = relay(updates, &context) => None,
            finished = &mut work => Some(finished),
        };
        let finished = match finished {
            Some(finished) => finished,
            None => {
                budget.cancel();
                work.await
            }
        };
        finished.map(complete).map_err(|cause| {
            let message = format!("the outcome is unknown ({cause}); `log` lists what was written");
            ErrorData::internal_error(message, None)
        })
    }
}

fn require_undo_id(call: ToolCall) -> Result<ToolCall, Error> {
    match &call.job {
        Job::Request(request) if matches!(**request, Request::Undo(Undo { id: None })) => {
            let message = "this version of the protocol does not tell callers apart, \
                           so the newest change may be another's";
            let hint = Text::from("give the `id` from your change's reply; ") + Command::Log;
            Err(Error::new(ErrorKind::Usage, message, hint + " lists them all"))
        }
        _ => Ok(call),
    }
}

/// Passes progress on, if the caller asked for it. It never ends.
async fn relay(mut updates: watch::Receiver<String>, context: &RequestContext<RoleServer>) {
    if let Some(token) = context.meta.get_progress_token() {
        for count in 1..u32::MAX {
            let message = updates.borrow_and_update().clone();
            let update = ProgressNotificationParam::new(token.clone(), count.into());
            if context.peer.notify_progress(update.with_message(message)).await.is_err()
                || matches!(tokio::time::timeout(HEARTBEAT, updates.changed()).await, Ok(Err(_)))
            {
                break;
            }
        }
    }
    std::future::pending().await
}
