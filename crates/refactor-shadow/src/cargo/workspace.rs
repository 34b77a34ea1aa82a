//! A workspace's members, from `cargo metadata`.

use std::path::{Path, PathBuf};

use cargo_metadata::{Metadata, Package, Target};

use super::Runner;
use crate::error::{Cause, Result};
use crate::mirror::Mirror;
use crate::paths::parent;

pub struct Workspace {
    /// The real path of the top manifest.
    pub manifest: PathBuf,
    pub members: Vec<Member>,
}

pub struct Member {
    /// The package's real folder.
    pub dir: PathBuf,
    /// The real folders of the packages that it depends on by path.
    pub uses: Vec<PathBuf>,
    /// Each target with the real path of its first file.
    pub targets: Vec<(PathBuf, Target)>,
    pub package: Package,
}

impl Workspace {
    /// The workspace of the runner's manifest. The inner error is cargo's stderr.
    pub fn load(runner: &Runner, mirror: &Mirror) -> Result<std::result::Result<Self, String>> {
        let name = runner.name_for("metadata");
        let json = match runner.folder.load::<(u64, String)>(&name) {
            Some((layout, json)) if layout == mirror.layout => json,
            _ => {
                let output = runner.metadata(&runner.path_map.copy_of(&runner.manifest))?;
                if !output.status.success() {
                    return Ok(Err(String::from_utf8_lossy(&output.stderr).into_owned()));
                }
                let json = String::from_utf8_lossy(&output.stdout).into_owned();
                runner.folder.save(&name, &(mirror.layout, &json))?;
                json
            }
        };
        let metadata = parse(&json)
            .map_err(|error| Cause::Cargo(format!("its metadata is unreadable: {error}")))?;
        let Some(dir) = runner.path_map.real(metadata.workspace_root.as_ref()) else {
            return Err(Cause::Cargo(
                "a Cargo workspace encloses the folder for state; set REFACTOR_HOME".into(),
            )
            .into());
        };
        let real = |path: &Path| {
            let through_link = runner
                .path_map
                .real(path)
                .is_none_or(|real| mirror.links.iter().any(|(link, _)| real.starts_with(link)));
            // Resolving costs a system call for each part of the path, and there are many paths.
            let must_resolve = through_link || path.iter().any(|part| part == "..");
            let real = if must_resolve {
                runner.path_map.resolve(path)
            } else {
                runner.path_map.real(path)
            };
            real.unwrap_or_else(|| path.to_owned())
        };
        let member = |package: Package| Member {
            dir: real(parent(package.manifest_path.as_ref())),
            uses: package
                .dependencies
                .iter()
                .filter_map(|used| Some(real(used.path.as_ref()?.as_ref())))
                .collect(),
            targets: package
                .targets
                .iter()
                .map(|target| (real(target.src_path.as_ref()), target.clone()))
                .collect(),
            package,
        };
        Ok(Ok(Self {
            manifest: dir.join("Cargo.toml"),
            members: metadata.packages.into_iter().map(member).collect(),
        }))
    }

    pub fn member_at(&self, dir: &Path) -> Option<usize> {
        self.members.iter().position(|member| member.dir == dir)
    }

    pub fn member_named(&self, name: &str) -> Option<usize> {
        self.members.iter().position(|member| member.package.name.as_str() == name)
    }
}

/// Wrappers around cargo may print lines of their own.
pub fn parse(json: &str) -> serde_json::Result<Metadata> {
    serde_json::from_str(json.lines().find(|line| line.starts_with('{')).unwrap_or_default())
}
