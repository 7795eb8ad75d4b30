//! Formats YAML as llc does: keys are padded, and flow collections wrap after column 70.

use std::fmt::{Display, Write};

use crate::mir::Function;
use crate::text::dialect::Dialect;

const WRAP_COLUMN: usize = 70;
const VALUE_COLUMN: usize = 16;

/// The whitespace to write before the next value.
#[derive(Clone, Copy, Debug, PartialEq)]
enum PendingWhitespace {
    None,
    /// A key of a block map: this many spaces, or a new line for a nested block.
    Padding(usize),
    /// A line break, which llc prints after a block sequence inside a flow mapping.
    NewLine,
}

#[derive(Debug)]
pub(in crate::text) struct YamlWriter<'w> {
    pub(super) func: &'w Function<'w>,
    pub(super) dialect: Dialect,
    /// Whether to omit default values.
    pub(super) simplify: bool,
    text: String,
    line_start: usize,
    indent: usize,
    pending: PendingWhitespace,
    /// Whether the next key or item is the first on its line or in its flow collection.
    is_first: bool,
    /// The column of the innermost open flow collection.
    flow_column: Option<usize>,
}

impl<'w> YamlWriter<'w> {
    pub(in crate::text) fn new(func: &'w Function<'w>, simplify: bool) -> Self {
        let text = String::with_capacity(4096);
        Self {
            func,
            dialect: Dialect::of(func.description().version()),
            simplify,
            text,
            line_start: 0,
            indent: 0,
            pending: PendingWhitespace::None,
            is_first: true,
            flow_column: None,
        }
    }

    pub(in crate::text) fn finish(self) -> String {
        self.text + "\n"
    }

    fn write_spaces(&mut self, count: usize) {
        self.text.extend(std::iter::repeat_n(' ', count));
    }

    fn start_line(&mut self, indent: usize) {
        self.text.push('\n');
        self.line_start = self.text.len();
        self.write_spaces(indent);
    }

    fn start_value(&mut self) {
        match std::mem::replace(&mut self.pending, PendingWhitespace::None) {
            PendingWhitespace::None => {}
            PendingWhitespace::Padding(count) => self.write_spaces(count),
            PendingWhitespace::NewLine => self.start_line(self.indent + 2),
        }
    }

    /// Writes the separator before an entry of a flow collection.
    pub(super) fn start_flow_entry(&mut self) {
        if !std::mem::take(&mut self.is_first) {
            self.text += ", ";
        }
        if let Some(column) = self.flow_column.filter(|_| self.text.len() - self.line_start > WRAP_COLUMN) {
            self.start_line(column + 2);
        }
    }

    pub(super) fn write_key(&mut self, key: &str) {
        if self.flow_column.is_some() {
            self.start_flow_entry();
            self.text.extend([key, ": "]);
        } else {
            if !std::mem::take(&mut self.is_first) {
                self.start_line(self.indent);
            }
            self.text.extend([key, ":"]);
            self.pending = PendingWhitespace::Padding(VALUE_COLUMN.saturating_sub(key.len()).max(1));
        }
    }

    pub(super) fn write_plain_scalar(&mut self, value: &str) {
        self.start_value();
        self.text += value;
    }

    pub(super) fn write_display(&mut self, value: impl Display) {
        self.start_value();
        let _ = write!(self.text, "{value}");
    }

    /// Writes `value`, quoted if necessary.
    pub(super) fn write_string(&mut self, value: &str) {
        self.start_value();
        if value.bytes().any(|byte| !matches!(byte, b' '..=b'~' | b'\t')) {
            self.text.push('"');
            value.chars().for_each(|character| escape_character(character, &mut self.text));
            self.text.push('"');
        } else if is_plain_scalar(value) {
            self.text += value;
        } else {
            self.text.extend(["'", &value.replace('\'', "''"), "'"]);
        }
    }

    pub(super) fn write_flow_collection(&mut self, [open, close]: [&str; 2], entries: impl FnOnce(&mut Self)) {
        self.start_value();
        let outer_column = self.flow_column.replace(self.text.len() - self.line_start);
        self.text += open;
        self.is_first = true;
        entries(self);
        self.text += close;
        (self.flow_column, self.is_first, self.pending) = (outer_column, false, PendingWhitespace::None);
    }

    pub(super) fn write_block_map(&mut self, entries: impl FnOnce(&mut Self)) {
        let nesting = if matches!(self.pending, PendingWhitespace::Padding(_)) { 2 } else { 0 };
        let start = self.text.len();
        self.indent += nesting;
        self.is_first = nesting == 0;
        entries(self);
        self.indent -= nesting;
        if self.text.len() == start {
            self.write_plain_scalar("{}");
        }
    }

    pub(super) fn write_block_list<T>(&mut self, items: &[T], mut write: impl FnMut(&T, &mut Self)) {
        if items.is_empty() {
            self.write_plain_scalar("[]");
        }
        let nesting = if self.flow_column.is_some() { 2 } else { 0 };
        for item in items {
            self.start_line(self.indent + 2);
            self.text += "- ";
            self.pending = PendingWhitespace::None;
            self.indent += 4 - nesting;
            write(item, self);
            self.indent -= 4 - nesting;
        }
        if self.flow_column.is_some() {
            self.pending = PendingWhitespace::NewLine;
        }
    }
}

/// Whether `value` round-trips as an unquoted YAML string.
fn is_plain_scalar(value: &str) -> bool {
    let is_other_type =
        matches!(value, "null" | "Null" | "NULL" | "true" | "True" | "TRUE" | "false" | "False" | "FALSE")
            || (value.starts_with(|first: char| first.is_ascii_digit() || first == '.')
                && (value.parse::<f64>().is_ok() || value.starts_with("0x") || matches!(value, ".inf" | ".nan")));
    !value.is_empty()
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-^., \t".contains(&byte))
        && !value.starts_with(['-', ',', ' ', '\t'])
        && !value.ends_with([' ', '\t'])
        && !is_other_type
}

fn escape_character(character: char, text: &mut String) {
    const SHORT_ESCAPES: &str = "\\\\\"\"\x000\x07a\x08b\tt\nn\x0bv\x0cf\rr\x1be";
    match SHORT_ESCAPES.as_bytes().chunks(2).find(|pair| char::from(pair[0]) == character) {
        Some(pair) => text.extend(['\\', char::from(pair[1])]),
        None if character.is_control() => drop(write!(text, "\\x{:02X}", u32::from(character))),
        None => text.push(character),
    }
}
