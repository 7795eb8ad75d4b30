//! Converts a `flat::Function` to a `mir::Function` with the same block and instruction indices.

use cranelift_entity::EntityRef;
use mir_core::ir::{DebugLoc, Location, MetadataId};
use mir_core::mir::{
    Address, AddressBase, AtomicOrdering, Attributes, Block, BlockData, BlockFlags, Function, Inst, InstFlags,
    LiteralKind, MemFlags, MemOperand, Metadata, Operand, Pointer, Position, Probability, Reg, RegFlags, RegOperand,
    StackId, StackObject, StackObjectKind, StackSlot, Substitution, Text,
};
use mir_targets::{Description, PhysReg, RegSet, SubRegIndex};

use crate::flat::{self, Id, OperandKind, PointerKind};

// `llvm/replay.cpp` and `llvm/compat.h` assert the same four bit positions for LLVM's flags.
const _: () = assert!(
    InstFlags::FRAME_DESTROY.bits() == 1 << 1
        && InstFlags::NO_NANS.bits() == 1 << 2
        && InstFlags::NO_MERGE.bits() == 1 << 13
        && InstFlags::IN_BOUNDS.bits() == 1 << 20
);

pub(crate) fn import_function<'d>(
    flat_function: &flat::Function<'_>,
    description: &'d Description<'d>,
) -> Function<'d> {
    let mut func = Function::with_inst_capacity(description, flat_function.insts.get().len());
    import_frame(flat_function, &mut func);
    let expressions = flat_function.expressions.get().iter();
    let expressions = expressions.map(|text| func.add_text(&String::from_utf8_lossy(text.get()))).collect();
    let masks =
        flat_function.register_masks.get().iter().map(|words| import_register_mask(&mut func, words.get())).collect();
    let mut importer = Importer {
        func,
        expressions,
        masks,
        fixed_object_count: flat_function.fixed_objects.get().len() as u32,
        operands: flat_function.operands.get(),
        accesses: flat_function.accesses.get(),
        operand_buffer: Vec::new(),
        access_buffer: Vec::new(),
        name_buffer: String::new(),
    };
    importer.import_body(flat_function);
    importer.func
}

pub(crate) fn import_registers(numbers: &[u16]) -> impl Iterator<Item = PhysReg> {
    numbers.iter().map(|&number| PhysReg::new(number.into()))
}

fn take_items<'a, T>(items: &mut &'a [T], count: u32) -> &'a [T] {
    items.split_off(..count as usize).expect("the counts add up to the length of the array")
}

fn to_metadata_id(id: Id) -> Option<MetadataId> {
    (id != 0).then(|| MetadataId::from_u32(id))
}

fn import_frame(flat_function: &flat::Function<'_>, func: &mut Function<'_>) {
    let frame = func.frame_mut();
    frame.tracks_liveness = true;
    (frame.no_phis, frame.no_vregs, frame.is_ssa) = (Some(true), Some(true), Some(false));
    frame.has_eh_funclets = flat_function.has_funclets;
    frame.exposes_returns_twice = flat_function.returns_twice;
    frame.uses_debug_instr_ref = flat_function.uses_instr_refs;
    frame.info.is_callee_saved_info_valid = flat_function.is_callee_saved_info_valid;
    frame.info.has_calls = flat_function.has_calls;
    frame.info.has_tail_call = flat_function.has_tail_call;
    frame.callee_saved_registers =
        Some(import_registers(flat_function.callee_saved.get()).map(Reg::Physical).collect());
    let import_substitution = |&flat::Substitution { from_number, from_operand, to_number, to_operand, sub_reg }| {
        Substitution { from_number, from_operand, to_number, to_operand, sub_reg }
    };
    frame.substitutions = flat_function.substitutions.get().iter().map(import_substitution).collect();
    frame.fixed_stack = (0..).zip(flat_function.fixed_objects.get()).map(import_stack_object).collect();
    frame.stack = (0..).zip(flat_function.local_objects.get()).map(import_stack_object).collect();
}

