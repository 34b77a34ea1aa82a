//! The server's process: starting it, replacing it, and the end of the session.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use refactor_engine::{Error, ErrorKind};
use refactor_process::Group;
use refactor_text::Encoding;
use serde_json::{Value, json};

use super::Proxy;
use super::disk_sync::PendingSync;
use super::message::{self, Failure, Message, REQUEST_FAILED, put};
use super::outbox::Outbox;
use super::readiness::Readiness;
use super::roots::{Roots, initial_folders};
use crate::workspace::Workspace;

/// The protocol makes a server refuse an unknown `$/` request. By then it has read all before it.
const PROBE: &str = "$/refactor/alive";
/// How long the proxy waits for the answer to a request of its own.
const ANSWER_LIMIT: Duration = Duration::from_secs(30);
/// How long requests may still wait once the client has begun to leave, and then the server's exit.
const GRACE: Duration = Duration::from_secs(2);
/// A server that dies sooner than this twice in a row is started again only for a request.
const EARLY_EXIT: Duration = Duration::from_secs(60);

/// Why the proxy has made a request of its own.
pub enum Purpose {
    Initialize,
    Wait,
    DoWithoutStatus,
    ConfirmDeletion(PathBuf),
}

pub struct Server {
    pub input: Outbox,
    pub readiness: Readiness,
    pub pending_sync: PendingSync,
    pub started: Instant,
    pub is_initialized: bool,
    /// Whether it follows another process, which the client knows nothing of.
    pub is_replacement: bool,
    /// The client's requests wait while there is any, so the ids of the two never meet.
    own_requests: HashMap<Value, (Purpose, Instant)>,
    last_id: u64,
    group: Group,
    /// Tells its messages from those of a predecessor.
    number: u64,
    /// Whether its exit has been seen while its output was still open.
    has_exited: Option<Instant>,
}

impl Server {
    pub fn ask(&mut self, method: &str, params: Value, purpose: Purpose) {
        self.last_id += 1;
        let id = json!(format!("refactor/{}/{}", std::process::id(), self.last_id));
        self.input.send(&message::request(&id, method, params));
        self.own_requests.insert(id, (purpose, Instant::now()));
    }

    pub fn probe(&mut self, purpose: Purpose) {
        self.ask(PROBE, json!({}), purpose);
    }

    pub fn has_own_requests(&self) -> bool {
        !self.own_requests.is_empty()
    }

    pub fn purpose_of(&mut self, id: &Value) -> Option<Purpose> {
        self.own_requests.remove(id).map(|(purpose, _)| purpose)
    }
}

#[derive(Default)]
pub struct SessionState {
    /// The first workspace, and the parameters of `initialize` as the server gets them.
    start: Option<(Workspace, Value)>,
    /// The notifications besides documents that a new process must be given again.
    pub settings: Vec<Message>,
    /// Whether the client has its answer to `initialize`.
    pub has_begun: bool,
    /// When the client sent `shutdown` or `exit`, or closed its output.
    pub leaving: Option<Instant>,
    pub is_shut_down: bool,
    /// When nothing more could come from the client.
    pub left: Option<Instant>,
    /// Whether that was by `exit`, which the server gets too.
    pub has_exited: bool,
    pub is_broken: bool,
    launches: u64,
    early_exits: u32,
}

impl SessionState {
    pub fn is_leaving(&self) -> bool {
        self.left.is_some()
    }

    pub fn is_past_grace(&self) -> bool {
        self.leaving.is_some_and(|since| since.elapsed() > GRACE)
    }
}

