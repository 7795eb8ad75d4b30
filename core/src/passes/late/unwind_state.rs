//! The DWARF unwind state at each instruction. CFI directives apply in layout order, whatever the control flow is.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use mir_targets::{Opcode, OpcodeFlags};
use rustc_hash::FxHashMap;

use crate::mir::{Block, Function, Inst, Operand};

/// One row of the unwind table, with registers and rules in directive syntax.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Row {
    cfa_base: String,
    cfa_offset: i64,
    register_rules: BTreeMap<String, String>,
    is_return_address_signed: bool,
}

/// Identifies a [`Row`]. Equal rows have equal indices.
type RowIndex = usize;

#[derive(Clone, Debug, Default)]
pub(super) struct UnwindStates {
    indices: FxHashMap<Row, RowIndex>,
    /// Only for instructions that emit code.
    inst_rows: SecondaryMap<Inst, Option<RowIndex>>,
    /// The row of each block's first instruction that emits code.
    block_rows: SecondaryMap<Block, Option<RowIndex>>,
}

impl UnwindStates {
    pub(super) fn new(func: &Function<'_>) -> Self {
        Self::with_indices(func, FxHashMap::default())
    }

    fn with_indices(func: &Function<'_>, indices: FxHashMap<Row, RowIndex>) -> Self {
        let mut states = Self { indices, ..Self::default() };
        let (base, cfa_offset) = func.description().instr_info().get_initial_cfa();
        let (mut row, mut saved_rows) = (Row { cfa_base: base.into(), cfa_offset, ..Row::default() }, Vec::new());
        let mut current_row_index = None;
        for block in func.blocks() {
            for inst in func.insts(block).flat_map(|inst| func.iter_bundle(inst)) {
                if let (Opcode::CFI_INSTRUCTION, &[Operand::Literal(_, directive)]) =
                    (func[inst].opcode(), func.operands(inst))
                {
                    row.apply(func.text(directive), &mut saved_rows);
                    current_row_index = None;
                } else if !func[inst].has_property(OpcodeFlags::META) {
                    let next_index = states.indices.len();
                    let index = *current_row_index
                        .get_or_insert_with(|| *states.indices.entry(row.clone()).or_insert(next_index));
                    states.inst_rows[inst] = Some(index);
                    states.block_rows[block].get_or_insert(index);
                }
            }
        }
        states
    }

    /// Whether each instruction has the same row in `result`, a transformed copy of the function, as the instructions
    /// that it replaces had.
    pub(super) fn are_preserved_in(&self, result: &Function<'_>) -> bool {
        let result_states = Self::with_indices(result, self.indices.clone());
        let are_rows_compatible = |a: Option<RowIndex>, b: Option<RowIndex>| a.is_none() || b.is_none() || a == b;
        let keeps_row = |inst: Inst| are_rows_compatible(self.inst_rows[inst], result_states.inst_rows[inst]);
        // A new branch must have the row of the code that it leads to.
        let has_target_row = |inst: Inst| {
            self.inst_rows[inst].is_some()
                || result
                    .referenced_blocks(inst)
                    .all(|target| are_rows_compatible(result_states.inst_rows[inst], result_states.block_rows[target]))
        };
        result.all_insts().all(|inst| keeps_row(inst) && has_target_row(inst))
            && result
                .merged_insts()
                .all(|(kept, erased)| are_rows_compatible(self.inst_rows[kept], self.inst_rows[erased]))
    }
}

impl Row {
    fn apply(&mut self, directive: &str, saved_rows: &mut Vec<Self>) {
        let (name, operands) = directive.split_once(' ').unwrap_or((directive, ""));
        // A label does not affect the row.
        let operands = operands.rsplit_once('>').map_or(operands, |(_, rest)| rest).trim();
        let (first_operand, second_operand) = operands.split_once(", ").unwrap_or((operands, ""));
        let parse_offset = |text: &str| text.parse::<i64>().unwrap_or_default();
        match name {
            "def_cfa" => (self.cfa_base, self.cfa_offset) = (first_operand.into(), parse_offset(second_operand)),
            "def_cfa_register" => self.cfa_base = first_operand.into(),
            "def_cfa_offset" => self.cfa_offset = parse_offset(first_operand),
            "adjust_cfa_offset" => self.cfa_offset = self.cfa_offset.wrapping_add(parse_offset(first_operand)),
            "remember_state" => saved_rows.push(self.clone()),
            "restore_state" => *self = saved_rows.pop().unwrap_or_default(),
            "restore" | "same_value" => drop(self.register_rules.remove(first_operand)),
            "negate_ra_sign_state" | "negate_ra_sign_state_with_pc" => self.is_return_address_signed ^= true,
            // DW_CFA_def_cfa_expression.
            "escape" if first_operand == "0x0f" => (self.cfa_base, self.cfa_offset) = (operands.into(), 0),
            // DW_CFA_expression, whose second byte is the register.
            "escape" if first_operand == "0x10" => {
                drop(self.register_rules.insert(second_operand.chars().take(4).collect(), operands.into()))
            }
            "rel_offset" => drop(
                self.register_rules.insert(first_operand.into(), format!("{second_operand} from {}", self.cfa_offset)),
            ),
            _ => drop(self.register_rules.insert(first_operand.into(), format!("{name} {second_operand}"))),
        }
    }
}
