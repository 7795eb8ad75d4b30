//! Register operands, and the types of generic registers.

use mir_targets::{PhysReg, SubRegIndex};

use super::Parser;
use crate::Result;
use crate::mir::{Reg, RegFlags, RegOperand, Text, VirtReg};
use crate::text::dialect::Dialect;
use crate::text::spelling::{is_name_byte, normalize_spacing};

#[inline(always)]
fn is_register_byte(byte: u8) -> bool {
    is_name_byte(byte) && byte != b'.'
}

impl Parser<'_, '_, '_, '_> {
    #[inline(always)]
    pub(super) fn is_at_register(&self) -> bool {
        matches!(self.lexer.peek(), b'$' | b'%') || (self.lexer.peek() == b'_' && !is_name_byte(self.lexer.peek_at(1)))
    }

    #[inline(always)]
    pub(super) fn parse_register_flags(&mut self) -> RegFlags {
        let mut flags = RegFlags::empty();
        loop {
            let lexer = &mut self.lexer;
            let flag = match lexer.peek() {
                b'r' if lexer.consume_keyword("renamable") => RegFlags::RENAMABLE,
                b'k' if lexer.consume_keyword("killed") => RegFlags::KILLED,
                b'i' if lexer.consume_keyword("implicit") => RegFlags::IMPLICIT,
                b'i' if lexer.consume_keyword("implicit-def") => RegFlags::IMPLICIT | RegFlags::DEF,
                b'i' if lexer.consume_keyword("internal") => RegFlags::INTERNAL,
                b'd' if lexer.consume_keyword("dead") => RegFlags::DEAD,
                b'd' if lexer.consume_keyword("def") => RegFlags::DEF,
                b'u' if lexer.consume_keyword("undef") => RegFlags::UNDEF,
                b'e' if lexer.consume_keyword("early-clobber") => RegFlags::EARLY_CLOBBER,
                // The opcode implies this flag, so llc no longer prints it.
                b'd' if lexer.consume_keyword("debug-use") => RegFlags::empty(),
                _ => return flags,
            };
            lexer.is_canonical &= flags.bits() < flag.bits();
            flags |= flag;
        }
    }

    #[inline(always)]
    pub(super) fn parse_physical_register(&mut self) -> Result<PhysReg> {
        if !self.lexer.consume("$") {
            return Err(self.lexer.error_expected("a physical register"));
        }
        let start = self.lexer.position;
        let (text, description) = (self.lexer.remaining_bytes(), self.builder.description);
        let len = self.lexer.take_while(is_register_byte).len();
        let register =
            self.builder.symbols.register_cache.get_or_insert_with(text, len, |name| description.find_register(name));
        register.ok_or_else(|| self.error_unknown_register(start))
    }

    #[cold]
    fn error_unknown_register(&self, start: usize) -> crate::Error {
        let description = self.builder.description;
        let names = description.registers().map(|reg| description.register_name(reg));
        self.lexer
            .error_unknown_name(start, &format!("{} register", description.arch()), names)
            .with_kind(crate::ErrorKind::UnknownRegister)
    }

    #[inline(always)]
    pub(in crate::text) fn parse_register(&mut self) -> Result<Reg> {
        if self.lexer.peek() == b'$' {
            self.parse_physical_register().map(Reg::Physical)
        } else {
            self.parse_virtual_register_or_none()
        }
    }

    fn parse_virtual_register_or_none(&mut self) -> Result<Reg> {
        let offset = self.lexer.to_source_offset(self.lexer.position);
        if self.lexer.consume("_") {
            self.lexer.is_canonical = false;
            return Ok(Reg::NONE);
        } else if !self.lexer.consume("%") || !is_register_byte(self.lexer.peek()) {
            return Err(self.lexer.error_expected("a register"));
        }
        Ok(Reg::Virtual(if self.lexer.peek().is_ascii_digit() {
            self.builder.get_or_create_numbered_register(self.lexer.parse_decimal()?, offset)
        } else {
            let start = self.lexer.position;
            self.lexer.take_while(is_register_byte);
            self.builder.get_or_create_named_register(self.lexer.slice_from(start), offset)
        }))
    }

    #[inline(always)]
    pub(super) fn parse_register_operand(&mut self, flags: RegFlags) -> Result<RegOperand> {
        let start = self.lexer.position;
        let mut operand = RegOperand { reg: self.parse_register()?, sub_reg: SubRegIndex::NONE, flags, tied_def: None };
        let invalid_flag = if operand.is_def() { RegFlags::KILLED } else { RegFlags::DEAD };
        if flags.intersects(invalid_flag) {
            return Err(self.lexer.error_at(start, "only a use can be `killed`, and only a def can be `dead`"));
        }
        if matches!(operand.reg, Reg::Virtual(_)) || self.lexer.peek_non_whitespace() == b'(' {
            self.parse_register_suffixes(&mut operand)?;
        }
        Ok(operand)
    }