impl Proxy {
    /// Starts the first server, and gives the client's `initialize` as that must get it.
    pub(super) fn begin(&mut self, initialize: &Message) -> Result<Vec<u8>, Error> {
        let mut params = initialize.params();
        let mut folders = initial_folders(&params);
        if folders.is_empty() {
            folders.push(self.folder.clone());
        }
        let workspace = Workspace::around(&folders[0], &self.environment)?;
        self.profile = self.arguments.profile(&workspace)?;
        self.capabilities = params["capabilities"].clone();
        self.documents.shows_bom = params["clientInfo"].is_null();
        let wanted = match &self.profile.relay.status_capability {
            Some(name) => ["capabilities", "experimental", name],
            None => ["capabilities", "window", "workDoneProgress"],
        };
        put(&mut params, &wanted, true.into());
        self.session.start = Some((workspace, params.clone()));
        self.launch()?;
        // The server reads no file before it is initialized, so no change falls in between.
        self.roots = Roots::default();
        folders.into_iter().for_each(|folder| self.add_root(folder));
        Ok(initialize.with("params", params))
    }

    pub(super) fn add_root(&mut self, folder: PathBuf) {
        if let Err(error) = self.roots.add(folder.clone(), &self.profile, &self.environment) {
            let text = format!("changes in {} will not be noticed: {error}", folder.display());
            self.client.send(&message::warning(&text));
        }
    }

