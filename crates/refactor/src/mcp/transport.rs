//! The library's transport, behind a reader of our own. The end of stdin is made known at once, and
//! a message that is too long or no JSON gets an error that says so, where the library says nothing.

use std::io;

use rmcp::model::RequestId;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream, Stdout};
use tokio::sync::{mpsc, watch};

use super::server::Phase;

/// Room for the largest text that the command line takes, with its escapes.
const MAX_MESSAGE_BYTES: usize = 128 << 20;
const BUFFER_BYTES: usize = 256 << 10;
/// How far from either end of an unreadable message its id is looked for.
const EDGE_BYTES: usize = 1 << 10;

type Outgoing = TxJsonRpcMessage<RoleServer>;

pub struct Stdio {
    inner: AsyncRwTransport<RoleServer, DuplexStream, Stdout>,
    refusals: mpsc::UnboundedReceiver<Outgoing>,
    sending: Option<tokio::task::JoinHandle<io::Result<()>>>,
}

impl Stdio {
    pub fn new(phase: watch::Sender<Phase>) -> Self {
        let (refuse, refusals) = mpsc::unbounded_channel();
        let (mut accepted, input) = tokio::io::duplex(BUFFER_BYTES);
        tokio::spawn(async move {
            // An error in reading ends the session, as the end of stdin does.
            let _ = screen(&mut accepted, &refuse).await;
            phase.send_modify(|phase| *phase = Phase::HungUp.max(*phase));
        });
        let inner = AsyncRwTransport::new_server(input, tokio::io::stdout());
        Self { inner: inner.with_max_line_length(MAX_MESSAGE_BYTES), refusals, sending: None }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: Outgoing) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        loop {
            // Otherwise the end of stdin could end the session before the refusal is out.
            if let Some(sending) = &mut self.sending {
                let _ = sending.await;
                self.sending = None;
            }
            let refusal = tokio::select! {
                biased;
                // First, so that no refusal overtakes the handshake.
                message = self.inner.receive() => match message {
                    Some(message) => return Some(message),
                    None => self.refusals.try_recv().ok()?,
                },
                Some(refusal) = self.refusals.recv() => refusal,
            };
            // Spawned, since this future may be dropped at any await.
            self.sending = Some(tokio::spawn(self.inner.send(refusal)));
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.inner.close().await
    }
}

/// Passes each line of stdin on, or refuses it.
async fn screen(
    accepted: &mut DuplexStream,
    refuse: &mpsc::UnboundedSender<Outgoing>,
) -> io::Result<()> {
    let mut stdin = BufReader::with_capacity(BUFFER_BYTES, tokio::io::stdin());
    let mut read = async |line: &mut Vec<u8>, most: usize| {
        (&mut stdin).take(most as u64).read_until(b'\n', line).await
    };
    loop {
        let mut line = Vec::new();
        let length = read(&mut line, MAX_MESSAGE_BYTES + 1).await?;
        let error = if length == 0 {
            return Ok(());
        } else if length > MAX_MESSAGE_BYTES {
            // Only both ends are kept of the rest.
            while !line.ends_with(b"\n") {
                line.drain(EDGE_BYTES..line.len() - EDGE_BYTES);
                if read(&mut line, BUFFER_BYTES).await? == 0 {
                    break;
                }
            }
            let limit = MAX_MESSAGE_BYTES >> 20;
            ErrorData::invalid_request(
                format!("the message is over the limit of {limit} MiB"),
                None,
            )
        } else if let Some(cause) = json_error(&line) {
            ErrorData::parse_error(format!("the message is not valid JSON: {cause}"), None)
        } else {
            accepted.write_all(&line).await?;
            continue;
        };
        let _ = refuse.send(Outgoing::error(error, id_of(&line)));
    }
}

fn json_error(line: &[u8]) -> Option<serde_json::Error> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    serde_json::from_slice::<Value>(line).err().filter(|_| !line.is_empty())
}

/// Hosts write the id before the parameters or after them, so it is near one end.
fn id_of(line: &[u8]) -> Option<RequestId> {
    let mut id = None;
    let start = &line[..line.len().min(EDGE_BYTES)];
    let _ = serde_json::Deserializer::from_slice(start).deserialize_map(IdFinder(&mut id));
    id.or_else(|| {
        let end = &line[line.len().saturating_sub(EDGE_BYTES)..];
        let commas = (0..end.len()).rev().filter(|at| end[*at] == b',');
        commas.map(|at| [b"{", &end[at + 1..]].concat()).find_map(|last_members| {
            let mut members = serde_json::from_slice::<Value>(&last_members).ok()?;
            serde_json::from_value(members.get_mut("id")?.take()).ok()
        })
    })
}

/// Reads an object's members as far as they can be read, and keeps the id.
struct IdFinder<'a>(&'a mut Option<RequestId>);

impl<'de> Visitor<'de> for IdFinder<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(key) = members.next_key::<String>()? {
            if key == "id" {
                *self.0 = Some(members.next_value()?);
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_of_a_broken_message_is_found_at_either_end() {
        for (line, id) in [
            ("{\"id\":7,\"params\":{\"text\":\"a\tb\"}}", Some(7)),
            ("{\"params\":{\"text\":\"a\tb\",\"id\":1},\"id\":7,\"method\":\"m\"}\n", Some(7)),
            ("{\"params\":{\"text\":\"a\tb\",\"id\":1}}", None),
            ("not json", None),
        ] {
            assert!(json_error(line.as_bytes()).is_some());
            assert_eq!(id_of(line.as_bytes()), id.map(RequestId::Number), "{line}");
        }
    }
}
