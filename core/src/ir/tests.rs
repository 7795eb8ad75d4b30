use super::*;
use crate::Output;

const CANONICAL_MODULE: &str = r#"; ModuleID = 'a.c'
source_filename = "a.c"
target triple = "x86_64-unknown-linux-gnu"

@text = constant [3 x i8] c"a;b"

; Function Attrs: nounwind optsize
define fastcc i32 @"f\C3\BC"(i32 %0, ptr %p) #0 section "minsize" personality ptr @catcher !prof !1 {
  switch i32 %0, label %2 [
    i32 1, label %done
    i32 2, label %done
  ]

2:                                                ; preds = %1
  %3 = invoke i32 @catcher()
          to label %done unwind label %pad

pad:                                              ; preds = %2
  %4 = landingpad { ptr, i32 }
          cleanup
  resume { ptr, i32 } %4

done:                                             ; preds = %2, %1, %1
  ret i32 0
}

declare i32 @catcher()

attributes #0 = { nounwind optsize allocsize(0,1) "frame-pointer"="all" }

!llvm.module.flags = !{!0}

!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{!"function_entry_count", i64 70}
"#;

fn parse_and_print(text: &str) -> String {
    let module = IrModule::parse(text).unwrap();
    let mut out = Output::default();
    module.write(&mut out);
    out.to_string()
}

#[test]
fn borrows_canonical_text_and_drops_added_comments() {
    assert!(matches!(IrModule::parse(CANONICAL_MODULE).unwrap().text, std::borrow::Cow::Borrowed(_)));
    for (offset, _) in CANONICAL_MODULE.match_indices('\n').skip(1) {
        let commented_text = format!("{}\n; CHECK: x{}", &CANONICAL_MODULE[..offset], &CANONICAL_MODULE[offset..]);
        assert_eq!(parse_and_print(&commented_text), CANONICAL_MODULE);
    }
    assert_eq!(parse_and_print(&CANONICAL_MODULE.replace("%1\n", "%1 ; CHECK: x\n")), CANONICAL_MODULE);
}

#[test]
fn queries_function_properties() {
    let module = IrModule::parse(CANONICAL_MODULE).unwrap();
    let function = module.find_function("fü").unwrap();
    assert!(function.has_attribute("optsize") && !function.has_attribute("minsize"));
    assert_eq!(function.get_string_attribute("frame-pointer"), Some("all"));
    assert_eq!(function.calling_convention(), "fastcc");
    assert_eq!(function.personality(), Some("catcher"));
    assert_eq!(function.entry_count(), Some(70));
    assert!(["0", "p", "3", "4"].iter().all(|name| function.has_value(name) && !function.has_block(name)));
    assert!(["1", "2", "pad"].iter().all(|name| function.has_block(name) && !function.has_value(name)));
    assert!(module.has_global("text") && module.find_function("text").is_none());
    assert_eq!(module.get_module_flag("PIC Level"), Some("i32 2"));
    assert_eq!(module.triple(), Some(("x86_64-unknown-linux-gnu", CANONICAL_MODULE.find("x86").unwrap())));
}

#[test]
fn formats_hand_written_text() {
    let text = "define {i8} @f (ptr\t%p)\noptnone{ a: load i8,ptr %p store i8 1, ptr getelementptr (i8, ptr @f, i8 1) \
                ret {i8} undef,!x !{ } } !4000000 = distinct !{\n!{},\n!4000000 }";
    let expected = "define {i8} @f(ptr %p) optnone {\na:\n  load i8, ptr %p\n  \
                    store i8 1, ptr getelementptr (i8, ptr @f, i8 1)\n  ret {i8} undef, !x !4010000\n}\n\n\
                    !4000000 = distinct !{!4010000, !4000000}\n!4010000 = !{}\n";
    assert_eq!(parse_and_print(text), expected);
    let module = IrModule::parse(text).unwrap();
    let function = module.find_function("f").unwrap();
    assert!(function.has_attribute("optnone") && function.has_value("0"));
}

#[test]
fn errors_report_source_offsets() {
    for (text, offending_text, message) in [
        ("define void @f() {\n  ret void\n", "{", "no closing"),
        ("define void @f() {\n", "{", "unclosed"),
        ("!0 = !{i32 (1}", "(", "closed by"),
        ("!0 = !{}   !00 = !{}", "!00", "twice"),
        ("declare void @f()\t declare void @\"f\"()", "@\"f", "twice"),
        ("@g = global [1 x i8] c\"a", "c\"", "string"),
        ("!0 = !{!0,  !7}", "!7", "not defined"),
        ("!99999999999 = !{}", "!9", "too large"),
    ] {
        let error = IrModule::parse_embedded(text, 100).unwrap_err();
        assert_eq!(error.offset(), text.find(offending_text).map(|offset| offset + 100), "{text}");
        assert!(error.message().contains(message), "{text}: {error}");
    }
}

#[test]
fn no_prefix_of_a_module_panics() {
    for end in 0..CANONICAL_MODULE.len() {
        let inside_body =
            (CANONICAL_MODULE.find(" fastcc").unwrap()..CANONICAL_MODULE.find("\n}\n").unwrap()).contains(&end);
        assert!(IrModule::parse(&CANONICAL_MODULE[..end]).is_err() || !inside_body, "{end}");
    }
}

#[test]
fn cyclic_scopes_merge_to_no_location() {
    let text = "!0 = distinct !DILexicalBlock(scope: !0)\n!1 = !DILocation(line: 1, scope: !0)\n\
                !2 = !DILocation(line: 2, scope: !3)\n!3 = distinct !DILexicalBlock(scope: !0)";
    let [a, b] = [1, 2].map(|number| DebugLoc::Node(MetadataId(number)));
    assert_eq!(IrModule::parse(text).unwrap().merge_locations(&mut Locations::new(), a, b), DebugLoc::None);
}
