//! Generates a function's blocks, edges and non-debug instructions.

use fastrand::Rng;

use super::isa::{FLAGS, Isa, REGISTER_COUNT, split_template};

/// A set of registers, one bit each.
pub(super) type RegisterSet = u8;

/// An instruction template and the values of its placeholders.
#[derive(Clone, Default)]
pub(super) struct Inst {
    pub(super) template: &'static str,
    pub(super) registers: [usize; 3],
    pub(super) number: u8,
    pub(super) condition: u8,
    pub(super) target: usize,
    /// Whether register 1 is read as `undef`. Copies of one instruction may disagree on it.
    pub(super) undef: bool,
    pub(super) live_after: RegisterSet,
}

impl Inst {
    /// Returns the register that the placeholder character `name` denotes.
    pub(super) fn resolve_register(&self, name: u8) -> usize {
        match name {
            b'F' => FLAGS,
            b'0'..=b'2' => self.registers[usize::from(name - b'0')],
            _ => usize::from(name - b'a'),
        }
    }

    pub(super) fn is_undef(&self, name: u8) -> bool {
        self.undef && name == b'1'
    }

    /// Returns the registers that the instruction defines (`role` is `D`) or uses (`U`).
    pub(super) fn collect_registers(&self, role: u8) -> RegisterSet {
        let placeholders = split_template(self.template).map(|(_, placeholder)| placeholder);
        let matching_placeholders =
            placeholders.filter(|placeholder| placeholder.first() == Some(&role) && !self.is_undef(placeholder[1]));
        matching_placeholders.fold(0, |set, placeholder| set | 1 << self.resolve_register(placeholder[1]))
    }
}

#[derive(Clone, Default)]
pub(super) struct Block {
    pub(super) insts: Vec<Inst>,
    /// Number of terminators at the end of `insts`.
    pub(super) terminators: usize,
    pub(super) successors: Vec<usize>,
    pub(super) jump_table: Vec<usize>,
    pub(super) is_landing_pad: bool,
    pub(super) live_in: RegisterSet,
    /// The block's position in the layout.
    pub(super) layout_index: usize,
    /// The fallthrough successor.
    next: Option<usize>,
}

struct CfgBuilder<'a> {
    isa: &'static Isa,
    rng: &'a mut Rng,
    blocks: Vec<Block>,
    block_limit: usize,
    /// Instruction sequences that many blocks share as common tails.
    tails: Vec<Vec<Inst>>,
}

/// Returns the blocks, indexed by number. Block 0 is the entry.
pub(super) fn generate_blocks(isa: &'static Isa, rng: &mut Rng) -> Vec<Block> {
    let block_limit = if rng.u8(..20) == 0 { 40 } else { rng.usize(3..14) };
    let mut builder = CfgBuilder { isa, rng, blocks: vec![Block::default()], block_limit, tails: Vec::new() };
    builder.tails = (0..2).map(|_| builder.generate_insts(5, 40)).collect();
    let mut index = 0;
    while index < builder.blocks.len() {
        builder.fill_block(index);
        index += 1;
    }
    builder.assign_layout();
    builder.blocks
}

