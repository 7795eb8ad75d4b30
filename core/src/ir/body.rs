//! Parses the labels, debug records and instructions of a function body in canonical format.

use rustc_hash::FxHashSet;

use super::lexer::{Lexer, TokenKind, is_name_byte, split_list_items, unescape};
use super::opcode::Opcode;
use crate::scan::ByteMatches;

#[derive(Clone, Copy, Debug)]
pub(super) enum Statement<'t> {
    Blank,
    /// The name as written, without its colon.
    Label(&'t str),
    /// A debug record, such as `#dbg_value(...)`.
    Record,
    Instruction(Instruction<'t>),
    /// A use-list order, or an instruction of another LLVM version.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction<'t> {
    /// `%name`, if the result is explicitly named.
    pub result: Option<&'t str>,
    pub keyword: &'t str,
    pub opcode: Opcode,
    /// The text after the keyword.
    pub operands: &'t str,
}

impl Instruction<'_> {
    /// Whether this is a terminator, or a call that only a `ret` may follow.
    pub(super) fn ends_block(&self) -> bool {
        self.opcode.is_terminator()
            || self.keyword == "musttail"
            || self.opcode == Opcode::Call && self.operands.contains("@llvm.experimental.deoptimize.")
    }

    pub(super) fn has_result(&self) -> bool {
        self.result.is_some()
            || match self.opcode {
                Opcode::NoResult | Opcode::Terminator => false,
                Opcode::Call | Opcode::CallAndBranch => {
                    let mut tokens = Lexer::new(self.operands);
                    !std::iter::from_fn(|| tokens.next_token_tree()).any(|token| token.text == "void")
                }
                _ => true,
            }
    }
}

/// Yields each statement of `body` with its source lines, excluding the final line feed.
pub(super) fn parse_statements(body: &str, indent: usize) -> impl Iterator<Item = (&str, Statement<'_>)> {
    let (mut start, mut line_feeds) = (0, ByteMatches::new(body, *b"\n"));
    std::iter::from_fn(move || {
        if start >= body.len() {
            return None;
        }
        let mut end = line_feeds.next().unwrap_or(body.len());
        while let Some([b' ', b' ', b']', ..] | [b' ', b' ', b' ', b' ', b' ' | b'i', ..]) =
            body.as_bytes().get(end + 1 + indent..).filter(|_| body.as_bytes()[end + 1..].starts_with(b" "))
        {
            end = line_feeds.next().unwrap_or(body.len());
        }
        let lines = &body[start..end];
        start = end + 1;
        Some((lines, parse_statement(lines)))
    })
}

fn parse_statement(lines: &str) -> Statement<'_> {
    let lines = lines.trim_ascii_start();
    if let Some(instruction) = parse_canonical_instruction(lines) {
        return Statement::Instruction(instruction);
    }
    let mut tokens = Lexer::new(lines);
    let Some(first) = tokens.next() else { return Statement::Blank };
    let (result, keyword) = match first.kind {
        TokenKind::Label => return Statement::Label(&first.text[..first.text.len() - 1]),
        TokenKind::Hash => return Statement::Record,
        TokenKind::Local => (Some(first.text), tokens.nth(1).map_or("", |token| token.text)),
        _ => (None, first.text),
    };
    match Opcode::from_keyword(keyword) {
        Some(opcode) => {
            Statement::Instruction(Instruction { result, keyword, opcode, operands: &lines[tokens.position()..] })
        }
        None => Statement::Other,
    }
}

/// Fast path for an instruction with canonical spacing and no quoted result name.
#[inline(always)]
fn parse_canonical_instruction(lines: &str) -> Option<Instruction<'_>> {
    let find_word_end = |text: &str| text.bytes().position(|byte| !is_name_byte(byte));
    let (result, rest) = match lines.strip_prefix('%') {
        Some(name) => lines
            .split_at_checked(1 + find_word_end(name)?)
            .and_then(|(result, rest)| Some((Some(result), rest.strip_prefix(" = ").filter(|_| result.len() > 1)?)))?,
        None => (None, lines),
    };
    let (keyword, operands) = rest.split_at_checked(find_word_end(rest)?).filter(|(_, rest)| rest.starts_with(' '))?;
    Some(Instruction { result, keyword, opcode: Opcode::from_keyword(keyword)?, operands })
}

/// The names and numbers of a function's values and blocks.
#[derive(Debug, Default)]
pub(super) struct LocalNames {
    pub values: FxHashSet<Box<[u8]>>,
    pub blocks: FxHashSet<Box<[u8]>>,
}

/// Assigns slot numbers to unnamed values and blocks, as LLVM does.
#[derive(Debug, Default)]
pub(super) struct SlotCounter(u64);

impl SlotCounter {
    /// Counts the next value or block. Returns its slot number, which applies if `spelling` is `None`.
    pub(super) fn advance(&mut self, spelling: Option<&str>) -> u64 {
        let number = self.0;
        match spelling.map(str::parse::<u32>) {
            None => self.0 += 1,
            Some(Ok(explicit_number)) => self.0 = u64::from(explicit_number) + 1,
            Some(Err(_)) => {}
        }
        number
    }
}

/// The spelling of each parameter's name, if it has one. `list` includes its parentheses.
pub(super) fn parse_parameter_names(list: &str) -> impl Iterator<Item = Option<&str>> {
    split_list_items(list.strip_prefix('(').unwrap_or_default()).filter(|parameter| *parameter != "...").map(
        |parameter| {
            // A first token that starts with `%` is a type.
            let last = Lexer::new(parameter).skip(1).last();
            last.filter(|token| token.kind == TokenKind::Local).map(|token| &token.text[1..])
        },
    )
}

impl LocalNames {
    pub(super) fn from_function(parameters: &str, body: &str, indent: usize) -> Self {
        let mut numbering = SlotCounter::default();
        let mut assign_name = |spelling: Option<&str>| -> Box<[u8]> {
            let number = numbering.advance(spelling);
            spelling.map_or_else(|| number.to_string().into_bytes().into(), |spelling| unescape(spelling).into())
        };
        let mut locals =
            Self { values: parse_parameter_names(parameters).map(&mut assign_name).collect(), ..Self::default() };
        let mut is_in_block = false;
        for (_, statement) in parse_statements(body, indent) {
            match statement {
                Statement::Label(label) => {
                    locals.blocks.insert(assign_name(Some(label)));
                    is_in_block = true;
                }
                Statement::Instruction(instruction) => {
                    if !is_in_block {
                        locals.blocks.insert(assign_name(None));
                    }
                    if instruction.has_result() {
                        locals.values.insert(assign_name(instruction.result.map(|result| &result[1..])));
                    }
                    is_in_block = !instruction.opcode.is_terminator();
                }
                Statement::Blank | Statement::Record | Statement::Other => {}
            }
        }
        locals
    }
}
