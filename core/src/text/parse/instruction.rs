//! One instruction: defs, flags, opcode, operands, attributes and memory operands.

use mir_targets::{Description, LlvmVersion, Opcode, OpcodeFlags};

use super::Parser;
use crate::Result;
use crate::ir::DebugLoc;
use crate::mir::{Attributes, Inst, InstData, InstFlags, Operand, Reg, RegFlags, Spelling};
use crate::text::dialect::Dialect;
use crate::text::spelling::{INST_FLAGS, is_name_byte};
use crate::text::version_errors::add_unknown_name_help;

pub(super) const ATTRIBUTES: [&str; 9] = [
    "debug-location",
    "debug-instr-number",
    "pre-instr-symbol",
    "post-instr-symbol",
    "heap-alloc-marker",
    "pcsections",
    "mmra",
    "cfi-type",
    "deactivation-symbol",
];

/// The flags that some dialect lacks or cannot parse.
const VERSIONED_FLAGS: InstFlags = InstFlags::NO_UNSIGNED_SIGNED_WRAP
    .union(InstFlags::SAME_SIGN)
    .union(InstFlags::IN_BOUNDS)
    .union(InstFlags::LIVE_RANGE_SPLIT);

/// The opcode flags implied by each bit of inline assembly's extra-info operand.
const ASM_PROPERTIES: [(i64, OpcodeFlags); 3] =
    [(1, OpcodeFlags::UNMODELED_SIDE_EFFECTS), (8, OpcodeFlags::MAY_LOAD), (16, OpcodeFlags::MAY_STORE)];

/// Returns the side-effect and memory flags of inline assembly with these `operands`.
pub(crate) fn get_inline_asm_flags(operands: &[Operand]) -> OpcodeFlags {
    let extra_info = operands[1].imm().unwrap_or(0);
    ASM_PROPERTIES.iter().filter(|(bit, _)| extra_info & bit != 0).map(|(_, flag)| *flag).collect()
}

impl Parser<'_, '_, '_, '_> {
    /// Parses an instruction into the arena. The caller inserts it into a block.
    #[inline(always)]
    pub(super) fn parse_instruction(&mut self) -> Result<Inst> {
        let start = self.lexer.position;
        let first_operand = self.builder.func.operands.len() as u32;
        self.builder.references_block = false;
        self.parse_defs()?;
        let (flags, opcode) = self.parse_flags_and_opcode()?;
        let info = self.builder.description.opcode(opcode);
        let first_access = self.builder.func.memory_operands.len() as u32;
        let mut data = InstData {
            opcode,
            flags,
            properties: info.flags(),
            operands: first_operand..first_operand,
            memory_operands: first_access..first_access,
            location: DebugLoc::None,
            debug_number: 0,
            attributes: None.into(),
            spelling: Spelling::default(),
        };
        let head_end = self.parse_operands_and_attributes(&mut data)?;
        data.operands.end = self.builder.func.operands.len() as u32;
        let memory_start = self.lexer.position;
        if self.lexer.peek() != b'\n' && self.lexer.consume_spaced("::") {
            self.parse_memory_operands()?;
            data.memory_operands.end = self.builder.func.memory_operands.len() as u32;
        }
        if self.builder.is_hand_written && !data.is_inline_asm() {
            // llc moves implicit operands after the explicit operands.
            self.builder.func.operands[first_operand as usize..].sort_by_key(Operand::is_implicit);
        }
        self.check_operands(&mut data, info, start)?;
        if data.is_inline_asm() {
            self.finish_flag_words(first_operand as usize);
            data.properties |= get_inline_asm_flags(&self.builder.func.operands[first_operand as usize..]);
        }
        data.spelling.line = self.builder.func.add_text(self.lexer.slice_from(start));
        if self.lexer.is_canonical && !self.builder.is_hand_written {
            // Blocks can be renumbered, so operand text that references a block cannot be reused.
            data.spelling.head = if self.builder.references_block { 0 } else { (head_end - start) as u32 };
            data.spelling.memory = u16::try_from(self.lexer.position - memory_start).unwrap_or(0);
            data.spelling.attributes_unchanged = true;
        }
        let is_unresolved = std::mem::take(&mut self.builder.has_unresolved_metadata) && data.is_debug();
        let inst = self.builder.func.insts.push(data);
        if is_unresolved {
            self.builder.unresolved_debug_insts.push(inst);
        }
        Ok(inst)
    }

