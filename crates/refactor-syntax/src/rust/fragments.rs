//! Types, values and parameters that a caller writes outside any file.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::ast::{self, AstNode, HasName};
use ra_ap_syntax::{Edition, SyntaxNode};
use refactor_text::{TextRange, TextSize, size_of};

use super::effects::Argument;
use super::file::parse_tree;
use super::functions::PRIMITIVES;
use super::tokens::{Group, Tokens};

/// The edition that reserves the fewest words, and still has `async` and `dyn`.
const EDITION: Edition = Edition::Edition2021;
const LET: &str = "fn w() { let ";
const LET_TYPE: &str = "fn w() { let _: ";
const LET_VALUE: &str = "fn w() { let _ = ";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FragmentError(String);

/// One type or one expression.
#[derive(Debug, Clone)]
pub struct Fragment {
    pub text: String,
    /// The names in it and the `$`s, in order.
    pub parts: Vec<(TextRange, Part)>,
    /// Whether it is made of literals, constants and `$` alone.
    pub is_constant: bool,
    is_type: bool,
    /// The text with `_` for `$`.
    parsed: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// `$`: a call's old argument.
    Hole,
    /// The start of a path, which must be in scope.
    Head { is_value: bool },
    /// A later segment of a path, or a lifetime: it must resolve, and no import can help.
    Tail,
    /// Any other identifier, `crate`, `self` and `super` included.
    Word,
}

/// `name: Type = value`.
#[derive(Debug, Clone)]
pub struct ParameterText {
    /// Without `r#`. It may be `_`, or a position.
    pub name: String,
    pub is_mutable: bool,
    pub written_type: Fragment,
    pub value: Option<Fragment>,
}

impl ParameterText {
    pub fn parse(text: &str) -> Result<Self, FragmentError> {
        let text = text.trim();
        let statement = statement(LET, text)?;
        let fail = |problem: &str| FragmentError(problem.into());
        let (name, is_mutable) = match statement.pat() {
            Some(ast::Pat::IdentPat(it)) if it.pat().is_none() && it.ref_token().is_none() => (
                it.name().map(|name| name.to_string()).unwrap_or_default(),
                it.mut_token().is_some(),
            ),
            Some(it @ (ast::Pat::WildcardPat(_) | ast::Pat::LiteralPat(_))) => {
                (it.to_string(), false)
            }
            _ => return Err(fail("it does not start with a name")),
        };
        let part = |node: &SyntaxNode| &text[node.text_range() - TextSize::of(LET)];
        let written = statement.ty().ok_or_else(|| fail("it has no type"))?;
        Ok(Self {
            name: name.trim_start_matches("r#").to_owned(),
            is_mutable,
            written_type: Fragment::of_type(part(written.syntax()))?,
            value: statement
                .initializer()
                .map(|it| Fragment::of_value(part(it.syntax())))
                .transpose()?,
        })
    }
}

impl Fragment {
    pub fn of_type(text: &str) -> Result<Self, FragmentError> {
        let statement = statement(LET_TYPE, text.trim())?;
        let written = statement.ty().filter(|_| statement.initializer().is_none());
        let fragment = Self::new(LET_TYPE, text.trim(), written.map(|it| it.syntax().clone()))?;
        let is_inferred = statement.syntax().descendants().any(|it| it.kind() == INFER_TYPE);
        match is_inferred {
            true => Err(FragmentError("a type in a signature cannot hold `_` or `$`".into())),
            false => Ok(fragment),
        }
    }

    /// A type with one `$` in it.
    pub fn of_wrapper(text: &str) -> Result<Self, FragmentError> {
        let statement = statement(LET_TYPE, text.trim())?;
        let written = statement.ty().filter(|_| statement.initializer().is_none());
        let fragment = Self::new(LET_TYPE, text.trim(), written.map(|it| it.syntax().clone()))?;
        match fragment.holes().count() {
            1 => Ok(fragment),
            _ => Err(FragmentError("it needs one `$`, for the old type".into())),
        }
    }

