//! What calling a library's function, or dropping a value, may do.

use std::collections::BTreeSet;
use std::path::Path;

use refactor_syntax::flow::{Exit, Holds, Pattern};
use refactor_syntax::{Container, Kind, tree};
use refactor_text::{Position, is_word_char, whole_words};

use super::{EXTENSIONS, RustSession};
use crate::api::Result;
use crate::semantics::{CallEffect, Effect, header_at};
use crate::workspace::{Source, View};

/// Types of the standard library, other than `..Guard`, whose drop shows.
const NOTICED_WHEN_DROPPED: [&str; 8] =
    ["Sender", "SyncSender", "Receiver", "Ref", "RefMut", "File", "TcpStream", "BufWriter"];

/// Those whose drop frees memory, and drops what they hold.
const CONTAINERS: &str = "String Vec VecDeque Box Option Result HashMap HashSet BTreeMap BTreeSet \
    BinaryHeap PathBuf OsString Cow Range Cell RefCell Mutex RwLock Duration Instant Global \
    RandomState Iter IterMut Chars Self PhantomData";

/// What shows how many owners an `Rc` or an `Arc` has.
const COUNTING: [&str; 6] =
    ["try_unwrap", "into_inner", "strong_count", "get_mut", "make_mut", "downgrade"];

/// `core` and `alloc` have no input or output, so a function there changes only what it is lent,
/// or what it shares through an `UnsafeCell`. The same goes for the collections of `std`.
pub(super) fn library_call(name: &str, source: &Source, at: Position) -> CallEffect {
    let path = source.path.to_string_lossy();
    let is_in = |folder: &str| path.contains(&format!("/library/{folder}/"));
    if let Some(name) = name.strip_suffix('!') {
        let is_standard = ["core", "alloc", "std"].into_iter().any(is_in);
        return CallEffect {
            effect: if is_in("alloc") { Effect::None } else { Effect::Possible },
            changes_receiver: is_standard && name.starts_with("write"),
            is_constant: true,
            allocates: false,
            exit: (!is_standard).then(|| exit_in(source, at)).flatten(),
        };
    }
    let Some((function, header)) = header_at(source, at).filter(|it| it.0.name == name) else {
        // A tuple struct or a variant, or else a method that a macro declares.
        return match name.starts_with(char::is_uppercase) || is_in("core/src/num") {
            true => CallEffect::PURE,
            false => CallEffect::UNKNOWN,
        };
    };
    let receiver = function.receiver.as_ref().map(|it| it.holds);
    let mut parameters = function.parameters.iter().flat_map(Pattern::variables);
    let is_confined = ["core", "alloc", "std/src/collections"].into_iter().any(is_in)
        && !["core/src/iter", "core/src/ptr", "core/src/mem", "core/src/ops"]
            .into_iter()
            .any(is_in)
        && !["UnsafeCell<", "Cell<usize>", "atomic::"].iter().any(|it| source.text.contains(it));
    let is_pure = is_confined
        && function.has_result
        && receiver != Some(Holds::Pointer)
        && parameters.all(|it| it.holds != Holds::Pointer)
        && !function.is_generic
        && !header.contains("Fn")
        && !header.contains("unsafe ");
    CallEffect {
        effect: if is_pure { Effect::None } else { Effect::Possible },
        changes_receiver: receiver == Some(Holds::Pointer),
        ..CallEffect::PURE
    }
}

/// `String` and `Vec` repeat these methods of the slices that they lend.
pub(super) fn are_equivalent(name: &str, one: &Path, other: &Path) -> bool {
    let pairs = [
        ("library/alloc/src/string.rs", "library/core/src/str/mod.rs"),
        ("library/alloc/src/vec/mod.rs", "library/core/src/slice/mod.rs"),
    ];
    let is_pair =
        |a: &Path, b: &Path| pairs.iter().any(|it| a.ends_with(it.0) && b.ends_with(it.1));
    matches!(name, "len" | "is_empty" | "as_bytes") && (is_pair(one, other) || is_pair(other, one))
}

fn exit_in(source: &Source, at: Position) -> Option<Exit> {
    let line = source.lines().line(&source.text, at.line)?;
    let declared =
        source.declarations().ok()?.into_iter().find(|it| line.contains_range(it.name_range))?;
    whole_words(&source.text[declared.body.unwrap_or(declared.range)], "return")
        .next()
        .map(|_| Exit::Return)
}

/// The type in a hover, such as `let total: u8`, or `u8` for a number.
pub(super) fn hovered_type(hover: &str) -> Option<String> {
    let line = hover.lines().find(|it| !it.trim().is_empty())?;
    let written = line.split_once(": ").map_or(line, |it| it.1);
    (!written.contains("{unknown}")).then(|| written.trim().to_owned())
}

impl RustSession<'_> {
    /// What dropping a value may do whose type has these names.
    pub(super) fn drop_effect(&self, view: &View, names: Vec<String>) -> Result<Effect> {
        let (mut due, mut seen, mut worst) = (names, BTreeSet::new(), Effect::None);
        let holding = |text: &str| self.files().containing(view, EXTENSIONS, text);
        while let Some(name) = due.pop() {
            if !name.starts_with(char::is_uppercase) || !seen.insert(name.clone()) {
                continue;
            }
            if name.ends_with("Guard") || NOTICED_WHEN_DROPPED.contains(&&*name) {
                return Ok(Effect::Possible);
            }
            if name == "Rc" || name == "Arc" {
                for method in COUNTING {
                    if !holding(&format!("{name}::{method}"))?.is_empty() {
                        return Ok(Effect::Possible);
                    }
                }
                continue;
            }
            let mut is_known = CONTAINERS.split_whitespace().any(|it| it == name);
            let implements =
                |it: &Container| it.name == name && it.implements.as_deref() == Some("Drop");
            for source in holding("Drop for ")? {
                if source.declarations()?.iter().any(|it| it.parent().is_some_and(implements)) {
                    return Ok(Effect::Possible);
                }
            }
            for keyword in ["struct", "enum", "type"] {
                for source in holding(&format!("{keyword} {name}"))? {
                    let mut own = source.declarations()?;
                    own.retain(|it| {
                        it.name == name && matches!(it.kind, Kind::Struct | Kind::Enum | Kind::Type)
                    });
                    is_known |= !own.is_empty();
                    due.extend(own.iter().flat_map(|it| owned_types(&source.text[it.range])));
                }
            }
            worst = worst.max(if is_known { Effect::None } else { Effect::Presumed });
        }
        Ok(worst)
    }
}

/// The names in a type, unless it is a reference.
pub(super) fn names_in_type(written: &str) -> Vec<String> {
    let words = written
        .split(|it| !is_word_char(it))
        .filter(|_| !written.trim_start().starts_with(['&', '*']));
    words.map(str::to_owned).collect()
}

/// The types that a declaration names, other than behind a reference.
fn owned_types(text: &str) -> Vec<String> {
    let Ok(Some(tree)) = tree::parse(refactor_syntax::Language::Rust, text) else {
        return Vec::new();
    };
    let (mut names, mut due) = (Vec::new(), vec![tree.root_node()]);
    while let Some(node) = due.pop() {
        match node.kind() {
            "reference_type" | "pointer_type" | "function_type" | "type_parameters" => {}
            "type_identifier" => names.extend(text.get(node.byte_range()).map(str::to_owned)),
            _ => due.extend(node.named_children(&mut node.walk())),
        }
    }
    names
}
