//! The rows that show that the memory of the parse gate grows no faster than the file.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::edit::python;
use super::table::Table;

const GROWTH: usize = 10;
const USUAL_BYTES: usize = 200_000;

/// A valid file of about this many bytes.
type Text = fn(usize) -> String;

const FILES: [(&str, Text); 4] = [
    ("a.rs", |bytes| "pub fn step() -> u32 {\n    1\n}\n\n".repeat(bytes / 32)),
    ("a.py", python),
    ("a.go", |bytes| "package a\n".to_owned() + &"func _() { _ = 1 + 2 }\n".repeat(bytes / 23)),
    ("a.json", |bytes| json!(vec![[1, 2]; bytes / 6]).to_string()),
];

pub fn run(binary: &Path, scratch: &Path, table: &mut Table) -> Result<()> {
    let root = scratch.join("gate-memory");
    fs::create_dir(&root)?;
    for (name, text) in FILES {
        let peak = |bytes| peak_of_write(binary, &root, name, &text(bytes));
        let (large, small) = (peak(USUAL_BYTES * GROWTH)?, peak(USUAL_BYTES)?);
        let on = format!("{} against {} kB", USUAL_BYTES * GROWTH / 1000, USUAL_BYTES / 1000);
        let sides = [large, small].map(|it| format!("{it:.0} MB"));
        let measure = format!("peak memory of `write {name}`");
        table.line(&measure, &on, sides, large / small, Some(GROWTH as f64));
    }
    Ok(())
}

/// In megabytes. Over MCP the process outlives the request, so that the kernel can still be asked.
fn peak_of_write(binary: &Path, root: &Path, name: &str, text: &str) -> Result<f64> {
    let mut command = Command::new(binary);
    command.args(["mcp", "--dry-run"]).env("REFACTOR_HOME", root.with_extension("home"));
    let mut server =
        command.current_dir(root).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) =
        server.stdin.take().zip(server.stdout.take()).context("it has no pipes")?;
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let call = json!({"name": "write", "arguments": {"path": name, "text": text}, "_meta": meta});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call});
    input.write_all(format!("{request}\n").as_bytes())?;
    let reply = BufReader::new(output).lines().next().context("it gave no reply")??;
    let status = fs::read_to_string(format!("/proc/{}/status", server.id()));
    drop(input);
    server.wait()?;
    let result = &serde_json::from_str::<Value>(&reply)?["result"];
    ensure!(result["isError"] == false, "{name} was refused: {reply:.300}");
    let status = status.context("this row needs Linux")?;
    let peak = status.lines().find_map(|it| it.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(peak.context("the peak is not given")?.trim().parse::<f64>()? * 1024.0 / 1e6)
}
