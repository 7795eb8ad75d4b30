//! The state of `AArch64FunctionInfo`, and what AArch64's frame lowering derives from it.

use mir_targets::PhysReg;
use rustc_hash::{FxHashMap, FxHashSet};

use super::context::{
    Context, find_insts, has_opcode, insert_before, prepend_offset, remap_stack_slots, sets_up_frame_pointer,
};
use super::instructions::build_inline_asm;
use super::target::TargetRepairs;
use super::{LostState, reject_if_any};
use crate::ir::ValueClass;
use crate::mir::{
    Address, AddressBase, Function, Inst, InstFlags, Metadata, Operand, Position, Reg, RegFlags, RegOperand, StackId,
    StackObject, StackObjectKind, StackSlot, Text,
};

const SVE_CONVENTION: &str = "aarch64_sve_vector_pcs";

const STACK_ALIGNMENT: u64 = 16;
/// How many of `v0`, `v1`... carry arguments.
const VECTOR_ARGUMENT_COUNT: u64 = 8;
/// Up to this size, every load and store reaches the whole local block without a base register.
const MAX_DIRECTLY_ADDRESSED_BLOCK_SIZE: u32 = 127;
/// The padding that an odd number of saved registers leaves in the callee-save area.
const CALLEE_SAVE_PADDING_SIZE: u64 = 8;
/// A 16-bit jump table entry spans 65,536 instructions, and a pseudo may expand to four.
const MAX_COMPRESSIBLE_INST_COUNT: usize = 16_384;

pub(super) struct AArch64Repairs;

impl TargetRepairs for AArch64Repairs {
    fn repair_function(&self, func: &mut Function<'_>, context: &Context<'_>) -> Result<(), LostState> {
        check_state(func, context)?;
        if !will_compress_jump_tables(func, context) {
            emit_jump_tables_as_assembly(func, context);
        }
        if context.has_frame_layout {
            for name in ["fp", "x19"] {
                declare_saved_register_live(func, context, context.get_register(name));
            }
            // After frame layout only llc's verifier reads `stack_protector`, and it rejects offsets that overlap the
            // guard.
            func.frame_mut().info.stack_protector = Text::EMPTY;
            correct_object_offsets(func, context);
        }
        Ok(())
    }

