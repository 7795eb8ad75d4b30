//! Keeps one copy of a common tail, and replaces each other copy by a jump to it.

use std::iter::once;

use mir_targets::{Opcode, PhysReg, RegSet};
use smallvec::SmallVec;

use super::Group;
use super::choose::Tail;
use crate::analysis::{BlockExit, Liveness, get_region_marker};
use crate::ir::DebugLoc;
use crate::mir::{Block, BlockData, Edit, Inst, Operand, Position, Probability, RegFlags, RegOperand, Text};
use crate::passes::fold::BranchFolder;

impl BranchFolder<'_, '_> {
    pub(super) fn merge_copies(&mut self, group: &mut Group, mut tails: Vec<Tail>) {
        let index = self.select_kept_tail(group, &tails);
        let joins_iterations = self.may_join_iterations(&tails);
        if joins_iterations {
            tails.iter().for_each(|&tail| self.detach_from_iteration(tail));
        }
        self.merge_probabilities(&tails, index);
        let mut kept_tail = tails.remove(index);
        let mut head = None;
        if !self.can_be_entered(&kept_tail) {
            let shared_block = self.split_block(kept_tail, group.successor);
            group
                .members
                .iter_mut()
                .filter(|member| member.block == kept_tail.block)
                .for_each(|member| member.block = shared_block);
            group.adjacent =
                group.adjacent.map(|adjacent| if adjacent == kept_tail.block { shared_block } else { adjacent });
            head = Some(std::mem::replace(&mut kept_tail.block, shared_block));
        }
        if let Some(loop_headers) = self.analyses.get_cached_loop_headers().filter(|_| joins_iterations) {
            loop_headers.insert(kept_tail.block);
        }
        if let Some(frequencies) = self.frequencies.get_mut() {
            frequencies[kept_tail.block] += tails.iter().map(|tail| frequencies[tail.block]).sum::<f64>();
        }
        self.reconcile_debug(kept_tail, head, &tails);
        for tail in &tails {
            let pairs = self.collect_code_from(kept_tail.start).into_iter().zip(self.collect_code_from(tail.start));
            for (kept, copy) in pairs {
                self.func.merge_identical(self.context.ir, kept, copy);
                self.calls.merge_callee_types(self.func, kept, copy);
            }
        }
        self.update_live_ins(kept_tail.block);
        for &tail in &tails {
            self.replace_by_jump(tail, kept_tail.block);
        }
        group.members.retain(|member| tails.iter().all(|tail| tail.block != member.block));
        self.stats.merged_tails += tails.len() as u64;
    }

    /// The instructions from `start` to the end of its block, without the debug instructions.
    pub(super) fn collect_code_from(&self, start: Inst) -> SmallVec<Inst, 16> {
        once(start).chain(self.func.insts_after(start)).filter(|&inst| !self.func[inst].is_debug()).collect()
    }

    /// Sets the probabilities of the kept copy's successors to the mean over all copies, weighted by block frequency.
    fn merge_probabilities(&mut self, tails: &[Tail], kept_index: usize) {
        let block = tails[kept_index].block;
        if self.func.successors(block).len() < 2 {
            return;
        }
        let flow = |successor| -> f64 {
            let edges =
                tails.iter().flat_map(|tail| self.func.weighted_successors(tail.block).map(|edge| (tail.block, edge)));
            edges
                .filter(|(_, (to, _))| *to == successor)
                .map(|(from, (_, share))| self.get_frequency(from) * f64::from(share.0))
                .sum()
        };
        let flows: SmallVec<f64, 2> = self.func.successors(block).map(flow).collect();
        let total: f64 = flows.iter().sum();
        if total.is_normal() {
            let share = |flow: f64| Probability((flow / total * f64::from(Probability::ONE.0)).round() as u32);
            self.func.set_probabilities(block, flows.into_iter().map(share));
        }
    }

    /// Moves the tail into a new block just below its own.
    fn split_block(&mut self, Tail { block, start }: Tail, successor: Option<Block>) -> Block {
        // A tail with one successor takes that successor's IR block, which keeps it in the correct loop.
        let origin = successor.filter(|_| self.func.successors(block).len() == 1).unwrap_or(block);
        let data = BlockData {
            number: self.next_number,
            ir_block: self.func[origin].ir_block,
            call_frame_size: self.get_call_frame_size_at(Tail { block, start }),
            ..BlockData::default()
        };
        self.next_number += 1;
        let shared_block = self.func.add_block(data);
        if !self.func[block].id.is_empty() {
            self.func.block_mut(shared_block).id = self.allocate_block_id();
        }
        self.func.move_block(shared_block, self.func.next_block(block));
        self.func.transfer_successors(block, shared_block);
        self.func.add_edge(block, shared_block, Probability::ONE);
        for inst in once(start).chain(self.func.insts_after(start)).collect::<SmallVec<_, 16>>() {
            self.func.move_inst(inst, Position::End(shared_block));
        }
        self.scopes[shared_block] = self.scopes[block];
        if let Some(frequencies) = self.frequencies.get_mut() {
            frequencies[shared_block] = frequencies[block];
        }
        if self.func.frame().tracks_liveness {
            let live_ins = self.liveness().compute_live_ins(self.func, shared_block);
            self.func.set_live_ins(shared_block, live_ins);
        }
        shared_block
    }

