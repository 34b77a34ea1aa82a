//! JavaScript and TypeScript, through Oxc's parser.

use std::ops::Range;

use oxc_allocator::Allocator;
use oxc_ast::ast::{
    AssignmentTarget, Class, ClassElement, Comment, Declaration, ExportDefaultDeclarationKind,
    Expression, Function, ObjectPropertyKind, Statement, TSInterfaceDeclaration,
    TSNamespaceDeclaration, TSNamespaceDeclarationBody, TSSignature, TSType, VariableDeclaration,
};
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType, Span};

use crate::lexer::{Family, Lexer, check_nesting};
use crate::nesting::{MAX_BRACKETS, TOO_MANY_BRACKETS};
use crate::outline::Outline;
use crate::{Kind, Language, PastLimit, Reading, SyntaxError, TooDeep};

pub(crate) fn read(
    language: Language,
    text: &str,
    outline: Option<&mut Outline>,
) -> Result<Reading, PastLimit> {
    check_nesting(Family::Script, text)?;
    if language != Language::JavaScript {
        check_angles(text)?;
    }
    let dialect = dialect(language);
    let allocator = Allocator::default();
    let options = ParseOptions {
        allow_return_outside_function: true,
        parse_regular_expression: true,
        ..ParseOptions::default()
    };
    let parse = |dialect| Parser::new(&allocator, text, dialect).with_options(options).parse();
    let mut parsed = parse(dialect.with_unambiguous(true));
    // Whether a file is a module is settled outside it, so either reading will do.
    for other in [dialect.with_module(true), dialect.with_commonjs(true)] {
        if !parsed.diagnostics.is_empty() {
            parsed = Some(parse(other)).filter(|it| it.diagnostics.is_empty()).unwrap_or(parsed);
        }
    }
    if let Some(outline) = outline {
        Walk { comments: &parsed.program.comments }.statements(outline, &parsed.program.body);
    }
    let found = parsed.diagnostics.iter().map(|it| {
        let label = it.labels.iter().find(|label| label.primary()).or(it.labels.first());
        SyntaxError::at(label.map_or(0..0, |label| range(label.span())), &it.message)
    });
    let found = found.collect();
    let is_flow = parsed.is_flow_language
        || language == Language::JavaScript
            && parsed
                .program
                .comments
                .iter()
                .take(3)
                .any(|it| text[range(it.span)].contains("@flow"));
    // Qt's translations are XML, in files named `.ts`.
    let is_foreign = is_flow || text.starts_with("<?xml");
    Ok(if is_foreign { Reading { errors: Vec::new(), doubts: found } } else { found.into() })
}

pub(crate) fn dialect(language: Language) -> SourceType {
    match language {
        Language::TypeScript => SourceType::ts(),
        Language::TypeScriptDeclarations => SourceType::d_ts(),
        Language::Tsx => SourceType::tsx(),
        _ => SourceType::jsx(),
    }
}

/// The parser tries each `<` as the start of type arguments, which is quadratic in a run of them.
fn check_angles(text: &str) -> Result<(), TooDeep> {
    let depths =
        Lexer::new(Family::Script, text).try_fold(0_usize, |open, token| match token.text {
            "<" => Some(open + 1).filter(|it| *it <= MAX_BRACKETS),
            ">" => Some(open.saturating_sub(1)),
            ";" | "=" | ")" | "}" => Some(0),
            _ => Some(open),
        });
    depths.map(drop).ok_or(TOO_MANY_BRACKETS)
}

fn range(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

struct Walk<'a> {
    comments: &'a [Comment],
}

