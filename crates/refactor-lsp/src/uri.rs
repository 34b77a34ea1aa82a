//! The one place where paths become URIs, and back.
//!
//! URIs stay strings: rust-analyzer leaves `[` and `]` unescaped, which `lsp_types::Uri` rejects.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Not `Url::from_file_path`: it leaves `[` and `]` unescaped too, which a strict peer rejects.
pub fn from_path(path: &Path) -> String {
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED))
}

pub fn to_path(uri: &str) -> Result<PathBuf, String> {
    url::Url::parse(uri)
        .ok()
        // Dropping a query or a fragment would name another file.
        .filter(|url| url.scheme() == "file" && url.query().is_none() && url.fragment().is_none())
        .and_then(|url| url.to_file_path().ok())
        .ok_or_else(|| format!("`{uri}` does not name a local file"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_paths_round_trip() {
        for path in ["/my app [é] #1 b%20c/a.rs", "/a?b/c\\d/🦀\n.rs"] {
            assert_eq!(to_path(&from_path(Path::new(path))), Ok(path.into()));
        }
    }

    #[test]
    fn reserved_characters_are_escaped() {
        assert_eq!(from_path(Path::new("/[id]/@a-b_c~.ts")), "file:///%5Bid%5D/%40a-b_c~.ts");
    }

    #[test]
    fn other_spellings_of_a_path_are_understood() {
        assert_eq!(to_path("file:///[%c3%a9]/a.rs"), Ok("/[é]/a.rs".into()));
    }

    #[test]
    fn what_is_not_a_local_file_is_refused() {
        for uri in
            ["untitled:/a.rs", "file://host/a.rs", "file:///a#1/b.rs", "file:///a?b.rs", "a.rs", ""]
        {
            assert!(to_path(uri).is_err(), "{uri}");
        }
    }
}
