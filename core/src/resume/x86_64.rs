//! The state of `X86MachineFunctionInfo`, and what x86-64's frame lowering derives from it.

use std::cmp::Ordering;

use cranelift_entity::SecondaryMap;
use mir_targets::{Opcode, OpcodeFlags, PhysReg};

use super::context::{
    Context, find_insts, get_cfi_directive, has_opcode, insert_before, prepend_offset, sets_up_frame_pointer,
};
use super::instructions::build_inline_asm;
use super::target::{StackObjectSorter, TargetRepairs};
use super::{LostState, reject_if_any};
use crate::ir::DebugLoc;
use crate::mir::{
    AddressBase, Block, Function, Inst, LiteralKind, Metadata, Operand, Position, Reg, RegFlags, RegOperand,
    RegisterEntry, StackSlot, VirtRegData,
};

/// The size of a return address or a pushed argument.
const SLOT_SIZE: i64 = 8;
/// A memory reference is a base, a scale, an index, a displacement and a segment.
const ADDRESS_OPERAND_COUNT: usize = 5;
/// The limit on inserted debug values, for each instruction of the function. It keeps the output linear in the input.
const MAX_DEBUG_VALUES_PER_INST: usize = 64;

pub(super) struct X86Repairs;

impl TargetRepairs for X86Repairs {
    fn repair_function(&self, func: &mut Function<'_>, context: &Context<'_>) -> Result<(), LostState> {
        check_state(func, context)?;
        if !context.has_frame_layout {
            request_pointer_spills(func, context);
            return replace_argument_pushes(func, context);
        }
        if may_use_red_zone(func, context) {
            expand_pushed_immediates(func, context);
        }
        if !has_frame_pointer_setup(func, context) {
            describe_variables_across_pushes(func);
            return Ok(());
        }
        // Of the reasons for a frame pointer that the text lacks, none matters once the prologue exists.
        if !context.reserved_registers.contains(func.description().frame_pointer()) {
            func.frame_mut().info.is_frame_address_taken = true;
        }
        if context.target.uses_windows_unwind_info() {
            correct_win64_offsets(func, context);
        }
        Ok(())
    }

    fn runs_before_register_rewriter(&self, name: &str) -> bool {
        name == "x86-tile-config"
    }

    fn get_stack_object_sorter(&self) -> Option<StackObjectSorter> {
        Some(order_stack_objects)
    }
}

fn has_frame_pointer_setup(func: &Function<'_>, context: &Context<'_>) -> bool {
    sets_up_frame_pointer(func, context) || has_opcode(func, &["SEH_SetFrame"])
}

fn check_state(func: &Function<'_>, context: &Context<'_>) -> Result<(), LostState> {
    let has_negative_immediate = |prefixes, index: usize| {
        let get_immediate = |inst| func.operands(inst).get(index)?.imm();
        find_insts(func, prefixes).into_iter().filter_map(get_immediate).any(|value| value < 0)
    };
    let frame = func.frame();
    let is_before_prologue = !context.has_frame_layout;
    let has_stack_variables = frame.slot_variables().any(|slot| !slot.is_empty());
    // The stack adjustment follows the callee.
    let moves_return_address = has_negative_immediate(&["TCRETURNdi", "TCRETURNri", "TCRETURN_"], 1)
        || has_negative_immediate(&["TCRETURNmi", "TCRETURN_WINmi"], ADDRESS_OPERAND_COUNT)
        || (context.guarantees_tail_calls()
            && has_stack_variables
            && frame.info.has_tail_call
            && has_frame_pointer_setup(func, context));
    let base_pointer = context.get_register("rbx");
    let rebases_arguments = !context.target.is_windows()
        && !context.target.is_darwin()
        && context.reserved_registers.contains(base_pointer)
        && func.all_insts().any(|inst| func[inst].is_inline_asm() && func.defines_register(inst, base_pointer));
    let takes_frame_address = context.target.is_windows() && frame.info.is_frame_address_taken;
    let is_outlining = context.options.get_switch("enable-machine-outliner") == Some(true);
    reject_if_any(&[
        (uses_thunks(func, context), "the thunks for its indirect branches"),
        (moves_return_address, "the return address delta of its tail calls"),
        (uses_undefined_global_base(func), "which register holds the address of its GOT"),
        (has_opcode(func, &["DYN_ALLOCA_"]), "the flag that requests expansion of its dynamic allocas"),
        (has_opcode(func, &["PREALLOCATED_"]), "the layout of its preallocated arguments"),
        (rebases_arguments && (is_before_prologue || has_stack_variables), "the base register of its stack arguments"),
        (is_before_prologue && context.has_attribute("split-stack"), "the argument size for its split stack"),
        (
            is_before_prologue && has_opcode(func, &["EH_SjLj_Setup"]),
            "the base pointer save slot of `__builtin_setjmp`",
        ),
        (
            is_before_prologue && has_opcode(func, &["RDFLAGS", "WRFLAGS"]),
            "the stack adjustment that is needed to copy the flags",
        ),
        (is_before_prologue && takes_frame_address, "the frame index of its frame address"),
        (is_outlining && may_use_red_zone(func, context), "its use of the red zone, which the outliner depends on"),
    ])
}

