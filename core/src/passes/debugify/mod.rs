//! `debugify`: a line for each machine instruction, and a debug value for each register that it defines.
//!
//! As in llc, a function's machine lines start at its first IR line. An instruction uses the variable of the IR
//! instruction on its line, or else the function's first variable.

use mir_targets::{Opcode, PhysReg};

use super::{ModulePass, ModuleView, PassOptions, Stats};
use crate::Result;
use crate::ir::{DebugLoc, Debugifier, Location, MetadataId, SyntheticFunction, SyntheticRecord};
use crate::mir::{Block, Function, Inst, Metadata, Operand, Position, RegFlags, RegOperand};

pub(super) struct Debugify;

impl ModulePass for Debugify {
    fn run(&self, module: &mut ModuleView<'_, '_>, options: &PassOptions) -> Result<Stats> {
        let data_layout = module.require_target("debugify")?.target.data_layout();
        // The new nodes are numbered after those that machine functions define.
        let machine_nodes = module.functions.get_loaded().0.iter().flat_map(|func| &func.frame().machine_metadata);
        let first_number = machine_nodes.map(|node| node.id.as_u32() + 1).max().unwrap_or(0);
        let debugifier =
            Debugifier::run(module.ir, module.file_name, data_layout, options.debugify_variables, first_number)?;
        let debugify = |func: &mut Function<'_>| {
            let (ir_index, synthetic) = debugifier.find_function(func.name())?;
            Some((ir_index, debugify_function(func, synthetic)))
        };
        let mut results = Vec::from_iter(module.functions.map(module.ir, debugify)?.into_iter().flatten());
        results.sort_by_key(|(ir_index, _)| *ir_index);
        let (records, stats): (Vec<_>, Vec<_>) = results.into_iter().map(|(_, result)| result).unzip();
        *module.ir = debugifier.finish(&records)?;
        Ok(stats.into_iter().sum())
    }

    fn is_streamable(&self) -> bool {
        true
    }
}

fn debugify_function(func: &mut Function<'_>, synthetic: &SyntheticFunction) -> (SyntheticRecord, Stats) {
    let expression = Operand::Metadata(Metadata::Expression(func.add_text("!DIExpression()")));
    let first_variable = synthetic.variables.iter().flatten().next().copied();
    let insts: Vec<_> =
        func.blocks().flat_map(|block| func.insts(block)).filter(|&inst| !is_cfi_escape(func, inst)).collect();
    if first_variable.is_some() {
        // Real code defines about 1.2 registers for each instruction.
        func.reserve(insts.len() + insts.len() / 3);
    }
    func.locations_mut().reserve(insts.len().saturating_sub(synthetic.variables.len()));
    let mut variables: Vec<MetadataId> = Vec::new();
    let (mut next_constant, mut added_count) = (0, 0);
    let mut values = Vec::new();
    let mut after_phis = None;
    for (offset, &inst) in (0..).zip(&insts) {
        let location = get_line_location(func, synthetic, offset);
        func.set_location(inst, location);
        let own_variable = synthetic.variables.get(offset as usize).copied().flatten();
        let Some(variable) = own_variable.or(first_variable) else { continue };
        let Some((block, position_after_inst)) =
            func.parent(inst).zip(func.position_after(inst)).filter(|_| needs_debug_values(func, inst))
        else {
            continue;
        };
        if own_variable.is_some() || variables.first() != Some(&variable) {
            // The first variable has the lowest number, so the list stays sorted without a search.
            variables.insert(if own_variable.is_some() { variables.len() } else { 0 }, variable);
        }
        let position = if is_phi(func, inst) {
            after_phis = after_phis.filter(|&(cached_block, _)| cached_block == block);
            after_phis.get_or_insert_with(|| (block, find_position_after_phis(func, block))).1
        } else {
            position_after_inst
        };
        values.clear();
        values.extend(iter_defined_registers(func, inst));
        if values.is_empty() {
            values.push(Operand::Imm(next_constant));
            next_constant += 1;
        }
        for &value in &values {
            let operands = [value, Operand::NO_REG, Operand::Metadata(Metadata::Node(variable)), expression];
            let debug_value = func.add_inst(Opcode::DBG_VALUE, &operands, location);
            func.move_inst(debug_value, position);
            added_count += 1;
        }
    }
    variables.dedup();
    let lines = synthetic.first_line..synthetic.first_line + insts.len() as u32;
    let record = SyntheticRecord { function: func.name().to_owned(), lines, variables };
    (record, Stats { functions: 1, debug_instructions_added: added_count, ..Stats::default() })
}

fn get_line_location(func: &mut Function<'_>, synthetic: &SyntheticFunction, offset: u32) -> DebugLoc {
    synthetic.get_location(offset).map(DebugLoc::Node).unwrap_or_else(|| {
        let base_location = Location::line_zero(synthetic.subprogram, DebugLoc::None);
        DebugLoc::Inline(func.locations_mut().push(Location {
            line: synthetic.first_line + offset,
            column: 1,
            ..base_location
        }))
    })
}

fn iter_defined_registers(func: &Function<'_>, inst: Inst) -> impl Iterator<Item = Operand> {
    let to_full_register =
        |def: &RegOperand| RegOperand { reg: def.reg, ..RegOperand::new(PhysReg::NONE, RegFlags::empty()) };
    func.regs(inst).filter(|operand| operand.is_def()).map(to_full_register).map(Operand::Reg)
}

fn needs_debug_values(func: &Function<'_>, inst: Inst) -> bool {
    !func[inst].is_terminator() && !func[inst].is_debug()
}

/// llc parses whatever follows `escape 0x16,` as another byte, so it could not read a location there.
#[inline]
fn is_cfi_escape(func: &Function<'_>, inst: Inst) -> bool {
    func[inst].opcode() == Opcode::CFI_INSTRUCTION
        && matches!(func.operands(inst), [Operand::Literal(_, text)] if func.text(*text).starts_with("escape"))
}

fn is_phi(func: &Function<'_>, inst: Inst) -> bool {
    matches!(func[inst].opcode(), Opcode::PHI | Opcode::G_PHI)
}

fn find_position_after_phis(func: &Function<'_>, block: Block) -> Position {
    func.insts(block).find(|&inst| !is_phi(func, inst)).map_or(Position::End(block), Position::Before)
}