    #[inline(always)]
    fn parse_defs(&mut self) -> Result<()> {
        if self.lexer.peek().is_ascii_uppercase() {
            return Ok(());
        }
        let flags = self.parse_register_flags();
        if flags.is_empty() && !self.is_at_register() {
            return Ok(());
        }
        let def = self.parse_register_operand(flags | RegFlags::DEF)?;
        self.builder.func.operands.push(Operand::Reg(def));
        if self.lexer.consume(" = ") {
            self.lexer.skip_extra_whitespace();
            return Ok(());
        }
        self.parse_remaining_defs(def.reg)
    }

    fn parse_remaining_defs(&mut self, first_def: Reg) -> Result<()> {
        let is_generic = matches!(first_def, Reg::Virtual(reg) if !self.builder.func[reg].ty.is_empty());
        let mut has_untyped_def = false;
        while !self.lexer.consume_spaced("=") {
            if !self.lexer.consume_comma() {
                return Err(self.lexer.error_expected("`=`"));
            }
            let (start, flags) = (self.lexer.position, self.parse_register_flags());
            let def = self.parse_register_operand(flags | RegFlags::DEF)?;
            self.builder.func.operands.push(Operand::Reg(def));
            has_untyped_def |= is_generic
                && !self.lexer.slice_from(start).ends_with(')')
                && matches!(def.reg, Reg::Virtual(reg) if self.builder.is_generic_register(reg));
        }
        self.lexer.skip_single_space();
        if has_untyped_def {
            self.lexer.is_canonical = false;
            self.builder.insts_with_untyped_defs.push(self.builder.func.insts.next_key());
        }
        Ok(())
    }

    #[inline(always)]
    fn parse_flags_and_opcode(&mut self) -> Result<(InstFlags, Opcode)> {
        let mut flags = InstFlags::empty();
        loop {
            let start = self.lexer.position;
            let is_flag = self.lexer.peek().is_ascii_lowercase();
            let (text, description) = (self.lexer.remaining_bytes(), self.builder.description);
            let word = self.lexer.take_while(is_name_byte);
            if is_flag && let Some(bit) = INST_FLAGS.iter().position(|flag| flag.as_bytes() == word) {
                self.lexer.is_canonical &= flags.bits() < 1 << bit;
                flags |= InstFlags::from_bits_retain(1 << bit);
                if flags.intersects(VERSIONED_FLAGS) {
                    flags = self.check_versioned_flag(flags, start)?;
                }
                self.lexer.skip_single_space();
                continue;
            }
            return match self
                .builder
                .symbols
                .opcode_cache
                .get_or_insert_with(text, word.len(), |name| description.find_opcode(name))
            {
                Some(opcode) => Ok((flags, opcode)),
                None => Err(self.error_unknown_opcode(start)),
            };
        }
    }

    /// Checks the flag that was consumed since `start`, and drops from `flags` an assumption that llc cannot parse.
    #[inline(never)]
    fn check_versioned_flag(&mut self, flags: InstFlags, start: usize) -> Result<InstFlags> {
        self.check_name(start)?;
        if !self.builder.dialect.contains(Dialect::UNPARSABLE_NUSW) {
            return Ok(flags);
        }
        self.lexer.is_canonical &= !flags.contains(InstFlags::NO_UNSIGNED_SIGNED_WRAP);
        Ok(flags - InstFlags::NO_UNSIGNED_SIGNED_WRAP)
    }