    fn launch(&mut self) -> Result<&mut Server, Error> {
        let missing = || {
            Error::new(
                ErrorKind::Server,
                "the server cannot be reached",
                "restart the editor's session",
            )
        };
        let (workspace, _) = self.session.start.as_ref().ok_or_else(missing)?;
        let (mut command, _) =
            self.arguments.server_command(&self.profile, workspace, &self.environment)?;
        let mut group = Group::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()))
            .map_err(|cause| Error::io("run", command.get_program().as_ref(), &cause))?;
        let (input, output) =
            group.child.stdin.take().zip(group.child.stdout.take()).ok_or_else(missing)?;
        self.session.launches += 1;
        let number = self.session.launches;
        let is_current =
            move |proxy: &Proxy| proxy.server.as_ref().is_some_and(|it| it.number == number);
        self.handle.listen(
            output,
            move |proxy, body| {
                if is_current(proxy) {
                    proxy.on_server_message(body);
                }
            },
            move |proxy, fault| {
                if is_current(proxy) {
                    proxy.lose_server(fault);
                }
            },
        );
        let mut readiness = Readiness::default();
        readiness.expects_status = self.profile.status_method().is_some();
        Ok(self.server.insert(Server {
            input: Outbox::new(input),
            readiness,
            pending_sync: PendingSync::default(),
            started: Instant::now(),
            is_initialized: false,
            is_replacement: self.session.has_begun,
            own_requests: HashMap::new(),
            last_id: 0,
            group,
            number,
            has_exited: None,
        }))
    }

    /// Starts a server in place of one that is gone.
    pub(super) fn replace_server(&mut self) -> Result<(), Error> {
        self.sync_with_disk();
        let params =
            self.session.start.as_ref().map(|(_, params)| params.clone()).unwrap_or_default();
        self.launch()?.ask("initialize", params, Purpose::Initialize);
        Ok(())
    }

    pub(super) fn note_initialized(&mut self, answer: &Message) {
        let Some(server) = &mut self.server else { return };
        if !answer.error.is_null() {
            return match server.is_replacement {
                true => self.lose_server(Some(format!(
                    "an error for `initialize`: {}",
                    answer.error["message"]
                ))),
                false => self.server = None,
            };
        }
        let result = &answer.whole()["result"];
        let encoding = result["capabilities"]["positionEncoding"]
            .as_str()
            .or(result["offsetEncoding"].as_str());
        self.documents.encoding = match encoding {
            Some("utf-8") => Encoding::Utf8,
            Some("utf-32") => Encoding::Chars,
            _ => Encoding::Utf16,
        };
        (server.is_initialized, self.session.has_begun) = (true, true);
        if server.is_replacement {
            server.input.send(&message::notification("initialized", json!({})));
            self.session.settings.iter().for_each(|setting| server.input.send(&setting.body));
            self.documents.replay().iter().for_each(|did_open| server.input.send(did_open));
        }
    }

    /// Ends a server that cannot load the project again by itself. The next request starts another.
    pub(super) fn restart(&mut self) {
        self.drop_server("the server was restarted for a change to the project", false);
    }

    /// The server has ended, or has sent `fault` in place of a message.
    pub(super) fn lose_server(&mut self, fault: Option<String>) {
        let Some(server) = &mut self.server else { return };
        let what = match (fault, server.group.child.try_wait()) {
            (Some(fault), _) => format!("was ended because it sent {fault}"),
            (None, Ok(Some(status))) => format!("stopped unexpectedly ({status})"),
            (None, _) => "stopped unexpectedly".into(),
        };
        let reason = format!("{} {what}", self.profile.program());
        let was_short = server.started.elapsed() < EARLY_EXIT;
        self.session.early_exits = if was_short { self.session.early_exits + 1 } else { 0 };
        self.drop_server(&reason, true);
        if self.session.has_begun && !self.session.is_shut_down && !self.session.is_leaving() {
            let at_once = self.session.early_exits < 2 && self.replace_server().is_ok();
            let next = if at_once {
                "it is being started again"
            } else {
                "the next request starts it again"
            };
            self.client.send(&message::warning(&format!("{reason}; {next}")));
        }
    }

    fn drop_server(&mut self, reason: &str, is_crash: bool) {
        let was_loading =
            self.server.take().is_some_and(|it| !it.is_initialized || !it.readiness.is_ready());
        self.documents.forget_proxy_opened();
        self.reset_client_state();
        let failure = || {
            Failure(
                REQUEST_FAILED,
                format!("{reason}; its own words are in the editor's log of stderr"),
            )
        };
        // Count a crash during loading against the queued requests, or the restarts would never
        // end.
        if is_crash && was_loading {
            let waiting = self.queue.iter_mut().filter(|it| it.message.is_request());
            waiting.for_each(|it| it.crashes += 1);
        }
        let mut unanswered: Vec<_> =
            self.pending.extract_if(|_, it| it.rename.is_none()).map(|(_, it)| it).collect();
        unanswered.sort_by_key(|it| std::cmp::Reverse(it.received));
        for mut request in unanswered {
            request.crashes += u32::from(is_crash);
            match &*request.message.method {
                "shutdown" => self.reply(&request, Ok(Value::Null)),
                _ if request.message.is_read_only() => self.retry(request, failure()),
                _ => self.reply(&request, Err(failure())),
            }
        }
        let crashed_twice = |it: &super::from_client::ClientMessage| it.crashes > 1;
        let (failed, rest) = std::mem::take(&mut self.queue).into_iter().partition(crashed_twice);
        self.queue = rest;
        failed.iter().for_each(|request| self.reply(request, Err(failure())));
    }

    pub(super) fn check_server(&mut self) {
        let Some(server) = &mut self.server else { return };
        server.own_requests.retain(|_, (_, sent)| sent.elapsed() < ANSWER_LIMIT);
        if server.is_replacement && !server.is_initialized && !server.has_own_requests() {
            return self.lose_server(Some("no answer to `initialize`".into()));
        }
        // A descendant can keep the output open.
        if server.group.child.try_wait().is_ok_and(|status| status.is_some())
            && server.has_exited.get_or_insert_with(Instant::now).elapsed() > GRACE / 4
        {
            self.lose_server(None);
        }
    }

    /// The exit status, once the session is over.
    pub(super) fn finish(&mut self) -> Option<ExitCode> {
        let is_quiet = self.queue.is_empty() && self.pending.is_empty() && self.client.is_empty();
        let awaits_exit = self.session.has_exited && self.server.is_some();
        if (!is_quiet || awaits_exit) && self.session.left?.elapsed() < 2 * GRACE {
            return None;
        }
        self.session.left?;
        self.server = None;
        self.renames = Default::default();
        Some(ExitCode::from(u8::from(!self.session.is_shut_down || self.session.is_broken)))
    }
}
