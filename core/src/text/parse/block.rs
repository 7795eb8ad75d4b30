//! The label of a block, and its lists of successors and live-ins.

use super::Parser;
use crate::Result;
use crate::ir::quote;
use crate::mir::{Block, BlockData, IrBlockRef, Probability, Text};
use crate::text::spelling::{BLOCK_FLAGS, is_unquoted_name, strip_redundant_quotes};
use crate::text::version_errors::add_unknown_name_help;

const IR_BLOCK: &str = "%ir-block.";
const VALUED_ATTRIBUTES: [&str; 5] = ["ir-block-address-taken", "align", "bbsections", "bb_id", "call-frame-size"];

fn list_attribute_names() -> impl Iterator<Item = &'static str> {
    BLOCK_FLAGS.iter().map(|(name, _)| *name).chain(VALUED_ATTRIBUTES)
}

impl<'t> Parser<'t, '_, '_, '_> {
    /// Parses `%bb.3`, ignoring an optional name suffix.
    #[inline]
    pub(in crate::text) fn parse_block_reference(&mut self) -> Result<Block> {
        let offset = self.lexer.to_source_offset(self.lexer.position);
        if !self.lexer.consume("%bb.") {
            return Err(self.lexer.error_expected("a block, such as `%bb.1`"));
        }
        let number = self.lexer.parse_decimal()?;
        if self.lexer.peek() == b'.' {
            self.lexer.lex_word();
            self.lexer.is_canonical = false;
        }
        self.builder.references_block = true;
        Ok(self.builder.get_or_create_block(number, offset))
    }

    pub(super) fn parse_block_label(&mut self) -> Result<Block> {
        let start = self.lexer.position;
        self.lexer.consume("bb.");
        let number = self.lexer.parse_decimal()?;
        let block = self.builder.get_or_create_block(number, self.lexer.to_source_offset(start));
        if self.builder.func.contains_block(block) {
            return Err(self.lexer.error_since(start, format!("the block `bb.{number}` is defined twice")));
        }
        let mut data = BlockData {
            number,
            label: self.builder.func.add_text(self.lexer.slice_from(start)),
            ..BlockData::default()
        };
        let name = if self.lexer.consume(".") { self.parse_raw_block_name() } else { "" };
        if !name.is_empty() {
            data.ir_block = self.make_ir_block_reference(name);
        }
        if self.lexer.consume_spaced("(") {
            self.lexer.skip_extra_whitespace();
            self.lexer.is_canonical &= self.lexer.peek() != b')';
            while self.lexer.peek() != b')' {
                self.parse_block_attribute(&mut data, name)?;
                if !self.lexer.consume_comma() {
                    break;
                }
            }
            self.lexer.expect(")")?;
        }
        self.lexer.expect(":")?;
        self.builder.func.blocks[block] = data;
        self.builder.func.move_block(block, None);
        Ok(block)
    }

    /// llc prints block names unescaped, including spaces and brackets, although it cannot parse them.
    fn parse_raw_block_name(&mut self) -> &'t str {
        let start = self.lexer.position;
        let line = self.lexer.remaining_line();
        let after_word = line[self.lexer.lex_word().len()..].trim_start();
        let opens_attributes = |text: &str| {
            let inner_text = text.strip_prefix('(').map(str::trim_start);
            inner_text.is_some_and(|inner_text| {
                list_attribute_names().chain([IR_BLOCK]).any(|name| inner_text.starts_with(name))
            })
        };
        let ends_label = after_word
            .strip_prefix(':')
            .is_some_and(|rest| matches!(rest.trim_start().bytes().next(), None | Some(b';')));
        if let Some(label) = line.strip_suffix(':').filter(|_| !ends_label && !opens_attributes(after_word)) {
            let attributes_offset = label
                .match_indices(" (")
                .map(|(offset, _)| offset)
                .find(|&offset| opens_attributes(&label[offset + 1..]));
            self.lexer.position = start + attributes_offset.unwrap_or(label.len());
        }
        self.lexer.slice_from(start)
    }

    fn make_ir_block_reference(&mut self, name: &str) -> IrBlockRef {
        if is_unquoted_name(name) {
            return IrBlockRef::Plain(self.builder.func.add_text(name));
        }
        self.lexer.is_canonical = false;
        IrBlockRef::Reference(self.builder.func.add_text(&quote(name.as_bytes())))
    }

    /// `label_name` is the name in the block's label, or empty.
    fn parse_block_attribute(&mut self, data: &mut BlockData, label_name: &str) -> Result<()> {
        if self.lexer.consume(IR_BLOCK) {
            let name = self.lexer.lex_name()?;
            let normalized_name = strip_redundant_quotes(name);
            data.ir_block = if normalized_name.starts_with(|first: char| first == '"' || first.is_ascii_digit()) {
                IrBlockRef::Reference(self.builder.func.add_text(name))
            } else {
                self.lexer.is_canonical = false;
                self.make_ir_block_reference(normalized_name)
            };
            return Ok(());
        }
        if self.lexer.peek() == b'<' && self.lexer.consume("<ir-block badref>") {
            // The IR block has been deleted.
            self.lexer.is_canonical = false;
            return Ok(());
        }
        let start = self.lexer.position;
        let name = self.lexer.lex_word();
        if let Some((_, flag)) = BLOCK_FLAGS.iter().find(|(known, _)| *known == name) {
            data.flags |= *flag;
            return self.check_name(start);
        } else if !VALUED_ATTRIBUTES.contains(&name) {
            return Err(add_unknown_name_help(
                self.lexer.error_unknown_name(start, "block attribute", []),
                name,
                Vec::new(),
                list_attribute_names(),
            ));
        }
        self.lexer.skip_single_space();
        let start = self.lexer.position;
        match name {
            "ir-block-address-taken" => data.ir_address_taken = self.parse_address_taken_block(label_name)?,
            "align" => data.alignment = self.parse_alignment()?,
            "call-frame-size" => data.call_frame_size = self.lexer.parse_decimal()?,
            "bbsections" => {
                if !self.lexer.consume("Exception") && !self.lexer.consume("Cold") {
                    self.lexer.parse_decimal::<u32>()?;
                }
                data.section = self.builder.func.add_text(self.lexer.slice_from(start));
            }
            _ => {
                self.lexer.parse_decimal::<u32>()?;
                // A clone of a block has a second number.
                if self.lexer.peek() == b' ' && self.lexer.peek_at(1).is_ascii_digit() {
                    self.lexer.skip_single_space();
                    self.lexer.parse_decimal::<u32>()?;
                }
                data.id = self.builder.func.add_text(self.lexer.slice_from(start));
            }
        }
        Ok(())
    }

    fn parse_address_taken_block(&mut self, label_name: &str) -> Result<Text> {
        let start = self.lexer.position;
        self.lexer.expect(IR_BLOCK)?;
        if !is_unquoted_name(label_name) && self.lexer.consume(label_name) {
            return Ok(self.builder.func.add_text(&format!("{IR_BLOCK}{}", quote(label_name.as_bytes()))));
        }
        self.lexer.lex_name()?;
        Ok(self.builder.func.add_text(self.lexer.slice_from(start)))
    }

    pub(super) fn parse_alignment<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let start = self.lexer.position;
        let alignment = Some(self.lexer.parse_decimal::<u64>()?).filter(|number| number.is_power_of_two());
        let alignment = alignment.and_then(|number| T::try_from(number).ok());
        alignment.ok_or_else(|| self.lexer.error_since(start, "expected an alignment that is a power of two"))
    }

    pub(super) fn parse_successors(&mut self, block: Block) -> Result<()> {
        if self.lexer.is_at_line_end() {
            return Ok(());
        }
        self.lexer.skip_single_space();
        let mut are_normalized = !self.builder.is_hand_written;
        loop {
            let successor = self.parse_block_reference()?;
            let mut weight = 0;
            if self.lexer.consume_punctuation("(") {
                self.lexer.skip_extra_whitespace();
                are_normalized &= self.lexer.starts_with("0x");
                weight = self.lexer.parse_unsigned()?;
                self.lexer.expect(")")?;
            } else {
                are_normalized = false;
            }
            self.builder.func.add_edge(block, successor, Probability(weight));
            if !self.lexer.consume_comma() {
                break;
            }
        }
        if !are_normalized {
            self.builder.func.normalise_probabilities(block);
            self.lexer.is_canonical = false;
        }
        Ok(())
    }

    pub(super) fn parse_live_ins(&mut self, block: Block) -> Result<()> {
        if self.lexer.is_at_line_end() {
            self.lexer.is_canonical = false;
            return Ok(());
        }
        self.lexer.skip_single_space();
        let start = self.lexer.position;
        loop {
            let reg = self.parse_physical_register()?;
            let data = &mut self.builder.func.blocks[block];
            if self.lexer.consume(":") {
                self.lexer.skip_extra_whitespace();
                data.live_in_lanes.push((data.live_ins.len() as u32, self.lexer.parse_unsigned()?));
            }
            data.live_ins.push(reg);
            if !self.lexer.consume_comma() {
                break;
            }
        }
        let func = &mut self.builder.func;
        let is_reusable = self.lexer.is_canonical && func[block].live_in_lanes.is_empty();
        func.blocks[block].live_in_spelling =
            func.add_text(if is_reusable { self.lexer.slice_from(start) } else { "" });
        Ok(())
    }
}
