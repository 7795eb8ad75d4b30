//! The function under construction and its symbol table.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use mir_targets::{Description, Opcode, OpcodeFlags, PhysReg};
use rustc_hash::{FxHashMap, FxHashSet};

use super::name_cache::NameCache;
use super::{ParseContext, Parser};
use crate::ir::MetadataId;
use crate::mir::{
    Block, BlockData, CallRef, Function, Inst, MachineMetadataElement, RegisterEntry, Strings, VirtReg, VirtRegData,
};
use crate::text::Document;
use crate::text::dialect::Dialect;
use crate::text::frame::YamlValue;
use crate::text::print::Printer;
use crate::text::version_errors::error_outside_dialect;
use crate::{Error, Result};

/// The estimated document size per instruction, used for preallocation.
const BYTES_PER_INSTRUCTION: usize = 60;

/// The frame tables whose entries operands reference by `id`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum FrameTable {
    FixedStack,
    Stack,
    Constants,
    JumpTables,
}

#[derive(Debug, Default)]
pub(super) struct SymbolTable {
    blocks: FxHashMap<u32, Block>,
    /// The source offset of the first reference to each block and virtual register.
    block_first_uses: SecondaryMap<Block, u32>,
    register_first_uses: SecondaryMap<VirtReg, u32>,
    /// The instruction index range of each block, including bundle members.
    pub(super) block_insts: SecondaryMap<Block, Range<u32>>,
    numbered_registers: FxHashMap<u32, VirtReg>,
    named_registers: FxHashMap<String, VirtReg>,
    ids: FxHashMap<(FrameTable, u32), u32>,
    machine_metadata: FxHashSet<MetadataId>,
    /// Machine metadata nodes that llc prints and cannot parse.
    pub(super) unparsable_metadata: FxHashSet<MetadataId>,
    pub(super) opcode_cache: NameCache<Opcode>,
    pub(super) register_cache: NameCache<PhysReg>,
}

impl SymbolTable {
    fn clear(&mut self) {
        // Clearing a hash table is linear in its capacity, so large tables are dropped instead.
        if self.blocks.capacity() + self.numbered_registers.capacity() + self.ids.capacity() > 4096 {
            *self = Self::default();
        }
        self.blocks.clear();
        self.block_first_uses.clear();
        self.register_first_uses.clear();
        self.block_insts.clear();
        self.numbered_registers.clear();
        self.named_registers.clear();
        self.ids.clear();
        self.machine_metadata.clear();
        self.unparsable_metadata.clear();
    }
}

#[derive(Debug)]
pub(in crate::text) struct Builder<'e, 'a> {
    pub(in crate::text) func: Function<'a>,
    /// Whether the frame lacks a key that llc prints. Such a function is renumbered and printed from the model.
    pub(in crate::text) is_hand_written: bool,
    pub(in crate::text) is_frame_modified: bool,
    /// Whether the frame has a value that this LLVM version accepts but only an older version prints.
    pub(in crate::text) has_older_spelling: bool,
    pub(in crate::text) dialect: Dialect,
    pub(super) description: &'a Description<'a>,
    pub(super) context: &'e ParseContext<'e, 'a>,
    pub(super) symbols: &'e mut SymbolTable,
    /// Whether the current instruction references metadata by a heap address.
    pub(super) has_unresolved_metadata: bool,
    /// Whether the current instruction references a block.
    pub(super) references_block: bool,
    /// Debug instructions to erase, because llc printed their metadata as a heap address.
    pub(super) unresolved_debug_insts: Vec<Inst>,
    pub(super) insts_with_untyped_defs: Vec<Inst>,
    /// The pool indices of the current instruction's inline assembly flag words that are written as names.
    pub(super) symbolic_flag_words: Vec<usize>,
}

impl<'e, 'a> Builder<'e, 'a> {
    pub(super) fn new(document: Document<'a>, context: &'e ParseContext<'e, 'a>, symbols: &'e mut SymbolTable) -> Self {
        symbols.clear();
        let description = context.target.description();
        let strings = Strings::new(document.text, document.offset);
        Self {
            func: Function::with_capacity(description, strings, document.text.len() / BYTES_PER_INSTRUCTION),
            is_hand_written: false,
            is_frame_modified: false,
            has_older_spelling: false,
            dialect: Dialect::of(description.version()),
            description,
            context,
            symbols,
            has_unresolved_metadata: false,
            references_block: false,
            unresolved_debug_insts: Vec::new(),
            insts_with_untyped_defs: Vec::new(),
            symbolic_flag_words: Vec::new(),
        }
    }

    /// Fails unless the dialect has `required`. `subject` describes the text that needs it.
    #[inline]
    pub(in crate::text) fn require(
        &self,
        required: Dialect,
        subject: &str,
        get_offset: impl FnOnce() -> usize,
    ) -> Result<()> {
        if self.dialect.contains(required) {
            return Ok(());
        }
        Err(error_outside_dialect(get_offset(), subject, required, self.description.version()))
    }

