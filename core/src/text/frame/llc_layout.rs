//! A fast parser for frames in exactly the format that llc prints.
//!
//! It returns `None` on any deviation, and the caller falls back to the general YAML parser.

use super::tree::{MAX_DEPTH, NodeKind, Token, YamlTree};
use crate::text::Document;
use crate::text::lexer::Lexer;
use crate::text::spelling::is_name_byte;

pub(in crate::text) const BODY_KEY: &str = "body:             |\n";

/// Fills `tree`, and returns the length of the document up to [`BODY_KEY`].
pub(in crate::text) fn parse_llc_layout<'a>(document: Document<'a>, tree: &mut YamlTree<'a>) -> Option<usize> {
    tree.text = document.text.into();
    tree.nodes.clear();
    let mut parser = LayoutParser { lexer: Lexer::new(document.text, document.offset), tree };
    parser.expect_text("---\n")?;
    parser.parse_block_map(Token::default(), 0)?;
    parser.lexer.starts_with(BODY_KEY).then_some(parser.lexer.position)
}

struct LayoutParser<'r, 'a> {
    lexer: Lexer<'a>,
    tree: &'r mut YamlTree<'a>,
}

impl LayoutParser<'_, '_> {
    #[inline(always)]
    fn expect_text(&mut self, text: &str) -> Option<()> {
        self.lexer.consume(text).then_some(())
    }

    #[inline(always)]
    fn lex_token(&mut self, accept: impl Fn(u8) -> bool) -> Token {
        let start = self.lexer.position;
        self.lexer.take_while(accept);
        Token { range: start as u32..self.lexer.position as u32, offset: self.lexer.to_source_offset(start) as u32 }
    }

    fn open_node(&mut self, kind: NodeKind, key: Token) -> usize {
        let start = self.lex_token(|_| false);
        self.tree.push(kind, key, start)
    }

    fn skip_spaces(&mut self) -> usize {
        self.lexer.take_while(|byte| byte == b' ').len()
    }

    /// Consumes the indentation of the next line if it is exactly `indent` spaces.
    fn consume_indent(&mut self, indent: usize) -> bool {
        let start = self.lexer.position;
        let has_expected_indent = self.skip_spaces() == indent;
        if !has_expected_indent {
            self.lexer.position = start;
        }
        has_expected_indent
    }

    #[inline(always)]
    fn parse_key(&mut self) -> Option<Token> {
        let key = self.lex_token(is_name_byte);
        self.expect_text(":").map(|()| key)
    }

    fn parse_block_map(&mut self, key: Token, indent: usize) -> Option<()> {
        let map = self.open_node(NodeKind::Map, key);
        while !self.lexer.starts_with("body:") {
            let key = self.parse_key()?;
            if self.lexer.consume("\n") {
                (indent < MAX_DEPTH && self.consume_indent(indent + 2)).then_some(())?;
                if self.lexer.starts_with("- ") {
                    self.parse_block_list(key, indent + 2)?
                } else {
                    self.parse_block_map(key, indent + 2)?
                }
            } else {
                (self.skip_spaces() == 16usize.saturating_sub(key.range.len()).max(1)).then_some(())?;
                self.parse_flow_value(key, 0)?;
                self.expect_text("\n")?;
            }
            if !self.consume_indent(indent) {
                break;
            }
        }
        self.tree.close_node(map);
        Some(())
    }

    fn parse_block_list(&mut self, key: Token, indent: usize) -> Option<()> {
        let list = self.open_node(NodeKind::List, key);
        loop {
            self.expect_text("- ")?;
            if matches!(self.lexer.peek(), b'{' | b'\'') {
                self.parse_flow_value(Token::default(), 0)?;
                self.expect_text("\n")?;
            } else {
                self.parse_block_map(Token::default(), indent + 2)?;
            }
            if !self.consume_indent(indent) {
                self.tree.close_node(list);
                return Some(());
            }
        }
    }

    #[inline(always)]
    fn parse_flow_value(&mut self, key: Token, depth: usize) -> Option<()> {
        let value = match self.lexer.peek() {
            b'\'' => {
                self.lexer.position += 1;
                let value = self.lex_token(|byte| byte != b'\'' && byte != b'\n');
                self.expect_text("'")?;
                value
            }
            b'{' | b'[' | b'\n' => return self.parse_flow_collection(key, depth + 1),
            _ if depth == 0 => {
                let value = self.lex_token(|byte| is_name_byte(byte) || byte == b' ');
                (!self.tree.text[..value.range.end as usize].ends_with(' ')).then_some(value)?
            }
            _ => self.lex_token(is_name_byte),
        };
        self.tree.push(NodeKind::Scalar, key, value);
        Some(())
    }

    fn parse_flow_collection(&mut self, key: Token, depth: usize) -> Option<()> {
        (depth < MAX_DEPTH).then_some(())?;
        self.skip_line_break();
        let is_map = self.lexer.peek() == b'{';
        let collection = self.open_node(if is_map { NodeKind::Map } else { NodeKind::List }, key);
        if self.lexer.starts_with("- ") {
            // Invalid YAML, but llc prints the arguments of a call site in this form.
            while self.lexer.consume("- ") {
                self.parse_flow_value(Token::default(), depth)?;
                self.skip_line_break();
            }
        } else if !(self.lexer.consume("[]") || self.lexer.consume("{}") || self.lexer.consume("[  ]")) {
            self.expect_text(if is_map { "{ " } else { "[ " })?;
            loop {
                let key = if is_map { self.parse_key().filter(|_| self.lexer.consume(" "))? } else { Token::default() };
                self.parse_flow_value(key, depth)?;
                if !self.lexer.consume(", ") {
                    break;
                }
                self.skip_line_break();
            }
            self.expect_text(if is_map { " }" } else { " ]" })?;
        }
        self.tree.close_node(collection);
        Some(())
    }

    fn skip_line_break(&mut self) {
        if self.lexer.consume("\n") {
            self.skip_spaces();
        }
    }
}