    /// A tail never starts inside a call frame that it closes, so it is inside one only if its successors are.
    fn get_call_frame_size_at(&self, Tail { block, start }: Tail) -> u32 {
        let size = self.func.successors(block).next().map_or(0, |successor| self.func[successor].call_frame_size);
        let opens_frame =
            || self.collect_code_from(start).iter().any(|&inst| get_region_marker(self.func, inst).is_some());
        if size == 0 || opens_frame() { 0 } else { size }
    }

    fn allocate_block_id(&mut self) -> Text {
        let parse_block_id = |block: Block| self.func.text(self.func[block].id).split(' ').next()?.parse::<u64>().ok();
        let id = self
            .last_block_id
            .or_else(|| self.func.blocks().filter_map(parse_block_id).max())
            .map_or(0, |last| last + 1);
        self.last_block_id = Some(id);
        self.func.add_text(&id.to_string())
    }

    /// A use that was `undef` in the kept copy may have lost that flag, and then needs a def in that copy's
    /// predecessors.
    fn update_live_ins(&mut self, block: Block) {
        if !self.func.frame().tracks_liveness {
            return;
        }
        let live_ins = self.liveness().compute_live_ins(self.func, block);
        if !live_ins.iter().all(|reg| self.func[block].live_ins.contains(reg)) {
            for predecessor in self.func.predecessors(block).collect::<Vec<_>>() {
                let mut live = self.liveness().compute_live_outs(self.func, predecessor);
                let branch_operands = self.func.terminators(predecessor).flat_map(|branch| self.func.regs(branch));
                live.extend(branch_operands.filter_map(|operand| operand.reg.physical()));
                self.insert_implicit_defs(&live_ins, live, self.func.position_before_terminators(predecessor));
                self.clear_terminator_kills(predecessor, &live_ins);
            }
        }
        self.func.set_live_ins(block, live_ins);
    }

    /// No def can follow a terminator of `block`, so one that reads a register of `live_outs` must not kill it.
    fn clear_terminator_kills(&mut self, block: Block, live_outs: &[PhysReg]) {
        let description = self.func.description();
        let kills_live_out = |use_operand: &RegOperand| {
            let is_live = |reg| live_outs.iter().any(|&live| description.registers_overlap(live, reg));
            use_operand.flags.contains(RegFlags::KILLED) && use_operand.reg.physical().is_some_and(is_live)
        };
        for inst in self.func.terminators(block).collect::<SmallVec<_, 2>>() {
            for operand in 0..self.func.operands(inst).len() {
                if self.func.operands(inst)[operand].reg().is_some_and(kills_live_out) {
                    self.func.apply_edit(self.context.ir, &Edit::ClearKill { inst, operand });
                }
            }
        }
    }

    fn insert_implicit_defs(&mut self, required_registers: &[PhysReg], live: RegSet, position: Position) {
        let live = live | self.liveness().pristine;
        for &reg in required_registers {
            if !live.contains_any_alias(self.func.description(), reg) {
                let def = Operand::Reg(RegOperand::new(reg, RegFlags::DEF));
                let inst = self.func.add_inst(Opcode::IMPLICIT_DEF, &[def], DebugLoc::None);
                self.func.move_inst(inst, position);
            }
        }
    }

    fn replace_by_jump(&mut self, Tail { block, start }: Tail, target: Block) {
        let mut live = self.func.frame().tracks_liveness.then(|| self.liveness().compute_live_outs(self.func, block));
        while self.func.parent(start).is_some() {
            let Some(last) = self.func.insts(block).next_back() else { break };
            live.iter_mut().for_each(|live| Liveness::step_backward(self.func, last, live));
            self.func.erase_inst(last);
        }
        if let Some(live) = live {
            self.insert_implicit_defs(&self.func[target].live_ins.clone(), live, Position::End(block));
        }
        self.func.clear_successors(block);
        self.func.add_edge(block, target, Probability::ONE);
        if self.func.next_block(block) != Some(target) {
            self.context.branches.insert_branch(self.func, block, BlockExit::Jump(target), self.func[start].location());
        }
    }
}
