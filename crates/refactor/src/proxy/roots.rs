//! The client's folders: watching them, and spelling paths as the client does.

use std::path::{Path, PathBuf};
use std::time::Duration;

use refactor_engine::Error;
use refactor_engine::editor::{Changes, Watch};
use refactor_lsp::Profile;
use refactor_lsp::relay::path_of;
use refactor_process::{Budget, Environment};
use serde_json::Value;

use super::message::items;
use crate::terminal;
use crate::workspace::Workspace;

const SCAN_LIMIT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Roots(Vec<Root>);

struct Root {
    /// As the client named it. The workspace may begin above.
    folder: PathBuf,
    workspace: Workspace,
    /// A real folder and the client's name for it, which differ behind a symlink.
    spelling: (PathBuf, PathBuf),
    watch: Option<Watch>,
}

/// The local ones of a list of workspace folders.
pub fn folders_in(list: &Value) -> Vec<PathBuf> {
    items(list).iter().filter_map(|folder| path_of(folder["uri"].as_str()?).ok()).collect()
}

/// The folders that exist of those that `initialize` names.
pub fn initial_folders(params: &Value) -> Vec<PathBuf> {
    let mut folders = folders_in(&params["workspaceFolders"]);
    if folders.is_empty() {
        let root = params["rootUri"].as_str().and_then(|uri| path_of(uri).ok());
        folders.extend(root.or_else(|| params["rootPath"].as_str().map(PathBuf::from)));
    }
    folders.retain(|folder| folder.is_dir());
    folders
}

impl Roots {
    /// After an error in watching, the folder still counts as a root.
    pub fn add(
        &mut self,
        folder: PathBuf,
        profile: &Profile,
        environment: &Environment,
    ) -> Result<(), Error> {
        let workspace = Workspace::around(&folder, environment)?;
        let shared = folder.ancestors().map_while(|given| {
            let real =
                given.canonicalize().ok().filter(|real| real.starts_with(&workspace.root))?;
            Some((real, given.to_owned()))
        });
        let spelling = shared.last().unwrap_or_default();
        let mut root = Root { folder, workspace, spelling, watch: None };
        let watch = Watch::new(
            &root.workspace.root,
            profile.clone(),
            environment.clone(),
            &Budget::new(SCAN_LIMIT),
        );
        let watched = watch.map(|watch| root.watch = Some(watch));
        self.0.push(root);
        watched
    }

    pub fn remove(&mut self, folder: &Path) {
        self.0.retain(|root| root.folder != folder);
    }

    /// The innermost workspace that holds `path`, which need not exist yet.
    pub fn workspace_of(&self, path: &Path) -> Option<&Workspace> {
        let real = path.ancestors().find_map(|it| it.canonicalize().ok())?;
        let holders =
            self.0.iter().map(|root| &root.workspace).filter(|it| real.starts_with(&it.root));
        holders.max_by_key(|it| it.root.as_os_str().len())
    }

    /// The path under which the client, and so the server, knows a real one.
    pub fn client_path(&self, real: &Path) -> PathBuf {
        let respelled =
            |Root { spelling: (from, to), .. }: &Root| Some(to.join(real.strip_prefix(from).ok()?));
        self.0.iter().find_map(respelled).unwrap_or_else(|| real.to_owned())
    }

    /// The source files that hold `word`.
    pub fn files_containing(&self, word: &str) -> Vec<PathBuf> {
        let watches = self.0.iter().filter_map(|root| root.watch.as_ref());
        watches.flat_map(|it| it.files_containing(word)).map(|it| self.client_path(&it)).collect()
    }

    /// What has changed since the last call. A root that cannot be read now reports it later.
    pub fn changes(&mut self) -> Changes {
        let (mut changes, budget) = (Changes::default(), Budget::new(SCAN_LIMIT));
        for watch in self.0.iter_mut().filter_map(|root| root.watch.as_mut()) {
            if let Err(error) = watch.refresh(&mut changes, &budget) {
                terminal::remark(&format!("refactor: could not look for changes: {error}\n"));
            }
        }
        for (path, _) in changes.sources.iter_mut().chain(&mut changes.project_files) {
            *path = self.client_path(path);
        }
        changes
    }
}
