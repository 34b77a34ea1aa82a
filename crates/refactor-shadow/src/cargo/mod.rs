//! Running cargo in the copy, and reading its answers.

mod arguments;
mod cfgs;
mod config;
mod coverage;
mod dep_info;
mod diagnostics;
mod doc_tests;
mod failure;
mod findings;
mod gaps;
mod messages;
mod run;
mod runner;
mod seed;
mod selection;
mod test_runs;
mod workspace;

pub use config::Config;
pub use failure::report as report_failure;
pub use findings::Findings;
pub use run::check_workspace;
pub use runner::Runner;
use selection::Selection;
pub use test_runs::run as run_tests;
pub use workspace::Workspace;
