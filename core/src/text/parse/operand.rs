//! Dispatches on the kind of an operand, and parses those other than registers, metadata and literals.

use mir_targets::Opcode;

use super::Parser;
use super::builder::FrameTable;
use super::instruction::ATTRIBUTES;
use crate::Result;
use crate::mir::{Address, AddressBase, LiteralKind, Operand, StackSlot, Text};
use crate::text::print::Printer;
use crate::text::spelling::{REG_FLAGS, is_name_byte, is_unquoted_name, strip_redundant_quotes};

/// llc prints these for a target flag without a name. The flag is unrecoverable, so the text is preserved.
const UNNAMED_TARGET_FLAGS: [&str; 3] = ["<unknown target flag>", "<unknown bitmask target flag>", "<unknown>"];

impl Parser<'_, '_, '_, '_> {
    /// Parses an operand into the operand pool. At an attribute, consumes nothing and returns false.
    #[inline(always)]
    pub(super) fn parse_operand(&mut self, opcode: Opcode) -> Result<bool> {
        let operand = match self.lexer.peek() {
            b'0'..=b'9' | b'-' => self.parse_immediate(opcode)?,
            b'%' if self.lexer.starts_with("%bb.") => Operand::Block(self.parse_block_reference()?),
            _ => {
                let flags = self.parse_register_flags();
                if self.lexer.peek() == b'$' || !flags.is_empty() {
                    Operand::Reg(self.parse_register_operand(flags)?)
                } else {
                    return self.parse_uncommon_operand(opcode);
                }
            }
        };
        self.builder.func.operands.push(operand);
        Ok(true)
    }

    #[inline(always)]
    fn parse_immediate(&mut self, opcode: Opcode) -> Result<Operand> {
        let value = self.lexer.parse_signed()?;
        if matches!(opcode, Opcode::INLINEASM | Opcode::INLINEASM_BR) && self.lexer.starts_with(" /* ") {
            // llc prints a comment after each flag word of inline assembly, so the comment is canonical.
            self.lexer.position += 1;
            self.lexer.skip_comment();
        }
        Ok(Operand::Imm(value))
    }

    fn parse_uncommon_operand(&mut self, opcode: Opcode) -> Result<bool> {
        let operand = if self.lexer.peek() == b'!' || self.lexer.starts_with("<0x") {
            self.parse_metadata()?.map(Operand::Metadata)
        } else if opcode == Opcode::CFI_INSTRUCTION && !self.is_at_attribute() {
            Some(self.parse_cfi_directive()?)
        } else if self.lexer.starts_with("%stack.") || self.lexer.starts_with("%fixed-stack.") {
            Some(Operand::Stack(self.parse_stack_slot()?))
        } else if self.lexer.consume("%subreg.") {
            // llc prints a number for an index that has no name, such as the 0 of a whole register.
            if self.lexer.peek().is_ascii_digit() {
                self.lexer.is_canonical = false;
                Some(Operand::Imm(self.lexer.parse_signed()?))
            } else {
                Some(Operand::SubRegIndex(self.parse_sub_reg_index()?))
            }
        } else if self.lexer.consume("dbg-instr-ref") {
            Some(self.parse_instr_ref()?)
        } else if self.lexer.consume("target-flags") {
            Some(self.parse_flagged_operand()?)
        } else if let Some(address) = self.parse_address(Text::EMPTY)? {
            Some(Operand::Address(self.builder.func.addresses.push(address)))
        } else if self.is_at_register() {
            Some(Operand::Reg(self.parse_register_operand(Default::default())?))
        } else if self.is_at_attribute() {
            return Ok(false);
        } else if matches!(opcode, Opcode::INLINEASM | Opcode::INLINEASM_BR)
            && let Some(word) = self.parse_symbolic_flag_word()?
        {
            Some(word)
        } else {
            Some(self.parse_named_operand()?)
        };
        self.builder.func.operands.extend(operand);
        Ok(true)
    }

