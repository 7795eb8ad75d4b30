//! Prints generated functions as MIR, adding random debug instructions, debug locations and instruction flags.

use fastrand::Rng;

use super::isa::{FLAGS, Isa, split_template};
use super::shape::{Block, Inst, RegisterSet};

const VARIABLE_COUNT: usize = 3;
const SHARED_METADATA: &str = r#"  !llvm.dbg.cu = !{!0}
  !llvm.module.flags = !{!2}
  !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, emissionKind: FullDebug)
  !1 = !DIFile(filename: "generated.c", directory: "/")
  !2 = !{i32 2, !"Debug Info Version", i32 3}
  !3 = !DISubroutineType(types: !{})
  !4 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
"#;
const FIRST_FREE_NODE: usize = 5;

pub(super) struct Module {
    isa: &'static Isa,
    definitions: String,
    metadata: Vec<String>,
    documents: String,
}

impl Module {
    pub(super) fn new(isa: &'static Isa) -> Self {
        Self { isa, definitions: String::new(), metadata: Vec::new(), documents: String::new() }
    }

    fn add_node(&mut self, text: &str) -> usize {
        let id = FIRST_FREE_NODE + self.metadata.len();
        self.metadata.push(format!("  !{id} = {text}\n"));
        id
    }

    pub(super) fn add_function(&mut self, seed: u64, blocks: &[Block], rng: &mut Rng) {
        let retained_nodes = FIRST_FREE_NODE + self.metadata.len() + 1..;
        let retained_nodes: Vec<String> = retained_nodes.take(VARIABLE_COUNT + 1).map(|id| format!("!{id}")).collect();
        let scope = self.add_node(&format!(
            "distinct !DISubprogram(name: \"f{seed}\", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, \
             unit: !0, retainedNodes: !{{{}}})",
            retained_nodes.join(", ")
        ));
        for variable in 0..VARIABLE_COUNT {
            self.add_node(&format!("!DILocalVariable(name: \"v{variable}\", scope: !{scope}, file: !1, type: !4)"));
        }
        self.add_node(&format!("!DILabel(scope: !{scope}, name: \"here\", file: !1, line: 1)"));
        let attribute = ["", "", "", "optsize "][rng.usize(..4)];
        self.definitions +=
            &format!("  define void @f{seed}() {attribute}personality ptr @g0 !dbg !{scope} {{\n    ret void\n  }}\n");

        let (percent_debug, marks_kills) = ([0, 25, 50][rng.usize(..3)], rng.bool());
        let (isa, text) = (self.isa, String::new());
        let mut function = Function {
            isa,
            rng,
            seed,
            scope,
            percent_debug,
            marks_kills,
            text,
            jump_table_count: 0,
            instr_number_count: 0,
        };
        function.write(blocks);
        self.documents += &function.text;
    }

    pub(super) fn finish(self) -> String {
        let Self { isa, definitions, metadata, documents } = self;
        let globals =
            "  @data = external constant i64\n  declare void @g0()\n  declare void @g1()\n  declare void @g2()\n";
        let (triple, metadata) = (isa.triple, metadata.concat());
        format!(
            "--- |\n  target triple = \"{triple}\"\n{globals}{definitions}{SHARED_METADATA}{metadata}...\n{documents}"
        )
    }
}

struct Function<'a> {
    isa: &'static Isa,
    rng: &'a mut Rng,
    seed: u64,
    /// The subprogram's node. Its variables and then its label follow it.
    scope: usize,
    percent_debug: u8,
    marks_kills: bool,
    text: String,
    jump_table_count: usize,
    /// Number of debug instruction numbers allocated so far.
    instr_number_count: usize,
}

fn format_list<T>(items: impl IntoIterator<Item = T>, format_item: impl FnMut(T) -> String) -> String {
    items.into_iter().map(format_item).collect::<Vec<_>>().join(", ")
}