impl CfgBuilder<'_> {
    fn sample_percent(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn generate_inst(&mut self, template: &'static str) -> Inst {
        let registers = [(); 3].map(|()| self.rng.usize(..REGISTER_COUNT));
        let (number, condition) = (self.rng.u8(..3), self.rng.u8(..self.isa.condition_count));
        Inst { template, registers, number, condition, ..Inst::default() }
    }

    fn generate_insts(&mut self, length: usize, percent_immovable: u8) -> Vec<Inst> {
        let mut generate_one = || {
            let template = match (self.sample_percent(percent_immovable), self.sample_percent(20)) {
                (false, _) => self.choose(self.isa.movable),
                (true, false) => self.choose(self.isa.immovable),
                (true, true) => self.isa.call,
            };
            self.generate_inst(template)
        };
        (0..length).map(|_| generate_one()).collect()
    }

    /// Appends `code` to `block`, occasionally with a mutation that prevents a merge or that a merge must preserve.
    fn append_copy(&mut self, block: usize, code: &[Inst]) {
        for mut inst in code.iter().cloned() {
            inst.undef = self.sample_percent(3);
            inst.number = if self.sample_percent(3) { self.rng.u8(..3) } else { inst.number };
            if self.sample_percent(3) {
                inst.registers.swap(1, 2);
            }
            let extra_insts = if self.sample_percent(4) { self.generate_insts(1, 30) } else { Vec::new() };
            self.blocks[block].insts.extend(extra_insts.into_iter().chain([inst]));
        }
    }

    /// Returns a new block that starts with `prefix`, with probability `percent_new` while below `block_limit`;
    /// otherwise an existing block.
    fn choose_target(&mut self, prefix: &[Inst], percent_new: u8) -> usize {
        let existing = self.rng.usize(..self.blocks.len());
        let should_create_block = self.blocks.len() < self.block_limit && self.sample_percent(percent_new);
        if !should_create_block && existing != 0 && !self.blocks[existing].is_landing_pad {
            return existing;
        }
        self.blocks.push(Block::default());
        self.append_copy(self.blocks.len() - 1, prefix);
        self.blocks.len() - 1
    }

    fn fill_block(&mut self, index: usize) {
        if self.sample_percent(75) {
            let length = self.rng.usize(..3);
            let unique_insts = self.generate_insts(length, 40);
            self.blocks[index].insts.extend(unique_insts);
            let mut tail = self.tails[self.rng.usize(..self.tails.len())].clone();
            let tail = tail.split_off(self.rng.usize(..=tail.len()));
            self.append_copy(index, &tail);
        }
        let is_full = self.blocks.len() >= self.block_limit;
        match if index == 0 { 0 } else { self.rng.u8(if is_full { 30 } else { 0 }..100) } {
            0..40 => self.end_with_branch(index),
            40..44 => self.end_with_switch(index),
            44..48 => self.end_with_invoke(index),
            48..78 => self.blocks[index].next = Some(self.choose_target(&[], 25)),
            _ => {
                let exit = self.choose(self.isa.exits);
                self.push_sequence(index, exit, 0);
                self.blocks[index].terminators = usize::from(exit != [self.isa.call]);
            }
        }
    }

    /// Appends instructions that have the same registers.
    fn push_sequence(&mut self, index: usize, templates: &[&'static str], target: usize) {
        // Using few distinct registers makes identical terminators likely.
        let prototype_inst = if self.sample_percent(50) {
            self.generate_inst("")
        } else {
            Inst { registers: [0, 1, 2], ..Inst::default() }
        };
        self.blocks[index].insts.extend(templates.iter().map(|template| Inst {
            template,
            target,
            ..prototype_inst.clone()
        }));
    }

    fn generate_common_prefix(&mut self) -> Vec<Inst> {
        let length = self.rng.usize(..5);
        self.generate_insts(length, 12)
    }

    fn end_with_branch(&mut self, index: usize) {
        let branch = self.choose(self.isa.branches);
        if branch[0].contains("{UF}") && self.sample_percent(85) {
            let compare = self.choose(self.isa.compares);
            self.push_sequence(index, &[compare], 0);
        }
        let prefix = self.generate_common_prefix();
        let [next, taken] = [(); 2].map(|()| self.choose_target(&prefix, 85));
        self.push_sequence(index, branch, taken);
        let block = &mut self.blocks[index];
        (block.terminators, block.next, block.successors) = (branch.len(), Some(next), vec![taken]);
    }

    fn end_with_switch(&mut self, index: usize) {
        let prefix = self.generate_common_prefix();
        let table: Vec<usize> = (0..self.rng.usize(2..5)).map(|_| self.choose_target(&prefix, 85)).collect();
        self.push_sequence(index, self.isa.switch, 0);
        let block = &mut self.blocks[index];
        (block.terminators, block.successors, block.jump_table) = (1, table.clone(), table);
    }

    fn end_with_invoke(&mut self, index: usize) {
        const LABEL: &str = "EH_LABEL {X}";
        self.push_sequence(index, &[LABEL, self.isa.call, LABEL], 0);
        self.blocks[index].next = Some(self.choose_target(&[], 60));
        let pad = self.blocks.len();
        self.blocks.push(Block { is_landing_pad: true, ..Block::default() });
        self.push_sequence(pad, &[&[LABEL], self.isa.landing_pad_defs].concat(), 0);
        self.blocks[index].successors.push(pad);
    }

    /// Chooses a block layout, and adds the jumps that it requires plus some redundant ones.
    fn assign_layout(&mut self) {
        let mut order: Vec<usize> = (0..self.blocks.len()).collect();
        for _ in 0..self.rng.usize(..order.len()) {
            let (a, b) = (self.rng.usize(1..order.len()), self.rng.usize(1..order.len()));
            order.swap(a, b);
        }
        for (layout_index, &index) in order.iter().enumerate() {
            let has_redundant_jump = self.sample_percent(25);
            let block = &mut self.blocks[index];
            block.layout_index = layout_index;
            if let Some(next) =
                block.next.filter(|next| order.get(layout_index + 1) != Some(next) || has_redundant_jump)
            {
                block.insts.push(Inst { template: self.isa.jump, target: next, ..Inst::default() });
                block.terminators += 1;
            }
            block.successors.extend(block.next);
            block.successors.sort_unstable();
            block.successors.dedup();
            self.rng.shuffle(&mut block.successors);
        }
    }
}
