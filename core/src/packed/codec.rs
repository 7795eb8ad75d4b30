//! Serialises model values with bincode's standard encoding of integers, lists, options and variants.
//!
//! Nothing is derived from the model's types, so reordering their fields, variants or flags does not change the format.
//! Each index type is bounds-checked in its own `read`.

use bincode::config::{self, Configuration};
use bincode::de::DecoderImpl;
use bincode::de::read::SliceReader;
use bincode::{Decode, Encode};
use cranelift_entity::packed_option::{PackedOption, ReservedValue};
use cranelift_entity::{EntityRef, SecondaryMap};
use mir_targets::{Opcode, PhysReg, RegMask, SubRegIndex};
use smallvec::SmallVec;

use super::error_corrupt;
use super::names::{IdRemapTable, UsedIds};
use crate::Result;
use crate::ir::{InlineLocation, IrModule, MetadataId};
use crate::mir::{Address, AddressBase, AddressRef, Block, Function, Inst, Text, VirtReg};

pub(super) trait Codec: Sized {
    fn write(&self, writer: &mut RecordWriter<'_>);
    fn read(reader: &mut RecordReader<'_, '_>) -> Result<Self>;
}

pub(super) struct RecordWriter<'w> {
    pub(super) func: &'w Function<'w>,
    pub(super) used: &'w mut UsedIds,
    /// Blocks and instructions are stored and referenced by their index in layout order.
    pub(super) block_indices: SecondaryMap<Block, u32>,
    pub(super) inst_indices: SecondaryMap<Inst, u32>,
    pub(super) bytes: Vec<u8>,
}

impl RecordWriter<'_> {
    #[inline]
    pub(super) fn encode(&mut self, value: impl Encode) {
        bincode::encode_into_std_write(value, &mut self.bytes, config::standard())
            .expect("encoding to a `Vec` cannot fail");
    }

    pub(super) fn write_list<T: Codec>(&mut self, items: &[T]) {
        self.encode(items.len());
        items.iter().for_each(|item| item.write(self));
    }
}

pub(super) struct RecordReader<'r, 'a> {
    pub(super) decoder: DecoderImpl<SliceReader<'r>, Configuration, ()>,
    pub(super) format_version: u32,
    pub(super) remap_table: &'r IdRemapTable,
    pub(super) ir: &'r IrModule<'r>,
    /// The partially decoded function.
    pub(super) func: Function<'a>,
    pub(super) block_count: u32,
    pub(super) inst_count: u32,
    /// Referenced nodes that the IR does not define. They must be machine metadata of this function.
    pub(super) non_ir_nodes: Vec<MetadataId>,
}

impl RecordReader<'_, '_> {
    #[inline(always)]
    pub(super) fn read<T: Codec>(&mut self) -> Result<T> {
        T::read(self)
    }

    #[inline(always)]
    fn decode<T: Decode<()>>(&mut self) -> Result<T> {
        T::decode(&mut self.decoder).map_err(|_| error_corrupt("cannot decode a function record"))
    }

    #[inline(always)]
    fn read_index<K: EntityRef>(&mut self, count: usize, kind_name: &str) -> Result<K> {
        let index = self.decode::<u32>()? as usize;
        if index < count { Ok(K::new(index)) } else { Err(error_invalid_reference(kind_name)) }
    }

    #[inline(always)]
    fn read_remapped_id<T: Copy>(&mut self, remap_table: &[Option<T>], kind_name: &str) -> Result<T> {
        remap_table
            .get(usize::from(self.decode::<u16>()?))
            .copied()
            .flatten()
            .ok_or_else(|| error_invalid_reference(kind_name))
    }
}

#[cold]
pub(super) fn error_invalid_reference(kind_name: &str) -> crate::Error {
    error_corrupt(format_args!("a function record references {kind_name} that does not exist"))
}

