//! Target-independent repairs of instructions and blocks.

use mir_targets::{Opcode, OpcodeFlags};

use super::context::{Context, get_cfi_directive};
use super::{LostState, reject_if_any};
use crate::ir::{DebugLoc, quote};
use crate::mir::{Address, AddressBase, Block, Function, Inst, InstFlags, Operand, Text};

/// The bit of an inline assembly's second operand that marks it as having side effects.
const ASM_HAS_SIDE_EFFECTS: i64 = 1;
/// The flag word of an inline assembly operand group that holds one immediate or label.
const ASM_IMMEDIATE_GROUP: i64 = 13;

pub(super) fn repair_instructions(func: &mut Function<'_>, context: &Context<'_>) -> Result<(), LostState> {
    for (index, inst) in func.all_insts().collect::<Vec<_>>().into_iter().enumerate() {
        check_symbols_and_cfi(func, inst)?;
        // llc cannot parse `mmra`. Without it an access is ordered more strictly, never less.
        if func.attributes(inst).is_some_and(|attributes| attributes.mmra.is_some()) {
            func.attributes_mut(inst).mmra = None;
        }
        // llc cannot parse `nomerge` either, but it never merges instructions that have different symbols.
        if func[inst].flags().contains(InstFlags::NO_MERGE) {
            func.set_flags(inst, func[inst].flags() - InstFlags::NO_MERGE);
            let label = func.add_text(&context.format_label("nomerge", index));
            func.attributes_mut(inst).pre_symbol.get_or_insert(label);
        }
    }
    reserve_instruction_numbers(func);
    label_asm_goto_targets(func, context);
    Ok(())
}

fn check_symbols_and_cfi(func: &Function<'_>, inst: Inst) -> Result<(), LostState> {
    let symbols = func.attributes(inst).map_or([None; 2], |attributes| [attributes.pre_symbol, attributes.post_symbol]);
    let has_symbol = |predicate: fn(&str) -> bool| symbols.iter().flatten().any(|&name| predicate(func.text(name)));
    let directive = get_cfi_directive(func, inst).unwrap_or_default();
    let offset = directive.rsplit(' ').next().and_then(|word| word.parse::<i64>().ok());
    reject_if_any(&[
        (has_symbol(str::is_empty), "the identity of its temporary labels, which `llc -save-temp-labels` names"),
        (has_symbol(|name| name.contains("$cfgsj_")), "its Control Flow Guard longjmp targets"),
        (directive.starts_with("<unserializable"), "one of its CFI directives"),
        (offset.is_some_and(|offset| i32::try_from(offset).is_err()), "a CFI offset in a form that llc can read"),
    ])
}

/// llc allocates numbers above the highest `debug-instr-number`, but a `DBG_PHI`, a substitution or a reference may
/// use a higher number. Reusing it would give a variable a wrong value, so an instruction must have the maximum.
fn reserve_instruction_numbers(func: &mut Function<'_>) {
    let substituted_numbers = func.frame().substitutions.iter().flat_map(|entry| [entry.from_number, entry.to_number]);
    let referenced_numbers = func.all_insts().filter(|&inst| func[inst].is_debug()).flat_map(|inst| {
        let is_phi = func[inst].opcode() == Opcode::DBG_PHI;
        func.operands(inst).iter().enumerate().filter_map(move |(index, operand)| match *operand {
            Operand::InstrRef { number, .. } => Some(number),
            Operand::Imm(number) if is_phi && index == 1 => u32::try_from(number).ok(),
            _ => None,
        })
    });
    let max_number = substituted_numbers.chain(referenced_numbers).max().unwrap_or(0);
    let iter_top_level_insts = || func.blocks().flat_map(|block| func.non_debug_insts(block));
    if iter_top_level_insts().filter_map(|inst| func[inst].debug_number()).max().unwrap_or(0) < max_number {
        // llc's verifier rejects a number on an instruction that emits no code.
        let unnumbered_inst = iter_top_level_insts()
            .find(|&inst| func[inst].debug_number().is_none() && !func[inst].has_property(OpcodeFlags::META));
        unnumbered_inst.into_iter().for_each(|inst| func.set_debug_number(inst, Some(max_number.saturating_add(1))));
    }
}

/// The text lacks `LabelMustBeEmitted`, without which an `asm goto` target may get no label or a nameless one.
fn label_asm_goto_targets(func: &mut Function<'_>, context: &Context<'_>) {
    for inst in func.all_insts().filter(|&inst| func[inst].opcode() == Opcode::INLINEASM_BR).collect::<Vec<_>>() {
        for index in 0..func.operands(inst).len() {
            if let Some(block) = func.operands(inst)[index].block() {
                func.operands_mut(inst)[index] = take_block_address(func, context, block);
            }
        }
    }
}

/// A `blockaddress` operand for `block`. llc gives such a block a named label, and neither removes nor duplicates it.
fn take_block_address(func: &mut Function<'_>, context: &Context<'_>, block: Block) -> Operand {
    let Some(header) = context.header else { return Operand::Block(block) };
    if func[block].ir_address_taken.is_empty() {
        let name = format!("mirctl.label.{}", func[block].number);
        context.ir_edits.borrow_mut().push(header.plan_unreachable_block(&name));
        func.block_mut(block).ir_address_taken = func.add_text(&format!("%ir-block.{name}"));
    }
    let text = format!("blockaddress({}, {})", header.get_spelling(), func.text(func[block].ir_address_taken));
    let base = AddressBase::IrBlock(func.add_text(&text));
    Operand::Address(func.add_address(Address { base, offset: 0, target_flags: Text::EMPTY }))
}

/// Creates an unlinked `INLINEASM` whose operands `$0`, `$1`... are the labels of `blocks`.
pub(super) fn build_inline_asm(
    func: &mut Function<'_>,
    context: &Context<'_>,
    assembly: &str,
    blocks: &[Block],
) -> Inst {
    let base = AddressBase::External(func.add_text(&format!("&{}", quote(assembly.as_bytes()))));
    let text = func.add_address(Address { base, offset: 0, target_flags: Text::EMPTY });
    let mut operands = vec![Operand::Address(text), Operand::Imm(ASM_HAS_SIDE_EFFECTS)];
    for &block in blocks {
        operands.extend([Operand::Imm(ASM_IMMEDIATE_GROUP), take_block_address(func, context, block)]);
    }
    func.add_inst(Opcode::INLINEASM, &operands, DebugLoc::None)
}
