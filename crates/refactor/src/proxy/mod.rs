//! `refactor lsp`: stands between an editor and its language server. `docs/commands.md` has the rules.
//!
//! All state is in one [`Proxy`]. The thread that reads a message handles it, under the lock, so a
//! message that needs nothing is passed on with no further switch of threads.

mod arguments;
mod disk_sync;
mod documents;
mod edit_check;
mod from_client;
mod from_server;
mod lifecycle;
mod message;
mod outbox;
mod preopen;
mod readiness;
mod rename;
mod rename_edit;
mod roots;

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use refactor_engine::request::Options;
use refactor_engine::{Error, ErrorKind};
use refactor_lsp::Profile;
use refactor_lsp::relay::read_frame;
use refactor_process::Environment;
use serde_json::Value;

pub use self::arguments::{Arguments, with_implied_command};
use self::documents::Documents;
use self::from_client::ClientMessage;
use self::from_server::ClientState;
use self::lifecycle::{Server, SessionState};
use self::outbox::Outbox;
use self::rename::Renames;
use self::roots::Roots;
use crate::{outcome, terminal};

/// How often the clock is looked at while something waits, and while nothing does.
const BUSY_TICK: Duration = Duration::from_millis(5);
const IDLE_TICK: Duration = Duration::from_secs(1);

struct Proxy {
    handle: ProxyHandle,
    arguments: Arguments,
    options: Options,
    folder: PathBuf,
    environment: Environment,
    profile: Profile,
    client: Outbox,
    /// What the client said of itself in `initialize`.
    capabilities: Value,
    server: Option<Server>,
    session: SessionState,
    roots: Roots,
    documents: Documents,
    /// What the client has sent and the server has not been given, in order.
    queue: VecDeque<ClientMessage>,
    /// The requests that the server or a rename is working on, by their ids.
    pending: HashMap<Value, ClientMessage>,
    client_state: ClientState,
    renames: Renames,
}

/// How other threads reach the proxy.
#[derive(Clone)]
struct ProxyHandle {
    proxy: Weak<Mutex<Proxy>>,
    clock: Thread,
}

impl ProxyHandle {
    fn with(&self, event: impl FnOnce(&mut Proxy)) {
        let Some(proxy) = self.proxy.upgrade() else { return };
        let Ok(mut proxy) = proxy.lock() else { return };
        event(&mut proxy);
        proxy.advance();
        if proxy.is_waiting() {
            self.clock.unpark();
        }
    }

    /// Hands over each frame of `input`, and then its end, with the fault if it is malformed.
    fn listen(
        &self,
        input: impl io::Read + Send + 'static,
        frame: impl Fn(&mut Proxy, Vec<u8>) + Send + 'static,
        end: impl FnOnce(&mut Proxy, Option<String>) + Send + 'static,
    ) {
        let (handle, mut input) = (self.clone(), BufReader::with_capacity(64 << 10, input));
        thread::spawn(move || {
            let fault = loop {
                match read_frame(&mut input) {
                    Ok(Some(body)) => handle.with(|proxy| frame(proxy, body)),
                    Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                        break Some(error.to_string());
                    }
                    Ok(None) | Err(_) => break None,
                }
            };
            handle.with(|proxy| end(proxy, fault));
        });
    }
}

pub fn main(
    arguments: Arguments,
    options: Options,
    folder: PathBuf,
    mut environment: Environment,
) -> ExitCode {
    let served = arguments::prevent_nesting(&mut environment).and_then(|()| {
        match arguments.answer_query(&folder, &environment)? {
            Some(status) => Ok(status),
            None => serve(arguments, options, folder, environment),
        }
    });
    served.unwrap_or_else(|error| terminal::show(&outcome::failed(error), false))
}

fn serve(
    arguments: Arguments,
    options: Options,
    folder: PathBuf,
    environment: Environment,
) -> Result<ExitCode, Error> {
    let stdout = io::stdout().as_fd().try_clone_to_owned();
    let client =
        Outbox::new(stdout.map_err(|cause| Error::io("write to", "stdout".as_ref(), &cause))?);
    let shared = Arc::new_cyclic(|proxy| {
        Mutex::new(Proxy {
            handle: ProxyHandle { proxy: proxy.clone(), clock: thread::current() },
            arguments,
            options,
            folder,
            environment,
            // `initialize` names the root, whose settings give the real one.
            profile: Profile::rust(),
            client,
            capabilities: Value::Null,
            server: None,
            session: SessionState::default(),
            roots: Roots::default(),
            documents: Documents::default(),
            queue: VecDeque::new(),
            pending: HashMap::new(),
            client_state: ClientState::default(),
            renames: Renames::default(),
        })
    });
    let handle = ProxyHandle { proxy: Arc::downgrade(&shared), clock: thread::current() };
    handle.listen(io::stdin(), Proxy::on_client_message, Proxy::on_client_closed);
    loop {
        let mut proxy = shared.lock().map_err(|_| {
            Error::new(ErrorKind::Server, "refactor hit a bug of its own", "please report it")
        })?;
        proxy.check_server();
        proxy.release_idle();
        proxy.advance();
        if let Some(status) = proxy.finish() {
            return Ok(status);
        }
        let pause = if proxy.is_waiting() { BUSY_TICK } else { IDLE_TICK };
        drop(proxy);
        thread::park_timeout(pause);
    }
}

impl Proxy {
    fn is_waiting(&self) -> bool {
        !self.queue.is_empty() || self.session.is_leaving()
    }

    fn client_has(&self, capability: &str) -> bool {
        self.capabilities.pointer(capability).is_some_and(|it| *it == true)
    }

    /// Dropped if there is no server. The next one is sent the current state anyway.
    fn tell_server(&self, body: &[u8]) {
        if let Some(server) = &self.server {
            server.input.send(body);
        }
    }
}
