//! Computes liveness, and inserts compares so that the flags are defined at every use.
//!
//! The general registers are always defined: all are arguments, and each call defines those that it clobbers.

use super::isa::{FLAGS, Isa};
use super::shape::{Block, Inst};

pub(super) fn compute_liveness(isa: &Isa, blocks: &mut [Block]) {
    solve_dataflow(blocks);
    let compare = Inst { template: isa.compares[0], ..Inst::default() };
    for (block_index, block) in blocks.iter_mut().enumerate() {
        for index in (0..block.insts.len()).rev() {
            let inst = &block.insts[index];
            let is_last_landing_pad_def = block.is_landing_pad && index == isa.landing_pad_defs.len();
            if inst.live_after & 1 << FLAGS != 0 && (inst.template == isa.call || is_last_landing_pad_def) {
                block.insts.insert(index + 1, compare.clone());
            }
        }
        if block_index == 0 && block.live_in & 1 << FLAGS != 0 {
            block.insts.insert(0, compare.clone());
        }
    }
    solve_dataflow(blocks);
}

fn solve_dataflow(blocks: &mut [Block]) {
    blocks.iter_mut().for_each(|block| block.live_in = 0);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for index in (0..blocks.len()).rev() {
            let mut live_registers = blocks[index]
                .successors
                .iter()
                .fold(0, |live_registers, &successor| live_registers | blocks[successor].live_in);
            for inst in blocks[index].insts.iter_mut().rev() {
                inst.live_after = live_registers;
                live_registers = live_registers & !inst.collect_registers(b'D') | inst.collect_registers(b'U');
            }
            changed |= std::mem::replace(&mut blocks[index].live_in, live_registers) != live_registers;
        }
    }
}
