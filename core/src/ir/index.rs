//! Indexes the entities of a canonically formatted module in one pass, examining only the start and end of each line.

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::MetadataId;
use super::body::LocalNames;
use super::format::{is_llc_comment_line, is_llc_label_comment};
use super::lexer::{Lexer, TokenKind, unescape};
use crate::scan::ByteMatches;

/// A byte range of a module's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub(super) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// The span of `part`, which must be a subslice of `text`.
    pub(super) fn from_subslice(text: &str, part: &str) -> Self {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        Self::new(start, start + part.len())
    }

    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub(super) fn slice(self, text: &str) -> &str {
        &text[self.range()]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EntityKind {
    /// `source_filename`, `target` or `module asm`.
    Header,
    Type,
    Comdat,
    /// A variable, an alias or an ifunc.
    Global,
    Declaration,
    Definition,
    Attributes,
    NamedMetadata,
    /// A use-list order or a summary entry.
    Other,
}

/// A top-level construct other than a numbered metadata node.
#[derive(Debug)]
pub(super) struct Entity {
    pub kind: EntityKind,
    /// The name as written, with its sigil. For a header, the keyword before `=`.
    pub name: Span,
    /// The first line, without its indentation and line feed.
    pub line: Span,
    /// The lines between a definition's braces.
    pub body: Span,
    pub locals: OnceLock<Box<LocalNames>>,
}

impl Entity {
    /// The offset of the line after the entity.
    pub(super) fn end(&self, indent: &str) -> usize {
        match self.kind {
            EntityKind::Definition => self.body.range().end + indent.len() + "}\n".len(),
            _ => self.line.range().end + 1,
        }
    }
}

/// The text after `= ` of each numbered node.
#[derive(Debug, Default)]
pub(super) struct NodeTable {
    /// The nodes defined consecutively from `!0`. In llc's output, that is all of them.
    dense: Vec<Span>,
    sparse: FxHashMap<MetadataId, Span>,
}

impl NodeTable {
    #[inline]
    pub(super) fn get(&self, id: MetadataId) -> Option<Span> {
        self.dense.get(id.as_u32() as usize).or_else(|| self.sparse.get(&id)).copied()
    }

    /// Every node, by ascending number.
    pub(super) fn iter_sorted(&self) -> impl Iterator<Item = (MetadataId, Span)> {
        let mut sparse_spans: Vec<_> = self.sparse.iter().map(|(&id, &span)| (id, span)).collect();
        sparse_spans.sort_unstable_by_key(|&(id, _)| id);
        (0..).map(MetadataId).zip(self.dense.iter().copied()).chain(sparse_spans)
    }

    /// One more than the highest number.
    pub(super) fn first_free_number(&self) -> u32 {
        self.sparse.keys().max().map_or(self.dense.len() as u32, |id| id.as_u32() + 1)
    }

    /// Returns false if `id` is already defined.
    #[inline]
    fn insert(&mut self, id: MetadataId, span: Span) -> bool {
        if id.as_u32() as usize == self.dense.len() && self.sparse.is_empty() {
            self.dense.push(span);
            return true;
        }
        id.as_u32() as usize >= self.dense.len() && self.sparse.insert(id, span).is_none()
    }
}

#[derive(Debug, Default)]
pub(super) struct Index {
    pub entities: Vec<Entity>,
    /// The index in `entities` of each function and global, keyed by unescaped name.
    pub symbols: FxHashMap<Box<[u8]>, usize>,
    pub nodes: NodeTable,
}

/// An indexing failure. The text may be valid IR that needs reformatting.
#[derive(Debug)]
pub(super) struct IndexError {
    pub position: usize,
    pub message: String,
}

#[cold]
fn make_index_error(position: usize, message: impl Into<String>) -> IndexError {
    IndexError { position, message: message.into() }
}

/// Whether a text is known to be in llc's canonical format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TextFormat {
    Canonical,
    Unknown,
}

