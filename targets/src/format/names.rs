//! Numbered names with a prebuilt hash table, for look-up in both directions.

use bincode::{BorrowDecode, Encode};
use zerocopy::little_endian::U16;

use super::{Lists, Rows};

const EMPTY_SLOT: u16 = u16::MAX;
/// Bounds the time of a look-up, even in a corrupt table.
const MAX_PROBES: usize = 64;

/// Distinct ASCII names, numbered from zero.
#[derive(Clone, Copy, Debug, Encode, BorrowDecode)]
pub struct Names<'a> {
    text: Lists<'a, u8>,
    /// Linear probing over a power of two of slots, each a name's number or `EMPTY_SLOT`.
    slots: Rows<'a, U16>,
}

impl Names<'static> {
    /// Fails if the names are not unique, are not ASCII or exceed the table's capacity.
    pub fn build<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Option<Self> {
        let text: Lists<'_, u8> = names.into_iter().map(|name| name.as_ref().as_bytes().to_vec()).collect();
        // At most a quarter full, so that nearly every look-up ends at its first slot.
        let mut slots = vec![U16::new(EMPTY_SLOT); (text.count() * 4).next_power_of_two()];
        for number in 0..text.count() {
            let free_slot = Key::from_name(text.get(number))
                .iter_probe_slots(slots.len())
                .find(|&slot| slots[slot] == EMPTY_SLOT)?;
            slots[free_slot].set(number.try_into().ok()?);
        }
        Some(Self { text, slots: slots.into() }).filter(Self::is_well_formed)
    }
}

impl<'a> Names<'a> {
    #[inline]
    pub(crate) fn count(&self) -> usize {
        self.text.count()
    }

    #[inline]
    pub(crate) fn numbers(&self) -> std::ops::Range<u16> {
        0..self.count() as u16
    }

    #[inline]
    pub(crate) fn get(&self, number: u16) -> &'a str {
        // SAFETY: the text is ASCII. Names are read only through a `Description`, whose tables have passed
        // `is_well_formed`: a file's when it was opened, the built-in ones when they were generated.
        unsafe { std::str::from_utf8_unchecked(self.text.get(number.into())) }
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
        let names = *self;
        self.numbers().map(move |number| names.get(number))
    }

    #[inline]
    pub(crate) fn find(&self, name: &[u8]) -> Option<u16> {
        let key = Key::from_name(name);
        for slot in key.iter_probe_slots(self.slots.len()) {
            let number = self.slots[slot].get();
            if number == EMPTY_SLOT {
                break;
            }
            let stored_name = self.text.get(number.into());
            if stored_name.len() == name.len()
                && Key::from_name(stored_name) == key
                && (name.len() <= Key::MAX_EXACT_LENGTH || stored_name == name)
            {
                return Some(number);
            }
        }
        None
    }

    pub(super) fn is_well_formed(&self) -> bool {
        self.text.is_well_formed()
            && self.text.items().is_ascii()
            && self.count() < usize::from(EMPTY_SLOT)
            && self.slots.len().is_power_of_two()
            && self.slots.iter().all(|&slot| slot == EMPTY_SLOT || usize::from(slot.get()) < self.count())
            && self.numbers().all(|number| self.find(self.text.get(number.into())) == Some(number))
    }
}

/// A name's bytes in three overlapping words, which are hashed and compared with no loop and no call.
#[derive(Clone, Copy, PartialEq)]
struct Key {
    head: u64,
    middle: u64,
    tail: u64,
}

impl Key {
    /// Two names of equal length, at most this many bytes, are equal if their keys are equal.
    const MAX_EXACT_LENGTH: usize = 24;

    #[inline]
    fn from_name(name: &[u8]) -> Self {
        let length = name.len();
        if let (Some(head), Some(tail)) = (name.first_chunk(), name.last_chunk()) {
            let middle = name[length / 2 - 4..].first_chunk().unwrap_or(head);
            let [head, middle, tail] = [head, middle, tail].map(|word| u64::from_le_bytes(*word));
            Self { head, middle, tail }
        } else if length >= 2 {
            // Four pairs cover every length from 2 to 7, so register names take one well-predicted path.
            let read_byte_pair = |offset: usize| {
                let offset = offset.min(length - 2);
                u64::from(u16::from_le_bytes([name[offset], name[offset + 1]]))
            };
            Self {
                head: read_byte_pair(0) | read_byte_pair(2) << 16 | read_byte_pair(4) << 32 | read_byte_pair(6) << 48,
                middle: 0,
                tail: 0,
            }
        } else {
            Self { head: name.first().copied().unwrap_or(0).into(), middle: 0, tail: 0 }
        }
    }

    #[inline]
    fn iter_probe_slots(self, slot_count: usize) -> impl Iterator<Item = usize> {
        let left = self.head ^ self.middle.rotate_left(29) ^ 0x243f_6a88_85a3_08d3;
        let product = u128::from(left) * u128::from(self.tail ^ 0x9e37_79b9_7f4a_7c15);
        let hash = ((product as u64 ^ (product >> 64) as u64) >> 24) as usize;
        (0..MAX_PROBES).map(move |step| hash.wrapping_add(step) & (slot_count - 1))
    }
}