fn import_stack_object((id, object): (u32, &flat::StackObject)) -> StackObject {
    StackObject {
        id,
        kind: match (object.is_spill_slot, object.is_variable_sized) {
            (true, _) => StackObjectKind::SpillSlot,
            (_, true) => StackObjectKind::VariableSized,
            _ => StackObjectKind::Default,
        },
        offset: object.offset,
        size: Some(object.size),
        stack_id: if object.has_unknown_offset { StackId::NoAlloc } else { StackId::Default },
        is_immutable: Some(object.is_immutable),
        is_aliased: Some(object.is_aliased),
        saved_register: Reg::Physical(PhysReg::new(object.saved_register.into())),
        is_restored: object.is_restored,
        ..StackObject::default()
    }
}

fn import_register_mask(func: &mut Function<'_>, words: &[u32]) -> Operand {
    let description = func.description();
    let is_preserved = |reg: &PhysReg| words[reg.index() / 32] >> (reg.index() % 32) & 1 != 0;
    let preserved_registers: RegSet = description.registers().filter(is_preserved).collect();
    if let Some(mask) =
        description.masks().find(|&mask| description.get_preserved_registers(mask) == preserved_registers)
    {
        return Operand::RegMask(mask);
    }
    let names: Vec<_> = preserved_registers.iter().map(|reg| format!("${}", description.register_name(reg))).collect();
    Operand::Literal(LiteralKind::CustomRegMask, func.add_text(&format!("CustomRegMask({})", names.join(","))))
}

fn import_block_flags(block: &flat::Block) -> BlockFlags {
    let mut flags = BlockFlags::empty();
    flags.set(BlockFlags::MACHINE_ADDRESS_TAKEN, block.is_address_taken);
    flags.set(BlockFlags::LANDING_PAD, block.is_landing_pad);
    flags.set(BlockFlags::ASM_GOTO_TARGET, block.is_asm_goto_target);
    flags.set(BlockFlags::FUNCLET_ENTRY, block.is_funclet_entry);
    flags.set(BlockFlags::EH_SCOPE_ENTRY, block.is_eh_scope_entry);
    flags.set(BlockFlags::EH_CONTINUATION, block.is_eh_continuation);
    flags
}

fn import_reg_flags(operand: flat::RegisterFlags) -> RegFlags {
    let mut flags = RegFlags::empty();
    flags.set(RegFlags::IMPLICIT, operand.is_implicit);
    flags.set(RegFlags::DEF, operand.is_def);
    flags.set(RegFlags::INTERNAL, operand.is_internal);
    flags.set(RegFlags::DEAD, operand.is_dead);
    flags.set(RegFlags::KILLED, operand.is_killed);
    flags.set(RegFlags::UNDEF, operand.is_undef);
    flags.set(RegFlags::EARLY_CLOBBER, operand.is_early_clobber);
    flags.set(RegFlags::RENAMABLE, operand.is_renamable);
    flags
}

fn import_mem_flags(access: &flat::MemAccess) -> MemFlags {
    let mut flags = MemFlags::empty();
    flags.set(MemFlags::LOAD, access.is_load);
    flags.set(MemFlags::STORE, access.is_store);
    flags.set(MemFlags::VOLATILE, access.is_volatile);
    flags.set(MemFlags::NON_TEMPORAL, access.is_non_temporal);
    flags.set(MemFlags::DEREFERENCEABLE, access.is_dereferenceable);
    flags.set(MemFlags::INVARIANT, access.is_invariant);
    flags
}

fn import_ordering(number: u8) -> Option<AtomicOrdering> {
    match number {
        0 => None,
        1 => Some(AtomicOrdering::Unordered),
        2 => Some(AtomicOrdering::Monotonic),
        4 => Some(AtomicOrdering::Acquire),
        5 => Some(AtomicOrdering::Release),
        6 => Some(AtomicOrdering::AcquireRelease),
        _ => Some(AtomicOrdering::SequentiallyConsistent),
    }
}

