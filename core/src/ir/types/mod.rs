//! IR types, represented by their text.

mod result;
mod signature;
mod size;

pub(crate) use signature::ValueClass;
pub(super) use size::{ArraySizes, TypeLayouts};

use super::lexer::{Lexer, Token, TokenKind};

/// The top-level structure of a type.
#[derive(Clone, Copy, Debug)]
enum TypeKind<'t> {
    Integer {
        bits: u64,
    },
    Float {
        bits: u64,
    },
    Pointer {
        address_space: u32,
    },
    /// `lanes` is the text before the element type: `4 x ` or `vscale x 4 x `. `count` is the minimum lane count.
    Vector {
        lanes: &'t str,
        count: u64,
        element: &'t str,
    },
    Array {
        count: u64,
        element: &'t str,
    },
    /// `fields` is the text after the opening brace.
    Struct {
        is_packed: bool,
        fields: &'t str,
    },
    Named,
    /// `void`, `token`, a target extension type, and so on.
    Other,
}

impl<'t> TypeKind<'t> {
    fn parse(text: &'t str) -> Option<Self> {
        if let Some(pointee) = text.strip_suffix('*').or(text.starts_with("ptr").then_some(text)) {
            let space = pointee.rsplit_once("addrspace(").and_then(|(_, rest)| rest.trim_end().strip_suffix(')'));
            return Some(Self::Pointer { address_space: space.and_then(|space| space.parse().ok()).unwrap_or(0) });
        }
        Some(match text.as_bytes() {
            [b'%', ..] => Self::Named,
            [b'{', ..] => Self::Struct { is_packed: false, fields: &text[1..] },
            [b'<', b'{', ..] | [b'<', b' ', b'{', ..] => {
                Self::Struct { is_packed: true, fields: text.split_once('{')?.1 }
            }
            [open @ (b'<' | b'['), .., b'>' | b']'] => {
                let inner_text = text[1..text.len() - 1].trim_ascii();
                let (count, element) = inner_text.strip_prefix("vscale x ").unwrap_or(inner_text).split_once(" x")?;
                let (count, element) = (count.parse().ok()?, element.trim_ascii_start());
                match open {
                    b'<' => Self::Vector { lanes: &inner_text[..inner_text.len() - element.len()], count, element },
                    _ => Self::Array { count, element },
                }
            }
            // A byte type, such as `b32`, has the layout of an integer.
            [b'i', ..] | [b'b', b'0'..=b'9', ..] => Self::Integer { bits: text[1..].parse().ok()? },
            _ => get_float_bits(text).map_or(Self::Other, |bits| Self::Float { bits }),
        })
    }
}

fn get_float_bits(keyword: &str) -> Option<u64> {
    match keyword {
        "half" | "bfloat" => Some(16),
        "float" => Some(32),
        "double" => Some(64),
        "x86_fp80" => Some(80),
        "fp128" | "ppc_fp128" => Some(128),
        _ => None,
    }
}

fn starts_type(token: Token) -> bool {
    match (token.kind, token.text.as_bytes()) {
        (TokenKind::Local, _)
        | (TokenKind::Open, [b'{' | b'[' | b'<', ..])
        | (TokenKind::Word, [b'i' | b'b', b'0'..=b'9', ..]) => true,
        (TokenKind::Word, _) => {
            matches!(token.text, "ptr" | "void" | "token" | "metadata" | "label" | "x86_amx" | "target")
                || get_float_bits(token.text).is_some()
        }
        _ => false,
    }
}

/// Returns the first type in `text`, skipping flags and attributes. For a function type, returns the return type.
pub(super) fn find_first_type(text: &str) -> Option<&str> {
    let mut tokens = Lexer::new(text);
    let first = std::iter::from_fn(|| tokens.next_token_tree()).find(|&token| starts_type(token))?;
    let mut end = if first.text == "target" { tokens.next_token_tree()?.end() } else { first.end() };
    loop {
        let rest = text[tokens.position()..].trim_ascii_start();
        if rest.starts_with('(') {
            tokens.next_token_tree();
        } else if rest.starts_with('*') {
            end = tokens.next()?.end();
        } else if rest.starts_with("addrspace(") {
            tokens.next();
            end = tokens.next_token_tree()?.end();
        } else {
            return Some(&text[first.start..end]);
        }
    }
}
