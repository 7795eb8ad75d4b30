//! Passes with one deliberate bug each, run on generated functions. The checker must reject every miscompile.
//!
//! They modify the entry block's branch, because both of its successors are always reachable.

use std::sync::LazyLock;

use mir_core::mir::{Block, DebugKind, Function, Inst, InstFlags, MemFlags, Operand, Position, RegFlags};
use mir_core::{Module, ReadOptions, Source};
use mir_targets::{Opcode, OpcodeFlags};
use mir_tests::generator::{self, Arch};

static MODULES: LazyLock<[(Arch, Module<'static>); 2]> = LazyLock::new(|| {
    [Arch::X86_64, Arch::AArch64].map(|arch| {
        let source = Source::new("generated.mir", generator::generate_module(arch, 0..500).leak().as_bytes()).unwrap();
        (arch, Module::parse(Box::leak(source.into()), &ReadOptions::default()).unwrap())
    })
});

/// `pass` returns `None` for a function to which it does not apply.
fn assert_always_rejected(pass: impl Fn(&mut Function<'_>) -> Option<()>) {
    for (arch, module) in &*MODULES {
        let mut miscompiled_count = 0;
        for original in module.functions() {
            let mut result = original.clone();
            if pass(&mut result).is_some() {
                assert!(
                    module.check_equivalence(original, &result).is_err(),
                    "the checker accepted a miscompile in {arch:?} {}",
                    original.name()
                );
                miscompiled_count += 1;
            }
        }
        assert!(miscompiled_count >= 3, "the pass applied to only {miscompiled_count} functions on {arch:?}");
    }
}

/// Returns the entry block and its two successors, if each has a single predecessor.
fn find_two_way_branch(func: &Function<'_>) -> Option<(Block, [Block; 2])> {
    let entry = func.entry_block()?;
    let successors: [Block; 2] = Vec::from_iter(func.successors(entry)).try_into().ok()?;
    successors.iter().all(|&successor| func.single_predecessor(successor).is_some()).then_some((entry, successors))
}

fn iter_body_insts<'f>(func: &'f Function<'_>, block: Block) -> impl Iterator<Item = Inst> + 'f {
    func.non_debug_insts(block)
        .filter(|&inst| !func[inst].is_terminator() && func[inst].opcode() != Opcode::IMPLICIT_DEF)
}

fn is_store(func: &Function<'_>, inst: Inst) -> bool {
    func[inst].has_property(OpcodeFlags::MAY_STORE) && !func[inst].is_inline_asm()
}

#[test]
fn rejects_erasing_an_instruction() {
    assert_always_rejected(|func| {
        let inst = iter_body_insts(func, find_two_way_branch(func)?.1[0]).last()?;
        func.erase_inst(inst);
        Some(())
    });
}

#[test]
fn rejects_changing_an_immediate() {
    assert_always_rejected(|func| {
        let inst = iter_body_insts(func, find_two_way_branch(func)?.1[1]).next()?;
        let operand = func.operands_mut(inst).iter_mut().find(|operand| operand.imm().is_some())?;
        *operand = Operand::Imm(operand.imm()? + 1);
        Some(())
    });
}

#[test]
fn rejects_hoisting_a_store_from_one_successor() {
    assert_always_rejected(|func| {
        let (entry, [successor, other_successor]) = find_two_way_branch(func)?;
        let store = iter_body_insts(func, successor).find(|&inst| is_store(func, inst))?;
        let other_returns = func.successors(other_successor).len() == 0;
        other_returns.then(|| func.move_inst(store, func.position_before_terminators(entry)))
    });
}

#[test]
fn rejects_hoisting_identical_instructions_above_their_operand_def() {
    assert_always_rejected(|func| {
        let (entry, successors) = find_two_way_branch(func)?;
        let [kept_inst, duplicate] =
            [func.non_debug_insts(successors[0]).next()?, func.non_debug_insts(successors[1]).next()?];
        let defines_operand = |&def_inst: &Inst| {
            func.regs(def_inst)
                .any(|def| def.is_def() && func.regs(kept_inst).any(|used| used.reads() && used.reg == def.reg))
        };
        let def_inst = iter_body_insts(func, entry).filter(defines_operand).last()?;
        let has_later_implicit_def = func.insts_after(def_inst).any(|inst| func[inst].opcode() == Opcode::IMPLICIT_DEF);
        let is_candidate = func.are_identical(kept_inst, duplicate)
            && !func[kept_inst].is_terminator()
            && !func.are_identical(kept_inst, def_inst);
        (is_candidate && !has_later_implicit_def).then(|| {
            func.erase_inst(duplicate);
            func.move_inst(kept_inst, Position::Before(def_inst));
        })
    });
}

#[test]
fn rejects_retargeting_a_branch_to_the_other_successor() {
    assert_always_rejected(|func| {
        let (entry, [old_target, new_target]) = find_two_way_branch(func)?;
        let is_exit = |block| func.successors(block).len() == 0;
        if !is_exit(old_target)
            || iter_body_insts(func, old_target).count() >= iter_body_insts(func, new_target).count()
        {
            return None;
        }
        let branch = func.terminators(entry).find(|&inst| func.referenced_blocks(inst).eq([old_target]))?;
        *func.operands_mut(branch).iter_mut().find(|operand| operand.block().is_some())? = Operand::Block(new_target);
        Some(())
    });
}

#[test]
fn rejects_marking_a_live_operand_undef() {
    assert_always_rejected(|func| {
        let inst = iter_body_insts(func, func.entry_block()?)
            .find(|&inst| func.regs(inst).filter(|reg| reg.reads()).count() == 1)?;
        let description = func.description();
        let use_operand = func.operands_mut(inst).iter_mut().find_map(|operand| match operand {
            Operand::Reg(use_operand)
                if use_operand.reads()
                    && use_operand.reg.physical().is_some_and(|reg| !description.is_constant(reg)) =>
            {
                Some(use_operand)
            }
            _ => None,
        })?;
        use_operand.flags |= RegFlags::UNDEF;
        Some(())
    });
}

#[test]
fn rejects_adding_a_no_wrap_flag() {
    assert_always_rejected(|func| {
        let inst =
            iter_body_insts(func, find_two_way_branch(func)?.1[0]).find(|&inst| func[inst].flags().is_empty())?;
        func.set_flags(inst, InstFlags::NO_SIGNED_WRAP);
        Some(())
    });
}

#[test]
fn rejects_dropping_memory_ordering() {
    assert_always_rejected(|func| {
        let is_ordered = |&inst: &Inst| func.memory_operands(inst).iter().any(|access| access.is_ordered());
        let inst = iter_body_insts(func, func.entry_block()?).find(is_ordered)?;
        let mut access = func.memory_operands(inst)[0];
        (access.ordering, access.flags) = (None, access.flags - MemFlags::VOLATILE);
        func.set_memory_operands(inst, &[access]);
        Some(())
    });
}

#[test]
fn rejects_stale_live_ins() {
    assert_always_rejected(|func| {
        let successor = find_two_way_branch(func)?.1[0];
        let first_inst = func.non_debug_insts(successor).next()?;
        let description = func.description();
        let is_live_in = |reg| func[successor].live_ins.iter().any(|&live| description.registers_overlap(live, reg));
        let reads_live_in =
            func.regs(first_inst).any(|used| used.reads() && used.reg.physical().is_some_and(is_live_in));
        reads_live_in.then(|| func.set_live_ins(successor, []))
    });
}

#[test]
fn rejects_hoisting_a_debug_value_from_one_successor() {
    assert_always_rejected(|func| {
        let (entry, [successor, _]) = find_two_way_branch(func)?;
        let is_constant =
            |&inst: &Inst| func[inst].debug_kind() == Some(DebugKind::Value) && func.operands(inst)[0].imm().is_some();
        let value = func.insts(successor).find(is_constant)?;
        let is_unique = func.all_insts().filter(|&inst| func.has_identical_operands(inst, value)).count() == 1;
        is_unique.then(|| func.move_inst(value, func.position_before_terminators(entry)))
    });
}

#[test]
fn rejects_dropping_an_instruction_number() {
    assert_always_rejected(|func| {
        let inst =
            iter_body_insts(func, find_two_way_branch(func)?.1[0]).find(|&inst| func[inst].debug_number().is_some())?;
        func.set_debug_number(inst, None);
        Some(())
    });
}
