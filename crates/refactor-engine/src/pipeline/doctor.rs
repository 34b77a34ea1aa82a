use std::path::Path;

use refactor_lsp::Installation;
use refactor_process::{Budget, Environment};

use crate::api::report::{Report, Tool};
use crate::api::{Error, ErrorKind};
use crate::workspace::Settings;

/// What is installed, and how to get what is not.
pub fn doctor(root: &Path, environment: &Environment, budget: &Budget) -> Report {
    let settings = match Settings::load(root) {
        Ok(settings) => settings,
        Err(error) => return Report::new().with_error(error),
    };
    let found =
        |name: &str, found: String| Tool { name: name.into(), found: Some(found), remedy: None };
    let mut first_problem = None;
    let mut missing = |name: &str, cause: String, remedy: String| {
        let tool = Tool { name: name.into(), found: None, remedy: Some(remedy.clone()) };
        first_problem.get_or_insert(Error::new(ErrorKind::Server, cause, remedy));
        tool
    };
    let cargo = refactor_process::run(
        crate::languages::rust::tool("cargo", root, environment).arg("--version"),
        b"",
        budget,
    );
    let mut tools = vec![match cargo.ok().filter(|output| output.status.success()) {
        Some(output) => found("cargo", String::from_utf8_lossy(&output.stdout).trim().to_owned()),
        None => missing(
            "cargo",
            "cargo cannot be run".into(),
            "install Rust with rustup or your system's packages".into(),
        ),
    }];
    match Installation::find(&settings.rust_profile(), root, environment, budget) {
        Ok(server) => {
            tools.push(found(
                "rust-analyzer",
                format!("{} ({})", server.command.join(" "), server.version),
            ));
            tools.extend(
                server
                    .library_source
                    .map(|path| found("standard library source", path.display().to_string())),
            );
        }
        Err(error) => {
            tools.push(missing("rust-analyzer", error.to_string(), error.hint().to_string()))
        }
    }
    // Only Rust's tools are a requirement.
    for profile in settings.other_profiles() {
        let name = format!("{} server", profile.name);
        tools.push(match Installation::find(&profile, root, environment, budget) {
            Ok(server) => {
                found(&name, format!("{} ({})", server.command.join(" "), server.version))
            }
            Err(error) => Tool { name, found: None, remedy: Some(error.hint()) },
        });
    }
    let report = Report { tools: Some(tools), ..Report::new() };
    first_problem.into_iter().fold(report, Report::with_error)
}
