//! Tests each limit in `docs/limits.md` that a small input can reach, at the limit and one above it.

use std::fs::File;

use mir_ipc::wire::{Header, MAX_FRAME_BYTES};
use mir_tests::{RunCommand, create_mirctl_command, create_temp_directory};

const DEBUG_INFO: &str = r#"
  !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
  !1 = !DIFile(filename: "a.c", directory: "")
  !2 = distinct !DISubprogram(name: "f", unit: !0, spFlags: DISPFlagDefinition)
  !3 = !DILocation(line: 1, scope: !2)"#;

/// Builds a module with one function. `statement` is its IR body; `keys` and `body` are its YAML keys and machine code.
fn build_module(ir: &str, statement: &str, keys: &str, body: &str) -> String {
    let function = format!("define void @f(ptr %p) {{\n  {statement}\n  ret void\n  }}");
    let ir = format!("target triple = \"x86_64-linux-gnu\"\n  {function}\n  {ir}");
    format!("--- |\n  {ir}\n...\n---\nname: f\n{keys}\nbody: |\n  bb.0:\n    {body}\n")
}

/// Builds a branch whose successors start with an identical instruction, with the suffixes `first` and `second`.
fn build_two_way_branch([first, second]: [String; 2]) -> String {
    let build_successor =
        |number, suffix| format!("  bb.{number}:\n    $eax = MOV32ri 1{suffix}\n    RET64 {number}\n");
    format!("JCC_1 %bb.2, 4, implicit $eflags\n{}{}", build_successor(1, first), build_successor(2, second))
        .replace("RET64", "RETI64")
}

fn build_nested_text(open: &str, innermost: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + innermost + &close.repeat(depth)
}

/// Returns the output of `command` after checking that it parses, or the diagnostics on failure.
fn run_command(command: &str, input: &str) -> Result<String, String> {
    let output = create_mirctl_command().args([command, "-"]).run_with_input(input.as_bytes()).unwrap();
    let [printed, messages] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    match output.status.code() {
        Some(0) => Ok(create_mirctl_command().args(["fmt", "-"]).pipe_text(&printed).unwrap()),
        Some(1) => Err(messages),
        _ => panic!("{}: {messages}", output.status),
    }
}

#[track_caller]
fn assert_limit(command: &str, limit: usize, message: &str, build_input: impl Fn(usize) -> String) {
    assert_eq!(run_command(command, &build_input(limit)).err(), None);
    let messages = run_command(command, &build_input(limit + 1)).err().unwrap_or_default();
    assert!(messages.contains(message), "{messages}");
}

#[test]
fn limits_input_size() {
    let directory = create_temp_directory();
    File::create(directory.path().join("a.mir")).unwrap().set_len(1 << 31).unwrap();
    let output = create_mirctl_command().args(["fmt", "a.mir"]).current_dir(&directory).run_with_input(&[]).unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("limit of 2 GiB"), "{output:?}");
}

#[test]
fn limits_frame_length() {
    let read_header = |length: usize| Header::read(&mut &[&(length as u32).to_le_bytes()[..], &[1; 8]].concat()[..]);
    assert_eq!(read_header(MAX_FRAME_BYTES).unwrap().length, MAX_FRAME_BYTES);
    assert!(read_header(MAX_FRAME_BYTES + 1).unwrap_err().to_string().contains("exceeds the size limit"));
}

#[test]
fn limits_yaml_nesting() {
    // No key accepts a value this deep, so there is a different error within the limit.
    let format_nested_yaml = |depth: usize| {
        run_command("fmt", &build_module("", "", &format!("stack: {}", build_nested_text("[", "", "]", depth - 1)), ""))
    };
    assert!(!format_nested_yaml(16).unwrap_err().contains("limit"));
    assert!(format_nested_yaml(17).unwrap_err().contains("YAML is nested deeper than the limit of 16"));
}

#[test]
fn limits_type_nesting() {
    let build_load = |depth| format!("%a = load {}, ptr %p", build_nested_text("[1 x ", "i8", "]", depth - 1));
    assert_limit("debugify", 256, "nested over 256 deep", |depth| build_module("", &build_load(depth), "", "RET64"));
    let extract =
        |depth| format!("%a = extractvalue {} undef{}", build_nested_text("{", "i8", "}", depth), ", 0".repeat(depth));
    assert_limit("debugify", 256, "cannot infer the result type", |depth| {
        build_module("", &extract(depth), "", "RET64")
    });
}

