//! Each language's facts, and the planners that are its own. This file registers them.

mod generic;
mod go;
mod python;
mod rust;
mod typescript;

pub(crate) use rust::workspace_root as project_root;

use self::generic::{Generic, Plain, Specifics};
use crate::semantics::{Language, Registry};
use crate::workspace::Settings;

pub(crate) const REGISTRY: Registry =
    Registry { languages, dialects: || Box::<rust::Editions>::default() };

fn languages(settings: &Settings) -> Vec<Box<dyn Language>> {
    let mut all = Vec::<Box<dyn Language>>::new();
    for profile in settings.profiles() {
        let specifics: &'static dyn Specifics = match profile.name.as_str() {
            "rust" => {
                all.insert(0, Box::new(rust::Rust::new(profile)));
                continue;
            }
            "go" => &go::Go,
            "python" => &python::Python,
            "typescript" => &typescript::TypeScript,
            _ => &Plain,
        };
        all.push(Box::new(Generic::new(profile, specifics)));
    }
    all
}
