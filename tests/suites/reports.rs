//! `--explain`, `--diff` and `--dot` must match the edits that the passes made, and escape text from the input.

use std::fs;
use std::process::Command;

use mir_tests::generator::{self, Arch};
use mir_tests::{
    RunCommand, create_bash_command, create_mirctl_command, create_temp_directory, get_mirctl_path, get_tests_directory,
};
use serde_json::Value;

fn read_example() -> String {
    fs::read_to_string(mir_tests::get_example_path("func.mir")).unwrap()
}

fn run_mirctl(line: &str, input: &str) -> String {
    create_mirctl_command().args(line.split(' ')).arg("-").pipe_text(input).unwrap()
}

fn get_array<'v>(value: &'v Value, key: &str) -> &'v [Value] {
    value[key].as_array().unwrap()
}

#[test]
fn explanations_account_for_every_move_and_every_branch() {
    let directory = create_temp_directory();
    let output_path = directory.path().join("out.mir");
    for text in [Arch::X86_64, Arch::AArch64].map(|arch| generator::generate_module(arch, 0..100)) {
        for pass in ["hoist", "fold", "hoist --aggressive", "fold --aggressive"] {
            let report = run_mirctl(&format!("{pass} --explain --json -o {}", output_path.display()), &text);
            assert_eq!(
                fs::read_to_string(&output_path).unwrap(),
                run_mirctl(pass, &text),
                "--explain changed the output"
            );
            let functions: Vec<Value> = report.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
            assert_eq!(functions.len(), 100);
            assert!(functions.iter().any(|function| function["counts"]["instructions_hoisted"].is_u64()));
            functions.iter().for_each(|function| check_function(function, &text));
        }
    }
}

fn check_function(function: &Value, text: &str) {
    let blocks = get_array(function, "blocks");
    for kind in ["hoisted", "sunk"] {
        let moves = blocks.iter().flat_map(|block| get_array(block, kind));
        let removed_count: usize = moves.map(|copies| copies.as_array().unwrap().len() - 1).sum();
        assert_eq!(
            function["counts"][format!("instructions_{kind}")].as_u64().unwrap_or(0),
            removed_count as u64,
            "{function}"
        );
    }
    for block in blocks {
        assert_eq!(block["branch"].is_null(), get_array(block, "stopped").is_empty(), "{block}");
        for stop in get_array(block, "stopped") {
            let reason = stop["reason"].as_str().unwrap();
            if reason.starts_with("overwrites") || reason == "reads-result" {
                assert!(stop["register"].is_string() && stop["by"].is_object(), "{stop}");
            }
        }
        for copy in get_array(block, "hoisted").iter().flat_map(|copies| copies.as_array().unwrap()) {
            let line = text.lines().nth(copy["line"].as_u64().unwrap() as usize - 1).unwrap();
            let opcode =
                copy["text"].as_str().unwrap().split([' ', ',']).find(|word| word.starts_with(char::is_uppercase));
            assert!(line.contains(opcode.unwrap()), "{copy} is not {line}");
        }
    }
}

#[test]
fn colour_is_enabled_only_on_terminals_by_default() {
    let run_on_terminal = |no_colour: &str| {
        let line = format!("'{}' hoist --diff ../examples/func.mir", get_mirctl_path().display());
        let mut script = Command::new("script");
        script.args(["-qec", &line, "/dev/null"]).current_dir(get_tests_directory()).env_remove("MIRCTL_SERVER");
        script.env("TERM", "xterm").env("NO_COLOR", no_colour).read_stdout().unwrap()
    };
    let added_line = "\x1b[32m+    $eax = MOV32ri 100\x1b[0m";
    assert!(run_on_terminal("").contains(added_line));
    assert!(run_mirctl("hoist --diff --color always", &read_example()).contains(added_line));
    for plain in [run_on_terminal("1"), run_mirctl("hoist --diff", &read_example())] {
        assert!(plain.contains("+    $eax = MOV32ri 100") && !plain.contains('\x1b'), "{plain}");
    }
}