#[test]
fn limits_debug_location_nesting() {
    let build_location = |depth| build_nested_text("!DILocation(line: 1, scope: !2, inlinedAt: ", "!3", ")", depth);
    let build_input =
        |depth| build_module(DEBUG_INFO, "", "", &format!("RET64 debug-location {}", build_location(depth)));
    assert_limit("fmt", 1000, "deeper than the limit of 1000", build_input);
    let packed =
        create_mirctl_command().args(["pack", "-"]).run_with_input(build_input(1000).as_bytes()).unwrap().stdout;
    assert!(create_mirctl_command().args(["fmt", "-"]).run_with_input(&packed).unwrap().status.success());
}

#[test]
fn drops_a_merged_location_above_the_nesting_limit() {
    let hoist = |depth: usize| {
        let build_inline_chain = |column| {
            let innermost = format!("!DILocation(line: 1, column: {column}, scope: !2)");
            let call = innermost.replace(')', ", inlinedAt: ");
            format!("\n  !1{column} = {}", build_nested_text(&call, &innermost, ")", depth - 1))
        };
        let body = build_two_way_branch([1, 2].map(|column| format!(", debug-location !1{column}")));
        run_command(
            "hoist",
            &build_module(&[DEBUG_INFO, &build_inline_chain(1), &build_inline_chain(2)].concat(), "", "", &body),
        )
        .unwrap()
    };
    assert!(hoist(1000).contains("MOV32ri 1, debug-location !DILocation"));
    assert!(!hoist(1001).contains("debug-location"));
}

#[test]
fn limits_memory_operand_count() {
    let format_accesses = |size, count| format!(" :: {}", vec![format!("(load {size})"); count].join(", "));
    let build_input = |counts: [usize; 2]| {
        build_module("", "", "", &build_two_way_branch([format_accesses(4, counts[0]), format_accesses(2, counts[1])]))
    };
    assert_limit("hoist", 1024, "than the limit of 1024", |count| build_input([count, 1]));
    let count_merged_operands = |counts| run_command("hoist", &build_input(counts)).unwrap().matches("(load").count();
    assert_eq!([count_merged_operands([1023, 1]), count_merged_operands([1024, 1])], [1024, 0]);
}

#[test]
fn limits_metadata_node_ids() {
    let build_input = |number| build_module(&format!("!a = !{{!{number}}}\n  !{number} = !{{}}"), "", "", "RET64");
    assert_limit("strip-debug", u32::MAX as usize - 1, "too large", build_input);
    assert_limit("debugify", i32::MAX as usize, "needs metadata numbers below", build_input);
}

#[test]
fn limits_block_register_instruction_and_stack_ids() {
    let limit = u32::MAX as usize;
    assert_limit("fold", limit, "too large", |n| {
        build_module("", "", "", &format!("JMP_1 %bb.{n}\n  bb.{n}:\n    RET64"))
    });
    assert_limit("fold", limit, "too large", |n| build_module("", "", "", &format!("%{n}:gr32 = MOV32ri 1")));
    assert_limit("fold", limit, "too large", |n| build_module("", "", "", &format!("RET64 debug-instr-number {n}")));
    assert_limit("fold", limit, "error", |n| {
        build_module("", "", &format!("stack: [{{ id: {n}, size: 4 }}]"), "RET64")
    });
}

#[test]
fn duplicate_live_in_is_verified_once() {
    let body = format!("NOOP\n  bb.1:\n    liveins: {}$esi\n    RET64", "$edi, ".repeat(100_000));
    assert_eq!(
        create_mirctl_command()
            .args(["verify", "-"])
            .pipe_text(&build_module("", "", "tracksRegLiveness: true", &body))
            .unwrap(),
        ""
    );
}

#[test]
fn unlimited_nesting_does_not_overflow_the_stack() {
    const DEPTH: usize = 20_000;
    let constant =
        format!("@g = global ptr {}", build_nested_text("getelementptr (i8, ptr ", "null", ", i64 1)", DEPTH));
    let node = format!("!a = !{{!0}}\n  !0 = {}", build_nested_text("!{", "", "}", DEPTH));
    let input = build_module(&format!("{constant}\n  {node}"), "store i8 0, ptr @g", "", "RET64");
    for command in ["debugify", "strip-debug"] {
        assert_eq!(run_command(command, &input).err(), None);
    }
}