impl Walk<'_> {
    /// Adds a declaration, from its doc comment on. `braces` is its body with them.
    fn add(
        &self,
        outline: &mut Outline,
        kind: Kind,
        name: Span,
        whole: Span,
        braces: Option<Span>,
    ) {
        let mut whole = range(whole);
        let earlier = self.comments.partition_point(|it| range(it.span).end <= whole.start);
        let doc = self.comments[..earlier].last().map(|it| range(it.span)).filter(|comment| {
            outline.slice(comment.clone()).starts_with("/**")
                && outline.is_attached(comment.clone(), whole.start)
        });
        whole.start = doc.map_or(whole.start, |comment| comment.start);
        let body = braces.and_then(|it| outline.within_brackets(range(it)));
        if name.is_empty() {
            outline.add_named(kind, "default", range(name), whole, body);
        } else {
            outline.add(kind, range(name), whole, body);
        }
    }

    fn statements(&self, outline: &mut Outline, statements: &[Statement]) {
        use ExportDefaultDeclarationKind::*;
        for statement in statements {
            let whole = statement.span();
            match statement {
                Statement::ExportDeclaration(it) => {
                    self.declaration(outline, &it.declaration, whole)
                }
                Statement::ExportDefaultDeclaration(export) => match &export.declaration {
                    FunctionDeclaration(it) => self.function(outline, it, whole),
                    ClassDeclaration(it) => self.class(outline, it, whole),
                    TSInterfaceDeclaration(it) => self.interface(outline, it, whole),
                    other => {
                        self.value(
                            outline,
                            Kind::Constant,
                            Span::empty(whole.start),
                            whole,
                            other.as_expression(),
                        );
                    }
                },
                Statement::ExpressionStatement(it) => self.export(outline, &it.expression, whole),
                _ => statement
                    .as_declaration()
                    .into_iter()
                    .for_each(|it| self.declaration(outline, it, whole)),
            }
        }
    }

    /// CommonJS: `exports.name = …`, `module.exports.name = …` and `module.exports = …`.
    fn export(&self, outline: &mut Outline, expression: &Expression, whole: Span) {
        let Expression::AssignmentExpression(assignment) = expression else { return };
        let AssignmentTarget::StaticMemberExpression(member) = &assignment.left else { return };
        let is_export = member.object.is_specific_id("exports")
            || member.object.is_specific_member_access("module", "exports")
            || member.object.is_specific_id("module") && member.property.name == "exports";
        // `exports.name = name` passes on what is declared elsewhere.
        if is_export && !assignment.right.is_specific_id(&member.property.name) {
            let value = Some(&assignment.right);
            self.value(outline, Kind::Variable, member.property.span, whole, value);
        }
    }

    fn declaration(&self, outline: &mut Outline, declaration: &Declaration, whole: Span) {
        match declaration {
            Declaration::FunctionDeclaration(it) => self.function(outline, it, whole),
            Declaration::ClassDeclaration(it) => self.class(outline, it, whole),
            Declaration::VariableDeclaration(it) => self.variables(outline, it, whole),
            Declaration::TSInterfaceDeclaration(it) => self.interface(outline, it, whole),
            Declaration::TSNamespaceDeclaration(it) => self.namespace(outline, it, whole),
            Declaration::TSTypeAliasDeclaration(it) => {
                self.add(outline, Kind::Type, it.id.span, whole, Some(it.type_annotation.span()));
                if let TSType::TSTypeLiteral(literal) = &it.type_annotation {
                    outline
                        .inside(Kind::Type, &it.id.name, |it| self.members(it, &literal.members));
                }
            }
            Declaration::TSEnumDeclaration(it) => {
                self.add(outline, Kind::Enum, it.id.span, whole, Some(it.body.span));
                outline.inside(Kind::Enum, &it.id.name, |outline| {
                    for member in &it.body.members {
                        self.add(outline, Kind::Variant, member.id.span(), member.span, None);
                    }
                });
            }
            Declaration::TSExternalModuleDeclaration(it) => {
                let Some(block) = &it.body else { return };
                self.add(outline, Kind::Module, it.id.span, whole, Some(block.span));
                outline.inside(Kind::Module, &it.id.value, |it| self.statements(it, &block.body));
            }
            Declaration::TSGlobalDeclaration(it) => self.statements(outline, &it.body.body),
            Declaration::TSImportEqualsDeclaration(_) => {}
        }
    }

    fn function(&self, outline: &mut Outline, function: &Function, whole: Span) {
        let name = function.id.as_ref().map_or(Span::empty(whole.start), |it| it.span);
        self.add(outline, Kind::Function, name, whole, function.body.as_ref().map(|it| it.span));
    }

    fn variables(&self, outline: &mut Outline, variables: &VariableDeclaration, whole: Span) {
        let kind = if variables.kind.is_const() { Kind::Constant } else { Kind::Variable };
        for variable in &variables.declarations {
            let Some(name) = variable.id.get_binding_identifier() else { continue };
            let whole = if variables.declarations.len() == 1 { whole } else { variable.span };
            self.value(outline, kind, name.span, whole, variable.init.as_ref());
        }
    }

    fn value(
        &self,
        outline: &mut Outline,
        kind: Kind,
        name: Span,
        whole: Span,
        value: Option<&Expression>,
    ) {
        let (kind, braces) = match value.map(Expression::get_inner_expression) {
            Some(Expression::ArrowFunctionExpression(it)) => (Kind::Function, Some(it.body.span())),
            Some(Expression::FunctionExpression(it)) => {
                (Kind::Function, it.body.as_ref().map(|body| body.span))
            }
            Some(Expression::ObjectExpression(object)) => {
                let owner = if name.is_empty() { "default" } else { outline.slice(range(name)) };
                outline.inside(kind, owner, |outline| {
                    for property in &object.properties {
                        if let ObjectPropertyKind::ObjectProperty(it) = property
                            && it.value.is_function()
                        {
                            self.add(outline, Kind::Method, it.key.span(), it.span, None);
                        }
                    }
                });
                (kind, Some(object.span))
            }
            _ => (kind, None),
        };
        self.add(outline, kind, name, whole, braces);
    }

    fn class(&self, outline: &mut Outline, class: &Class, whole: Span) {
        // Decorators may stand before `export`.
        let whole = class.decorators.iter().fold(whole, |whole, it| whole.merge(it.span));
        let name = class.id.as_ref().map_or(Span::empty(whole.start), |it| it.span);
        self.add(outline, Kind::Class, name, whole, Some(class.body.span));
        outline.inside(
            Kind::Class,
            class.id.as_ref().map_or("default", |it| it.name.as_str()),
            |outline| {
                for element in &class.body.body {
                    let Some(key) = element.property_key() else { continue };
                    let (kind, braces) = match element {
                        ClassElement::MethodDefinition(it) => {
                            (Kind::Method, it.value.body.as_ref().map(|body| body.span))
                        }
                        _ => (Kind::Field, None),
                    };
                    self.add(outline, kind, key.span(), element.span(), braces);
                }
            },
        );
    }

    fn interface(&self, outline: &mut Outline, interface: &TSInterfaceDeclaration, whole: Span) {
        self.add(outline, Kind::Interface, interface.id.span, whole, Some(interface.body.span));
        outline.inside(Kind::Interface, &interface.id.name, |it| {
            self.members(it, &interface.body.body)
        });
    }

    fn members(&self, outline: &mut Outline, signatures: &[TSSignature]) {
        for signature in signatures {
            let (kind, key) = match signature {
                TSSignature::TSPropertySignature(it) => (Kind::Field, &it.key),
                TSSignature::TSMethodSignature(it) => (Kind::Method, &it.key),
                _ => continue,
            };
            self.add(outline, kind, key.span(), signature.span(), None);
        }
    }

    fn namespace(&self, outline: &mut Outline, namespace: &TSNamespaceDeclaration, whole: Span) {
        let name = &namespace.id;
        match &namespace.body {
            TSNamespaceDeclarationBody::TSModuleBlock(block) => {
                self.add(outline, Kind::Module, name.span, whole, Some(block.span));
                outline.inside(Kind::Module, &name.name, |it| self.statements(it, &block.body));
            }
            TSNamespaceDeclarationBody::TSNamespaceDeclaration(inner) => {
                outline.inside(Kind::Module, &name.name, |it| self.namespace(it, inner, whole));
            }
        }
    }
}
