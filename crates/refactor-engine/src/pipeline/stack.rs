//! A thread with room for the parsers, which recurse.

use crate::api::{Error, ErrorKind, Result};

pub(crate) fn on_parser_stack<T: Send>(
    work: impl FnOnce() -> T + Send,
) -> Result<std::thread::Result<T>> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(refactor_syntax::STACK_BYTES);
        let thread = builder.spawn_scoped(scope, work).map_err(|cause| {
            let message = format!("could not start a thread: {cause}");
            Error::new(ErrorKind::Io, message, "raise the limit on virtual memory")
        })?;
        Ok(thread.join())
    })
}
