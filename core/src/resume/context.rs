//! The per-function context of the repairs, and the queries that they share.

use std::cell::RefCell;

use mir_targets::{FunctionTraits, Opcode, OpcodeFlags, PhysReg, RegSet, Target};

use super::ResumeOptions;
use crate::analysis::get_function_traits;
use crate::ir::{IrEdit, IrFunction, IrModule};
use crate::mir::{Function, Inst, InstFlags, LiteralKind, Metadata, Operand, Pointer, Position, StackSlot, Text};

pub(super) struct Context<'c> {
    pub header: Option<IrFunction<'c>>,
    pub target: &'c Target<'c>,
    pub options: &'c ResumeOptions<'c>,
    pub traits: FunctionTraits<'c>,
    pub reserved_registers: RegSet,
    /// Whether `prologepilog` has run.
    pub has_frame_layout: bool,
    /// The changes to the IR that the repairs of this function rely on.
    pub ir_edits: RefCell<Vec<IrEdit>>,
    function_index: usize,
}

impl<'c> Context<'c> {
    pub(super) fn new(
        ir: &'c IrModule<'c>,
        target: &'c Target<'c>,
        options: &'c ResumeOptions<'c>,
        func: &Function<'_>,
        function_index: usize,
    ) -> Self {
        let traits = get_function_traits(func, ir);
        Self {
            header: ir.find_function(func.name()),
            target,
            options,
            traits,
            reserved_registers: target.get_reserved_registers(&traits),
            has_frame_layout: func.frame().is_laid_out(),
            ir_edits: RefCell::default(),
            function_index,
        }
    }

    pub(super) fn get_convention(&self) -> &str {
        self.traits.calling_convention
    }

    /// Whether the calling convention guarantees tail calls, which makes a callee pop its arguments.
    pub(super) fn guarantees_tail_calls(&self) -> bool {
        matches!(self.get_convention(), "tailcc" | "swifttailcc")
            || (self.get_convention() == "fastcc" && self.options.get_switch("tailcallopt") == Some(true))
    }

    pub(super) fn has_attribute(&self, name: &str) -> bool {
        self.header.is_some_and(|header| header.has_attribute(name))
    }

    pub(super) fn has_in_signature(&self, text: &str) -> bool {
        self.header.is_some_and(|header| header.signature().iter().any(|part| part.contains(text)))
    }

    /// An assembler-local label that is unique in the module for each `kind` and `number`.
    pub(super) fn format_label(&self, kind: &str, number: usize) -> String {
        let prefix = if self.target.is_darwin() { "L" } else { ".L" };
        format!("{prefix}mirctl_{kind}{}_{number}", self.function_index)
    }

    pub(super) fn get_opcode(&self, name: &str) -> Opcode {
        self.target.description().find_opcode(name.as_bytes()).expect("the target description defines the opcode")
    }

    pub(super) fn get_register(&self, name: &str) -> PhysReg {
        self.target.description().find_register(name.as_bytes()).expect("the target description defines the register")
    }
}

/// The instructions whose opcode starts with one of `prefixes`.
pub(super) fn find_insts(func: &Function<'_>, prefixes: &[&str]) -> Vec<Inst> {
    let has_prefix = |&inst: &Inst| prefixes.iter().any(|prefix| func.opcode_name(inst).starts_with(prefix));
    func.all_insts().filter(has_prefix).collect()
}

pub(super) fn has_opcode(func: &Function<'_>, prefixes: &[&str]) -> bool {
    !find_insts(func, prefixes).is_empty()
}

/// The text of a `CFI_INSTRUCTION`, such as `def_cfa_offset 16`.
pub(super) fn get_cfi_directive<'f>(func: &'f Function<'_>, inst: Inst) -> Option<&'f str> {
    match *func.operands(inst) {
        [Operand::Literal(LiteralKind::Cfi, text)] => Some(func.text(text)),
        _ => None,
    }
}

pub(super) fn sets_up_frame_pointer(func: &Function<'_>, context: &Context<'_>) -> bool {
    let frame_pointer = func.description().frame_pointer();
    let is_reserved = context.reserved_registers.contains(frame_pointer);
    // On Windows the instruction may lack the `frame-setup` flag.
    let is_setup = |inst: Inst| {
        (is_reserved || func[inst].flags().contains(InstFlags::FRAME_SETUP))
            && !func[inst].has_property(OpcodeFlags::MAY_LOAD)
            && func.defines_register(inst, frame_pointer)
    };
    func.all_insts().any(is_setup)
}

/// Inserts a new instruction before `anchor`, with the same debug location.
pub(super) fn insert_before(func: &mut Function<'_>, anchor: Inst, opcode: Opcode, operands: &[Operand]) -> Inst {
    let inst = func.build_inst(opcode, operands, func[anchor].location());
    func.move_inst(inst, Position::Before(anchor));
    inst
}

/// Replaces the stack slot of every operand and memory operand with its image under `map`.
pub(super) fn remap_stack_slots(func: &mut Function<'_>, map: impl Fn(StackSlot) -> StackSlot) {
    for inst in func.all_insts().collect::<Vec<_>>() {
        for index in 0..func.operands(inst).len() {
            if let Operand::Stack(slot) = func.operands(inst)[index] {
                func.operands_mut(inst)[index] = Operand::Stack(map(slot));
            }
        }
        if func.memory_operands(inst).iter().any(|access| matches!(access.pointer, Pointer::Slot(_))) {
            let mut accesses = func.memory_operands(inst).to_vec();
            for access in &mut accesses {
                if let Pointer::Slot(slot) = &mut access.pointer {
                    *slot = map(*slot);
                }
            }
            func.set_memory_operands(inst, &accesses);
        }
    }
}

/// A `!DIExpression` that adds `offset` to an address and then evaluates `expression`.
pub(super) fn prepend_offset(func: &mut Function<'_>, expression: Text, offset: i64) -> Metadata {
    let addition = match u64::try_from(offset) {
        Ok(offset) => format!("DW_OP_plus_uconst, {offset}"),
        Err(_) => format!("DW_OP_constu, {}, DW_OP_minus", offset.unsigned_abs()),
    };
    let expression_suffix = func.text(expression).trim_start_matches("!DIExpression(");
    let separator = if expression_suffix == ")" { "" } else { ", " };
    let text = format!("!DIExpression({addition}{separator}{expression_suffix}");
    Metadata::Expression(func.add_text(&text))
}