impl Index {
    /// Every line of `text` starts with `indent` spaces.
    pub(super) fn build(text: &str, indent: usize, format: TextFormat) -> Result<Self, IndexError> {
        let mut lines =
            LineScanner { text, indent, format, position: 0, delimiters: ByteMatches::new(text, *b"\n;\t") };
        let mut index = Self::default();
        while let Some((start, line)) = lines.next_line()? {
            match line.as_bytes() {
                [] | [b';', ..] => {}
                [b'!', b'0'..=b'9', ..] => index.add_node(start, line)?,
                _ => {
                    let (kind, name) = classify_entity(line)
                        .ok_or_else(|| make_index_error(start, "incomplete top-level definition"))?;
                    if kind == EntityKind::Attributes && format == TextFormat::Unknown && is_empty_attribute_group(line)
                    {
                        return Err(lines.error_non_canonical());
                    }
                    let body = if kind == EntityKind::Definition { lines.skip_body()? } else { Span::default() };
                    let (name, line) = (Span::from_subslice(text, name), Span::from_subslice(text, line));
                    index.add_entity(text, Entity { kind, name, line, body, locals: OnceLock::new() })?;
                }
            }
        }
        Ok(index)
    }

    #[inline]
    fn add_node(&mut self, start: usize, line: &str) -> Result<(), IndexError> {
        let Some((id, digit_count)) = MetadataId::parse_digits(&line.as_bytes()[1..]) else {
            return Err(make_index_error(start, "the metadata node number is too large"));
        };
        let [b' ', b'=', b' ', b'!' | b'd', .., b')' | b'}'] = line.as_bytes()[1 + digit_count..] else {
            return Err(make_index_error(start, "expected a metadata node, such as `!0 = !{}`"));
        };
        if self.nodes.insert(id, Span::new(start + digit_count + "! = ".len(), start + line.len())) {
            Ok(())
        } else {
            Err(make_index_error(start, format!("`{id}` is defined twice")))
        }
    }

    fn add_entity(&mut self, text: &str, entity: Entity) -> Result<(), IndexError> {
        let name = entity.name.slice(text);
        if let Some(spelling) = name.strip_prefix('@')
            && self.symbols.insert(unescape(spelling).into(), self.entities.len()).is_some()
        {
            return Err(make_index_error(entity.name.range().start, format!("`{name}` is defined twice")));
        }
        self.entities.push(entity);
        Ok(())
    }
}

/// llc prints empty groups but cannot parse them, so `format` removes them. LLVM ignores a reference to an undefined
/// group.
pub(super) fn is_empty_attribute_group(line: &str) -> bool {
    line.trim_end().strip_suffix('}').is_some_and(|rest| rest.trim_end().ends_with("= {"))
}

/// The kind and name of the entity that starts with `line`.
fn classify_entity(line: &str) -> Option<(EntityKind, &str)> {
    let mut tokens = Lexer::new(line);
    let first = tokens.next().filter(|first| first.start == 0 && !line.ends_with([',', '(', '[', '=', ' ']))?;
    let (kind, name) = match (first.kind, first.text) {
        (TokenKind::Word, "define" | "declare") => {
            let name = tokens.find(|token| token.kind == TokenKind::Global)?;
            let is_definition = first.text == "define";
            let kind = if is_definition { EntityKind::Definition } else { EntityKind::Declaration };
            let is_complete = line[name.end()..].starts_with('(') && line.ends_with(" {") == is_definition;
            return is_complete.then_some((kind, name.text));
        }
        (TokenKind::Word, "module") => return Some((EntityKind::Header, first.text)),
        (_, "^" | "uselistorder" | "uselistorder_bb") => return Some((EntityKind::Other, first.text)),
        (TokenKind::Word, "source_filename") => (EntityKind::Header, first),
        (TokenKind::Word, "target") => (EntityKind::Header, tokens.next()?),
        (TokenKind::Word, "attributes") if line.ends_with('}') => (EntityKind::Attributes, tokens.next()?),
        (TokenKind::Local, _) => (EntityKind::Type, first),
        (TokenKind::Comdat, _) => (EntityKind::Comdat, first),
        (TokenKind::Global, _) => (EntityKind::Global, first),
        (TokenKind::MetadataName, _) if line.ends_with('}') => (EntityKind::NamedMetadata, first),
        _ => return None,
    };
    line[name.end()..].starts_with(" = ").then_some((kind, name.text))
}

