//! Parses a function body line by line.

use cranelift_entity::EntityRef;
use mir_targets::OpcodeFlags;

use super::Parser;
use crate::Result;
use crate::mir::{Block, Inst};

pub(super) const COMMA_OR_LINE_END: &str = "`,` or the end of the line";

/// A list between a block's label and its instructions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BlockList {
    Successors,
    LiveIns,
}

/// The state of the block being parsed.
struct OpenBlock {
    block: Block,
    has_successor_line: bool,
    has_live_in_line: bool,
    has_insts: bool,
    has_branched: bool,
    /// The header and start position of the unclosed bundle.
    bundle: Option<(Inst, usize)>,
}

/// The vertical and horizontal spacing that llc prints before a line.
#[derive(PartialEq)]
struct LineFormat {
    blank_lines_above: usize,
    indent: usize,
}

impl Parser<'_, '_, '_, '_> {
    /// Returns whether the body is canonical. `is_block_scalar` is true if the text is an unprocessed YAML block
    /// scalar, whose lines must be indented.
    pub(super) fn parse_body(&mut self, is_block_scalar: bool) -> Result<bool> {
        let mut current_block: Option<OpenBlock> = None;
        let (mut is_canonical, mut blank_lines_above) = (true, 0);
        while !self.lexer.is_at_end() {
            let indent = self.skip_indentation();
            if indent == 2 && self.lexer.consume("\n") {
                blank_lines_above += 1;
                continue;
            }
            self.lexer.skip_extra_whitespace();
            if self.is_at_blank_line() {
                self.lexer.skip_line();
                is_canonical = false;
                continue;
            }
            is_canonical &= std::mem::replace(&mut self.lexer.is_canonical, true);
            if indent == 0 && is_block_scalar {
                return Err(self.lexer.error_expected("a line indented with spaces"));
            }
            let line_format = self
                .parse_line(&mut current_block)
                .map_err(|error| self.collect_line_errors(error, is_block_scalar))?;
            is_canonical &= line_format == LineFormat { blank_lines_above, indent };
            blank_lines_above = 0;
        }
        if let Some(current_block) = current_block {
            is_canonical &= self.close_block(current_block, None)?;
        }
        Ok(is_canonical && self.lexer.is_canonical && blank_lines_above == 0)
    }

    /// Whether the line is empty or a comment.
    #[inline(always)]
    pub(super) fn is_at_blank_line(&self) -> bool {
        matches!(self.lexer.peek(), b'\n' | b';' | b'#')
    }

    #[inline(always)]
    pub(super) fn consume_list_keyword(&mut self) -> Option<BlockList> {
        if self.lexer.consume("successors") {
            Some(BlockList::Successors)
        } else {
            self.lexer.consume("liveins").then_some(BlockList::LiveIns)
        }
    }

    #[inline(always)]
    pub(super) fn parse_list(&mut self, list: BlockList, block: Block) -> Result<()> {
        self.lexer.expect(":")?;
        match list {
            BlockList::Successors => self.parse_successors(block),
            BlockList::LiveIns => self.parse_live_ins(block),
        }
    }

    #[inline(always)]
    pub(super) fn skip_indentation(&mut self) -> usize {
        let standard_indent = if self.lexer.consume("    ") { 4 } else { 0 };
        standard_indent + self.lexer.take_while(|byte| byte == b' ').len()
    }

    #[inline(always)]
    fn parse_line(&mut self, current_block: &mut Option<OpenBlock>) -> Result<LineFormat> {
        if self.lexer.starts_with("bb.") {
            return self.open_block(current_block);
        }
        let Some(current_block) = current_block else {
            return Err(self.lexer.error_expected("the label of a block, such as `bb.0:`"));
        };
        let start = self.lexer.position;
        if let Some(list) = self.consume_list_keyword() {
            if current_block.has_insts {
                return Err(self.lexer.error_since(start, "this list must precede the instructions of its block"));
            }
            let is_successors = list == BlockList::Successors;
            self.lexer.is_canonical &=
                !(current_block.has_live_in_line || (is_successors && current_block.has_successor_line));
            self.parse_list(list, current_block.block)?;
            *(if is_successors {
                &mut current_block.has_successor_line
            } else {
                &mut current_block.has_live_in_line
            }) = true;
            self.lexer.expect_line_end(COMMA_OR_LINE_END)?;
            return Ok(LineFormat { blank_lines_above: 0, indent: 4 });
        }
        let follows_lists =
            !current_block.has_insts && (current_block.has_successor_line || current_block.has_live_in_line);
        let is_member = current_block.bundle.is_some() && self.lexer.peek() != b'}';
        current_block.has_insts = true;
        self.parse_instructions(current_block)?;
        Ok(LineFormat { blank_lines_above: usize::from(follows_lists), indent: if is_member { 6 } else { 4 } })
    }

