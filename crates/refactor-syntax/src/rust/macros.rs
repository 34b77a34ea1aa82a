//! Macro calls, as far as expanding them in place needs them.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::ast::{self, AstNode};
use refactor_text::{Edit, TextRange, TextSize};

use super::file::RustFile;
use super::tokens::{Group, Token};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MacroCall {
    /// The call without its attributes.
    pub range: TextRange,
    pub name: TextSize,
    is_operand: bool,
    is_statement: bool,
}

/// Macros that take a format string, by its place among their arguments.
const FORMATTING: [&[&str]; 3] = [
    &[
        "format",
        "format_args",
        "print",
        "println",
        "eprint",
        "eprintln",
        "panic",
        "unreachable",
        "todo",
        "unimplemented",
        "anyhow",
        "bail",
        "trace",
        "debug",
        "info",
        "warn",
        "error",
    ],
    &["write", "writeln", "assert", "debug_assert", "ensure"],
    &["assert_eq", "assert_ne", "debug_assert_eq", "debug_assert_ne"],
];

impl MacroCall {
    pub fn is_item(&self) -> bool {
        !self.is_operand && !self.is_statement
    }

    /// The text that can stand in the call's place, given what it expands to.
    pub fn inlined(&self, expansion: &str) -> String {
        match (self.is_operand, self.is_statement) {
            (true, _) => format!("({{ {expansion}\n}})"),
            (_, true) => format!("; {expansion}\n"),
            _ => format!("{expansion}\n"),
        }
    }
}

impl RustFile {
    /// The call in ordinary code that holds `offset`, in its path or at any depth of its arguments.
    pub fn outermost_macro_call(&self, offset: TextSize) -> Option<MacroCall> {
        let call =
            self.root_layer().ancestors(offset).find_map(|(node, _)| ast::MacroCall::cast(node))?;
        let path = call.path()?;
        let user =
            call.syntax().parent().filter(|it| it.kind() == MACRO_EXPR).and_then(|it| it.parent());
        let is_statement =
            user.as_ref().is_some_and(|it| matches!(it.kind(), EXPR_STMT | STMT_LIST));
        Some(MacroCall {
            range: TextRange::new(
                path.syntax().text_range().start(),
                call.syntax().text_range().end(),
            ),
            name: path.segment()?.syntax().text_range().start(),
            is_operand: user.is_some() && !is_statement,
            is_statement,
        })
    }

    /// An edit that shows the arguments around `offset` as the expressions they look like, for a
    /// macro that drops them or that the server does not have. A lone word could be anything to a
    /// macro, so it counts only after a format string.
    pub fn as_plain_arguments(&self, offset: TextSize) -> Option<Edit> {
        let token = self.token_at(offset)?;
        let (open, name) = token
            .parents()
            .filter_map(|open| match open.group() {
                Group::MacroArguments { name } => Some((open, name)),
                _ => None,
            })
            .next()?;
        let formats =
            open.children().take_while(|it| it.index <= token.index).any(|it| it.kind() == STRING);
        let is_lone = open
            .list()
            .iter()
            .any(|entry| matches!(entry[..], [only] if only.index == token.index));
        let mut first = name;
        while let Some(colons) = first.after_pair(COLON, COLON) {
            first = colons
                .previous()
                .filter(|it| matches!(it.kind(), IDENT | CRATE_KW))
                .unwrap_or(colons);
        }
        let callee = if open.next()?.kind() == STRING { "format_args!" } else { "__call" };
        let fits = open.kind() == L_PAREN && self.layer_of(open).clean && (formats || !is_lone);
        fits.then(|| Edit::replace(TextRange::new(first.start(), open.start()), callee))
    }

    /// Whether `offset` is in the format string of a well-known macro.
    pub fn is_in_format_string(&self, offset: TextSize) -> bool {
        let formats = |string: Token| {
            let open = string.parent()?;
            let Group::MacroArguments { name } = open.group() else { return None };
            let place = FORMATTING.iter().position(|names| names.contains(&name.text()))?;
            Some(open.list().get(place)?[0].index == string.index)
        };
        self.token_at(offset).and_then(formats) == Some(true)
    }

