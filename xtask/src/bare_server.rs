//! A minimal language client: what the server gives with nothing in between.
//!
//! Columns count characters, or UTF-16 units where a server offers no other.
//! It shares no code with `refactor`, so the two can be compared.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const SILENCE_LIMIT: Duration = Duration::from_secs(600);
const CONTENT_MODIFIED: i64 = -32801;
const ATTEMPTS: usize = 5;

pub enum Answer {
    Result(Value),
    Error(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Rust,
    Python,
    TypeScript,
    Go,
}

impl Language {
    pub fn id(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::TypeScript => "typescript",
            Self::Go => "go",
        }
    }
}

/// Those of `refactor`'s settings that change what a query costs.
fn rust_settings() -> Value {
    json!({
        "diagnostics": {"experimental": {"enable": true}},
        "cargo": {"cfgs": ["debug_assertions"], "features": "all"},
    })
}

pub struct BareServer {
    process: Child,
    input: ChildStdin,
    messages: Receiver<Value>,
    last_id: u64,
    quiescent: bool,
}

impl BareServer {
    /// Returns once the workspace is loaded. Build scripts and macros are built in `target`.
    pub fn start(root: &Path, target: &Path) -> Result<Self> {
        Self::start_with(Language::Rust, Command::new("rust-analyzer"), root, target, json!({}))
    }

    /// With every feature on, as `refactor` has.
    pub fn start_like_refactor(program: Command, root: &Path, target: &Path) -> Result<Self> {
        Self::start_with(Language::Rust, program, root, target, rust_settings())
    }

    pub fn start_for(language: Language, root: &Path, target: &Path) -> Result<Self> {
        let (words, settings): (&[_], _) = match language {
            Language::Rust => (&["rust-analyzer"], rust_settings()),
            Language::Python => (&["ty", "server"], json!({})),
            Language::TypeScript => (
                &["typescript-language-server", "--stdio"],
                json!({"disableAutomaticTypingAcquisition": true, "tsserver": {"useSyntaxServer": "never"}}),
            ),
            Language::Go => (&["gopls"], json!({"pullDiagnostics": true})),
        };
        // `servers::ensure` installs there, which a new machine's PATH lacks.
        let local = std::env::home_dir().map(|it| it.join(".local/bin"));
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut program = Command::new(words[0]);
        program.args(&words[1..]);
        program.env("PATH", std::env::join_paths(std::env::split_paths(&path).chain(local))?);
        Self::start_with(language, program, root, target, settings)
    }

