//! The caller's flags, read as Rust.

use refactor_syntax::rust::{Carrier, Fragment, ParameterText, Part};

use super::Declared;
use crate::api::request::Signature;
use crate::api::{Flag, Result};
use crate::languages::rust::rename::valid_name;
use crate::operations::signature::{self, Asked, Described, Notation, unsupported_flag};

pub(super) type Change = signature::Change<Fragment>;
pub(super) type Slot = signature::Slot<Fragment>;

struct Rust;

impl Notation for Rust {
    type Fragment = Fragment;

    fn parameter(&self, text: &str) -> Result<Described<Fragment>, String> {
        let ParameterText { name, is_mutable, written_type, value } =
            ParameterText::parse(text).map_err(|it| it.to_string())?;
        Ok(Described { name, is_mutable, written_type: Some(written_type), value })
    }

    fn written_type(&self, text: &str) -> Result<Fragment, String> {
        Fragment::of_type(text).map_err(|it| it.to_string())
    }

    fn value(&self, text: &str) -> Result<Fragment, String> {
        Fragment::of_value(text).map_err(|it| it.to_string())
    }

    fn wrapper(&self, text: &str) -> Result<Fragment, String> {
        let wrapper = Fragment::of_wrapper(text).map_err(|it| it.to_string())?;
        Carrier::of(text).map(|_| wrapper).ok_or_else(|| "`?` may not take it apart".into())
    }

    fn name<'a>(&self, given: &'a str) -> Result<&'a str> {
        valid_name(given)
    }

    fn has_hole(&self, value: &Fragment) -> bool {
        value.holes().next().is_some()
    }
}

pub(super) fn parse(request: &Signature) -> Result<Asked<Fragment>> {
    let lacking = [
        (Flag::Default, !request.default.is_empty()),
        (Flag::KeepDefault, !request.keep_default.is_empty()),
    ];
    match lacking.into_iter().find(|it| it.1) {
        Some((flag, _)) => Err(unsupported_flag(flag, "Rust")),
        None => Asked::parse(request, &Rust),
    }
}

pub(super) fn against(asked: Asked<Fragment>, name: &str, all: &[Declared]) -> Result<Change> {
    let names = |(_, it): &Declared| it.parameters.iter().map(|it| it.name.clone()).collect();
    asked.against(name, &all.iter().map(names).collect::<Vec<_>>())
}

impl Change {
    pub fn needs_the_compiler(&self) -> bool {
        let common = self.slots.iter().flat_map(|it| &it.value);
        let mut values = common.chain(self.values.iter().map(|it| &it.value));
        // A primitive has no names to look up, and no bounds or lifetimes to get wrong.
        let mut types = self.slots.iter().flat_map(|it| &it.written_type);
        self.returns.is_some()
            || self.alters_results()
            || !self.removed.is_empty()
            || self.slots.iter().any(Slot::is_retyped)
            || types.any(|it| it.parts.iter().any(|(_, part)| *part != Part::Word))
            || values.any(|it| !it.is_constant)
    }
}

#[cfg(test)]
mod tests;
