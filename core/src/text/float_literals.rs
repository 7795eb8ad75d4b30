//! The floating-point literals of [`Dialect::TYPED_FLOAT_LITERALS`](super::dialect::Dialect).

use std::borrow::Cow;

/// The width of each type's exponent and fraction, and whether it stores the integer bit between them.
const FLOAT_FORMATS: [(&str, u32, u32, bool); 6] = [
    ("half", 5, 10, false),
    ("bfloat", 8, 7, false),
    ("float", 8, 23, false),
    ("double", 11, 52, false),
    ("x86_fp80", 15, 63, true),
    ("fp128", 15, 112, false),
];

pub(super) fn is_float_type(ty: &str) -> bool {
    FLOAT_FORMATS.iter().any(|&(name, ..)| name == ty)
}

/// Whether `value` has a form that older dialects lack.
pub(super) fn is_typed_literal(value: &str) -> bool {
    value.starts_with("f0x") || matches!(value.as_bytes(), [b'+' | b'-', b'a'..=b'z', ..])
}

/// `value` in a spelling that llc parses in an operand, or `None` if it is not a number of type `ty`.
///
/// llc prints infinities and NaNs by name, and parses only their bits.
pub(super) fn format_literal<'v>(ty: &str, value: &'v str) -> Option<Cow<'v, str>> {
    let &(_, exponent_width, fraction_width, has_integer_bit) = FLOAT_FORMATS.iter().find(|&&(name, ..)| name == ty)?;
    let leading_width = exponent_width + u32::from(has_integer_bit);
    let digit_count = (1 + leading_width + fraction_width) as usize / 4;
    if !is_typed_literal(value) {
        return (value.starts_with("0x") || value.parse::<f64>().is_ok()).then_some(value.into());
    } else if let Some(digits) = value.strip_prefix("f0x") {
        return (digits.len() == digit_count && u128::from_str_radix(digits, 16).is_ok()).then_some(value.into());
    }
    let quiet_bit = 1_u128 << (fraction_width - 1);
    let parse_payload = |text: &str| {
        let payload = u128::from_str_radix(text.strip_prefix("nan(0x")?.strip_suffix(')')?, 16).ok();
        payload.filter(|&payload| payload < quiet_bit)
    };
    let fraction = match &value[1..] {
        "inf" => 0,
        "qnan" => quiet_bit,
        name => match name.strip_prefix('s') {
            Some(signaling) => parse_payload(signaling).filter(|&payload| payload != 0)?,
            None => quiet_bit | parse_payload(name)?,
        },
    };
    let leading_bits = (u128::from(value.starts_with('-')) << leading_width) | ((1 << leading_width) - 1);
    Some(format!("f0x{:0digit_count$X}", leading_bits << fraction_width | fraction).into())
}