    /// Fails if only other dialects have the flag, attribute, field or keyword `name`.
    #[inline]
    pub(in crate::text) fn check_name(&self, name: &str, get_offset: impl FnOnce() -> usize) -> Result<()> {
        let required_dialect = Dialect::get_required_by(name);
        if self.dialect.contains(required_dialect) {
            Ok(())
        } else {
            self.require(required_dialect, &format!("`{name}`"), get_offset)
        }
    }

    #[inline]
    pub(super) fn get_or_create_block(&mut self, number: u32, offset: usize) -> Block {
        *self.symbols.blocks.entry(number).or_insert_with(|| {
            let block = self.func.add_block(BlockData { number, ..BlockData::default() });
            self.symbols.block_first_uses[block] = offset as u32;
            block
        })
    }

    pub(in crate::text) fn get_or_create_numbered_register(&mut self, number: u32, offset: usize) -> VirtReg {
        self.symbols.numbered_registers.get(&number).copied().unwrap_or_else(|| {
            let reg = self.add_register(VirtRegData { number, ..VirtRegData::default() }, offset);
            self.symbols.numbered_registers.insert(number, reg);
            reg
        })
    }

    pub(super) fn get_or_create_named_register(&mut self, name: &str, offset: usize) -> VirtReg {
        self.symbols.named_registers.get(name).copied().unwrap_or_else(|| {
            let data = VirtRegData { name: self.func.add_text(name), ..VirtRegData::default() };
            let reg = self.add_register(data, offset);
            self.symbols.named_registers.insert(name.to_owned(), reg);
            reg
        })
    }

    fn add_register(&mut self, data: VirtRegData, offset: usize) -> VirtReg {
        let reg = self.func.virtual_regs.push(data);
        self.symbols.register_first_uses[reg] = offset as u32;
        reg
    }

    pub(super) fn find_entry_index(&self, table: FrameTable, id: u32) -> Option<u32> {
        self.symbols.ids.get(&(table, id)).copied()
    }

    #[inline]
    pub(super) fn has_metadata(&self, node: MetadataId) -> bool {
        self.context.ir.is_some_and(|ir| ir.has_metadata(node)) || self.symbols.machine_metadata.contains(&node)
    }

    pub(super) fn is_register_class(&self, name: &str) -> bool {
        name == "_"
            || self.description.find_class(name.as_bytes()).is_some()
            || self.description.register_banks().any(|bank| bank.eq_ignore_ascii_case(name))
    }

    /// Whether `reg` has a register bank or `_` instead of a register class.
    pub(super) fn is_generic_register(&self, reg: VirtReg) -> bool {
        self.description.find_class(self.func.text(self.func[reg].class).as_bytes()).is_none()
    }

    /// Validates the frame's declarations and adds them to the symbol table.
    pub(super) fn declare_frame(&mut self, root: YamlValue<'_>) -> Result<()> {
        let name = self.func.name();
        if self.context.ir.is_some_and(|ir| !ir.has_function(name)) {
            return Err(root.error_at_path(&["name"], 0, format!("the IR module has no function `{name}`")));
        }
        self.repair_slot_variables(root)?;
        self.declare_registers(root)?;
        self.remove_unparsable_metadata();
        self.declare_machine_metadata(root)?;
        if self.is_hand_written {
            // llc prints fixed objects in the reverse of the order in which it parsed them.
            self.func.frame.fixed_stack.reverse();
        }
        let frame = &mut self.func.frame;
        let tables: [(_, &[_], &mut dyn Iterator<Item = &mut u32>); 4] = [
            (FrameTable::FixedStack, &["fixedStack"], &mut frame.fixed_stack.iter_mut().map(|object| &mut object.id)),
            (FrameTable::Stack, &["stack"], &mut frame.stack.iter_mut().map(|object| &mut object.id)),
            (FrameTable::Constants, &["constants"], &mut frame.constants.iter_mut().map(|constant| &mut constant.id)),
            (
                FrameTable::JumpTables,
                &["jumpTable", "entries"],
                &mut frame.jump_tables.entries.iter_mut().map(|table| &mut table.id),
            ),
        ];
        for (table, path, ids) in tables {
            for (index, id) in (0..).zip(ids) {
                if self.symbols.ids.insert((table, *id), index).is_some() {
                    return Err(root.error_at_path(path, index as usize, format!("duplicate id {id}")));
                }
                if self.is_hand_written {
                    *id = index;
                }
            }
        }
        self.resolve_frame_slots(root)
    }

    fn declare_registers(&mut self, root: YamlValue<'_>) -> Result<()> {
        for index in 0..self.func.frame.registers.len() {
            let RegisterEntry { reg: Some(reg), class, .. } = self.func.frame.registers[index] else { continue };
            let name = self.func.text(class);
            if !self.is_register_class(name) {
                let classes = self.description.classes().map(|class| self.description.class_mir_name(class));
                let error = root.error_at_path(&["registers"], index, format!("unknown register class `{name}`"));
                return Err(error.with_suggestion(name, classes));
            } else if !self.func[reg].class.is_empty() {
                return Err(root.error_at_path(
                    &["registers"],
                    index,
                    format!("`%{}` is declared twice", self.func[reg].number),
                ));
            }
            self.func.virtual_regs[reg].class = class;
        }
        Ok(())
    }

