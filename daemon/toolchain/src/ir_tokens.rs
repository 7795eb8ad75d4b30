//! Tokenizes IR text at the same boundaries as LLVM, so that a comment, a string or a label never matches a directive.
//! Unlike mirctl's reader, it accepts any target and any syntax error.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token<'t> {
    /// A keyword, a number or a name with its sigil.
    Word(&'t str),
    /// Without its quotes, and still escaped.
    String(&'t str),
    Punctuation(u8),
}

pub(crate) fn tokenize(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut remaining_text = text;
    std::iter::from_fn(move || {
        loop {
            let first_byte = *remaining_text.as_bytes().first()?;
            let (token, text_after_token) = match first_byte {
                b';' => (None, remaining_text.split_once(['\n', '\r']).unwrap_or_default().1),
                b'/' if remaining_text.starts_with("/*") => {
                    (None, remaining_text[2..].split_once("*/").unwrap_or_default().1)
                }
                b'"' => {
                    let (string, text_after_token) =
                        remaining_text[1..].split_once('"').unwrap_or((&remaining_text[1..], ""));
                    (Some(Token::String(string)), text_after_token)
                }
                _ if is_name_byte(first_byte) || b"@%!#^".contains(&first_byte) => {
                    let length = 1 + remaining_text.bytes().skip(1).take_while(|&byte| is_name_byte(byte)).count();
                    (Some(Token::Word(&remaining_text[..length])), &remaining_text[length..])
                }
                0..=b' ' => (None, &remaining_text[1..]),
                _ => (Some(Token::Punctuation(first_byte)), &remaining_text[1..]),
            };
            remaining_text = text_after_token;
            if token.is_some() {
                return token;
            }
        }
    })
}

/// Accepts every byte of a multi-byte character, so no token ends inside a character.
pub(crate) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-$._".contains(&byte) || !byte.is_ascii()
}
