//! Macro calls that hold items, as `cfg_if!` does.

use ra_ap_syntax::SyntaxKind::*;
use refactor_text::{TextRange, TextSize};

use super::file::RustFile;
use super::tokens::{Group, Token};

impl RustFile {
    /// The macros whose calls in `body` hold `offset`, outermost first. `None` if an `extern` block
    /// or a macro's definition does.
    pub fn macros_around(&self, offset: TextSize, body: TextRange) -> Option<Vec<String>> {
        let mut names = Vec::new();
        for open in self.token_at(offset)?.parents().filter(|it| body.contains(it.start())) {
            let is_foreign =
                open.previous().is_some_and(|it| matches!(it.kind(), STRING | EXTERN_KW));
            match open.group() {
                Group::MacroArguments { name } => names.insert(0, name.name().to_owned()),
                Group::Plain if !is_foreign => {}
                _ => return None,
            }
        }
        Some(names)
    }

    /// The innermost macro call around `offset`, with its attributes and its `;`.
    pub fn macro_call_around(&self, offset: TextSize) -> Option<TextRange> {
        let mut around = self.ancestors(self.token_at(offset)?).into_iter();
        let (call, range, layer) = around.find(|it| it.0.kind() == MACRO_CALL)?;
        let start = layer.in_file(TextRange::empty(super::declarations::own_start(&call)?))?;
        Some(TextRange::new(start.start(), range.end()))
    }

    /// `ranges`, and each `name! { .. }` that would be empty without them.
    pub fn with_emptied_macros(&self, mut ranges: Vec<TextRange>) -> Vec<TextRange> {
        let mut done = 0;
        while let Some(range) = ranges.get(done) {
            done += 1;
            let open = self.token_from(range.start()).and_then(Token::parent);
            let Some(open) = open.filter(|it| it.kind() == L_CURLY) else { continue };
            let Group::MacroArguments { name } = open.group() else { continue };
            let goes = |it: Token| ranges.iter().any(|range| range.contains(it.start()));
            let stands_alone =
                name.previous().is_none_or(|it| !matches!(it.kind(), COLON | R_BRACK))
                    || name.previous().and_then(Token::partner).is_some_and(is_inner_attribute);
            if stands_alone && !goes(name) && open.children().all(goes) {
                ranges.push(name.range().cover(open.tree_range()));
            }
        }
        ranges
    }
}

fn is_inner_attribute(open: Token) -> bool {
    open.previous_if(BANG).is_some()
}

#[cfg(test)]
mod tests {
    use refactor_text::{EditSet, removals, whole_words};

    use super::*;

    #[test]
    fn a_call_goes_with_its_last_item() {
        let text = "a! {\n    b! { fn f() {} }\n}\nc! { fn f() {} fn g() {} }\n";
        let file = RustFile::fixture(text);
        let gone = file.declarations().into_iter().filter(|it| it.name == "f").map(|it| it.range);
        let edits = removals(text, file.with_emptied_macros(gone.collect()));
        assert_eq!(EditSet::new(edits).unwrap().apply(text), "c! { fn g() {} }\n");
    }

    #[test]
    fn an_extern_block_is_no_macro() {
        let around = |text: &str| {
            let name = whole_words(text, "f").next().unwrap();
            RustFile::fixture(text)
                .macros_around(name.start(), TextRange::up_to(TextSize::of(text)))
        };
        assert_eq!(around("a! { b! { fn f() {} } }").unwrap(), ["a", "b"]);
        assert_eq!(around("a! { extern \"C\" { fn f(); } }"), None);
    }
}
