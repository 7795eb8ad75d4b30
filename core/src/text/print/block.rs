//! Blocks: their labels, successors and live-ins.

use std::fmt::Write;

use super::Printer;
use crate::analysis::infer_successors;
use crate::append::Ascii;
use crate::mir::{Block, BlockData, BlockFlags, Inst, IrBlockRef, Probability, Reg, Text};
use crate::text::spelling::BLOCK_FLAGS;

impl Printer<'_, '_> {
    pub(super) fn print_body(&mut self) {
        let func = self.func;
        for (index, block) in func.blocks().enumerate() {
            self.out.push(if index == 0 { "  " } else { "  \n  " });
            self.print_block(block);
        }
    }

    /// The caller prints the indentation of the label.
    pub(super) fn print_block(&mut self, block: Block) {
        let func = self.func;
        self.print_label(&func[block]);
        let has_lists = self.print_successors(block) | self.print_live_ins(&func[block]);
        if has_lists && func.insts(block).next().is_some() {
            self.out.push("  \n");
        }
        let mut insts = func.insts(block).peekable();
        while let Some(inst) = insts.next() {
            self.out.push("    ");
            if let Some(mut lines) = self.get_unchanged_line(inst).filter(|_| func.attributes(inst).is_none()) {
                while let Some(joined_lines) = insts.peek().and_then(|&next_inst| self.join_next_line(lines, next_inst))
                {
                    (lines, _) = (joined_lines, insts.next());
                }
                self.out.push((func.text(lines), "\n"));
                continue;
            }
            self.print_instruction(inst);
            if !func.bundled(inst).is_empty() {
                self.out.push(" {");
                for &member in func.bundled(inst) {
                    self.out.push("\n      ");
                    self.print_instruction(member);
                }
                self.out.push("\n    }");
            }
            self.out.push("\n");
        }
    }

    /// Extends `lines` with the line of `next_inst`, if that is unchanged and adjacent in the input.
    #[inline(always)]
    fn join_next_line(&self, lines: Text, next_inst: Inst) -> Option<Text> {
        let line = self.get_unchanged_line(next_inst).filter(|_| self.func[next_inst].attributes.is_none())?;
        self.func.strings.join_adjacent(lines, b"\n    ", line)
    }

    pub(in crate::text) fn print_block_reference(&mut self, block: Block) {
        self.print_prefixed("%bb.", self.func[block].number);
    }

    fn print_label(&mut self, data: &BlockData) {
        self.print_prefixed("bb.", data.number);
        let mut separator = " (";
        let mut print_attribute = |this: &mut Self, name: &str| {
            this.print_separator(&mut separator);
            this.out.push(name);
        };
        match data.ir_block {
            IrBlockRef::None => {}
            IrBlockRef::Plain(name) => {
                self.out.push(".");
                self.print_text(name);
            }
            IrBlockRef::Reference(name) => {
                print_attribute(self, "%ir-block.");
                self.print_text(name);
            }
        }
        for (name, flag) in BLOCK_FLAGS {
            if data.flags.contains(flag) {
                print_attribute(self, name);
            }
            if flag == BlockFlags::MACHINE_ADDRESS_TAKEN && !data.ir_address_taken.is_empty() {
                print_attribute(self, "ir-block-address-taken ");
                self.print_text(data.ir_address_taken);
            }
        }
        if data.alignment > 1 {
            print_attribute(self, "align ");
            self.out.push(data.alignment);
        }
        for (name, value) in [("bbsections ", data.section), ("bb_id ", data.id)] {
            if !value.is_empty() {
                print_attribute(self, name);
                self.print_text(value);
            }
        }
        if data.call_frame_size != 0 {
            print_attribute(self, "call-frame-size ");
            self.out.push(data.call_frame_size);
        }
        self.out.push(if separator == ", " { "):\n" } else { ":\n" });
    }

    /// Returns whether a line was printed, as does `print_live_ins`.
    fn print_successors(&mut self, block: Block) -> bool {
        let func = self.func;
        let successors = func.weighted_successors(block);
        let is_implied =
            || infer_successors(func, block, func.next_block(block)).into_iter().eq(func.successors(block));
        let has_weights =
            !self.options.simplify || !are_uniform(successors.clone().map(|(_, probability)| probability));
        if (successors.len() == 0 || !has_weights) && is_implied() {
            return false;
        }
        self.out.push("    successors:");
        let mut separator = " ";
        for (successor, probability) in successors {
            self.print_separator(&mut separator);
            self.print_block_reference(successor);
            if has_weights {
                self.print_probability(probability);
            }
        }
        self.out.push("\n");
        true
    }

    fn print_probability(&mut self, Probability(numerator): Probability) {
        let digits: [_; 8] =
            std::array::from_fn(|index| b"0123456789abcdef"[(numerator >> (28 - 4 * index)) as usize & 15]);
        self.out.push(("(0x", Ascii(digits), ")"));
    }

    fn print_live_ins(&mut self, data: &BlockData) -> bool {
        let mut separator = "    liveins: ";
        if !data.live_in_spelling.is_empty() && !self.options.from_model_only {
            self.out.push((separator, self.func.text(data.live_in_spelling), "\n"));
            return true;
        }
        let mut lanes = data.live_in_lanes.iter().peekable();
        for (index, &reg) in (0..).zip(&data.live_ins) {
            self.print_separator(&mut separator);
            self.print_register(Reg::Physical(reg));
            if let Some((_, mask)) =
                lanes.next_if(|(live_in_index, _)| *live_in_index == index).filter(|(_, mask)| *mask != u64::MAX)
            {
                let _ = write!(self.out, ":0x{mask:016X}");
            }
        }
        if !data.live_ins.is_empty() {
            self.out.push("\n");
        }
        !data.live_ins.is_empty()
    }
}

/// Whether `probabilities` equals the uniform distribution that the parser infers when they are omitted.
fn are_uniform(mut probabilities: impl ExactSizeIterator<Item = Probability> + Clone) -> bool {
    let successor_count = probabilities.len() as u64;
    let numerator_sum: u64 = probabilities.clone().map(|probability| u64::from(probability.0)).sum();
    successor_count <= 1
        || numerator_sum == 0
        || probabilities.all(|probability| {
            Probability::from_ratio(u64::from(probability.0), numerator_sum)
                == Probability::from_ratio(1, successor_count)
        })
}
