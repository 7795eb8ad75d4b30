//! Malformed input must produce a diagnostic at the error's location and leave the existing output unchanged. Input
//! that differs only in encoding or formatting must produce the same output as `VALID_MIR`.

use std::fs;

use mir_tests::{RunCommand, create_llvm_command, create_mirctl_command, create_temp_directory};

const VALID_MIR: &str = r#"--- |
  target triple = "x86_64-unknown-linux-gnu"
  @total = global i32 0
  define i32 @pick(ptr %p) {
  start:
    ret i32 0
  }
...
---
name: pick
tracksRegLiveness: true
body: |
  bb.0.start:
    successors: %bb.1, %bb.2
    liveins: $rdi, $esi
    TEST32rr $esi, $esi, implicit-def $eflags
    JCC_1 %bb.2, 4, implicit $eflags
  bb.1:
    liveins: $rdi
    $edx = MOV32ri 7
    $eax = MOV32rm $rdi, 1, $noreg, 0, $noreg :: (load (s32) from %ir.p)
    $eax = ADD32rr $eax, $edx, implicit-def dead $eflags
    RET64 $eax
  bb.2:
    $edx = MOV32ri 7
    MOV32mr $rip, 1, $noreg, @total, $noreg, $edx
    RET64 $edx
...
"#;

/// Returns `VALID_MIR` with the first occurrence of `old` replaced by `new`.
fn replace_first(old: &str, new: &str) -> String {
    assert!(VALID_MIR.contains(old), "VALID_MIR does not contain `{old}`");
    VALID_MIR.replacen(old, new, 1)
}

/// `expected` is the diagnostic's prefix after the file name, followed by further substrings separated by ` ... `.
#[track_caller]
fn assert_rejected(command: &[&str], input: impl AsRef<[u8]>, expected: &str) {
    let directory = create_temp_directory();
    let old_output = directory.path().join("out.mir");
    fs::write(directory.path().join("in.mir"), input).unwrap();
    fs::write(&old_output, "old").unwrap();
    let output =
        create_mirctl_command().args(command).arg("in.mir").current_dir(&directory).run_with_input(&[]).unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    let mut parts = expected.split(" ... ");
    let has_expected_prefix = message.starts_with(&format!("in.mir:{}", parts.next().unwrap()));
    assert!(has_expected_prefix && parts.all(|part| message.contains(part)), "expected {expected}\ngot {message}");
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(fs::read_to_string(old_output).unwrap(), "old");
    assert_eq!(directory.path().read_dir().unwrap().count(), 2, "a temporary file was not removed");
}

#[track_caller]
fn assert_parse_error(input: impl AsRef<[u8]>, expected: &str) {
    assert_rejected(&["hoist", "-o", "out.mir"], input, expected);
}

#[track_caller]
fn assert_verify_error(input: String, expected: &str) {
    assert_rejected(&["verify"], input, expected);
}