    /// A variable that is known to be in scope.
    pub fn of_variable(name: &str) -> Self {
        let (text, parsed) = (name.to_owned(), name.to_owned());
        Self { text, parts: Vec::new(), is_constant: false, is_type: false, parsed }
    }

    /// Whether no operator beside it could take it apart.
    pub fn is_term(&self) -> bool {
        let value = statement(LET_VALUE, &self.text).ok().and_then(|it| it.initializer());
        value.is_some_and(|it| {
            matches!(it.syntax().kind(), LITERAL | PATH_EXPR | FIELD_EXPR | INDEX_EXPR | MACRO_EXPR)
                || matches!(
                    it.syntax().kind(),
                    CALL_EXPR | METHOD_CALL_EXPR | PAREN_EXPR | TUPLE_EXPR
                )
                || matches!(it.syntax().kind(), TRY_EXPR | AWAIT_EXPR | UNDERSCORE_EXPR)
        })
    }

    pub fn of_value(text: &str) -> Result<Self, FragmentError> {
        let value = statement(LET_VALUE, text.trim())?.initializer();
        Self::new(LET_VALUE, text.trim(), value.map(|it| it.syntax().clone()))
    }

    fn new(prefix: &str, text: &str, node: Option<SyntaxNode>) -> Result<Self, FragmentError> {
        let node = node.ok_or_else(|| FragmentError("it is more or less than that".into()))?;
        let tokens = lexed(text)?;
        let bound: Vec<_> =
            node.descendants().filter_map(ast::IdentPat::cast).filter_map(|it| it.name()).collect();
        let parts = tokens.all(text).filter_map(|token| {
            let follows_dollar =
                token.previous_if(DOLLAR).is_some_and(|it| it.range().end() == token.start());
            let starts_metavariable = token.next().is_some_and(|next| {
                matches!(next.kind(), IDENT | CRATE_KW) && next.start() == token.range().end()
            });
            let part = match token.kind() {
                DOLLAR if !starts_metavariable => Part::Hole,
                LIFETIME_IDENT if !matches!(token.text(), "'static" | "'_") => Part::Tail,
                IDENT if follows_dollar || bound.iter().any(|it| it.text() == token.text()) => {
                    Part::Word
                }
                CRATE_KW | SELF_KW | SUPER_KW if !follows_dollar => Part::Word,
                IDENT => {
                    path_part(&node, token.start() + TextSize::of(prefix)).unwrap_or(Part::Word)
                }
                _ => return None,
            };
            Some((token.range(), part))
        });
        let parts: Vec<_> = parts.collect();
        let parsed = without_dollars(text)?;
        let has_variable =
            parts.iter().any(|(range, _)| text[*range].starts_with(char::is_lowercase));
        Ok(Self {
            text: text.to_owned(),
            parts,
            is_constant: !has_variable,
            is_type: ast::Type::can_cast(node.kind()),
            parsed,
        })
    }

    pub fn holes(&self) -> impl Iterator<Item = TextRange> {
        self.parts.iter().filter(|(_, part)| *part == Part::Hole).map(|(range, _)| *range)
    }

    /// Whether `argument` needs parentheses at `hole`, because of precedence.
    pub fn needs_parentheses(&self, hole: TextRange, argument: &Argument) -> bool {
        let in_macro = lexed(&self.text).ok().and_then(|tokens| {
            let token = tokens.from(&self.text, hole.start())?;
            let is_alone = [token.previous()?, token.next()?]
                .iter()
                .all(|it| matches!(it.kind(), COMMA | SEMICOLON) || it.partner().is_some());
            let mut groups = token.parents().map(|open| open.group());
            groups.any(|it| matches!(it, Group::MacroArguments { .. })).then_some(!is_alone)
        });
        in_macro.unwrap_or_else(|| {
            let mut text = self.parsed.clone();
            text.replace_range(std::ops::Range::<usize>::from(hole), &argument.parsed);
            let place = TextRange::at(
                hole.start() + TextSize::of(LET_VALUE),
                size_of(argument.parsed.len()),
            );
            let is_whole =
                |it: SyntaxNode| it.text_range() == place && ast::Expr::can_cast(it.kind());
            !statement(LET_VALUE, &text).is_ok_and(|it| it.syntax().descendants().any(is_whole))
        })
    }

