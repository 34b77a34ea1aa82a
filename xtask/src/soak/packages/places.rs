//! Places to extract from and to inline at, found by a text's layout alone.

use crate::soak::text::is_word_character;

/// What starts a statement that goes on with an earlier one, or belongs to a `switch`.
const CLAUSES: [&str; 8] =
    ["else", "elif", "except", "finally", "case", "default", "catch", "where"];

fn depth(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn starts_a_statement(line: &str) -> bool {
    let word = line.trim_start().split(|it| !is_word_character(it)).next().unwrap_or_default();
    depth(line) > 0 && !word.is_empty() && !CLAUSES.contains(&word) && !line.ends_with(',')
}

/// Runs of one to three statements that are equally indented.
pub fn statements(text: &str) -> Vec<String> {
    let (lines, mut runs) = (Vec::from_iter(text.lines()), Vec::new());
    for (first, line) in lines.iter().enumerate().filter(|it| starts_a_statement(it.1)) {
        let is_inside = |it: &&&str| it.trim().is_empty() || depth(it) >= depth(line);
        let block = &lines[first..first + lines[first..].iter().take_while(is_inside).count()];
        let is_next = |at: &usize| {
            block.get(*at).is_none_or(|it| depth(it) == depth(line) && starts_a_statement(it))
        };
        let ends = (1..=block.len()).filter(is_next).take(3);
        runs.extend(ends.map(|end| block[..end].join("\n").trim().to_owned()));
    }
    runs
}

/// What one line assigns, returns or tests, and the arguments of its last call.
pub fn expressions(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    for line in text.lines().filter(|it| starts_a_statement(it)).map(str::trim) {
        let value = ["return ", " = ", " := ", "if "].iter().find_map(|it| line.split_once(it));
        found.extend(value.map(|it| it.1.trim_end_matches([';', ':', '{', ' '])));
        let arguments = line.rsplit_once('(').and_then(|it| it.1.split_once(')'));
        found.extend(arguments.into_iter().flat_map(|it| it.0.split(", ")));
    }
    let is_whole = |it: &&str| {
        let count = |marks: [char; 3]| it.matches(marks).count();
        !it.chars().all(is_word_character) && count(['(', '[', '{']) == count([')', ']', '}'])
    };
    found.into_iter().filter(is_whole).map(Into::into).collect()
}

/// A name on a line.
pub struct Word<'a> {
    pub name: &'a str,
    /// From 1.
    pub line: usize,
    pub column: usize,
    /// The line from the name on.
    pub rest: &'a str,
}

fn words(text: &str) -> impl Iterator<Item = (&str, Word<'_>)> {
    let lines =
        text.lines().enumerate().filter(|it| !it.1.trim_start().starts_with(['#', '/', '*']));
    lines.flat_map(|(index, line)| {
        let starts = line.char_indices().map(|it| it.0).filter(move |at| {
            line[*at..].starts_with(is_word_character) && !line[..*at].ends_with(is_word_character)
        });
        starts.map(move |at| {
            let (before, rest) = line.split_at(at);
            let name = rest.split(|it| !is_word_character(it)).next().unwrap_or_default();
            (before, Word { name, line: index + 1, column: before.chars().count() + 1, rest })
        })
    })
}

/// The variables that a line inside a function starts by giving a value.
pub fn variables(text: &str) -> Vec<Word<'_>> {
    let is_declared = |(before, word): &(&str, Word)| {
        let after = &word.rest[word.name.len()..];
        depth(before) > 0
            && matches!(before.trim(), "" | "let" | "const")
            && (after.starts_with(" = ") || after.starts_with(" := "))
            && !after.ends_with(',')
    };
    words(text).filter(is_declared).map(|it| it.1).collect()
}

/// The names that are called inside a function.
pub fn calls(text: &str) -> Vec<Word<'_>> {
    let is_called = |(before, word): &(&str, Word)| {
        let declares = before.ends_with("fn ") || before.ends_with("def ");
        depth(before) > 0 && !declares && word.rest[word.name.len()..].starts_with('(')
    };
    words(text).filter(is_called).map(|it| it.1).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "fn f() {\n  let a = g(b.c, 1);\n  if a > 1 {\n    h();\n  } else {}\n}\n";

    #[test]
    fn a_run_takes_whole_statements() {
        let (first, second) = ("let a = g(b.c, 1);", "if a > 1 {\n    h();\n  } else {}");
        assert_eq!(statements(TEXT), [first, &format!("{first}\n  {second}"), second, "h();"]);
    }

    #[test]
    fn values_variables_and_calls_are_found() {
        assert_eq!(expressions(TEXT), ["g(b.c, 1)", "b.c", "a > 1"]);
        let places = |all: Vec<Word>| Vec::from_iter(all.iter().map(|it| (it.line, it.column)));
        assert_eq!(places(variables(TEXT)), [(2, 7)]);
        assert_eq!(places(calls(TEXT)), [(2, 11), (4, 5)]);
    }
}
