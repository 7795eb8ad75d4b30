//! Explicit before/after pairs, each with the checker's expected result.
//!
//! A body is written on one line: `;` ends an instruction and `|` a block. Blocks are numbered in order.

use mir_core::{Module, ReadOptions, Source};

const IR: &str = r#"--- |
  @p = external global [2 x i64]
  declare void @g()
  define void @f() { ret void }
  !0 = distinct !DISubprogram(name: "f")
  !1 = !DILocalVariable(name: "v", scope: !0)
...
"#;
const FRAME: &str = "stack: [{ id: 0, type: spill-slot, size: 8 }, { id: 1, type: spill-slot, size: 8 }]";

/// Expansions of the upper-case macros in a body.
const MACROS: [(&str, &str); 13] = [
    ("CMP", "$xzr = SUBSXri $x0, 0, 0, implicit-def $nzcv"),
    ("SET", "$x1 = MOVi64imm 7"),
    ("USE", "$x2 = ADDXri $x1, 1, 0"),
    ("OTHER", "$x3 = MOVi64imm 1"),
    ("LOAD", "$x4 = LDRXui $x6, 0 :: (load (s64) from @p)"),
    ("STORE", "STRXui $x5, $x6, 0 :: (store (s64) into @p)"),
    ("BESIDE", "STRXui $x5, $x6, 1 :: (store (s64) into @p + 8)"),
    ("SPILL", "STRXui $x5, %stack.0, 0 :: (store (s64) into %stack.0)"),
    ("GROW", "$sp = SUBXri $sp, 16, 0"),
    ("CALL", "BL @g, csr_aarch64_aapcs, implicit-def $lr, implicit $sp"),
    ("END", "RET_ReallyLR implicit $x1, implicit $x2"),
    ("VAR", "$noreg, !1, !DIExpression()"),
    ("FLAGS", "implicit $nzcv"),
];