    /// If `hole` may be evaluated late, often or never: the variables that the value declares around it.
    pub fn deferral(&self, hole: TextRange) -> Option<Vec<String>> {
        let value = statement(LET_VALUE, &self.text).ok()?.initializer()?;
        let hole = hole + TextSize::of(LET_VALUE);
        let defers = |node: &SyntaxNode| {
            let is_later_part =
                node.first_child().is_some_and(|it| !it.text_range().contains_range(hole));
            match node.kind() {
                CLOSURE_EXPR | BLOCK_EXPR | MATCH_ARM | WHILE_EXPR => true,
                BIN_EXPR => {
                    is_later_part
                        && ast::BinExpr::cast(node.clone()).is_some_and(|it| {
                            matches!(it.op_kind(), Some(ast::BinaryOp::LogicOp(_)))
                        })
                }
                IF_EXPR | FOR_EXPR => is_later_part,
                _ => false,
            }
        };
        let outermost = value
            .syntax()
            .descendants()
            .find(|it| it.text_range().contains_range(hole) && defers(it))?;
        let bound = outermost.descendants().filter_map(|it| ast::IdentPat::cast(it)?.name());
        Some(
            bound
                .map(|it| it.to_string())
                .filter(|it| !it.starts_with(char::is_uppercase))
                .collect(),
        )
    }

    /// The segments of the path that the name at `range` is in, up to that name.
    pub fn path_to(&self, range: TextRange) -> Vec<&str> {
        let mut path = vec![range];
        for (earlier, _) in self.parts.iter().rev().filter(|(it, _)| it.end() <= range.start()) {
            if self.text[TextRange::new(earlier.end(), path[0].start())].trim() != "::" {
                break;
            }
            path.insert(0, *earlier);
        }
        path.into_iter().map(|it| &self.text[it]).collect()
    }

    /// An item that holds it, and where it starts there.
    pub fn as_item(&self) -> (String, TextSize) {
        let (head, tail) = if self.is_type { ("fn w(_: ", ") {}") } else { (LET_VALUE, "; }") };
        (format!("{head}{}{tail}", self.parsed), TextSize::of(head))
    }

    #[cfg(test)]
    fn as_argument(&self) -> Argument {
        let file = crate::rust::RustFile::fixture(&self.as_item().0);
        let layer = file.root_layer();
        let value = layer.root.descendants().find_map(|it| ast::LetStmt::cast(it)?.initializer());
        file.argument(value.unwrap().syntax(), &layer)
    }
}

fn path_part(root: &SyntaxNode, offset: TextSize) -> Option<Part> {
    let token = root.token_at_offset(offset).right_biased()?;
    let segment = ast::PathSegment::cast(token.parent()?.parent()?)?;
    let path = segment.parent_path();
    let user = path.top_path().syntax().parent()?;
    match path.qualifier() {
        _ if user.kind() == MACRO_CALL || PRIMITIVES.contains(&token.text()) => None,
        None if segment.coloncolon_token().is_none() => {
            Some(Part::Head { is_value: path.syntax().parent()?.kind() == PATH_EXPR })
        }
        _ => Some(Part::Tail),
    }
}

fn lexed(text: &str) -> Result<Tokens, FragmentError> {
    Tokens::new(text, EDITION).map_err(|deep| FragmentError(deep.to_string()))
}

fn without_dollars(text: &str) -> Result<String, FragmentError> {
    let mut plain = text.to_owned();
    for dollar in lexed(text)?.all(text).filter(|token| token.kind() == DOLLAR) {
        plain.replace_range(std::ops::Range::<usize>::from(dollar.range()), "_");
    }
    Ok(plain)
}

