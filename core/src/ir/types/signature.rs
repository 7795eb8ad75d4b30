//! Classifies a function's parameters and return value by the registers that they need.

use super::{TypeKind, find_first_type};
use crate::ir::IrFunction;
use crate::ir::lexer::split_list_items;

const VECTOR_REGISTER_BITS: u64 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValueClass {
    /// Floating-point or fixed-length vector values, in this many 128-bit registers.
    Vectors(u64),
    ScalableVectors(u64),
    /// A scalable vector of `i1`, or a predicate-as-counter.
    Predicate,
    Other,
}

impl ValueClass {
    fn classify(ty: &str, depth: usize) -> Self {
        let classify = |ty| depth.checked_sub(1).map_or(Self::Other, |depth| Self::classify(ty, depth));
        match TypeKind::parse(ty) {
            Some(TypeKind::Float { .. }) => Self::Vectors(1),
            Some(TypeKind::Vector { lanes, count, element }) => {
                let element_bits = match TypeKind::parse(element) {
                    Some(TypeKind::Integer { bits } | TypeKind::Float { bits }) => bits,
                    _ => 64,
                };
                let register_count = count.saturating_mul(element_bits).div_ceil(VECTOR_REGISTER_BITS);
                match (lanes.starts_with("vscale"), element_bits) {
                    (true, 1) => Self::Predicate,
                    (true, _) => Self::ScalableVectors(register_count),
                    (false, _) => Self::Vectors(register_count),
                }
            }
            Some(TypeKind::Array { count, element }) => match classify(element) {
                Self::Vectors(registers_per_element) => Self::Vectors(registers_per_element.saturating_mul(count)),
                Self::ScalableVectors(registers_per_element) => {
                    Self::ScalableVectors(registers_per_element.saturating_mul(count))
                }
                class => class,
            },
            Some(TypeKind::Struct { fields, .. }) => {
                split_list_items(fields).map(classify).fold(Self::Other, Self::combine)
            }
            _ if ty.contains("\"aarch64.svcount\"") => Self::Predicate,
            _ => Self::Other,
        }
    }

    fn combine(self, other: Self) -> Self {
        match (self, other) {
            (Self::Predicate, _) | (_, Self::Predicate) => Self::Predicate,
            (Self::Other, class) | (class, Self::Other) => class,
            (Self::Vectors(a), Self::Vectors(b)) => Self::Vectors(a.saturating_add(b)),
            (Self::Vectors(a) | Self::ScalableVectors(a), Self::Vectors(b) | Self::ScalableVectors(b)) => {
                Self::ScalableVectors(a.saturating_add(b))
            }
        }
    }

    fn classify_first_type(text: &str) -> Self {
        /// Front ends nest an argument's type at most a few levels deep.
        const MAX_DEPTH: usize = 8;
        find_first_type(text).map_or(Self::Other, |ty| Self::classify(ty, MAX_DEPTH))
    }
}

impl IrFunction<'_> {
    pub(crate) fn classify_result(&self) -> ValueClass {
        ValueClass::classify_first_type(self.header_prefix())
    }

    pub(crate) fn classify_parameters(&self) -> impl Iterator<Item = ValueClass> {
        split_list_items(self.parameters().strip_prefix('(').unwrap_or_default()).map(ValueClass::classify_first_type)
    }
}