    /// Parses suffixes such as `.sub_32bit`, `:gr32`, `(tied-def 0)` and `(s32)`.
    fn parse_register_suffixes(&mut self, operand: &mut RegOperand) -> Result<()> {
        if let Reg::Virtual(reg) = operand.reg {
            self.builder.func.virtual_regs[reg].def_count += u32::from(operand.is_def());
            if self.lexer.consume(".") {
                operand.sub_reg = self.parse_sub_reg_index()?;
            }
            if self.lexer.peek_non_whitespace() == b':' && !self.lexer.clone_past_whitespace().starts_with("::") {
                self.lexer.expect_opening(":")?;
                self.parse_register_class(reg)?;
            }
        }
        while self.lexer.consume_punctuation("(") {
            self.lexer.skip_extra_whitespace();
            let start = self.lexer.position;
            if self.lexer.consume_keyword("tied-def") {
                operand.tied_def = Some(self.lexer.parse_decimal()?);
            } else if let Reg::Virtual(reg) = operand.reg {
                let (ty, _) = self.parse_value_type()?;
                let func = &mut self.builder.func;
                if !func[reg].ty.is_empty() && func.text(func[reg].ty) != func.text(ty) {
                    return Err(self.lexer.error_at(
                        start,
                        format!("conflicting register type: previously `{}`", func.text(func[reg].ty)),
                    ));
                }
                func.virtual_regs[reg].ty = ty;
                if func[reg].class.is_empty() {
                    func.virtual_regs[reg].class = func.add_text("_");
                }
            } else {
                return Err(self.lexer.error_at(start, "a physical register cannot have a type"));
            }
            self.lexer.expect(")")?;
        }
        Ok(())
    }

    pub(super) fn parse_sub_reg_index(&mut self) -> Result<SubRegIndex> {
        let (start, description) = (self.lexer.position, self.builder.description);
        description.find_sub_reg_index(self.lexer.take_while(is_register_byte)).ok_or_else(|| {
            let names = description.sub_reg_indices().map(|index| description.sub_reg_index_name(index));
            self.lexer.error_unknown_name(start, "sub-register index", names)
        })
    }

    fn parse_register_class(&mut self, reg: VirtReg) -> Result<()> {
        let (start, description) = (self.lexer.position, self.builder.description);
        let name = self.lexer.lex_word();
        let declared_class = self.builder.func.text(self.builder.func[reg].class);
        if declared_class == name && !name.is_empty() {
            return Ok(());
        } else if !self.builder.is_register_class(name) {
            let names = description.classes().map(|class| description.class_mir_name(class));
            return Err(self.lexer.error_unknown_name(start, "register class", names));
        } else if !matches!(declared_class, "" | "_") {
            return Err(self
                .lexer
                .error_at(start, format!("conflicting register class: previously `{declared_class}`")));
        }
        self.builder.func.virtual_regs[reg].class = self.builder.func.add_text(name);
        Ok(())
    }

    /// Parses a type such as `s32`, `p0` or `<vscale x 4 x s32>`. Also returns its minimum size in bits.
    #[inline]
    pub(super) fn parse_value_type(&mut self) -> Result<(Text, u64)> {
        let start = self.lexer.position;
        let is_vector = self.lexer.consume("<");
        let mut lane_count = 1u32;
        if is_vector {
            self.lexer.skip_extra_whitespace();
            if self.lexer.consume_keyword("vscale") {
                self.expect_vector_separator()?;
            }
            lane_count = self.lexer.parse_decimal()?;
            self.lexer.skip_single_space();
            self.expect_vector_separator()?;
        }
        let bits = if self.lexer.consume("s") {
            self.lexer.parse_decimal::<u32>()?
        } else if self.lexer.consume("p") {
            // Address spaces 270 and 271 are Windows' 32-bit pointers.
            let is_32_bit_address_space = matches!(self.lexer.parse_decimal::<u32>()?, 270 | 271);
            if is_32_bit_address_space || self.builder.context.target.has_32_bit_pointers() { 32 } else { 64 }
        } else {
            self.parse_integer_or_float_type()?
        };
        if is_vector {
            self.lexer.expect(">")?;
        }
        Ok((self.intern_canonical_text(start), u64::from(lane_count) * u64::from(bits)))
    }

    /// Returns the size in bits.
    fn parse_integer_or_float_type(&mut self) -> Result<u32> {
        let start = self.lexer.position;
        let has_prefix =
            |prefix: &&str| self.lexer.starts_with(prefix) && self.lexer.peek_at(prefix.len()).is_ascii_digit();
        let Some(prefix) = ["i", "f", "bf"].into_iter().find(has_prefix) else {
            return Err(self.lexer.error_expected("a type, such as `s32`, `p0` or `<4 x s32>`"));
        };
        let get_offset = || self.lexer.to_source_offset(start);
        self.builder.require(Dialect::INTEGER_AND_FLOAT_TYPES, "an integer or floating-point type", get_offset)?;
        self.lexer.position += prefix.len();
        self.lexer.parse_decimal()
    }

    fn expect_vector_separator(&mut self) -> Result<()> {
        if self.lexer.consume_keyword("x") { Ok(()) } else { Err(self.lexer.error_expected("`x`")) }
    }

    /// Interns the text consumed since `start`, with canonical spacing. It must not contain a quoted string.
    #[inline]
    pub(super) fn intern_canonical_text(&mut self, start: usize) -> Text {
        let text = self.lexer.slice_from(start);
        if self.lexer.is_canonical {
            self.builder.func.add_text(text)
        } else {
            self.builder.func.add_text(&normalize_spacing(text))
        }
    }
}