/// The `let` statement that `text` completes, if it does so exactly.
fn statement(prefix: &str, text: &str) -> Result<ast::LetStmt, FragmentError> {
    let tokens = lexed(text)?;
    if tokens.comments.last().is_some_and(|it| it.end() == TextSize::of(text)) {
        return Err(FragmentError("it ends in a comment".into()));
    }
    let whole = format!("{prefix}{}; }}", without_dollars(text)?);
    let (tree, errors) = parse_tree(&whole, EDITION, &tokens, true);
    if let Some(error) = errors.first() {
        let offset = usize::from(error.range.start()).saturating_sub(prefix.len()).min(text.len());
        let place = match text.get(offset..).map(str::trim_start) {
            Some("") | None => "at its end".to_owned(),
            Some(rest) => format!("at `{rest}`"),
        };
        return Err(FragmentError(format!("it stops making sense {place}")));
    }
    let first = SyntaxNode::new_root(tree).descendants().find_map(ast::LetStmt::cast);
    let end = TextSize::of(prefix) + TextSize::of(text) + TextSize::of(';');
    first
        .filter(|it| it.syntax().text_range().end() == end && it.let_else().is_none())
        .ok_or_else(|| FragmentError("it is more than that".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_split_by_the_parser() {
        let text = "mut r#in: impl Iterator<Item = a::B> = [$, '$' as u8].map(|x| g(x))";
        let ParameterText { name, is_mutable, written_type, value } =
            ParameterText::parse(text).unwrap();
        assert_eq!((name.as_str(), is_mutable), ("in", true));
        assert_eq!(written_type.text, "impl Iterator<Item = a::B>");
        let value = value.unwrap();
        let parts = value.parts.iter().filter(|(_, part)| *part != Part::Word);
        let parts: Vec<_> = parts.map(|(range, part)| (&value.text[*range], *part)).collect();
        assert_eq!(parts, [("$", Part::Hole), ("g", Part::Head { is_value: true })]);
    }

    #[test]
    fn anything_more_or_less_is_refused() {
        let malformed = [
            "",
            "a",
            "a = 1",
            "a: u8 =",
            "a: u8 = 1, 2",
            "a: u8 = 1; let b = 2",
            "a: u8 = 1 // c",
            "(a, b): P",
            "a: _",
            "a: u8 = (1",
        ];
        for text in malformed {
            assert!(ParameterText::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_hole_that_may_be_skipped_is_deferred() {
        let deferral = |text| {
            let value = Fragment::of_value(text).unwrap();
            value.deferral(value.holes().next().unwrap())
        };
        assert_eq!(deferral("|x| x + $"), Some(vec!["x".into()]));
        assert!(deferral("a && $").is_some() && deferral("if a { $ } else { 0 }").is_some());
        assert!(deferral("$.map(|x| x)").is_none() && deferral("if $ { 1 } else { 0 }").is_none());
    }

    #[test]
    fn parentheses_come_only_where_precedence_needs_them() {
        let needs = |template, argument| {
            let template = Fragment::of_value(template).unwrap();
            let argument = Fragment::of_value(argument).unwrap().as_argument();
            template.needs_parentheses(template.holes().next().unwrap(), &argument)
        };
        for (template, argument) in [
            ("&$", "a + b"),
            ("$.len()", "&a"),
            ("1 - $", "a - b"),
            ("$ < 3", "a as u8"),
            ("$()", "a.b"),
            ("m!(-$)", "a + b"),
        ] {
            assert!(needs(template, argument), "{template} {argument}");
        }
        for (template, argument) in
            [("&$", "a.b()"), ("Some($)", "a + b"), ("$ - 1", "a - b"), ("vec![$]", "a + b")]
        {
            assert!(!needs(template, argument), "{template} {argument}");
        }
    }
}
