//! Tests that the live-in lists that llc recomputes omit exactly the reserved registers.

use std::fs;
use std::process::Command;

use fastrand::Rng;
use mir_targets::{Arch, RegSet, Target};

use crate::functions::generate_random_function;
use crate::mir;

/// Two successors with a common tail that reads `used_registers`. Tail merging makes llc compute the tail's live-ins.
fn format_body(arch: Arch, used_registers: &[&str]) -> String {
    let [branch, first_inst, second_inst, filler, ret] = match arch {
        Arch::X86_64 => ["JCC_1 %bb.2, 4, implicit $eflags", "LFENCE", "MFENCE", "NOOP", "RET64"],
        Arch::AArch64 => ["Bcc 0, %bb.2, implicit $nzcv", "HINT 1", "HINT 2", "HINT 0", "RET undef $lr"],
    };
    let flags = branch.rsplit(' ').next().unwrap();
    let live_ins = format!("liveins: {flags}, ${}", used_registers.join(", $"));
    let tail =
        format!("    {filler}\n").repeat(4) + &format!("    KILL implicit ${}\n", used_registers.join(", implicit $"));
    format!(
        "  bb.0:\n    successors: %bb.1, %bb.2\n    {live_ins}\n    {branch}\n  bb.1:\n    {live_ins}\n    {first_inst}\n{tail}    \
         {ret}\n  bb.2:\n    {live_ins}\n    {second_inst}\n{tail}    {ret}"
    )
}

#[test]
fn llc_leaves_exactly_the_reserved_registers_out_of_live_ins() {
    let x86 = "rax rbx rbp rsp r14 r16 rip ssp fpcw mxcsr df fs fs_base st0 zmm1 zmm17";
    let aarch64 = "x1 x16 x18 x19 x28 fp lr sp xzr fpcr vg ffr za zt0 d8";
    let mut rng = Rng::with_seed(5);
    for (triple, used_registers) in [("x86_64--linux", x86), ("aarch64--linux", aarch64), ("arm64-apple-ios", aarch64)]
    {
        let target = Target::new(triple, None).unwrap();
        let lookup_register = |name: &str| target.description().find_register(name.as_bytes()).unwrap();
        // When `lr` is reserved, llc lists its artificial upper half.
        let is_real = |lookup_register: &_| !target.description().is_artificial(*lookup_register);
        let used_registers: Vec<_> = used_registers.split(' ').collect();
        let mut functions: Vec<_> = (0..100).map(|_| generate_random_function(&mut rng, &target)).collect();
        // llc verifies the IR, where this convention needs a parameter.
        functions.retain(|function| function.calling_convention != "x86_intrcc");

        let output = run_branch_folder(&mir::format_module(
            triple,
            &target,
            &functions,
            &format_body(target.arch(), &used_registers),
        ));
        let documents: Vec<_> = output.split("\nname:").skip(1).collect();
        assert_eq!(documents.len(), functions.len());
        let used_registers: RegSet = used_registers.into_iter().map(lookup_register).collect();
        for (function, document) in functions.iter().zip(documents) {
            let tail = document.split("\n  bb.").find(|block| block.contains("KILL")).unwrap();
            let live_ins = tail.lines().find_map(|line| line.trim().strip_prefix("liveins: $")).unwrap();
            let live_ins: RegSet = live_ins.split(", $").map(lookup_register).filter(is_real).collect();
            assert_eq!(live_ins, used_registers - target.get_reserved_registers(function), "{function:?}\n{document}");
        }
    }
}

fn run_branch_folder(module: &str) -> String {
    let file = tempfile::Builder::new().suffix(".mir").tempfile().unwrap();
    fs::write(&file, module).unwrap();
    let output = Command::new("llc-22").args(["-run-pass=branch-folder", "-o", "-"]).arg(file.path()).output();
    let output = output.expect("llc-22 must be installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