/// Splits a text into lines, and rejects non-canonical ones.
struct LineScanner<'t> {
    text: &'t str,
    indent: usize,
    format: TextFormat,
    position: usize,
    /// The line feeds, semicolons and tabs from `position` on.
    delimiters: ByteMatches<'t, 3>,
}

impl<'t> LineScanner<'t> {
    /// Returns the offset and text of the next line, excluding its indentation.
    #[inline(always)]
    fn next_line(&mut self) -> Result<Option<(usize, &'t str)>, IndexError> {
        let start = self.position;
        if start >= self.text.len() {
            return Ok(None);
        }
        let mut has_semicolon_or_tab = false;
        let end = loop {
            match self.delimiters.next() {
                Some(position) if self.text.as_bytes()[position] == b'\n' => break position,
                Some(_) => has_semicolon_or_tab = true,
                None => break self.text.len(),
            }
        };
        self.position = end + 1;
        let line = &self.text[start..end];
        let line = match line.as_bytes() {
            _ if end == self.text.len() => return Err(self.error_non_canonical()),
            [b' ', b' ', ..] if self.indent > 0 => &line[2..],
            [_, ..] if self.indent > 0 => return Err(self.error_non_canonical()),
            _ => line,
        };
        if has_semicolon_or_tab && start > 0 && self.format == TextFormat::Unknown && !has_only_llc_comments(line) {
            return Err(self.error_non_canonical());
        }
        Ok(Some((end - line.len(), line)))
    }

    fn skip_body(&mut self) -> Result<Span, IndexError> {
        let body_start = self.position;
        let mut previous_line = "";
        while let Some((start, line)) = self.next_line()? {
            match line.as_bytes() {
                [] | [b'}'] if self.format == TextFormat::Unknown && previous_line.starts_with("    #") => break,
                [b'}'] => return Ok(Span::new(body_start, start - self.indent)),
                _ if self.format == TextFormat::Canonical => {}
                [.., b',' | b'(' | b'=' | b' '] => break,
                [b' ', b' ', b'%' | b'a'..=b'z' | b']', .., last] if *last != b'}' => {}
                [b' ', b' ', b' ', b' ', b'#' | b'i', ..] | [b' ', b' ', b']'] | [] => {}
                _ if is_uncommon_body_line(line) => {}
                _ => break,
            }
            previous_line = line;
        }
        Err(self.error_non_canonical())
    }

    fn error_non_canonical(&self) -> IndexError {
        make_index_error(self.position.min(self.text.len()), "the IR is not in llc's canonical format")
    }
}

fn has_only_llc_comments(line: &str) -> bool {
    let bytes = line.as_bytes();
    let mut position = 0;
    while let Some(length) = memchr::memchr3(b'"', b';', b'\t', &bytes[position..]) {
        position += length;
        let rest = &bytes[position + 1..];
        match bytes[position] {
            b'"' => position += 1 + memchr::memchr(b'"', rest).map_or(rest.len(), |length| length + 1),
            b';' if position == 0 => return is_llc_comment_line(line),
            b';' => {
                return bytes[0] != b' ' && is_llc_label_comment(&line[position..]) && !rest.contains(&b';');
            }
            _ => return false,
        }
    }
    true
}

/// A label, the continuation of an instruction, or an instruction that ends with a brace.
fn is_uncommon_body_line(line: &str) -> bool {
    if let Some(continuation) = line.strip_prefix("          ") {
        return ["to label ", "cleanup", "catch ", "filter "].iter().any(|keyword| continuation.starts_with(keyword));
    }
    if line.starts_with("  ") {
        return line.ends_with('}') && line.matches('{').count() == line.matches('}').count();
    }
    let Some(label) = Lexer::new(line).next().filter(|token| token.kind == TokenKind::Label && token.start == 0) else {
        return false;
    };
    matches!(line[label.end()..].trim_ascii_start().as_bytes(), [] | [b';', ..])
}
