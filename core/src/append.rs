//! Appends strings and integers to a `String`. This dominates printing, and `write!` is several times slower.

/// A value that can be appended as text. A tuple appends its elements in order.
pub(crate) trait Append {
    fn append_to(self, text: &mut String);
}

impl<T: AsRef<str> + ?Sized> Append for &T {
    #[inline(always)]
    fn append_to(self, text: &mut String) {
        text.push_str(self.as_ref());
    }
}

/// Eight ASCII characters. The high bit of each byte is ignored.
pub(crate) struct Ascii(pub(crate) [u8; 8]);

impl Ascii {
    /// Appends the first `character_count` characters. Copying all eight and truncating avoids a `memcpy` call.
    #[inline(always)]
    fn append_prefix(self, character_count: usize, text: &mut String) {
        let characters = u64::from_le_bytes(self.0) & u64::from_le_bytes([0x7f; 8]);
        // SAFETY: the mask makes every appended byte ASCII, and `truncate` removes only appended bytes, so `text` stays
        // valid UTF-8.
        let bytes = unsafe { text.as_mut_vec() };
        let len = bytes.len() + character_count;
        bytes.extend(characters.to_le_bytes());
        bytes.truncate(len);
    }
}

impl Append for Ascii {
    #[inline(always)]
    fn append_to(self, text: &mut String) {
        self.append_prefix(8, text);
    }
}

impl Append for u64 {
    #[inline(always)]
    fn append_to(self, text: &mut String) {
        if self >= 100_000_000 {
            return append_large_number(self, text);
        }
        // SWAR: each step splits every lane in two, dividing by a reciprocal multiplication.
        let quads = (self / 10_000) | (self % 10_000) << 32;
        let hundreds = ((quads * 10_486) >> 20) & 0x0000_007f_0000_007f;
        let pairs = hundreds | (quads - 100 * hundreds) << 16;
        let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
        let digits = tens | (pairs - 10 * tens) << 8;
        // Computing `digit_count` from `self` instead of `digits` shortens the dependency chain.
        let digit_count = (self as u32 | 1).ilog10() as usize + 1;
        let characters = (digits | u64::from_le_bytes([b'0'; 8])) >> (64 - 8 * digit_count);
        Ascii(characters.to_le_bytes()).append_prefix(digit_count, text);
    }
}

#[cold]
fn append_large_number(number: u64, text: &mut String) {
    text.push_str(&number.to_string());
}

impl Append for i64 {
    #[inline]
    fn append_to(self, text: &mut String) {
        if self < 0 {
            text.push('-');
        }
        self.unsigned_abs().append_to(text);
    }
}

macro_rules! impl_append_for_integers {
    ($($type:ty)*) => {$(
        impl Append for $type {
            #[inline(always)]
            fn append_to(self, text: &mut String) {
                u64::from(self).append_to(text);
            }
        }
    )*};
}
impl_append_for_integers!(u8 u16 u32);

macro_rules! impl_append_for_tuples {
    ($($first:ident $($rest:ident)*)?) => {$(
        impl<$first: Append, $($rest: Append),*> Append for ($first, $($rest),*) {
            #[inline(always)]
            #[expect(non_snake_case, reason = "each element is named after its type")]
            fn append_to(self, text: &mut String) {
                let ($first, $($rest),*) = self;
                $first.append_to(text);
                $($rest.append_to(text);)*
            }
        }
        impl_append_for_tuples!($($rest)*);
    )?};
}
impl_append_for_tuples!(A B C D E F G H I J);

#[cfg(test)]
mod tests {
    use super::Append;

    #[test]
    fn numbers_match_std_formatting() {
        let samples = (0..10_000).flat_map(|half| [half, 10_000 * half, 10_001 * half, 10_000 * half + 9_999]);
        for number in samples.chain([100_000_000, -1, -99_999_999, i64::MAX, i64::MIN]) {
            let mut text = String::from("é");
            (number, ";").append_to(&mut text);
            assert_eq!(text, format!("é{number};"));
        }
    }
}