struct Importer<'f, 'd> {
    func: Function<'d>,
    expressions: Vec<Text>,
    masks: Vec<Operand>,
    fixed_object_count: u32,
    /// The operands that have not been imported yet.
    operands: &'f [flat::Operand],
    accesses: &'f [flat::MemAccess],
    operand_buffer: Vec<Operand>,
    access_buffer: Vec<MemOperand>,
    name_buffer: String,
}

impl Importer<'_, '_> {
    fn import_body(&mut self, flat_function: &flat::Function<'_>) {
        let (mut insts, mut live_ins) = (flat_function.insts.get(), flat_function.live_ins.get());
        for (number, source) in (0..).zip(flat_function.blocks.get()) {
            let mut data = BlockData::default();
            (data.number, data.flags, data.call_frame_size) =
                (number, import_block_flags(source), source.call_frame_size);
            data.live_ins.extend(import_registers(take_items(&mut live_ins, source.live_in_count)));
            let block = self.func.add_block(data);
            self.func.move_block(block, None);
            let mut header = None;
            for source in take_items(&mut insts, source.inst_count) {
                let inst = self.import_inst(source);
                if let Some(header) = header.filter(|_| source.is_in_bundle) {
                    self.func.add_to_bundle(header, inst);
                } else {
                    self.func.move_inst(inst, Position::End(block));
                    header = Some(inst);
                }
            }
        }
        for edge in flat_function.edges.get() {
            self.func.add_edge(Block::from_u32(edge.from), Block::from_u32(edge.to), Probability(edge.probability));
        }
    }

    fn import_inst(&mut self, source: &flat::Inst) -> Inst {
        self.operand_buffer.clear();
        for operand in take_items(&mut self.operands, source.operand_count) {
            let operand = self.import_operand(operand);
            self.operand_buffer.push(operand);
        }
        let opcode = self.func.description().get_opcode_by_llvm_number(source.opcode);
        let inst = self.func.add_inst(opcode, &self.operand_buffer, DebugLoc::None);
        if self.func[inst].is_debug() {
            // The planner uses only `inlinedAt`, to distinguish inlined instances of a variable.
            let inlined_at = to_metadata_id(source.inlined_at).map_or(DebugLoc::None, DebugLoc::Node);
            let location = self.func.locations_mut().push(Location::line_zero(MetadataId::from_u32(0), inlined_at));
            self.func.set_location(inst, DebugLoc::Inline(location));
        }
        self.func.set_flags(inst, InstFlags::from_bits_retain(source.flags));
        self.func.set_debug_number(inst, (source.debug_number != 0).then_some(source.debug_number));
        if source.access_count != 0 {
            self.access_buffer.clear();
            for access in take_items(&mut self.accesses, source.access_count) {
                let access = self.import_access(access);
                self.access_buffer.push(access);
            }
            self.func.set_memory_operands(inst, &self.access_buffer);
        }
        let attributes = self.import_attributes(source);
        if attributes != Attributes::default() {
            *self.func.attributes_mut(inst) = attributes;
        }
        inst
    }

    fn import_attributes(&mut self, source: &flat::Inst) -> Attributes {
        Attributes {
            pre_symbol: source.has_symbol.then_some(Text::EMPTY),
            heap_alloc_marker: to_metadata_id(source.heap_alloc_marker),
            pc_sections: to_metadata_id(source.pc_sections),
            mmra: to_metadata_id(source.mmra),
            cfi_type: (source.cfi_type != 0).then_some(source.cfi_type),
            deactivation_symbol: (source.deactivation_symbol != 0)
                .then(|| self.make_placeholder_name("@", source.deactivation_symbol)),
            ..Attributes::default()
        }
    }

    /// The planner only compares names for equality, so a unique placeholder is sufficient.
    fn make_placeholder_name(&mut self, prefix: &str, number: u32) -> Text {
        self.name_buffer.clear();
        self.name_buffer.extend([prefix, itoa::Buffer::new().format(number)]);
        self.func.add_text(&self.name_buffer)
    }

