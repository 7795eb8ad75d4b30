//! Reformats hand-written IR to llc's canonical format, the only one that the other modules handle.
//!
//! Afterwards each entity, label, debug record and instruction starts a line, tokens are one space apart at most, every
//! node but `DIExpression` and `DIArgList` has a number, and only llc's own comments are left.

use rustc_hash::FxHashMap;

use super::index::is_empty_attribute_group;
use super::lexer::{Lexer, Token, TokenKind};
use super::opcode::Opcode;
use super::source_map::SourceMap;
use crate::{Error, Result};

/// Inline nodes are numbered from a multiple of this, to avoid collisions with machine metadata.
const INLINE_NUMBER_STEP: u64 = 10_000;
/// The column of `; preds = ...`.
const LABEL_COMMENT_COLUMN: usize = 50;
const CONTINUATION_INDENT: usize = 10;

/// Reformats `text`, which starts at `offset` in the source, and prefixes each output line with `indent`.
pub(super) fn format_module(text: &str, offset: usize, indent: &'static str) -> Result<(String, SourceMap)> {
    let first_line = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let margin = if indent.is_empty() { 0 } else { first_line.len() - first_line.trim_start().len() };
    let mut formatter = Formatter {
        text,
        offset,
        indent,
        margin: format!("\n{}", " ".repeat(margin)),
        lexer: Lexer::new(text),
        previous: Token { kind: TokenKind::Invalid, start: 0, text: "" },
        out: String::with_capacity(text.len() + text.len() / 8),
        source_map: SourceMap::default(),
        brackets: Vec::new(),
        inline_nodes: Vec::new(),
        inline_numbers: FxHashMap::default(),
        first_inline_number: None,
    };
    formatter.format_entities()?;
    Ok((formatter.out, formatter.source_map))
}

/// Whether llc prints `comment` on a line of its own.
pub(super) fn is_llc_comment_line(comment: &str) -> bool {
    comment.starts_with("; Function Attrs: ") || comment == "; Unknown intrinsic"
}

/// Whether llc prints `comment` after a label.
pub(super) fn is_llc_label_comment(comment: &str) -> bool {
    comment.starts_with("; preds = %") || comment == "; No predecessors!"
}

struct Bracket<'t> {
    token: Token<'t>,
    is_metadata: bool,
    /// The output offset of the inline node that this bracket opens.
    node_start: Option<usize>,
}

struct Formatter<'t> {
    text: &'t str,
    offset: usize,
    indent: &'static str,
    /// A line feed followed by the indentation that YAML strips from each source line.
    margin: String,
    lexer: Lexer<'t>,
    previous: Token<'t>,
    out: String,
    source_map: SourceMap,
    brackets: Vec<Bracket<'t>>,
    /// The definition of each inline node, and its offset in `text`.
    inline_nodes: Vec<(String, usize)>,
    inline_numbers: FxHashMap<String, u64>,
    first_inline_number: Option<u64>,
}

impl<'t> Formatter<'t> {
    fn format_entities(&mut self) -> Result<()> {
        let first_line = self.text.trim_start().lines().next().unwrap_or_default().trim_end();
        if first_line.starts_with("; ModuleID = '") && first_line.ends_with('\'') {
            self.push_line(first_line);
        }
        let mut last_kind = TokenKind::Word;
        while let Some(first) = self.lexer.next() {
            if !self.starts_entity(first) {
                return Err(self.error_unexpected(first, "a definition or a declaration"));
            }
            let gap = self.get_gap_before(first);
            let is_function = matches!(first.text, "define" | "declare");
            let has_blank_line =
                gap.split_inclusive('\n').skip(1).any(|line| line.trim_start_matches([' ', '\t']) == "\n");
            if !self.out.is_empty() && (has_blank_line || is_function || first.kind != last_kind) {
                self.push_line("");
            }
            if is_function {
                let comments = gap.lines().map(str::trim).filter(|line| is_llc_comment_line(line));
                comments.for_each(|line| self.push_line(line));
            }
            last_kind = if is_function { TokenKind::Invalid } else { first.kind };
            let start = self.out.len();
            self.format_entity(first)?;
            if first.text == "attributes" && is_empty_attribute_group(&self.out[start..]) {
                self.out.truncate(start);
                self.source_map.truncate(start);
            }
        }
        for (definition, start) in std::mem::take(&mut self.inline_nodes) {
            self.source_map.add_mapping(self.out.len(), self.offset + start);
            self.push_line(&definition);
        }
        Ok(())
    }

