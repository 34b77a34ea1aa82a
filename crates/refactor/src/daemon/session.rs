//! Serves one connection, and so one request.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use refactor_engine::report::Report;
use refactor_engine::request::Call;
use refactor_engine::{Command, Error, ErrorKind, Text};
use refactor_process::Budget;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::GRACE;
use super::protocol::{MAX_REQUEST_BYTES, ToClient, ToDaemon, encode};
use super::trees::{Tree, Trees};
use crate::outcome;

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
    pub trees: Arc<Trees>,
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
            ToDaemon::Call { root, call, id, time_left } => {
                let tree = match self.trees.open(&root) {
                    Ok(tree) => tree,
                    Err(error) => {
                        return caller.done(outcome::failed(error), Activity::Active).await;
                    }
                };
                let budget = Budget::new(time_left.saturating_sub(greeted.elapsed()));
                let report = self.run(&tree, *call, budget.for_request(id), &mut caller).await;
                let (status, ms) = (report.status, greeted.elapsed().as_millis());
                let refusal = report.error.as_ref().map(|error| error.kind.to_string());
                tracing::info!(
                    ?root,
                    ?status,
                    ms,
                    summary = report.summary,
                    refusal,
                    "request ended"
                );
                tree.touch();
                let sent = caller.done(report, Activity::Active).await;
                self.sync_servers(&tree).await;
                sent
            }
            ToDaemon::SyncServers(root) => {
                if let Some(tree) = self.trees.find(&root) {
                    self.sync_servers(&tree).await;
                }
                caller.done(Report::new(), Activity::Active).await
            }
            ToDaemon::Status(root) => {
                let servers = self.trees.find(&root).map(|it| it.engine.servers());
                let pid = servers.is_some().then(std::process::id);
                let servers = Some(servers.unwrap_or_default());
                caller.done(Report { pid, servers, ..Report::new() }, Activity::Passive).await
            }
            ToDaemon::Leave(root) if self.trees.has_other_than(&root) => {
                let tree = self.trees.find(&root);
                let pid = tree.is_some().then(std::process::id);
                self.trees.release(&root, "asked to stop");
                // This waits for its cancelled requests. One reason to stop is a server gone wrong.
                let withdraw = |it: Arc<Tree>| it.engine.withdraw_servers(&Budget::new(GRACE));
                let _ = spawn_blocking(move || tree.map(withdraw)).await;
                caller.done(Report { pid, ..Report::new() }, Activity::Passive).await
            }
            ToDaemon::Stop | ToDaemon::Leave(_) => {
                self.stopping.send_replace(true);
                // The process's end closes it, which is what the caller waits for.
                std::mem::forget(caller.0.into_inner().into_std());
                Ok(Activity::Passive)
            }
            ToDaemon::Cancel => Ok(Activity::Passive),
        }
    }

    async fn run(
        &self,
        tree: &Arc<Tree>,
        call: Call,
        budget: Budget,
        caller: &mut Caller,
    ) -> Report {
        // Only the newest message matters, so a slow caller cannot make them pile up.
        let (progress, mut updates) = watch::channel(String::new());
        let budget = budget.with_progress(move |message| {
            progress.send_replace(message.to_owned());
        });
        let mut work = spawn_blocking({
            let (tree, budget) = (tree.clone(), budget.clone());
            move || outcome::run(&tree.engine, &tree.workspace, &call, &budget)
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
                () = self.stopped(tree), if !budget.is_cancelled() => budget.cancel(),
                Ok(()) = updates.changed(), if !budget.is_cancelled() => {
                    let message = ToClient::Progress(updates.borrow_and_update().clone());
                    if caller.send(&message).await.is_err() {
                        budget.cancel();
                    }
                }
            }
        }
    }

    async fn sync_servers(&self, tree: &Arc<Tree>) {
        let budget = Budget::new(ANNOUNCE_LIMIT);
        let mut work = spawn_blocking({
            let (tree, budget) = (tree.clone(), budget.clone());
            move || tree.engine.sync_servers(&budget)
        });
        tokio::select! {
            _ = &mut work => {}
            () = self.stopped(tree) => {
                budget.cancel();
                let _ = work.await;
            }
        }
    }

    async fn stopped(&self, tree: &Tree) {
        let [mut daemon, mut own] = [&self.stopping, &tree.stopping].map(watch::Sender::subscribe);
        tokio::select! {
            _ = daemon.wait_for(|stopping| *stopping) => {}
            _ = own.wait_for(|stopping| *stopping) => {}
        }
    }
}

struct Caller(BufReader<UnixStream>);

impl Caller {
    async fn send(&mut self, message: &ToClient) -> io::Result<()> {
        timeout(STALL_LIMIT, self.0.write_all(&encode(message)?)).await?
    }

    async fn done(mut self, report: Report, activity: Activity) -> io::Result<Activity> {
        self.send(&ToClient::Done(Box::new(report))).await.map(|()| activity)
    }

    async fn receive(&mut self) -> io::Result<ToDaemon> {
        let mut line = Vec::new();
        let mut bounded = (&mut self.0).take(MAX_REQUEST_BYTES);
        timeout(STALL_LIMIT, bounded.read_until(b'\n', &mut line)).await??;
        Ok(serde_json::from_slice(&line)?)
    }
}