/// In the large code models, instruction selection uses a virtual register that a later pass defines.
fn uses_undefined_global_base(func: &Function<'_>) -> bool {
    let is_undefined = |operand: &RegOperand| matches!(operand.reg, Reg::Virtual(reg) if func[reg].def_count == 0);
    let mut non_debug_insts = func.all_insts().filter(|&inst| !func[inst].is_debug());
    func.frame().is_ssa == Some(true)
        && non_debug_insts.any(|inst| func.regs(inst).any(|used| used.reads() && is_undefined(used)))
}

fn uses_thunks(func: &Function<'_>, context: &Context<'_>) -> bool {
    let is_thunk = |name: &str| name.contains("__llvm_retpoline_") || name.contains("__llvm_lvi_thunk_");
    let references_thunk = |operand: &Operand| match *operand {
        Operand::Address(address) => {
            matches!(func[address].base, AddressBase::External(name) if is_thunk(func.text(name)))
        }
        _ => false,
    };
    is_thunk(func.name())
        || (has_opcode(func, &["INDIRECT_THUNK_"]) && !context.traits.features.contains("+retpoline-external-thunk"))
        || func.all_insts().any(|inst| func.operands(inst).iter().any(references_thunk))
}

/// llc saves the frame or base pointer around a call that clobbers it. Without `FPClobberedByCall` and
/// `BPClobberedByCall` it searches for such calls only in a function that has inline assembly.
fn request_pointer_spills(func: &mut Function<'_>, context: &Context<'_>) {
    let pointers = ["rbp", "rbx"].map(|name| context.get_register(name));
    let clobbers_pointer = |&inst: &Inst| {
        let mut masks = func.operands(inst).iter().filter_map(|operand| func.get_preserved_registers(operand));
        masks.any(|preserved| pointers.iter().any(|&pointer| !preserved.contains(pointer)))
    };
    if func.all_insts().any(|inst| clobbers_pointer(&inst))
        && let Some(entry) = func.entry_block()
    {
        let asm = build_inline_asm(func, context, "", &[]);
        func.move_inst(asm, Position::Start(entry));
    }
}

