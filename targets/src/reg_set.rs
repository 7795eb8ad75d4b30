//! A set of physical registers that needs no allocation.

use std::fmt;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

use crate::{Description, PhysReg};

/// One bit for each register. Membership is exact: containing `rax` does not imply containing `eax`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RegSet(pub(crate) [u64; Self::WORDS]);

impl RegSet {
    /// The maximum register count of a description. AArch64 has 895.
    pub const CAPACITY: usize = 1024;
    pub const EMPTY: Self = Self([0; Self::WORDS]);
    pub(crate) const WORDS: usize = Self::CAPACITY / 64;

    #[inline]
    pub(crate) fn get_word_and_bit(register: PhysReg) -> (usize, u64) {
        (register.index() / 64, 1 << (register.index() % 64))
    }

    #[inline]
    pub fn insert(&mut self, register: PhysReg) {
        let (word, bit) = Self::get_word_and_bit(register);
        self.0[word] |= bit;
    }

    #[inline]
    pub fn remove(&mut self, register: PhysReg) {
        let (word, bit) = Self::get_word_and_bit(register);
        self.0[word] &= !bit;
    }

    #[inline]
    pub fn contains(&self, register: PhysReg) -> bool {
        let (word, bit) = Self::get_word_and_bit(register);
        self.0[word] & bit != 0
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        // With no early exit this compiles to a few vector instructions.
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    pub fn intersects(&self, other: &Self) -> bool {
        !(*self & *other).is_empty()
    }

    /// The members in ascending order.
    #[inline]
    pub fn iter(&self) -> RegSetIter {
        RegSetIter { rest: *self, word: 0 }
    }

    /// Adds `register` and its aliases.
    #[inline]
    pub fn insert_aliases(&mut self, description: &Description<'_>, register: PhysReg) {
        *self |= description.alias_set(register);
    }

    /// Removes `register` and its aliases.
    #[inline]
    pub fn remove_aliases(&mut self, description: &Description<'_>, register: PhysReg) {
        *self -= description.alias_set(register);
    }

    #[inline]
    pub fn insert_with_sub_registers(&mut self, description: &Description<'_>, register: PhysReg) {
        *self |= description.sub_register_set(register);
    }

    #[inline]
    pub fn remove_with_sub_registers(&mut self, description: &Description<'_>, register: PhysReg) {
        *self -= description.sub_register_set(register);
    }

    /// Whether any member overlaps `register`.
    #[inline]
    pub fn contains_any_alias(&self, description: &Description<'_>, register: PhysReg) -> bool {
        self.intersects(&description.alias_set(register))
    }
}

macro_rules! set_operator {
    ($Operator:ident::$operator:ident, $Assign:ident::$assign:ident, |$a:ident, $b:ident| $word:expr) => {
        impl $Assign for RegSet {
            #[inline]
            fn $assign(&mut self, other: Self) {
                for (word, &$b) in self.0.iter_mut().zip(&other.0) {
                    let $a = *word;
                    *word = $word;
                }
            }
        }

        impl $Operator for RegSet {
            type Output = Self;

            #[inline]
            fn $operator(mut self, other: Self) -> Self {
                self.$assign(other);
                self
            }
        }
    };
}

set_operator!(BitOr::bitor, BitOrAssign::bitor_assign, |a, b| a | b);
set_operator!(BitAnd::bitand, BitAndAssign::bitand_assign, |a, b| a & b);
set_operator!(Sub::sub, SubAssign::sub_assign, |a, b| a & !b);

impl Extend<PhysReg> for RegSet {
    #[inline]
    fn extend<I: IntoIterator<Item = PhysReg>>(&mut self, registers: I) {
        registers.into_iter().for_each(|register| self.insert(register));
    }
}

impl FromIterator<PhysReg> for RegSet {
    #[inline]
    fn from_iter<I: IntoIterator<Item = PhysReg>>(registers: I) -> Self {
        let mut set = Self::EMPTY;
        set.extend(registers);
        set
    }
}

impl IntoIterator for RegSet {
    type Item = PhysReg;
    type IntoIter = RegSetIter;

    #[inline]
    fn into_iter(self) -> RegSetIter {
        self.iter()
    }
}

impl fmt::Debug for RegSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter().map(PhysReg::index)).finish()
    }
}

/// The members of a [`RegSet`] in ascending order.
#[derive(Clone, Debug)]
pub struct RegSetIter {
    rest: RegSet,
    word: usize,
}

impl Iterator for RegSetIter {
    type Item = PhysReg;

    #[inline]
    fn next(&mut self) -> Option<PhysReg> {
        loop {
            let bits = self.rest.0.get_mut(self.word)?;
            if *bits != 0 {
                let number = self.word * 64 + bits.trailing_zeros() as usize;
                *bits &= *bits - 1;
                return Some(PhysReg(number as u16));
            }
            self.word += 1;
        }
    }
}