#[test]
fn rejects_non_mir_input() {
    assert_parse_error("", "1:1: error: the file contains neither an IR module nor a machine function");
    assert_parse_error(b"BC\xc0\xde\x35\x14", " error: the input is LLVM bitcode");
    assert_parse_error(b"ab\xc0\xde", "1:3: error: the input is not UTF-8 text");
    assert_parse_error(
        format!("\u{feff}{VALID_MIR}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        "1:1: error: the input is not UTF-8",
    );
    assert_parse_error("define void @f() {\n  ret void\n}\n", " error: this is LLVM IR, not MIR ... llc -stop-before");
    assert_parse_error(
        replace_first("--- |\n", "--- |"),
        "1:8: error: the IR module must start on the line after `--- |`",
    );
    assert_parse_error(
        replace_first("x86_64", "mips64"),
        "2:20: error: unsupported target \"mips64-unknown-linux-gnu\"",
    );
}

#[test]
fn rejects_malformed_yaml() {
    assert_parse_error(
        replace_first("tracksRegLiveness", "trackRegLiveness"),
        "11:1: error: unknown key `trackRegLiveness` ... did you mean `tracksRegLiveness`?",
    );
    assert_parse_error(replace_first(": true", ": maybe"), "11:20: error: expected `true` or `false`");
    assert_parse_error(
        replace_first("name: pick", "name: other"),
        "10:7: error: the IR module has no function `other`",
    );
    assert_parse_error(replace_first("body:", "name: pick\nbody:"), "12:1: error: duplicate key `name`");
    assert_parse_error(
        replace_first("body:", "allVRegsAllocated: true\nbody:"),
        "12:1: error: unknown key `allVRegsAllocated` ... another LLVM version",
    );
    assert_parse_error(
        replace_first("body:", "frameInfo:\n  savePoint:       ''\nbody:").replace("TEST32rr", "PEXTRDxx"),
        "18:5: error: unknown x86_64 opcode `PEXTRDxx` ... only an older llc prints ... another LLVM version",
    );
    assert_parse_error(
        replace_first("body:", "noPhis: true\nbody:").replace("TEST32rr", "PEXTRDrr"),
        "17:5: error: unknown x86_64 opcode `PEXTRDrr` ... only in LLVM 19 ... 12:1: error: unknown key `noPhis`",
    );
    assert_parse_error(
        replace_first("body:", &format!("stack: {}\nbody:", "[".repeat(50_000))),
        "12: ... recursion limit",
    );
    assert_parse_error(
        format!("{VALID_MIR}{}", &VALID_MIR[VALID_MIR.find("---\nname").unwrap()..]),
        "29:1: error: the function `pick` is defined twice",
    );
}

#[test]
fn rejects_malformed_instructions() {
    assert_parse_error(
        replace_first("TEST32rr", "TSET32rr"),
        "16:5: error: unknown x86_64 opcode `TSET32rr` ... did you mean `TEST32rr`?",
    );
    assert_parse_error(
        replace_first("$edx = ", "$edz = "),
        "20:6: error: unknown x86_64 register `edz` ... did you mean `edi`?",
    );
    assert_parse_error(
        replace_first("$edx = ", "%edx = "),
        "20:5: error: virtual register has no register class ... is spelled `$edx`",
    );
    assert_parse_error(replace_first("    $edx = ", "\t$edx = "), "20:2: error: expected a line indented with spaces");
    assert_parse_error(
        "name: f\nbody: |\n  bb.0:\n    ECALL\n",
        "4:5: error: unknown ... names no target ... `--triple`",
    );
    assert_parse_error(
        replace_first("MOV32ri 7", "MOV32ri"),
        "20:5: error: `MOV32ri` takes 2 explicit operands ... but has 1",
    );
    assert_parse_error(
        replace_first("MOV32ri 7", "MOV32ri 7, 8"),
        "20:5: error: `MOV32ri` takes 2 explicit operands ... but has 3",
    );
    assert_parse_error(
        replace_first("MOV32ri 7", "MOV32ri 123456789012345678901234567890"),
        "20:20: error: the number 1234 ... is too large",
    );
    assert_parse_error(
        replace_first(", implicit-def $eflags", ""),
        "16:5: error: `TEST32rr` lacks the operand `implicit-def $eflags`",
    );
    assert_parse_error(
        replace_first("%bb.2, 4", "%bb.2, 16"),
        "17:5: error: `JCC_1` needs a condition code from 0 to 15 as operand 1",
    );
    assert_parse_error(replace_first("%ir.p)", "%stack.3)"), "21:67: error: `%stack.3` is not defined");
    assert_parse_error(
        replace_first("RET64 $eax", "RET64 $eax, debug-location !9"),
        "23:32: error: the metadata `!9` is not defined",
    );
}

#[test]
fn reports_invisible_characters() {
    assert_parse_error(
        replace_first("$edx = ", "$edx\u{a0}= "),
        "20:9: error: expected `=` ... U+00A0, which is non-ASCII whitespace",
    );
    assert_parse_error(
        replace_first("$edx = ", "\u{1b}[1m$edx = "),
        "20:5: error: ... U+001B ... ANSI escape sequence",
    );
    assert_parse_error(replace_first("MOV32ri 7", "MOV32ri 7\u{200b}"), "20:21: error: ... U+200B, which is invisible");
}

#[test]
fn rejects_invalid_control_flow() {
    assert_parse_error(replace_first("JCC_1 %bb.2", "JCC_1 %bb.7"), "17:11: error: the block `%bb.7` is not defined");
    assert_parse_error(
        replace_first("%bb.1, %bb.2", "%bb.1").replace("body:", "failsVerification: true\nbody:"),
        "18:5: error: branch target `%bb.2` is not a successor of its block",
    );
    assert_parse_error(
        replace_first("  bb.1:", "    NOOP\n  bb.1:"),
        "18:5: error: only terminators may follow a branch",
    );
    assert_parse_error(
        replace_first("  bb.2:", "  bb.2 (address-taken):"),
        "24:9: error: unknown block attribute ... was renamed to",
    );
    assert_parse_error(replace_first("  bb.2:", "  bb.1:"), "24:3: error: the block `bb.1` is defined twice");
    assert_parse_error(
        replace_first("%bb.1, %bb.2", "%bb.1"),
        "17:5: error: branch target `%bb.2` is not a successor of its block",
    );
    assert_parse_error(
        replace_first("%bb.1, %bb.2", "%bb.2"),
        "13:3: error: fallthrough block `%bb.1` is not a successor of this block",
    );
}

#[test]
fn truncated_input_never_panics() {
    for length in (0..VALID_MIR.len()).step_by(11) {
        let output =
            create_mirctl_command().args(["fold", "-"]).run_with_input(&VALID_MIR.as_bytes()[..length]).unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success()
                || (output.status.code() == Some(1)
                    && message.contains("error: ")
                    && !message.contains("internal error")),
            "{length}"
        );
    }
}

