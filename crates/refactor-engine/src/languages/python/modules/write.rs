//! Adding an import where isort would put it.

use refactor_text::{Edit, TextRange, indentation};

use crate::languages::generic::relocate::layout::{
    add_after, add_element, add_sorted, insert_lines, overflows, whole_lines,
};
use crate::languages::generic::relocate::{Entry, Import, Module, Place, Project, Wanted, What};

const STANDARD_LIBRARY: &str = "abc argparse array ast asyncio atexit base64 binascii bisect builtins \
    bz2 calendar cmath cmd code codecs collections colorsys concurrent configparser contextlib \
    contextvars copy copyreg csv ctypes curses dataclasses datetime dbm decimal difflib dis doctest \
    email encodings enum errno faulthandler fcntl filecmp fileinput fnmatch fractions ftplib functools \
    gc getopt getpass gettext glob graphlib grp gzip hashlib heapq hmac html http imaplib importlib \
    inspect io ipaddress itertools json keyword linecache locale logging lzma mailbox marshal math \
    mimetypes mmap msvcrt multiprocessing netrc ntpath numbers operator optparse os pathlib pdb pickle \
    pkgutil platform plistlib posixpath pprint pstats pty pwd pydoc queue quopri random re readline \
    reprlib resource runpy sched secrets select selectors shelve shlex shutil signal site smtplib \
    socket socketserver sqlite3 ssl stat statistics string struct subprocess sys sysconfig syslog \
    tarfile tempfile termios textwrap threading time timeit tkinter token tokenize tomllib traceback \
    tracemalloc tty types typing unicodedata unittest urllib uuid venv warnings wave weakref \
    webbrowser winreg wsgiref xml xmlrpc zipfile zipimport zlib zoneinfo";

pub(super) fn is_standard(package: &str) -> bool {
    STANDARD_LIBRARY.split(' ').any(|it| it == package)
}

/// Names that are as good as never imported from another module.
const STANDARD_NAMES: &[(&str, &[&str])] = &[
    ("dataclasses", &["dataclass"]),
    ("pathlib", &["Path"]),
    (
        "typing",
        &["Any", "Optional", "Union", "Literal", "Callable", "Iterable", "Mapping", "Sequence"],
    ),
];

pub(super) fn standard(name: &str) -> Option<Wanted> {
    match STANDARD_NAMES.iter().find(|it| it.1.contains(&name)) {
        Some((module, _)) => Some(Wanted::new((*module).into(), What::Name(name.into()))),
        None => is_standard(name).then(|| Wanted::new(name.into(), What::Module)),
    }
}