/// Without `HasPushSequences`, llc reserves the outgoing arguments in the frame and assumes that the stack pointer
/// is constant. Each push therefore becomes a store to that area.
fn replace_argument_pushes(func: &mut Function<'_>, context: &Context<'_>) -> Result<(), LostState> {
    const PUSHED_BYTES_OPERAND: usize = 2;
    // A function with variable-sized objects has no reserved call frame, regardless of `HasPushSequences`.
    if context.traits.has_var_sized_objects {
        return Ok(());
    }
    let mut next_register_number =
        func.virtual_regs.values().map(|data| data.number.saturating_add(1)).max().unwrap_or(0);
    for setup in find_insts(func, &["ADJCALLSTACKDOWN64"]) {
        let pushed_bytes = func.operands(setup).get(PUSHED_BYTES_OPERAND).and_then(Operand::imm).unwrap_or(0);
        if pushed_bytes == 0 {
            continue;
        }
        func.operands_mut(setup)[PUSHED_BYTES_OPERAND] = Operand::Imm(0);
        let sequence: Vec<_> =
            func.insts_after(setup).take_while(|&inst| !func.opcode_name(inst).starts_with("ADJCALLSTACK")).collect();
        let call_index = sequence.iter().rposition(|&inst| func[inst].has_property(OpcodeFlags::CALL));
        let (mut offset, mut scratch_registers) = (0, Vec::new());
        for &inst in sequence[..call_index.map_or(0, |index| index + 1)].iter().rev() {
            if let Some(preserved) =
                func.operands(inst).iter().find_map(|operand| func.get_preserved_registers(operand))
            {
                scratch_registers = ["r11", "r10", "rax"].map(|name| context.get_register(name)).into();
                scratch_registers.retain(|&reg| !preserved.contains(reg) && !context.reserved_registers.contains(reg));
            }
            let used_registers: Vec<_> = func
                .regs(inst)
                .filter(|operand| !func[inst].is_debug() && operand.reads())
                .filter_map(|operand| operand.reg.physical())
                .collect();
            if func.opcode_name(inst).starts_with("PUSH64") {
                let scratch = if func.frame().no_vregs == Some(true) || func.opcode_name(inst) != "PUSH64rmm" {
                    scratch_registers.first().copied().map(Reg::Physical)
                } else {
                    Some(add_virtual_register(func, &mut next_register_number))
                };
                replace_push(func, context, inst, offset, scratch);
                offset += SLOT_SIZE;
            } else if get_cfi_directive(func, inst).is_some_and(|directive| directive.starts_with("adjust_cfa_offset"))
            {
                func.erase_inst(inst);
            }
            scratch_registers.retain(|&scratch| {
                !used_registers.iter().any(|&reg| func.description().registers_overlap(reg, scratch))
            });
        }
        reject_if_any(&[(offset != pushed_bytes, "its use of argument push sequences")])?;
    }
    Ok(())
}

fn add_virtual_register(func: &mut Function<'_>, next_number: &mut u32) -> Reg {
    let class = func.add_text("gr64");
    let reg =
        func.virtual_regs.push(VirtRegData { number: *next_number, class, def_count: 1, ..VirtRegData::default() });
    *next_number = next_number.saturating_add(1);
    func.frame_mut().registers.push(RegisterEntry { reg: Some(reg), class, ..RegisterEntry::default() });
    Reg::Virtual(reg)
}

/// Stores the operand of `push` at `offset` from the stack pointer. A memory operand goes through `scratch`.
fn replace_push(func: &mut Function<'_>, context: &Context<'_>, push: Inst, offset: i64, scratch: Option<Reg>) {
    let stack_pointer = build_register(Reg::Physical(func.description().stack_pointer()), RegFlags::empty());
    let address = [stack_pointer, Operand::Imm(1), Operand::NO_REG, Operand::Imm(offset), Operand::NO_REG];
    let source: Vec<_> = func.operands(push).iter().copied().filter(|operand| !operand.is_implicit()).collect();
    let insert_inst = |func: &mut Function<'_>, name, operands: &[&[Operand]]| {
        insert_before(func, push, context.get_opcode(name), &operands.concat());
    };
    match (source.len(), scratch) {
        (ADDRESS_OPERAND_COUNT, Some(scratch)) => {
            insert_inst(func, "MOV64rm", &[&[build_register(scratch, RegFlags::DEF)], &source]);
            insert_inst(func, "MOV64mr", &[&address, &[build_register(scratch, RegFlags::KILLED)]]);
        }
        // A push computes its address before it moves the stack pointer, and a pop afterwards.
        (ADDRESS_OPERAND_COUNT, None) => {
            let has_frame_pointer = context.reserved_registers.contains(func.description().frame_pointer());
            for (name, operands, adjustment) in
                [("PUSH64rmm", &source[..], SLOT_SIZE), ("POP64rmm", &address, -SLOT_SIZE)]
            {
                insert_inst(func, name, &[operands]);
                if !has_frame_pointer {
                    let directive = func.add_text(&format!("adjust_cfa_offset {adjustment}"));
                    insert_inst(func, "CFI_INSTRUCTION", &[&[Operand::Literal(LiteralKind::Cfi, directive)]]);
                }
            }
        }
        _ if matches!(source[..], [Operand::Reg(_)]) => insert_inst(func, "MOV64mr", &[&address, &source]),
        _ => insert_inst(func, "MOV64mi32", &[&address, &source]),
    }
    func.erase_inst(push);
}