    /// Whether the `write!` at `offset` is in a function that has a `Formatter`, and does not write
    /// to a variable that a `let` there declares.
    pub fn writes_to_a_formatter(&self, offset: TextSize) -> bool {
        let Some(function) = self.local_scope(offset, crate::Kind::Local) else { return false };
        let arguments = self.token_at(offset).and_then(|it| it.next()?.next());
        let mut first =
            arguments.into_iter().flat_map(Token::inside).take_while(|it| it.kind() != COMMA);
        let is_its_own = first.find(|it| it.kind() == IDENT).is_some_and(|target| {
            let mut tokens = self.tokens_in(TextRange::new(function.start(), offset));
            tokens.any(|it| it.text() == target.text() && self.initializer_at(it.start()).is_some())
        });
        self.text()[function].contains("Formatter") && !is_its_own
    }

    pub fn is_in_attribute(&self, offset: TextSize) -> bool {
        let mut around = self.token_at(offset).into_iter().flat_map(Token::parents);
        around.any(|open| matches!(open.group(), Group::Attribute))
    }

    /// Whether a server may point here for something that a macro or a derive declared.
    pub fn may_generate(&self, offset: TextSize) -> bool {
        let generates = |(node, range): (ra_ap_syntax::SyntaxNode, TextRange)| {
            matches!(node.kind(), MACRO_CALL | MACRO_RULES | ATTR)
                || range.start() == offset && node.children().any(|child| child.kind() == ATTR)
        };
        self.root_layer().ancestors(offset).any(generates)
    }

    /// Whether an attribute macro or a derive from outside the standard library gets the name at
    /// `offset`, and so may declare something else by it.
    pub fn is_read_by_a_proc_macro(&self, offset: TextSize) -> bool {
        const BUILT_IN: &str = "cfg doc allow expect warn deny deprecated inline must_use repr \
            non_exhaustive track_caller test derive Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd";
        let is_custom = |attribute: ra_ap_syntax::SyntaxNode| {
            let tokens = attribute.descendants_with_tokens().filter_map(|it| it.into_token());
            let words = Vec::from_iter(tokens.filter(|it| it.kind() == IDENT));
            let names =
                if words.first().is_some_and(|it| it.text() == "derive") { words.len() } else { 1 };
            words
                .iter()
                .take(names)
                .any(|word| BUILT_IN.split_whitespace().all(|it| it != word.text()))
        };
        let Some(layer) = self.token_at(offset).and_then(|it| self.layers(it).pop()) else {
            return true;
        };
        let mut items =
            layer.ancestors(offset).map(|it| it.0).filter(|it| it.kind() != SOURCE_FILE);
        items.any(|it| it.children().filter(|it| it.kind() == ATTR).any(is_custom))
    }

    /// Whether the name at `offset` is a segment of a path that starts in the scope around it. `Item` in
    /// `Iterator<Item = u8>` is none, and neither is `b` in `::a::b`.
    pub fn is_in_a_relative_path(&self, offset: TextSize) -> bool {
        let path = || {
            let name = self.layers(self.token_at(offset)?).pop()?.token(offset)?.parent()?;
            name.parent().filter(|it| it.kind() == PATH_SEGMENT)?.parent()?.first_token()
        };
        path().is_some_and(|it| it.kind() != COLON2)
    }

    /// The macros defined here whose rules match `word` literally.
    pub fn macros_matching(&self, word: &str) -> Vec<String> {
        let literals = self
            .all_tokens()
            .filter(|token| token.text() == word && token.previous_if(DOLLAR).is_none());
        let owners = literals.filter_map(|token| {
            token.parents().find_map(|open| {
                if let Group::Matcher { name } = open.group() {
                    Some(name.name().to_owned())
                } else {
                    None
                }
            })
        });
        owners.collect()
    }

    /// Whether the declaration named at `offset` carries the attribute `name`.
    pub fn has_attribute(&self, offset: TextSize, name: &str) -> bool {
        let declared = self.token_at(offset).and_then(|token| self.declaring_node(token));
        declared.is_some_and(|(node, layer)| {
            self.attributes(&node, &layer).iter().any(|meta| meta.name() == name)
        })
    }

    /// How many arguments the method declared at `offset` takes besides `self`.
    pub fn arity_at(&self, offset: TextSize) -> Option<usize> {
        let token = self.token_at(offset).filter(|token| self.layers(*token).len() == 1)?;
        let parameters: Vec<_> =
            ast::Fn::cast(self.declaring_node(token)?.0)?.param_list()?.params().collect();
        let is_fixed =
            parameters.iter().all(|it| it.syntax().children().all(|child| child.kind() != ATTR));
        is_fixed.then_some(parameters.len())
    }

    /// Whether the file has a `use path::*`.
    pub fn has_glob_import(&self) -> bool {
        self.all_tokens()
            .any(|token| token.kind() == STAR && token.after_pair(COLON, COLON).is_some())
    }
}
