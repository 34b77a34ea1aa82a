use refactor_text::TextRange;

use super::*;

/// `a`, `a?` (optional), `a/` (no keyword), `*a`, `**a`; and `+a` for one that gets a value.
fn parameter(text: &str) -> Parameter {
    let passing = match () {
        () if text.starts_with("**") => Passing::Keywords,
        () if text.starts_with('*') => Passing::Rest,
        () if text.contains('/') => Passing::Positional,
        () => Passing::Either,
    };
    let (name, range) = (text.trim_matches(['*', '?', '/', '+']).to_owned(), TextRange::default());
    let is_optional = text.contains('?');
    Parameter {
        name: Some(name),
        binding: range,
        head: range,
        entry: 0,
        written_type: None,
        default: None,
        is_optional,
        passing,
    }
}

fn argument(text: &str) -> Argument {
    let given = match text.split_once('=') {
        Some((name, _)) => Given::Keyword(name.into()),
        None if text.starts_with("**") => Given::Keywords,
        None if text.starts_with('*') => Given::Spread,
        None => Given::Positional,
    };
    let form = if text.ends_with("()") { Form::Calls } else { Form::Literal };
    Argument { given, value: TextRange::default(), form, is_bare: false }
}

fn call(old: &str, new: &str, call: &str) -> String {
    let parameters: Vec<_> = old.split_whitespace().map(parameter).collect();
    let place = |text| {
        let Parameter { name, passing, is_optional, .. } = parameter(text);
        let old = parameters.iter().position(|it| it.name == name);
        Place { name: name.unwrap(), slot: None, old, passing, is_optional, has_one_name: true }
    };
    let places: Vec<_> = new.split_whitespace().map(place).collect();
    let texts: Vec<_> = call.split_whitespace().collect();
    let arguments: Vec<_> = texts.iter().copied().map(argument).collect();
    let Some(binding) = bind(&parameters, &arguments, 0, false) else { return "unfit".into() };
    let arrangement = Arrangement {
        parameters: &parameters,
        places: &places,
        arguments: &arguments,
        binding: &binding,
        has_value: new.split_whitespace().map(|it| it.starts_with('+')).collect(),
        can_omit: old.contains('/'),
    };
    let show = |it: &Passed| {
        let text = match it.content {
            Content::Old(at) => texts[at],
            Content::New => "NEW",
            Content::Omitted => "_",
        };
        match (it.place, text.rsplit('=').next().unwrap()) {
            (None, _) => text.to_owned(),
            (Some(at), value) if it.is_keyword => format!("{}={value}", places[at].name),
            (_, value) => value.to_owned(),
        }
    };
    match arrangement.arguments() {
        Ok(passed) => passed.iter().map(show).collect::<Vec<_>>().join(" "),
        Err(_) => "unclear".into(),
    }
}

#[test]
fn keywords_stay_and_positions_follow() {
    assert_eq!(call("a b", "b a", "1 2"), "2 1");
    assert_eq!(call("a b", "b a", "1 b=2"), "a=1 b=2");
    assert_eq!(call("a b", "b a", "b=2 a=1"), "b=2 a=1");
    assert_eq!(call("a b", "b/ a", "1 b=2"), "2 1");
}

#[test]
fn arguments_with_effects_keep_their_order_as_keywords() {
    assert_eq!(call("a b", "b a", "f() g()"), "a=f() b=g()");
    assert_eq!(call("a b", "b a", "f() 2"), "2 f()");
}

#[test]
fn a_new_default_is_passed_by_keyword_before_a_spread_of_keywords() {
    assert_eq!(call("a **k", "a +n? **k", "1 x=2 **more"), "1 x=2 n=NEW **more");
    assert_eq!(call("a **k", "a n? **k", "1 n=2"), "unclear");
}

#[test]
fn an_argument_that_is_left_out_keeps_the_later_ones_in_place() {
    assert_eq!(call("a? b?", "b? a?", "1"), "a=1");
    assert_eq!(call("a?/ b?/", "b?/ a?/", "1"), "_ 1");
    assert_eq!(call("a *r", "a n? *r", "1 2"), "unclear");
}

#[test]
fn a_spread_must_fill_the_same_parameters() {
    assert_eq!(call("a b", "b a", "*pair"), "unclear");
    assert_eq!(call("a b", "a", "*pair"), "unclear");
    assert_eq!(call("a b", "+n a b", "*pair"), "NEW *pair");
    assert_eq!(call("a b", "a b +n", "*pair"), "*pair n=NEW");
    assert_eq!(call("a/ b/", "a/ b/ +n/", "*pair"), "unclear");
    assert_eq!(call("a b *r", "b a *r", "1 2 *more"), "2 1 *more");
    assert_eq!(call("a b", "a", "1 **options"), "unclear");
    assert_eq!(call("a **k", "a", "1 x=2"), "unclear");
}

#[test]
fn a_call_that_does_not_fit_is_not_guessed_at() {
    for arguments in ["1", "1 2 3", "1 a=2", "1 2 c=3"] {
        assert_eq!(call("a b", "b a", arguments), "unfit", "{arguments}");
    }
}
