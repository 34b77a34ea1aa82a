//! One connection to a daemon. It blocks, but never past the budget that it is given.

use std::io::{self, BufRead, BufReader, ErrorKind as IoKind, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use refactor_engine::Error;
use refactor_engine::report::Report;
use refactor_process::{Budget, Stopped};
use rustix::process::{Pid, Signal, kill_process};
use socket2::{Domain, SockAddr, Socket, Type};

use crate::daemon::address::Address;
use crate::daemon::protocol::{ToClient, ToDaemon, encode};

/// How long a killed process may take to close its files.
const KILL_LIMIT: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub enum ConnectionError {
    /// The daemon hung up, or said something that no daemon says.
    Closed,
    Stopped(Stopped),
}

impl From<Stopped> for ConnectionError {
    fn from(stopped: Stopped) -> Self {
        Self::Stopped(stopped)
    }
}

pub struct Connection {
    stream: BufReader<UnixStream>,
    /// The part of a line that has arrived so far.
    line: Vec<u8>,
    closed: bool,
}

impl Connection {
    /// `None` if nothing accepts connections there.
    pub fn open(address: &Address) -> Result<Option<Self>, Error> {
        let connect = || -> io::Result<Socket> {
            let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
            socket.set_read_timeout(Some(Budget::TICK))?;
            // This also bounds `connect` when the backlog is full.
            socket.set_write_timeout(Some(Budget::TICK))?;
            socket.connect(&SockAddr::unix(&address.socket)?)?;
            Ok(socket)
        };
        match connect() {
            Ok(socket) => {
                let stream = BufReader::new(socket.into());
                Ok(Some(Self { stream, line: Vec::new(), closed: false }))
            }
            Err(cause) if nobody_listens(&cause) || is_retryable(&cause) => Ok(None),
            Err(cause) => Err(Error::io("connect to", &address.socket, &cause)),
        }
    }

    /// Waits for `Ready`, after which the daemon must send a report.
    pub fn await_ready(&mut self, budget: &Budget) -> Result<(), ConnectionError> {
        match self.receive(budget)? {
            ToClient::Ready => Ok(()),
            _ => Err(ConnectionError::Closed),
        }
    }

    /// Passes progress on to `budget` until the report arrives.
    pub fn report(&mut self, budget: &Budget) -> Result<Report, ConnectionError> {
        loop {
            match self.receive(budget)? {
                ToClient::Done(report) => return Ok(*report),
                ToClient::Progress(message) => budget.progress(&message),
                ToClient::Ready => return Err(ConnectionError::Closed),
            }
        }
    }

    pub fn send(&mut self, message: &ToDaemon, budget: &Budget) -> Result<(), ConnectionError> {
        self.send_line(&encode(message).map_err(|_| ConnectionError::Closed)?, budget)
    }

    pub fn send_line(&mut self, mut line: &[u8], budget: &Budget) -> Result<(), ConnectionError> {
        while !line.is_empty() {
            budget.check()?;
            match self.stream.get_mut().write(line) {
                Ok(count) => line = &line[count..],
                Err(cause) if is_retryable(&cause) => {}
                Err(_) => return Err(ConnectionError::Closed),
            }
        }
        Ok(())
    }

    pub fn wait_for_close(&mut self, budget: &Budget) -> Result<(), Stopped> {
        while !self.closed {
            if let Err(ConnectionError::Stopped(stopped)) = self.receive(budget) {
                return Err(stopped);
            }
        }
        Ok(())
    }

    /// Kills the daemon unless it has hung up, and waits until it has.
    pub fn kill_daemon(&mut self) -> io::Result<()> {
        if !self.closed {
            let _ = kill_process(self.peer()?, Signal::KILL);
        }
        let closed = self.wait_for_close(&Budget::new(KILL_LIMIT));
        closed.map_err(|_| io::Error::other("the daemon could not be killed"))
    }

    /// From the kernel, so it holds for a daemon that never spoke, and across pid namespaces.
    pub fn peer(&self) -> io::Result<Pid> {
        // Tokio has the portable form of this question. The copy shares the blocking mode.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let _inside = runtime.enter();
        let stream = self.stream.get_ref();
        stream.set_nonblocking(true)?;
        let copy = stream.try_clone().and_then(tokio::net::UnixStream::from_std);
        stream.set_nonblocking(false)?;
        let pid = copy?.peer_cred()?.pid().filter(|pid| *pid > 0).and_then(Pid::from_raw);
        pid.ok_or_else(|| io::Error::other("the daemon's process is not visible from here"))
    }

    fn receive(&mut self, budget: &Budget) -> Result<ToClient, ConnectionError> {
        loop {
            budget.check()?;
            match self.stream.read_until(b'\n', &mut self.line) {
                Ok(_) if self.line.ends_with(b"\n") => {
                    let line = std::mem::take(&mut self.line);
                    return serde_json::from_slice(&line).map_err(|_| ConnectionError::Closed);
                }
                Err(cause) if is_retryable(&cause) => {}
                _ => {
                    self.closed = true;
                    return Err(ConnectionError::Closed);
                }
            }
        }
    }
}

fn nobody_listens(cause: &io::Error) -> bool {
    matches!(cause.kind(), IoKind::NotFound | IoKind::ConnectionRefused | IoKind::ConnectionReset)
}

fn is_retryable(cause: &io::Error) -> bool {
    matches!(cause.kind(), IoKind::WouldBlock | IoKind::TimedOut | IoKind::Interrupted)
}
