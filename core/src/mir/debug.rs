//! Debug instructions. Only a [`DebugValue`] can be made undefined, so a label or a `DBG_PHI` never is.

use std::ops::Range;

use mir_targets::Opcode;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Function, Inst, InstData, Metadata, Operand, Reg};
use crate::ir::{DebugLoc, IrModule, MetadataId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugKind {
    Value,
    ValueList,
    InstrRef,
    Phi,
    Label,
}

impl InstData {
    #[inline]
    pub fn debug_kind(&self) -> Option<DebugKind> {
        match self.opcode {
            Opcode::DBG_VALUE => Some(DebugKind::Value),
            Opcode::DBG_VALUE_LIST => Some(DebugKind::ValueList),
            Opcode::DBG_INSTR_REF => Some(DebugKind::InstrRef),
            Opcode::DBG_PHI => Some(DebugKind::Phi),
            Opcode::DBG_LABEL => Some(DebugKind::Label),
            _ => None,
        }
    }
}

/// An instruction that assigns a value to a source variable: `DBG_VALUE`, `DBG_VALUE_LIST` or `DBG_INSTR_REF`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugValue(Inst);

/// The fragment of a source variable that a debug value describes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DebugVariable {
    pub node: MetadataId,
    /// Distinguishes the inlined instances of a variable. `None` matches any instance.
    pub inlined_at: Option<DebugLoc>,
    pub bits: Range<u64>,
}

impl DebugVariable {
    pub(crate) fn covers(&self, other: &Self) -> bool {
        (self.node, self.inlined_at) == (other.node, other.inlined_at)
            && self.inlined_at.is_some()
            && self.bits.start <= other.bits.start
            && other.bits.end <= self.bits.end
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.node == other.node
            && (self.inlined_at == other.inlined_at || self.inlined_at.is_none() || other.inlined_at.is_none())
            && self.bits.start < other.bits.end
            && other.bits.start < self.bits.end
    }
}

/// A set of variable fragments.
#[derive(Debug, Default)]
pub(crate) struct DebugVariableSet(FxHashMap<MetadataId, SmallVec<DebugVariable, 1>>);

impl DebugVariableSet {
    /// Returns false if the set already covers `variable`.
    pub(crate) fn insert(&mut self, variable: DebugVariable) -> bool {
        let is_new = !self.covers(&variable);
        let parts = self.0.entry(variable.node).or_default();
        if !parts.contains(&variable) {
            parts.push(variable);
        }
        is_new
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn overlaps(&self, variable: &DebugVariable) -> bool {
        self.0.get(&variable.node).is_some_and(|parts| parts.iter().any(|part| part.overlaps(variable)))
    }

    /// Whether a single fragment in the set is known to contain all of `variable`.
    pub(crate) fn covers(&self, variable: &DebugVariable) -> bool {
        self.0.get(&variable.node).is_some_and(|parts| parts.iter().any(|part| part.covers(variable)))
    }
}

impl Function<'_> {
    /// The number by which a `dbg-instr-ref` refers to `inst`: its `debug-instr-number`, or that of a `DBG_PHI`.
    pub(crate) fn get_value_number(&self, inst: Inst) -> Option<u32> {
        match self[inst].debug_kind() {
            Some(DebugKind::Phi) => u32::try_from(self.operands(inst).get(1)?.imm()?).ok(),
            _ => self[inst].debug_number(),
        }
    }

    /// Whether `inst` is a debug instruction with no variable or label, such as a bare `DBG_VALUE` in a hand-written
    /// test.
    pub(crate) fn is_placeholder(&self, inst: Inst) -> bool {
        self[inst].debug_kind().is_some_and(|kind| kind != DebugKind::Phi)
            && !self.operands(inst).iter().any(|operand| matches!(operand, Operand::Metadata(_)))
    }

    /// The consecutive debug instructions that immediately precede `inst`, in layout order.
    pub(crate) fn get_preceding_debug_insts(&self, inst: Inst) -> SmallVec<Inst, 8> {
        let mut insts: SmallVec<_, _> = self.insts_before(inst).take_while(|&inst| self[inst].is_debug()).collect();
        insts.reverse();
        insts
    }
}

impl DebugValue {
    pub fn from_inst(func: &Function<'_>, inst: Inst) -> Option<Self> {
        match func[inst].debug_kind()? {
            DebugKind::Value | DebugKind::ValueList | DebugKind::InstrRef => {
                (!func.is_placeholder(inst)).then_some(Self(inst))
            }
            DebugKind::Phi | DebugKind::Label => None,
        }
    }

    pub fn inst(self) -> Inst {
        self.0
    }

    /// The operand index of the variable, and the index range of the debug operands. The expression follows the
    /// variable.
    fn get_operand_layout(self, func: &Function<'_>) -> (usize, Range<usize>) {
        if func[self.0].opcode == Opcode::DBG_VALUE { (2, 0..1) } else { (0, 2..func.operands(self.0).len()) }
    }

    /// The registers, constants, slots or instruction references that the value is computed from.
    pub fn debug_operands<'f>(self, func: &'f Function<'_>) -> &'f [Operand] {
        &func.operands(self.0)[self.get_operand_layout(func).1]
    }

