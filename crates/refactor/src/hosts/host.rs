//! The hosts, and what each calls its events and tools.

use clap::ValueEnum;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Host {
    ClaudeCode,
    Codex,
    Gemini,
    Cursor,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    BeforeTool,
    AfterTool,
    Stop,
}

impl Host {
    pub fn name(self) -> String {
        self.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default()
    }

    pub fn events(self) -> &'static [(&'static str, Moment)] {
        use Moment::{AfterTool, BeforeTool, Stop};
        match self {
            Self::ClaudeCode => &[
                ("PreToolUse", BeforeTool),
                ("PostToolUse", AfterTool),
                ("PostToolUseFailure", AfterTool),
                ("Stop", Stop),
            ],
            Self::Codex => {
                &[("PreToolUse", BeforeTool), ("PostToolUse", AfterTool), ("Stop", Stop)]
            }
            Self::Gemini => {
                &[("BeforeTool", BeforeTool), ("AfterTool", AfterTool), ("AfterAgent", Stop)]
            }
            Self::Cursor => &[
                ("preToolUse", BeforeTool),
                ("postToolUse", AfterTool),
                ("postToolUseFailure", AfterTool),
                ("stop", Stop),
            ],
        }
    }

    /// Its tools that can change files, as a hook's matcher.
    pub fn matcher(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Edit|MultiEdit|Write|Bash",
            Self::Codex => "apply_patch|Bash",
            Self::Gemini => "^(replace|write_file|run_shell_command)$",
            Self::Cursor => "Write|Delete|Shell",
        }
    }
}