/// Implements `Codec` for each type from an expression that writes `$value` and one that reads it.
macro_rules! impl_codec {
    ($($type:ty: |$value:pat_param, $writer:ident| $write:expr, |$reader:ident| $read:expr;)*) => {$(
        impl Codec for $type {
            #[inline]
            fn write(&self, $writer: &mut RecordWriter<'_>) {
                let $value = self;
                $write;
            }

            #[inline(always)]
            fn read($reader: &mut RecordReader<'_, '_>) -> Result<Self> {
                $read
            }
        }
    )*};
}
pub(super) use impl_codec;

macro_rules! impl_integer_codec {
    ($($type:ty),*) => { impl_codec! { $($type: |value, writer| writer.encode(value), |reader| reader.decode();)* } };
}
impl_integer_codec!(bool, u8, u16, u32, u64, i64);

/// Encodes a struct as its fields, in the listed order. A field after `;` is not stored and decodes to its default.
/// So does a field with `since` in a file of an earlier format version.
macro_rules! impl_struct_codec {
    ($($type:ident { $($field:ident $(since $version:literal)?),* $(,)? $(; $unstored:ident)? })*) => { impl_codec! {$(
        $type:
            |$type { $($field,)* $($unstored: _)? }, writer| { $($field.write(writer);)* },
            |reader| Ok(Self {
                $($field: $(if reader.format_version < $version { Default::default() } else)? { reader.read()? },)*
                $($unstored: Default::default())?
            });
    )*}};
}
pub(super) use impl_struct_codec;

/// Encodes an enum as the listed tag, followed by the variant's fields.
macro_rules! impl_enum_codec {
    ($($type:ident { $($tag:literal => $variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?,)* })*) => {
        impl_codec! {$(
            $type:
                |value, writer| match value {
                    $(Self::$variant $(($($item),*))? $({ $($field),* })? => {
                        u8::write(&$tag, writer);
                        $($($item.write(writer);)*)?
                        $($($field.write(writer);)*)?
                    })*
                },
                |reader| match reader.read::<u8>()? {
                    $($tag => {
                        $($(let $item = reader.read()?;)*)?
                        Ok(Self::$variant $(($($item),*))? $({ $($field: reader.read()?),* })?)
                    })*
                    _ => Err(error_invalid_reference(concat!("a variant of ", stringify!($type)))),
                };
        )*}
    };
}
pub(super) use impl_enum_codec;

/// Encodes flags as an integer, with bits assigned in the listed order from the least significant.
macro_rules! impl_flags_codec {
    ($($type:ident as $bits:ty [$($flag:ident),* $(,)?])*) => { impl_codec! {$(
        $type:
            |value, writer| {
                const ORDER: &[$type] = &[$($type::$flag),*];
                const { assert!(ORDER.len() == $type::all().bits().count_ones() as usize, "a flag is not stored") };
                ORDER.iter().rfold(0, |bits: $bits, &flag| bits << 1 | <$bits>::from(value.contains(flag))).write(writer)
            },
            |reader| {
                let (mut bits, mut value) = (reader.read::<$bits>()?, Self::empty());
                if bits != 0 {
                    $(value.set(Self::$flag, bits & 1 != 0); bits >>= 1;)*
                }
                if bits == 0 { Ok(value) } else { Err(error_invalid_reference("a flag")) }
            };
    )*}};
}
pub(super) use impl_flags_codec;

impl<T: Codec> Codec for Option<T> {
    fn write(&self, writer: &mut RecordWriter<'_>) {
        self.is_some().write(writer);
        self.iter().for_each(|value| value.write(writer));
    }

    #[inline(always)]
    fn read(reader: &mut RecordReader<'_, '_>) -> Result<Self> {
        if reader.read()? { reader.read().map(Some) } else { Ok(None) }
    }
}

impl<T: Codec + ReservedValue + Copy> Codec for PackedOption<T> {
    fn write(&self, writer: &mut RecordWriter<'_>) {
        self.expand().write(writer);
    }

    #[inline(always)]
    fn read(reader: &mut RecordReader<'_, '_>) -> Result<Self> {
        reader.read::<Option<T>>().map(Into::into)
    }
}