#[test]
fn verify_accepts_valid_input() {
    assert_eq!(create_mirctl_command().args(["verify", "-"]).pipe_text(VALID_MIR).unwrap(), "");
}

#[test]
fn verify_rejects_invalid_liveness() {
    assert_verify_error(replace_first("$rdi, $esi", "$rdi"), "16:5: error: `$esi` is read here but has no value");
    assert_verify_error(
        replace_first("$edx = MOV32ri", "dead $edx = MOV32ri"),
        "22:5: error: `$edx` is read here but has no value",
    );
    assert_verify_error(
        replace_first("RET64 $eax", "CALL64pcrel32 @pick, csr_64, implicit $rsp, implicit $ssp\n    RET64 $eax"),
        "24:5: error: `$eax` is read here but has no value",
    );
    assert_verify_error(
        replace_first("$noreg, $edx", "$noreg, killed $edx"),
        "27:5: error: `$edx` is read here but has no value",
    );
    assert_verify_error(
        replace_first("$rdi, $esi", "$esi"),
        "18:3: error: `$rdi` is live into this block, but not out of its predecessor `%bb.0`",
    );
    assert_verify_error(
        replace_first(
            "implicit $eflags\n  bb.1:\n    liveins:",
            "implicit killed $eflags\n  bb.1:\n    liveins: $eflags,",
        ),
        "18:3: error: `$eflags` is live into this block, but not out of its predecessor `%bb.0`",
    );
}

