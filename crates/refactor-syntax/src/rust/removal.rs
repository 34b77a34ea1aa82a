//! The side effects of deleting an unused declaration.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::SyntaxNode;
use ra_ap_syntax::ast::{self, AstNode, HasGenericParams, HasName};
use refactor_text::{TextRange, TextSize};

use super::file::RustFile;
use super::macro_trees::Layer;

/// Attributes by which the toolchain or the linker finds an item.
const REGISTRATIONS: [&str; 7] =
    ["no_mangle", "export_name", "global_allocator", "panic_handler", "used", "ctor", "dtor"];

impl RustFile {
    /// The comma that follows `offset`, past any blanks and comments.
    pub fn comma_after(&self, offset: TextSize) -> Option<TextRange> {
        self.token_from(offset).filter(|it| it.kind() == COMMA).map(|it| it.range())
    }

    /// What would break outside the program if the declaration at `offset` were removed.
    pub fn absence_shows_at(&self, offset: TextSize) -> Option<String> {
        let (node, layer) = self.declaring_node(self.token_at(offset)?)?;
        let own = self.attributes(&node, &layer);
        if let Some(meta) = own.iter().find(|it| REGISTRATIONS.contains(&it.name())) {
            return Some(format!("#[{}] puts it to use", meta.name()));
        }
        if own.iter().any(|it| it.name() == "serde" && it.entry("rename").is_some()) {
            return matches!(node.kind(), RECORD_FIELD | VARIANT)
                .then(|| "serde reads or writes it".into());
        }
        let outer = self.attributes(&owner(&node)?, &layer);
        let has_layout =
            |name| outer.iter().any(|it| it.name() == "repr" && it.entry(name).is_some());
        (node.kind() == RECORD_FIELD && has_layout("C"))
            .then(|| "#[repr(C)] makes it part of a layout".into())
    }

    /// Whether removing the variant at `offset` gives the next one another number, and if so
    /// whether its enum states that the numbers matter.
    pub fn renumbers_at(&self, offset: TextSize) -> Option<bool> {
        let (node, layer) = self.declaring_node(self.token_at(offset)?)?;
        let next = ast::Variant::cast(node.next_sibling()?)?;
        let variants: Vec<_> = node.parent()?.children().filter_map(ast::Variant::cast).collect();
        let is_stated = variants.iter().any(|it| it.eq_token().is_some())
            || self.attributes(&owner(&node)?, &layer).iter().any(|it| it.name() == "repr");
        let can_be_cast = variants.iter().all(|it| it.field_list().is_none());
        (next.eq_token().is_none() && (is_stated || can_be_cast)).then_some(is_stated)
    }

    /// The last name of each operand that is cast to an integer.
    pub fn integer_casts(&self) -> Vec<TextSize> {
        let casts = self.all_tokens().filter(|it| it.kind() == AS_KW);
        let casts = casts.filter(|it| it.next().is_some_and(|it| is_integer(it.text())));
        let operands = casts.filter_map(|it| it.previous());
        operands.filter(|it| matches!(it.kind(), IDENT | SELF_KW)).map(|it| it.start()).collect()
    }

    /// A generic parameter that only the field or the variant at `offset` uses.
    pub fn sole_use_of_generic(&self, offset: TextSize) -> Option<String> {
        let (node, layer) = self.declaring_node(self.token_at(offset)?)?;
        let owner = ast::Adt::cast(owner(&node)?)?;
        let names = owner.generic_param_list()?.generic_params().filter_map(|it| match it {
            ast::GenericParam::TypeParam(it) => Some(it.name()?.to_string()),
            ast::GenericParam::LifetimeParam(it) => Some(it.lifetime()?.to_string()),
            ast::GenericParam::ConstParam(_) => None,
        });
        let members = owner.syntax().last_child()?;
        let uses = |node: &SyntaxNode, layer: &Layer, name: &str| {
            let tokens = layer.range(node).into_iter().flat_map(|it| self.tokens_in(it));
            tokens.filter(|it| it.text() == name).count()
        };
        let mut used = names.filter(|it| uses(&node, &layer, it) > 0);
        used.find(|it| uses(&node, &layer, it) == uses(&members, &layer, it))
    }
}

/// The struct, enum or union of a field or a variant.
fn owner(member: &SyntaxNode) -> Option<SyntaxNode> {
    let owner = member.ancestors().find(|it| ast::Adt::can_cast(it.kind()));
    owner.filter(|_| matches!(member.kind(), RECORD_FIELD | VARIANT))
}

pub(super) fn is_integer(name: &str) -> bool {
    name.strip_prefix(['i', 'u']).is_some_and(|it| it == "size" || it.parse::<u8>().is_ok())
}
