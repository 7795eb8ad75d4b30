//! Parses the memory operands after the `::` of an instruction.

use super::Parser;
use super::builder::FrameTable;
use crate::Result;
use crate::mir::{AtomicOrdering, Keyword, MemFlags, MemHint, MemOperand, Pointer};
use crate::text::dialect::Dialect;
use crate::text::spelling::{MAX_SCALAR_BITS, MEM_FLAGS};

impl Parser<'_, '_, '_, '_> {
    pub(super) fn parse_memory_operands(&mut self) -> Result<()> {
        self.lexer.skip_single_space();
        loop {
            let mut access = MemOperand::default();
            if let Err(error) = self.lexer.expect_opening("(") {
                // llc accepts an empty list and a trailing comma.
                self.lexer.is_canonical = false;
                return if self.lexer.is_at_line_end() { Ok(()) } else { Err(error) };
            }
            self.parse_access_flags(&mut access)?;
            if self.lexer.peek() != b'(' {
                self.parse_atomic_ordering(&mut access)?;
            }
            self.parse_access_size(&mut access)?;
            if self.lexer.consume_spaced("from") || self.lexer.consume_spaced("into") || self.lexer.consume_spaced("on")
            {
                self.lexer.skip_single_space();
                let start = self.lexer.position;
                access.pointer =
                    self.parse_pointer().or_else(|error| self.skip_dangling_pointer(start).ok_or(error))?;
            }
            access.offset = self.lexer.parse_offset()?;
            self.parse_access_properties(&mut access)?;
            self.lexer.expect(")")?;
            if self.builder.dialect.contains(Dialect::UNPARSABLE_SCALABLE_ACCESS) {
                self.repair_scalable_access(&mut access);
            }
            self.builder.func.memory_operands.push(access);
            if !self.lexer.consume_comma() {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn parse_access_flags(&mut self, access: &mut MemOperand) -> Result<()> {
        loop {
            let lexer = &mut self.lexer;
            access.flags |= match lexer.peek() {
                b'l' if lexer.consume_keyword("load") => MemFlags::LOAD,
                b's' if lexer.consume_keyword("store") => MemFlags::STORE,
                b'd' if lexer.consume_keyword("dereferenceable") => MemFlags::DEREFERENCEABLE,
                b'i' if lexer.consume_keyword("invariant") => MemFlags::INVARIANT,
                b'v' if lexer.consume_keyword("volatile") => MemFlags::VOLATILE,
                b'n' if lexer.consume_keyword("non-temporal") => MemFlags::NON_TEMPORAL,
                b'"' => {
                    self.parse_memory_target_flags(access)?;
                    continue;
                }
                _ if access.flags.intersects(MemFlags::LOAD | MemFlags::STORE) => return Ok(()),
                _ => {
                    let (error, word) = (lexer.error_expected("`load` or `store`"), lexer.lex_word());
                    return Err(error.with_suggestion(word, MEM_FLAGS));
                }
            };
        }
    }

    #[cold]
    fn parse_memory_target_flags(&mut self, access: &mut MemOperand) -> Result<()> {
        let flags_start = self.lexer.position;
        while self.lexer.peek() == b'"' {
            let start = self.lexer.position;
            let name = self.lexer.lex_name()?.trim_matches('"');
            if !self.builder.description.memory_operand_flags().any(|flag| flag == name) {
                return Err(self.lexer.error_unknown_name(start, "memory operand flag", []));
            }
            access.target_flags = self.intern_canonical_text(flags_start);
            self.lexer.skip_single_space();
        }
        Ok(())
    }

    #[cold]
    fn parse_atomic_ordering(&mut self, access: &mut MemOperand) -> Result<()> {
        if self.lexer.consume("syncscope") {
            self.lexer.expect_opening("(")?;
            access.sync_scope = self.builder.func.add_text(self.lexer.lex_name()?);
            self.lexer.expect(")")?;
            self.lexer.skip_single_space();
        }
        for ordering in [&mut access.ordering, &mut access.failure_ordering] {
            let word = AtomicOrdering::KEYWORDS.iter().find(|word| self.lexer.consume_keyword(word));
            *ordering = word.and_then(|word| AtomicOrdering::from_keyword(word));
        }
        Ok(())
    }

    #[inline(always)]
    fn parse_access_size(&mut self, access: &mut MemOperand) -> Result<()> {
        if self.lexer.consume("(") {
            self.lexer.skip_extra_whitespace();
            let (ty, bits) = self.parse_value_type()?;
            access.ty = ty;
            access.size = if bits <= MAX_SCALAR_BITS {
                bits.div_ceil(8) as u32
            } else {
                self.lexer.is_canonical &= self.builder.func.text(ty).starts_with('<');
                u32::try_from(bits.div_ceil(8)).unwrap_or(u32::MAX)
            };
            self.lexer.expect(")")?;
        } else if self.lexer.peek().is_ascii_digit() {
            // Older LLVM versions print the size in bytes.
            access.size = self.lexer.parse_decimal()?;
            access.ty = self.builder.func.add_text(&format!("s{}", 8 * u64::from(access.size)));
            self.lexer.is_canonical = false;
        } else if !self.lexer.consume("unknown-size") {
            return Err(self.lexer.error_expected("the size of the access, such as `(s32)`"));
        }
        Ok(())
    }

    #[inline(always)]
    fn parse_pointer(&mut self) -> Result<Pointer> {
        let start = self.lexer.position;
        Ok(match self.lexer.peek() {
            b'%' if self.lexer.starts_with("%ir.") => Pointer::Ir(self.parse_prefixed_name("%ir.")?),
            b'%' => Pointer::Slot(self.parse_stack_slot()?),
            b'@' => Pointer::Ir(self.parse_prefixed_name("@")?),
            b'`' => Pointer::Ir(self.builder.func.add_text(self.lexer.lex_delimited(b'`')?)),
            _ => match self.lexer.lex_word() {
                "stack" => Pointer::Stack,
                "got" => Pointer::Got,
                "jump-table" => Pointer::JumpTable,
                "constant-pool" => Pointer::ConstantPool,
                "unknown-address" => Pointer::Unknown,
                "call-entry" | "custom" => {
                    self.lexer.skip_single_space();
                    let _ = self.lexer.consume("@") || self.lexer.consume("&");
                    self.lexer.lex_name()?;
                    Pointer::Other(self.builder.func.add_text(self.lexer.slice_from(start)))
                }
                _ => return Err(self.lexer.error_at(start, "expected an address, such as `%ir.p` or `%stack.0`")),
            },
        })
    }

    /// llc prints a pointer to an IR value or a stack object that has been deleted. The access then has no known
    /// address.
    #[cold]
    fn skip_dangling_pointer(&mut self, start: usize) -> Option<Pointer> {
        self.lexer.position = start;
        let is_deleted_slot = |parser: &mut Self| {
            let id = parser.lexer.parse_decimal().ok();
            parser.lexer.lex_word();
            parser.builder.is_llc_output()
                && id.is_some_and(|id| parser.builder.find_entry_index(FrameTable::Stack, id).is_none())
        };
        let is_dangling =
            self.lexer.consume("%ir.<badref>") || (self.lexer.consume("%stack.") && is_deleted_slot(self));
        self.lexer.is_canonical = false;
        is_dangling.then_some(Pointer::Unknown)
    }

    #[inline(always)]
    fn parse_access_properties(&mut self, access: &mut MemOperand) -> Result<()> {
        let mut base_alignment = u64::from(access.size).next_power_of_two();
        while self.lexer.consume_comma() {
            let start = self.lexer.position;
            if self.lexer.consume("!tbaa ") {
                access.hints[MemHint::Tbaa as usize] = self.parse_node()?.into();
            } else if self.lexer.consume("!") {
                let hint = MemHint::from_keyword(self.lexer.lex_word());
                let hint = hint.ok_or_else(|| {
                    self.lexer.error_unknown_name(start + 1, "metadata kind", MemHint::KEYWORDS.iter().copied())
                })?;
                self.check_name(start + 1)?;
                self.lexer.skip_single_space();
                access.hints[hint as usize] = self.parse_node()?.into();
            } else if self.lexer.consume_keyword("align") || self.lexer.consume_keyword("basealign") {
                base_alignment = self.parse_alignment()?;
            } else if self.lexer.consume_keyword("addrspace") {
                access.address_space = self.lexer.parse_decimal()?;
            } else {
                return Err(self.lexer.error_expected("`align`, `basealign`, `addrspace` or metadata"));
            }
        }
        access.base_alignment_log2 = base_alignment.trailing_zeros() as u8;
        Ok(())
    }
}
