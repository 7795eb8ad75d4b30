//! The checker's rules for loops and for code after block placement. Each test pairs a violation of one rule with a
//! valid variant.

use mir_core::mir::{Block, Function, Inst, MemOperand, Pointer, Position, Substitution};
use mir_core::{Module, ReadOptions, Source};

const IR: &str = r#"--- |
  declare void @g()
  define void @f(ptr %p, ptr %q) "target-features"="+fix-cortex-a53-835769" { ret void }
  !0 = distinct !DISubprogram(name: "f")
  !1 = !DILocalVariable(name: "v", scope: !0)
...
---
name: f
"#;

/// Applies `pass` to a function and checks equivalence. `blocks` are separated by `|`, and their lines by `;`. A
/// block's first line follows its label. `pass` receives the blocks and each block's instructions.
fn check_pass(
    triple: &str,
    frame: &str,
    blocks: &str,
    pass: impl Fn(&mut Function<'_>, &[Block], &[Vec<Inst>]),
) -> Result<(), String> {
    let mut text = format!("{IR}{frame}\nbody: |\n");
    for (number, block) in blocks.split('|').enumerate() {
        let (attributes, lines) = block.split_once(':').unwrap();
        text += &format!("  bb.{number} {}:\n", attributes.trim());
        lines.split(';').for_each(|line| text += &format!("    {}\n", line.trim()));
    }
    let source = Source::new("test.mir", text.as_bytes()).unwrap();
    let options = ReadOptions { triple: Some(triple), ..ReadOptions::default() };
    let module = Module::parse(&source, &options).unwrap_or_else(|error| panic!("{}", source.render(&error)));
    let original = &module.functions()[0];
    let blocks = Vec::from_iter(original.blocks());
    let insts = Vec::from_iter(blocks.iter().map(|&block| Vec::from_iter(original.insts(block))));
    let mut result = original.clone();
    pass(&mut result, &blocks, &insts);
    module.check_equivalence(original, &result).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_rejected(result: Result<(), String>, expected: &str) {
    let message = result.expect_err("the checker accepted the pass");
    assert!(message.contains(expected), "{message}");
}

fn sink(func: &mut Function<'_>, kept_inst: Inst, erased_inst: Inst, join: Block) {
    func.erase_inst(erased_inst);
    func.move_inst(kept_inst, Position::Start(join));
}

#[test]
fn rejects_sinking_an_ir_pointer_across_a_back_edge() {
    let store = "STRXui $x1, $x0, 1 :: (store (s64) into %ir.q)";
    let body = format!(
        ": {store} | : $x2 = LDRXui $x0, 0 :: (load (s64) from %ir.p); CBZX $x2, %bb.3 | : {store}; B %bb.1 | : RET $lr"
    );
    let check_sinking = |keeps_pointer: bool| {
        check_pass("aarch64", "", &body, |func, blocks, insts| {
            sink(func, insts[0][0], insts[2][0], blocks[1]);
            let access = func.memory_operands(insts[0][0])[0];
            let pointer = if keeps_pointer { access.pointer } else { Pointer::Unknown };
            func.set_memory_operands(insts[0][0], &[MemOperand { pointer, ..access }]);
        })
    };
    assert_rejected(check_sinking(true), "previous loop iteration");
    assert_eq!(check_sinking(false), Ok(()));
}

#[test]
fn rejects_moving_a_block_past_an_epilogue() {
    let body = ": CFI_INSTRUCTION def_cfa_offset 16; JCC_1 %bb.2, 4, implicit $eflags; JMP_1 %bb.1 \
        | : CALL64pcrel32 @g, csr_64, implicit $rsp, implicit $ssp; JMP_1 %bb.2 \
        | : $rax = POP64r implicit-def $rsp, implicit $rsp; CFI_INSTRUCTION def_cfa_offset 8; RETURN";
    let check_block_move = |opcode| {
        check_pass("x86_64", "", &body.replace("RETURN", opcode), |func, blocks, _| func.move_block(blocks[1], None))
    };
    assert_rejected(check_block_move("RET64"), "different unwind state");
    // Before pseudo expansion, cfi-fixup has yet to adapt the CFI to the layout.
    assert_eq!(check_block_move("RET 0"), Ok(()));
}

#[test]
fn rejects_moving_a_branch_target_out_of_range() {
    let check_block_move = |size: u32| {
        let body = format!(": TBZW $w0, 1, %bb.1; B %bb.2 | : RET $lr | : INLINEASM &\".space {size}\", 1; RET $lr");
        check_pass("aarch64", "", &body, |func, blocks, _| func.move_block(blocks[1], None))
    };
    assert_rejected(check_block_move(40_000), "its range is 32768");
    assert_eq!(check_block_move(30_000), Ok(()));
}

#[test]
fn rejects_moving_a_target_of_a_compressed_jump_table() {
    let frame = "jumpTable: { kind: label-difference32, entries: [{ id: 0, blocks: ['%bb.1', '%bb.2'] }] }";
    let check_block_move = |opcode: &str| {
        let body = format!(
            ": successors: %bb.1, %bb.2; early-clobber $x9, early-clobber $x10 = {opcode} $x8, $x0, %jump-table.0; BR $x9 \
             | : $x0 = MOVZXi 1, 0; RET $lr | : RET $lr"
        );
        check_pass("aarch64", frame, &body, |func, blocks, _| func.move_block(blocks[1], None))
    };
    assert_rejected(check_block_move("JumpTableDest8"), "compressed jump table");
    assert_eq!(check_block_move("JumpTableDest32"), Ok(()));
}

#[test]
fn rejects_sinking_a_landing_instruction() {
    for (triple, landing, jump, exit) in
        [("aarch64", "HINT 36", "B", "RET $lr"), ("x86_64", "ENDBR64", "JMP_1", "RET64")]
    {
        let check_sinking = |attribute: &str| {
            let body = format!(": {jump} %bb.1 | {attribute}: {landing}; {jump} %bb.2 | : {exit}");
            check_pass(triple, "", &body, |func, blocks, insts| func.move_inst(insts[1][0], Position::Start(blocks[2])))
        };
        assert_rejected(check_sinking("(machine-block-address-taken)"), "landing instruction");
        assert_eq!(check_sinking(""), Ok(()));
    }
}

#[test]
fn rejects_separating_a_prefix_from_its_instruction() {
    let body = ": $z0 = MOVPRFX_ZZ $z1; $z0 = ADD_ZPmZ_S $p0, $z0, $z2; B %bb.1 | : RET $lr";
    let sink_last = |func: &mut Function<'_>, blocks: &[Block], insts: &[Vec<Inst>]| {
        func.move_inst(insts[0][1], Position::Start(blocks[1]))
    };
    assert_rejected(check_pass("aarch64", "", body, sink_last), "must directly follow");
    assert_eq!(check_pass("aarch64", "", &body.replace("MOVPRFX_ZZ $z1", "ORR_ZZZ $z1, $z1"), sink_last), Ok(()));
}

#[test]
fn rejects_removing_erratum_padding() {
    let check_branch_removal = |addend: &str| {
        let body = format!(": $x1 = LDRXui $x0, 0; B %bb.1 | : $x2 = MADDXrrr $x3, $x4, {addend}; RET $lr");
        check_pass("aarch64", "", &body, |func, _, insts| func.erase_inst(insts[0][1]))
    };
    assert_rejected(check_branch_removal("$x5"), "erratum 835769");
    assert_eq!(check_branch_removal("$xzr"), Ok(()));
}

#[test]
fn rejects_sinking_an_instruction_below_a_substituted_reference() {
    let frame = "debugValueSubstitutions: [{ srcinst: 3, srcop: 0, dstinst: 2, dstop: 0, subreg: 0 }]";
    let check_sinking = |number: u32| {
        let body = format!(
            ": $eax = MOV32ri 1, debug-instr-number 2; \
             DBG_INSTR_REF !1, !DIExpression(DW_OP_LLVM_arg, 0), dbg-instr-ref({number}, 0) | : RET64 $eax"
        );
        check_pass("x86_64", frame, &body, |func, blocks, insts| {
            func.move_inst(insts[0][0], Position::Start(blocks[1]))
        })
    };
    assert_rejected(check_sinking(2), "did not have");
    assert_rejected(check_sinking(3), "did not have");
    assert_eq!(check_sinking(4), Ok(()));
}

#[test]
fn merging_instruction_numbers_across_a_back_edge() {
    let body = ": $eax = NOT32r $eax, debug-instr-number 1 \
        | : DBG_INSTR_REF !1, !DIExpression(DW_OP_LLVM_arg, 0), dbg-instr-ref(1, 0); JCC_1 %bb.3, 4, implicit $eflags \
        | : $eax = NOT32r $eax, debug-instr-number 2; JMP_1 %bb.1 | : RET64 $eax";
    let check_sinking = |keeps_reference: bool| {
        check_pass("x86_64", "", body, |func, blocks, insts| {
            sink(func, insts[0][0], insts[2][0], blocks[1]);
            func.frame_mut().substitutions.push(Substitution {
                from_number: 2,
                to_number: 1,
                ..Substitution::default()
            });
            if !keeps_reference {
                func.erase_inst(insts[1][0]);
            }
        })
    };
    assert_rejected(check_sinking(true), "a later instruction of the loop");
    assert_eq!(check_sinking(false), Ok(()));
}
