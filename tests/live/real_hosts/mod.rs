//! The real Codex and Gemini CLI after `setup`, each with a cleared environment, an empty home folder
//! and a scripted model. `cargo xtask test --all-servers` installs them.

pub mod model;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use self::model::ADDRESS;
use crate::processes::Running;
use crate::project::{Project, binary};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let all = crate::trials![codex_is_guarded, gemini_is_guarded];
    all.into_iter().map(|it| it.with_ignored_flag(true)).collect()
}

const BREAK: [&str; 2] = ["def weigh(a):", "def weigh(a)"];
const STRAND: &str = "sed -i s/ship/send/ a.py";

fn rename() -> Value {
    json!({"symbol": "weigh", "new_name": "estimate"})
}

fn codex_is_guarded() {
    let host = Host::set_up("codex", ".codex/hooks.json");
    // What a user who trusts the project, and lets the server write unasked, has in their settings.
    let settings = format!(
        "model = 'gpt-5.5'\nmodel_provider = 'scripted'\n\
         model_providers.scripted = {{ name = 'scripted', base_url = 'http://{ADDRESS}/v1' }}\n\
         projects.{}.trust_level = 'trusted'\n\
         mcp_servers.refactor = {{ command = 'refactor', default_tools_approval_mode = 'approve' }}\n",
        json!(host.project.root)
    );
    host.write_setting(".codex/config.toml", &settings);
    // As for a server that was registered by hand, whose replies must not reach the model as JSON.
    host.edit_setting(".codex/config.toml", "\"--text-only\", ", "");
    let [old, new] = BREAK;
    let patch =
        format!("*** Begin Patch\n*** Update File: a.py\n@@\n-{old}\n+{new}\n*** End Patch\n");
    let items = [
        json!({"type": "custom_tool_call", "call_id": "1", "name": "apply_patch", "input": patch}),
        json!({"type": "function_call", "call_id": "2", "namespace": "mcp__refactor", "name": "rename",
               "arguments": rename().to_string()}),
        json!({"type": "function_call", "call_id": "3", "name": "exec_command",
               "arguments": json!({"cmd": STRAND}).to_string()}),
        json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}),
    ];
    let replies = items.map(|item| {
        let event = |kind| json!({"type": kind, "response": {"id": "r"}, "item": item});
        ["response.created", "response.output_item.done", "response.completed"].map(event)
    });
    // Only its interactive screen can trust hooks, and these are the ones that `setup` has just written.
    let trust = "--dangerously-bypass-hook-trust";
    host.run(&["codex", "exec", trust, "--sandbox", "workspace-write", "go"], &[], json!(replies));
}

fn gemini_is_guarded() {
    let host = Host::set_up("gemini", ".gemini/settings.json");
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
    });
    host.write_setting(".gemini/settings.json", &settings.to_string());
    let trusted = json!({host.project.root.to_str().unwrap(): "TRUST_FOLDER"});
    host.write_setting(".gemini/trustedFolders.json", &trusted.to_string());
    let call = |name, arguments| json!({"functionCall": {"name": name, "args": arguments}});
    let [old, new] = BREAK;
    let edit =
        json!({"file_path": "a.py", "instruction": "x", "old_string": old, "new_string": new});
    let parts = [
        call("replace", edit),
        call("mcp_refactor_rename", rename()),
        call("run_shell_command", json!({"command": STRAND})),
        json!({"text": "done"}),
    ];
    let replies = parts.map(|part| {
        let content = json!({"role": "model", "parts": [part]});
        [json!({"candidates": [{"content": content, "finishReason": "STOP"}]})]
    });
    let url = format!("http://{ADDRESS}");
    host.run(
        &["gemini", "--model", "gemini-2.5-pro", "--approval-mode", "yolo", "--prompt", "go"],
        &[("GEMINI_API_KEY", "scripted"), ("GOOGLE_GEMINI_BASE_URL", &url)],
        json!(replies),
    );
}

struct Host {
    project: Project,
    home: PathBuf,
    programs: PathBuf,
}

impl Host {
    fn set_up(name: &str, hooks: &str) -> Self {
        let project = Project::empty("project");
        project.write("a.py", "def weigh(a):\n    return a\n\n\ndef ship():\n    pass\n");
        project.write("b.py", "from a import ship, weigh\n\nweigh(ship())\n");
        project.run(&["setup", name]).exited(0);
        let (home, programs) = (project.aside("user"), project.aside("bin"));
        fs::create_dir(&home).and(fs::create_dir(&programs)).unwrap();
        for program in [binary().into(), installed(name), installed("node"), installed("ty")] {
            let link = programs.join(program.file_name().unwrap());
            std::os::unix::fs::symlink(program, link).unwrap();
        }
        let host = Self { project, home, programs };
        // A busy machine must not silence the hooks.
        host.edit_setting(hooks, &format!("hook {name}"), &format!("hook {name} --timeout 19"));
        host
    }

    fn write_setting(&self, name: &str, text: &str) {
        self.project.write(self.home.join(name).to_str().unwrap(), text);
    }

    fn edit_setting(&self, name: &str, old: &str, new: &str) {
        self.project.write(name, self.read(name).replace(old, new));
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.project.path(name)).unwrap()
    }

    fn run(&self, words: &[&str], variables: &[(&str, &str)], replies: Value) {
        let mut command: Command = self.project.command(installed("unshare"));
        command.args(["--net", "--map-root-user"]).arg(std::env::current_exe().unwrap());
        command.arg(model::FLAG).args(words).env_clear().envs(variables.iter().copied());
        let path = format!("{}:/usr/bin:/bin:/usr/sbin:/sbin", self.programs.display());
        command.env("HOME", &self.home).env("PATH", path);
        let finished = Running::start(&mut command, replies.to_string().as_bytes()).finish();
        let finished = finished.exited(0);
        for told in [
            "refactor denied this edit (syntax)",
            ": rename `weigh` to `estimate`\\n",
            "these errors are new:\\n  b.py:1",
            "left these errors:\\n  b.py:1",
        ] {
            assert!(
                finished.stdout.contains(told),
                "the model was not told {told:?}: {}",
                finished.stderr
            );
        }
        assert_eq!(
            self.read("a.py"),
            "def estimate(a):\n    return a\n\n\ndef send():\n    pass\n"
        );
        assert_eq!(self.read("b.py"), "from a import ship, estimate\n\nestimate(ship())\n");
    }
}

fn installed(program: &str) -> PathBuf {
    let hosts = std::env::home_dir().unwrap().join(".local/share/refactor-servers/hosts/bin");
    let path = std::env::var_os("PATH").unwrap();
    let folders = [hosts].into_iter().chain(std::env::split_paths(&path));
    let found = folders.map(|it| it.join(program)).find(|it| Path::is_file(it));
    found.unwrap_or_else(|| panic!("{program} is missing; run `cargo xtask test --all-servers`"))
}
