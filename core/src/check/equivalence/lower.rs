//! Lowers each function to a list of steps.

use cranelift_entity::SecondaryMap;
use mir_targets::{Opcode, OpcodeFlags};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::condition::{Condition, decode_condition};
use super::effects::Effects;
use super::program::{
    Branch, DebugRecord, DebugRecordKind, ExitKind, InstrNumberMap, Operation, Program, ProgramPair, Step,
};
use super::tokens::{self, Key, KeyInterner, Token};
use super::units::{UnitTable, Units};
use super::unwind::UnwindTable;
use crate::check::dominators::Dominators;
use crate::check::target::{emits_code, get_target_model};
use crate::check::{Context, layout};
use crate::ir::{DebugLoc, IrModule};
use crate::mir::{Block, DebugKind, Function, Inst, Metadata, Operand, Reg};
use crate::{Error, Result};

pub(super) fn lower_functions<'f>(
    context: &Context<'f>,
    original: &'f Function<'f>,
    result: &'f Function<'f>,
) -> Result<ProgramPair<'f>> {
    let mut lowering = Lowering {
        ir: context.ir,
        func: original,
        units: UnitTable::new(original.description(), get_target_model(original), context.reserved),
        instr_numbers: InstrNumberMap::new(original, result),
        keys: KeyInterner::default(),
        tokens: Vec::new(),
        tables_by_first_entry: FxHashMap::default(),
        is_laid_out: layout::may_be_laid_out(original),
        unwind_row: 0,
    };
    Ok(ProgramPair {
        original: lowering.lower_function(original)?,
        result: lowering.lower_function(result)?,
        preserved: lowering.units.collect_with_reserved(context.callee_saved),
        instr_numbers: lowering.instr_numbers,
        dominators: Dominators::new(original),
    })
}

struct Lowering<'f> {
    ir: &'f IrModule<'f>,
    func: &'f Function<'f>,
    units: UnitTable<'f>,
    instr_numbers: InstrNumberMap,
    keys: KeyInterner<'f>,
    /// The tokens of the key under construction.
    tokens: Vec<Token<'f>>,
    tables_by_first_entry: FxHashMap<Block, Vec<usize>>,
    is_laid_out: bool,
    /// The row of the unwind table at the instruction that is being lowered.
    unwind_row: Key,
}