pub(super) fn add(
    project: &Project,
    module: &Module,
    wanted: &Wanted,
    near: Option<&Import>,
) -> Vec<Edit> {
    let text = &*module.source.text;
    let is_leading =
        |it: &Import| it.is_type || module.leading_imports().any(|own| own.range == it.range);
    let fixed = near.filter(|it| it.place != Place::Top || !is_leading(it));
    let peers: Vec<_> = match (fixed, wanted.is_type) {
        (Some(_), _) => Vec::new(),
        (None, true) => module.imports.iter().filter(|it| it.is_type).collect(),
        (None, false) => module.leading_imports().filter(|it| !it.is_type).collect(),
    };
    let statement = match &wanted.what {
        What::Module => format!("import {}", wanted.aliased(&wanted.specifier)),
        What::Name(name) => format!("from {} import {}", wanted.specifier, wanted.aliased(name)),
        What::Star => format!("from {} import *", wanted.specifier),
    };
    let from_there: Vec<_> =
        peers.iter().filter(|it| it.specifier == wanted.specifier && is_from(it)).collect();
    // Several statements for one module show that the file wants one name a line.
    let is_one_a_line = peers.windows(2).any(|it| {
        it[0].specifier == it[1].specifier
            && it.iter().all(|it| is_from(it) && it.entries.iter().all(|it| !it.is_aliased))
    });
    if let (What::Name(name), Some(import)) =
        (&wanted.what, from_there.first().filter(|_| !is_one_a_line))
    {
        return join(text, import, &wanted.aliased(name));
    }
    if let Some(near) = fixed {
        return vec![add_after(text, near, &statement)];
    }
    if wanted.is_type && peers.is_empty() {
        return typing_block(project, module, &statement);
    }
    let order = |specifier: &str, what: Option<&What>| {
        let rest = specifier.trim_start_matches('.');
        let group = match rest.split('.').next() {
            _ if rest != specifier => 4,
            Some("__future__") => 0,
            _ if project.resolve(&module.source.path, specifier).is_some() => 3,
            Some(package) if is_standard(package) => 1,
            _ => 2,
        };
        let name = if let Some(What::Name(name)) = what { Some(name_order(name)) } else { None };
        (
            group,
            (
                what != Some(&What::Module),
                std::cmp::Reverse(specifier.len() - rest.len()),
                rest.to_lowercase(),
                name,
            ),
        )
    };
    let peers: Vec<_> = peers
        .iter()
        .map(|it| (*it, order(&it.specifier, it.entries.first().map(|it| &it.what))))
        .collect();
    vec![add_sorted(module, &peers, (&statement, order(&wanted.specifier, Some(&wanted.what))), 1)]
}

fn is_from(import: &Import) -> bool {
    import.entries.iter().all(|it| matches!(it.what, What::Name(_)))
}

/// Constants, then classes, then the rest.
fn name_order(name: &str) -> (bool, bool, String) {
    let name = name.split(' ').next().unwrap_or(name);
    let is_constant = name.len() > 1 && !name.contains(char::is_lowercase);
    (!is_constant, !name.starts_with(char::is_uppercase), name.to_lowercase())
}

fn join(text: &str, import: &Import, entry: &str) -> Vec<Edit> {
    let ranges: Vec<_> = import.entries.iter().map(|it| it.range).collect();
    match ranges.iter().copied().reduce(TextRange::cover) {
        Some(all) if all.end() == import.range.end() && overflows(text, import.range, entry) => {
            let mut names: Vec<_> = ranges.iter().map(|it| &text[*it]).collect();
            names.insert(names.partition_point(|it| name_order(it) < name_order(entry)), entry);
            let indent = indentation(text, import.range.start());
            let lines: String = names.iter().map(|it| format!("{indent}    {it},\n")).collect();
            vec![Edit::replace(all, format!("(\n{lines}{indent})"))]
        }
        _ => Vec::from_iter(add_element(text, &ranges, entry, name_order)),
    }
}

/// The first import for the type checker alone, below the other imports.
fn typing_block(project: &Project, module: &Module, statement: &str) -> Vec<Edit> {
    let is_typing = |it: &(&Import, &Entry)| {
        it.0.specifier == "typing" && it.0.place == Place::Top && it.1.what == What::Module
    };
    let has_flag = module.binds("TYPE_CHECKING");
    let typing = module.entries().find(is_typing).filter(|_| !has_flag);
    let lead = typing.map(|it| format!("{}.", it.1.local)).unwrap_or_default();
    let (text, block) =
        (&*module.source.text, format!("if {lead}TYPE_CHECKING:\n    {statement}\n"));
    let Some(last) = module.leading_imports().last() else {
        let lines = format!("from typing import TYPE_CHECKING\n\n{block}");
        return vec![insert_lines(text, module.header, &lines, (1, 2)).0];
    };
    let flag = Wanted::new("typing".into(), What::Name("TYPE_CHECKING".into()));
    let mut edits =
        if has_flag || typing.is_some() { Vec::new() } else { add(project, module, &flag, None) };
    edits.push(insert_lines(text, whole_lines(text, last.range).end(), &block, (1, 0)).0);
    edits
}
