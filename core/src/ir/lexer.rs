//! Tokens of LLVM IR text.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    /// A keyword, a number or a primitive type.
    Word,
    /// `name:`, which starts a block or names a field.
    Label,
    /// `"text"`, `c"text"` or `!"text"`.
    String,
    /// `@name`
    Global,
    /// `%name`, a value, a block or a type.
    Local,
    /// `$name`
    Comdat,
    /// `!7`
    NodeNumber,
    /// `!dbg`, `!llvm.ident` or `!DIFile`.
    MetadataName,
    /// `#0` or `#dbg_value`.
    Hash,
    /// `(`, `[`, `{`, `<` or `!{`.
    Open,
    Close,
    Comma,
    Equals,
    /// `*`, `|`, `^` or a lone `!`.
    Operator,
    /// An invalid character, or an unterminated string or comment.
    Invalid,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub kind: TokenKind,
    pub start: usize,
    pub text: &'t str,
}

impl Token<'_> {
    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// Yields the tokens of a text, without its comments.
#[derive(Clone, Debug)]
pub(super) struct Lexer<'t> {
    text: &'t str,
    position: usize,
}

const NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_' | b'+' | b'\\');
        byte += 1;
    }
    table
};

#[inline]
pub(super) fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[usize::from(byte)]
}

impl<'t> Lexer<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        Self { text, position: 0 }
    }

    /// The end offset of the last consumed token.
    pub(super) fn position(&self) -> usize {
        self.position
    }

    pub(super) fn peek(&self) -> Option<Token<'t>> {
        self.clone().next()
    }

    /// Skips past the bracket that matches the last consumed opening bracket.
    pub(super) fn skip_group(&mut self) {
        let bytes = self.text.as_bytes();
        let mut depth = 1_usize;
        while depth > 0 && self.position < bytes.len() {
            match bytes[self.position] {
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b')' | b']' | b'}' | b'>' => depth -= 1,
                b'"' => self.position = find_string_end(self.text, self.position).unwrap_or(bytes.len()) - 1,
                _ => {}
            }
            self.position += 1;
        }
    }

    /// Like `next`, but returns a bracketed group as one token.
    pub(super) fn next_token_tree(&mut self) -> Option<Token<'t>> {
        let mut token = self.next()?;
        if token.kind == TokenKind::Open {
            self.skip_group();
            token.text = &self.text[token.start..self.position];
        }
        Some(token)
    }

    #[inline(always)]
    fn find_name_end(&self, start: usize) -> usize {
        let rest = &self.text.as_bytes()[start..];
        start + rest.iter().position(|&byte| !is_name_byte(byte)).unwrap_or(rest.len())
    }

    #[inline]
    fn classify_token(&self, start: usize) -> (TokenKind, usize) {
        let bytes = self.text.as_bytes();
        let classify_quoted = |kind, quote| {
            find_string_end(self.text, quote).map_or((TokenKind::Invalid, bytes.len()), |end| (kind, end))
        };
        let apply_label_suffix =
            |(kind, end)| if bytes.get(end) == Some(&b':') { (TokenKind::Label, end + 1) } else { (kind, end) };
        match (bytes[start], bytes.get(start + 1).copied().unwrap_or(0)) {
            (b',', _) => (TokenKind::Comma, start + 1),
            (b'=', _) => (TokenKind::Equals, start + 1),
            (b'(' | b'[' | b'{' | b'<', _) => (TokenKind::Open, start + 1),
            (b')' | b']' | b'}' | b'>', _) => (TokenKind::Close, start + 1),
            (b'"', _) => apply_label_suffix(classify_quoted(TokenKind::String, start)),
            (b'c' | b'!', b'"') => classify_quoted(TokenKind::String, start + 1),
            (b'@', b'"') => classify_quoted(TokenKind::Global, start + 1),
            (b'%', b'"') => classify_quoted(TokenKind::Local, start + 1),
            (b'$', b'"') => classify_quoted(TokenKind::Comdat, start + 1),
            (b'!', b'{') => (TokenKind::Open, start + 2),
            (b'!', b'0'..=b'9') => (TokenKind::NodeNumber, self.find_name_end(start + 1)),
            (b'!', next) if is_name_byte(next) => (TokenKind::MetadataName, self.find_name_end(start + 1)),
            (b'@', next) if is_name_byte(next) => (TokenKind::Global, self.find_name_end(start + 1)),
            (b'%', next) if is_name_byte(next) => (TokenKind::Local, self.find_name_end(start + 1)),
            (b'#', next) if is_name_byte(next) => (TokenKind::Hash, self.find_name_end(start + 1)),
            (b'$', _) => apply_label_suffix((TokenKind::Comdat, self.find_name_end(start))),
            (b'*' | b'|' | b'^' | b'!', _) => (TokenKind::Operator, start + 1),
            (first, _) if is_name_byte(first) => apply_label_suffix((TokenKind::Word, self.find_name_end(start))),
            _ => (TokenKind::Invalid, self.text.ceil_char_boundary(start + 1)),
        }
    }
}

