//! Operands that are checked and then kept as text: typed constants, predicates, masks and CFI directives.

use mir_targets::RegSet;

use super::Parser;
use crate::Result;
use crate::mir::{LiteralKind, Operand, Text};
use crate::text::dialect::Dialect;
use crate::text::float_literals;
use crate::text::spelling::{self, is_name_byte};

const INTEGER_PREDICATES: &[&str] = &["eq", "ne", "sgt", "sge", "slt", "sle", "ugt", "uge", "ult", "ule"];
const FLOAT_PREDICATES: &[&str] = &[
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true",
];

/// The directives, with a letter for each operand: `r` for a register and `n` for a number.
const CFI_DIRECTIVES: [(&str, &str); 17] = [
    ("def_cfa_offset", "n"),
    ("offset", "rn"),
    ("restore", "r"),
    ("def_cfa", "rn"),
    ("def_cfa_register", "r"),
    ("adjust_cfa_offset", "n"),
    ("same_value", "r"),
    ("rel_offset", "rn"),
    ("undefined", "r"),
    ("register", "rr"),
    ("llvm_def_aspace_cfa", "rnn"),
    ("remember_state", ""),
    ("restore_state", ""),
    ("window_save", ""),
    ("negate_ra_sign_state", ""),
    ("negate_ra_sign_state_with_pc", ""),
    ("escape", ""),
];

/// llc prints this for a directive that has no MIR syntax. The directive is unrecoverable, so the text is preserved.
const UNSERIALIZABLE_CFI: &str = "<unserializable cfi directive>";

impl Parser<'_, '_, '_, '_> {
    /// Parses the literal whose first token `word` was consumed from `start`. Returns `None` if `word` starts no
    /// literal.
    pub(super) fn parse_literal(&mut self, word: &str, start: usize) -> Result<Option<Operand>> {
        let is_decimal_number = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        let kind = match word {
            "half" | "bfloat" | "float" | "double" | "x86_fp80" | "fp128" | "ppc_fp128" => LiteralKind::Float,
            _ if word.strip_prefix(['i', 's', 'p']).is_some_and(is_decimal_number) => LiteralKind::TypedInteger,
            "CustomRegMask" => LiteralKind::CustomRegMask,
            "liveout" => LiteralKind::LiveOut,
            "intrinsic" => LiteralKind::Intrinsic,
            "intpred" | "floatpred" => LiteralKind::Predicate,
            "shufflemask" => LiteralKind::ShuffleMask,
            "lanemask" => LiteralKind::LaneMask,
            _ => return Ok(None),
        };
        let text = match kind {
            LiteralKind::Float | LiteralKind::TypedInteger => self.parse_typed_constant(word, start)?,
            LiteralKind::CustomRegMask => self.parse_register_set(word, ",", start)?,
            LiteralKind::LiveOut => self.parse_register_set(word, ", ", start)?,
            LiteralKind::LaneMask => self.parse_lane_mask(start)?,
            _ => self.parse_parenthesized_literal(kind, word, start)?,
        };
        Ok(Some(Operand::Literal(kind, text)))
    }

    fn parse_typed_constant(&mut self, ty: &str, start: usize) -> Result<Text> {
        self.lexer.skip_single_space();
        let value_start = self.lexer.position;
        self.lexer.take_while(|byte| is_name_byte(byte) || byte == b'+');
        if self.lexer.slice_from(value_start).ends_with("nan") && self.lexer.peek() == b'(' {
            self.lexer.lex_delimited(b')')?;
        }
        let source_text = self.lexer.slice_from(value_start);
        if float_literals::is_typed_literal(source_text) {
            let get_offset = || self.lexer.to_source_offset(value_start);
            self.builder.require(Dialect::TYPED_FLOAT_LITERALS, &format!("the literal `{source_text}`"), get_offset)?;
        }
        let value = spelling::format_constant(ty, source_text, self.builder.dialect)
            .ok_or_else(|| self.lexer.error_at(value_start, format!("expected a constant of type `{ty}`")))?;
        self.lexer.is_canonical &= value == source_text;
        Ok(if self.lexer.is_canonical {
            self.intern_canonical_text(start)
        } else {
            self.builder.func.add_text(&format!("{ty} {value}"))
        })
    }

    /// Interns `spelling` as the canonical form of the text consumed since `start`.
    fn intern_spelling(&mut self, start: usize, spelling: &str) -> Text {
        let source_text = self.lexer.slice_from(start);
        self.lexer.is_canonical &= source_text == spelling;
        self.builder.func.add_text(if source_text == spelling { source_text } else { spelling })
    }

    /// llc prints the registers in the order of their numbers, with `separator` between them.
    fn parse_register_set(&mut self, word: &str, separator: &str, start: usize) -> Result<Text> {
        let was_canonical = self.lexer.is_canonical;
        let mut registers = RegSet::EMPTY;
        self.lexer.expect_opening("(")?;
        while self.lexer.peek() != b')' {
            registers.insert(self.parse_physical_register()?);
            if !self.lexer.consume_comma() {
                break;
            }
        }
        self.lexer.expect(")")?;
        self.lexer.is_canonical = was_canonical;
        let names: Vec<_> =
            registers.iter().map(|reg| format!("${}", self.builder.description.register_name(reg))).collect();
        Ok(self.intern_spelling(start, &format!("{word}({})", names.join(separator))))
    }

