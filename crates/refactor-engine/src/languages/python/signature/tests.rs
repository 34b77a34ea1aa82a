use std::path::Path;
use std::sync::Arc;

use refactor_syntax::Dialect;

use super::*;
use crate::operations::signature::{Notation, Passing};
use crate::workspace::Source;

/// Calls `read` with the first `f` of `text`.
fn at_f<T>(text: &str, read: impl Fn(&File, Node) -> T) -> T {
    let source = Source::new(Path::new("/r"), "/r/a.py".into(), text.into(), Dialect::default());
    let file = File::parse(&Arc::new(source)).unwrap().unwrap();
    read(&file, file.node(refactor_text::whole_words(text, "f").next().unwrap()))
}

#[test]
fn markers_say_how_a_parameter_is_passed() {
    use Passing::*;
    let text = "class C:\n  def f(self, a, /, b: int = 1, *c: int, d, **e): ...\n";
    let function = at_f(text, declarations::function).unwrap();
    let passing: Vec<_> = function.parameters.iter().map(|it| it.passing).collect();
    assert_eq!(passing, [Positional, Either, Rest, Keyword, Keywords]);
    assert!(function.has_receiver);
}

#[test]
fn a_property_and_a_reader_of_locals_cannot_change() {
    let obstacle = |text| at_f(text, declarations::function).unwrap().obstacle;
    assert!(obstacle("class C:\n  @property\n  def f(self): ...\n").is_some());
    assert!(obstacle("def f(a):\n  return locals()\n").is_some());
    assert!(obstacle("def f(a):\n  return a\n").is_none());
}

#[test]
fn a_decorator_that_looks_at_the_arguments_does_not_forward() {
    let forwards = |body: &str| {
        let text = format!("def f(g):\n  def w(*a, **k):\n    return {body}\n  return w\n");
        at_f(&text, declarations::forwards)
    };
    assert_eq!(
        ["g(*a, **k)", "g(1, *a, **k)", "a[0] or g(*a, **k)"].map(forwards),
        [true, false, false]
    );
}

#[test]
fn a_flag_holds_one_type_and_one_expression() {
    let added = RULES.parameter("n: Literal['a=b'] = x == 1").unwrap();
    assert_eq!(
        [added.written_type, added.value].map(|it| it.unwrap().text),
        ["Literal['a=b']", "x == 1"]
    );
    for text in ["n = 1, 2", "n = 1] + [2", "n: = 1", "n =", "n = 1 # c"] {
        assert!(RULES.parameter(text).is_err(), "{text}");
    }
}

#[test]
fn each_style_of_docstring_names_its_parameter() {
    for line in
        ["  :param int size: x\n", "  :type size: int\n", "  size (int): x\n", "size : int\n"]
    {
        assert_eq!(Signatures.documented(line).map(|it| &line[it]), Some("size"), "{line}");
    }
    assert_eq!(Signatures.documented("  Cuts to size: fast\n"), None);
}