    fn declare_machine_metadata(&mut self, root: YamlValue<'_>) -> Result<()> {
        let build_error = |index, message| Err(root.error_at_path(&["machineMetadataNodes"], index, message));
        for (index, node) in self.func.frame.machine_metadata.iter().enumerate() {
            if !self.symbols.machine_metadata.insert(node.id) {
                return build_error(index, format!("`{}` is defined twice", node.id));
            }
        }
        for (index, node) in self.func.frame.machine_metadata.iter().enumerate() {
            for element in &node.elements {
                if let MachineMetadataElement::Node(id) = *element
                    && !self.has_metadata(id)
                {
                    return build_error(index, format!("`{id}` is not defined"));
                }
            }
        }
        Ok(())
    }

    /// Resolves the frame's references to stack objects, and rewrites them with the final IDs.
    fn resolve_frame_slots(&mut self, root: YamlValue<'_>) -> Result<()> {
        let info = &self.func.frame.info;
        let mut references = [("stackProtector", info.stack_protector), ("functionContext", info.function_context)];
        for (key, text) in references.iter_mut().filter(|(_, text)| !text.is_empty()) {
            let Some(value) = root.get_field("frameInfo").and_then(|info| info.get_field(key)) else { continue };
            let slot = Parser::new(value.as_scalar()?, value.offset(), self).parse_stack_slot()?;
            let spelling = Printer::print_to_string(&self.func, |printer| printer.print_stack_slot(slot));
            self.is_frame_modified |= spelling != value.as_scalar()?;
            *text = self.func.add_text(&spelling);
        }
        let info = &mut self.func.frame.info;
        [(_, info.stack_protector), (_, info.function_context)] = references;
        Ok(())
    }

    /// Runs the checks that need the complete function, and applies defaults and repairs.
    pub(super) fn finish(mut self, root: YamlValue<'_>) -> Result<Function<'a>> {
        self.check_definitions()?;
        self.resolve_calls(root)?;
        super::check_control_flow(&self.func, self.context.branches)?;
        self.fill_defaults();
        self.apply_repairs();
        Ok(self.func)
    }

    /// Reports each undefined block and each virtual register without a class, at its first use.
    fn check_definitions(&self) -> Result<()> {
        let blocks = self.func.blocks.keys().filter(|&block| !self.func.contains_block(block)).map(|block| {
            let message = format!("the block `%bb.{}` is not defined", self.func[block].number);
            Error::at(self.symbols.block_first_uses[block] as usize, message)
        });
        let registers = self.func.virtual_regs.iter().filter(|(_, data)| data.class.is_empty());
        Error::from_all(blocks.chain(registers.map(|(reg, _)| self.error_missing_class(reg)))).map_or(Ok(()), Err)
    }

    #[cold]
    fn error_missing_class(&self, reg: VirtReg) -> Error {
        let error = Error::at(self.symbols.register_first_uses[reg] as usize, "virtual register has no register class");
        let name = self.func.text(self.func[reg].name);
        error.with_help(if !name.is_empty() && self.description.find_register(name.as_bytes()).is_some() {
            format!("the physical register is spelled `${name}`")
        } else {
            "add a register class, as in `%0:gr32`, or a type, as in `%0:_(s32)`".to_owned()
        })
    }

    fn resolve_calls(&mut self, root: YamlValue<'_>) -> Result<()> {
        let (mut sites, mut globals) =
            (std::mem::take(&mut self.func.frame.call_sites), std::mem::take(&mut self.func.frame.called_globals));
        if sites.is_empty() && globals.is_empty() {
            return Ok(());
        }
        let layout: Vec<_> = self.func.blocks().collect();
        let resolve_call = |key, index, call: &mut CallRef| {
            // llc prints the block number here, but parses it as a layout index.
            let block = if self.is_llc_output() {
                self.symbols.blocks.get(&call.block)
            } else {
                layout.get(call.block as usize)
            };
            call.inst = block
                .and_then(|&block| self.symbols.block_insts[block].clone().nth(call.offset as usize))
                .map(Inst::from_u32)
                .filter(|&inst| self.func[inst].has_property(OpcodeFlags::CALL));
            let format_message = || format!("instruction {} of block {} is not a call", call.offset, call.block);
            call.inst.map(drop).ok_or_else(|| root.error_at_path(&[key], index, format_message()))
        };
        sites.iter_mut().enumerate().try_for_each(|(index, site)| resolve_call("callSites", index, &mut site.call))?;
        globals
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, global)| resolve_call("calledGlobals", index, &mut global.call))?;
        (self.func.frame.call_sites, self.func.frame.called_globals) = (sites, globals);
        Ok(())
    }
}