    /// A function that passes a value in an SVE register preserves SVE registers and is marked `.variant_pcs`.
    /// Naming the convention has the same effect as llc's `IsSVECC`.
    fn find_implied_convention(&self, context: &Context<'_>) -> Option<&'static str> {
        let may_imply = !context.target.is_darwin() && matches!(context.get_convention(), "" | "fastcc");
        (may_imply && passes_sve_registers(context)).then_some(SVE_CONVENTION)
    }

    fn check_object_order_is_kept(&self, func: &Function<'_>, context: &Context<'_>) -> Result<(), LostState> {
        let has_guard = !func.frame().info.stack_protector.is_empty();
        let is_constrained = |object: &StackObject| {
            is_scalable(object)
                && object.saved_register == Reg::NONE
                && (has_guard || object.variables.variables.len() > 1)
        };
        let is_reordered = may_have_hazard_padding(context) || func.frame().stack.iter().any(is_constrained);
        reject_if_any(&[(is_reordered, "the order of its stack objects")])
    }

    /// The text has the offsets, but not `UseLocalStackAllocationBlock`, without which llc ignores them.
    fn may_have_frame_base_registers(&self, func: &Function<'_>) -> bool {
        let frame = func.frame();
        frame.info.local_frame_size > MAX_DIRECTLY_ADDRESSED_BLOCK_SIZE
            && frame.stack.iter().filter(|object| object.local_offset.is_some()).count() > 1
    }

    fn may_scavenge(&self, object: &StackObject) -> bool {
        object.size <= Some(CALLEE_SAVE_PADDING_SIZE)
    }
}

fn check_state(func: &Function<'_>, context: &Context<'_>) -> Result<(), LostState> {
    const ZA_ATTRIBUTES: [&str; 11] = [
        "aarch64_new_za",
        "aarch64_in_za",
        "aarch64_out_za",
        "aarch64_inout_za",
        "aarch64_preserves_za",
        "aarch64_new_zt0",
        "aarch64_in_zt0",
        "aarch64_out_zt0",
        "aarch64_inout_zt0",
        "aarch64_preserves_zt0",
        "aarch64_za_state_agnostic",
    ];
    let frame = func.frame();
    let is_before_prologue = !context.has_frame_layout;
    let is_ssa = frame.is_ssa == Some(true) && is_before_prologue;
    let is_win64 = context.target.is_windows() || context.get_convention() == "win64cc";
    let has_sme_state = ZA_ATTRIBUTES.iter().any(|name| context.has_attribute(name));
    let has_special_sve_layout = context.has_frame_layout
        && frame.stack.iter().any(is_scalable)
        && (context.target.is_windows() || may_have_hazard_padding(context));
    let has_variables = frame.slot_variables().any(|slot| !slot.is_empty());
    let has_other_convention = !matches!(context.get_convention(), "" | "fastcc" | SVE_CONVENTION);
    reject_if_any(&[
        (has_opcode(func, &["IRGstack"]), "the base of its tagged stack"),
        (
            is_before_prologue && context.guarantees_tail_calls() && !frame.fixed_stack.is_empty(),
            "the size of its callee-popped arguments",
        ),
        (is_before_prologue && is_win64 && context.has_in_signature("..."), "its save area for variadic arguments"),
        (is_ssa && context.has_attribute("aarch64_pstate_sm_body"), "its state as a locally streaming function"),
        (is_ssa && has_sme_state, "the buffers that save its ZA and ZT0 state"),
        (has_special_sve_layout && has_variables, "the layout of its SVE stack areas"),
        (has_other_convention && passes_sve_registers(context), "its use of SVE argument registers"),
    ])
}

fn is_scalable(object: &StackObject) -> bool {
    matches!(object.stack_id, StackId::ScalableVector | StackId::ScalablePredicateVector)
}

/// Whether llc may separate the stack objects of general and vector registers, as it does in streaming code.
fn may_have_hazard_padding(context: &Context<'_>) -> bool {
    context.traits.is_streaming
        || context.traits.is_streaming_compatible
        || context.options.get_switch("aarch64-stack-hazard-in-non-streaming") == Some(true)
}

fn passes_sve_registers(context: &Context<'_>) -> bool {
    let Some(header) = context.header else { return false };
    let mut register_count = 0_u64;
    let is_in_sve_register = |class| match class {
        ValueClass::Predicate => true,
        ValueClass::Vectors(count) | ValueClass::ScalableVectors(count) => {
            register_count = register_count.saturating_add(count);
            // An argument that does not fit is passed by reference.
            matches!(class, ValueClass::ScalableVectors(_)) && register_count <= VECTOR_ARGUMENT_COUNT
        }
        ValueClass::Other => false,
    };
    matches!(header.classify_result(), ValueClass::Predicate | ValueClass::ScalableVectors(_))
        || header.classify_parameters().any(is_in_sve_register)
}

/// Whether `aarch64-jump-tables` will record the entry size of every table again, which the text lacks.
fn will_compress_jump_tables(func: &Function<'_>, context: &Context<'_>) -> bool {
    let options = context.options;
    let processor = [context.traits.cpu, context.traits.features].into_iter();
    let mut processor = processor.chain(["mcpu", "mattr"].into_iter().filter_map(|name| options.get_value(name)));
    !(options.is_unoptimised()
        || context.has_attribute("optnone")
        || options.get_switch("aarch64-enable-compress-jump-tables") == Some(false)
        || processor.any(|text| text.contains("exynos") || text.contains("force-32bit-jump-tables"))
        || has_opcode(func, &["JumpTableDest8", "JumpTableDest16", "INLINEASM"])
        || func.all_insts().filter(|&inst| !func[inst].is_debug()).count() > MAX_COMPRESSIBLE_INST_COUNT)
}

/// Replaces each jump table with one in inline assembly, whose 32-bit entries are relative to its start. The lookup
/// is shorter than the pseudo that it replaces, so relaxed branches stay in range.
fn emit_jump_tables_as_assembly(func: &mut Function<'_>, context: &Context<'_>) {
    let mut labels = FxHashMap::<u32, Text>::default();
    for lookup in find_insts(func, &["JumpTableDest"]) {
        let &[Operand::Reg(target), Operand::Reg(scratch), Operand::Reg(base), index, Operand::Address(table), ..] =
            func.operands(lookup)
        else {
            continue;
        };
        let AddressBase::JumpTable(table_index) = func[table].base else { continue };
        labels.entry(table_index).or_insert_with(|| emit_jump_table(func, context, table_index, lookup));
        let with_flags = |operand, flags| Operand::Reg(RegOperand { flags, ..operand });
        let (none, def) = (RegFlags::empty(), RegFlags::DEF);
        let (zero_extended, scaled, unshifted) = (Operand::Imm(0), Operand::Imm(1), Operand::Imm(0));
        let load = [with_flags(scratch, def), with_flags(base, none), index, zero_extended, scaled];
        insert_before(func, lookup, context.get_opcode("LDRSWroX"), &load);
        let add = [with_flags(target, def), Operand::Reg(base), with_flags(scratch, RegFlags::KILLED), unshifted];
        insert_before(func, lookup, context.get_opcode("ADDXrs"), &add);
        func.erase_inst(lookup);
        // The pseudo's scratch register may be `sp`, which a load's result may not.
        if let Reg::Virtual(reg) = scratch.reg {
            func.virtual_regs[reg].class = func.add_text("gpr64common");
        }
    }
    if labels.is_empty() {
        return;
    }
    for index in 0..func.frame().registers.len() {
        if let Some(reg) = func.frame().registers[index].reg {
            func.frame_mut().registers[index].class = func[reg].class;
        }
    }
    for inst in func.all_insts().collect::<Vec<_>>() {
        for index in 0..func.operands(inst).len() {
            if let Operand::Address(address) = func.operands(inst)[index]
                && let AddressBase::JumpTable(table_index) = func[address].base
                && let Some(&label) = labels.get(&table_index)
            {
                let address = func.add_address(Address { base: AddressBase::Symbol(label), ..func[address] });
                func.operands_mut(inst)[index] = Operand::Address(address);
            }
        }
    }
}

/// Moves the entries of a jump table into inline assembly before `lookup`, and returns the table's label.
fn emit_jump_table(func: &mut Function<'_>, context: &Context<'_>, table_index: u32, lookup: Inst) -> Text {
    let label = context.format_label("table", table_index as usize);
    let entries = std::mem::take(&mut func.frame_mut().jump_tables.entries[table_index as usize].blocks);
    let mut seen_blocks = FxHashSet::default();
    let blocks: Vec<_> = entries.iter().copied().filter(|&block| seen_blocks.insert(block)).collect();
    let operand_numbers: FxHashMap<_, _> = blocks.iter().zip(0..).collect();
    let words: Vec<_> = entries.iter().map(|block| format!("${{{}:l}}-{label}", operand_numbers[block])).collect();
    let words = words.join(",");
    let assembly = if context.target.is_darwin() {
        format!(".pushsection __TEXT,__const\n.p2align 2\n{label}:\n.long {words}\n.popsection")
    } else if context.target.is_windows() {
        // A table in another section could outlive the function's COMDAT section.
        format!("b {label}_end\n{label}:\n.long {words}\n{label}_end:")
    } else {
        // A section of its own lets the linker discard the table with its function. `?` selects the function's group.
        format!(".pushsection .rodata{label},\"a?\",@progbits\n.p2align 2\n{label}:\n.long {words}\n.popsection")
    };
    let asm = build_inline_asm(func, context, &assembly, &blocks);
    // An instruction that has a symbol is never duplicated.
    func.attributes_mut(asm).pre_symbol = Some(func.add_text(&format!("{label}_definition")));
    func.move_inst(asm, Position::Before(lookup));
    func.add_text(&label)
}

/// llc reserves the frame and base pointers until it knows the SVE stack size, and so does not make them live into a
/// prologue that saves them. If `reg` is no longer reserved on resuming, llc's verifier would reject the store.
fn declare_saved_register_live(func: &mut Function<'_>, context: &Context<'_>, reg: PhysReg) {
    let saves_register = |&inst: &Inst| {
        func[inst].flags().contains(InstFlags::FRAME_SETUP)
            && func.regs(inst).any(|operand| operand.reads() && operand.reg == Reg::Physical(reg))
    };
    let prologue = func.all_insts().find(saves_register).and_then(|inst| func.parent(inst));
    if let Some(block) = prologue
        && !context.reserved_registers.contains(reg)
        && !func[block].live_ins.contains(&reg)
    {
        func.block_mut(block).live_ins.push(reg);
    }
}

/// How a resumed llc chooses the register from which debug info addresses a stack object.
struct FrameModel {
    stack_size: i64,
    /// The size of the callee-save area, which llc also uses as the distance from the frame record to the CFA.
    callee_save_size: i64,
    is_realigned: bool,
    has_sve_area: bool,
    requires_frame_pointer: bool,
    prefers_frame_pointer: bool,
}

impl FrameModel {
    fn is_in_callee_save_area(&self, offset: i64) -> bool {
        offset >= -self.callee_save_size
    }

