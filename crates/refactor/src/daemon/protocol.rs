//! What client and daemon say to each other: one JSON value a line, one request a connection.
//!
//! The daemon speaks first. Until `Ready` it may hang up, and the client can safely try again;
//! from then on it owes a `Done`. `Ready` and `Stop` pass between builds and must keep their form.

use std::time::Duration;

use refactor_engine::report::Report;
use refactor_engine::request::Call;
use serde::{Deserialize, Serialize};

/// Room for the largest text that a request may hold, with every byte escaped.
pub const MAX_REQUEST_BYTES: u64 = 512 << 20;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ToDaemon {
    /// The daemon counts `time_left` from its `Ready`, so its deadline is never after the caller's.
    Call {
        call: Box<Call>,
        time_left: Duration,
    },
    /// Follows a `Call`. Hanging up does the same, but forgoes the report.
    Cancel,
    Announce,
    Status,
    /// Answered by the connection closing as the process ends.
    Stop,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ToClient {
    Ready,
    Progress(String),
    Done(Box<Report>),
}

pub fn encode(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_messages_that_pass_between_builds_keep_their_form() {
        assert_eq!(encode(&ToClient::Ready).unwrap(), b"\"ready\"\n");
        assert_eq!(encode(&ToDaemon::Stop).unwrap(), b"\"stop\"\n");
    }
}
