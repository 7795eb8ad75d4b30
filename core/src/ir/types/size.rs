//! Computes type sizes and alignments from a data layout.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::TypeKind;
use crate::ir::IrModule;
use crate::ir::index::EntityKind;
use crate::ir::lexer::split_list_items;

/// The defaults for specifications that a data layout omits.
const DEFAULT_LAYOUT: &str = "i1:8-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128-p:64:64";

/// Sizes and alignments are in bits.
#[derive(Clone, Copy, Debug)]
struct TypeLayout {
    bits: u64,
    align: u64,
}

impl TypeLayout {
    fn padded_bits(self) -> Option<u64> {
        self.bits.checked_next_multiple_of(self.align.max(8))
    }
}

/// The alignments of a data layout, by the width of the type.
#[derive(Debug, Default)]
struct DataLayout {
    integers: BTreeMap<u64, u64>,
    floats: BTreeMap<u64, u64>,
    vectors: BTreeMap<u64, u64>,
    /// Keyed by address space.
    pointers: BTreeMap<u64, TypeLayout>,
    aggregates: u64,
}

impl DataLayout {
    fn parse(text: &str) -> Self {
        let mut layout = Self::default();
        for part in DEFAULT_LAYOUT.split('-').chain(text.split('-')) {
            let Some((letter, numbers)) = part.split_at_checked(1) else { continue };
            let mut numbers = numbers.split(':').map(|number| number.parse::<u32>().map_or(0, u64::from));
            let [first, second, third] = std::array::from_fn(|_| numbers.next().unwrap_or(0));
            match letter {
                "i" => _ = layout.integers.insert(first, second),
                "f" => _ = layout.floats.insert(first, second),
                "v" => _ = layout.vectors.insert(first, second),
                "p" => _ = layout.pointers.insert(first, TypeLayout { bits: second, align: third }),
                "a" => layout.aggregates = second,
                _ => {}
            }
        }
        layout
    }

    fn get_integer_layout(&self, bits: u64) -> Option<TypeLayout> {
        let (_, &align) = self.integers.range(bits..).next().or(self.integers.last_key_value())?;
        Some(TypeLayout { bits, align })
    }

    fn get_listed_or_natural_layout(alignments: &BTreeMap<u64, u64>, bits: u64) -> Option<TypeLayout> {
        Some(TypeLayout { bits, align: alignments.get(&bits).copied().or(bits.checked_next_power_of_two())? })
    }
}

/// The sizes in bytes of the largest arrays that a type is or contains.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ArraySizes {
    pub largest: Option<u64>,
    /// The largest array of `i8`.
    pub largest_of_bytes: Option<u64>,
}

/// Computes and caches the layouts of one module's types.
#[derive(Debug)]
pub(in crate::ir) struct TypeLayouts<'m> {
    layout: DataLayout,
    definitions: FxHashMap<&'m str, &'m str>,
    layout_cache: FxHashMap<Box<str>, TypeLayout>,
    array_cache: FxHashMap<Box<str>, ArraySizes>,
}

impl<'m> TypeLayouts<'m> {
    /// The maximum nesting depth of a type. It also bounds the recursion on a self-referential type.
    pub(in crate::ir) const MAX_DEPTH: usize = 256;

    pub(in crate::ir) fn new(module: &'m IrModule, data_layout: &str) -> Self {
        let definitions = module.entities(EntityKind::Type).map(|entity| {
            let body = module.get_value(entity);
            (entity.name.slice(&module.text), body.strip_prefix("type").unwrap_or(body).trim_ascii_start())
        });
        Self {
            layout: DataLayout::parse(data_layout),
            definitions: definitions.collect(),
            layout_cache: FxHashMap::default(),
            array_cache: FxHashMap::default(),
        }
    }

