//! Accepts connections until there is a reason to end.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{interval, sleep, timeout};

use super::GRACE;
use super::required::RequiredPath;
use super::session::{Activity, Session};
use super::trees::Trees;

const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// However short the idle limit, the client that started us gets this long to connect.
const FIRST_CALL_LIMIT: Duration = Duration::from_secs(30);

pub async fn serve(
    listener: std::os::unix::net::UnixListener,
    trees: Arc<Trees>,
    required_paths: Vec<RequiredPath>,
    idle_limit: Duration,
) -> io::Result<()> {
    let listener = UnixListener::from_std(listener)?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let stopping = watch::Sender::new(false);
    let mut stop_asked = stopping.subscribe();
    let session = Session { trees: trees.clone(), stopping: stopping.clone() };
    let mut sessions = JoinSet::new();
    let mut ticks = interval(POLL_INTERVAL);
    let (mut last_used, mut wait_limit) = (Instant::now(), idle_limit.max(FIRST_CALL_LIMIT));

    let reason = loop {
        let mut caller = None;
        tokio::select! {
            biased;
            _ = stop_asked.changed() => break "asked to stop".to_owned(),
            _ = terminate.recv() => break "SIGTERM".to_owned(),
            _ = interrupt.recv() => break "SIGINT".to_owned(),
            Some(ended) = sessions.join_next() => {
                if !matches!(ended, Ok(Activity::Passive)) {
                    (last_used, wait_limit) = (Instant::now(), idle_limit);
                    trees.keep_within_budget();
                }
            }
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => caller = Some(stream),
                Err(cause) => {
                    // Out of descriptors, most likely: sessions that end will free some.
                    tracing::warn!("could not accept a connection: {cause}");
                    sleep(POLL_INTERVAL).await;
                }
            },
            _ = ticks.tick() => {}
        }
        // Checked before `Ready` is sent, so that a caller in a replaced root gets a new daemon.
        if let Some(lost) = required_paths.iter().find(|required| !required.is_unchanged()) {
            break format!("{} was removed or replaced", lost.path.display());
        }
        trees.release_removed();
        if trees.is_empty() {
            break "no work tree is left".to_owned();
        }
        trees.release_idle(idle_limit);
        if let Some(stream) = caller {
            sessions.spawn(session.clone().serve(stream));
        } else if sessions.is_empty() && last_used.elapsed() >= wait_limit {
            break "idle".to_owned();
        }
    };

    tracing::info!("ending: {reason}");
    // Callers in the backlog have had no `Ready`, so they retry with the next daemon.
    drop(listener);
    stopping.send_replace(true);
    let drained = timeout(GRACE, async { while sessions.join_next().await.is_some() {} }).await;
    if drained.is_err() {
        tracing::warn!("{} requests did not end when cancelled", sessions.len());
    }
    Ok(())
}
