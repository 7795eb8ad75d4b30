//! A run reports several errors but no cascading errors, and renders each error with its source line.

use mir_core::{Error, ErrorKind, Module, ReadOptions, Source};

const READ_OPTIONS: ReadOptions =
    ReadOptions { triple: Some("x86_64"), description: None, llvm_version: None, threads: 1 };

/// The first line of `body` is line 4 of the document.
fn make_function(name: &str, body: &str) -> String {
    let lines: String = body.lines().map(|line| format!("  {line}\n")).collect();
    format!("---\nname: {name}\nbody: |\n{lines}...\n")
}

fn parse_invalid(text: &str, options: &ReadOptions<'_>) -> (Error, String) {
    let source = Source::new("in.mir", text.as_bytes()).unwrap();
    let error = Module::parse(&source, options).unwrap_err();
    let rendered_text = source.render(&error);
    (error, rendered_text)
}

fn collect_error_lines(text: &str) -> Vec<usize> {
    let (error, _) = parse_invalid(text, &READ_OPTIONS);
    error.iter().map(|error| text[..error.offset().unwrap()].matches('\n').count() + 1).collect()
}

#[test]
fn renders_each_invalid_line_of_each_function_in_order() {
    let text = make_function("f", "bb.0:\n  $edz = MOV32ri 1\n  NOOP\n  TSET32rr $eax, $eax")
        + &make_function("valid", "bb.0:\n  RET64")
        + &make_function("g", "bb.0:\n  $eax = MOV32ri 1 2");
    let (error, rendered_text) = parse_invalid(&text, &READ_OPTIONS);
    let kinds: Vec<_> = error.iter().map(Error::kind).collect();
    assert_eq!(kinds, [ErrorKind::UnknownRegister, ErrorKind::UnknownOpcode, ErrorKind::Other]);
    assert_eq!(&text[error.span().unwrap()], "edz");
    let expected = "\
in.mir:5:6: error: unknown x86_64 register `edz`
  |
5 |     $edz = MOV32ri 1
  |      ^^^
  |
  = help: did you mean `edi`?
in.mir:7:5: error: unknown x86_64 opcode `TSET32rr`
  |
7 |     TSET32rr $eax, $eax
  |     ^^^^^^^^
  |
  = help: did you mean `TEST32rr`?
in.mir:19:22: error: expected `,` or the end of the line
   |
19 |     $eax = MOV32ri 1 2
   |                      ^
";
    assert_eq!(rendered_text, expected);
}

#[test]
fn reports_invalid_labels_and_lists_after_the_first_error() {
    let body = "bb.0:\n  BAD\nbb.1 (algin 4):\n  successors: %bb.2, 3\n  liveins: $edz\n  NOOP\nbb.0:";
    assert_eq!(collect_error_lines(&make_function("f", body)), [5, 6, 7, 8, 10]);
}

#[test]
fn reports_an_invalid_frame_and_continues_with_the_next_function() {
    let text = make_function("f\nalignment: 3", "bb.0:\n  BAD") + &make_function("g", "bb.0:\n  BAD");
    assert_eq!(collect_error_lines(&text), [3, 12]);
}

#[test]
fn reports_each_undefined_block_once() {
    let body = "bb.0:\n  JMP_1 %bb.7\nbb.1:\n  JMP_1 %bb.7\nbb.2:\n  JMP_1 %bb.8";
    assert_eq!(collect_error_lines(&make_function("f", body)), [5, 9]);
}

#[test]
fn one_invalid_line_causes_no_cascading_errors() {
    for (case, body, expected_line) in [
        ("label", "bb.0:\n  JMP_1 %bb.1\nb.1:\n  liveins: $edi\n  NOOP\n  RET64", 6),
        ("first label", "NOOP\nNOOP\nRET64", 4),
        ("list", "bb.0:\n  sucessors: %bb.1\n  liveins: $edi\nbb.1:\n  RET64", 5),
        ("bundle header", "bb.0:\n  BUNDEL {\n    NOOP\n  }\n  RET64", 5),
        ("bundle member", "bb.0:\n  BUNDLE {\n    BAD }\nbb.1:\n  BUNDLE { NOOP }", 6),
        ("definition", "bb.0:\n  %0:gr33 = MOV32ri 1\n  $eax = COPY %0", 5),
        ("block comment", "bb.0:\n  BAD /* one\n  two */\n  ; three\n  RET64", 5),
        ("after a branch", "bb.0:\n  JMP_1 %bb.0\n  NOOP\n  NOOP", 6),
    ] {
        assert_eq!(collect_error_lines(&make_function("f", body)), [expected_line], "{case}");
    }
}

#[test]
fn stops_at_the_error_limit() {
    for (function_count, line_count) in [(1, 20), (1, 21), (20, 1), (21, 1), (3, 7), (50, 50)] {
        let body = format!("bb.0:{}", "\n  $eax = MOV32ri".repeat(line_count));
        let text: String = (0..function_count).map(|index| make_function(&format!("f{index}"), &body)).collect();
        let (_, rendered_text) = parse_invalid(&text, &READ_OPTIONS);
        assert_eq!(rendered_text.matches(": error: ").count(), Error::MAX_COUNT);
        let has_note = rendered_text.ends_with("in.mir: note: stopped at the limit of 20 errors\n");
        assert_eq!(has_note, function_count * line_count > Error::MAX_COUNT, "{function_count} x {line_count}");
    }
}

#[test]
fn errors_do_not_depend_on_the_thread_count() {
    // A file is split among threads only if it has a megabyte for each.
    let body = format!("bb.0:\n  ; {}\n  $eax = MOV32ri", "x".repeat(100_000));
    let text: String = (0..30).map(|index| make_function(&format!("f{index}"), &body)).collect();
    assert_eq!(parse_invalid(&text, &ReadOptions { threads: 2, ..READ_OPTIONS }), parse_invalid(&text, &READ_OPTIONS));
}

#[test]
fn clips_long_lines_and_replaces_control_characters() {
    let padding = "界".repeat(5000);
    let body = format!("bb.0:\n  /* {padding} */ BAD \u{1b}[2J {padding}");
    let (_, rendered_text) = parse_invalid(&make_function("f", &body), &READ_OPTIONS);
    assert!(rendered_text.starts_with("in.mir:5:5012: error: unknown x86_64 opcode `BAD`\n"), "{rendered_text}");
    assert!(
        rendered_text.contains("界 */ BAD  [2J 界") && rendered_text.matches('界').count() < 200,
        "{rendered_text}"
    );
}

#[test]
fn renders_an_error_at_every_offset() {
    let text = "a\té\u{200b}界\n\n\u{7}b";
    let source = Source::new("in.mir", text.as_bytes()).unwrap();
    for start in 0..text.len() + 2 {
        for length in [0, 1, 100] {
            let rendered_text = source.render(&Error::with_span(start..start + length, "message"));
            assert!(rendered_text.starts_with("in.mir:") && rendered_text.contains('^'), "{start}: {rendered_text}");
        }
    }
}

#[test]
fn renders_an_error_without_a_span() {
    let source = Source::new("in.mir", b"").unwrap();
    assert_eq!(source.render(&Error::new("message")), "in.mir: error: message\n");
    assert_eq!(source.render(&Error::new("message").with_help("hint")), "in.mir: error: message\n = help: hint\n");
}