    pub(super) fn get_definition(&self, name: &str) -> Option<&'m str> {
        self.definitions.get(name).copied()
    }

    /// The allocation size of the type `text`, in bits: the minimum size for a scalable type, and 0 for an unsized one.
    /// `None` if the type is malformed, undefined or deeper than `MAX_DEPTH`.
    pub(in crate::ir) fn get_alloc_size_in_bits(&mut self, text: &str) -> Option<u64> {
        self.get_layout(text, Self::MAX_DEPTH)?.padded_bits()
    }

    pub(in crate::ir) fn find_arrays(&mut self, text: &str) -> ArraySizes {
        if let Some(&arrays) = self.array_cache.get(text) {
            return arrays;
        }
        // A type that has a size is neither recursive nor deeper than `MAX_DEPTH`.
        let Some(size) = self.get_alloc_size_in_bits(text).map(|bits| bits / 8) else { return ArraySizes::default() };
        let arrays = match TypeKind::parse(text) {
            Some(TypeKind::Array { element, .. }) => {
                ArraySizes { largest: Some(size), largest_of_bytes: (element == "i8").then_some(size) }
            }
            Some(TypeKind::Struct { fields, .. }) => {
                split_list_items(fields).fold(ArraySizes::default(), |max_sizes, field| {
                    let ArraySizes { largest, largest_of_bytes } = self.find_arrays(field);
                    ArraySizes {
                        largest: max_sizes.largest.max(largest),
                        largest_of_bytes: max_sizes.largest_of_bytes.max(largest_of_bytes),
                    }
                })
            }
            Some(TypeKind::Named) => self.get_definition(text).map(|body| self.find_arrays(body)).unwrap_or_default(),
            _ => ArraySizes::default(),
        };
        self.array_cache.insert(text.into(), arrays);
        arrays
    }

    fn get_layout(&mut self, text: &str, depth: usize) -> Option<TypeLayout> {
        if let Some(&type_layout) = self.layout_cache.get(text) {
            return Some(type_layout);
        }
        let type_layout = self.compute_layout(text, depth.checked_sub(1)?)?;
        self.layout_cache.insert(text.into(), type_layout);
        Some(type_layout)
    }

    fn compute_layout(&mut self, text: &str, depth: usize) -> Option<TypeLayout> {
        match TypeKind::parse(text)? {
            TypeKind::Integer { bits } => self.layout.get_integer_layout(bits),
            TypeKind::Float { bits } => DataLayout::get_listed_or_natural_layout(&self.layout.floats, bits),
            TypeKind::Pointer { address_space } => {
                self.layout.pointers.get(&address_space.into()).or(self.layout.pointers.get(&0)).copied()
            }
            TypeKind::Vector { count, element, .. } => {
                let bits = self.get_layout(element, depth)?.bits.checked_mul(count)?;
                DataLayout::get_listed_or_natural_layout(&self.layout.vectors, bits)
            }
            TypeKind::Array { count, element } => {
                let element = self.get_layout(element, depth)?;
                Some(TypeLayout { bits: element.padded_bits()?.checked_mul(count)?, ..element })
            }
            TypeKind::Struct { is_packed, fields } => {
                let mut aggregate = TypeLayout { bits: 0, align: if is_packed { 8 } else { self.layout.aggregates } };
                for field in split_list_items(fields) {
                    let field = self.get_layout(field, depth)?;
                    let align = if is_packed { 8 } else { field.align.max(8) };
                    aggregate.bits =
                        aggregate.bits.checked_next_multiple_of(align)?.checked_add(field.padded_bits()?)?;
                    aggregate.align = aggregate.align.max(align);
                }
                Some(aggregate)
            }
            TypeKind::Named => self.get_layout(self.get_definition(text)?, depth),
            TypeKind::Other => Some(match text {
                "x86_amx" => TypeLayout { bits: 8192, align: 512 },
                "target(\"aarch64.svcount\")" => TypeLayout { bits: 16, align: 16 },
                _ => TypeLayout { bits: 0, align: 8 },
            }),
        }
    }
}
