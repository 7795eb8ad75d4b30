//! Splits a file into YAML documents without parsing them.

use mir_targets::LlvmVersion;

use super::dialect::Dialect;
use crate::yaml_markers::{find_markers, is_marker};
use crate::{Error, Result};

/// The lines above and below the IR in printed text.
pub(crate) fn get_ir_markers(version: LlvmVersion) -> [&'static str; 2] {
    ["--- |\n", Dialect::of(version).get_document_end()]
}

/// A slice of the source and its byte offset.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Document<'a> {
    pub(crate) text: &'a str,
    pub(crate) offset: usize,
}

#[derive(Debug)]
pub(crate) struct Documents<'a> {
    /// The indented lines under `--- |`.
    pub(crate) ir: Option<Document<'a>>,
    /// Each with its `---` and `...` lines, if it has them.
    pub(crate) functions: Vec<Document<'a>>,
}

impl<'a> Documents<'a> {
    /// Splits `text` before each `---` marker, which llc prints at the start of every document.
    pub(crate) fn split(text: &'a str) -> Result<Self> {
        Self::split_at(text, find_markers(text, "\n---"))
    }

    /// Also splits `text` after each `...`, where YAML lets a document start without `---`. `None` if none does.
    ///
    /// This rescans the text, so it is only a fallback after parsing the result of [`split`](Self::split) fails.
    pub(crate) fn split_with_bare_documents(text: &'a str) -> Option<Result<Self>> {
        let bare_starts = find_markers(text, "\n...").filter_map(|marker| {
            let start = marker + text[marker..].find('\n')? + 1;
            let first_line = text[start..].lines().find(|line| !is_preamble_line(line))?;
            (!is_marker(first_line, "---") && !is_marker(first_line, "...")).then_some(start)
        });
        let mut starts: Vec<_> = bare_starts.collect();
        if starts.is_empty() {
            return None;
        }
        starts.extend(find_markers(text, "\n---"));
        starts.sort_unstable();
        Some(Self::split_at(text, starts.into_iter()))
    }

    fn split_at(text: &'a str, starts: impl Iterator<Item = usize>) -> Result<Self> {
        let mut documents = Self { ir: None, functions: Vec::new() };
        let mut offset = 0;
        for end in starts.chain([text.len()]) {
            documents.add_document(Document { text: &text[offset..end], offset })?;
            offset = end;
        }
        if documents.ir.is_none() && documents.functions.is_empty() {
            return Err(Error::at(0, "the file contains neither an IR module nor a machine function"));
        }
        Ok(documents)
    }

    fn add_document(&mut self, document: Document<'a>) -> Result<()> {
        let content = document.content();
        let text_after_marker = content.strip_prefix("---").unwrap_or(content);
        let preamble_lines = text_after_marker.split_inclusive('\n').take_while(|line| is_preamble_line(line));
        let mut scalar = text_after_marker[preamble_lines.map(str::len).sum()..].trim_start();
        // A YAML tag or anchor has no effect.
        while scalar.starts_with(['!', '&']) {
            scalar = scalar.trim_start_matches(|character: char| !character.is_whitespace()).trim_start();
        }
        if scalar.is_empty() {
            return Ok(());
        }
        if !scalar.starts_with('|') {
            self.functions.push(document);
        } else if self.ir.is_none() && self.functions.is_empty() {
            let (header, lines) = scalar.split_once('\n').unwrap_or((scalar, ""));
            let trailing_text = header[1..].trim_start_matches(|c| matches!(c, '+' | '-' | '1'..='9')).trim_start();
            if !is_blank_or_comment(trailing_text) {
                let offset = document.offset + content.len() - scalar.len() + header.len() - trailing_text.len();
                return Err(Error::at(offset, "the IR module must start on the line after `--- |`"));
            }
            self.ir = Some(Document { text: lines, offset: document.offset + content.len() - lines.len() });
        } else {
            return Err(Error::at(document.offset, "the IR module must be the first document of the file"));
        }
        Ok(())
    }
}

impl<'a> Document<'a> {
    /// The text without the closing `...` and the comments around it.
    pub(super) fn content(&self) -> &'a str {
        let mut end = self.text.len();
        for line in self.text.split_inclusive('\n').rev() {
            let is_closed = end < self.text.len() && is_marker(&self.text[end..], "...");
            // Before the `...` marker, an indented `#` may be IR: an attribute group or a debug record.
            let is_trailer = line.starts_with('#')
                || is_directive(line)
                || line.trim().is_empty()
                || (!is_closed && line.trim().starts_with("# "));
            if !is_trailer && !is_marker(line, "...") {
                break;
            }
            end -= line.len();
        }
        &self.text[..end]
    }
}

/// Whether `line` may precede the content of a document: a blank line, a comment or a directive.
fn is_preamble_line(line: &str) -> bool {
    is_blank_or_comment(line) || is_directive(line)
}

fn is_directive(line: &str) -> bool {
    line.starts_with("%YAML") || line.starts_with("%TAG")
}

pub(super) fn is_blank_or_comment(line: &str) -> bool {
    matches!(line.trim_start().bytes().next(), None | Some(b'#'))
}