impl<'t> Iterator for Lexer<'t> {
    type Item = Token<'t>;

    #[inline]
    fn next(&mut self) -> Option<Token<'t>> {
        let bytes = self.text.as_bytes();
        loop {
            let start = self.position;
            self.position = match *bytes.get(start)? {
                b' ' | b'\n' | b'\t' | b'\r' => start + 1,
                b';' => find_line_end(self.text, start),
                b'/' if bytes.get(start + 1) == Some(&b'*') => match self.text[start + 2..].find("*/") {
                    Some(length) => start + length + 4,
                    None => {
                        self.position = bytes.len();
                        return Some(Token { kind: TokenKind::Invalid, start, text: &self.text[start..] });
                    }
                },
                _ => {
                    let (kind, end) = self.classify_token(start);
                    self.position = end;
                    return Some(Token { kind, start, text: &self.text[start..end] });
                }
            };
        }
    }
}

/// Yields the comma-separated items of a list, up to its closing bracket. `text` starts after the opening bracket.
pub(super) fn split_list_items(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        // Fast path: an item without brackets, strings or comments needs no tokenising.
        let is_delimiter =
            |byte| matches!(byte, b',' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'"' | b';');
        let end = text.bytes().position(is_delimiter).unwrap_or(text.len());
        if matches!(text.as_bytes().get(end), Some(b',' | b')' | b'}')) {
            rest = text[end..].strip_prefix(',');
            return Some(text[..end].trim_ascii()).filter(|item| !item.is_empty());
        }
        let (mut tokens, mut range) = (Lexer::new(text), None);
        while let Some(token) = tokens.next_token_tree() {
            match token.kind {
                TokenKind::Comma | TokenKind::Close => {
                    rest = (token.kind == TokenKind::Comma).then(|| &text[token.end()..]);
                    break;
                }
                _ => range.get_or_insert(token.start..0).end = token.end(),
            }
        }
        range.map(|range| &text[range])
    })
}

/// Returns the offset past the closing quote of the string that opens at offset `quote`.
#[inline]
pub(super) fn find_string_end(text: &str, quote: usize) -> Option<usize> {
    memchr::memchr(b'"', &text.as_bytes()[quote + 1..]).map(|length| quote + length + 2)
}

/// Returns the offset of the first line feed at or after `position`, or the length of `text`.
#[inline]
pub(super) fn find_line_end(text: &str, position: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[position..]).map_or(text.len(), |length| position + length)
}

/// Strips the surrounding quotes from `text`, if it has them.
pub(super) fn unquote(text: &str) -> &str {
    text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text)
}

/// Decodes the escape sequences in `spelling`, which has no sigil and may be quoted.
pub fn unescape(spelling: &str) -> Cow<'_, [u8]> {
    let mut rest = unquote(spelling).as_bytes();
    if !rest.contains(&b'\\') {
        return rest.into();
    }
    let parse_hex_digit = |byte: u8| char::from(byte).to_digit(16).unwrap_or(0) as u8;
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        let (byte, length) = match *rest {
            [] => return bytes.into(),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (parse_hex_digit(high) << 4 | parse_hex_digit(low), 3)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// Formats `bytes` as a quoted IR string literal.
pub fn quote(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'\\' => text.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => text.push(char::from(byte)),
            _ => text.push_str(&format!("\\{byte:02X}")),
        }
    }
    text + "\""
}

/// Formats `name` as an IR identifier without a sigil.
pub(super) fn quote_name_if_needed(name: &str) -> Cow<'_, str> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_'))
        && name.starts_with(|first: char| !first.is_ascii_digit());
    if is_plain { name.into() } else { quote(name.as_bytes()).into() }
}

/// Escapes each carriage return inside a string literal as `\0D`, so that line-ending normalisation preserves it.
pub(crate) fn escape_carriage_returns_in_strings(text: &str) -> String {
    // The lexer ends a comment only at a line feed. This replacement keeps every offset.
    let with_line_feeds = text.replace('\r', "\n");
    let (mut output, mut copied_length) = (String::with_capacity(text.len()), 0);
    for token in
        Lexer::new(&with_line_feeds).filter(|token| token.kind != TokenKind::Invalid && token.text.contains('\n'))
    {
        output += &text[copied_length..token.start];
        output += &text[token.start..token.end()].replace('\r', "\\0D");
        copied_length = token.end();
    }
    output + &text[copied_length..]
}
