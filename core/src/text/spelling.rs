//! llc's spelling of flags, names and numbers, shared by the parser and the printer.

use std::borrow::Cow;

use super::dialect::Dialect;
use super::float_literals;
use crate::mir::BlockFlags;

/// Indexed by bit position in `InstFlags`.
pub(super) const INST_FLAGS: [&str; 22] = [
    "frame-setup",
    "frame-destroy",
    "nnan",
    "ninf",
    "nsz",
    "arcp",
    "contract",
    "afn",
    "reassoc",
    "nuw",
    "nsw",
    "exact",
    "nofpexcept",
    "nomerge",
    "unpredictable",
    "noconvergent",
    "nneg",
    "disjoint",
    "nusw",
    "samesign",
    "inbounds",
    "lr-split",
];

/// Indexed by bit position in `RegFlags`. The first two together are printed as `implicit-def`.
pub(super) const REG_FLAGS: [&str; 8] =
    ["implicit", "def", "internal", "dead", "killed", "undef", "early-clobber", "renamable"];

/// Indexed by bit position in `MemFlags`.
pub(super) const MEM_FLAGS: [&str; 6] = ["volatile", "non-temporal", "dereferenceable", "invariant", "load", "store"];

/// llc prints wider scalar types in memory operands, but parses such a size only as a number of bytes.
pub(super) const MAX_SCALAR_BITS: u64 = u16::MAX as u64;

pub(super) const BLOCK_FLAGS: [(&str, BlockFlags); 6] = [
    ("machine-block-address-taken", BlockFlags::MACHINE_ADDRESS_TAKEN),
    ("landing-pad", BlockFlags::LANDING_PAD),
    ("inlineasm-br-indirect-target", BlockFlags::ASM_GOTO_TARGET),
    ("ehfunclet-entry", BlockFlags::FUNCLET_ENTRY),
    ("ehscope-entry", BlockFlags::EH_SCOPE_ENTRY),
    ("ehcont-target", BlockFlags::EH_CONTINUATION),
];

const NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'$');
        byte += 1;
    }
    table
};

/// Whether `byte` may be part of a name without quotes.
#[inline(always)]
pub(super) fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[usize::from(byte)]
}

pub(super) fn is_unquoted_name(name: &str) -> bool {
    name.bytes().all(is_name_byte)
}

/// Strips the quotes from `name` if llc would print it unquoted.
pub(super) fn strip_redundant_quotes(name: &str) -> &str {
    let is_valid_unquoted = |unquoted_name: &&str| {
        unquoted_name.starts_with(|first: char| !first.is_ascii_digit())
            && is_unquoted_name(unquoted_name)
            && !unquoted_name.contains('$')
    };
    name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).filter(is_valid_unquoted).unwrap_or(name)
}

/// Returns `text` with one space after each comma and between words, and no other whitespace.
pub(super) fn normalize_spacing(text: &str) -> String {
    let words = text.replace(',', ", ").split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    [(" ,", ","), (" (", "("), ("( ", "("), (" )", ")"), ("< ", "<"), (" >", ">")]
        .iter()
        .fold(words, |text, (pattern, replacement)| text.replace(pattern, replacement))
}

/// The value of an IR constant of type `ty` as llc prints it, or `None` if it is not a number.
pub(super) fn format_constant<'v>(ty: &str, value: &'v str, dialect: Dialect) -> Option<Cow<'v, str>> {
    let is_integer = |value: &str| {
        let digits = value.strip_prefix('-').unwrap_or(value);
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
    };
    match (ty, value) {
        ("i1", "false" | "true") => Some(value.into()),
        ("i1", _) => is_integer(value).then(|| value.ends_with(['1', '3', '5', '7', '9']).to_string().into()),
        _ if dialect.contains(Dialect::TYPED_FLOAT_LITERALS) && float_literals::is_float_type(ty) => {
            float_literals::format_literal(ty, value)
        }
        ("float" | "double", _) => {
            let number = match value.strip_prefix("0x") {
                Some(bits) => f64::from_bits(u64::from_str_radix(bits, 16).ok()?),
                None => value.parse().ok()?,
            };
            Some(format_float(number).into())
        }
        _ if ty.starts_with('i') => is_integer(value).then(|| format_signed(&ty[1..], value)),
        _ if ty.starts_with(['s', 'p']) && !ty.starts_with("ppc") => is_integer(value).then_some(value.into()),
        _ => (value.starts_with("0x") || value.parse::<f64>().is_ok()).then_some(value.into()),
    }
}

/// The integer `value` as a signed number of `width` bits.
fn format_signed<'v>(width: &str, value: &'v str) -> Cow<'v, str> {
    let (Ok(width @ 1..=128), Ok(number)) = (width.parse::<u32>(), value.parse::<i128>()) else { return value.into() };
    let wrapped_number = number << (128 - width) >> (128 - width);
    if wrapped_number == number { value.into() } else { wrapped_number.to_string().into() }
}

/// Formats `number` with six decimal digits if that is exact, and otherwise as hexadecimal bits.
fn format_float(number: f64) -> String {
    let short_text = format!("{number:.6e}");
    match short_text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if short_text.parse() == Ok(number) => format!("{digits}e{exponent:+03}"),
        _ => format!("0x{:X}", number.to_bits()),
    }
}
