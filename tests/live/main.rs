//! Tests that run the real binary. Most are archives under `tests/fixtures`; see the README there.
//!
//! This program is also the scripted language server that some of them configure.

mod daemon;
mod hosts;
mod interruptions;
mod mcp;
mod processes;
mod project;
mod proxy;
mod real_hosts;
mod releases;
mod saves;
mod scenario;
mod scripted;
mod stdio;
mod tree;
mod work_trees;

use libtest_mimic::{Arguments, Trial};

/// The named functions of the calling module, as tests.
#[macro_export]
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$(libtest_mimic::Trial::test(
            concat!(module_path!(), "::", stringify!($test)).trim_start_matches("live::"),
            || {
                $test();
                Ok(())
            },
        )),*]
    };
}

fn main() -> std::process::ExitCode {
    let arguments: Vec<String> = std::env::args().collect();
    if arguments.get(1).is_some_and(|first| first == scripted::FLAG) {
        return scripted::main(&arguments[2..]);
    }
    if arguments.get(1).is_some_and(|first| first == proxy::PUPPET_FLAG) {
        return proxy::puppet(&arguments[2..]);
    }
    if arguments.get(1).is_some_and(|first| first == real_hosts::model::FLAG) {
        return real_hosts::model::main(&arguments[2..]);
    }
    let arguments = Arguments::from_args();
    let groups = [
        scenario::trials(&arguments),
        releases::trials(),
        saves::trials(),
        daemon::trials(),
        work_trees::trials(),
        hosts::trials(),
        real_hosts::trials(),
        interruptions::trials(),
        stdio::trials(),
        mcp::trials(),
        proxy::trials(),
    ];
    let trials: Vec<Trial> = groups.into_iter().flatten().collect();
    libtest_mimic::run(&arguments, trials).exit_code()
}
