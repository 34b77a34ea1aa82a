//! What client and daemon say to each other: one JSON value a line, one request a connection.
//!
//! The daemon speaks first. Until `Ready` it may hang up, and the client can safely try again;
//! from then on it owes a `Done`. `Ready` and `Stop` pass between builds and must keep their form.

use std::path::PathBuf;
use std::time::Duration;

use refactor_engine::report::Report;
use refactor_engine::request::Call;
use refactor_process::RequestId;
use serde::{Deserialize, Serialize};

/// Room for the largest text that a request may hold, with every byte escaped.
pub const MAX_REQUEST_BYTES: u64 = 512 << 20;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ToDaemon {
    /// The daemon counts `time_left` from its `Ready`, so its deadline is never after the caller's.
    Call {
        root: PathBuf,
        call: Box<Call>,
        id: RequestId,
        time_left: Duration,
    },
    /// Follows a `Call`. Hanging up does the same, but forgoes the report.
    Cancel,
    SyncServers(PathBuf),
    Status(PathBuf),
    /// The same as `Stop`, unless other work trees are served. Then only this root is released, and
    /// the report has a pid if it was served.
    Leave(PathBuf),
    /// Answered by the connection closing as the process ends.
    Stop,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ToClient {
    Ready,
    Progress(String),
    Done(#[serde(with = "with_parts")] Box<Report>),
}

/// A report's own JSON has its texts worded for the command line, so their parts travel beside it.
mod with_parts {
    use refactor_engine::Part;
    use refactor_engine::report::Report;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(report: &Report, serializer: S) -> Result<S::Ok, S::Error> {
        let mut report = report.clone();
        let parts: Vec<_> = report.texts_mut().map(|text| std::mem::take(&mut text.0)).collect();
        (report, parts).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Box<Report>, D::Error> {
        let (mut report, parts) = <(Box<Report>, Vec<Vec<Part>>)>::deserialize(from)?;
        report.texts_mut().zip(parts).for_each(|(text, parts)| text.0 = parts);
        Ok(report)
    }
}

pub fn encode(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

#[cfg(test)]
mod tests {
    use refactor_engine::{Error, ErrorKind, Flag, Text};

    use super::*;

    #[test]
    fn a_hint_reaches_the_client_in_parts_and_is_a_string_in_public() {
        let error = Error::new(ErrorKind::Input, "why", Text::from("use ") + Flag::Root);
        let line = encode(&ToClient::Done(Report::new().with_error(error.clone()).into())).unwrap();
        let Ok(ToClient::Done(report)) = serde_json::from_slice(&line) else { panic!("no report") };
        assert_eq!(serde_json::json!(report)["error"]["hint"], "use -C");
        assert_eq!(report.error, Some(error));
    }

    #[test]
    fn the_messages_that_pass_between_builds_keep_their_form() {
        assert_eq!(encode(&ToClient::Ready).unwrap(), b"\"ready\"\n");
        assert_eq!(encode(&ToDaemon::Stop).unwrap(), b"\"stop\"\n");
    }
}
