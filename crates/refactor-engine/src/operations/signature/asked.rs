//! The caller's flags, each well formed by itself.

use super::paths::Present;
use crate::api::request::Signature;
use crate::api::{Error, ErrorKind, Flag, Result, Text, text};

/// How a language reads the types and values in flags. An `Err` says what is wrong with the text.
pub(crate) trait Notation {
    /// A type or an expression.
    type Fragment: Clone;

    /// Reads `NAME: TYPE = VALUE`.
    fn parameter(&self, text: &str) -> Result<Described<Self::Fragment>, String>;

    fn written_type(&self, text: &str) -> Result<Self::Fragment, String>;

    fn value(&self, text: &str) -> Result<Self::Fragment, String>;

    /// Reads a type with a `$` for the old return type.
    fn wrapper(&self, _text: &str) -> Result<Self::Fragment, String> {
        Err("only Rust has those".into())
    }

    /// `given` as a parameter's name, or why it cannot be one.
    fn name<'a>(&self, given: &'a str) -> Result<&'a str>;

    /// Whether a `$` in it stands for a call's old argument.
    fn has_hole(&self, value: &Self::Fragment) -> bool;
}

#[derive(Clone)]
pub(crate) struct Described<F> {
    pub name: String,
    pub is_mutable: bool,
    pub written_type: Option<F>,
    pub value: Option<F>,
}

pub(super) struct Bundle<F> {
    pub name: String,
    pub written_type: F,
    pub fields: Vec<String>,
}

/// Which call `--value` is for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum CallSite {
    Id(String),
    Line(String, u32),
}

impl std::fmt::Display for CallSite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Id(id) => f.write_str(id),
            Self::Line(file, line) => write!(f, "{file}:{line}"),
        }
    }
}

#[derive(Clone)]
pub(super) struct GivenValue<F> {
    pub site: CallSite,
    pub parameter: Option<String>,
    pub value: F,
    pub has_hole: bool,
}

pub(crate) struct Asked<F> {
    pub(super) add: Vec<Described<F>>,
    /// Each with what the body gets in its place.
    pub(super) remove: Vec<(String, Option<F>)>,
    pub(super) rename: Vec<(String, String)>,
    pub(super) retype: Vec<Described<F>>,
    pub(super) defaults: Vec<(String, F)>,
    pub(super) bundles: Vec<Bundle<F>>,
    pub(super) order: Vec<String>,
    pub(super) returns: Option<F>,
    pub(super) values: Vec<GivenValue<F>>,
    pub(super) wrap: Option<F>,
    pub(super) is_async: bool,
    pub(super) at_calls: Option<F>,
}

pub(super) fn input(message: impl Into<Text>, hint: impl Into<Text>) -> Error {
    Error::new(ErrorKind::Input, message, hint)
}

fn like(flag: Flag) -> Text {
    let example = match flag {
        Flag::Add => "'depth: TYPE = 2'".into(),
        Flag::Remove => "'depth = 2'".into(),
        Flag::Rename => "n=count".into(),
        Flag::Retype => "'name: TYPE = convert($)'".into(),
        Flag::Default => "depth=2".into(),
        Flag::Bundle => "'size: Size = width, height'".into(),
        Flag::Wrap => "'Result<$, Error>'".into(),
        Flag::AtCalls => "'finish($)'".into(),
        Flag::Value => text![
            "FILE:LINE=limit, or with the id that ",
            Command::Refs.with(Flag::Ids),
            " gives the call"
        ],
        _ => "TYPE".into(),
    };
    text!["write it like ", flag, " ", example]
}

fn malformed<'a>(flag: Flag, text: &'a str, what: &'a str) -> impl Fn(String) -> Error + 'a {
    move |problem| input(text![flag, format!(" `{text}` is not {what}: {problem}")], like(flag))
}

fn split<'a>(flag: Flag, text: &'a str, at: char, form: &str) -> Result<(&'a str, &'a str)> {
    let refusal = || input(text![flag, format!(" `{text}` is not {form}")], like(flag));
    text.split_once(at).ok_or_else(refusal)
}

fn bare(name: &str) -> String {
    name.trim().trim_start_matches("r#").to_owned()
}

fn names(text: &str) -> impl Iterator<Item = String> {
    text.split(',').map(bare).filter(|it| !it.is_empty())
}

