//! One server process and its pipes. Threads do the reading and writing, so nothing here blocks on
//! a server that has stopped doing either.

use std::io::{self, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::time::{Duration, Instant};

use lsp_server::{Message, Notification, Request, RequestId, Response, ResponseError};
use refactor_process::{Budget, Group};
use serde_json::Value;

use crate::copied_tree::CopiedTree;
use crate::log::Log;
use crate::status::{ProcessState, Shared};
use crate::{LspError, Profile, frame, handshake};

/// More than can be in flight, so that only unsolicited answers can block the reader.
const QUEUED_EVENTS: usize = 1024;
/// How long the status of a process that closed its output, or the output of one that exited, may lag.
const EXIT_WAIT: Duration = Duration::from_millis(200);

pub(crate) type Answer = Result<Value, ResponseError>;

pub(crate) enum Event {
    /// `epoch` is the status epoch when the answer was read.
    Answer {
        response: Response,
        epoch: u64,
    },
    StatusChanged,
    /// The output ended, or broke the protocol in the way given.
    Ended(Option<String>),
}

pub(crate) struct Connection {
    pub process_state: Shared<ProcessState>,
    server: String,
    group: Option<Group>,
    outgoing: Sender<Message>,
    events: Receiver<Event>,
    log: Log,
    last_id: i32,
    copy: Option<CopiedTree>,
}

impl Connection {
    pub fn spawn(
        command: &mut Command,
        profile: &Profile,
        log: PathBuf,
        copy: Option<CopiedTree>,
    ) -> io::Result<Self> {
        let started = std::time::SystemTime::now();
        let mut group = Group::spawn(
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()),
        )?;
        let child = &mut group.child;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let process_state = Shared::<ProcessState>::default();
        process_state.lock().pid = Some(child.id());
        process_state.lock().started = Some(started);
        process_state.lock().ready = profile.methods.status.is_none();
        let (outgoing, to_write) = mpsc::channel();
        let (event_sender, events) = mpsc::sync_channel(QUEUED_EVENTS);
        let reader = Reader {
            process_state: process_state.clone(),
            events: event_sender,
            outgoing: outgoing.clone(),
            status_method: profile.methods.status.clone(),
            loading: profile.loading.clone(),
            settings: profile.settings.clone(),
            copy: copy.clone(),
        };
        std::thread::spawn(move || write_all(to_write, stdin));
        std::thread::spawn(move || reader.run(stdout));
        let log = Log::record(stderr, log);
        Ok(Self {
            process_state,
            server: profile.program.clone(),
            group: Some(group),
            outgoing,
            events,
            log,
            last_id: 0,
            copy,
        })
    }

    pub fn notify(&self, method: &str, mut params: Value) {
        self.copy.iter().for_each(|it| it.to_server(&mut params));
        // A server that is gone shows in `receive`.
        let _ = self.outgoing.send(Notification { method: method.into(), params }.into());
    }

    pub fn request(&mut self, method: &str, mut params: Value) -> RequestId {
        self.copy.iter().for_each(|it| it.to_server(&mut params));
        self.last_id = self.last_id.wrapping_add(1);
        let _ = self
            .outgoing
            .send(Request { id: self.last_id.into(), method: method.into(), params }.into());
        self.last_id.into()
    }

    /// The next event, if one comes within `wait`. It is never `Ended`: that is an error.
    pub fn receive(&mut self, wait: Duration) -> Result<Option<Event>, LspError> {
        let event = match self.events.recv_timeout(wait) {
            Ok(event) => event,
            Err(RecvTimeoutError::Timeout) if self.exit_status().is_none() => return Ok(None),
            // A descendant can keep the output open.
            Err(_) => self.events.recv_timeout(EXIT_WAIT).unwrap_or(Event::Ended(None)),
        };
        match event {
            Event::Ended(Some(what)) => {
                Err(self.terminate(format!("broke the protocol: it sent {what}")))
            }
            Event::Ended(None) => {
                let deadline = Instant::now() + EXIT_WAIT;
                while self.exit_status().is_none() && Instant::now() < deadline {
                    std::thread::sleep(Budget::TICK / 10);
                }
                let status = self.exit_status().unwrap_or_else(|| "it closed its output".into());
                Err(self.terminate(format!("stopped unexpectedly ({status})")))
            }
            event => Ok(Some(event)),
        }
    }

    /// Ends the process and all its descendants.
    pub fn terminate(&mut self, reason: String) -> LspError {
        self.group = None;
        LspError::Lost {
            server: self.server.clone(),
            reason,
            log_tail: self.log.tail(),
            log: self.log.path.clone(),
        }
    }

    fn exit_status(&mut self) -> Option<String> {
        Some(self.group.as_mut()?.child.try_wait().ok()??.to_string())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.process_state.lock().pid = None;
    }
}

fn write_all(messages: Receiver<Message>, mut stdin: impl Write) -> io::Result<()> {
    #[derive(serde::Serialize)]
    struct Envelope {
        jsonrpc: &'static str,
        #[serde(flatten)]
        message: Message,
    }
    for message in messages {
        stdin.write_all(&frame::encode(&serde_json::to_vec(&Envelope {
            jsonrpc: "2.0",
            message,
        })?))?;
    }
    Ok(())
}

struct Reader {
    process_state: Shared<ProcessState>,
    events: SyncSender<Event>,
    outgoing: Sender<Message>,
    status_method: Option<String>,
    loading: Vec<String>,
    settings: Value,
    copy: Option<CopiedTree>,
}

impl Reader {
    fn run(self, stdout: impl Read) {
        let mut input = BufReader::with_capacity(64 << 10, stdout);
        let violation = loop {
            match frame::read(&mut input) {
                Ok(Some(body)) => match self.parse(&body) {
                    Ok(message) => self.handle(message),
                    Err(_) => {
                        break Some(format!(
                            "`{:.80}`, which is no message",
                            String::from_utf8_lossy(&body)
                        ));
                    }
                },
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    break Some(error.to_string());
                }
                Ok(None) | Err(_) => break None,
            }
        };
        self.process_state.lock().pid = None;
        let _ = self.events.send(Event::Ended(violation));
    }

    fn parse(&self, body: &[u8]) -> serde_json::Result<Message> {
        let Some(copy) = &self.copy else { return serde_json::from_slice(body) };
        let mut message = serde_json::from_slice(body)?;
        copy.to_client(&mut message);
        serde_json::from_value(message)
    }

    fn handle(&self, message: Message) {
        let mut process_state = self.process_state.lock();
        process_state.probed_at = None;
        match message {
            Message::Request(request) => {
                if let Some(edits) = &mut process_state.captured_edits
                    && request.method == "workspace/applyEdit"
                {
                    edits.push(request.params["edit"].clone());
                }
                let _ = self.outgoing.send(handshake::answer(request, &self.settings).into());
            }
            Message::Response(response) => {
                let epoch = process_state.epoch;
                drop(process_state);
                let _ = self.events.send(Event::Answer { response, epoch });
            }
            Message::Notification(Notification { method, params }) => {
                if Some(&method) == self.status_method.as_ref() {
                    process_state.record_status(&params);
                    let _ = self.events.try_send(Event::StatusChanged);
                } else if method == "$/progress" {
                    process_state.record_progress(&params);
                    if self.status_method.is_none() {
                        process_state.update_readiness(&self.loading);
                    }
                } else if method == "textDocument/publishDiagnostics" {
                    process_state.record_diagnostics(params);
                }
            }
        }
    }
}
