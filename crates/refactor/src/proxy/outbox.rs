//! Writes frames in order, and never waits for a reader, which may itself be waiting to write.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Sender, channel};

use refactor_lsp::relay::encode_frame;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// `PIPE_BUF`: what a pipe that reports room takes without blocking.
const PIPE_BUF: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

pub struct Outbox {
    file: Arc<File>,
    /// What did not fit at once goes to a thread.
    overflow: Sender<Vec<u8>>,
    backlog: Arc<AtomicUsize>,
}

impl Outbox {
    pub fn new(output: impl Into<OwnedFd>) -> Self {
        let (overflow, frames) = channel::<Vec<u8>>();
        let outbox =
            Self { file: Arc::new(output.into().into()), overflow, backlog: Arc::default() };
        let (file, backlog) = (outbox.file.clone(), outbox.backlog.clone());
        std::thread::spawn(move || {
            for frame in frames {
                // A reader that is gone shows where its own output ends.
                let _ = (&*file).write_all(&frame);
                backlog.fetch_sub(1, Ordering::SeqCst);
            }
        });
        outbox
    }

    pub fn send(&self, body: &[u8]) {
        let frame = encode_frame(body);
        let mut rest = &frame[..];
        while !rest.is_empty()
            && self.is_empty()
            && let Ok(written @ 1..) = self.write_at_once(rest)
        {
            rest = &rest[written..];
        }
        if !rest.is_empty() {
            self.backlog.fetch_add(1, Ordering::SeqCst);
            let _ = self.overflow.send(rest.to_vec());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.backlog.load(Ordering::SeqCst) == 0
    }

    /// As much as fits. The file is not made non-blocking, since that would hold for all who share it.
    fn write_at_once(&self, bytes: &[u8]) -> io::Result<usize> {
        // One call, and so one wake-up of the reader. Older kernels refuse the flag for a pipe.
        #[cfg(target_os = "linux")]
        {
            use rustix::io::{Errno, ReadWriteFlags, pwritev2};
            const NO_OFFSET: u64 = u64::MAX;
            let bytes = [io::IoSlice::new(bytes)];
            if let done @ (Ok(_) | Err(Errno::AGAIN)) =
                pwritev2(&*self.file, &bytes, NO_OFFSET, ReadWriteFlags::NOWAIT)
            {
                return Ok(done?);
            }
        }
        let mut asked = [PollFd::new(&*self.file, PollFlags::OUT)];
        poll(&mut asked, Some(&Timespec::default()))?;
        match asked[0].revents() {
            PollFlags::OUT => (&*self.file).write(&bytes[..bytes.len().min(PIPE_BUF)]),
            _ => Ok(0),
        }
    }
}

#[cfg(test)]
mod tests {
    use refactor_lsp::relay::read_frame;

    use super::*;

    #[test]
    fn frames_keep_their_order_while_nobody_reads() {
        let (reader, writer) = std::io::pipe().unwrap();
        let (outbox, bodies) = (Outbox::new(writer), [vec![1; 9], vec![2; 3 << 20], vec![3; 9]]);
        bodies.iter().for_each(|body| outbox.send(body));
        let mut reader = std::io::BufReader::new(reader);
        assert!(bodies.into_iter().all(|body| read_frame(&mut reader).unwrap() == Some(body)));
    }
}
