//! Rust. rust-analyzer sees one configuration, and no macro's body or doc test, so much of this
//! folder shows it the rest. `language.rs` leads from the `Language` contract to each part.

mod actions;
mod aliases;
mod bindings;
mod cache;
mod cfg_overrides;
mod compiler;
mod conditions;
mod delete;
mod diagnostics;
mod effects;
mod foreign;
mod importable;
mod imports;
mod language;
mod locate;
mod manifests;
mod meanings;
mod missing_files;
mod module_files;
mod modules;
mod names;
mod paths;
mod prelude;
mod project;
mod relocate;
mod rename;
mod scopes;
mod session;
mod signature;
mod source;
mod tools;
mod uses;

use cfg_overrides::CfgOverrides;
use importable::{Importable, Meaning};
pub(super) use language::Rust;
pub(super) use manifests::Editions;
pub(crate) use manifests::workspace_root;
use meanings::{TraitInScope, Traits};
use modules::{ModuleTree, Placement};
use project::{Project, Target, TargetKind};
use scopes::{Module, ModulePath, Provider, Reach, Route, Scopes, spelled};
use session::RustSession;
use source::{EXTENSIONS, RustSource};
use tools::tool;
