//! The library's transport, with two things added: the end of stdin is made known at once, and a
//! request that the library drops as unreadable is answered, so that its host does not wait for ever.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use rmcp::model::RequestId;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::io::{AsyncRead, ReadBuf, Stdin, Stdout};
use tokio::sync::{mpsc, watch};

use super::server::Phase;

/// Room for the largest text that the command line takes, with its escapes.
const MAX_MESSAGE_BYTES: usize = 128 << 20;

type Outgoing = TxJsonRpcMessage<RoleServer>;

pub struct Stdio {
    inner: AsyncRwTransport<RoleServer, Input, Stdout>,
    refusals: mpsc::UnboundedReceiver<Outgoing>,
}

impl Stdio {
    pub fn new(phase: watch::Sender<Phase>) -> Self {
        let (refuse, refusals) = mpsc::unbounded_channel();
        let input = Input { stdin: tokio::io::stdin(), phase, line: Vec::new(), refuse };
        let inner = AsyncRwTransport::new_server(input, tokio::io::stdout());
        Self { inner: inner.with_max_line_length(MAX_MESSAGE_BYTES), refusals }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: Outgoing) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        loop {
            let refusal = tokio::select! {
                biased;
                Some(refusal) = self.refusals.recv() => refusal,
                message = self.inner.receive() => return message,
            };
            // Spawned, since this future may be dropped at any await.
            tokio::spawn(self.inner.send(refusal));
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.inner.close().await
    }
}

struct Input {
    stdin: Stdin,
    phase: watch::Sender<Phase>,
    /// What has passed of the current message.
    line: Vec<u8>,
    refuse: mpsc::UnboundedSender<Outgoing>,
}

impl Input {
    fn inspect(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            // The library answers a longer one itself.
            if self.line.len() <= MAX_MESSAGE_BYTES {
                self.line.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n")
                && let line = std::mem::take(&mut self.line)
                && line.len() <= MAX_MESSAGE_BYTES
                && let Some(refusal) = refusal_of(&line)
            {
                let _ = self.refuse.send(refusal);
            }
        }
    }
}

impl AsyncRead for Input {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let (room, old) = (buffer.remaining(), buffer.filled().len());
        let polled = Pin::new(&mut self.stdin).poll_read(context, buffer);
        if polled.is_ready() && room > 0 && buffer.remaining() == room {
            self.phase.send_modify(|phase| *phase = Phase::HungUp.max(*phase));
        }
        self.inspect(&buffer.filled()[old..]);
        polled
    }
}

/// For a request whose id can be read though its content cannot, as with half a surrogate pair.
fn refusal_of(line: &[u8]) -> Option<Outgoing> {
    #[derive(Deserialize)]
    struct Head {
        id: RequestId,
        #[serde(rename = "method")]
        _method: IgnoredAny,
    }
    let cause = serde_json::from_slice::<Value>(line).err()?;
    let Head { id, .. } = serde_json::from_slice(line).ok()?;
    let message =
        format!("the request cannot be read ({cause}); its strings must be valid Unicode");
    Some(Outgoing::error(ErrorData::parse_error(message, None), Some(id)))
}
