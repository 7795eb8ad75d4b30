//! Rewrites the YAML that LLVM's parser accepts as standard YAML. Every token keeps its byte offset, except within a
//! quoted scalar that spans lines.

use crate::text::document::is_blank_or_comment;

/// LLVM ignores indentation inside flow collections and quoted scalars, treats a tab as a space, needs no space before
/// a comment that follows a token, and skips redundant commas.
pub(super) fn normalize_yaml(yaml: &str) -> String {
    let yaml = bracket_call_arguments(yaml);
    let mut scanner = YamlScanner { rest: &yaml, output: String::with_capacity(yaml.len()), flow_depth: 0 };
    while !scanner.rest.is_empty() {
        scanner.scan_line();
    }
    scanner.output
}

struct YamlScanner<'y> {
    rest: &'y str,
    output: String,
    /// The number of open flow collections.
    flow_depth: usize,
}

impl YamlScanner<'_> {
    fn copy_bytes(&mut self, count: usize) {
        let (copied, rest) = self.rest.split_at(count);
        self.output += copied;
        self.rest = rest;
    }

    fn replace_with_spaces(&mut self, count: usize) {
        self.output.extend(std::iter::repeat_n(' ', count));
        self.rest = &self.rest[count..];
    }

    fn get_line_length(&self) -> usize {
        self.rest.find('\n').unwrap_or(self.rest.len())
    }

    /// Scans one line, and joins to it the further lines of any flow collection that it opens.
    fn scan_line(&mut self) {
        let indent = get_indent(self.rest);
        self.copy_bytes(indent);
        let (mut is_in_plain_scalar, mut follows_space, mut expects_entry) = (false, true, false);
        // A tab in the indentation is an error in LLVM too.
        if self.rest.starts_with('\t') && !is_blank_or_comment(&self.rest[..self.get_line_length()]) {
            self.copy_bytes(1);
        }
        while let Some(character) = self.rest.chars().next() {
            let is_in_flow = self.flow_depth > 0;
            let precedes_space = self.rest.as_bytes().get(1).is_none_or(u8::is_ascii_whitespace);
            let is_space = matches!(character, ' ' | '\t' | '\n');
            match character {
                '\n' if !is_in_flow => return self.copy_bytes(1),
                _ if is_space => self.replace_with_spaces(1),
                '#' if follows_space || !is_in_plain_scalar => self.replace_with_spaces(self.get_line_length()),
                ',' if is_in_flow && expects_entry => self.replace_with_spaces(1),
                '\'' | '"' if !is_in_plain_scalar => {
                    self.scan_quoted_scalar(character);
                    expects_entry = false;
                }
                '|' | '>' if !is_in_plain_scalar && !is_in_flow => return self.copy_block_scalar(indent),
                _ => {
                    let opens_collection = matches!(character, '[' | '{') && (is_in_flow || !is_in_plain_scalar);
                    let closes_collection = matches!(character, ']' | '}') && is_in_flow;
                    self.flow_depth = self.flow_depth + usize::from(opens_collection) - usize::from(closes_collection);
                    expects_entry = opens_collection || (character == ',' && is_in_flow);
                    let is_indicator = match character {
                        ':' => precedes_space || (is_in_flow && !is_in_plain_scalar),
                        '-' | '?' => !is_in_plain_scalar && (precedes_space || self.rest.starts_with("--")),
                        _ => expects_entry || closes_collection,
                    };
                    is_in_plain_scalar = !is_indicator;
                    self.copy_bytes(character.len_utf8());
                }
            }
            follows_space = is_space;
        }
    }

    fn copy_block_scalar(&mut self, parent_indent: usize) {
        let mut lines = self.rest.split_inclusive('\n');
        let header_length = lines.next().map_or(0, str::len);
        let content = lines.take_while(|line| get_indent(line) > parent_indent || line.trim().is_empty());
        self.copy_bytes(header_length + content.map(str::len).sum::<usize>());
    }

    /// Folds each line break to one space, as YAML does, and pads after the closing quote.
    fn scan_quoted_scalar(&mut self, quote: char) {
        let Some(length) = find_quoted_scalar_length(self.rest, quote) else { return self.copy_bytes(self.rest.len()) };
        let lines: Vec<_> = self.rest[..length].split('\n').map(|line| line.trim_matches([' ', '\t'])).collect();
        // A blank line and an escaped line break do not fold to a space.
        if lines.iter().any(|line| line.is_empty() || line.ends_with('\\')) {
            return self.copy_bytes(length);
        }
        let folded_text = lines.join(" ");
        self.output += &folded_text;
        self.output.extend(std::iter::repeat_n(' ', length - folded_text.len()));
        self.rest = &self.rest[length..];
    }
}

fn get_indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// The length of the scalar at the start of `text`, with both quotes. `None` if it is unterminated.
fn find_quoted_scalar_length(text: &str, quote: char) -> Option<usize> {
    let escape = if quote == '"' { '\\' } else { '\'' };
    let mut characters = text.char_indices().skip(1).peekable();
    while let Some((offset, character)) = characters.next() {
        let is_escape = character == escape && characters.next_if(|&(_, next)| quote == '"' || next == quote).is_some();
        if character == quote && !is_escape {
            return Some(offset + 1);
        }
    }
    None
}

/// llc prints `fwdArgRegs` as a dashed list inside braces, which YAML forbids. This maps the dashes to brackets
/// and commas, without moving any character.
fn bracket_call_arguments(yaml: &str) -> String {
    const KEY: &str = "fwdArgRegs:";
    let mut segments = yaml.split(KEY);
    let mut rest = segments.next().unwrap_or_default();
    let mut output = rest.to_owned();
    for segment in segments {
        let is_in_braces = rest.rfind('{') > rest.rfind('}');
        rest = segment;
        output += KEY;
        let mut separator = '[';
        while let Some((whitespace, item, text_after_item)) = split_dashed_item(rest).filter(|_| is_in_braces) {
            // The last item drops the space after its dash, so that the closing bracket preserves later offsets.
            let (space, close) = if split_dashed_item(text_after_item).is_some() { (" ", "") } else { ("", "]") };
            output += &format!("{whitespace}{separator}{space}{item}}}{close}");
            (separator, rest) = (',', text_after_item);
        }
        output += rest;
    }
    output
}

/// Splits `  - { a: 1 } rest` into the leading whitespace, `{ a: 1 ` and the remainder.
fn split_dashed_item(text: &str) -> Option<(&str, &str, &str)> {
    let dash = text.trim_start();
    let (item, text_after_item) = dash.strip_prefix("- ")?.split_once('}')?;
    Some((&text[..text.len() - dash.len()], item, text_after_item))
}
