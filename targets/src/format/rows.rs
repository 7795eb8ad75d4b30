//! Slices that bincode encodes as byte strings and decodes without copying.

use std::ops::Deref;

use bincode::de::BorrowDecoder;
use bincode::enc::Encoder;
use bincode::error::{DecodeError, EncodeError};
use bincode::{BorrowDecode, Encode};
use zerocopy::little_endian::{U16, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes, Unaligned};

/// A table of fixed-size rows.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a, T>(pub &'a [T]);

impl<T> From<Vec<T>> for Rows<'static, T> {
    /// Leaks the rows. Tables only borrow, and the generator that builds them exits straight afterwards.
    fn from(rows: Vec<T>) -> Self {
        Self(rows.leak())
    }
}

impl<T> FromIterator<T> for Rows<'static, T> {
    fn from_iter<I: IntoIterator<Item = T>>(rows: I) -> Self {
        Vec::from_iter(rows).into()
    }
}

impl<T> Deref for Rows<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        self.0
    }
}

impl<T: IntoBytes + Immutable> Encode for Rows<'_, T> {
    fn encode<E: Encoder>(&self, encoder: &mut E) -> Result<(), EncodeError> {
        self.0.as_bytes().encode(encoder)
    }
}

impl<'de: 'a, 'a, T: FromBytes + Immutable + Unaligned, C> BorrowDecode<'de, C> for Rows<'a, T> {
    fn borrow_decode<D: BorrowDecoder<'de, Context = C>>(decoder: &mut D) -> Result<Self, DecodeError> {
        let bytes = <&[u8]>::borrow_decode(decoder)?;
        <[T]>::ref_from_bytes(bytes)
            .map(Self)
            .map_err(|_| DecodeError::Other("table length is not a multiple of the row size"))
    }
}

/// Variable-length lists, stored contiguously.
#[derive(Clone, Copy, Debug, Encode, BorrowDecode)]
#[bincode(
    encode_bounds = "T: IntoBytes + Immutable",
    borrow_decode_bounds = "'__de: 'a, T: FromBytes + Immutable + Unaligned"
)]
pub struct Lists<'a, T = U16> {
    /// The start offset of each list, followed by the end offset of the last.
    bounds: Rows<'a, U32>,
    items: Rows<'a, T>,
}

impl<T, List: IntoIterator<Item = T>> FromIterator<List> for Lists<'static, T> {
    fn from_iter<I: IntoIterator<Item = List>>(lists: I) -> Self {
        let mut bounds = vec![U32::ZERO];
        let mut items = Vec::new();
        for list in lists {
            items.extend(list);
            bounds.push(U32::new(items.len() as u32));
        }
        Self { bounds: bounds.into(), items: items.into() }
    }
}

impl<'a, T> Lists<'a, T> {
    #[inline]
    pub(crate) fn count(&self) -> usize {
        self.bounds.len().saturating_sub(1)
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> &'a [T] {
        let bounds = &self.bounds[index..index + 2];
        &self.items.0[bounds[0].get() as usize..bounds[1].get() as usize]
    }

    pub(super) fn items(&self) -> &'a [T] {
        self.items.0
    }

    /// Whether `get` succeeds for every index below `count`.
    pub(super) fn is_well_formed(&self) -> bool {
        self.bounds.is_sorted() && self.bounds.last().is_some_and(|end| end.get() as usize == self.items.len())
    }
}
