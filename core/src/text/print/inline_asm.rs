//! Prints the flag words of inline assembly: as names, or as numbers with the names in comments.

use std::fmt::Write;

use mir_targets::Description;

use crate::Output;
use crate::mir::Operand;
use crate::text::dialect::Dialect;
use crate::text::inline_asm::{
    ASM_DIALECT_NAMES, EXTRA_INFO_NAMES, GroupWord, IMMEDIATE_KIND, INTEL_DIALECT, KIND_NAMES, MEMORY_KIND,
    has_lossless_names,
};

pub(super) struct FlagWordPrinter<'d> {
    description: &'d Description<'d>,
    is_symbolic: bool,
    /// The index of the word that starts the next group.
    next: usize,
}

impl<'d> FlagWordPrinter<'d> {
    pub(super) fn new(description: &'d Description<'d>, operands: &[Operand]) -> Self {
        let has_names = Dialect::of(description.version()).contains(Dialect::SYMBOLIC_ASM_FLAGS);
        Self { description, is_symbolic: has_names && has_lossless_names(operands), next: 2 }
    }

    /// Prints the operand at `index` if it is a flag word, and returns whether it is.
    pub(super) fn try_print(&mut self, index: usize, operand: &Operand, out: &mut Output<'_>) -> bool {
        let Some(word) = operand.imm().filter(|_| index == 1 || index == self.next) else { return false };
        if !self.is_symbolic {
            out.push((word, " /* "));
        }
        if index == 1 {
            for (_, name) in EXTRA_INFO_NAMES.iter().filter(|(bit, _)| word as u32 & bit != 0) {
                out.push((*name, " "));
            }
            out.push(ASM_DIALECT_NAMES[usize::from(word as u32 & INTEL_DIALECT != 0)]);
        } else {
            self.print_group_name(GroupWord(word as u32), out);
        }
        if !self.is_symbolic {
            out.push(" */");
        }
        true
    }

    fn print_group_name(&mut self, word: GroupWord, out: &mut Output<'_>) {
        self.next += 1 + word.size();
        out.push(KIND_NAMES[word.kind() as usize]);
        let detail = match word.kind() {
            MEMORY_KIND => word.get_memory_constraint(),
            kind if kind == IMMEDIATE_KIND || word.is_tied() => None,
            _ => (self.description.classes())
                .find(|class| class.index() + 1 == word.payload() as usize & 0x3fff)
                .map(|class| self.description.class_name(class)),
        };
        if let Some(detail) = detail {
            let _ = write!(out, ":{detail}");
        }
        if word.is_tied() {
            let _ = write!(out, " tiedto:${}", word.payload());
        }
        if word.is_foldable() {
            out.push(" foldable");
        }
    }
}
