//! Mentions in JavaScript and TypeScript.

use std::collections::BTreeSet;

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{
    BinaryOperator, BindingPattern, Expression, ImportDeclarationSpecifier, ObjectPropertyKind,
    Program, TSType,
};
use oxc_ast_visit::Visit;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, Span};
use refactor_text::whole_words;

use super::{Role, Usage, Usages};
use crate::Language;

/// Functions that take a member's name as a string.
const REFLECTION: &[&str] = &[
    "hasOwn",
    "hasOwnProperty",
    "hasOwnProperty.call",
    "defineProperty",
    "getOwnPropertyDescriptor",
    "Reflect.get",
    "Reflect.set",
    "Reflect.has",
    "spyOn",
    "stub",
    "toHaveProperty",
];

/// `None` if the parser gave up, which leaves no tree.
pub(super) fn with_program<T>(
    language: Language,
    text: &str,
    read: impl FnOnce(&Program) -> T,
) -> Option<T> {
    let allocator = Allocator::default();
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let dialect = crate::script::dialect(language).with_unambiguous(true);
    let parsed = Parser::new(&allocator, text, dialect).with_options(options).parse();
    (parsed.diagnostics.is_empty() || !parsed.program.body.is_empty())
        .then(|| read(&parsed.program))
}

pub(super) fn usages(language: Language, text: &str, name: &str) -> Option<Usages> {
    let (usages, imported, members) = Default::default();
    let mut finder = Finder { text, name, usages, imported, members };
    with_program(language, text, |it| finder.visit_program(it))?;
    for (at, root) in finder.members {
        if !finder.imported.contains(&root) {
            finder.usages.entry(at).and_modify(|it| it.1 = Role::Attribute);
        }
    }
    Some(finder.usages)
}

/// Whether the file's names are its own. Those of a script are global, and CommonJS exports values.
pub(super) fn is_a_module(language: Language, text: &str) -> bool {
    let has_exports = |it: &Program| it.body.iter().any(|it| it.is_module_declaration());
    with_program(language, text, has_exports) == Some(true) && !text.contains("declare global")
}

struct Finder<'a> {
    text: &'a str,
    name: &'a str,
    usages: Usages,
    /// The names that imports and `require` bind.
    imported: BTreeSet<&'a str>,
    /// Where the name is a member, with the variable that its receiver starts from, if any.
    members: Vec<(usize, &'a str)>,
}

