//! Plans that a dry run saved for a later `apply`.

use std::cmp::Reverse;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::Store;
use super::format::Format;
use crate::error::Context;
use crate::{DiskError, sys};

const PLAN: Format = Format { name: "plan", version: 1 };
const MAX_ID_BYTES: usize = 64;

impl Store {
    /// Keeps `body` under `id`, which is 1 to 64 ASCII letters, digits, `-` and `_`. The oldest
    /// plans make room. No lock is needed.
    pub fn save_plan(&self, id: &str, body: &[u8]) -> Result<(), DiskError> {
        let invalid = || DiskError::io("save the plan", id.as_ref(), "that is not a valid id");
        let path = self.plan_path(id).ok_or_else(invalid)?;
        let folder = self.ensure_dir()?.join("plans");
        sys::ensure_private_folder(&folder).context("create", &folder)?;
        self.write_atomically(&path, &PLAN.encode(&[body]))?;
        self.prune_plans(&folder, &path).context("prune", &folder)
    }

    /// `None` means that no plan has this id, or could have.
    pub fn load_plan(&self, id: &str) -> Result<Option<Vec<u8>>, DiskError> {
        let Some(path) = self.plan_path(id) else { return Ok(None) };
        PLAN.load(&path).map_err(|why| why.at(&path))
    }

    fn plan_path(&self, id: &str) -> Option<PathBuf> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        let valid = (1..=MAX_ID_BYTES).contains(&id.len()) && id.bytes().all(is_plain);
        valid.then(|| self.dir.join("plans").join(id))
    }

    fn prune_plans(&self, folder: &Path, newest: &Path) -> io::Result<()> {
        let mut others = Vec::new();
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if let Some(found) = sys::lstat(&path)?.filter(|_| path != newest) {
                others.push((Reverse(found.modified()?), path));
            }
        }
        others.sort();
        let mut surplus = others.iter().skip(self.limits.plans.saturating_sub(1));
        surplus.try_for_each(|(_, path)| sys::remove_file(path))
    }
}