fn build_register(reg: Reg, flags: RegFlags) -> Operand {
    Operand::Reg(RegOperand { reg, ..RegOperand::new(PhysReg::NONE, flags) })
}

fn may_use_red_zone(func: &Function<'_>, context: &Context<'_>) -> bool {
    context.has_frame_layout
        && !func.frame().info.adjusts_stack
        && func.frame().stack_objects().any(|object| object.offset < 0)
        && !context.target.is_windows()
        && !context.has_attribute("noredzone")
}

/// Without `UsesRedZone`, llc expands these pseudos to a push and a pop, which overwrite the red zone.
fn expand_pushed_immediates(func: &mut Function<'_>, context: &Context<'_>) {
    for (pseudo, replacement) in [("MOV32ImmSExti8", "MOV32ri"), ("MOV64ImmSExti8", "MOV64ri")] {
        for inst in find_insts(func, &[pseudo]) {
            let operands = func.operands(inst).to_vec();
            let expanded_inst = insert_before(func, inst, context.get_opcode(replacement), &operands);
            func.set_debug_number(expanded_inst, func[inst].debug_number());
            func.erase_inst(inst);
        }
    }
}

/// On Windows the frame pointer's offset depends on `CalleeSavedFrameSize`, which is 0 after resuming.
fn correct_win64_offsets(func: &mut Function<'_>, context: &Context<'_>) {
    const MAX_FRAME_POINTER_OFFSET: u64 = 128;
    let get_frame_pointer_offset = |allocated: u64| allocated.min(MAX_FRAME_POINTER_OFFSET) & !15;
    let frame = func.frame_mut();
    let frame_size = frame.info.stack_size.saturating_sub(SLOT_SIZE as u64);
    let allocated_bytes = frame_size.saturating_sub(frame.info.codeview_callee_saved_bytes.into());
    let offset_correction = (get_frame_pointer_offset(frame_size) - get_frame_pointer_offset(allocated_bytes)) as i64;
    // A realigned frame addresses only its fixed objects from the frame pointer.
    let locals = if context.traits.realigns_stack() { &mut [] } else { &mut frame.stack[..] };
    frame
        .fixed_stack
        .iter_mut()
        .chain(locals)
        .for_each(|object| object.offset = object.offset.saturating_add(offset_correction));
}