fn each<T>(texts: &[String], parse: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
    texts.iter().map(|text| parse(text)).collect()
}

pub(super) fn misplaced_hole(name: &str) -> Error {
    let message = format!("`$` stands for a call's old argument, and the new `{name}` has none");
    input(message, text!["use `$` with ", Flag::Retype])
}

impl<F: Clone> Asked<F> {
    pub fn parse(request: &Signature, notation: &impl Notation<Fragment = F>) -> Result<Self> {
        let parameter = |flag, text: &str| {
            notation.parameter(text).map_err(malformed(flag, text, "`name: Type = value`"))
        };
        let value =
            |flag, text: &str| notation.value(text).map_err(malformed(flag, text, "an expression"));
        let written_type =
            |flag, text: &str| notation.written_type(text).map_err(malformed(flag, text, "a type"));
        let assignment = |flag, text: &str| {
            let (name, text) = split(flag, text, '=', "NAME=EXPR")?;
            let value = value(flag, text)?;
            if notation.has_hole(&value) {
                Err(misplaced_hole(name))
            } else {
                Ok((bare(name), value))
            }
        };
        let added = |text: &str| {
            let added = parameter(Flag::Add, text)?;
            if added.name != "_" {
                notation.name(&added.name)?;
            }
            match added.value.as_ref().is_some_and(|it| notation.has_hole(it)) {
                true => Err(misplaced_hole(&added.name)),
                false => Ok(added),
            }
        };
        let retyped = |text: &str| {
            let retyped =
                Some(parameter(Flag::Retype, text)?).filter(|it| it.written_type.is_some());
            retyped.ok_or_else(|| {
                malformed(Flag::Retype, text, "`name: Type = value`")("it has no type".into())
            })
        };
        let removed = |text: &str| match text.contains('=') {
            true => assignment(Flag::Remove, text).map(|(name, value)| vec![(name, Some(value))]),
            false => Ok(names(text).map(|name| (name, None)).collect()),
        };
        let renamed = |text: &str| {
            let (from, to) = split(Flag::Rename, text, '=', "OLD=NEW")?;
            Ok((bare(from), notation.name(to.trim())?.to_owned()))
        };
        let bundle = |text: &str| {
            let form = "`name: Type = a, b`";
            let (head, fields) = split(Flag::Bundle, text, '=', form)?;
            let (name, type_name) = split(Flag::Bundle, head, ':', form)?;
            let fields: Vec<_> = names(fields).collect();
            if fields.is_empty() {
                return Err(malformed(Flag::Bundle, text, form)("it lists no parameter".into()));
            }
            let written_type = written_type(Flag::Bundle, notation.name(type_name.trim())?)?;
            Ok(Bundle { name: notation.name(name.trim())?.to_owned(), written_type, fields })
        };
        let given_value = |text: &str| {
            let (target, text) = split(Flag::Value, text, '=', "SITE=EXPR")?;
            let ((site, parameter), value) = (call_site(target), value(Flag::Value, text)?);
            Ok(GivenValue { site, parameter, has_hole: notation.has_hole(&value), value })
        };
        let returns = request.returns.as_deref().map(|it| it.trim().trim_start_matches("->"));
        let wrapper = |text: &str| {
            notation.wrapper(text).map_err(malformed(Flag::Wrap, text, "a `Result` or an `Option`"))
        };
        let at_calls = |text: &str| {
            let value = Some(value(Flag::AtCalls, text)?).filter(|it| notation.has_hole(it));
            value.ok_or_else(|| {
                malformed(Flag::AtCalls, text, "a use of the call")("it has no `$`".into())
            })
        };
        let asked = Self {
            wrap: request.wrap.as_deref().map(wrapper).transpose()?,
            is_async: request.r#async,
            at_calls: request.at_calls.as_deref().map(at_calls).transpose()?,
            add: each(&request.add, added)?,
            remove: each(&request.remove, removed)?.concat(),
            rename: each(&request.rename, renamed)?,
            retype: each(&request.retype, retyped)?,
            defaults: each(&request.default, |text| assignment(Flag::Default, text))?,
            bundles: each(&request.bundle, bundle)?,
            order: request.order.iter().flat_map(|it| names(it)).collect(),
            returns: returns.map(|it| written_type(Flag::Returns, it)).transpose()?,
            values: each(&request.value, given_value)?,
        };
        asked.require_a_change()?;
        let alters_results = asked.wrap.is_some() || asked.is_async;
        let problem = match () {
            () if asked.wrap.is_some() && asked.returns.is_some() => {
                text![Flag::Wrap, " and ", Flag::Returns, " both set the return type"]
            }
            () if asked.at_calls.is_some() && !alters_results => {
                text![Flag::AtCalls, " needs ", Flag::Wrap, " or ", Flag::Async]
            }
            () if !request.from.is_empty() && asked.add.is_empty() && !alters_results => {
                text![Flag::From, " needs ", Flag::Add, ", ", Flag::Wrap, " or ", Flag::Async]
            }
            () => return Ok(asked),
        };
        Err(Error::new(ErrorKind::Usage, problem, "leave it out"))
    }