    pub(super) fn is_at_attribute(&self) -> bool {
        let is_next = |name: &&str| self.lexer.starts_with(name) && !is_name_byte(self.lexer.peek_at(name.len()));
        ATTRIBUTES.iter().filter(|name| name.as_bytes()[0] == self.lexer.peek()).any(is_next)
    }

    /// Parses a register mask or a literal.
    fn parse_named_operand(&mut self) -> Result<Operand> {
        let (start, description) = (self.lexer.position, self.builder.description);
        let word = self.lexer.lex_word();
        if let Some(mask) = description.find_mask(word.as_bytes()) {
            return Ok(Operand::RegMask(mask));
        } else if !word.starts_with(|first_char: char| first_char.is_ascii_alphabetic()) {
            return Err(self.lexer.error_at(start, "expected an operand"));
        }
        self.parse_literal(word, start)?.ok_or_else(|| {
            let masks = description.masks().map(|mask| description.mask_name(mask));
            self.lexer.error_unknown_name(
                start,
                "operand",
                masks.chain(REG_FLAGS).chain(ATTRIBUTES).chain(["implicit-def"]),
            )
        })
    }

    fn parse_instr_ref(&mut self) -> Result<Operand> {
        self.lexer.expect_opening("(")?;
        let number = self.lexer.parse_decimal()?;
        self.lexer.expect_comma()?;
        let operand = self.lexer.parse_decimal()?;
        self.lexer.expect(")")?;
        Ok(Operand::InstrRef { number, operand })
    }

    fn parse_frame_index(&mut self, table: FrameTable, start: usize) -> Result<u32> {
        let id = self.lexer.parse_decimal()?;
        let make_undefined_error =
            || self.lexer.error_since(start, format!("`{}` is not defined", self.lexer.slice_from(start)));
        self.builder.find_entry_index(table, id).ok_or_else(make_undefined_error)
    }

    pub(super) fn parse_stack_slot(&mut self) -> Result<StackSlot> {
        let start = self.lexer.position;
        if self.lexer.consume("%fixed-stack.") {
            return Ok(StackSlot::Fixed(self.parse_frame_index(FrameTable::FixedStack, start)?));
        }
        self.lexer.expect("%stack.")?;
        let slot = StackSlot::Local(self.parse_frame_index(FrameTable::Stack, start)?);
        let name = self.builder.func.text(self.builder.func.frame[slot].name);
        // llc prints the name unescaped, even if it cannot parse it.
        let is_named = self.lexer.consume(".");
        if is_named && (!self.lexer.consume(name) || is_name_byte(self.lexer.peek())) {
            return Err(self.lexer.error_at(start, format!("stack object name mismatch: expected `{name}`")));
        }
        self.lexer.is_canonical &= is_named == (!name.is_empty() && is_unquoted_name(name));
        Ok(slot)
    }

    /// Parses the flags and the operand after the keyword `target-flags`.
    fn parse_flagged_operand(&mut self) -> Result<Operand> {
        let flags = self.parse_target_flags()?;
        if let Some(address) = self.parse_address(flags)? {
            return Ok(Operand::Address(self.builder.func.addresses.push(address)));
        } else if !self.lexer.starts_with("%stack.") && !self.lexer.starts_with("%fixed-stack.") {
            return Err(self.lexer.error_expected("a symbol after the target flags"));
        }
        let slot = self.parse_stack_slot()?;
        let func = &mut self.builder.func;
        let slot = Printer::print_to_string(func, |printer| printer.print_stack_slot(slot));
        let text = func.add_text(&format!("target-flags({}) {slot}", func.text(flags)));
        Ok(Operand::Literal(LiteralKind::FlaggedStackObject, text))
    }

