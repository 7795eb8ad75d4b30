//! Memory operands.

use super::Printer;
use crate::mir::{Keyword, MemFlags, MemHint, MemOperand, Pointer};
use crate::text::spelling::{MAX_SCALAR_BITS, MEM_FLAGS};

impl Printer<'_, '_> {
    pub(super) fn print_memory_operand(&mut self, access: &MemOperand) {
        let direction = access.flags & (MemFlags::LOAD | MemFlags::STORE);
        self.out.push("(");
        self.print_flags((access.flags - direction).bits().into(), &MEM_FLAGS);
        self.print_delimited("", access.target_flags, " ");
        self.print_flags(direction.bits().into(), &MEM_FLAGS);
        self.print_delimited("syncscope(", access.sync_scope, ") ");
        for ordering in [access.ordering, access.failure_ordering].into_iter().flatten() {
            self.out.push(ordering.as_keyword());
            self.out.push(" ");
        }
        if 8 * u64::from(access.size) > MAX_SCALAR_BITS && self.func.text(access.ty).starts_with(['s', 'i']) {
            self.out.push(access.size);
        } else {
            self.print_delimited("(", access.ty, ")");
        }
        self.out.push(if access.ty.is_empty() { "unknown-size" } else { "" });
        if access.pointer != Pointer::Unknown || access.offset != 0 {
            self.out.push(match direction {
                MemFlags::LOAD => " from ",
                MemFlags::STORE => " into ",
                _ => " on ",
            });
            self.print_pointer(access.pointer);
            self.print_offset(access.offset);
        }
        self.print_alignments(access);
        for (name, hint) in MemHint::KEYWORDS.iter().zip(access.hints) {
            if let Some(node) = hint.expand() {
                self.out.push(", !");
                self.out.push(name);
                self.print_prefixed(" !", node.as_u32());
            }
        }
        if access.address_space != 0 {
            self.print_prefixed(", addrspace ", access.address_space);
        }
        self.out.push(")");
    }

    /// Prints nothing if `text` is empty.
    fn print_delimited(&mut self, prefix: &str, text: crate::mir::Text, suffix: &str) {
        if !text.is_empty() {
            self.out.push(prefix);
            self.print_text(text);
            self.out.push(suffix);
        }
    }

    fn print_pointer(&mut self, pointer: Pointer) {
        match pointer {
            Pointer::Unknown => self.out.push("unknown-address"),
            Pointer::Ir(text) | Pointer::Other(text) => self.print_text(text),
            Pointer::Slot(slot) => self.print_stack_slot(slot),
            Pointer::Stack => self.out.push("stack"),
            Pointer::Got => self.out.push("got"),
            Pointer::JumpTable => self.out.push("jump-table"),
            Pointer::ConstantPool => self.out.push("constant-pool"),
        }
    }

    fn print_alignments(&mut self, access: &MemOperand) {
        let base_alignment = 1u64 << access.base_alignment_log2;
        let alignment = 1u64 << (base_alignment | access.offset as u64).trailing_zeros();
        if access.ty.is_empty() || (access.size != 0 && alignment != u64::from(access.size)) {
            self.print_prefixed(", align ", alignment);
        }
        if alignment != base_alignment {
            self.print_prefixed(", basealign ", base_alignment);
        }
    }
}
