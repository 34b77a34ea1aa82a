//! The user's changes to a built-in profile, or the user's own profile.

use serde::Deserialize;
use serde_json::Value;

use super::{Diagnostics, Profile};
use crate::{Checker, Driver};

/// One `[servers.NAME]` table of the user's settings.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Overrides {
    command: Option<Vec<String>>,
    extensions: Option<Vec<String>>,
    language_id: Option<String>,
    root_markers: Option<Vec<String>>,
    loading: Option<Vec<String>>,
    diagnostics: Option<Diagnostics>,
    checker: Option<Vec<String>>,
    /// Each key replaces the profile's.
    settings: serde_json::Map<String, Value>,
}

impl Profile {
    /// The built-in profile of this name with the user's changes, or the user's own. `None` if the
    /// user's own lacks its command or its extensions.
    pub fn customised(name: &str, overrides: &Overrides) -> Option<Self> {
        let Overrides {
            command,
            extensions,
            language_id,
            root_markers,
            loading,
            diagnostics,
            checker,
            settings,
        } = overrides.clone();
        let own = || {
            let program = command.as_ref()?.first().filter(|_| extensions.is_some())?.clone();
            let build_variables = vec!["PATH".into(), "HOME".into()];
            Some(Self {
                name: name.into(),
                program,
                build_variables,
                project_files: root_markers.clone().unwrap_or_default(),
                ..Self::default()
            })
        };
        let mut profile =
            Self::built_in().iter().find(|it| it.name == name).cloned().or_else(own)?;
        if let Some(extensions) = extensions {
            let known = std::mem::take(&mut profile.languages);
            profile.languages.extend(
                extensions.iter().map(|it| it.trim_start_matches(['*', '.'])).map(|it| {
                    (
                        it.to_owned(),
                        language_id
                            .as_ref()
                            .or(known.get(it))
                            .map_or(name, String::as_str)
                            .to_owned(),
                    )
                }),
            );
        }
        profile.is_configured = !settings.is_empty();
        settings.into_iter().for_each(|(key, value)| profile.settings[key] = value);
        if let Some(command) = checker {
            let usual =
                profile.checker.filter(|it| it.driver != Driver::Database).unwrap_or_default();
            profile.checker = Some(Checker {
                commands: vec![command],
                driver: Driver::Command,
                takes_files: false,
                ..usual
            });
        }
        Some(Self {
            command,
            root_markers: root_markers.unwrap_or(profile.root_markers),
            loading: loading.unwrap_or(profile.loading),
            diagnostics: diagnostics.unwrap_or(profile.diagnostics),
            ..profile
        })
    }
}