fn check_rewrite(triple: &str, bodies: [&str; 2]) -> Result<(), String> {
    let texts = bodies.map(|body| {
        let mut text = format!("{IR}---\nname: f\n{FRAME}\n");
        let (frame, body) = body.split_once('\n').unwrap_or(("", body));
        text += &format!("{frame}\nbody: |\n");
        for (number, block) in body.split('|').enumerate() {
            let (attributes, block) = block.strip_prefix(" pad:").map_or(("", block), |rest| (" (landing-pad)", rest));
            text += &format!("  bb.{number}{attributes}:\n");
            for inst in block.split(';') {
                let expand_macro = |word| MACROS.iter().find(|pair| pair.0 == word).map_or(word, |pair| pair.1);
                text += &format!("    {}\n", Vec::from_iter(inst.split_whitespace().map(expand_macro)).join(" "));
            }
        }
        text
    });
    let sources = texts.each_ref().map(|text| Source::new("test.mir", text.as_bytes()).unwrap());
    let options = ReadOptions { triple: Some(triple), ..ReadOptions::default() };
    let [before, after] = sources
        .each_ref()
        .map(|source| Module::parse(source, &options).unwrap_or_else(|error| panic!("{}", source.render(&error))));
    before.check_equivalence(&before.functions()[0], &after.functions()[0]).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_accepted(before: &str, after: &str) {
    assert_eq!(check_rewrite("aarch64", [before, after]), Ok(()));
}

#[track_caller]
fn assert_rejected(before: &str, after: &str, reason: &str) {
    let message = check_rewrite("aarch64", [before, after]).expect_err("the checker accepted the rewrite");
    assert!(message.contains(reason), "{message}");
}

#[test]
fn checks_branch_conditions() {
    let before = "CMP; Bcc 11, %bb.2, FLAGS | SET; END | OTHER; END";
    assert_accepted(before, "CMP; Bcc 10, %bb.2, FLAGS | OTHER; END | SET; END");
    assert_rejected(before, "CMP; Bcc 12, %bb.2, FLAGS | OTHER; END | SET; END", "no longer executed");
    assert_rejected(before, "CMP; Bcc 10, %bb.2, FLAGS | SET; END | OTHER; END", "no longer executed");
    assert_rejected(before, "CMP; SET; END", "no longer executed");
    let before = "TBZW $w0, 3, %bb.2 | SET; END | END";
    assert_accepted(before, "TBNZW $w0, 3, %bb.2 | END | SET; END");
    assert_rejected(before, "TBNZW $w0, 4, %bb.2 | END | SET; END", "no longer executed");
}

#[test]
fn accepts_removing_a_branch_between_identical_successors() {
    assert_accepted("CBZX $x0, %bb.2 | SET; END | SET; END", "SET; END");
    assert_accepted("CBZX $x0, %bb.1 | SET; CBZX $x0, %bb.3 | USE; END | END", "SET; CBZX $x0, %bb.2 | USE; END | END");
}

#[test]
fn checks_x86_compound_conditions_and_conditional_tail_calls() {
    let jcc = |block: u8, code: u8| format!("JCC_1 %bb.{block}, {code}, implicit $eflags");
    let (return_one, return_two) = ("$eax = MOV32ri 1; RET64 $eax", "$eax = MOV32ri 2; RET64 $eax");
    let unequal_test = format!("{}; {} | {return_one} | {return_two}", jcc(2, 5), jcc(2, 10));
    let build_equal_test = |code| format!("{}; {} | {return_two} | {return_one}", jcc(1, 10), jcc(2, code));
    assert_eq!(check_rewrite("x86_64", [&unequal_test, &build_equal_test(4)]), Ok(()));
    assert!(check_rewrite("x86_64", [&unequal_test, &build_equal_test(6)]).is_err());

    let registers = "csr_64, implicit $rsp, implicit $ssp";
    let unfused_code = format!("{} | {return_one} | TCRETURNdi64 @g, 0, {registers}", jcc(2, 4));
    let build_fused_code =
        |code| format!("successors: %bb.1; TCRETURNdi64cc @g, 0, {code}, {registers}, implicit $eflags | {return_one}");
    assert_eq!(check_rewrite("x86_64", [&unfused_code, &build_fused_code(4)]), Ok(()));
    assert!(check_rewrite("x86_64", [&unfused_code, &build_fused_code(5)]).is_err());
}

#[test]
fn checks_x86_partial_registers() {
    let (add, branch) = ("$ch = ADD8ri $ch, 1, implicit-def $eflags", "JCC_1 %bb.2, 4, implicit $eflags");
    let (low_byte_def, copy, end) = ("$cl = MOV8ri 7", "$eax = MOV32rr $ecx", "RET64 $eax");
    let before = format!("{add}; {branch} | {low_byte_def}; {copy}; {end} | {low_byte_def}; {copy}; {end}");
    assert_eq!(
        check_rewrite("x86_64", [&before, &format!("{low_byte_def}; {add}; {branch} | {copy}; {end} | {copy}; {end}")]),
        Ok(())
    );
    assert!(
        check_rewrite("x86_64", [&before, &format!("{low_byte_def}; {copy}; {add}; {branch} | {end} | {end}")])
            .is_err()
    );
}

#[test]
fn checks_hoisting() {
    let before = "CMP; Bcc 0, %bb.2, FLAGS | OTHER; SET; USE; END | SET; END";
    assert_accepted(before, "SET; CMP; Bcc 0, %bb.2, FLAGS | OTHER; USE; END | END");
    assert_accepted(before, "CMP; SET; Bcc 0, %bb.2, FLAGS | OTHER; USE; END | END");
    assert_rejected(before, "SET; USE; CMP; Bcc 0, %bb.2, FLAGS | OTHER; END | END", "reads another value");
    assert_rejected(before, "OTHER; CMP; Bcc 0, %bb.2, FLAGS | SET; USE; END | SET; END", "did not execute it");
}

#[test]
fn checks_a_long_hoisted_sequence() {
    let sequence = "$x1 = ADDXri $x1, 1, 0;".repeat(5000);
    let before = format!("CBZX $x0, %bb.2 | {sequence} USE; END | {sequence} END");
    assert_accepted(&before, &format!("{sequence} CBZX $x0, %bb.2 | USE; END | END"));
    assert_rejected(&before, &format!("USE; {sequence} CBZX $x0, %bb.2 | END | END"), "reads another value");
}

#[test]
fn accepts_moving_a_def_only_if_it_is_dead() {
    let add = "$x3 = ADDSXri $x3, 1, 0, implicit-def $nzcv";
    let (branch, select) = ("Bcc 0, %bb.2, FLAGS", "$x2 = CSELXr $x1, $x2, 0, FLAGS");
    let before = |then: &str| format!("CMP; {branch} | {add}; {then}; END | {add}; END");
    assert_accepted(&before("SET"), &format!("{add}; CMP; {branch} | SET; END | END"));
    assert_rejected(&before("SET"), &format!("CMP; {add}; {branch} | SET; END | END"), "no longer executed");
    assert_rejected(&before(select), &format!("{add}; CMP; {branch} | {select}; END | END"), "reads another value");
    assert_rejected(
        "$x19 = MOVi64imm 1; $w19 = MOVi32imm 2; END",
        "$w19 = MOVi32imm 2; $x19 = MOVi64imm 1; END",
        "callee-saved or reserved",
    );
}

#[test]
fn checks_tail_merging_and_sinking() {
    let before = "CBZX $x0, %bb.2 | SET; OTHER; B %bb.3 | USE; SET | STORE; END";
    assert_accepted(before, "CBZX $x0, %bb.2 | OTHER; B %bb.3 | USE | SET; STORE; END");
    let before = "CBZX $x0, %bb.2 | SET; USE; B %bb.3 | SET | STORE; END";
    assert_rejected(before, "CBZX $x0, %bb.2 | USE | SET; STORE; END", "reads another value");
    assert_accepted("SET | USE; CBZX $x2, %bb.3 | SET; B %bb.1 | END", "| SET; USE; CBNZX $x2, %bb.1 | END");
}

#[test]
fn checks_memory_order() {
    assert_accepted("BESIDE; SPILL; LOAD; END", "LOAD; SPILL; BESIDE; END");
    assert_accepted("$x20 = MOVi64imm 1; CALL; END", "CALL; $x20 = MOVi64imm 1; END");
    assert_rejected("STORE; LOAD; END", "LOAD; STORE; END", "was reordered");
    assert_rejected("STORE; GROW; END", "GROW; STORE; END", "was reordered");
    assert_rejected("SET; CALL; END", "CALL; SET; END", "reads another value");
    let spill = "STRXui $x20, %stack.0, 0 :: (store (s64) into %stack.0)";
    assert_rejected(&format!("CALL; {spill}; END"), &format!("{spill}; CALL; END"), "was reordered");
    let acquire = "$x7 = LDARX $x8 :: (load acquire (s64))";
    assert_rejected(&format!("{acquire}; LOAD; END"), &format!("LOAD; {acquire}; END"), "was reordered");
    let wide_register_code = "$q8 = MOVIv2d_ns 0; CALL; STRQui $q8, $x20, 0; END";
    assert_rejected(wide_register_code, "CALL; $q8 = MOVIv2d_ns 0; STRQui $q8, $x20, 0; END", "reads another value");
}

#[test]
fn only_symmetric_operands_commute() {
    assert_accepted("$x1 = ADDXrs $x2, $x3, 0; END", "$x1 = ADDXrs $x3, $x2, 0; END");
    assert_accepted("$x1 = MADDXrrr $x2, $x3, $x4; END", "$x1 = MADDXrrr $x3, $x2, $x4; END");
    assert_rejected("$x1 = ADDXrs $x2, $x3, 1; END", "$x1 = ADDXrs $x3, $x2, 1; END", "no longer executed");
    assert_rejected("$x1 = SUBXrr $x2, $x3; END", "$x1 = SUBXrr $x3, $x2; END", "no longer executed");
}

#[test]
fn rejects_removing_a_loop() {
    assert_accepted("SET | B %bb.2 | B %bb.1", "SET | B %bb.1");
    assert_rejected("SET | CBZX $x0, %bb.1 | END", "SET; END", "loop");
    assert_rejected("SET | B %bb.1", "SET; END", "loop");
    assert_rejected(
        "CBZX $x0, %bb.2 | STORE; END | SET; B %bb.2",
        "STORE; CBZX $x0, %bb.2 | END | SET; B %bb.2",
        "loop",
    );
}

#[test]
fn checks_jump_tables() {
    let build_switch = |table: &str, code: &str| {
        format!(
            "jumpTable: {{ kind: block-address, entries: [{{ id: 0, blocks: [{table}] }}] }}\n\
             successors: %bb.1, %bb.2; $x9 = ADR %jump-table.0; {code}"
        )
    };
    let before = build_switch("'%bb.1', '%bb.2'", "BR $x9 | LOAD; SET; END | LOAD; END");
    assert_accepted(&before, &build_switch("'%bb.2', '%bb.1'", "LOAD; BR $x9 | END | SET; END"));
    assert_rejected(&before, &build_switch("'%bb.1', '%bb.2'", "LOAD; BR $x9 | END | SET; END"), "no longer executed");
}

#[test]
fn checks_exception_edges() {
    let before = "successors: %bb.1, %bb.2; CALL | $x20 = MOVi64imm 1; END | pad: END";
    assert_rejected(
        before,
        "successors: %bb.1, %bb.2; $x20 = MOVi64imm 1; CALL | END | pad: END",
        "did not execute it",
    );
    assert_rejected(before, "successors: %bb.1; CALL | $x20 = MOVi64imm 1; END | pad: END", "lost an edge");
    assert_rejected("END | pad: END", "END", "block was removed");
}

#[test]
fn rejects_an_implicit_def_of_a_live_value() {
    assert_accepted("$x2 = ADDXri undef $x1, 1, 0; SET; END", "$x1 = IMPLICIT_DEF; USE; SET; END");
    assert_rejected("SET; USE; END", "SET; $x1 = IMPLICIT_DEF; USE; END", "reads another value");
}

#[test]
fn checks_debug_values() {
    let reason = "did not have";
    let before = "DBG_VALUE 1, VAR; CBZX $x0, %bb.2 | DBG_VALUE 2, VAR; SET; END | SET; END";
    let build_hoisted_body = |above: &str, other_successor: &str| {
        format!("DBG_VALUE 1, VAR; {above}; SET; CBZX $x0, %bb.2 | DBG_VALUE 2, VAR; END | {other_successor}; END")
    };
    assert_accepted(before, &build_hoisted_body("DBG_VALUE $noreg, VAR", "DBG_VALUE 1, VAR"));
    assert_rejected(before, &build_hoisted_body("DBG_VALUE 2, VAR", ""), reason);
    assert_rejected(before, &build_hoisted_body("DBG_VALUE $noreg, VAR", "DBG_VALUE 2, VAR"), reason);
    assert_rejected("DBG_VALUE $x1, VAR; SET; END", "SET; DBG_VALUE $x1, VAR; END", reason);
    assert_rejected("DBG_VALUE 1, VAR; SET; DBG_VALUE 2, VAR; USE; END", "SET; USE; DBG_VALUE 1, VAR; END", reason);
    assert_rejected("DBG_PHI $x1, 1; SET; END", "SET; DBG_PHI $x1, 1; END", "another value");
    let before = "CBZX $x0, %bb.2 | OTHER; SET; DBG_VALUE 1, VAR; USE; END | SET; USE; END";
    assert_rejected(before, "CBZX $x0, %bb.2 | OTHER | SET; DBG_VALUE 1, VAR; USE; END", reason);
}