    fn starts_entity(&self, token: Token) -> bool {
        let peek_text = || self.lexer.peek().map_or("", |peek_text| peek_text.text);
        match token.kind {
            TokenKind::Word => match token.text {
                "define" | "declare" | "attributes" | "source_filename" | "module" | "uselistorder"
                | "uselistorder_bb" => true,
                "target" => matches!(peek_text(), "triple" | "datalayout"),
                _ => false,
            },
            TokenKind::Global
            | TokenKind::Local
            | TokenKind::Comdat
            | TokenKind::NodeNumber
            | TokenKind::MetadataName => peek_text() == "=",
            _ => token.text == "^",
        }
    }

    fn format_entity(&mut self, first: Token<'t>) -> Result<()> {
        self.start_line(0, first);
        loop {
            let saved_lexer = self.lexer.clone();
            let token = self.lexer.next();
            let Some(token) = token.filter(|&token| !(self.brackets.is_empty() && self.starts_entity(token))) else {
                self.lexer = saved_lexer;
                break;
            };
            if first.text == "define" && token.text == "{" && self.brackets.is_empty() && self.is_at_function_body() {
                self.out.push_str(" {\n");
                self.previous = token;
                return self.format_body(token);
            }
            self.format_token(token, matches!(first.kind, TokenKind::NodeNumber | TokenKind::MetadataName))?;
        }
        self.end_line()?;
        match first.text {
            "define" => Err(self.error_at(first, "the function definition has no instructions")),
            _ => Ok(()),
        }
    }

    /// A brace in a function's header may also open a type or a constant.
    fn is_at_function_body(&self) -> bool {
        let mut lookahead = self.lexer.clone();
        lookahead.next().is_some_and(|token| starts_statement(token, "{", &lookahead))
    }

    fn format_body(&mut self, brace: Token<'t>) -> Result<()> {
        let (mut is_first, mut follows_record) = (true, false);
        loop {
            let Some(first) = self.lexer.next() else {
                return Err(self.error_at(brace, "the body of this function has no closing `}`"));
            };
            match first.kind {
                TokenKind::Close | TokenKind::Label if follows_record => {
                    return Err(self.error_unexpected(first, "an instruction after the debug record"));
                }
                TokenKind::Close if first.text == "}" => {
                    self.start_line(0, first);
                    return self.end_line();
                }
                TokenKind::Label => self.format_label(first, is_first),
                _ if starts_statement(first, "", &self.lexer) => self.format_statement(first)?,
                _ => return Err(self.error_unexpected(first, "an instruction or `}`")),
            }
            (is_first, follows_record) = (false, first.kind == TokenKind::Hash);
        }
    }

    fn format_label(&mut self, label: Token<'t>, is_first: bool) {
        if !is_first {
            self.push_line("");
        }
        self.start_line(0, label);
        if let Some(comment) = self.find_trailing_comment().filter(|comment| is_llc_label_comment(comment)) {
            self.out.extend(std::iter::repeat_n(' ', LABEL_COMMENT_COLUMN.saturating_sub(label.text.len()).max(1)));
            self.out.push_str(comment);
        }
        self.out.push('\n');
    }

    fn format_statement(&mut self, first: Token<'t>) -> Result<()> {
        let line_start = self.out.len();
        self.start_line(if first.kind == TokenKind::Hash { 4 } else { 2 }, first);
        let mut keyword = first.text;
        loop {
            let saved_lexer = self.lexer.clone();
            let Some(token) = self.lexer.next().filter(|&token| !self.ends_statement(token)) else {
                self.lexer = saved_lexer;
                break;
            };
            if self.previous.kind == TokenKind::Equals && self.brackets.is_empty() && keyword == first.text {
                keyword = token.text;
            }
            let is_case_list = self.brackets.len() == 1 && self.brackets[0].token.text == "[";
            let indent = match (keyword, token.text) {
                ("invoke" | "callbr", "to") | ("landingpad", "cleanup" | "catch" | "filter") => {
                    self.brackets.is_empty().then_some(CONTINUATION_INDENT)
                }
                ("switch", "]") if is_case_list => Some(2),
                ("switch", _) if is_case_list => {
                    matches!(self.previous.kind, TokenKind::Open | TokenKind::Local).then_some(4)
                }
                _ => None,
            };
            if let Some(indent) = indent {
                self.out.push('\n');
                self.push_indent(indent);
            }
            self.format_token(token, false)?;
        }
        let comment = self.find_trailing_comment().filter(|comment| comment.starts_with("; ("));
        if let Some(comment) = comment.filter(|_| self.out[line_start..].contains("@llvm.experimental.gc.relocate")) {
            self.out.push(' ');
            self.out.push_str(comment);
        }
        self.end_line()
    }

