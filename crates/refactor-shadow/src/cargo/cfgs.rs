//! Evaluates a `cfg` for a compiled unit. That rustc read a file does not mean it checked all of
//! it.

use std::collections::HashMap;
use std::path::Path;

use cargo_metadata::cargo_platform::{Cfg, CfgExpr};

use super::coverage::Unit;
use super::messages::Messages;
use super::{Runner, dep_info};
use crate::error::Result;
use crate::folder::entries;
use crate::paths::parent;

/// The configurations of the units of one run.
pub struct Cfgs<'a> {
    runner: &'a Runner<'a>,
    messages: &'a Messages,
    /// What rustc sets by itself, by the flags that cargo passed and the platform, if not the host.
    of_compiler: HashMap<(Vec<String>, Option<String>), Vec<Cfg>>,
}

impl<'a> Cfgs<'a> {
    pub fn new(runner: &'a Runner<'a>, messages: &'a Messages) -> Self {
        Self { runner, messages, of_compiler: HashMap::new() }
    }

    /// Cargo does not report the features of a unit that failed, so any of them may have been on.
    pub fn may_hold(&mut self, unit: &Unit, condition: &str) -> Result<bool> {
        let Ok(condition) = condition.parse() else { return Ok(true) };
        let by_cargo = |cfg: &Cfg| match cfg {
            Cfg::Name(name) if name.as_str() == "test" => {
                Some(unit.artifact.map(|it| it.profile.test))
            }
            Cfg::KeyPair(key, value) if key.as_str() == "feature" => {
                Some(unit.artifact.map(|it| it.features.contains(value)))
            }
            _ => None,
        };
        // Most conditions are settled without starting rustc.
        if let Some(holds) = value(&condition, &|cfg| by_cargo(cfg).flatten()) {
            return Ok(holds);
        }
        let scripts =
            self.messages.scripts.iter().filter(|it| Some(&it.package_id) == unit.package());
        let by_script: Vec<Cfg> =
            scripts.flat_map(|it| &it.cfgs).flat_map(|it| it.parse()).collect();
        let by_compiler = self.compiler_sets(unit)?;
        let is_set = |cfg: &Cfg| by_script.contains(cfg) || by_compiler.contains(cfg);
        Ok(value(&condition, &|cfg| by_cargo(cfg).unwrap_or(Some(is_set(cfg)))) != Some(false))
    }

    fn compiler_sets(&mut self, unit: &Unit) -> Result<&[Cfg]> {
        let (runner, target) = (self.runner, self.runner.check_target());
        let profile =
            unit.dep_info.ancestors().find(|it| dep_info::is_profile(it)).unwrap_or(&target);
        let platform = parent(profile).strip_prefix(&target).ok().and_then(Path::to_str);
        let platform = platform.filter(|name| !name.is_empty());
        let key = (rustflags(unit, profile).unwrap_or_default(), platform.map(str::to_owned));
        if !self.of_compiler.contains_key(&key) {
            let mut rustc = runner.program(runner.job.environment.get("RUSTC").unwrap_or("rustc"));
            rustc.args(["--print", "cfg"]).args(&key.0);
            rustc.args(platform.iter().flat_map(|platform| ["--target", platform]));
            let printed = runner.run(&mut rustc)?.stdout;
            let cfgs = String::from_utf8_lossy(&printed).lines().flat_map(str::parse).collect();
            self.of_compiler.insert(key.clone(), cfgs);
        }
        Ok(&self.of_compiler[&key])
    }
}

/// `None` if it depends on a `cfg` whose value is unknown.
fn value(condition: &CfgExpr, leaf: &dyn Fn(&Cfg) -> Option<bool>) -> Option<bool> {
    let combine = |parts: &[CfgExpr], decisive: bool| {
        let values: Vec<_> = parts.iter().map(|part| value(part, leaf)).collect();
        match values.contains(&Some(decisive)) {
            true => Some(decisive),
            false => (!values.contains(&None)).then_some(!decisive),
        }
    };
    match condition {
        CfgExpr::Value(cfg) => leaf(cfg),
        CfgExpr::Not(part) => value(part, leaf).map(|holds| !holds),
        CfgExpr::All(parts) => combine(parts, false),
        CfgExpr::Any(parts) => combine(parts, true),
        CfgExpr::True => Some(true),
        CfgExpr::False => Some(false),
    }
}

/// The flags that cargo gathered from the environment and its settings, from the unit's fingerprint.
fn rustflags(unit: &Unit, profile: &Path) -> Option<Vec<String>> {
    if let Some(folder) = dep_info::unit_folder(&unit.dep_info) {
        return Some(super::seed::Fingerprint::read(&folder.join("fingerprint"))?.rustflags);
    }
    let hash = dep_info::unit_hash(unit.dep_info.file_name()?.to_str()?)?;
    let folder = entries(&profile.join(".fingerprint"))
        .find(|entry| entry.file_name().to_string_lossy().ends_with(hash))?;
    Some(super::seed::Fingerprint::read(&folder.path())?.rustflags)
}
