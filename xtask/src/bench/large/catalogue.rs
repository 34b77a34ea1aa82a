//! The large projects, and the symbols that are renamed in each.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;

use crate::bare_server::Language;
use crate::crates::{Published, scratch_folder};
use crate::soak::{Package, Tree};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Large {
    /// Rust
    Tokio,
    /// Rust
    Hyper,
    /// Python
    Pygments,
    /// TypeScript
    Zod,
    /// Go
    Goldmark,
}

/// A file, and the first text in it that ends with the symbol's name.
pub type Declared = (&'static str, &'static str);

pub struct Symbols {
    /// Renamed first, and not timed: a server analyses most of a project only when first asked.
    pub first: Declared,
    /// Rust's have a widely used type with doc tests.
    pub wide: Option<Declared>,
    pub others: [Declared; 10],
    /// A function to compile the rename of, and the features that its uses need.
    pub compiled: Option<(Declared, &'static str)>,
}

impl Large {
    pub fn name(self) -> &'static str {
        match self {
            Self::Tokio => "tokio",
            Self::Hyper => "hyper",
            Self::Pygments => "Pygments",
            Self::Zod => "zod",
            Self::Goldmark => "goldmark",
        }
    }

    pub fn language(self) -> Language {
        match self {
            Self::Tokio | Self::Hyper => Language::Rust,
            Self::Pygments => Language::Python,
            Self::Zod => Language::TypeScript,
            Self::Goldmark => Language::Go,
        }
    }

    /// Its files, and a folder in which a copy finds its installed packages.
    pub fn download(self, scratch: &Path) -> Result<(Tree, PathBuf)> {
        let from_crates = |pinned: &str| {
            Ok((Tree::read(&pinned.parse::<Published>()?.source()?)?, scratch.to_owned()))
        };
        let package = match self {
            Self::Tokio => return from_crates("tokio@1.47.1"),
            Self::Hyper => return from_crates("hyper@1.7.0"),
            Self::Pygments => Package::Pygments,
            Self::Zod => Package::Zod,
            Self::Goldmark => Package::Goldmark,
        };
        let folder = scratch_folder(&format!("soak/{package:?}").to_lowercase())?;
        Ok((package.original(&folder, &folder.join("work"))?, folder))
    }

    pub fn symbols(self) -> Symbols {
        let plain = |first, others| Symbols { first, wide: None, others, compiled: None };
        match self {
            Self::Tokio => Symbols {
                first: ("src/io/read_buf.rs", "struct ReadBuf"),
                wide: Some(("src/task/join_set.rs", "struct JoinSet")),
                others: [
                    ("src/task/join_set.rs", "fn abort_all"),
                    ("src/sync/semaphore.rs", "fn add_permits"),
                    ("src/time/interval.rs", "fn reset_after"),
                    ("src/net/tcp/stream.rs", "fn set_nodelay"),
                    ("src/runtime/task/abort.rs", "struct AbortHandle"),
                    ("src/io/util/copy_bidirectional.rs", "fn copy_bidirectional"),
                    ("src/sync/watch.rs", "fn send_replace"),
                    ("src/runtime/builder.rs", "fn worker_threads"),
                    ("src/sync/mutex.rs", "fn try_lock_owned"),
                    ("src/process/mod.rs", "fn kill_on_drop"),
                ],
                compiled: Some((("src/runtime/time/wheel/mod.rs", "\nfn level_for"), "time")),
            },
            Self::Hyper => Symbols {
                first: ("src/body/length.rs", "struct DecodedLength"),
                wide: Some(("src/upgrade.rs", "struct Upgraded")),
                others: [
                    ("src/error.rs", "fn new_body_write"),
                    ("src/proto/h1/conn.rs", "fn can_read_head"),
                    ("src/headers.rs", "fn is_chunked"),
                    ("src/headers.rs", "fn content_length_parse_all"),
                    ("src/proto/h1/role.rs", "fn encode_headers"),
                    ("src/proto/h1/conn.rs", "fn poll_read_body"),
                    ("src/client/conn/http1.rs", "fn try_send_request"),
                    ("src/server/conn/http1.rs", "fn max_buf_size"),
                    ("src/error.rs", "fn new_canceled"),
                    ("src/error.rs", "fn find_source"),
                ],
                compiled: Some((("src/body/length.rs", "fn into_opt"), "client,http1")),
            },
            Self::Pygments => plain(
                ("pygments/util.py", "def get_int_opt"),
                [
                    ("pygments/util.py", "def get_bool_opt"),
                    ("pygments/util.py", "class ClassNotFound"),
                    ("pygments/regexopt.py", "def regex_opt"),
                    ("pygments/util.py", "def shebang_matches"),
                    ("pygments/util.py", "def guess_decode"),
                    ("pygments/lexer.py", "class ExtendedRegexLexer"),
                    ("pygments/util.py", "def make_analysator"),
                    ("pygments/util.py", "class OptionError"),
                    ("pygments/lexer.py", "def do_insertions"),
                    ("pygments/token.py", "def string_to_tokentype"),
                ],
            ),
            Self::Zod => plain(
                ("src/v3/helpers/parseUtil.ts", "const isDirty"),
                [
                    ("src/v3/ZodError.ts", "type ZodIssueBase"),
                    ("src/v3/helpers/parseUtil.ts", "function addIssueToContext"),
                    ("src/v3/helpers/parseUtil.ts", "class ParseStatus"),
                    ("src/v3/types.ts", "function processCreateParams"),
                    ("src/v3/helpers/util.ts", "const getParsedType"),
                    ("src/v3/types.ts", "class ZodString"),
                    ("src/v3/helpers/parseUtil.ts", "const isAborted"),
                    ("src/v3/types.ts", "class ParseInputLazyPath"),
                    ("src/v3/types.ts", "function floatSafeRemainder"),
                    ("src/v3/helpers/util.ts", "function joinValues"),
                ],
            ),
            Self::Goldmark => plain(
                ("text/segment.go", "func NewSegment"),
                [
                    ("util/util.go", "func IsBlank"),
                    ("ast/inline.go", "type BaseInline"),
                    ("util/util.go", "func TrimLeftSpaceLength"),
                    ("util/util.go", "type PrioritizedValue"),
                    ("ast/ast.go", "func NewNodeKind"),
                    ("ast/ast.go", "func DumpHelper"),
                    ("util/util.go", "func IndentWidth"),
                    ("parser/delimiter.go", "func ProcessDelimiters"),
                    ("util/util.go", "func EscapeHTML"),
                    ("ast/inline.go", "func NewTextSegment"),
                ],
            ),
        }
    }
}
