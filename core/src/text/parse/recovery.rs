//! Error recovery: after the first error in a body, checks each remaining line in isolation.
//!
//! Rules that relate lines to each other, such as bundle nesting, terminator order and undefined blocks, are not
//! checked here. A line that failed to parse could violate any of them, which would cause cascading errors.

use super::Parser;
use crate::mir::BlockData;
use crate::{Error, Result};

impl Parser<'_, '_, '_, '_> {
    /// Combines `first_error`, which is on the current line, with the first error of each later line.
    #[cold]
    pub(super) fn collect_line_errors(&mut self, first_error: Error, is_block_scalar: bool) -> Error {
        first_error.followed_by(std::iter::from_fn(|| self.find_next_line_error(is_block_scalar)))
    }

    fn find_next_line_error(&mut self, is_block_scalar: bool) -> Option<Error> {
        loop {
            self.skip_to_next_line();
            let indent = self.skip_indentation();
            self.lexer.skip_whitespace();
            if self.lexer.is_at_end() {
                return None;
            } else if self.is_at_blank_line() {
                continue;
            } else if indent == 0 && is_block_scalar {
                // An unindented line ends a YAML block scalar.
                return None;
            } else if let Err(error) = self.check_line() {
                return Some(error);
            }
        }
    }

    /// Skips the remainder of the line, including block comments that continue on later lines.
    fn skip_to_next_line(&mut self) {
        while !matches!(self.lexer.peek(), b'\n' | b';' | b'#') {
            if !self.lexer.skip_comment() {
                self.lexer.position += 1;
            }
        }
        self.lexer.skip_line();
    }

    /// Parses one line up to its end or to a bundle's brace, and discards the result.
    fn check_line(&mut self) -> Result<()> {
        self.builder.has_unresolved_metadata = false;
        if self.lexer.starts_with("bb.") {
            return self.parse_block_label().map(drop);
        } else if let Some(list) = self.consume_list_keyword() {
            let scratch_block = self.builder.func.add_block(BlockData::default());
            self.parse_list(list, scratch_block)?;
        } else if self.lexer.peek() != b'}' {
            self.parse_instruction()?;
        }
        if self.lexer.is_at_line_end() || matches!(self.lexer.peek_non_whitespace(), b'{' | b'}') {
            return Ok(());
        }
        Err(self.lexer.clone_past_whitespace().error_expected(super::body::COMMA_OR_LINE_END))
    }
}