impl Finder<'_> {
    fn note(&mut self, span: Span, usage: Usage) {
        self.note_as(span, usage, Role::Plain);
    }

    /// A parent knows more than the identifier in it, and comes first.
    fn note_as(&mut self, span: Span, usage: Usage, role: Role) {
        const QUOTES: [char; 3] = ['"', '\'', '`'];
        let written = span.source_text(self.text);
        let bare = written.trim_start_matches('#').trim_start_matches(QUOTES);
        if bare.trim_end_matches(QUOTES) == self.name {
            let start = span.start as usize + written.len() - bare.len();
            match (written.starts_with(QUOTES), usage) {
                (true, Usage::Lookup) => self.usages.entry(start).or_insert((usage, Role::Plain)),
                (true, _) => self.usages.entry(start).or_insert((Usage::Text, Role::Plain)),
                (false, Usage::Lookup) => return,
                (false, _) => self.usages.entry(start).or_insert((usage, role)),
            };
        }
    }

    fn note_member(&mut self, key: Span, is_optional: bool) {
        self.note_as(key, Usage::Key, if is_optional { Role::Optional } else { Role::Plain });
    }

    /// `a.b.name` and `a["name"]`.
    fn note_receiver(&mut self, mut receiver: &Expression, key: Span) {
        let written = key.source_text(self.text);
        if written.trim_matches(['"', '\'']) != self.name {
            return;
        }
        while let Expression::StaticMemberExpression(it) = receiver.get_inner_expression() {
            receiver = &it.object;
        }
        let root = match receiver.get_inner_expression() {
            Expression::Identifier(it) => it.span.source_text(self.text),
            Expression::CallExpression(it) if it.callee.is_specific_id("require") => return,
            Expression::AwaitExpression(_) => return,
            _ => "",
        };
        self.members.push((key.start as usize + (written.len() - self.name.len()) / 2, root));
    }

    /// The keys of an object literal that must be those of some other type.
    fn note_borrowed(&mut self, value: &Expression, written_type: Option<Span>) {
        let Expression::ObjectExpression(object) = value.get_inner_expression() else { return };
        let is_mapped = written_type
            .is_some_and(|it| whole_words(it.source_text(self.text), "keyof").next().is_some());
        for property in object.properties.iter().filter(|_| is_mapped) {
            self.note_borrowed_key(property);
        }
    }

    fn note_borrowed_key(&mut self, property: &ObjectPropertyKind) {
        if let ObjectPropertyKind::ObjectProperty(it) = property
            && !it.computed
        {
            let usage = if it.shorthand { Usage::Shorthand } else { Usage::Key };
            self.note_as(it.key.span(), usage, Role::Borrowed);
        }
    }

    fn note_alias(&mut self, original: Span, alias: Span) {
        if original.source_text(self.text) != self.name {
            self.note_as(alias, Usage::Name, Role::Alias);
        }
    }

    fn note_keys(&mut self, keys: &TSType) {
        match keys {
            TSType::TSUnionType(union) => union.types.iter().for_each(|it| self.note_keys(it)),
            key => self.note(key.span(), Usage::Lookup),
        }
    }

    /// In CommonJS, shorthand is how a name is exported and imported.
    fn note_modules(&mut self, kind: AstKind) {
        match kind {
            AstKind::AssignmentExpression(it)
                if it.left.span().source_text(self.text) == "module.exports" =>
            {
                let Expression::ObjectExpression(object) = &it.right else { return };
                for property in &object.properties {
                    if matches!(property, ObjectPropertyKind::ObjectProperty(it) if it.shorthand) {
                        self.note(property.span(), Usage::Name);
                    }
                }
            }
            AstKind::VariableDeclarator(it) => {
                let Some(Expression::CallExpression(call)) = &it.init else { return };
                if !call.callee.is_specific_id("require") {
                    return;
                }
                self.imported.insert(it.id.span().source_text(self.text));
                if let BindingPattern::ObjectPattern(pattern) = &it.id {
                    let plain = pattern.properties.iter().filter(|it| it.shorthand);
                    plain.for_each(|it| self.note_as(it.span, Usage::Name, Role::Import));
                }
            }
            AstKind::ImportDeclaration(import) => {
                for specifier in import.specifiers.iter().flatten() {
                    self.imported.insert(specifier.local().span.source_text(self.text));
                    if let ImportDeclarationSpecifier::ImportSpecifier(it) = specifier
                        && !import.source.value.starts_with("node:")
                    {
                        self.note_as(it.imported.span(), Usage::Name, Role::Import);
                    }
                }
            }
            AstKind::ExportFromDeclaration(export) => {
                for specifier in &export.specifiers {
                    self.note_as(specifier.local.span(), Usage::Name, Role::Import);
                }
            }
            AstKind::ImportSpecifier(it) => self.note_alias(it.imported.span(), it.local.span),
            AstKind::ExportSpecifier(it) => self.note_alias(it.local.span(), it.exported.span()),
            AstKind::ImportNamespaceSpecifier(it) => self.note_alias(it.span, it.local.span),
            AstKind::ImportDefaultSpecifier(it) => self.note_as(it.span, Usage::Name, Role::Alias),
            _ => {}
        }
    }

    fn note_lookups(&mut self, kind: AstKind) {
        match kind {
            AstKind::StaticMemberExpression(it) => self.note_receiver(&it.object, it.property.span),
            AstKind::ComputedMemberExpression(it) => {
                self.note(it.expression.span(), Usage::Lookup);
                if it.expression.is_string_literal() {
                    self.note_receiver(&it.object, it.expression.span());
                }
            }
            AstKind::VariableDeclarator(it) if let Some(value) = &it.init => {
                self.note_borrowed(value, it.type_annotation.as_ref().map(|it| it.span))
            }
            AstKind::TSSatisfiesExpression(it) => {
                self.note_borrowed(&it.expression, Some(it.type_annotation.span()))
            }
            AstKind::ObjectExpression(it) if it.properties.iter().any(|it| it.is_spread()) => {
                it.properties.iter().for_each(|it| self.note_borrowed_key(it))
            }
            AstKind::TSAsExpression(it)
                if matches!(it.type_annotation, TSType::TSTypeOperatorType(_)) =>
            {
                self.note(it.expression.span(), Usage::Lookup)
            }
            AstKind::BinaryExpression(it) if it.operator == BinaryOperator::In => {
                self.note(it.left.span(), Usage::Lookup)
            }
            AstKind::CallExpression(call) => {
                let callee = call.callee.span().source_text(self.text);
                if REFLECTION.iter().any(|it| callee.ends_with(it)) {
                    call.arguments.iter().for_each(|it| self.note(it.span(), Usage::Lookup));
                }
            }
            AstKind::TSTypeReference(it)
                if matches!(it.type_name.span().source_text(self.text), "Pick" | "Omit") =>
            {
                let keys = it.type_arguments.iter().filter_map(|it| it.params.get(1));
                keys.for_each(|it| self.note_keys(it));
            }
            _ => {}
        }
    }
}

impl<'a> Visit<'a> for Finder<'_> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        self.note_modules(kind);
        self.note_lookups(kind);
        match kind {
            AstKind::ObjectProperty(it) if !it.computed => {
                self.note(it.key.span(), if it.shorthand { Usage::Shorthand } else { Usage::Key })
            }
            AstKind::BindingProperty(it) if !it.computed => {
                self.note(it.key.span(), if it.shorthand { Usage::Pattern } else { Usage::Member })
            }
            AstKind::AssignmentTargetPropertyIdentifier(it) => {
                self.note(it.binding.span, Usage::Pattern)
            }
            AstKind::TSPropertySignature(it) if !it.computed => {
                self.note_member(it.key.span(), it.optional)
            }
            AstKind::TSMethodSignature(it) if !it.computed => {
                self.note_member(it.key.span(), it.optional)
            }
            AstKind::PropertyDefinition(it) if !it.computed => self.note(it.key.span(), Usage::Key),
            AstKind::MethodDefinition(it) if !it.computed => self.note(it.key.span(), Usage::Key),
            AstKind::StaticMemberExpression(it) => self.note(it.property.span, Usage::Member),
            AstKind::JSXAttribute(it) => self.note(it.name.span(), Usage::Key),
            AstKind::IdentifierName(_)
            | AstKind::IdentifierReference(_)
            | AstKind::BindingIdentifier(_)
            | AstKind::LabelIdentifier(_)
            | AstKind::PrivateIdentifier(_)
            | AstKind::JSXIdentifier(_)
            | AstKind::StringLiteral(_) => self.note(kind.span(), Usage::Name),
            _ => {}
        }
    }
}
