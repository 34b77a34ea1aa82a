//! The names that every module has without an import.

/// Each module of the standard library, with the names that the prelude takes from it.
const NAMES: [(&str, &[&str]); 16] = [
    ("borrow", &["ToOwned"]),
    ("boxed", &["Box"]),
    ("clone", &["Clone"]),
    ("cmp", &["Eq", "Ord", "PartialEq", "PartialOrd"]),
    ("convert", &["AsMut", "AsRef", "From", "Into", "TryFrom", "TryInto"]),
    ("default", &["Default"]),
    (
        "iter",
        &[
            "DoubleEndedIterator",
            "ExactSizeIterator",
            "Extend",
            "FromIterator",
            "IntoIterator",
            "Iterator",
        ],
    ),
    ("marker", &["Copy", "Send", "Sized", "Sync", "Unpin"]),
    ("mem", &["align_of", "align_of_val", "drop", "size_of", "size_of_val"]),
    ("ops", &["Drop", "Fn", "FnMut", "FnOnce"]),
    ("option", &["Option"]),
    ("option::Option", &["None", "Some"]),
    ("result", &["Result"]),
    ("result::Result", &["Err", "Ok"]),
    ("string", &["String", "ToString"]),
    ("vec", &["Vec"]),
];

const IN_ALLOC: [&str; 4] = ["borrow", "boxed", "string", "vec"];

pub(crate) fn has(name: &str) -> bool {
    path(name, true).is_some()
}

pub(crate) fn path(name: &str, has_std: bool) -> Option<String> {
    let (module, _) = NAMES.iter().find(|(_, names)| names.contains(&name))?;
    let without_std = if IN_ALLOC.contains(module) { "alloc" } else { "core" };
    Some(format!("{}::{module}::{name}", if has_std { "std" } else { without_std }))
}
