//! Caches opcode and register lookups, since a file uses few distinct names repeatedly.

const SLOT_COUNT: usize = 256;

/// A direct-mapped cache from a short name to its value.
#[derive(Debug)]
pub(super) struct NameCache<T>(Box<[Option<(CacheKey, T)>; SLOT_COUNT]>);

/// A name of up to 16 bytes, padded with zeros.
type CacheKey = [u64; 2];

impl<T: Copy> Default for NameCache<T> {
    fn default() -> Self {
        Self(Box::new([None; SLOT_COUNT]))
    }
}

impl<T: Copy> NameCache<T> {
    /// Looks up the name `text[..len]`. The bytes after the name allow the key to be read with one 16-byte load.
    #[inline(always)]
    pub(super) fn get_or_insert_with(
        &mut self,
        text: &[u8],
        len: usize,
        look_up: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Option<T> {
        let (Some(bytes), 1..=16) = (text.first_chunk(), len) else { return look_up(&text[..len]) };
        let name = u128::from_le_bytes(*bytes) & LENGTH_MASKS[len];
        let key = [name as u64, (name >> 64) as u64];
        let slot = &mut self.0[((key[0] ^ key[1].rotate_left(7)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize];
        match *slot {
            Some((cached_key, value)) if cached_key == key => Some(value),
            _ => look_up(&text[..len]).inspect(|&value| *slot = Some((key, value))),
        }
    }
}

const LENGTH_MASKS: [u128; 17] = {
    let (mut masks, mut len) = ([0; 17], 1);
    while len <= 16 {
        masks[len] = u128::MAX >> (128 - 8 * len);
        len += 1;
    }
    masks
};
