//! Tests instructions for identity, and merges the flags, locations and memory operands of identical ones.

use mir_targets::{Opcode, OpcodeFlags};

use super::{
    Address, AddressBase, Function, Inst, InstFlags, MemOperand, Metadata, Operand, Pointer, Substitution, Text,
};
use crate::ir::IrModule;

/// The operand number by which `dbg-instr-ref` names the value that an instruction stores.
const STORED_VALUE: u32 = 1_000_000;

impl Function<'_> {
    /// Whether `a` and `b` can be merged into one instruction. Flags, locations and memory operands may differ.
    #[inline]
    pub fn are_identical(&self, a: Inst, b: Inst) -> bool {
        self[a].opcode == self[b].opcode
            && self.bundled(a).len() == self.bundled(b).len()
            && self.iter_bundle(a).zip(self.iter_bundle(b)).all(|(a, b)| {
                self[a].opcode == self[b].opcode && self.has_identical_operands(a, b) && self.can_merge_attributes(a, b)
            })
    }

    pub fn has_identical_operands(&self, a: Inst, b: Inst) -> bool {
        let (a, b) = (self.operands(a), self.operands(b));
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.is_identical_operand(a, b))
    }

    #[inline]
    pub(crate) fn is_identical_operand(&self, a: &Operand, b: &Operand) -> bool {
        match (*a, *b) {
            (Operand::Reg(a), Operand::Reg(b)) => {
                a.reg == b.reg && a.sub_reg == b.sub_reg && a.is_def() == b.is_def() && a.tied_def == b.tied_def
            }
            (Operand::Address(a), Operand::Address(b)) => self.is_identical_address(&self[a], &self[b]),
            (Operand::Literal(_, a), Operand::Literal(_, b))
            | (Operand::Metadata(Metadata::Expression(a)), Operand::Metadata(Metadata::Expression(b))) => {
                self.is_identical_text(a, b)
            }
            (a, b) => a == b,
        }
    }

    fn is_identical_text(&self, a: Text, b: Text) -> bool {
        self.text(a) == self.text(b)
    }

    fn is_identical_address(&self, a: &Address, b: &Address) -> bool {
        use AddressBase::{External, Global, IrBlock, Symbol, TargetIndex};
        let is_same_base = match (a.base, b.base) {
            (Symbol(a), Symbol(b)) => !a.is_empty() && self.is_identical_text(a, b),
            (Global(a), Global(b))
            | (External(a), External(b))
            | (IrBlock(a), IrBlock(b))
            | (TargetIndex(a), TargetIndex(b)) => self.is_identical_text(a, b),
            (a, b) => a == b,
        };
        is_same_base && a.offset == b.offset && self.is_identical_text(a.target_flags, b.target_flags)
    }

    pub(crate) fn can_merge_attributes(&self, a: Inst, b: Inst) -> bool {
        let get_merge_key = |inst| match self.attributes(inst) {
            None => Some(Default::default()),
            Some(attributes) if attributes.has_symbol() => None,
            Some(other) => Some((
                [other.pc_sections, other.mmra],
                other.cfi_type,
                other.deactivation_symbol.map(|symbol| self.text(symbol)),
            )),
        };
        !(self[a].flags | self[b].flags).contains(InstFlags::NO_MERGE)
            && get_merge_key(a).is_some_and(|a| Some(a) == get_merge_key(b))
    }

    pub(super) fn is_identical_access(&self, a: &MemOperand, b: &MemOperand) -> bool {
        let split_text_fields = |access: &MemOperand| {
            let mut non_text_fields = *access;
            let pointer = match &mut non_text_fields.pointer {
                Pointer::Ir(text) | Pointer::Other(text) => std::mem::take(text),
                _ => Text::EMPTY,
            };
            let [flags, scope, ty] =
                [&mut non_text_fields.target_flags, &mut non_text_fields.sync_scope, &mut non_text_fields.ty]
                    .map(std::mem::take);
            (non_text_fields, [pointer, flags, scope, ty].map(|text| self.text(text)))
        };
        split_text_fields(a) == split_text_fields(b)
    }

    pub(crate) fn has_identical_memory_operands(&self, a: Inst, b: Inst) -> bool {
        let (a, b) = (self.memory_operands(a), self.memory_operands(b));
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.is_identical_access(a, b))
    }

    /// Merges `duplicate` into `kept`, which keeps only the assumptions that are valid for both.
    pub(crate) fn merge_identical(&mut self, ir: &IrModule<'_>, kept: Inst, duplicate: Inst) {
        for index in 0..self.bundled(kept).len() {
            self.merge_identical(ir, self.bundled(kept)[index], self.bundled(duplicate)[index]);
        }
        self.replacements.insts.push((kept, duplicate));
        self.set_flags(kept, self[kept].flags.merge(self[duplicate].flags));
        self.merge_register_flags(kept, duplicate);
        self.merge_memory_operands(kept, duplicate);
        self.merge_debug_numbers(kept, duplicate);
        // The marker is debug information, so it must not prevent merging two calls.
        let get_heap_alloc_marker = |inst| self.attributes(inst).and_then(|attributes| attributes.heap_alloc_marker);
        if get_heap_alloc_marker(kept).is_some() && get_heap_alloc_marker(kept) != get_heap_alloc_marker(duplicate) {
            self.attributes_mut(kept).heap_alloc_marker = None;
        }
        let (first, second) = (self[kept].location, self[duplicate].location);
        let merged = ir.merge_locations(&mut self.locations, first, second);
        self.set_location(kept, merged);
    }

    fn merge_register_flags(&mut self, kept: Inst, duplicate: Inst) {
        for index in 0..self.operands(kept).len() {
            if let (Operand::Reg(mut first), Operand::Reg(second)) =
                (self.operands(kept)[index], self.operands(duplicate)[index])
            {
                let merged = first.flags.merge(second.flags);
                if merged != first.flags {
                    first.flags = merged;
                    self.operands_mut(kept)[index] = Operand::Reg(first);
                }
            }
        }
    }

    /// An instruction accesses one of its memory operands, or any memory if it has none.
    fn merge_memory_operands(&mut self, kept: Inst, duplicate: Inst) {
        let (first, second) = (self.memory_operands(kept), self.memory_operands(duplicate));
        let is_new = |access: &&MemOperand| !first.iter().any(|first| self.is_identical_access(first, access));
        if first.is_empty() || (!second.is_empty() && !second.iter().any(|access| is_new(&access))) {
            return;
        }
        let merged: Vec<_> = if second.is_empty() || first.len() + second.len() > MemOperand::MAX_COUNT {
            Vec::new()
        } else {
            first.iter().chain(second.iter().filter(is_new)).copied().collect()
        };
        self.set_memory_operands(kept, &merged);
    }

    fn merge_debug_numbers(&mut self, kept: Inst, duplicate: Inst) {
        let Some(from_number) = self[duplicate].debug_number() else { return };
        let Some(to_number) = self[kept].debug_number() else {
            return self.set_debug_number(kept, Some(from_number));
        };
        let is_def = |operand: &Operand| operand.reg().is_some_and(|reg| reg.is_def());
        let defs = (0..).zip(self.operands(kept)).filter(|(_, operand)| is_def(operand)).map(|(index, _)| index);
        let may_store = self[kept].has_property(OpcodeFlags::MAY_STORE) && self[kept].opcode != Opcode::BUNDLE;
        let substitutions: Vec<_> = defs
            .chain(may_store.then_some(STORED_VALUE))
            .filter(|_| from_number != to_number)
            .map(|operand| Substitution {
                from_number,
                from_operand: operand,
                to_number,
                to_operand: operand,
                sub_reg: 0,
            })
            .collect();
        self.frame_mut().substitutions.extend(substitutions);
    }
}
