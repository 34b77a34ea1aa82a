//! Paths, with their links resolved.

use std::path::{Path, PathBuf};

use path_clean::clean;

/// Resolves symlinks as far as the path exists, a link to a missing file included.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Some((mut real, rest)) = path
            .ancestors()
            .find_map(|it| Some((it.canonicalize().ok()?, path.strip_prefix(it).ok()?)))
        else {
            break;
        };
        let mut rest = rest.components();
        let Some(first) = rest.next() else { return real };
        match real.join(first).read_link() {
            Ok(target) => path = real.join(target).join(rest).components().collect(),
            Err(_) => {
                real.extend(std::iter::once(first).chain(rest));
                return clean(&real);
            }
        }
    }
    clean(&path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_to_a_missing_file_leads_to_where_that_file_would_be() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        std::os::unix::fs::symlink("gone/a", top.join("link")).unwrap();
        assert_eq!(real_path(&top.join("link")), top.join("gone/a"));
    }
}