impl Function<'_> {
    fn write(&mut self, blocks: &[Block]) {
        let mut layout: Vec<&Block> = blocks.iter().collect();
        layout.sort_by_key(|block| block.layout_index);
        self.text += &format!("---\nname: f{}\ntracksRegLiveness: true\ndebugInstrRef: true\n", self.seed);
        self.text += "stack:\n  - { id: 0, type: spill-slot, size: 8, alignment: 8 }\n";
        for (id, block) in layout.iter().filter(|block| !block.jump_table.is_empty()).enumerate() {
            self.text += if id == 0 { "jumpTable:\n  kind: block-address\n  entries:\n" } else { "" };
            let entries =
                format_list(&block.jump_table, |&target_index| format!("'%bb.{}'", blocks[target_index].layout_index));
            self.text += &format!("    - {{ id: {id}, blocks: [ {entries} ] }}\n");
        }
        self.text += "body: |\n";
        layout.into_iter().for_each(|block| self.write_block(block, blocks));
        self.text += "...\n";
    }

    fn write_block(&mut self, block: &Block, blocks: &[Block]) {
        self.text +=
            &format!("  bb.{}{}:\n", block.layout_index, if block.is_landing_pad { " (landing-pad)" } else { "" });
        let successors = format_list(&block.successors, |&successor_index| {
            format!("%bb.{}({})", blocks[successor_index].layout_index, self.rng.u8(1..9))
        });
        self.text += &format!("    successors: {successors}\n");
        if block.live_in != 0 {
            let live_in_registers = (0..=FLAGS).filter(|register| block.live_in & 1 << register != 0);
            self.text += &format!(
                "    liveins: {}\n",
                format_list(live_in_registers, |register| self.format_register_name(register, None))
            );
        }
        let (first_number, first_terminator) = (self.instr_number_count + 1, block.insts.len() - block.terminators);
        // A variable can outlive its register's last use, so one register may be dead.
        let mut defined_registers = block.live_in | 1 << self.rng.usize(..FLAGS);
        for index in 0..=block.insts.len() {
            while index <= first_terminator && self.rng.u8(..100) < self.percent_debug {
                self.write_debug_inst(first_number, defined_registers);
            }
            if let Some(inst) = block.insts.get(index) {
                let target = match block.jump_table.is_empty() {
                    true => format!("%bb.{}", blocks[inst.target].layout_index),
                    false => format!("%jump-table.{}", self.jump_table_count),
                };
                self.write_inst(inst, &target);
                defined_registers |= inst.collect_registers(b'D');
            }
        }
        self.jump_table_count += usize::from(!block.jump_table.is_empty());
    }

    fn format_register_name(&self, register: usize, subregister: Option<&u8>) -> String {
        let column =
            subregister.and_then(|subregister| b" wlh".iter().position(|known| known == subregister)).unwrap_or(0);
        format!("${}", if register == FLAGS { self.isa.flags } else { self.isa.registers[register][column] })
    }

    fn write_inst(&mut self, inst: &Inst, target: &str) {
        let mut line = String::new();
        for (text, placeholder) in split_template(inst.template) {
            line += text;
            line += &match *placeholder {
                [] => String::new(),
                [role @ (b'D' | b'U' | b'P'), name, ..] => {
                    self.format_register_operand(inst, role, name, placeholder.get(2))
                }
                [b'I'] => inst.number.to_string(),
                [b'C'] => inst.condition.to_string(),
                [b'N'] => ["", "nsw ", "nuw nsw "][self.rng.usize(..3)].to_owned(),
                [b'L'] => self.generate_memory_operand("load", "acquire"),
                [b'S'] => self.generate_memory_operand("store", "release"),
                [b'T'] => target.to_owned(),
                [b'X'] => format!("<mcsymbol .L{}_{}>", self.seed, self.text.len()),
                _ => panic!("unknown placeholder in `{}`", inst.template),
            };
        }
        let (operation, memory) = line.split_at(line.find(" :: ").unwrap_or(line.len()));
        let mut parts = vec![operation.to_owned()];
        // `IMPLICIT_DEF` cannot have an instruction number, and has no operand for a comma to follow.
        let is_implicit_def = inst.template.ends_with("IMPLICIT_DEF");
        if inst.template.starts_with("{D") && !is_implicit_def && self.rng.u8(..200) < self.percent_debug {
            self.instr_number_count += 1;
            parts.push(format!("debug-instr-number {}", self.instr_number_count));
        }
        if self.rng.u8(..8) != 0 {
            parts.push(self.generate_location());
        }
        let line = parts.join(if is_implicit_def { " " } else { ", " });
        self.text += &format!("    {line}{memory}\n");
    }

    fn format_register_operand(&self, inst: &Inst, role: u8, name: u8, subregister: Option<&u8>) -> String {
        let register = inst.resolve_register(name);
        let is_live_after = inst.live_after & 1 << register != 0;
        let flag = match role {
            b'U' if inst.is_undef(name) => "undef ",
            b'U' if self.marks_kills && !is_live_after => "killed ",
            b'D' if !is_live_after => "dead ",
            _ => "",
        };
        format!("{flag}{}", self.format_register_name(register, subregister))
    }

    fn generate_memory_operand(&mut self, access: &str, ordering: &str) -> String {
        match self.rng.u8(..12) {
            0 => String::new(),
            1 => format!(" :: (volatile {access} (s64))"),
            2 => format!(" :: ({access} {ordering} (s64))"),
            3 => format!(" :: ({access} (s64), align 4)"),
            4 if access == "load" => " :: (dereferenceable invariant load (s64))".to_owned(),
            _ => format!(" :: ({access} (s64))"),
        }
    }

    fn generate_location(&mut self) -> String {
        let (line, column) = (self.rng.u8(1..5), self.rng.u8(1..3));
        format!("debug-location !DILocation(line: {line}, column: {column}, scope: !{})", self.scope)
    }

    /// Refers only to `defined_registers`, and to instruction numbers from `first_number` on.
    fn write_debug_inst(&mut self, first_number: usize, defined_registers: RegisterSet) {
        let registers: Vec<usize> = (0..FLAGS).filter(|register| defined_registers & 1 << register != 0).collect();
        let (Some(a), Some(b)) = (self.rng.choice(&registers), self.rng.choice(&registers)) else { return };
        let variable = self.scope + 1 + self.rng.usize(..VARIABLE_COUNT);
        let [a, b] = [a, b].map(|&register| self.format_register_name(register, None));
        let format_dbg_value = |operands: &str, expression: &str| {
            format!("DBG_VALUE {operands}, !{variable}, !DIExpression({expression})")
        };
        let line = match self.rng.u8(..13) {
            0 => format_dbg_value(&format!("{}, $noreg", self.rng.u8(..3)), ""),
            1 => format_dbg_value("double 1.500000e+00, $noreg", ""),
            2 => format_dbg_value("$noreg, $noreg", ""),
            3 => format_dbg_value("%stack.0, 0", ""),
            4 => format_dbg_value(&format!("{a}, $noreg"), "DW_OP_LLVM_entry_value, 1"),
            5 => format_dbg_value(
                &format!("{a}, $noreg"),
                &format!("DW_OP_LLVM_fragment, {}, 32", 32 * self.rng.u8(..2)),
            ),
            6 => format!(
                "DBG_VALUE_LIST !{variable}, \
                 !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), {a}, {b}"
            ),
            7 => format!("DBG_LABEL !{}", self.scope + 1 + VARIABLE_COUNT),
            8 => {
                self.instr_number_count += 1;
                self.text += &format!("    DBG_PHI {a}, {}\n", self.instr_number_count);
                return;
            }
            9..12 if first_number <= self.instr_number_count => {
                let number = self.rng.usize(first_number..=self.instr_number_count);
                format!("DBG_INSTR_REF !{variable}, !DIExpression(DW_OP_LLVM_arg, 0), dbg-instr-ref({number}, 0)")
            }
            _ => format_dbg_value(&format!("{a}, $noreg"), ""),
        };
        let location = self.generate_location();
        self.text += &format!("    {line}, {location}\n");
    }
}