    fn ends_statement(&self, token: Token) -> bool {
        self.brackets.is_empty()
            && (token.text == "}"
                || matches!(token.text, "define" | "declare")
                || starts_statement(token, self.previous.text, &self.lexer))
    }

    /// Appends a token that does not start a line. `defines_node` is true within a metadata definition.
    fn format_token(&mut self, token: Token<'t>, defines_node: bool) -> Result<()> {
        if token.kind == TokenKind::Invalid {
            return Err(self.error_unexpected(token, "IR"));
        }
        if !self.out.ends_with(' ') && self.needs_space(token) {
            self.out.push(' ');
        }
        if token.kind == TokenKind::Open {
            self.open_bracket(token, defines_node);
        }
        self.push_token(token);
        if token.kind == TokenKind::Close { self.close_bracket(token) } else { Ok(()) }
    }

    fn needs_space(&self, token: Token) -> bool {
        let previous = self.previous;
        let had_space = previous.end() < token.start;
        let in_metadata = self.brackets.last().is_some_and(|bracket| bracket.is_metadata);
        match (previous.kind, token.kind) {
            (_, TokenKind::Comma) => false,
            (TokenKind::String, TokenKind::Equals) => false,
            (TokenKind::Equals, _) => self.out[..self.out.len() - 1].ends_with(' '),
            (_, TokenKind::Equals) => self.brackets.is_empty() || had_space,
            (TokenKind::Open, _) | (_, TokenKind::Close) => {
                had_space && !in_metadata && previous.text != "(" && token.text != ")"
            }
            (TokenKind::Comma, _) => had_space || in_metadata || self.brackets.is_empty(),
            (TokenKind::MetadataName | TokenKind::Hash | TokenKind::Global, TokenKind::Open) => token.text != "(",
            (TokenKind::Label, _) => true,
            (_, TokenKind::Open | TokenKind::Operator) | (TokenKind::Operator, _) => had_space,
            _ => true,
        }
    }

    fn open_bracket(&mut self, token: Token<'t>, defines_node: bool) {
        let is_specialised = token.text == "(" && self.previous.kind == TokenKind::MetadataName;
        let is_metadata = is_specialised || token.text == "!{" || self.previous.text.starts_with("#dbg_");
        let is_node =
            token.text == "!{" || is_specialised && !matches!(self.previous.text, "!DIExpression" | "!DIArgList");
        let node_start = (is_node && !(defines_node && self.brackets.is_empty())).then(|| {
            let preceding_text =
                &self.out[..self.out.len() - if is_specialised { self.previous.text.len() } else { 0 }];
            preceding_text.strip_suffix("distinct ").unwrap_or(preceding_text).len()
        });
        self.brackets.push(Bracket { token, is_metadata, node_start });
    }

    fn close_bracket(&mut self, token: Token) -> Result<()> {
        let Some(bracket) = self.brackets.pop() else {
            return Err(self.error_at(token, format!("unmatched `{}`", token.text)));
        };
        if !matches!((bracket.token.text, token.text), ("(", ")") | ("[", "]") | ("{" | "!{", "}") | ("<", ">")) {
            let message = format!("mismatched brackets: `{}` is closed by `{}`", bracket.token.text, token.text);
            return Err(self.error_at(bracket.token, message));
        }
        if let Some(start) = bracket.node_start {
            let node = self.out.split_off(start);
            self.source_map.truncate(start);
            let number = self.number_inline_node(node, bracket.token.start);
            self.out.push_str(&format!("!{number}"));
        }
        Ok(())
    }