    pub fn variable_node(self, func: &Function<'_>) -> MetadataId {
        match func.operands(self.0)[self.get_operand_layout(func).0] {
            Operand::Metadata(Metadata::Node(node)) => node,
            _ => unreachable!("the reader checks the operands of debug values"),
        }
    }

    pub fn expression<'f>(self, func: &'f Function<'_>, ir: &'f IrModule<'_>) -> &'f str {
        match func.operands(self.0)[self.get_operand_layout(func).0 + 1] {
            Operand::Metadata(Metadata::Expression(text)) => func.text(text),
            Operand::Metadata(Metadata::Node(node)) => ir.get_metadata_text(node).unwrap_or_default(),
            _ => "",
        }
    }

    pub(crate) fn variable(self, func: &Function<'_>, ir: &IrModule<'_>) -> DebugVariable {
        let call_site =
            ir.resolve_location(func.locations(), func[self.0].location).map(|location| location.inlined_at);
        DebugVariable {
            node: self.variable_node(func),
            // Two inline spellings of one site have different indices, so neither identifies it.
            inlined_at: call_site.filter(|call_site| !matches!(call_site, DebugLoc::Inline(_))),
            bits: parse_fragment(self.expression(func, ir)).unwrap_or(0..u64::MAX),
        }
    }

    /// Whether both instructions describe the same value, after `remap` has mapped each instruction number and operand
    /// index.
    pub(crate) fn is_equivalent_to(
        self,
        func: &Function<'_>,
        other: Self,
        remap: impl Fn((u32, u32)) -> (u32, u32),
    ) -> bool {
        let remap = |operand: &Operand| match *operand {
            Operand::InstrRef { number, operand } => {
                let (number, operand) = remap((number, operand));
                Operand::InstrRef { number, operand }
            }
            other => other,
        };
        let (first, second) = (func.operands(self.0), func.operands(other.0));
        func[self.0].opcode == func[other.0].opcode
            && first.len() == second.len()
            && first.iter().zip(second).all(|(first, second)| func.is_identical_operand(&remap(first), &remap(second)))
    }

    pub fn is_undefined(self, func: &Function<'_>) -> bool {
        self.debug_operands(func)
            .iter()
            .any(|source| matches!(source, Operand::Reg(operand) if operand.reg == Reg::NONE))
    }

    /// The registers whose present contents the value depends on. An entry value depends on none.
    pub(crate) fn registers(self, func: &Function<'_>, ir: &IrModule<'_>) -> impl Iterator<Item = Reg> {
        let sources = if self.is_entry_value(func, ir) { &[] } else { self.debug_operands(func) };
        sources.iter().filter_map(Operand::reg).map(|operand| operand.reg)
    }

    /// Whether the value may be read from memory.
    pub(crate) fn reads_memory(self, func: &Function<'_>, ir: &IrModule<'_>) -> bool {
        let is_indirect = func[self.0].opcode == Opcode::DBG_VALUE && func.operands(self.0)[1].imm().is_some();
        let expression = self.expression(func, ir);
        let computes_address = !expression.contains("DW_OP_stack_value")
            && ["DW_OP_plus", "DW_OP_minus", "DW_OP_const"].iter().any(|op| expression.contains(op));
        is_indirect || computes_address || expression.contains("deref")
    }

    fn is_entry_value(self, func: &Function<'_>, ir: &IrModule<'_>) -> bool {
        self.expression(func, ir).contains("DW_OP_LLVM_entry_value")
    }

    /// Creates an unlinked debug value that marks the same variable as undef.
    pub fn create_undef_copy(self, func: &mut Function<'_>, ir: &IrModule<'_>) -> Inst {
        let (variable_index, source_range) = self.get_operand_layout(func);
        if func[self.0].opcode != Opcode::DBG_INSTR_REF && !self.is_entry_value(func, ir) {
            let copy = func.copy_inst(self.0);
            func.operands_mut(copy)[source_range].fill(Operand::NO_REG);
            return copy;
        }
        // These expressions are valid only with the operands that they had, so just the fragment is kept.
        let expression = match parse_fragment(self.expression(func, ir)) {
            Some(bits) => format!("!DIExpression({FRAGMENT_OPERATOR}, {}, {})", bits.start, bits.end - bits.start),
            None => "!DIExpression()".to_owned(),
        };
        let expression = Operand::Metadata(Metadata::Expression(func.add_text(&expression)));
        let operands = [Operand::NO_REG, Operand::NO_REG, func.operands(self.0)[variable_index], expression];
        func.add_inst(Opcode::DBG_VALUE, &operands, func[self.0].location)
    }
}

const FRAGMENT_OPERATOR: &str = "DW_OP_LLVM_fragment";

fn parse_fragment(expression: &str) -> Option<Range<u64>> {
    let mut numbers = expression.split_once(FRAGMENT_OPERATOR)?.1.split([',', ')']).skip(1);
    let mut parse_number = || numbers.next()?.trim().parse::<u64>().ok();
    let (offset, size) = (parse_number()?, parse_number()?);
    Some(offset..offset.saturating_add(size))
}
