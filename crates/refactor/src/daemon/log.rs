//! Writes `tracing` events to `daemon.log`, which with its one predecessor stays near 2 MiB.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use refactor_engine::{Error, ErrorKind};
use refactor_process::Environment;
use tracing::Subscriber;
use tracing::level_filters::LevelFilter;

const FILE_BYTES: u64 = 1 << 20;
const LINE_BYTES: usize = 8 << 10;

pub fn start(folder: &Path, environment: &Environment) -> Result<(), Error> {
    let level = environment.get("REFACTOR_LOG").unwrap_or("info");
    let level = level.parse().map_err(|_| {
        let message =
            format!("REFACTOR_LOG is `{level}`, not off, error, warn, info, debug or trace");
        Error::new(ErrorKind::Usage, message, "correct it or unset it")
    })?;
    let log = subscriber(folder.join("daemon.log"), level);
    let _ = tracing::subscriber::set_global_default(log);
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}

fn subscriber(path: PathBuf, level: LevelFilter) -> impl Subscriber {
    let format = tracing_subscriber::fmt().with_max_level(level);
    // A write to a full disk is dropped: the daemon has nowhere else to report it.
    format.log_internal_errors(false).with_writer(Mutex::new(RotatingFile(path))).finish()
}

/// Each write is one event. The file is opened each time, because the daemon of another build may
/// have rotated it.
struct RotatingFile(PathBuf);

impl Write for RotatingFile {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event.trim_ascii_end());
        let line = format!("{}\n", &text[..text.floor_char_boundary(LINE_BYTES)]);
        let mut file = File::options().create(true).append(true).mode(0o600).open(&self.0)?;
        file.write_all(line.as_bytes())?;
        if file.metadata()?.len() >= FILE_BYTES {
            fs::rename(&self.0, self.0.with_extension("log.old"))?;
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_is_bounded_and_keeps_the_newest_events_of_its_level() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("daemon.log");
        let log = subscriber(path.clone(), LevelFilter::INFO);
        tracing::subscriber::with_default(log, || {
            let long = "é".repeat(LINE_BYTES);
            (0..400).for_each(|_| tracing::info!("{long}"));
            tracing::info!(count = 3, "newest");
            tracing::debug!("too fine");
        });
        assert!(fs::read_to_string(path).unwrap().ends_with(": newest count=3\n"));
        let files = fs::read_dir(folder.path()).unwrap();
        let total: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
        assert!(total < 2 * FILE_BYTES, "{total}");
    }
}
