//! What a call of Python's library may do.

use crate::semantics::CallEffect;
use crate::workspace::Source;

/// The built-in functions that consume no iterator, and give no object that can be changed.
const QUERIES: &str = "abs bin callable chr divmod hex isinstance issubclass len oct ord round";

/// The same for methods, which only strings and bytes have.
const OF_STRINGS: &str = "capitalize casefold endswith find isalnum isalpha isascii isdigit \
    islower isspace isupper ljust lower lstrip partition removeprefix removesuffix replace rfind \
    rjust rpartition rstrip startswith strip title upper zfill";

pub(super) fn library_call(name: &str, source: &Source) -> CallEffect {
    let is_among = |all: &str| all.split_whitespace().any(|it| it == name);
    match source.path.ends_with("builtins.pyi") && (is_among(QUERIES) || is_among(OF_STRINGS)) {
        // A list or a `bytearray` may change between two calls.
        true => CallEffect { is_constant: false, ..CallEffect::PURE },
        false => CallEffect::UNKNOWN,
    }
}