    fn to_stack_slot(&self, index: u32) -> StackSlot {
        index.checked_sub(self.fixed_object_count).map_or(StackSlot::Fixed(index), StackSlot::Local)
    }

    fn import_operand(&mut self, operand: &flat::Operand) -> Operand {
        let &flat::Operand { kind, flags, target_flags, index, value } = operand;
        let base = match kind {
            OperandKind::Register => {
                let mut operand = RegOperand::new(PhysReg::new(index as usize), import_reg_flags(flags));
                operand.sub_reg = SubRegIndex::new(value as usize);
                return Operand::Reg(operand);
            }
            OperandKind::Immediate if target_flags == 0 => return Operand::Imm(value),
            OperandKind::Block if target_flags == 0 => return Operand::Block(Block::from_u32(index)),
            OperandKind::FrameIndex => return Operand::Stack(self.to_stack_slot(index)),
            OperandKind::RegisterMask => return self.masks[index as usize],
            OperandKind::Metadata => return Operand::Metadata(Metadata::Node(MetadataId::from_u32(index))),
            OperandKind::Expression => {
                return Operand::Metadata(Metadata::Expression(self.expressions[index as usize]));
            }
            OperandKind::InstrRef => return Operand::InstrRef { number: index, operand: value as u32 },
            OperandKind::Cfi => return Operand::Literal(LiteralKind::Cfi, self.make_placeholder_name("cfi", index)),
            OperandKind::Opaque => {
                return Operand::Literal(LiteralKind::TypedInteger, self.make_placeholder_name("opaque", index));
            }
            OperandKind::Immediate => AddressBase::Absolute,
            OperandKind::Block => AddressBase::Block(Block::from_u32(index)),
            OperandKind::ConstantPool => AddressBase::Constant(index),
            OperandKind::JumpTable => AddressBase::JumpTable(index),
            OperandKind::Global => AddressBase::Global(self.make_placeholder_name("@", index)),
            OperandKind::External => AddressBase::External(self.make_placeholder_name("&", index)),
            OperandKind::BlockAddress => AddressBase::IrBlock(self.make_placeholder_name("block", index)),
            OperandKind::Symbol => AddressBase::Symbol(self.make_placeholder_name("symbol", index)),
        };
        let target_flags = self.import_target_flags(target_flags);
        Operand::Address(self.func.add_address(Address { base, offset: value, target_flags }))
    }

    /// The planner tests by name only the flags that end a linker-relaxed sequence.
    fn import_target_flags(&mut self, flags: u16) -> Text {
        match self.func.description().instr_info().get_relaxable_flag_names(flags) {
            _ if flags == 0 => Text::EMPTY,
            Some(names) => self.make_placeholder_name(&format!("{names}, flags"), flags.into()),
            None => self.make_placeholder_name("flags", flags.into()),
        }
    }

    fn import_access(&mut self, access: &flat::MemAccess) -> MemOperand {
        MemOperand {
            flags: import_mem_flags(access),
            ordering: import_ordering(access.ordering),
            ty: if access.size == 0 {
                Text::EMPTY
            } else {
                self.make_placeholder_name("s", access.size.saturating_mul(8))
            },
            size: access.size,
            pointer: match access.kind {
                PointerKind::Unknown => Pointer::Unknown,
                PointerKind::Value => Pointer::Ir(self.make_placeholder_name("%ir.", access.pointer)),
                PointerKind::Constant => Pointer::Ir(self.make_placeholder_name("@", access.pointer)),
                PointerKind::Slot => Pointer::Slot(self.to_stack_slot(access.pointer)),
                PointerKind::Stack => Pointer::Stack,
                PointerKind::Got => Pointer::Got,
                PointerKind::JumpTable => Pointer::JumpTable,
                PointerKind::ConstantPool => Pointer::ConstantPool,
                PointerKind::Other => Pointer::Other(self.make_placeholder_name("custom", access.pointer)),
            },
            offset: access.offset,
            address_space: access.address_space,
            ..MemOperand::default()
        }
    }
}