    fn parse_address(&mut self, target_flags: Text) -> Result<Option<Address>> {
        let start = self.lexer.position;
        let base = match self.lexer.peek() {
            b'@' => AddressBase::Global(self.parse_prefixed_name("@")?),
            b'&' => AddressBase::External(self.parse_prefixed_name("&")?),
            b'<' => AddressBase::Symbol(self.parse_symbol()?),
            b'%' if self.lexer.consume("%const.") => {
                AddressBase::Constant(self.parse_frame_index(FrameTable::Constants, start)?)
            }
            b'%' if self.lexer.consume("%jump-table.") => {
                AddressBase::JumpTable(self.parse_frame_index(FrameTable::JumpTables, start)?)
            }
            b'%' if self.lexer.starts_with("%bb.") => AddressBase::Block(self.parse_block_reference()?),
            b'b' if self.lexer.consume("blockaddress") => AddressBase::IrBlock(self.parse_block_address()?),
            b't' if self.lexer.consume("target-index") => {
                self.lexer.expect_opening("(")?;
                self.lexer.lex_name()?;
                self.lexer.expect(")")?;
                AddressBase::TargetIndex(self.intern_canonical_text(start))
            }
            b'0'..=b'9' | b'-' if !target_flags.is_empty() => {
                return Ok(Some(Address {
                    base: AddressBase::Absolute,
                    offset: self.lexer.parse_signed()?,
                    target_flags,
                }));
            }
            _ => return Ok(None),
        };
        Ok(Some(Address { base, offset: self.lexer.parse_offset()?, target_flags }))
    }

    fn parse_target_flags(&mut self) -> Result<Text> {
        self.lexer.expect_opening("(")?;
        let (flags_start, description) = (self.lexer.position, self.builder.description);
        loop {
            let start = self.lexer.position;
            let is_unnamed =
                self.lexer.peek() == b'<' && UNNAMED_TARGET_FLAGS.iter().any(|flag| self.lexer.consume(flag));
            if !is_unnamed && !description.is_target_flag(self.lexer.lex_word()) {
                return Err(self.lexer.error_unknown_name(start, "target flag", description.target_flags()));
            } else if !self.lexer.consume_comma() {
                break;
            }
        }
        let flags = self.intern_canonical_text(flags_start);
        self.lexer.expect(")")?;
        self.lexer.skip_single_space();
        Ok(flags)
    }

    /// Parses a name with its `sigil`, such as `@g` or `%ir."a b"`.
    #[inline]
    pub(super) fn parse_prefixed_name(&mut self, sigil: &str) -> Result<Text> {
        let start = self.lexer.position;
        self.lexer.expect(sigil)?;
        let name = self.lexer.lex_name()?;
        let normalized_name = strip_redundant_quotes(name);
        if normalized_name.len() == name.len() {
            return Ok(self.builder.func.add_text(self.lexer.slice_from(start).trim_ascii_start()));
        }
        self.lexer.is_canonical = false;
        Ok(self.builder.func.add_text(&format!("{sigil}{normalized_name}")))
    }

    /// Parses `<mcsymbol name>` and returns the name.
    pub(super) fn parse_symbol(&mut self) -> Result<Text> {
        if !self.lexer.consume("<mcsymbol ") {
            return Err(self.lexer.error_expected("a symbol, as in `<mcsymbol name>`"));
        }
        let start = self.lexer.position;
        if self.lexer.peek() == b'"' {
            self.lexer.lex_name()?;
        } else {
            self.lexer.take_while(|byte| byte != b'>' && byte != b'\n');
        }
        let name = self.builder.func.add_text(self.lexer.slice_from(start));
        self.lexer.expect(">").map(|()| name)
    }

    fn parse_block_address(&mut self) -> Result<Text> {
        self.lexer.expect_opening("(")?;
        let function = self.parse_prefixed_name("@")?;
        self.lexer.expect_comma()?;
        let block = self.parse_prefixed_name("%ir-block.")?;
        self.lexer.expect(")")?;
        let func = &mut self.builder.func;
        Ok(func.add_text(&format!("blockaddress({}, {})", func.text(function), func.text(block))))
    }
}