    fn number_inline_node(&mut self, node: String, start: usize) -> u64 {
        if let Some(&number) = self.inline_numbers.get(&node) {
            return number;
        }
        let first_number = *self.first_inline_number.get_or_insert_with(|| {
            let numbers = Lexer::new(self.text).filter(|token| token.kind == TokenKind::NodeNumber);
            let max_number = numbers.filter_map(|token| token.text[1..].parse::<u32>().ok()).max().unwrap_or(0);
            (u64::from(max_number) + INLINE_NUMBER_STEP / 2).next_multiple_of(INLINE_NUMBER_STEP)
        });
        let number = first_number + self.inline_nodes.len() as u64;
        self.inline_nodes.push((format!("!{number} = {node}"), start));
        if !node.starts_with("distinct") {
            self.inline_numbers.insert(node, number);
        }
        number
    }

    fn push_token(&mut self, token: Token<'t>) {
        self.source_map.add_mapping(self.out.len(), self.offset + token.start);
        if token.text.contains('\n') {
            self.out.push_str(&token.text.replace(&self.margin, "\n").replace('\n', "\\0A"));
        } else {
            self.out.push_str(token.text);
        }
        self.previous = token;
    }

    fn push_indent(&mut self, depth: usize) {
        self.out.push_str(self.indent);
        self.out.extend(std::iter::repeat_n(' ', depth));
    }

    fn start_line(&mut self, depth: usize, first: Token<'t>) {
        self.push_indent(depth);
        self.push_token(first);
    }

    fn end_line(&mut self) -> Result<()> {
        if let Some(bracket) = self.brackets.last() {
            return Err(self.error_at(bracket.token, format!("unclosed `{}`", bracket.token.text)));
        }
        if matches!(self.previous.kind, TokenKind::Comma | TokenKind::Equals) {
            return Err(self.error_at(self.previous, format!("expected a token after `{}`", self.previous.text)));
        }
        self.out.push('\n');
        Ok(())
    }

    fn push_line(&mut self, text: &str) {
        self.push_indent(0);
        self.out.push_str(text);
        self.out.push('\n');
    }

    fn get_gap_before(&self, token: Token) -> &'t str {
        &self.text[self.previous.end()..token.start]
    }

    /// Returns the comment that directly follows the previous token, up to the next `;`.
    fn find_trailing_comment(&self) -> Option<&'t str> {
        let rest = self.text[self.previous.end()..].trim_start_matches(' ');
        let length = rest.strip_prefix(';')?.find(['\n', ';']).map_or(rest.len(), |length| length + 1);
        Some(rest[..length].trim_end())
    }

    fn error_unexpected(&self, token: Token, expected: &str) -> Error {
        match token.kind {
            TokenKind::Invalid if token.text.starts_with("/*") => self.error_at(token, "unterminated comment"),
            TokenKind::Invalid if token.text.contains('"') => self.error_at(token, "unterminated string"),
            _ => self.error_at(token, format!("expected {expected}, found `{:.40}`", token.text)),
        }
    }

    fn error_at(&self, token: Token, message: impl Into<String>) -> Error {
        Error::at(self.offset + token.start, message)
    }
}

/// Whether `token`, outside brackets, starts a label, a debug record or an instruction.
fn starts_statement(token: Token, previous: &str, lookahead: &Lexer) -> bool {
    match token.kind {
        TokenKind::Label => true,
        TokenKind::Hash => token.text.starts_with("#dbg_"),
        TokenKind::Local => lookahead.peek().is_some_and(|next| next.kind == TokenKind::Equals),
        TokenKind::Word if token.text == "uselistorder" => true,
        TokenKind::Word => {
            Opcode::from_keyword(token.text).is_some()
                && !matches!(previous, "=" | "tail" | "musttail" | "notail" | "atomicrmw" | "volatile")
                && !is_constant_expression(lookahead)
        }
        _ => false,
    }
}

/// A constant expression has its operands in parentheses, right after the opcode and its flags.
fn is_constant_expression(after_opcode: &Lexer) -> bool {
    let mut tokens = after_opcode.clone().map(|token| token.text);
    matches!(tokens.find(|text| !matches!(*text, "inbounds" | "nuw" | "nsw" | "nusw")), Some("(" | "inrange"))
}
