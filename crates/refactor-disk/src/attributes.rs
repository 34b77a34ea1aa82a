//! A file's mode, owner and extended attributes, which its replacement must keep.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use xattr::FileExt;

use crate::sys;

const SET_ID_BITS: u32 = 0o6000;
/// A new file inherits this from its folder, and it could grant more than the old file did.
const ACCESS_LIST: &str = "system.posix_acl_access";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Attributes {
    pub mode: u32,
    pub user: u32,
    pub group: u32,
    pub extended: BTreeMap<OsString, Vec<u8>>,
}

impl Attributes {
    pub fn read(path: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        let mut extended = BTreeMap::new();
        match xattr::list(path) {
            Err(error) if sys::is_unsupported(&error) => {}
            names => {
                for name in names? {
                    extended.extend(xattr::get(path, &name)?.map(|value| (name, value)));
                }
            }
        }
        let (mode, user, group) = (metadata.mode() & 0o7777, metadata.uid(), metadata.gid());
        Ok(Self { mode, user, group, extended })
    }

    /// Sets these attributes on `file`. Each that cannot be set adds a warning about `path`.
    pub fn apply_to(&self, file: &File, path: &Path, warnings: &mut Vec<String>) -> io::Result<()> {
        let metadata = file.metadata()?;
        let mut mode = self.mode;
        // The owner goes first, since changing it clears mode bits and capabilities.
        if (metadata.uid(), metadata.gid()) != (self.user, self.group)
            && let Err(cause) = sys::fault_point("chown", path)
                .and_then(|()| fchown(file, Some(self.user), Some(self.group)))
        {
            let group_kept = fchown(file, None, Some(self.group)).is_ok();
            let lost = if group_kept { "owner" } else { "owner and group" };
            warnings.push(format!("{} did not keep its {lost}: {cause}", path.display()));
            mode &= !SET_ID_BITS;
        }
        if !self.extended.contains_key(OsStr::new(ACCESS_LIST))
            && matches!(file.get_xattr(ACCESS_LIST), Ok(Some(_)))
        {
            file.remove_xattr(ACCESS_LIST)?;
        }
        for (name, value) in &self.extended {
            if let Err(cause) = file.set_xattr(name, value)
                && file.get_xattr(name).ok().flatten().as_ref() != Some(value)
            {
                let (path, name) = (path.display(), name.display());
                warnings.push(format!("{path} did not keep its attribute {name}: {cause}"));
            }
        }
        // Some file systems have one fixed mode, and refuse even to be asked.
        if file.metadata()?.mode() & 0o7777 != mode {
            sys::fault_point("chmod", path)?;
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        Ok(())
    }
}