#[test]
fn verify_rejects_invalid_structure() {
    assert_verify_error(
        replace_first("$edx = MOV32ri", "$rdx = MOV32ri"),
        "20:5: error: operand 0 must be of class `gr32`, and `$rdx` is not",
    );
    assert_verify_error(
        replace_first("ADD32rr $eax, $edx", "ADD32rr $edx, $eax"),
        "22:5: error: `$edx` is tied to `$eax`, so the two must be the same register",
    );
    assert_verify_error(
        replace_first("RET64 $eax", "RET64 $eax\n    $eax = MOV32ri 0"),
        "24:5: error: only terminators may follow a terminator",
    );
    assert_verify_error(
        replace_first("%bb.1, %bb.2", "%bb.1, %bb.2, %bb.1"),
        "13:3: error: `%bb.1` is listed twice as a successor",
    );
    assert_verify_error(
        VALID_MIR.replace("MOV32ri 7", "MOV32ri 7, debug-instr-number 1"),
        "25:5: error: `debug-instr-number 1` is used twice",
    );
    assert_verify_error(
        replace_first("$edx = MOV32ri 7", "$edx = IMPLICIT_DEF debug-instr-number 1"),
        "20:5: error: an instruction that emits no code cannot have a `debug-instr-number`",
    );
}

#[test]
fn verify_rejects_invalid_virtual_registers() {
    assert_verify_error(
        replace_first("$edx = MOV32ri 7", "$edx = COPY %0:gr32"),
        "20:5: error: `%0` is read but never defined",
    );
    assert_verify_error(
        replace_first("$edx = MOV32ri 7", "%0:gr64 = MOV32ri 7"),
        "20:5: error: operand 0 must be of class `gr32`, and `%0` is not",
    );
    assert_verify_error(
        VALID_MIR.replace("$edx = MOV32ri", "%0:gr32 = MOV32ri").replace("body:", "isSSA: true\nbody:"),
        "26:5: error: `%0` is defined twice in SSA form",
    );
    assert_verify_error(
        replace_first("$edx = MOV32ri 7", "%0:gr32 = PHI %0, %bb.2"),
        "20:5: error: a PHI must list each predecessor of its block, and no other block",
    );
    assert_verify_error(
        replace_first("RET64 $eax", "%0:gr32 = PHI %0, %bb.0"),
        "23:5: error: a PHI must come before the other instructions of its block",
    );
}

#[test]
fn verify_rejects_undefined_ir_references() {
    assert_verify_error(replace_first("%ir.p", "%ir.q"), "21:5: error: the IR does not define `%ir.q`");
    assert_verify_error(replace_first("$noreg, @total", "$noreg, @sum"), "26:5: error: the IR does not define `@sum`");
    assert_verify_error(replace_first("bb.0.start", "bb.0.entry"), "13:3: error: the IR function has no block `entry`");
    assert_verify_error(
        replace_first("$noreg, @total", "$noreg, blockaddress(@pick, %ir-block.end)"),
        "26:5: error: the IR does not define `blockaddress(@pick, %ir-block.end)`",
    );
}