impl<'f> Lowering<'f> {
    fn lower_function(&mut self, func: &'f Function<'f>) -> Result<Program<'f>> {
        self.func = func;
        self.tables_by_first_entry.clear();
        for (index, table) in func.frame().jump_tables.entries.iter().enumerate() {
            if let Some(&first_entry) = table.blocks.first() {
                self.tables_by_first_entry.entry(first_entry).or_default().push(index);
            }
        }
        let mut program = Program { func, steps: vec![Step::InfiniteLoop], starts: SecondaryMap::new() };
        let mut unwind_table = UnwindTable::new(get_target_model(func).get_initial_cfa());
        self.unwind_row = self.keys.intern(&unwind_table.get_row());
        for block in func.blocks() {
            program.starts[block] = program.steps.len();
            self.lower_block(block, &mut unwind_table, &mut program.steps)?;
        }
        Ok(program)
    }

    fn lower_block(&mut self, block: Block, unwind_table: &mut UnwindTable<'f>, steps: &mut Vec<Step>) -> Result<()> {
        let func = self.func;
        // Only a block's last call can unwind to its landing pads.
        let unwinding_call =
            func.insts(block).rfind(|&inst| func[inst].has_property(OpcodeFlags::CALL | OpcodeFlags::EH_SCOPE_RETURN));
        for inst in func.insts(block) {
            let opcode = func[inst].opcode();
            if let Some(kind) = func[inst].debug_kind() {
                steps.extend(self.lower_debug_record(inst, kind).map(Step::DebugRecord));
            } else if opcode == Opcode::IMPLICIT_DEF && func.regs(inst).all(|operand| !operand.reads()) {
                steps.push(Step::ImplicitDef(self.get_written_units(inst)));
            } else if get_target_model(func).is_unconditional_branch(func.opcode_name(inst)) {
                steps.push(self.lower_jump(block, inst)?);
            } else if let Some(condition) = decode_condition(func, inst) {
                steps.push(Step::Branch(self.lower_branch(inst, condition)));
                let is_tail_call = func[inst].has_property(OpcodeFlags::RETURN);
                steps.push(if is_tail_call {
                    self.lower_operation(block, inst, false)
                } else {
                    self.lower_jump(block, inst)?
                });
            } else if let (Opcode::CFI_INSTRUCTION, &[Operand::Literal(_, directive)], true) =
                (opcode, func.operands(inst), self.is_laid_out)
            {
                unwind_table.execute_directive(func.text(directive));
                self.unwind_row = self.keys.intern(&unwind_table.get_row());
            } else if !matches!(opcode, Opcode::CFI_INSTRUCTION | Opcode::PSEUDO_PROBE) {
                steps.push(self.lower_operation(block, inst, unwinding_call == Some(inst)));
            }
        }
        let next = func.next_block(block).filter(|&next| func.has_edge(block, next) && !func[next].is_landing_pad());
        steps.push(next.map_or(Step::End(block), |target| Step::Jump { source: block, target }));
        Ok(())
    }

    fn lower_jump(&self, block: Block, inst: Inst) -> Result<Step> {
        let func = self.func;
        let target = func.referenced_blocks(inst).find(|&to| func.contains_block(to) && func.has_edge(block, to));
        target
            .map(|target| Step::Jump { source: block, target })
            .ok_or_else(|| Error::at(func.block_offset(block), "a branch target is not a successor of its block"))
    }

    fn finish_key(&mut self) -> Key {
        let key = self.keys.intern(&self.tokens);
        self.tokens.clear();
        key
    }

    fn lower_branch(&mut self, inst: Inst, Condition { predicate, operands, taken }: Condition<'f>) -> Branch {
        self.tokens.push(Token::Text(predicate));
        operands.iter().for_each(|operand| tokens::push_operand(&mut self.tokens, self.func, inst, operand));
        Branch { test: self.finish_key(), reads: self.get_operand_units(&operands), taken }
    }

    fn get_operand_units(&self, operands: &[Operand]) -> Units {
        operands.iter().filter_map(Operand::reg).flat_map(|operand| self.units.get_read_units(operand.reg)).collect()
    }

    fn get_written_units(&mut self, inst: Inst) -> Units {
        let (func, mut units) = (self.func, Vec::new());
        for operand in func.iter_bundle(inst).flat_map(|member| func.operands(member)) {
            if let Some(preserved_regs) = func.get_preserved_registers(operand) {
                units.extend(self.units.get_clobbered_units(preserved_regs).iter());
            } else if let Some(def) = operand.reg().filter(|reg| reg.is_def()) {
                units.extend(self.units.get_written_units(def.reg));
            }
        }
        units.into_iter().collect()
    }

    fn lower_operation(&mut self, block: Block, inst: Inst, may_unwind: bool) -> Step {
        let func = self.func;
        let exits = self.find_exits(block, inst, may_unwind);
        func.iter_bundle(inst).for_each(|member| self.push_inst(member));
        for token in &mut self.tokens {
            // Exit targets are compared by simulating them, so they are excluded from the key.
            if matches!(*token, Token::Block(referenced_block) if exits.iter().any(|&(_, to)| to == referenced_block)) {
                *token = Token::Text("exit");
            }
        }
        let read_operands =
            func.iter_bundle(inst).flat_map(|member| func.regs(member)).filter(|operand| operand.reads());
        let defs = func.regs(inst).filter(|operand| operand.is_def());
        let is_return = func[inst].has_property(OpcodeFlags::RETURN);
        Step::Operation(Operation {
            inst,
            key: self.finish_key(),
            reads: read_operands.flat_map(|operand| self.units.get_read_units(operand.reg)).collect(),
            writes: if is_return && exits.is_empty() { Units::default() } else { self.get_written_units(inst) },
            dead_defs: defs.take(64).fold(0, |bits, def| bits << 1 | u64::from(def.is_dead())),
            effects: Effects::from_inst(func, inst),
            falls_through: !is_return && !func[inst].has_property(OpcodeFlags::BARRIER),
            exits,
            unwind_row: (self.is_laid_out && emits_code(func, inst)).then_some(self.unwind_row),
            bound_successor: layout::get_bound_successor(func, inst),
        })
    }

    fn push_inst(&mut self, inst: Inst) {
        let (func, tokens) = (self.func, &mut self.tokens);
        let mut operands = func.operands(inst).to_vec();
        let (info, model) = (func.description().opcode(func[inst].opcode()), get_target_model(func));
        if let Some(operand_count) = model.get_tail_call_operand_count(info.name()) {
            // Once taken, a conditional tail call differs from an unconditional one only in its remaining operands.
            operands.retain(|operand| !operand.is_implicit());
            operands.drain(operand_count..info.operands().len());
            tokens.push(Token::Text("tail call"));
        } else {
            tokens.push(Token::Opcode(func[inst].opcode()));
        }
        if let Some([a, b]) = model.find_commutable_operands(info.name(), func.operands(inst), info.def_count())
            && let (Some(Operand::Reg(first)), Some(Operand::Reg(second))) = (operands.get(a), operands.get(b))
            && get_sort_key(first.reg) > get_sort_key(second.reg)
        {
            operands.swap(a, b);
        }
        operands.iter().for_each(|operand| tokens::push_operand(tokens, func, inst, operand));
        tokens::push_attributes(tokens, func, inst);
    }

    fn find_exits(&self, block: Block, inst: Inst, may_unwind: bool) -> Vec<(ExitKind, Block)> {
        let func = self.func;
        let mut exits = Vec::new();
        if func[inst].is_terminator() || func[inst].opcode() == Opcode::INLINEASM_BR {
            let referenced_blocks =
                func.iter_bundle(inst).flat_map(|member| func.referenced_blocks(member)).enumerate();
            exits.extend(
                referenced_blocks
                    .filter(|&(_, to)| func.has_edge(block, to))
                    .map(|(index, to)| (ExitKind::Named(index), to)),
            );
        }
        if func[inst].has_property(OpcodeFlags::INDIRECT_BRANCH) {
            self.push_indirect_exits(block, &mut exits);
        }
        if may_unwind {
            exits.extend(
                func.successors(block).filter(|&to| func[to].is_landing_pad()).map(|to| (ExitKind::Address, to)),
            );
        }
        exits
    }

    /// An indirect branch may use any jump table whose entries are all successors. It reaches other successors by
    /// address.
    fn push_indirect_exits(&self, block: Block, exits: &mut Vec<(ExitKind, Block)>) {
        let func = self.func;
        let successors: FxHashSet<Block> = func.successors(block).collect();
        for &table in func.successors(block).filter_map(|target| self.tables_by_first_entry.get(&target)).flatten() {
            let entries = &func.frame().jump_tables.entries[table].blocks;
            if entries.iter().all(|target| successors.contains(target)) {
                exits.extend(
                    entries.iter().enumerate().map(|(entry, &target)| (ExitKind::Table { table, entry }, target)),
                );
            }
        }
        let reached_blocks: FxHashSet<Block> = exits.iter().map(|&(_, target)| target).collect();
        let address_targets = func
            .successors(block)
            .filter(|&target| !reached_blocks.contains(&target) || func[target].is_address_taken());
        exits.extend(address_targets.map(|target| (ExitKind::Address, target)));
    }

    fn lower_debug_record(&mut self, inst: Inst, kind: DebugKind) -> Option<DebugRecord> {
        let (func, ir) = (self.func, self.ir);
        let operands = func.operands(inst);
        let (variable, expression, sources) = match (kind, operands) {
            _ if func.is_placeholder(inst) => return None,
            (DebugKind::Value, [_, _, variable, expression]) => (variable, expression, &operands[..1]),
            (DebugKind::ValueList | DebugKind::InstrRef, [variable, expression, sources @ ..]) => {
                (variable, expression, sources)
            }
            (DebugKind::Phi, [_, Operand::Imm(number), ..]) => {
                let variable_key = self.keys.intern(&[Token::Number(self.instr_numbers.get(*number as u32).into())]);
                let reads = self.get_operand_units(&operands[..1]);
                return Some(DebugRecord {
                    inst,
                    kind: DebugRecordKind::Phi,
                    variable_key,
                    key: variable_key,
                    reads,
                    references: SmallVec::new(),
                });
            }
            _ => return None,
        };
        let expression = match *expression {
            Operand::Metadata(Metadata::Expression(text)) => func.text(text),
            Operand::Metadata(Metadata::Node(node)) => ir.get_metadata_text(node).unwrap_or_default(),
            _ => "",
        };
        self.push_variable(inst, variable, expression);
        let variable_key = self.keys.intern(&self.tokens);
        let mut references = SmallVec::new();
        for operand in operands {
            let operand = match *operand {
                Operand::InstrRef { number, operand } => {
                    let (definition, (number, operand)) = self.instr_numbers.resolve(number, operand);
                    references.push(definition);
                    Operand::InstrRef { number, operand }
                }
                other => other,
            };
            tokens::push_operand(&mut self.tokens, func, inst, &operand);
        }
        let is_unknown = sources.iter().any(|source| matches!(source, Operand::Reg(source) if source.reg == Reg::NONE));
        let kind = if is_unknown { DebugRecordKind::Unknown } else { DebugRecordKind::Value };
        let reads = self.get_operand_units(if expression.contains("DW_OP_LLVM_entry_value") { &[] } else { sources });
        Some(DebugRecord { inst, kind, variable_key, key: self.finish_key(), reads, references })
    }

    fn push_variable(&mut self, inst: Inst, variable: &Operand, expression: &'f str) {
        tokens::push_operand(&mut self.tokens, self.func, inst, variable);
        self.tokens.push(Token::Text(expression.split_once("DW_OP_LLVM_fragment").map_or("", |(_, bits)| bits)));
        let resolve_location = |location| self.ir.resolve_location(self.func.locations(), location);
        let mut site =
            resolve_location(self.func[inst].location()).map_or(DebugLoc::None, |location| location.inlined_at);
        // Each inline spelling of an inlined-at location has its own index, so its fields are compared instead.
        while let (DebugLoc::Inline(_), Some(location)) = (site, resolve_location(site)) {
            let line_and_column = [i64::from(location.line), location.column.into()].map(Token::Number);
            self.tokens.extend(line_and_column.into_iter().chain([Token::Node(location.scope)]));
            site = location.inlined_at;
        }
        self.tokens.push(Token::Location(site));
    }
}

/// An arbitrary total order of registers, for canonicalising commutable operands.
fn get_sort_key(reg: Reg) -> (bool, usize) {
    match reg {
        Reg::Physical(reg) => (false, reg.index()),
        Reg::Virtual(reg) => (true, reg.as_u32() as usize),
    }
}
