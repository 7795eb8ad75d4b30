//! The instructions that generated functions are made of, as templates.
//!
//! In a template, `{D0}` defines and `{U0}` uses the instruction's register number 0, 1 or 2. A register may also be
//! `F`, the flags, or a letter from `a` to `f`, a fixed register. A third character selects a subregister: `w` is the
//! low 32 bits, and `l` and `h` are bytes. `{P0l}` is a partial def. `{I}` is a small immediate, `{C}` a condition
//! code, `{N}` optional no-wrap flags, `{L}` and `{S}` a load's and a store's memory operand, `{T}` the branch target
//! or jump table, and `{X}` a fresh label.

pub(super) const REGISTER_COUNT: usize = 6;
/// The number of the flags register, which follows the general-purpose registers.
pub(super) const FLAGS: usize = REGISTER_COUNT;

type Templates = &'static [&'static str];

pub(super) struct Isa {
    pub(super) triple: &'static str,
    /// The 64-bit, 32-bit, low byte and high byte names of each register. The last three registers are callee-saved.
    pub(super) registers: [[&'static str; 4]; REGISTER_COUNT],
    pub(super) flags: &'static str,
    pub(super) condition_count: u8,
    /// Instructions that LLVM may hoist.
    pub(super) movable: Templates,
    /// Loads, stores and other instructions that usually cannot be hoisted.
    pub(super) immovable: Templates,
    pub(super) call: &'static str,
    /// Compare instructions. The first template must define only the flags register.
    pub(super) compares: Templates,
    /// Each is a sequence of conditional branches to one block.
    pub(super) branches: &'static [Templates],
    pub(super) jump: &'static str,
    pub(super) switch: Templates,
    pub(super) exits: &'static [Templates],
    /// Defines each register that unwinding clobbers.
    pub(super) landing_pad_defs: Templates,
}

const X86_CALL: &str = "CALL64pcrel32 @g{I}, csr_64, implicit $rsp, implicit $ssp, implicit {Ua}, implicit-def $rsp, \
    implicit-def $ssp, implicit-def {Da}, implicit-def {Db}, implicit-def {Dc}";
const X86_RETURN: &str = "RET64 implicit {Ua}, implicit {Ud}, implicit {Ue}, implicit {Uf}";

pub(super) const X86_64: Isa = Isa {
    triple: "x86_64-unknown-linux-gnu",
    registers: [
        ["rax", "eax", "al", "ah"],
        ["rcx", "ecx", "cl", "ch"],
        ["rdx", "edx", "dl", "dh"],
        ["rbx", "ebx", "bl", "bh"],
        ["r14", "r14d", "r14b", "r14b"],
        ["r15", "r15d", "r15b", "r15b"],
    ],
    flags: "eflags",
    condition_count: 16,
    movable: &[
        "{D0} = MOV64ri32 {I}",
        "{D0} = MOV64rr {U1}",
        "{D0w} = MOV32rr {U1w}, implicit-def {D0}",
        "{D0w} = MOV32r0 implicit-def {DF}, implicit-def {D0}",
        "{D0} = LEA64r {U1}, 1, {U2}, {I}, $noreg",
        "{D0} = {N}ADD64rr {U0}, {U1}, implicit-def {DF}",
        "{D0} = {N}IMUL64rri32 {U1}, {I}, implicit-def {DF}",
        "{D0} = NOT64r {U0}",
        "{D0} = CMOV64rr {U0}, {U1}, {C}, implicit {UF}",
        "{P0l} = MOV8ri {I}",
        "{D0} = MOV64rm $rip, 1, $noreg, @data, $noreg :: (dereferenceable invariant load (s64) from @data)",
    ],
    immovable: &[
        "{D0} = MOV64rm {U1}, 1, $noreg, {I}, $noreg{L}",
        "MOV64mr {U0}, 1, $noreg, {I}, $noreg, {U1}{S}",
        "MOV64mr %stack.0, 1, $noreg, 0, $noreg, {U1} :: (store (s64) into %stack.0)",
        "{D0} = MOV64rm %stack.0, 1, $noreg, 0, $noreg :: (load (s64) from %stack.0)",
        "{D0} = IMPLICIT_DEF",
        "INLINEASM &nop, 1",
    ],
    call: X86_CALL,
    compares: &[
        "CMP64ri32 {U0}, {I}, implicit-def {DF}",
        "TEST64rr {U0}, {U1}, implicit-def {DF}",
        "CMP32rr {U0w}, {U1w}, implicit-def {DF}",
        "{D0} = SUB64ri32 {U0}, {I}, implicit-def {DF}",
        "{P0h} = ADD8ri {U0h}, {I}, implicit-def {DF}",
        "CMP64mi32 {U0}, 1, $noreg, 0, $noreg, {I}, implicit-def {DF}{L}",
    ],
    branches: &[
        &["JCC_1 {T}, {C}, implicit {UF}"],
        &["JCC_1 {T}, 4, implicit {UF}"],
        &["JCC_1 {T}, 5, implicit {UF}"],
        &["JCC_1 {T}, 5, implicit {UF}", "JCC_1 {T}, 10, implicit {UF}"],
    ],
    jump: "JMP_1 {T}",
    switch: &["JMP64m $noreg, 8, {U0}, {T}, $noreg :: (load (s64) from jump-table)"],
    exits: &[
        &[X86_RETURN],
        &[X86_RETURN],
        &[X86_CALL],
        &["TCRETURNdi64 @g{I}, 0, csr_64, implicit $rsp, implicit $ssp, implicit {Ua}, implicit {Ud}, implicit {Ue}, \
           implicit {Uf}"],
    ],
    landing_pad_defs: &["{Da} = MOV64rr {Ud}", "{Db} = MOV64ri32 {I}", "{Dc} = MOV64ri32 {I}"],
};

const AARCH64_CALL: &str = "BL @g{I}, csr_aarch64_aapcs, implicit-def dead $lr, implicit $sp, implicit {Ua}, \
    implicit-def $sp, implicit-def {Da}, implicit-def {Db}, implicit-def {Dc}";
const AARCH64_RETURN: &str = "RET_ReallyLR implicit {Ua}, implicit {Ud}, implicit {Ue}, implicit {Uf}";

pub(super) const AARCH64: Isa = Isa {
    triple: "aarch64-unknown-linux-gnu",
    registers: [
        ["x0", "w0", "", ""],
        ["x1", "w1", "", ""],
        ["x2", "w2", "", ""],
        ["x20", "w20", "", ""],
        ["x21", "w21", "", ""],
        ["x22", "w22", "", ""],
    ],
    flags: "nzcv",
    condition_count: 14,
    movable: &[
        "{D0} = MOVi64imm {I}",
        "{D0} = ORRXrs $xzr, {U1}, 0",
        "{D0w} = ORRWrs $wzr, {U1w}, 0, implicit-def {D0}",
        "{D0} = {N}ADDXri {U1}, {I}, 0",
        "{D0} = {N}ADDXrr {U1}, {U2}",
        "{D0} = SUBXrr {U1}, {U2}",
        "{D0} = ADDSXri {U1}, {I}, 0, implicit-def {DF}",
        "{D0} = MOVKXi {U0}, {I}, 16",
        "{D0} = CSELXr {U1}, {U2}, {C}, implicit {UF}",
        "{D0} = LDRXui {U1}, {I} :: (dereferenceable invariant load (s64))",
    ],
    immovable: &[
        "{D0} = LDRXui {U1}, {I}{L}",
        "STRXui {U1}, {U0}, {I}{S}",
        "STRXui {U1}, %stack.0, 0 :: (store (s64) into %stack.0)",
        "{D0} = LDRXui %stack.0, 0 :: (load (s64) from %stack.0)",
        "{D0} = IMPLICIT_DEF",
        "INLINEASM &nop, 1",
    ],
    call: AARCH64_CALL,
    compares: &[
        "$xzr = SUBSXri {U0}, {I}, 0, implicit-def {DF}",
        "$wzr = SUBSWrr {U0w}, {U1w}, implicit-def {DF}",
        "{D0} = SUBSXri {U1}, {I}, 0, implicit-def {DF}",
    ],
    branches: &[
        &["Bcc {C}, {T}, implicit {UF}"],
        &["Bcc 0, {T}, implicit {UF}"],
        &["Bcc 1, {T}, implicit {UF}"],
        &["CBZX {U0}, {T}"],
        &["CBNZW {U0w}, {T}"],
        &["TBZW {U0w}, {I}, {T}"],
        &["TBNZX {U0}, 40, {T}"],
    ],
    jump: "B {T}",
    switch: &["{D0} = ADR {T}", "BR {U0}"],
    exits: &[
        &[AARCH64_RETURN],
        &[AARCH64_RETURN],
        &[AARCH64_CALL],
        &["TCRETURNdi @g{I}, 0, csr_aarch64_aapcs, implicit $sp, implicit {Ua}, implicit {Ud}, implicit {Ue}, \
           implicit {Uf}"],
    ],
    landing_pad_defs: &["{Da} = ORRXrs $xzr, {Ud}, 0", "{Db} = MOVi64imm {I}", "{Dc} = MOVi64imm {I}"],
};

/// Splits `template` into pairs of literal text and the following placeholder. The last placeholder is empty.
pub(super) fn split_template(template: &str) -> impl Iterator<Item = (&str, &[u8])> {
    template.split('}').map(|segment| {
        segment.split_once('{').map_or((segment, &[][..]), |(text, placeholder)| (text, placeholder.as_bytes()))
    })
}