    fn parse_lane_mask(&mut self, start: usize) -> Result<Text> {
        self.check_name(start)?;
        self.lexer.expect_opening("(")?;
        let lane_mask: u64 = self.lexer.parse_unsigned()?;
        self.lexer.expect(")")?;
        Ok(self.intern_spelling(start, &format!("lanemask(0x{lane_mask:016X})")))
    }

    fn parse_parenthesized_literal(&mut self, kind: LiteralKind, word: &str, start: usize) -> Result<Text> {
        self.lexer.expect_opening("(")?;
        self.parse_literal_element(kind, word)?;
        while kind == LiteralKind::ShuffleMask && self.lexer.consume_comma() {
            self.parse_literal_element(kind, word)?;
        }
        self.lexer.expect(")")?;
        if kind == LiteralKind::ShuffleMask && self.lexer.slice_from(start).contains('-') {
            let mask = spelling::normalize_spacing(self.lexer.slice_from(start));
            return Ok(self.intern_spelling(start, &mask.replace("-1,", "undef,").replace("-1)", "undef)")));
        }
        Ok(self.intern_canonical_text(start))
    }

    fn parse_literal_element(&mut self, kind: LiteralKind, word: &str) -> Result<()> {
        let start = self.lexer.position;
        match kind {
            LiteralKind::Intrinsic => self.parse_prefixed_name("@").map(drop),
            LiteralKind::Predicate => {
                let known_predicates = if word == "intpred" { INTEGER_PREDICATES } else { FLOAT_PREDICATES };
                let is_known = known_predicates.contains(&self.lexer.lex_word());
                is_known
                    .then_some(())
                    .ok_or_else(|| self.lexer.error_unknown_name(start, "predicate", known_predicates.iter().copied()))
            }
            LiteralKind::ShuffleMask if self.lexer.consume("undef") => Ok(()),
            _ if self.lexer.peek() == b'-' => self.lexer.parse_signed().map(drop),
            _ => self.lexer.parse_unsigned::<u64>().map(drop),
        }
    }

    pub(super) fn parse_cfi_directive(&mut self) -> Result<Operand> {
        let start = self.lexer.position;
        if !self.lexer.consume(UNSERIALIZABLE_CFI) {
            let name = self.lexer.lex_word();
            let Some((_, operands)) = CFI_DIRECTIVES.iter().find(|(known_name, _)| *known_name == name) else {
                return Err(self.lexer.error_unknown_name(
                    start,
                    "CFI directive",
                    CFI_DIRECTIVES.map(|(name, _)| name),
                ));
            };
            if name == "escape" {
                return Ok(Operand::Literal(LiteralKind::Cfi, self.parse_cfi_escape(start)?));
            } else if operands.is_empty() {
                self.check_name(start)?;
                // llc prints a space after a directive without operands, even at the end of a line.
                let has_space = self.lexer.consume(" ");
                let has_label = self.skip_cfi_label()?;
                self.lexer.is_canonical &= has_space && !has_label;
                return Ok(Operand::Literal(LiteralKind::Cfi, self.builder.func.add_text(&format!("{name} "))));
            } else if let Some(operands_start) = self.parse_cfi_operands(operands)? {
                let text = format!("{name} {}", spelling::normalize_spacing(self.lexer.slice_from(operands_start)));
                return Ok(Operand::Literal(LiteralKind::Cfi, self.builder.func.add_text(&text)));
            }
        }
        Ok(Operand::Literal(LiteralKind::Cfi, self.intern_canonical_text(start)))
    }

    /// llc may print a directive's label but cannot parse it. It generates a new label on emission.
    fn skip_cfi_label(&mut self) -> Result<bool> {
        let has_label = self.lexer.peek() == b'<';
        if has_label {
            self.parse_symbol()?;
            self.lexer.is_canonical = false;
        }
        Ok(has_label)
    }

    /// Returns the start position of the operands, if a label precedes them.
    fn parse_cfi_operands(&mut self, kinds: &str) -> Result<Option<usize>> {
        self.lexer.skip_single_space();
        let start = self.skip_cfi_label()?.then_some(self.lexer.position);
        for (index, kind) in kinds.bytes().enumerate() {
            if index > 0 {
                self.lexer.expect_comma()?;
            }
            if kind == b'r' {
                self.parse_physical_register().map(drop)?
            } else {
                self.lexer.parse_signed().map(drop)?
            }
        }
        Ok(start)
    }

    fn parse_cfi_escape(&mut self, start: usize) -> Result<Text> {
        self.lexer.skip_single_space();
        self.skip_cfi_label()?;
        let mut bytes = Vec::new();
        loop {
            bytes.push(format!("{:#04x}", self.lexer.parse_unsigned::<u8>()?));
            let end = self.lexer.position;
            if !(self.lexer.consume_comma() && self.lexer.peek().is_ascii_digit()) {
                self.lexer.position = end;
                return Ok(self.intern_spelling(start, &format!("escape {}", bytes.join(", "))));
            }
        }
    }
}
