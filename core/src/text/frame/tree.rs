//! A YAML document as a flat list of nodes, each followed by its children.

use std::borrow::Cow;
use std::ops::Range;

use crate::text::dialect::Dialect;
use crate::text::version_errors::add_unknown_name_help;
use crate::{Error, Result};

/// The maximum nesting depth. Valid frames have a depth of five.
pub(super) const MAX_DEPTH: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NodeKind {
    Scalar,
    List,
    Map,
}

/// A range of the tree's text, and its offset in the source.
#[derive(Clone, Debug, Default)]
pub(super) struct Token {
    pub(super) range: Range<u32>,
    pub(super) offset: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) kind: NodeKind,
    /// Empty in a list.
    pub(super) key: Token,
    /// Empty for a list or a map.
    pub(super) value: Token,
    /// The index after this node's last descendant.
    pub(super) end: u32,
}

#[derive(Debug, Default)]
pub(in crate::text) struct YamlTree<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) nodes: Vec<Node>,
}

impl YamlTree<'_> {
    /// Adds a node. Call `close_node` after adding its children.
    #[inline]
    pub(super) fn push(&mut self, kind: NodeKind, key: Token, value: Token) -> usize {
        self.nodes.push(Node { kind, key, value, end: self.nodes.len() as u32 + 1 });
        self.nodes.len() - 1
    }

    pub(super) fn close_node(&mut self, index: usize) {
        self.nodes[index].end = self.nodes.len() as u32;
    }

    pub(in crate::text) fn root(&self) -> YamlValue<'_> {
        YamlValue { text: &self.text, nodes: &self.nodes, index: 0 }
    }
}

/// One node of a tree.
#[derive(Clone, Copy, Debug)]
pub(in crate::text) struct YamlValue<'t> {
    text: &'t str,
    nodes: &'t [Node],
    index: usize,
}

impl<'t> YamlValue<'t> {
    #[inline]
    fn node(self) -> &'t Node {
        &self.nodes[self.index]
    }

    #[inline]
    fn key(self) -> &'t [u8] {
        let range = &self.node().key.range;
        &self.text.as_bytes()[range.start as usize..range.end as usize]
    }

    #[inline]
    fn iter_children_from(self, index: usize) -> impl Iterator<Item = Self> {
        let get_child_at = move |index: usize| (index < self.node().end as usize).then_some(Self { index, ..self });
        std::iter::successors(get_child_at(index), move |child| get_child_at(child.node().end as usize))
    }

    pub(in crate::text) fn offset(self) -> usize {
        self.node().value.offset as usize
    }

    #[cold]
    pub(super) fn error(self, message: impl Into<String>) -> Error {
        Error::at(self.offset(), message)
    }

    #[inline]
    pub(in crate::text) fn as_scalar(self) -> Result<&'t str> {
        let Node { kind, value, .. } = self.node();
        match kind {
            NodeKind::Scalar => Ok(&self.text[value.range.start as usize..value.range.end as usize]),
            NodeKind::List | NodeKind::Map => Err(self.error("expected a scalar")),
        }
    }

    /// Fails with `message` unless the node has this `kind`. An empty or `null` scalar counts as an empty collection.
    fn expect_kind(self, kind: NodeKind, message: &str) -> Result<()> {
        let is_null = || matches!(self.as_scalar(), Ok("" | "null" | "Null" | "NULL"));
        if self.node().kind == kind || is_null() { Ok(()) } else { Err(self.error(message)) }
    }

    pub(super) fn items(self) -> Result<impl Iterator<Item = Self>> {
        self.expect_kind(NodeKind::List, "expected a list")?;
        Ok(self.iter_children_from(self.index + 1))
    }

    /// The value of `key`, if this is a map that has it.
    pub(in crate::text) fn get_field(self, key: &str) -> Option<Self> {
        self.read_fields().ok()?.take(key)
    }

    /// An error at element `item` of the node at `path`, or at its nearest existing ancestor.
    #[cold]
    pub(in crate::text) fn error_at_path(self, path: &[&str], item: usize, message: impl Into<String>) -> Error {
        let value = path.iter().fold(self, |value, key| value.get_field(key).unwrap_or(value));
        value.items().ok().and_then(|mut items| items.nth(item)).unwrap_or(value).error(message)
    }

    pub(super) fn read_fields(self) -> Result<FieldReader<'t>> {
        self.expect_kind(NodeKind::Map, "expected a mapping")?;
        Ok(FieldReader { map: self, next: self.index + 1, out_of_order: 0 })
    }
}

/// Looks up the values of a map. Each lookup is one comparison if keys are requested in document order.
#[derive(Debug)]
pub(super) struct FieldReader<'t> {
    map: YamlValue<'t>,
    /// The index of the first node that has not been consumed in order.
    next: usize,
    out_of_order: usize,
}

impl<'t> FieldReader<'t> {
    #[inline(always)]
    pub(super) fn take(&mut self, key: &str) -> Option<YamlValue<'t>> {
        let value = self.map.iter_children_from(self.next).next()?;
        if value.key() != key.as_bytes() {
            return self.take_out_of_order(key);
        }
        self.next = value.node().end as usize;
        Some(value)
    }

    fn take_out_of_order(&mut self, key: &str) -> Option<YamlValue<'t>> {
        let has_key =
            |value: &YamlValue<'_>| value.node().key.range.len() == key.len() && value.key() == key.as_bytes();
        self.map.iter_children_from(self.next).find(has_key).inspect(|_| self.out_of_order += 1)
    }

    /// Fails if a key was not consumed, because it is not among the `keys` of `dialect` or is a duplicate.
    pub(super) fn finish(self, keys: &[(&str, Dialect)], dialect: Dialect) -> Result<()> {
        if self.map.iter_children_from(self.next).count() == self.out_of_order {
            return Ok(());
        }
        let known =
            Vec::from_iter(keys.iter().filter(|(_, required)| dialect.contains(*required)).map(|(key, _)| *key));
        let mut seen_keys = Vec::new();
        for value in self.map.iter_children_from(self.map.index + 1) {
            let key = String::from_utf8_lossy(value.key());
            let offset = value.node().key.offset as usize;
            if !known.contains(&&*key) {
                let error = Error::at(offset, format!("unknown key `{key}`"));
                let required_dialect = keys.iter().find(|(known, _)| *known == key).map(|&(_, required)| required);
                let versions = required_dialect.map(Dialect::list_versions).unwrap_or_default();
                return Err(add_unknown_name_help(error, &key, versions, known));
            } else if seen_keys.contains(&key) {
                return Err(Error::at(offset, format!("duplicate key `{key}`")));
            }
            seen_keys.push(key);
        }
        Ok(())
    }
}