    fn uses_frame_pointer(&self, offset: i64) -> bool {
        let is_nearer =
            offset.saturating_add(self.stack_size) > offset.saturating_add(self.callee_save_size).saturating_neg();
        self.is_in_callee_save_area(offset)
            || (!self.is_realigned
                && (self.requires_frame_pointer || (!self.has_sve_area && (self.prefers_frame_pointer || is_nearer))))
    }
}

/// Only debug info reads the offsets of a finished frame. llc computes addresses from them without
/// `CalleeSaveBaseToFrameRecordOffset`, `CalleeSavedStackSize`, `LocalStackSize` and the size of the fixed objects, so
/// each offset is changed by the opposite of the resulting error.
fn correct_object_offsets(func: &mut Function<'_>, context: &Context<'_>) {
    let frame = func.frame();
    let iter_callee_saved_objects =
        || frame.stack_objects().filter(|object| object.saved_register != Reg::NONE && !is_scalable(object));
    let top_offset = iter_callee_saved_objects()
        .map(|object| object.offset.saturating_add_unsigned(object.size.unwrap_or(0)))
        .max()
        .unwrap_or(0);
    let extent = top_offset.abs_diff(iter_callee_saved_objects().map(|object| object.offset).min().unwrap_or(0));
    let callee_save_size =
        i64::from(u32::try_from(extent).unwrap_or(0)).cast_unsigned().next_multiple_of(STACK_ALIGNMENT).cast_signed();
    let frame_pointer = Reg::Physical(func.description().frame_pointer());
    let frame_record = iter_callee_saved_objects()
        .find(|object| object.saved_register == frame_pointer)
        .filter(|_| sets_up_frame_pointer(func, context));
    let correction = frame_record.map(|record| record.offset.saturating_add(callee_save_size).saturating_neg());
    let has_base_pointer = context.reserved_registers.contains(context.get_register("x19"));
    let model = FrameModel {
        stack_size: i64::try_from(frame.info.stack_size).unwrap_or(i64::MAX),
        callee_save_size,
        is_realigned: context.traits.realigns_stack(),
        has_sve_area: frame.stack.iter().any(is_scalable),
        requires_frame_pointer: context.traits.has_var_sized_objects && !has_base_pointer,
        prefers_frame_pointer: context.has_attribute("sanitize_hwaddress") || context.has_attribute("sanitize_memtag"),
    };
    if model.has_sve_area {
        correct_scalable_objects(func, correction.unwrap_or(-callee_save_size));
    }
    match correction {
        Some(0) => {}
        Some(correction) => correct_frame_pointer_offsets(func, &model, correction),
        None if func.frame().target_info.has_red_zone == Some(true) => {
            let objects = func.frame_mut().stack.iter_mut().filter(|object| object.saved_register == Reg::NONE);
            objects
                .for_each(|object| object.offset = object.offset.saturating_sub(model.stack_size - callee_save_size));
        }
        None => {}
    }
}

fn correct_frame_pointer_offsets(func: &mut Function<'_>, model: &FrameModel, correction: i64) {
    let frame = func.frame_mut();
    frame.fixed_stack.iter_mut().for_each(|object| object.offset = object.offset.saturating_add(correction));
    let mut next_id = StackObject::get_unused_id(&frame.fixed_stack);
    let mut replacements = FxHashMap::default();
    for (index, object) in frame.stack.iter_mut().enumerate() {
        if object.saved_register != Reg::NONE || is_scalable(object) || object.kind == StackObjectKind::VariableSized {
            continue;
        }
        let corrected_offset = object.offset.saturating_add(correction);
        let keeps_area = model.is_in_callee_save_area(corrected_offset) == model.is_in_callee_save_area(object.offset);
        if model.uses_frame_pointer(corrected_offset) && (keeps_area || !(model.has_sve_area || model.is_realigned)) {
            object.offset = corrected_offset;
        } else if model.uses_frame_pointer(object.offset) {
            // The correction would change the base register. A fixed object always uses the frame pointer.
            replacements.insert(StackSlot::Local(index as u32), StackSlot::Fixed(frame.fixed_stack.len() as u32));
            let variables = std::mem::take(&mut object.variables);
            let is_aliased = (object.kind == StackObjectKind::Default).then_some(true);
            let (name, offset) = (Text::EMPTY, corrected_offset);
            frame.fixed_stack.push(StackObject { id: next_id, name, offset, is_aliased, variables, ..object.clone() });
            next_id = next_id.wrapping_add(1);
        }
    }
    if !replacements.is_empty() {
        remap_stack_slots(func, |slot| replacements.get(&slot).copied().unwrap_or(slot));
    }
}

/// The offset of a scalable object is in scalable bytes, so its variables' expressions take the correction.
fn correct_scalable_objects(func: &mut Function<'_>, correction: i64) {
    for index in 0..func.frame().stack.len() {
        let object = &func.frame().stack[index];
        if correction == 0 || !is_scalable(object) || object.saved_register != Reg::NONE {
            continue;
        }
        // `livedebugvalues` would follow a value into a spill slot, and give it the uncorrected address.
        func.frame_mut().stack[index].kind = StackObjectKind::Default;
        if let [Metadata::Expression(expression)] = func.frame().stack[index].variables.expressions[..] {
            let corrected_expression = prepend_offset(func, expression, correction);
            func.frame_mut().stack[index].variables.expressions[0] = corrected_expression;
        }
    }
}
