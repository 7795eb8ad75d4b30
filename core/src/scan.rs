//! A SIMD search for all occurrences of a few byte values, 64 bytes at a time.
//!
//! `memchr` restarts for each match, which is three times slower when there is one match per line.

use wide::u8x64;

const LANES: usize = 64;

/// An iterator over the offsets of `needles` in a text, in ascending order.
#[derive(Debug)]
pub(crate) struct ByteMatches<'t, const N: usize> {
    needles: [u8; N],
    text: &'t [u8],
    /// The offset of the 64-byte chunk that `match_bits` describes.
    base: usize,
    match_bits: u64,
}

impl<'t, const N: usize> ByteMatches<'t, N> {
    /// `needles` must not contain 0, which pads the last chunk.
    #[inline(always)]
    pub(crate) fn new(text: &'t str, needles: [u8; N]) -> Self {
        Self { needles, text: text.as_bytes(), base: 0, match_bits: match_mask(text.as_bytes(), needles) }
    }
}

impl<const N: usize> Iterator for ByteMatches<'_, N> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.match_bits == 0 {
            let rest = self.text.get(self.base + LANES..)?;
            (self.base, self.match_bits) = (self.base + LANES, match_mask(rest, self.needles));
        }
        let offset = self.base + self.match_bits.trailing_zeros() as usize;
        self.match_bits &= self.match_bits - 1;
        Some(offset)
    }
}

#[inline(always)]
fn match_mask<const N: usize>(text: &[u8], needles: [u8; N]) -> u64 {
    let lanes = u8x64::from_array(text.first_chunk().copied().unwrap_or_else(|| pad_chunk(text)));
    needles
        .into_iter()
        .fold(u8x64::splat(0), |match_bits, needle| match_bits | lanes.simd_eq(u8x64::splat(needle)))
        .to_bitmask()
}

#[cold]
fn pad_chunk(tail: &[u8]) -> [u8; LANES] {
    std::array::from_fn(|lane| tail.get(lane).copied().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_scalar_search() {
        for (len, gap) in (0..200).flat_map(|len| [1, 7, 63, 64, 65, 150].map(|gap| (len, gap))) {
            let text: String =
                (1..=len).map(|offset| if offset % gap > 0 { 'a' } else { [';', '\n'][offset % 2] }).collect();
            let expected = text.match_indices([';', '\n']).map(|(offset, _)| offset);
            assert!(ByteMatches::new(&text, *b";\n").eq(expected), "{len} bytes, {gap} apart");
        }
    }
}