/// Without `HasCFIAdjustCfa`, the frame base is the stack pointer, and is wrong while arguments are pushed. The
/// variables in stack slots become debug values, which are restated wherever the stack pointer moves.
fn describe_variables_across_pushes(func: &mut Function<'_>) {
    let is_adjustment = |inst| get_cfi_directive(func, inst).is_some_and(|text| text.starts_with("adjust_cfa_offset"));
    if func.frame().stack_objects().all(|object| object.variables.is_empty()) || !func.all_insts().any(is_adjustment) {
        return;
    }
    let positions = find_cfa_offsets(func);
    let frame = func.frame_mut();
    let mut variables = Vec::new();
    for object in frame.fixed_stack.iter_mut().chain(&mut frame.stack) {
        variables.extend(std::mem::take(&mut object.variables).split().map(|variable| (object.offset, variable)));
    }
    // A variable beyond `MAX_DEBUG_VALUES_PER_INST` gets no location, which is incomplete but never incorrect.
    variables.truncate(MAX_DEBUG_VALUES_PER_INST * func.all_insts().count() / positions.len().max(1));
    let stack_pointer = build_register(Reg::Physical(func.description().stack_pointer()), RegFlags::empty());
    for (object_offset, variable) in variables {
        let (Metadata::Expression(expression), location) = (variable.expressions[0], variable.locations[0]) else {
            continue;
        };
        let location = match location {
            Metadata::Node(node) => DebugLoc::Node(node),
            Metadata::Location(inline) => DebugLoc::Inline(inline),
            Metadata::Expression(_) => continue,
        };
        for &(position, cfa_offset) in &positions {
            let expression = prepend_offset(func, expression, cfa_offset.saturating_add(object_offset));
            let [variable, expression] = [variable.variables[0], expression].map(Operand::Metadata);
            let value =
                func.add_inst(Opcode::DBG_VALUE, &[stack_pointer, Operand::Imm(0), variable, expression], location);
            func.move_inst(value, position);
        }
    }
}

/// The distance from the stack pointer to the CFA, at each point inside the frame where a block starts or it changes.
fn find_cfa_offsets(func: &Function<'_>) -> Vec<(Position, i64)> {
    let frame_offset = i64::try_from(func.frame().info.stack_size).unwrap_or(i64::MAX).saturating_add(SLOT_SIZE);
    let (mut positions, mut is_visited) = (Vec::new(), SecondaryMap::<Block, bool>::new());
    let mut worklist: Vec<_> = func.entry_block().map(|entry| (entry, SLOT_SIZE)).into_iter().collect();
    while let Some((block, mut offset)) = worklist.pop() {
        if std::mem::replace(&mut is_visited[block], true) {
            continue;
        }
        positions.push((Position::Start(block), offset));
        for inst in func.insts(block) {
            let Some((name, operands)) = get_cfi_directive(func, inst).and_then(|text| text.split_once(' ')) else {
                continue;
            };
            offset = match (name, operands.rsplit(' ').next().and_then(|word| word.parse().ok())) {
                ("def_cfa" | "def_cfa_offset", Some(value)) => value,
                ("adjust_cfa_offset", Some(value)) => offset.saturating_add(value),
                _ => continue,
            };
            positions.extend(func.position_after(inst).map(|position| (position, offset)));
        }
        worklist.extend(func.successors(block).map(|successor| (successor, offset)));
    }
    positions.retain(|&(_, offset)| offset >= frame_offset);
    positions
}

/// The indices of the stack objects, with those that have most uses per byte nearest to the register that addresses
/// them, where displacements are shortest.
fn order_stack_objects(func: &Function<'_>, context: &Context<'_>) -> Vec<usize> {
    let stack = &func.frame().stack;
    let mut use_counts = vec![0_u128; stack.len()];
    for operand in func.all_insts().filter(|&inst| !func[inst].is_debug()).flat_map(|inst| func.operands(inst)) {
        if let Operand::Stack(StackSlot::Local(index)) = *operand {
            use_counts[index as usize] += 1;
        }
    }
    let get_size = |index: usize| u128::from(stack[index].size.unwrap_or(0).max(1));
    let compare_use_density = |&a: &usize, &b: &usize| -> Ordering {
        (use_counts[a] * get_size(b), stack[a].alignment).cmp(&(use_counts[b] * get_size(a), stack[b].alignment))
    };
    let mut order: Vec<_> = (0..stack.len()).collect();
    order.sort_by(compare_use_density);
    if context.reserved_registers.contains(func.description().frame_pointer()) && !context.traits.realigns_stack() {
        order.reverse();
    }
    order
}
