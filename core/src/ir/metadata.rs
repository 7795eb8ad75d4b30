//! Numbered nodes, named metadata and module flags, read on demand.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::index::{EntityKind, Span};
use super::lexer::{find_string_end, split_list_items, unquote};
use super::{IrModule, MetadataId};
use crate::Error;
use crate::append::Append;

/// The value of each module flag, by its name.
pub(super) type ModuleFlags = FxHashMap<Box<str>, Span>;

impl MetadataId {
    /// Parses `!N`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix('!')?.as_bytes();
        Self::parse_digits(digits).filter(|&(_, length)| length == digits.len()).map(|(id, _)| id)
    }

    /// Parses the decimal number at the start of `bytes`. Also returns its digit count.
    #[inline]
    pub(super) fn parse_digits(bytes: &[u8]) -> Option<(Self, usize)> {
        let (mut number, mut length) = (0_u64, 0);
        while let Some(digit @ b'0'..=b'9') = bytes.get(length) {
            number = number * 10 + u64::from(digit - b'0');
            length += 1;
            if number >= u64::from(u32::MAX) {
                return None;
            }
        }
        (length > 0).then_some((Self(number as u32), length))
    }
}

/// Yields the range and ID of each `!N` in `text`.
pub(super) fn find_node_references(text: &str) -> impl Iterator<Item = (Range<usize>, MetadataId)> {
    let bytes = text.as_bytes();
    let mut position = 0;
    std::iter::from_fn(move || {
        loop {
            let offset = position + memchr::memchr2(b'!', b'"', &bytes[position..])?;
            position = offset + 1;
            if bytes[offset] == b'"' {
                position = find_string_end(text, offset)?;
            } else if let Some((id, digit_count)) = MetadataId::parse_digits(&bytes[position..]) {
                return Some((offset..position + digit_count, id));
            }
        }
    })
}

impl Append for MetadataId {
    #[inline(always)]
    fn append_to(self, text: &mut String) {
        ("!", self.0).append_to(text);
    }
}

/// Formats `ids` as `!1, !2`.
pub(super) fn format_node_list(ids: impl IntoIterator<Item = MetadataId>) -> String {
    let mut text = String::new();
    for id in ids {
        if !text.is_empty() {
            text.push_str(", ");
        }
        id.append_to(&mut text);
    }
    text
}

/// The definition of a node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node<'m> {
    pub is_distinct: bool,
    /// The node class, such as `DIFile`. Empty for a tuple.
    pub kind: &'m str,
    /// The text after the opening bracket.
    contents: &'m str,
}

impl<'m> Node<'m> {
    pub(super) fn new(text: &'m str) -> Self {
        let rest = text.strip_prefix("distinct ");
        let text = rest.unwrap_or(text);
        let bracket = text.bytes().position(|byte| matches!(byte, b'(' | b'{'));
        let (kind, contents) = bracket.map_or(("", ""), |offset| (&text[..offset], &text[offset + 1..]));
        Self { is_distinct: rest.is_some(), kind: kind.trim_start_matches('!').trim_ascii_end(), contents }
    }

    pub(super) fn operands(&self) -> impl Iterator<Item = &'m str> + use<'m> {
        split_list_items(self.contents)
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = (&'m str, &'m str)> + use<'m> {
        self.operands().filter_map(|field| {
            let colon = field.bytes().position(|byte| byte == b':')?;
            Some((&field[..colon], field[colon + 1..].trim_ascii_start()))
        })
    }

    pub(super) fn get_field(&self, name: &str) -> Option<&'m str> {
        self.fields().find(|field| field.0 == name).map(|field| field.1)
    }

    pub(super) fn get_reference(&self, name: &str) -> Option<MetadataId> {
        MetadataId::parse(self.get_field(name)?)
    }
}

impl IrModule<'_> {
    #[inline]
    pub(crate) fn has_metadata(&self, id: MetadataId) -> bool {
        self.index().nodes.get(id).is_some() || self.loader.is_some_and(|loader| loader.has_node(id))
    }

    /// The class of a node, such as `DILocalVariable`. It is empty for a tuple.
    pub(crate) fn get_metadata_kind(&self, id: MetadataId) -> Option<&str> {
        self.get_node(id).map(|node| node.kind)
    }

    /// The definition of a node, after the `= `.
    pub fn get_metadata_text(&self, id: MetadataId) -> Option<&str> {
        self.index().nodes.get(id).map(|span| span.slice(&self.text)).or_else(|| self.loader?.load_node(id))
    }

    pub(crate) fn has_module_flag(&self, name: &str) -> bool {
        self.get_module_flag(name).is_some()
    }

    /// The value of a module flag as it is written: `i32 2`, `!"text"` or `!7`.
    pub(crate) fn get_module_flag(&self, name: &str) -> Option<&str> {
        let flags = self.module_flags.get_or_init(|| {
            let flags = self.get_named_metadata("!llvm.module.flags").filter_map(|id| self.parse_module_flag(id));
            flags.map(|(name, value)| (name.into(), Span::from_subslice(&self.text, value))).collect()
        });
        flags.get(name).map(|value| value.slice(&self.text))
    }

    /// The error for a node that is used and never defined.
    pub(super) fn error_undefined_node(&self, id: MetadataId) -> Error {
        let message = format!("`{id}` is not defined");
        match find_node_references(&self.text).find(|&(_, referenced_id)| referenced_id == id) {
            Some((range, _)) => self.error_at(&self.text[range], message),
            None => Error::new(message),
        }
    }

    /// The name and value of a node that is a module flag.
    pub(super) fn parse_module_flag(&self, id: MetadataId) -> Option<(&str, &str)> {
        let mut operands = self.get_node(id)?.operands().skip(1);
        Some((unquote(operands.next()?.strip_prefix('!')?), operands.next()?))
    }

    pub(super) fn get_node(&self, id: MetadataId) -> Option<Node<'_>> {
        self.get_metadata_text(id).map(Node::new)
    }

    /// The operands of named metadata. `name` starts with `!`.
    pub(super) fn get_named_metadata(&self, name: &str) -> impl Iterator<Item = MetadataId> {
        let lists =
            self.entities(EntityKind::NamedMetadata).filter(move |entity| entity.name.slice(&self.text) == name);
        lists.flat_map(|entity| Node::new(self.get_value(entity)).operands()).filter_map(MetadataId::parse)
    }
}
