//! A cursor over the machine code of a function.
//!
//! It produces no tokens: the parser tests for the text that llc would print next, which usually takes one comparison.
//! Other spacing is accepted too, and clears `is_canonical`.

use super::spelling::is_name_byte;
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Lexer<'t> {
    text: &'t str,
    pub(super) position: usize,
    /// The offset of `text` in the source.
    base_offset: usize,
    /// Whether all text consumed since `is_canonical` was last set matches llc's output exactly.
    pub(super) is_canonical: bool,
}

impl<'t> Lexer<'t> {
    pub(super) fn new(text: &'t str, base_offset: usize) -> Self {
        Self { text, position: 0, base_offset, is_canonical: true }
    }

    /// Returns the next byte, or a line feed at the end of the text.
    #[inline(always)]
    pub(super) fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline(always)]
    pub(super) fn peek_at(&self, distance: usize) -> u8 {
        self.text.as_bytes().get(self.position + distance).copied().unwrap_or(b'\n')
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.position >= self.text.len()
    }

    #[inline]
    pub(super) fn slice_from(&self, start: usize) -> &'t str {
        &self.text[start..self.position]
    }

    #[inline(always)]
    pub(super) fn remaining_bytes(&self) -> &'t [u8] {
        &self.text.as_bytes()[self.position..]
    }

    pub(super) fn remaining_line(&self) -> &'t str {
        let rest = &self.text[self.position..];
        &rest[..memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())]
    }

    #[inline(always)]
    pub(super) fn starts_with(&self, expected: &str) -> bool {
        // A source is under 2 GiB. The `u32` cast lets the compiler omit the overflow check.
        let start = self.position as u32 as usize;
        self.text.as_bytes().get(start..start + expected.len()) == Some(expected.as_bytes())
    }

    #[inline(always)]
    pub(super) fn consume(&mut self, expected: &str) -> bool {
        let is_match = self.starts_with(expected);
        if is_match {
            self.position += expected.len();
        }
        is_match
    }

    /// Consumes `word` and the following space, unless `word` is a prefix of a longer identifier.
    #[inline(always)]
    pub(super) fn consume_keyword(&mut self, word: &str) -> bool {
        let is_match = self.starts_with(word) && !is_name_byte(self.peek_at(word.len()));
        if is_match {
            self.position += word.len();
            self.skip_single_space();
        }
        is_match
    }

    #[inline(always)]
    pub(super) fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'t [u8] {
        let rest = self.remaining_bytes();
        let len = rest.iter().position(|&byte| !accept(byte)).unwrap_or(rest.len());
        self.position += len;
        &rest[..len]
    }

    /// Consumes a possibly empty sequence of identifier characters.
    #[inline]
    pub(super) fn lex_word(&mut self) -> &'t str {
        let start = self.position;
        self.take_while(is_name_byte);
        self.slice_from(start)
    }

    /// Consumes an identifier or a quoted string, and returns it with any quotes.
    pub(super) fn lex_name(&mut self) -> Result<&'t str> {
        if self.peek() == b'"' {
            return self.lex_delimited(b'"');
        }
        Some(self.lex_word()).filter(|word| !word.is_empty()).ok_or_else(|| self.error_expected("a name"))
    }

    /// Consumes the opening delimiter and the text up to and including `close`, which must be on this line.
    pub(super) fn lex_delimited(&mut self, close: u8) -> Result<&'t str> {
        let start = self.position;
        self.position += 1;
        self.take_while(|byte| byte != close && byte != b'\n');
        if self.peek() != close {
            return Err(self.error_at(start, format!("missing closing `{}`", char::from(close))));
        }
        self.position += 1;
        Ok(self.slice_from(start))
    }

    /// Skips whitespace at a position where llc prints exactly one space.
    #[inline(always)]
    pub(super) fn skip_single_space(&mut self) {
        if self.peek() == b' ' && !is_whitespace_or_slash(self.peek_at(1)) {
            self.position += 1;
        } else {
            self.is_canonical = false;
            self.skip_whitespace();
        }
    }

    /// Skips whitespace and `/* */` comments at a position where llc prints none.
    #[inline(always)]
    pub(super) fn skip_extra_whitespace(&mut self) {
        if is_whitespace_or_slash(self.peek()) {
            self.is_canonical = false;
            self.skip_whitespace();
        }
    }

    #[cold]
    pub(super) fn skip_whitespace(&mut self) {
        loop {
            self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r'));
            if !self.skip_comment() {
                return;
            }
        }
    }

    /// Skips one `/* */` comment, which may span lines.
    pub(super) fn skip_comment(&mut self) -> bool {
        let start = self.position;
        if self.consume("/*") {
            while !self.is_at_end() {
                if self.consume("*/") {
                    return true;
                }
                self.position += 1;
            }
        }
        self.position = start;
        false
    }

    /// Consumes `symbol`, which llc prints with no space before it.
    #[inline(always)]
    pub(super) fn consume_punctuation(&mut self, symbol: &str) -> bool {
        self.consume(symbol)
            || (self.peek_non_whitespace() == symbol.as_bytes()[0] && self.consume_after_whitespace(symbol))
    }

    /// Consumes `symbol`, which llc prints with one space before it.
    #[inline(always)]
    pub(super) fn consume_spaced(&mut self, symbol: &str) -> bool {
        if self.peek() == b' ' && symbol.bytes().enumerate().all(|(index, byte)| self.peek_at(1 + index) == byte) {
            self.position += 1 + symbol.len();
            return true;
        }
        self.peek_non_whitespace() == symbol.as_bytes()[0] && self.consume_after_whitespace(symbol)
    }

    #[cold]
    fn consume_after_whitespace(&mut self, symbol: &str) -> bool {
        let start = self.position;
        self.skip_whitespace();
        let is_match = self.consume(symbol);
        if is_match {
            self.is_canonical = false;
        } else {
            self.position = start;
        }
        is_match
    }

    #[inline(always)]
    pub(super) fn consume_comma(&mut self) -> bool {
        let has_comma = self.consume_punctuation(",");
        if has_comma {
            self.skip_single_space();
        }
        has_comma
    }

    /// Consumes the opening `bracket` and any whitespace after it.
    #[inline(always)]
    pub(super) fn expect_opening(&mut self, bracket: &str) -> Result<()> {
        self.expect(bracket)?;
        self.skip_extra_whitespace();
        Ok(())
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.consume_punctuation(symbol) { Ok(()) } else { Err(self.error_expected_symbol(symbol)) }
    }

    pub(super) fn expect_comma(&mut self) -> Result<()> {
        if self.consume_comma() { Ok(()) } else { Err(self.error_expected_symbol(",")) }
    }

    /// Returns the next byte after whitespace and block comments.
    #[inline(always)]
    pub(super) fn peek_non_whitespace(&self) -> u8 {
        match [self.peek(), self.peek_at(1)] {
            [first, _] if !is_whitespace_or_slash(first) => first,
            [b' ', second] if !is_whitespace_or_slash(second) => second,
            _ => self.clone_past_whitespace().peek(),
        }
    }

    /// Whether only whitespace and comments remain on the line.
    #[inline(always)]
    pub(super) fn is_at_line_end(&self) -> bool {
        matches!(self.peek_non_whitespace(), b'\n' | b';')
    }

    #[cold]
    pub(super) fn clone_past_whitespace(&self) -> Self {
        let mut lookahead = Self { ..*self };
        lookahead.skip_whitespace();
        lookahead
    }

    /// Consumes the remainder of the line, which may contain only whitespace and comments.
    #[inline(always)]
    pub(super) fn expect_line_end(&mut self, expected: &str) -> Result<()> {
        if self.consume("\n") { Ok(()) } else { self.expect_line_end_slow(expected) }
    }

    #[cold]
    fn expect_line_end_slow(&mut self, expected: &str) -> Result<()> {
        if !self.is_at_line_end() {
            return Err(self.clone_past_whitespace().error_expected(expected));
        }
        self.skip_line();
        Ok(())
    }

    pub(super) fn skip_line(&mut self) {
        self.is_canonical = false;
        self.position += self.remaining_line().len();
        self.consume("\n");
    }

    #[inline(always)]
    pub(super) fn parse_decimal<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let start = self.position;
        let mut value = 0u64;
        while let digit @ 0..=9 = self.peek().wrapping_sub(b'0') {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit));
            self.position += 1;
        }
        // A number of up to 19 digits cannot overflow `u64`.
        let is_exact = (1..=19).contains(&(self.position - start)) || self.slice_from(start).parse::<u64>().is_ok();
        T::try_from(value).ok().filter(|_| is_exact).ok_or_else(|| self.error_invalid_number(start))
    }

    /// Parses a decimal or `0x` hexadecimal number.
    pub(super) fn parse_unsigned<T: TryFrom<u64>>(&mut self) -> Result<T> {
        if !self.consume("0x") {
            return self.parse_decimal();
        }
        let start = self.position;
        let digits = self.take_while(|byte| byte.is_ascii_hexdigit());
        // The low nibble of a hexadecimal letter is its value minus 9.
        let value = digits.iter().fold(0, |value, digit| value << 4 | u64::from((digit & 15) + 9 * (digit >> 6)));
        let is_exact = (1..=16).contains(&digits.len()) || u64::from_str_radix(self.slice_from(start), 16).is_ok();
        let value = is_exact.then_some(value);
        value.and_then(|value| T::try_from(value).ok()).ok_or_else(|| self.error_invalid_number(start))
    }

    /// Parses a signed decimal number. As in llc, values from 2^63 wrap to negative.
    #[inline(always)]
    pub(super) fn parse_signed(&mut self) -> Result<i64> {
        let start = self.position;
        let is_negative = self.consume("-");
        let magnitude: u64 = self.parse_decimal()?;
        match is_negative {
            false => Ok(magnitude as i64),
            true => 0i64.checked_sub_unsigned(magnitude).ok_or_else(|| self.error_invalid_number(start)),
        }
    }

    /// Parses an optional offset, such as ` + 8` or ` - 8`.
    #[inline]
    pub(super) fn parse_offset(&mut self) -> Result<i64> {
        if matches!(self.peek(), b',' | b')' | b'\n') {
            return Ok(0);
        }
        let is_negative = self.consume_spaced("-");
        if !is_negative && !self.consume_spaced("+") {
            return Ok(0);
        }
        self.skip_single_space();
        let magnitude = self.parse_signed()?;
        Ok(if is_negative { magnitude.wrapping_neg() } else { magnitude })
    }

    pub(super) fn to_source_offset(&self, position: usize) -> usize {
        self.base_offset + position
    }

    #[cold]
    pub(super) fn error_at(&self, position: usize, message: impl Into<String>) -> Error {
        Error::at(self.to_source_offset(position), message)
    }

    /// An error that spans the text from `start` to the current position.
    #[cold]
    pub(super) fn error_since(&self, start: usize, message: impl Into<String>) -> Error {
        Error::with_span(self.to_source_offset(start)..self.to_source_offset(self.position), message)
    }

    #[cold]
    pub(super) fn error_expected(&self, expected_text: &str) -> Error {
        self.error_at(self.position, format!("expected {expected_text}"))
    }

    #[cold]
    fn error_expected_symbol(&self, symbol: &str) -> Error {
        self.error_expected(&format!("`{symbol}`"))
    }

    #[cold]
    fn error_invalid_number(&self, start: usize) -> Error {
        if start == self.position {
            self.error_expected("a number")
        } else {
            self.error_since(start, format!("the number {:.40} is too large", self.slice_from(start)))
        }
    }

    /// An error for the unknown `kind` name from `start` to the current position, with a suggestion from `known_names`.
    #[cold]
    pub(super) fn error_unknown_name<'k>(
        &self,
        start: usize,
        kind: &str,
        known_names: impl IntoIterator<Item = &'k str>,
    ) -> Error {
        match self.slice_from(start) {
            "" => self.error_at(start, format!("expected the name of a {kind}")),
            word => self.error_since(start, format!("unknown {kind} `{word}`")).with_suggestion(word, known_names),
        }
    }
}

#[inline(always)]
fn is_whitespace_or_slash(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'/')
}
