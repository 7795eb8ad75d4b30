//! Parses the flag words of inline assembly that are written as names, such as `sideeffect` and `regdef:GR32`.

use super::Parser;
use crate::Result;
use crate::mir::Operand;
use crate::text::dialect::Dialect;
use crate::text::inline_asm::{
    ASM_DIALECT_NAMES, EXTRA_INFO_NAMES, FUNCTION_KIND, GroupWord, IMMEDIATE_KIND, INTEL_DIALECT, KIND_NAMES,
    MAX_PAYLOAD, MEMORY_KIND, TIED_BIT, has_lossless_names, iter_memory_constraints,
};

fn find_extra_info_bits(name: &str) -> Option<u32> {
    let mut names = EXTRA_INFO_NAMES.into_iter().chain([0, INTEL_DIALECT].into_iter().zip(ASM_DIALECT_NAMES));
    names.find(|&(_, known_name)| known_name == name).map(|(bits, _)| bits)
}

impl Parser<'_, '_, '_, '_> {
    /// Consumes nothing and returns `None` unless a flag word is next. [`Self::finish_flag_words`] adds a group's size.
    pub(super) fn parse_symbolic_flag_word(&mut self) -> Result<Option<Operand>> {
        let start = self.lexer.position;
        let name = self.lexer.lex_word();
        let kind = (1..).zip(&KIND_NAMES[1..]).find(|&(_, known_name)| *known_name == name).map(|(kind, _)| kind);
        if kind.is_none() && find_extra_info_bits(name).is_none() {
            self.lexer.position = start;
            return Ok(None);
        }
        let get_offset = || self.lexer.to_source_offset(start);
        self.builder.require(Dialect::SYMBOLIC_ASM_FLAGS, "a name as an inline assembly flag word", get_offset)?;
        self.builder.symbolic_flag_words.push(self.builder.func.operands.len());
        let word = match kind {
            Some(kind) => self.parse_group_word(kind)?,
            None => self.parse_extra_info(start)?,
        };
        Ok(Some(Operand::Imm(word.into())))
    }

    fn parse_extra_info(&mut self, mut start: usize) -> Result<u32> {
        let mut word = 0;
        loop {
            let names = EXTRA_INFO_NAMES.iter().map(|&(_, name)| name).chain(ASM_DIALECT_NAMES);
            word |= find_extra_info_bits(self.lexer.slice_from(start))
                .ok_or_else(|| self.lexer.error_unknown_name(start, "flag of inline assembly", names))?;
            if !self.lexer.peek_non_whitespace().is_ascii_lowercase() {
                return Ok(word);
            }
            self.lexer.skip_single_space();
            start = self.lexer.position;
            self.lexer.lex_word();
        }
    }

    fn parse_group_word(&mut self, kind: u32) -> Result<u32> {
        let payload = if self.lexer.consume(":") { self.parse_constraint(kind)? } else { 0 };
        if self.lexer.consume_spaced("tiedto") {
            self.lexer.expect(":")?;
            self.lexer.expect("$")?;
            let start = self.lexer.position;
            let group = Some(self.lexer.parse_decimal()?).filter(|&group| group <= MAX_PAYLOAD);
            let format_message = || format!("the tied group exceeds the limit of {MAX_PAYLOAD}");
            return Ok(GroupWord::new(kind, group.ok_or_else(|| self.lexer.error_since(start, format_message()))?).0
                | TIED_BIT);
        }
        // llc prints a function as `mem` without a constraint.
        Ok(GroupWord::new(if kind == MEMORY_KIND && payload == 0 { FUNCTION_KIND } else { kind }, payload).0)
    }

    /// Returns the payload for a memory constraint or a register class.
    fn parse_constraint(&mut self, kind: u32) -> Result<u32> {
        let (start, description) = (self.lexer.position, self.builder.description);
        let name = self.lexer.lex_word();
        if kind == MEMORY_KIND {
            let code = iter_memory_constraints().find(|&(known_name, _)| known_name == name).map(|(_, code)| code);
            return code.ok_or_else(|| self.lexer.error_unknown_name(start, "memory constraint", []));
        }
        let names = description.classes().map(|class| description.class_name(class));
        let class = description.find_class(name.to_ascii_lowercase().as_bytes());
        class
            .map(|class| class.index() as u32 + 1)
            .ok_or_else(|| self.lexer.error_unknown_name(start, "register class", names))
    }

    /// Infers the size of each group whose flag word is a name. The instruction's operands start at pool index
    /// `first_operand_index`.
    pub(super) fn finish_flag_words(&mut self, first_operand_index: usize) {
        if !self.builder.dialect.contains(Dialect::SYMBOLIC_ASM_FLAGS) {
            return;
        }
        let (operands, word_indices) = (&mut self.builder.func.operands, &mut self.builder.symbolic_flag_words);
        // An earlier instruction with an error may have left entries.
        word_indices.retain(|&index| index >= first_operand_index);
        for (position, &index) in word_indices.iter().enumerate().filter(|&(_, &index)| index > first_operand_index + 1)
        {
            let next_word_index = word_indices.get(position + 1).copied();
            let word = GroupWord(operands[index].imm().unwrap_or(0) as u32);
            let following_operands = &operands[index + 1..next_word_index.unwrap_or(operands.len())];
            operands[index] = Operand::Imm(
                word.with_size(infer_group_size(word, following_operands, next_word_index.is_none())).0.into(),
            );
        }
        self.lexer.is_canonical &= word_indices.is_empty() != has_lossless_names(&operands[first_operand_index..]);
        word_indices.clear();
    }
}

/// `following_operands` has the operands up to the next named flag word, or if `is_last`, to the end of the
/// instruction.
fn infer_group_size(word: GroupWord, following_operands: &[Operand], is_last: bool) -> usize {
    /// An x86 address: base, scale, index, displacement and segment. Every other address is one operand.
    const X86_ADDRESS_SIZE: usize = 5;
    let is_trailing = |operand: &Operand| is_last && (operand.is_implicit() || matches!(operand, Operand::Metadata(_)));
    let remaining_operands = following_operands.iter().skip(1).take_while(|operand| !is_trailing(operand));
    match word.kind() {
        IMMEDIATE_KIND => 1,
        MEMORY_KIND | FUNCTION_KIND => match following_operands {
            [_, Operand::Imm(_), Operand::Reg(_), _, Operand::Reg(_), ..]
                if remaining_operands.count() + 1 == X86_ADDRESS_SIZE =>
            {
                X86_ADDRESS_SIZE
            }
            _ => 1,
        },
        _ => 1 + remaining_operands.take_while(|operand| operand.reg().is_some()).count(),
    }
}
