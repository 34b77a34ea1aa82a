//! The row for `edit`, which needs no server.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::table::Table;
use super::timing::{in_turns, timed};
use super::tool::Tool;
use crate::crates::output_of;

pub const BYTES: usize = 41_000;
const GROWTH: usize = 10;

pub fn run(binary: &Path, scratch: &Path, samples: usize, table: &mut Table) -> Result<()> {
    let tool = Tool::new(binary, &scratch.join("python"));
    fs::create_dir(&tool.root)?;
    let program = |name: &str, arguments: &[&str]| {
        output_of(Command::new(name).args(arguments).current_dir(&tool.root))
    };
    program("git", &["init", "--quiet"])?;
    for (file, bytes) in [("small.py", BYTES), ("sed.py", BYTES), ("large.py", BYTES * GROWTH)] {
        fs::write(tool.root.join(file), python(bytes))?;
    }
    let [small, sed, large] = in_turns(samples * 5, |round| {
        let (old, new) = (format!("LIMIT = {round}$"), format!("LIMIT = {}", round + 1));
        let block = format!("<<<<<<< OLD\nLIMIT = {round}\n=======\n{new}\n>>>>>>> NEW\n");
        let sed = || {
            program("sed", &["-i", &format!("s/{old}/{new}/"), "sed.py"])?;
            program("sync", &["sed.py"])
        };
        let edit = |file| timed(|| tool.run(&["edit", file], &block));
        Ok([edit("small.py")?, timed(sed)?, edit("large.py")?])
    })?;
    table.times("`edit`", "41 kB of Python", [&small, &sed], Some(3.0));
    table.times("`edit`", "410 kB against 41 kB", [&large, &small], Some(GROWTH as f64));
    Ok(())
}

pub fn python(bytes: usize) -> String {
    let mut text = "import math\n\nLIMIT = 0\n".to_owned();
    while text.len() < bytes {
        let number = text.len();
        text += &format!(
            r#"

class Route{number}:
    """The stops of one round."""

    def __init__(self, stops, speed=1.5):
        self.stops = [stop for stop in stops if stop["open"]]
        self.speed = speed

    def length(self):
        total = 0.0
        for here, there in zip(self.stops, self.stops[1:]):
            total += math.hypot(there["x"] - here["x"], there["y"] - here["y"])
            if total > LIMIT:
                raise ValueError(f"too long: {{total:.1f}}")
        return total
"#
        );
    }
    text
}
