//! Which commands of the root's settings the user has agreed to run.

use refactor_text::Digest;

use super::Store;
use super::format::Format;
use crate::DiskError;

const TRUST: Format = Format { name: "trust", version: 1 };

impl Store {
    /// Replaces whatever was trusted before.
    pub fn trust(&self, commands: Digest) -> Result<(), DiskError> {
        let path = self.ensure_dir()?.join("trust");
        self.write_atomically(&path, &TRUST.encode(&[commands.as_bytes()]))
    }

    /// A record that cannot be read, or that another user could have written, trusts nothing.
    pub fn trusts(&self, commands: Digest) -> bool {
        let stored = TRUST.load(&self.dir.join("trust")).ok().flatten();
        stored.is_some_and(|it| it == commands.as_bytes())
            && self.make_private(rustix::process::geteuid().as_raw()).is_ok()
    }
}
