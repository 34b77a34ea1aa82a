//! The rows that show that ten times the job costs about ten times as much.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::table::Table;
use super::timing::{in_turns, timed};
use super::tool::Tool;

const GROWTH: usize = 10;
/// Quadratic cost would give 100.
const BAR: f64 = 15.0;

/// Writes a project of this size, and returns the command's stdin.
type Prepare = fn(&Path, usize) -> Result<String>;

/// The measure, its unit, the usual size, and the command.
const JOBS: [(&str, &str, usize, &[&str], Prepare); 7] = [
    ("`batch` of moves", "files", 100, &["batch", "--verify", "syntax"], moves),
    ("moving a folder", "MB, binary", 6, &["batch", "--verify", "syntax"], binary_folder),
    ("`edit` of Rust", "functions", 1_000, &["edit", "a.rs"], rust_file),
    ("`edit` of JSON", "rows", 50_000, &["edit", "a.json"], json_file),
    ("`rename` in Python", "uses", 200, &["rename", "total", "amount"], python_uses),
    ("a checker's output", "kB", 1_000, &["write", "a.txt"], checker_output),
    ("refusing bad JSON over MCP", "kB", 1_000, &["mcp"], bad_message),
];

pub fn run(binary: &Path, scratch: &Path, samples: usize, table: &mut Table) -> Result<()> {
    for (index, (measure, unit, usual, arguments, prepare)) in JOBS.into_iter().enumerate() {
        let project = |size| -> Result<_> {
            let tool = Tool::new(binary, &scratch.join(format!("growth-{index}-{size}")));
            fs::create_dir(&tool.root)?;
            Ok((prepare(&tool.root, size)?, tool))
        };
        let (large, small) = (project(usual * GROWTH)?, project(usual)?);
        let arguments = [arguments, &["--dry-run"]].concat();
        let time = |(input, tool): &(String, Tool)| {
            timed(|| {
                ensure!(!tool.run(&arguments, input)?.is_empty(), "{measure} got no answer");
                Ok(())
            })
        };
        let [large, small] = in_turns(samples, |_| Ok([time(&large)?, time(&small)?]))?;
        let on = format!("{} against {usual} {unit}", usual * GROWTH);
        table.times(measure, &on, [&large, &small], Some(BAR));
    }
    Ok(())
}

fn block(old: &str, new: &str) -> String {
    format!("<<<<<<< OLD\n{old}\n=======\n{new}\n>>>>>>> NEW\n")
}

fn moves(root: &Path, files: usize) -> Result<String> {
    let mut steps = Vec::new();
    for name in (0..files).map(|it| format!("{it}.txt")) {
        fs::write(root.join(&name), "text\n")?;
        steps.push(json!({"op": "move_file", "path": name, "to": format!("moved/{name}")}));
    }
    Ok(Value::from(steps).to_string())
}

fn binary_folder(root: &Path, megabytes: usize) -> Result<String> {
    fs::create_dir(root.join("data"))?;
    let bytes: Vec<u8> = (0..=u8::MAX).cycle().take(1_000_000).collect();
    (0..megabytes).try_for_each(|it| fs::write(root.join(format!("data/{it}.bin")), &bytes))?;
    Ok(json!([{"op": "move_file", "path": "data", "to": "assets"}]).to_string())
}

fn rust_file(root: &Path, functions: usize) -> Result<String> {
    let function = |it| format!("pub fn step{it}() -> u32 {{\n    {it}\n}}\n\n");
    fs::write(root.join("a.rs"), (0..functions).map(function).collect::<String>())?;
    Ok(block("step0()", "first()"))
}

fn json_file(root: &Path, rows: usize) -> Result<String> {
    let data = json!({"rows": vec![[1, 2]; rows], "state": "draft"});
    fs::write(root.join("a.json"), data.to_string())?;
    Ok(block("draft", "final"))
}

fn python_uses(root: &Path, uses: usize) -> Result<String> {
    let calls = "print(total())\n".repeat(uses);
    fs::write(root.join("a.py"), format!("def total() -> int:\n    return 1\n\n\n{calls}"))?;
    Ok(String::new())
}

fn checker_output(root: &Path, kilobytes: usize) -> Result<String> {
    let command = json!(["head", "-c", (kilobytes * 1000).to_string(), "/dev/zero"]);
    fs::write(root.join("refactor.toml"), format!("checkers.'*.txt' = {command}\n"))?;
    Ok("text\n".into())
}

fn bad_message(_: &Path, kilobytes: usize) -> Result<String> {
    Ok(format!("{{\"id\":1,\"params\":\"{}\n", "a".repeat(kilobytes * 1000)))
}
