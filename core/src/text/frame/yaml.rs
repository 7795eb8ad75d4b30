//! Parses a frame in any YAML style.

use std::ops::Range;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle};

use super::normalize::normalize_yaml;
use super::tree::{MAX_DEPTH, NodeKind, Token, YamlTree};
use crate::text::Document;
use crate::text::document::is_blank_or_comment;
use crate::{Error, Result};

/// Fills `tree`. A block scalar under `body: |` is returned instead, so that it can be parsed without copying.
pub(in crate::text) fn parse_yaml<'a>(document: Document<'a>, tree: &mut YamlTree<'a>) -> Result<Option<Document<'a>>> {
    let content = document.content();
    let body = find_body(content);
    let omitted_range = body.as_ref().map_or(0..0, |(key, lines)| *key..lines.end);
    let yaml = normalize_yaml(&[&content[..omitted_range.start], &content[omitted_range.end..]].concat());
    let mut positions =
        PositionMap { yaml: &yaml, base_offset: document.offset, omitted_range, characters: 0, bytes: 0 };
    build_tree(&mut positions, tree)?;
    Ok(body.map(|(_, lines)| Document { offset: document.offset + lines.start, text: &content[lines] }))
}

/// The start of the `body: |` line, and the lines under it.
fn find_body(content: &str) -> Option<(usize, Range<usize>)> {
    let get_indent = |line: &str| line.len() - line.trim_start().len();
    let opens_body = |line: &str| {
        let value = line.trim_start().strip_prefix("body").and_then(|rest| rest.trim_start().strip_prefix(':'));
        value.is_some_and(|value| value.trim_start().starts_with('|'))
    };
    let mut lines = content.split_inclusive('\n');
    let mut key_offset = 0;
    let key_line = lines.find(|line| {
        opens_body(line) || {
            key_offset += line.len();
            false
        }
    })?;
    let start = key_offset + key_line.len();
    let body_lines = lines.take_while(|line| get_indent(line) > get_indent(key_line) || is_blank_or_comment(line));
    Some((key_offset, start..start + body_lines.map(str::len).sum::<usize>()))
}

/// Converts the YAML parser's character indices in `yaml` to byte offsets in the source.
struct PositionMap<'y> {
    yaml: &'y str,
    base_offset: usize,
    /// The range of the document that `yaml` omits.
    omitted_range: Range<usize>,
    /// The last converted position, cached so that sequential conversions take linear time.
    characters: usize,
    bytes: usize,
}

impl PositionMap<'_> {
    fn convert_marker(&mut self, marker: Marker) -> usize {
        let distance = marker.index().abs_diff(self.characters);
        if marker.index() >= self.characters {
            self.bytes += self.yaml[self.bytes..].chars().take(distance).map(char::len_utf8).sum::<usize>();
        } else {
            self.bytes -= self.yaml[..self.bytes].chars().rev().take(distance).map(char::len_utf8).sum::<usize>();
        }
        self.characters = marker.index();
        self.base_offset
            + self.bytes
            + if self.bytes >= self.omitted_range.start { self.omitted_range.len() } else { 0 }
    }
}

fn build_tree(positions: &mut PositionMap<'_>, tree: &mut YamlTree<'_>) -> Result<()> {
    tree.nodes.clear();
    let mut text = String::new();
    let mut open_nodes: Vec<usize> = Vec::new();
    let mut key = None;
    for event in Parser::new_from_str(positions.yaml) {
        let (event, span) = event.map_err(|error| {
            Error::at(positions.convert_marker(*error.marker()), format!("invalid YAML: {}", error.info()))
        })?;
        let mut offset = positions.convert_marker(span.start);
        let start = text.len() as u32;
        let kind = match event {
            Event::Scalar(value, style, ..) => {
                offset += usize::from(matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted));
                text += if style == ScalarStyle::Plain && value == "~" { "" } else { &value };
                NodeKind::Scalar
            }
            Event::SequenceStart(..) => NodeKind::List,
            Event::MappingStart(..) => NodeKind::Map,
            Event::SequenceEnd | Event::MappingEnd => {
                open_nodes.pop().into_iter().for_each(|node| tree.close_node(node));
                continue;
            }
            Event::Alias(_) => return Err(Error::at(offset, "MIR does not allow YAML aliases")),
            _ => continue,
        };
        let token = Token { range: start..text.len() as u32, offset: offset as u32 };
        let expects_key =
            key.is_none() && open_nodes.last().is_some_and(|&parent| tree.nodes[parent].kind == NodeKind::Map);
        match kind {
            _ if open_nodes.is_empty() && !tree.nodes.is_empty() => {
                return Err(Error::at(offset, "expected `---` before another function"));
            }
            NodeKind::Scalar if expects_key => key = Some(token),
            _ if expects_key => return Err(Error::at(offset, "expected a key")),
            NodeKind::Scalar => drop(tree.push(kind, key.take().unwrap_or_default(), token)),
            _ if open_nodes.len() == MAX_DEPTH => {
                return Err(Error::at(offset, format!("YAML is nested deeper than the limit of {MAX_DEPTH}")));
            }
            _ => open_nodes.push(tree.push(kind, key.take().unwrap_or_default(), token)),
        }
    }
    tree.text = text.into();
    match tree.nodes.first() {
        Some(root) if root.kind == NodeKind::Map => Ok(()),
        _ => Err(Error::at(positions.base_offset, "expected a machine function, with `name:` and `body:`")),
    }
}