#[test]
fn special_characters_in_names_are_escaped() {
    let text = read_example()
        .replace("@scale", r#"@"</font>&\5CN\22\1B[2J\0Ax""#)
        .replace("name: scale", r#"name: "</font>&\\N\"\e[2J\nx""#)
        .replace("MOV32ri 100", r#"MOV32ri &"<b>\5CG""#);
    for report in ["--explain", "--diff", "--dot", "--explain --json"] {
        let output = run_mirctl(&format!("hoist {report}"), &text);
        assert!(!output.contains('\x1b') && !output.contains("\nx"), "{output}");
    }
    let svg = Command::new("dot").arg("-Tsvg").pipe_text(&run_mirctl("hoist --dot", &text)).unwrap();
    assert!(svg.contains(r"&lt;/font&gt;&amp;\N&quot; [2J x") && svg.contains(r"&lt;b&gt;\5CG"), "{svg}");
}

#[test]
fn reports_follow_input_order() {
    let directory = create_temp_directory();
    fs::write(directory.path().join("small.mir"), read_example()).unwrap();
    fs::write(directory.path().join("big.mir"), generator::generate_module(Arch::X86_64, 0..30)).unwrap();
    let run_mirctl =
        |line: &str| create_mirctl_command().args(line.split(' ')).current_dir(&directory).read_stdout().unwrap();
    assert_eq!(
        run_mirctl("fold --diff small.mir big.mir"),
        run_mirctl("fold --diff small.mir") + &run_mirctl("fold --diff big.mir")
    );

    run_mirctl("fmt --in-place big.mir");
    run_mirctl("pack big.mir -o big.mirb");
    assert_eq!(
        run_mirctl("fold --explain big.mirb").replace("big.mirb", "big.mir"),
        run_mirctl("fold --explain big.mir")
    );
}

#[test]
fn invalid_options_are_diagnosed() {
    for (line, status, message) in [
        ("hoist --explain --function scael", 1, "did you mean `scale`?"),
        ("hoist --json", 2, "--json needs --explain"),
        ("hoist --function scale", 2, "--explain"),
        ("fold --diff --dot", 2, "cannot be used with"),
        ("run -p debugify --diff", 2, "a report requires `hoist` or `fold`"),
    ] {
        let output =
            create_mirctl_command().args(line.split(' ')).arg("-").run_with_input(read_example().as_bytes()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}");
        assert!(output.stdout.is_empty() && String::from_utf8_lossy(&output.stderr).contains(message), "{output:?}");
    }
}

/// A branch whose successors both contain `count` instructions, each with a variable in one more nested scope.
fn build_nested_variables(count: usize) -> String {
    let (mut metadata, mut code) = (String::new(), String::new());
    for index in 0..count {
        let (parent, scope, variable) = (2 * index + 2, 2 * index + 4, 2 * index + 5);
        metadata += &format!("  !{scope} = distinct !DILexicalBlock(scope: !{parent}, file: !1, line: {index})\n");
        metadata += &format!("  !{variable} = !DILocalVariable(name: \"v{index}\", scope: !{scope}, file: !1)\n");
        code += &format!("    $eax = MOV32ri {index}\n");
        code += &format!("    DBG_VALUE $eax, $noreg, !{variable}, !DIExpression(), debug-location !3\n");
    }
    format!(
        r#"--- |
  target triple = "x86_64-linux-gnu"
  define void @f() !dbg !2 {{ ret void }}
  !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
  !1 = !DIFile(filename: "a.c", directory: "")
  !2 = distinct !DISubprogram(name: "source_name", unit: !0, spFlags: DISPFlagDefinition)
  !3 = !DILocation(line: 1, scope: !2)
{metadata}...
---
name: f
body: |
  bb.0:
    JCC_1 %bb.2, 4, implicit $eflags
  bb.1:
{code}    RETI64 1
  bb.2:
{code}    RETI64 2
"#
    )
}

/// Each report takes seconds. A report that is quadratic in the instruction count would take many minutes.
#[test]
fn reports_finish_on_large_blocks_and_deep_scopes() {
    const COUNT: usize = 20_000;
    let (directory, text) = (create_temp_directory(), build_nested_variables(COUNT));
    fs::write(directory.path().join("input.mir"), &text).unwrap();
    fs::write(directory.path().join("lost.mir"), text.replace("DBG_VALUE $eax", "DBG_VALUE $noreg")).unwrap();
    for (script, marker) in [
        ("mirctl hoist --diff input.mir", "+    $eax = MOV32ri"),
        ("mirctl hoist --dot input.mir", ">+   $eax = MOV32ri"),
        ("mirctl hoist --explain input.mir", "  hoisted\n"),
        ("not mirctl compare --json input.mir lost.mir", r#""declared_in":"source_name""#),
        (
            "mirctl run -p strip-debug,debugify input.mir | sed '/^  bb.2/,${/MOV32ri/d}' | not mirctl check-debugify - 2>&1",
            "Missing line",
        ),
    ] {
        let report = create_bash_command(script, directory.path()).read_stdout().unwrap();
        assert_eq!(report.matches(marker).count(), COUNT, "{script}");
    }
}
