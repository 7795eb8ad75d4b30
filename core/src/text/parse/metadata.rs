//! Parses metadata references and inline metadata nodes.

use super::Parser;
use crate::Result;
use crate::ir::{DebugLoc, Location, MetadataId};
use crate::mir::{MachineMetadata, MachineMetadataElement, Metadata};
use crate::text::lexer::Lexer;
use crate::text::spelling::is_name_byte;

const LOCATION_FIELDS: [&str; 7] = ["line", "column", "scope", "inlinedAt", "isImplicitCode", "atomGroup", "atomRank"];

impl Parser<'_, '_, '_, '_> {
    /// Returns `None` for a node that llc printed as a heap address, as do the other methods in this file.
    #[inline]
    pub(in crate::text) fn parse_metadata(&mut self) -> Result<Option<Metadata>> {
        if self.lexer.starts_with("!DIExpression") {
            return self.parse_expression().map(Some);
        }
        Ok(match self.parse_location()? {
            DebugLoc::None => None,
            DebugLoc::Node(node) => Some(Metadata::Node(node)),
            DebugLoc::Inline(location) => Some(Metadata::Location(location)),
        })
    }

    #[inline(always)]
    fn parse_node_id(&mut self) -> Result<MetadataId> {
        let start = self.lexer.position;
        let is_at_number = |lexer: &mut Lexer<'_>| {
            lexer.peek().is_ascii_digit() || {
                lexer.skip_extra_whitespace();
                lexer.peek().is_ascii_digit()
            }
        };
        if !self.lexer.consume("!") || !is_at_number(&mut self.lexer) {
            return Err(self.lexer.error_at(start, "expected a metadata node, such as `!7`"));
        }
        // `u32::MAX` is reserved for the absent node.
        Ok(MetadataId::from_u32(self.lexer.parse_decimal::<u32>()?.min(u32::MAX - 1)))
    }

    #[inline(always)]
    pub(super) fn parse_node(&mut self) -> Result<Option<MetadataId>> {
        let start = self.lexer.position;
        if self.lexer.peek() != b'!' && self.skip_heap_address()? {
            return Ok(None);
        }
        let node = self.parse_node_id()?;
        if self.builder.has_metadata(node) {
            return Ok(Some(node));
        }
        self.resolve_undefined_node(node, start)
    }

    #[cold]
    fn resolve_undefined_node(&mut self, node: MetadataId, start: usize) -> Result<Option<MetadataId>> {
        if self.builder.symbols.unparsable_metadata.contains(&node) {
            self.lexer.is_canonical = false;
            return Ok(None);
        }
        Err(self.lexer.error_since(start, format!("the metadata `{}` is not defined", self.lexer.slice_from(start))))
    }

    #[cold]
    fn skip_heap_address(&mut self) -> Result<bool> {
        self.lexer.skip_extra_whitespace();
        if !self.lexer.starts_with("<0x") {
            return Ok(false);
        }
        self.lexer.lex_delimited(b'>')?;
        (self.lexer.is_canonical, self.builder.has_unresolved_metadata) = (false, true);
        Ok(true)
    }

    #[inline(always)]
    pub(super) fn parse_location(&mut self) -> Result<DebugLoc> {
        self.lexer.skip_extra_whitespace();
        self.parse_nested_location(0)
    }

    #[inline(always)]
    fn parse_nested_location(&mut self, depth: usize) -> Result<DebugLoc> {
        if self.lexer.peek_at(1) == b'D' && self.lexer.consume("!DILocation") {
            return self.parse_location_fields(depth);
        }
        Ok(self.parse_node()?.map_or(DebugLoc::None, DebugLoc::Node))
    }

    #[inline(never)]
    fn parse_location_fields(&mut self, depth: usize) -> Result<DebugLoc> {
        let start = self.lexer.position;
        if depth == Location::MAX_DEPTH {
            return Err(self.lexer.error_at(
                start,
                format!("`inlinedAt` locations nest deeper than the limit of {}", Location::MAX_DEPTH),
            ));
        }
        let (mut line, mut scope, mut inlined_at) = (None, None, None);
        let (mut column, mut is_implicit_code, mut atom_group, mut atom_rank) = (0, false, 0, 0);
        self.lexer.expect_opening("(")?;
        loop {
            let field_start = self.lexer.position;
            let field = self.lexer.lex_word();
            if !LOCATION_FIELDS.contains(&field) {
                return Err(self.lexer.error_unknown_name(field_start, "`!DILocation` field", LOCATION_FIELDS));
            }
            self.lexer.expect(":")?;
            self.lexer.skip_single_space();
            match field {
                "line" => line = Some(self.lexer.parse_decimal()?),
                "column" => {
                    // LLVM stores a column in 16 bits, and treats a larger value as unknown.
                    column = u16::try_from(self.lexer.parse_decimal::<u32>()?).unwrap_or(0);
                    self.lexer.is_canonical &= column != 0;
                }
                "scope" => scope = Some(self.parse_node()?),
                "inlinedAt" => inlined_at = Some(self.parse_nested_location(depth + 1)?),
                "isImplicitCode" => is_implicit_code = self.parse_boolean()?,
                _ => {
                    self.builder.check_name(field, || self.lexer.to_source_offset(field_start))?;
                    match field {
                        "atomGroup" => atom_group = self.lexer.parse_decimal()?,
                        _ => atom_rank = self.lexer.parse_decimal()?,
                    }
                }
            }
            if !self.lexer.consume_comma() {
                break;
            }
        }
        self.lexer.expect(")")?;
        let (Some(line), Some(scope)) = (line, scope) else {
            return Err(self.lexer.error_at(start, "`!DILocation` requires the fields `line` and `scope`"));
        };
        let Some(scope) = scope.filter(|_| inlined_at != Some(DebugLoc::None)) else { return Ok(DebugLoc::None) };
        let inlined_at = inlined_at.unwrap_or_default();
        let location = Location { line, column, scope, inlined_at, is_implicit_code, atom_group, atom_rank };
        Ok(DebugLoc::Inline(self.builder.func.locations.push(location)))
    }

    fn parse_boolean(&mut self) -> Result<bool> {
        let start = self.lexer.position;
        self.lexer.lex_word().parse().map_err(|_| self.lexer.error_at(start, "expected `true` or `false`"))
    }

    #[inline]
    fn parse_expression(&mut self) -> Result<Metadata> {
        let start = self.lexer.position;
        if !self.lexer.consume("!DIExpression()") && !self.lexer.consume("!DIExpression(DW_OP_LLVM_arg, 0)") {
            self.lexer.consume("!DIExpression");
            self.lexer.expect_opening("(")?;
            while self.lexer.peek() != b')' {
                if self.lexer.starts_with("DW_") {
                    self.lexer.take_while(is_name_byte);
                } else {
                    self.lexer
                        .parse_unsigned::<u64>()
                        .map_err(|_| self.lexer.error_expected("a `DW_OP_` name or a number"))?;
                }
                if !self.lexer.consume_comma() {
                    break;
                }
            }
            self.lexer.expect(")")?;
        }
        Ok(Metadata::Expression(self.intern_canonical_text(start)))
    }

    /// Parses `!7 = distinct !{!7, !"name"}`. Forward references are allowed, so the caller validates them.
    pub(in crate::text) fn parse_machine_metadata(&mut self) -> Result<MachineMetadata> {
        let id = self.parse_node_id()?;
        if !self.lexer.consume_spaced("=") {
            return Err(self.lexer.error_expected("`=`"));
        }
        self.lexer.skip_single_space();
        let is_distinct = self.lexer.consume_keyword("distinct");
        self.lexer.expect_opening("!{")?;
        let mut elements = Vec::new();
        while self.lexer.peek() != b'}' {
            if self.lexer.peek().is_ascii_lowercase() && self.lexer.remaining_line().ends_with('}') {
                // A constant, such as the `i64 0` of a TBAA tag.
                self.builder.symbols.unparsable_metadata.insert(id);
                self.lexer.position += self.lexer.remaining_line().len() - "}".len();
                break;
            }
            elements.push(if self.lexer.starts_with("!\"") && self.lexer.consume("!") {
                MachineMetadataElement::String(self.builder.func.add_text(self.lexer.lex_name()?))
            } else {
                MachineMetadataElement::Node(self.parse_node_id()?)
            });
            if !self.lexer.consume_comma() {
                break;
            }
        }
        self.lexer.expect("}")?;
        Ok(MachineMetadata { id, is_distinct, elements })
    }
}