    #[cold]
    fn error_unknown_opcode(&self, start: usize) -> crate::Error {
        let (word, description) = (self.lexer.slice_from(start), self.builder.description);
        if word.is_empty() {
            return self.lexer.error_expected("an instruction");
        }
        let error = self
            .lexer
            .error_since(start, format!("unknown {} opcode `{word}`", description.arch()))
            .with_kind(crate::ErrorKind::UnknownOpcode);
        let opcodes = description.opcodes().map(|opcode| description.opcode(opcode).name());
        let has_opcode = |&version: &LlvmVersion| {
            Description::builtin(description.arch(), version).find_opcode(word.as_bytes()).is_some()
        };
        let versions = LlvmVersion::ALL.into_iter().filter(has_opcode).collect();
        add_unknown_name_help(error, word, versions, opcodes.chain(INST_FLAGS).chain(["successors", "liveins"]))
    }

    /// Returns the end position of the last operand.
    #[inline(always)]
    fn parse_operands_and_attributes(&mut self, data: &mut InstData) -> Result<usize> {
        let mut head_end = self.lexer.position;
        if self.is_at_operands_end() {
            return Ok(head_end);
        }
        self.lexer.skip_single_space();
        let mut has_attributes = false;
        loop {
            if self.lexer.consume("debug-location ") {
                data.location = self.parse_location()?;
                has_attributes = true;
            } else if self.parse_operand(data.opcode)? {
                // llc accepts attributes between operands, but prints them after the operands.
                self.lexer.is_canonical &= !has_attributes;
                head_end = self.lexer.position;
            } else {
                self.parse_attribute(data)?;
                has_attributes = true;
            }
            if !self.lexer.consume(", ") {
                if !self.lexer.consume_comma() {
                    return Ok(head_end);
                }
            } else if matches!(self.lexer.peek(), b'<'..=b'z' | b'!'..=b'-' | b'0'..=b'9')
                || self.consume_attribute_padding()
            {
                continue;
            }
            self.lexer.skip_extra_whitespace();
            if self.is_at_operands_end() {
                self.lexer.is_canonical = false;
                return Ok(head_end);
            }
        }
    }

    /// Consumes the second space after a comma, if the dialect has `PADDED_ATTRIBUTES`.
    fn consume_attribute_padding(&mut self) -> bool {
        if !self.builder.dialect.contains(Dialect::PADDED_ATTRIBUTES) || !self.lexer.consume(" ") {
            return false;
        }
        let is_padding = self.lexer.starts_with("debug-location ") || self.is_at_attribute();
        self.lexer.is_canonical &= is_padding;
        is_padding
    }

    #[inline(always)]
    fn is_at_operands_end(&self) -> bool {
        matches!(self.lexer.peek_non_whitespace(), b'\n' | b';' | b':' | b'{' | b'}')
    }

    fn parse_attribute(&mut self, data: &mut InstData) -> Result<()> {
        let start = self.lexer.position;
        let name = self.lexer.lex_word();
        self.lexer.skip_single_space();
        match name {
            "debug-instr-number" => data.debug_number = self.lexer.parse_decimal()?,
            "debug-location" => data.location = self.parse_location()?,
            _ => {
                self.builder.check_name(name, || self.lexer.to_source_offset(start))?;
                let pool = &mut self.builder.func.attributes;
                let key = data.attributes.expand().unwrap_or_else(|| pool.push(Attributes::default()));
                let mut attributes = std::mem::take(&mut pool[key]);
                match name {
                    "pre-instr-symbol" => attributes.pre_symbol = Some(self.parse_symbol()?),
                    "post-instr-symbol" => attributes.post_symbol = Some(self.parse_symbol()?),
                    "heap-alloc-marker" => attributes.heap_alloc_marker = self.parse_node()?,
                    "pcsections" => attributes.pc_sections = self.parse_node()?,
                    "mmra" => attributes.mmra = self.parse_node()?,
                    "cfi-type" => attributes.cfi_type = Some(self.lexer.parse_decimal()?),
                    _ => attributes.deactivation_symbol = Some(self.parse_prefixed_name("@")?),
                }
                self.builder.func.attributes[key] = attributes;
                data.attributes = key.into();
            }
        }
        Ok(())
    }
}
