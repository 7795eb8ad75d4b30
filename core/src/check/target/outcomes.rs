//! Branch conditions as sets. A test has 32 outcomes, one for each assignment of five flags.

/// One bit for each outcome of a test.
pub(in crate::check) type Outcomes = u32;

pub(in crate::check) const ANY_OUTCOME: Outcomes = !0;

// The outcomes in which each flag is set.
pub(super) const ZERO: Outcomes = 0xaaaa_aaaa;
pub(super) const CARRY: Outcomes = 0xcccc_cccc;
pub(super) const SIGN: Outcomes = 0xf0f0_f0f0;
pub(super) const OVERFLOW: Outcomes = 0xff00_ff00;
pub(super) const PARITY: Outcomes = 0xffff_0000;
pub(super) const LESS: Outcomes = SIGN ^ OVERFLOW;

/// `even_codes` has the outcomes of each even condition code. An odd code is the inverse of the preceding one.
pub(super) fn decode_condition(even_codes: &[Outcomes], code: i64) -> Option<Outcomes> {
    let code = usize::try_from(code).ok()?;
    even_codes.get(code / 2).map(|&even| if code % 2 == 0 { even } else { !even })
}