    fn start_with(
        language: Language,
        mut program: Command,
        root: &Path,
        target: &Path,
        settings: Value,
    ) -> Result<Self> {
        let mut process = program
            .current_dir(root)
            .env("RUST_SRC_PATH", standard_library()?)
            .env("CARGO_TARGET_DIR", target)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .context("could not start the server; run `cargo xtask setup`")?;
        let input = process.stdin.take().context("the server has no input")?;
        let mut output = BufReader::new(process.stdout.take().context("the server has no output")?);
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut output)).try_for_each(|it| sender.send(it))
        });
        let mut server =
            Self { process, input, messages, last_id: 0, quiescent: language != Language::Rust };
        server.initialize(language, root, settings)?;
        server.wait_until_quiescent()?;
        Ok(server)
    }

    pub fn request(&mut self, method: &str, params: &Value) -> Result<Answer> {
        let mut response = Value::Null;
        for _ in 0..ATTEMPTS {
            self.wait_until_quiescent()?;
            response = self.exchange(method, params)?;
            if response["error"]["code"] != CONTENT_MODIFIED {
                break;
            }
        }
        Ok(match response["error"]["message"].as_str() {
            Some(message) => Answer::Error(message.to_owned()),
            None => Answer::Result(response["result"].clone()),
        })
    }

    /// Sends all the requests at once, and waits until each has succeeded.
    pub fn request_all(&mut self, method: &str, each: &[Value]) -> Result<()> {
        for params in each {
            self.send_request(method, params)?;
        }
        for _ in each {
            let response = self.response()?;
            ensure!(response["error"].is_null(), "{method} failed: {}", response["error"]);
        }
        Ok(())
    }

    pub fn notify(&mut self, method: &str, params: &Value) -> Result<()> {
        self.send(&json!({"jsonrpc": "2.0", "method": method, "params": params}))
    }

    fn initialize(&mut self, language: Language, root: &Path, mut settings: Value) -> Result<()> {
        if language == Language::Rust {
            (settings["checkOnSave"], settings["cachePriming"]) =
                (false.into(), json!({"enable": false}));
        }
        let edits = json!({"documentChanges": true, "resourceOperations": ["create", "rename"]});
        let params = json!({
            "processId": std::process::id(),
            "rootUri": uri_of(root),
            "workspaceFolders": [{"uri": uri_of(root), "name": "root"}],
            "capabilities": {
                "general": {"positionEncodings": ["utf-32"]},
                // With these it neither watches files nor computes diagnostics unasked.
                "workspace": {
                    "workspaceEdit": edits,
                    "didChangeWatchedFiles": {"dynamicRegistration": true},
                },
                "textDocument": {"diagnostic": {}},
                "experimental": {"serverStatusNotification": true},
            },
            "initializationOptions": settings,
        });
        let response = self.exchange("initialize", &params)?;
        let encoding = &response["result"]["capabilities"]["positionEncoding"];
        ensure!(
            encoding == "utf-32" || language != Language::Rust,
            "rust-analyzer would not count columns in characters"
        );
        self.notify("initialized", &json!({}))
    }

    fn wait_until_quiescent(&mut self) -> Result<()> {
        while !self.quiescent {
            self.receive()?;
        }
        Ok(())
    }

    fn exchange(&mut self, method: &str, params: &Value) -> Result<Value> {
        self.send_request(method, params)?;
        self.response()
    }

    fn send_request(&mut self, method: &str, params: &Value) -> Result<()> {
        self.last_id += 1;
        self.send(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        )
    }

    fn response(&mut self) -> Result<Value> {
        loop {
            let message = self.receive()?;
            if message["method"].is_null() {
                return Ok(message);
            }
        }
    }

    fn receive(&mut self) -> Result<Value> {
        let message = self.messages.recv_timeout(SILENCE_LIMIT);
        let message = message.context("the server ended or fell silent")?;
        if message["method"] == "experimental/serverStatus" {
            self.quiescent = message["params"]["quiescent"] == true;
        } else if message["method"].is_string() && !message["id"].is_null() {
            self.send(&json!({"jsonrpc": "2.0", "id": message["id"], "result": null}))?;
        }
        Ok(message)
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        let body = message.to_string();
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.input.write_all(frame.as_bytes()).context("the server stopped reading")
    }
}

impl Drop for BareServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let headers = output.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = headers.filter_map(|it| it.strip_prefix("Content-Length: ")?.parse().ok()).last();
    let mut body = vec![0; length?];
    output.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}

/// Without it the server would run `rustup component add` unasked.
fn standard_library() -> Result<PathBuf> {
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output()?;
    let sysroot = PathBuf::from(String::from_utf8_lossy(&sysroot.stdout).trim());
    let path = std::env::var_os("PATH").unwrap_or_default();
    let prefixes = std::env::split_paths(&path).filter_map(|it| Some(it.parent()?.to_owned()));
    let installed = [sysroot].into_iter().chain(prefixes);
    let installed = installed.map(|prefix| prefix.join("lib/rustlib/src/rust/library"));
    let named = std::env::var_os("RUST_SRC_PATH").map(PathBuf::from);
    named
        .into_iter()
        .chain(installed)
        .find(|library| library.join("core/src/lib.rs").is_file())
        .context("the standard library's source is missing; run `cargo xtask setup`")
}

pub fn uri_of(path: &Path) -> String {
    let escape = |byte: &u8| match byte {
        b'/' | b'.' | b'-' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            char::from(*byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    format!("file://{}", path.as_os_str().as_encoded_bytes().iter().map(escape).collect::<String>())
}

pub fn path_of(uri: &str) -> Option<PathBuf> {
    let mut pieces = uri.strip_prefix("file://")?.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok().map(PathBuf::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_survives_being_a_uri() {
        let path = Path::new("/a b/é%/lib.rs");
        assert_eq!(path_of(&uri_of(path)).as_deref(), Some(path));
    }
}
