//! `doctor`: what is installed, and how to get what is not.

use std::path::Path;

use refactor_disk::Store;
use refactor_process::{Budget, Environment};

use crate::api::report::Report;
use crate::api::{Error, ErrorKind};
use crate::languages::REGISTRY;
use crate::workspace::Settings;

pub fn doctor(root: &Path, home: &Path, environment: &Environment, budget: &Budget) -> Report {
    let settings = match Settings::load(root, &Store::new(home, root)) {
        Ok(settings) => settings,
        Err(error) => return Report::new().with_error(error),
    };
    let (mut tools, mut first_problem) = (Vec::new(), None);
    for language in (REGISTRY.languages)(&settings) {
        for (tool, problem) in language.tools(root, environment, budget) {
            if let Some(cause) = problem.filter(|_| language.is_required()) {
                first_problem.get_or_insert(Error::new(
                    ErrorKind::Server,
                    cause,
                    tool.remedy.clone().unwrap_or_default(),
                ));
            }
            tools.push(tool);
        }
    }
    let warnings = Vec::from_iter(settings.untrusted_warning());
    let report = Report { tools: Some(tools), warnings, ..Report::new() };
    first_problem.into_iter().fold(report, Report::with_error)
}