/// llc's output confirms that each variant is valid and equivalent.
#[test]
fn yaml_variants_that_llc_accepts_produce_identical_output() {
    let insert_frame = |frame: &str| replace_first("body:", &format!("{frame}\nbody:"));
    let canonical_text = insert_frame("stack: [ { id: 0, size: 4 } ]\nconstants: [ { id: 0, value: 'i32 1' } ]");
    let build_variant = |old: &str, new: &str| {
        assert!(canonical_text.contains(old), "the input has no `{old}`");
        canonical_text.replacen(old, new, 1)
    };
    let variants = [
        build_variant("---\nname", "name"),
        build_variant("---\nname", "# A comment.\n\nname"),
        build_variant("--- |", "|"),
        build_variant("--- |", "--- # A comment.\n|"),
        build_variant("--- |", "--- !!str |"),
        build_variant("---\nname", "%YAML 1.2\n---\nname"),
        build_variant("[ { id: 0, size: 4 } ]", "[\n{ id: 0,\nsize: 4 }\n]"),
        build_variant("[ { id: 0, size: 4 } ]", "\n  - { id: 0, # A ] in a comment.\n\tsize: 4\n}"),
        build_variant("size: 4 } ]", "size: 4,, }, , ]# A comment."),
        build_variant("'i32 1'", "'i32\n1'"),
        build_variant("[ { id: 0, value: 'i32 1' } ]", "\n- id: 0\n  value: \"i32\n1\""),
        build_variant("[ { id: 0, value: 'i32 1' } ]", "\n- id: 0\n  value: |-\n    i32 1"),
        build_variant("name: pick", "name:\tpick\nisSSA: <none>"),
        build_variant("%ir.p)", "%ir.p),"),
        build_variant("MOV32ri 7", "MOV32ri /* Two\n    lines. */ 7"),
        build_variant("bb.1:", "bb.1 ():"),
    ];
    let format_both = |text: &str| {
        [create_mirctl_command().args(["fmt", "-"]), create_llvm_command("llc").args(["-x", "mir", "-run-pass=none"])]
            .map(|command| command.pipe_text(text).unwrap_or_else(|error| panic!("{error}\n{text}")))
    };
    let expected = format_both(&canonical_text);
    variants.iter().for_each(|text| assert_eq!(format_both(text), expected, "{text}"));

    // A diagnostic after non-canonical YAML reports the original line and column.
    assert_parse_error(insert_frame("stack: [\n{ id: 0, # é\nsise: 4 } ]"), "14:1: error: unknown key `sise`");
    assert_parse_error(
        replace_first("---\nname", "name").replace("TEST32rr", "TSET32rr"),
        "15:5: error: unknown x86_64 opcode",
    );
}

#[test]
fn encoding_and_whitespace_variants_produce_identical_output() {
    let hoist = |text: &str| create_mirctl_command().args(["hoist", "-"]).pipe_text(text).unwrap();
    let expected = hoist(VALID_MIR);
    assert_eq!(expected.matches("MOV32ri 7").count(), 1, "nothing was hoisted");
    let variants = [
        ("a byte order mark", format!("\u{feff}{VALID_MIR}")),
        ("CRLF", VALID_MIR.replace('\n', "\r\n")),
        ("CR", VALID_MIR.replace('\n', "\r")),
        ("mixed line endings", VALID_MIR.replace(":\n", ":\r\n")),
        ("tabs between tokens", VALID_MIR.replace(" = MOV", "\t=\tMOV").replace(", $", ",\t$")),
        ("no spaces after commas", VALID_MIR.replace(", ", ",")),
        ("trailing whitespace", VALID_MIR.replace("eflags\n", "eflags  \n").replace("true\n", "true \n")),
        ("blank lines", replace_first("  bb.1:", "\n\n  bb.1:\n").replace("---\n", "\n---\n\n")),
        ("comments", format!("# Title\n{}", replace_first("  bb.1:", "  ; Falls through.\n  bb.1: ; Loads."))),
        ("no trailing newline", VALID_MIR.trim_end().to_owned()),
        ("no document end markers", VALID_MIR.replace("...\n", "")),
        (
            "keys in another order",
            replace_first("tracksRegLiveness: true\n", "").replace("$edx\n...", "$edx\ntracksRegLiveness: true\n..."),
        ),
        ("quoted values", replace_first("name: pick", "name: \"pick\"")),
        ("deeper indentation", VALID_MIR.replace("\n    $e", "\n        $e")),
        ("successors with equal weights", replace_first("%bb.1, %bb.2", "%bb.1(5), %bb.2(5)")),
        ("`_` for `$noreg`", VALID_MIR.replace("$noreg", "_")),
        ("a size in bytes", replace_first("load (s32)", "load 4")),
    ];
    for (name, text) in variants {
        assert_eq!(hoist(&text), expected, "with {name}");
    }
    let hoist_with_module_id =
        |padding: &str| hoist(&replace_first("--- |\n", &format!("--- |\n  ; ModuleID = 'a.c'{padding}\n  ; Why.\n")));
    assert_eq!(hoist_with_module_id("  "), hoist_with_module_id(""));
}