    pub(super) fn added_names(&self) -> Vec<String> {
        self.add.iter().map(|it| it.name.clone()).collect()
    }

    /// What a caller on a path must get, if it lacks anything.
    pub(super) fn lacking(&self, present: &Present) -> Option<Self> {
        let add: Vec<_> =
            self.add.iter().filter(|it| !present.parameters.contains(&it.name)).cloned().collect();
        let is_added = |name: &String| add.iter().any(|it| it.name == *name);
        // One that comes first, as a context does, comes first in the callers too.
        let mut order: Vec<_> = self.order.iter().take_while(|it| is_added(it)).cloned().collect();
        if !order.is_empty() {
            let rest: Vec<_> =
                add.iter().map(|it| &it.name).filter(|it| !order.contains(it)).cloned().collect();
            order.extend(present.parameters.iter().cloned().chain(rest));
        }
        let applies = |it: &&GivenValue<F>| {
            !it.has_hole && !add.is_empty() && it.parameter.as_ref().is_none_or(is_added)
        };
        let (remove, rename, retype, bundles) = Default::default();
        let lacking = Self {
            defaults: self.defaults.iter().filter(|it| is_added(&it.0)).cloned().collect(),
            values: self.values.iter().filter(applies).cloned().collect(),
            wrap: self.wrap.clone().filter(|_| !present.is_wrapped),
            is_async: self.is_async && !present.is_async,
            at_calls: self.at_calls.clone(),
            returns: None,
            add,
            order,
            remove,
            rename,
            retype,
            bundles,
        };
        lacking.require_a_change().is_ok().then_some(lacking)
    }

    fn require_a_change(&self) -> Result<()> {
        let Self { add, remove, rename, retype, defaults, bundles, order, .. } = self;
        let lists = add.len() + remove.len() + rename.len() + retype.len() + order.len();
        let alters_results = self.returns.is_some() || self.wrap.is_some() || self.is_async;
        if lists + defaults.len() + bundles.len() > 0 || alters_results {
            return Ok(());
        }
        let flags = [Flag::Add, Flag::Remove, Flag::Order, Flag::Rename];
        let flags = flags.into_iter().fold(text!["give "], |all, flag| all + flag + ", ");
        let hint = text![flags, Flag::Retype, " or ", Flag::Returns];
        Err(Error::new(ErrorKind::Usage, "no change was asked for", hint))
    }
}

/// `ID` or `FILE:LINE`, and then perhaps `:NAME`. A name never starts with a digit.
fn call_site(target: &str) -> (CallSite, Option<String>) {
    let (site, name) = match target.trim().rsplit_once(':') {
        Some((site, name)) if name.parse::<u32>().is_err() => (site, Some(bare(name))),
        _ => (target.trim(), None),
    };
    let line = site.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
    let by_line = line.map(|(file, line)| CallSite::Line(file.to_owned(), line));
    (by_line.unwrap_or_else(|| CallSite::Id(site.trim().to_lowercase())), name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_named_by_id_or_by_line() {
        let line = CallSite::Line("src/a.py".into(), 12);
        assert_eq!(call_site("src/a.py:12"), (line.clone(), None));
        assert_eq!(call_site("src/a.py:12:log "), (line, Some("log".into())));
        assert_eq!(call_site("12345678"), (CallSite::Id("12345678".into()), None));
        assert_eq!(call_site("3FA9:n"), (CallSite::Id("3fa9".into()), Some("n".into())));
    }
}