    /// Parses one instruction, or several on one line if bundle braces separate them.
    #[inline(always)]
    fn parse_instructions(&mut self, current_block: &mut OpenBlock) -> Result<()> {
        let mut is_canonical = true;
        loop {
            let start = self.lexer.position;
            if current_block.bundle.is_some() && self.lexer.consume("}") {
                self.close_bundle(current_block)?;
                if self.lexer.is_at_line_end() {
                    break;
                }
                is_canonical = false;
                self.lexer.skip_whitespace();
                continue;
            }
            let inst = self.parse_instruction()?;
            if current_block.has_branched && current_block.bundle.is_none() && self.lexer.peek_non_whitespace() != b'{'
            {
                self.check_after_branch(inst, start)?;
            }
            current_block.has_branched |= self.builder.func[inst].has_property(OpcodeFlags::BRANCH);
            match current_block.bundle {
                None => self.builder.func.append_inst(inst, current_block.block),
                Some((header, _)) => self.builder.func.add_to_bundle(header, inst),
            }
            if self.lexer.peek() == b'\n' {
                break;
            } else if current_block.bundle.is_none() && self.lexer.consume_spaced("{") {
                current_block.bundle = Some((inst, start));
            } else if current_block.bundle.is_some() && self.lexer.consume_spaced("}") {
                self.close_bundle(current_block)?;
                is_canonical = false;
                break;
            } else {
                break;
            }
            if self.lexer.is_at_line_end() {
                break;
            }
            is_canonical = false;
            self.lexer.skip_whitespace();
        }
        self.lexer.is_canonical &= is_canonical;
        self.lexer.expect_line_end(COMMA_OR_LINE_END)
    }

    /// Whether a bundle is a terminator is known only after its last member.
    fn close_bundle(&self, current_block: &mut OpenBlock) -> Result<()> {
        let bundle_after_branch = current_block.bundle.take().filter(|_| current_block.has_branched);
        bundle_after_branch.map_or(Ok(()), |(header, start)| self.check_after_branch(header, start))
    }

    /// Rejects a non-terminator after a branch, because passes search for branches only at the end of a block.
    fn check_after_branch(&self, inst: Inst, start: usize) -> Result<()> {
        let data = &self.builder.func[inst];
        if data.is_terminator() || data.is_debug() {
            return Ok(());
        }
        Err(self.lexer.error_at(start, "only terminators may follow a branch"))
    }

    fn open_block(&mut self, current_block: &mut Option<OpenBlock>) -> Result<LineFormat> {
        let block = self.parse_block_label()?;
        if self.lexer.peek() == b' ' && !self.lexer.is_at_line_end() {
            // The remainder is parsed as a separate indented line.
            self.lexer.is_canonical = false;
        } else {
            self.lexer.expect_line_end("the end of the line")?;
        }
        let blank_lines_above = usize::from(current_block.is_some());
        let open_block = OpenBlock {
            block,
            has_successor_line: false,
            has_live_in_line: false,
            has_insts: false,
            has_branched: false,
            bundle: None,
        };
        if let Some(previous) = current_block.replace(open_block) {
            self.lexer.is_canonical &= self.close_block(previous, Some(block))?;
        }
        self.builder.symbols.block_insts[block].start = self.builder.func.insts.len() as u32;
        Ok(LineFormat { blank_lines_above, indent: 2 })
    }

    /// Returns whether the block is canonical, which requires an explicit list of any successors.
    fn close_block(&mut self, current_block: OpenBlock, next: Option<Block>) -> Result<bool> {
        if let Some((_, start)) = current_block.bundle {
            return Err(self.lexer.error_at(start, "this bundle has no closing `}`"));
        }
        self.builder.symbols.block_insts[current_block.block].end = self.builder.func.insts.next_key().index() as u32;
        Ok(current_block.has_successor_line || !self.builder.infer_successors(current_block.block, next))
    }
}
