//! Serves one connection, and so one request.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use refactor_engine::report::Report;
use refactor_engine::request::Call;
use refactor_engine::{Command, Engine, Error, ErrorKind, Text};
use refactor_process::Budget;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::protocol::{MAX_REQUEST_BYTES, ToClient, ToDaemon, encode};
use crate::outcome;
use crate::workspace::Workspace;

/// A client that neither reads nor writes for this long is taken to be gone.
const STALL_LIMIT: Duration = Duration::from_secs(60);
/// An announcement only saves the next request some time, so it may be cut short.
const ANNOUNCE_LIMIT: Duration = Duration::from_secs(30);

/// Whether a session restarts the idle clock. Polling `status` must not keep a daemon alive.
pub enum Activity {
    Active,
    Passive,
}

#[derive(Clone)]
pub struct Session {
    pub engine: Arc<Engine>,
    pub workspace: Workspace,
    pub stopping: watch::Sender<bool>,
}

impl Session {
    pub async fn serve(self, stream: UnixStream) -> Activity {
        self.handle_request(Caller(BufReader::new(stream))).await.unwrap_or_else(|cause| {
            tracing::debug!("a connection ended early: {cause}");
            Activity::Active
        })
    }

    async fn handle_request(&self, mut caller: Caller) -> io::Result<Activity> {
        let greeted = Instant::now();
        caller.send(&ToClient::Ready).await?;
        match caller.receive().await? {
            ToDaemon::Call { call, id, time_left } => {
                let time_left = time_left.saturating_sub(greeted.elapsed());
                let report =
                    self.run(*call, Budget::new(time_left).for_request(id), &mut caller).await;
                let (status, ms) = (report.status, greeted.elapsed().as_millis());
                let refusal = report.error.as_ref().map(|error| error.kind.to_string());
                tracing::info!(?status, ms, summary = report.summary, refusal, "request ended");
                let sent = caller.send(&ToClient::Done(Box::new(report))).await;
                drop(caller);
                self.sync_servers().await;
                sent.map(|()| Activity::Active)
            }
            ToDaemon::SyncServers => {
                self.sync_servers().await;
                caller.send(&ToClient::Done(Box::new(Report::new()))).await?;
                Ok(Activity::Active)
            }
            ToDaemon::Status => {
                let (pid, servers) = (Some(std::process::id()), Some(self.engine.servers()));
                let report = Report { pid, servers, ..Report::new() };
                caller.send(&ToClient::Done(Box::new(report))).await?;
                Ok(Activity::Passive)
            }
            ToDaemon::Stop => {
                self.stopping.send_replace(true);
                // The process's end closes it, which is what the caller waits for.
                std::mem::forget(caller.0.into_inner().into_std());
                Ok(Activity::Passive)
            }
            ToDaemon::Cancel => Ok(Activity::Passive),
        }
    }

    async fn run(&self, call: Call, budget: Budget, caller: &mut Caller) -> Report {
        // Only the newest message matters, so a slow caller cannot make them pile up.
        let (progress, mut updates) = watch::channel(String::new());
        let budget = budget.with_progress(move |message| {
            progress.send_replace(message.to_owned());
        });
        let mut work = spawn_blocking({
            let (session, budget) = (self.clone(), budget.clone());
            move || outcome::run(&session.engine, &session.workspace, &call, &budget)
        });
        loop {
            tokio::select! {
                biased;
                ended = &mut work => return ended.unwrap_or_else(|cause| {
                    let message = format!("the request's outcome is unknown: {cause}");
                    outcome::failed(Error::new(ErrorKind::Recovery, message, Text::from("run ") + Command::Log))
                }),
                // `Cancel` or a hang-up: nothing else can follow a request.
                _ = caller.0.fill_buf(), if !budget.is_cancelled() => budget.cancel(),
                () = self.stopped(), if !budget.is_cancelled() => budget.cancel(),
                Ok(()) = updates.changed(), if !budget.is_cancelled() => {
                    let message = ToClient::Progress(updates.borrow_and_update().clone());
                    if caller.send(&message).await.is_err() {
                        budget.cancel();
                    }
                }
            }
        }
    }

    async fn sync_servers(&self) {
        let budget = Budget::new(ANNOUNCE_LIMIT);
        let mut work = spawn_blocking({
            let (engine, budget) = (Arc::clone(&self.engine), budget.clone());
            move || engine.sync_servers(&budget)
        });
        tokio::select! {
            _ = &mut work => {}
            () = self.stopped() => {
                budget.cancel();
                let _ = work.await;
            }
        }
    }

    async fn stopped(&self) {
        let _ = self.stopping.subscribe().wait_for(|stopping| *stopping).await;
    }
}

struct Caller(BufReader<UnixStream>);

impl Caller {
    async fn send(&mut self, message: &ToClient) -> io::Result<()> {
        timeout(STALL_LIMIT, self.0.write_all(&encode(message)?)).await?
    }

    async fn receive(&mut self) -> io::Result<ToDaemon> {
        let mut line = Vec::new();
        let mut bounded = (&mut self.0).take(MAX_REQUEST_BYTES);
        timeout(STALL_LIMIT, bounded.read_until(b'\n', &mut line)).await??;
        Ok(serde_json::from_slice(&line)?)
    }
}