impl<A: Codec, B: Codec> Codec for (A, B) {
    fn write(&self, writer: &mut RecordWriter<'_>) {
        self.0.write(writer);
        self.1.write(writer);
    }

    fn read(reader: &mut RecordReader<'_, '_>) -> Result<Self> {
        Ok((reader.read()?, reader.read()?))
    }
}

/// Implements `Codec` for lists. They grow per decoded item, so a corrupt length causes no large allocation.
macro_rules! impl_list_codec {
    ($($list:ty),*) => {$(
        impl<T: Codec> Codec for $list {
            fn write(&self, writer: &mut RecordWriter<'_>) {
                writer.write_list(self);
            }

            #[inline]
            fn read(reader: &mut RecordReader<'_, '_>) -> Result<Self> {
                let mut items = Self::new();
                for _ in 0..reader.read::<u32>()? {
                    items.push(reader.read()?);
                }
                Ok(items)
            }
        }
    )*};
}
impl_list_codec!(Vec<T>, SmallVec<T, 16>);

/// Implements `Codec` for target description IDs. Except for opcodes and masks, 0 means none and has no name.
macro_rules! impl_remapped_codec {
    ($($type:ident in $table:ident, $kind_name:literal $(, $none:ident)?;)*) => { impl_codec! {$(
        $type:
            |&value, writer| {
                if [$(Self::$none)?].iter().all(|none: &Self| *none != value) {
                    writer.used.$table.insert(value);
                }
                writer.encode(value.index() as u16)
            },
            |reader| { let remap_table = reader.remap_table; reader.read_remapped_id(&remap_table.$table, $kind_name) };
    )*}};
}

impl_remapped_codec! {
    Opcode in opcodes, "an opcode";
    PhysReg in registers, "a register", NONE;
    SubRegIndex in sub_reg_indices, "a sub-register index", NONE;
    RegMask in masks, "a register mask";
}

impl_codec! {
    Block:
        |&block, writer| writer.encode(writer.block_indices[block]),
        |reader| reader.read_index(reader.block_count as usize, "a block");
    Inst:
        |&inst, writer| writer.encode(writer.inst_indices[inst]),
        |reader| reader.read_index(reader.inst_count as usize, "an instruction");
    VirtReg:
        |reg, writer| writer.encode(reg.as_u32()),
        |reader| reader.read_index(reader.func.virtual_regs.len(), "a virtual register");
    // A location can reference only earlier ones, so inline chains are acyclic.
    InlineLocation:
        |location, writer| writer.encode(location.as_u32()),
        |reader| reader.read_index(reader.func.locations.len(), "a location");
    MetadataId:
        |node, writer| writer.encode(node.as_u32()),
        |reader| {
            let node = reader.read_index(u32::MAX as usize, "a node")?;
            if !reader.ir.has_metadata(node) {
                reader.non_ir_nodes.push(node);
            }
            Ok(node)
        };
    Text:
        |text, writer| {
            writer.encode(text.len() as u32);
            if !text.is_empty() {
                writer.encode(text.start() as u32);
            }
        },
        |reader| match reader.decode()? {
            0 => Ok(Text::EMPTY),
            len => {
                let start = reader.decode()?;
                reader.func.strings.get_span(start, len).ok_or_else(|| error_invalid_reference("a string"))
            }
        };
    AddressRef:
        |&address, writer| { let func = writer.func; func[address].write(writer) },
        |reader| {
            let (address, frame) = (reader.read::<Address>()?, &reader.func.frame);
            match address.base {
                AddressBase::Constant(index) if index as usize >= frame.constants.len() => Err(error_invalid_reference("a constant")),
                AddressBase::JumpTable(index) if index as usize >= frame.jump_tables.entries.len() => {
                    Err(error_invalid_reference("a jump table"))
                }
                _ => Ok(reader.func.addresses.push(address)),
            }
        };
}
