//! Inputs of shapes on which a quadratic pass would run for hours. Each must finish within the shell helper's timeout.

use std::fs;

use mir_tests::{RunCommand, create_bash_command, create_temp_directory};

const SIZE: usize = 60_000;
const LIVE_INS: &str = "    liveins: $edi, $rsi\n";
const IR: &str = r#"--- |
  target triple = "x86_64-unknown-linux-gnu"
  define void @f() !dbg !1 { ret void }
  !0 = !DIFile(filename: "a.c", directory: "/")
  !1 = distinct !DISubprogram(name: "f", file: !0)
  !2 = !DILocation(line: 1, scope: !1)
"#;

fn format_debug_value(index: usize, register: &str) -> String {
    format!("    DBG_VALUE {register}, $noreg, !{}, !DIExpression(), debug-location !2\n", 10 + index)
}

fn format_store(value: usize) -> String {
    format!("    MOV32mi $rsi, 1, $noreg, 0, $noreg, {value} :: (store (s32))\n")
}

fn format_branch(target: usize) -> String {
    format!(
        "  bb.0:\n{LIVE_INS}    TEST32rr $edi, $edi, implicit-def $eflags\n    JCC_1 %bb.{target}, 4, implicit $eflags\n"
    )
}

fn format_jump_block(number: usize, code: &str, target: usize) -> String {
    format!("  bb.{number}:\n{LIVE_INS}{code}    JMP_1 %bb.{target}\n")
}

fn format_exit_block(number: usize, code: &str) -> String {
    format!("  bb.{number}:\n{LIVE_INS}{code}{}    RET64\n", format_store(number))
}

/// Returns what `mirctl ARGUMENTS` prints for a function with `body`.
fn transform(arguments: &str, body: &str) -> String {
    let variables: String = (0..SIZE)
        .map(|index| format!("  !{} = !DILocalVariable(name: \"v{index}\", scope: !1)\n", 10 + index))
        .collect();
    let directory = create_temp_directory();
    let text = format!("{IR}{variables}...\n---\nname: f\ntracksRegLiveness: true\nbody: |\n{body}...\n");
    fs::write(directory.path().join("input.mir"), text).unwrap();
    create_bash_command(&format!("mirctl {arguments} input.mir"), directory.path()).read_stdout().unwrap()
}

#[test]
fn a_chain_of_jumps_with_debug_values_is_bypassed_in_either_order() {
    let format_link = |index, target| format_jump_block(index + 1, &format_debug_value(index, "$edi"), target);
    let forward: String = (0..SIZE).map(|index| format_link(index, index + 2)).collect();
    let backward: String =
        (0..SIZE).map(|index| format_link(index, if index == 0 { SIZE + 1 } else { index })).collect();
    for (first, chain) in [(1, forward), (SIZE, backward)] {
        let entry = format_branch(SIZE + 1) + &format!("    JMP_1 %bb.{first}\n");
        let output = transform("fold", &(entry + &chain + &format_exit_block(SIZE + 1, "")));
        assert_eq!((output.matches("JMP_1").count(), output.matches("DBG_VALUE $noreg").count()), (0, SIZE));
    }
}

#[test]
fn a_reversed_chain_of_blocks_is_concatenated() {
    let chain: String = (2..=SIZE).map(|number| format_jump_block(number, &format_store(number), number - 1)).collect();
    let output = transform("fold", &(format_jump_block(0, "", SIZE) + &format_exit_block(1, "") + &chain));
    assert_eq!((output.matches("  bb.").count(), output.matches("MOV32mi").count()), (1, SIZE));
}

#[test]
fn aggressive_hoisting_past_debug_values_stops_at_its_limit() {
    const PAIR_COUNT: usize = SIZE / 3;
    let format_pair = |index| format!("    $eax = MOV32ri {index}\n") + &format_debug_value(index, "$ecx");
    let code: String = (0..PAIR_COUNT).map(format_pair).collect();
    let successors = [1, 2].map(|number| format_exit_block(number, &format!("    $ecx = MOV32ri {number}\n{code}")));
    let output = transform("fold --aggressive", &(format_branch(2) + &successors.concat()));
    assert_eq!(output.matches("$eax = MOV32ri").count(), 2 * PAIR_COUNT - 256);
}

#[test]
fn a_run_of_debug_values_is_checked() {
    let code = (0..SIZE).map(|index| format_debug_value(index, "$edi")).collect::<String>() + "    $eax = MOV32ri 1\n";
    let output =
        transform("fold --check", &(format_branch(2) + &format_exit_block(1, &code) + &format_exit_block(2, &code)));
    assert_eq!(output.matches("$eax = MOV32ri 1").count(), 1);
}
