//! `refactor mcp`: the commands as tools of the Model Context Protocol, on stdio.

mod arguments;
mod clients;
mod connection;
mod exec;
mod paging;
mod reply;
mod root;
mod server;
mod tools;
mod transport;
mod wording;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use refactor_engine::request::Options;
use refactor_engine::{Error, ErrorKind};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError::{ConnectionClosed, TransportError};
use tokio::signal::unix::{SignalKind, signal};

use self::connection::Connection;
use self::server::Server;
use self::transport::Stdio;
use crate::outcome;

#[derive(Debug, Clone, Copy, Default, clap::Args)]
pub struct Settings {
    /// Offer the exec tool, which runs any command outside the host's own permission rules
    #[arg(long)]
    pub exec: bool,
    /// Leave the JSON report out of replies, for hosts that would show the model only that
    #[arg(long)]
    pub text_only: bool,
}

/// Serves until stdin closes or a signal arrives. `defaults` hold for calls that do not say otherwise.
pub fn run(folder: PathBuf, settings: Settings, defaults: Options) -> Result<ExitCode, Error> {
    let connection = Connection::new(folder, settings, defaults);
    let served = outcome::survive_file_size_limit().and_then(|()| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let served = runtime.block_on(serve(Server::new(connection)));
        // A read of stdin cannot be interrupted, so its thread is left behind.
        runtime.shutdown_background();
        served
    });
    served.map(|()| ExitCode::SUCCESS).map_err(|cause| {
        let hint = "start `refactor mcp` from an MCP host, which speaks to it on stdin and stdout";
        Error::new(ErrorKind::Io, format!("could not serve MCP: {cause}"), hint)
    })
}

async fn serve(server: Server) -> io::Result<()> {
    let server = Arc::new(server);
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let ended = tokio::select! {
        ended = run_session(Arc::clone(&server)) => ended,
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    };
    server.shut_down().await;
    ended
}

async fn run_session(server: Arc<Server>) -> io::Result<()> {
    let transport = Stdio::new(server.phase.clone());
    match server.serve(transport).await {
        Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
        // The host has closed one pipe or the other.
        Err(ConnectionClosed(_) | TransportError { .. }) => Ok(()),
        Err(cause) => Err(io::Error::other(cause.to_string())),
    }
}
