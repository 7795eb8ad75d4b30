//! Parses one function: its frame, then its body, then the checks that depend on both.
//!
//! Passes can rely on these invariants of a parsed function: every reference resolves, every instruction has the
//! operands of its opcode, and the successor lists agree with the branches.

mod block;
mod body;
mod builder;
mod control_flow;
mod defaults;
mod inline_asm;
mod instruction;
mod literal;
mod memory;
mod metadata;
mod name_cache;
mod operand;
mod operand_check;
mod recovery;
mod register;
mod repair;

pub(super) use builder::Builder;
pub(crate) use control_flow::check_control_flow;
pub(crate) use instruction::get_inline_asm_flags;
use mir_targets::{LlvmVersion, Target};
pub(crate) use operand_check::{find_operand_error, may_be_incomplete};

use super::Document;
use super::frame::{self, BODY_KEY, Codec, FrameRecord, YamlTree};
use super::lexer::Lexer;
use super::printed_version::find_printed_version;
use super::version_errors::error_mixed_headers;
use crate::Result;
use crate::analysis::BranchAnalyzer;
use crate::ir::IrModule;
use crate::mir::Function;

/// The parsing state shared by all functions of one file.
#[derive(Debug)]
pub(crate) struct ParseContext<'e, 'a> {
    pub(crate) target: &'e Target<'a>,
    pub(crate) branches: &'e BranchAnalyzer,
    /// `None` if the file has no IR.
    pub(crate) ir: Option<&'e IrModule<'a>>,
}

/// Parses functions sequentially, reusing its buffers.
#[derive(Debug, Default)]
pub(crate) struct FunctionReader<'a> {
    tree: YamlTree<'a>,
    symbols: builder::SymbolTable,
    /// The version that printed the first complete header of the file.
    printed_version: Option<LlvmVersion>,
    /// Whether the last header had exactly the keys that the version in use prints.
    is_header_exact: bool,
}

impl<'a> FunctionReader<'a> {
    pub(super) fn new(printed_version: Option<LlvmVersion>) -> Self {
        Self { printed_version, ..Self::default() }
    }

    pub(crate) fn parse_function(
        &mut self,
        document: Document<'a>,
        context: &ParseContext<'_, 'a>,
    ) -> Result<Function<'a>> {
        self.is_header_exact = false;
        let result = self.parse_document(document, context);
        if let Some(expected) = self.printed_version.filter(|_| !self.is_header_exact)
            && let Some(actual) = find_printed_version(document).filter(|&actual| actual != expected)
        {
            return Err(error_mixed_headers(document.offset, actual, expected));
        }
        result
    }

    fn parse_document(&mut self, document: Document<'a>, context: &ParseContext<'_, 'a>) -> Result<Function<'a>> {
        if let Some(frame_len) = frame::parse_llc_layout(document, &mut self.tree) {
            let body_start = frame_len + BODY_KEY.len();
            let body = Document {
                text: document.content().get(body_start..).unwrap_or(""),
                offset: document.offset + body_start,
            };
            // A failure may be caused by keys after the body, so retry with the general YAML parser.
            if let Ok(func) = self.build_function(document, Some(body), Some(frame_len), context) {
                return Ok(func);
            }
        }
        let body = frame::parse_yaml(document, &mut self.tree)?;
        self.build_function(document, body, None, context)
    }

    /// Builds a function from the YAML tree and `body`. `frame_len` is `Some` if the frame is in llc's format.
    fn build_function(
        &mut self,
        document: Document<'a>,
        body: Option<Document<'_>>,
        frame_len: Option<usize>,
        context: &ParseContext<'_, 'a>,
    ) -> Result<Function<'a>> {
        let root = self.tree.root();
        let mut builder = Builder::new(document, context, &mut self.symbols);
        builder.func.frame = FrameRecord::read(root, &mut builder)?;
        self.is_header_exact = !builder.is_hand_written && !builder.has_older_spelling;
        builder.declare_frame(root)?;
        let is_block_scalar = body.is_some();
        let body = match (body, root.get_field("body")) {
            (Some(body), _) => body,
            (None, Some(body)) => Document { text: body.as_scalar()?, offset: body.offset() },
            (None, None) => Document { text: "", offset: document.offset },
        };
        let is_body_canonical = Parser::new(body.text, body.offset, &mut builder).parse_body(is_block_scalar)?;

        if let Some(len) = frame_len.filter(|_| !builder.is_hand_written && !builder.is_frame_modified) {
            builder.func.frame_spelling = Some(builder.func.add_text(&document.text[..len]));
            builder.func.is_verbatim = is_body_canonical
                && &document.text[len + BODY_KEY.len() + body.text.len()..] == builder.dialect.get_document_end();
        }
        builder.finish(root)
    }
}

/// Parses machine code syntax into a [`Builder`]. The submodules implement its methods.
#[derive(Debug)]
pub(super) struct Parser<'t, 'b, 'e, 'a> {
    pub(super) lexer: Lexer<'t>,
    builder: &'b mut Builder<'e, 'a>,
}

impl<'t, 'b, 'e, 'a> Parser<'t, 'b, 'e, 'a> {
    pub(super) fn new(text: &'t str, offset: usize, builder: &'b mut Builder<'e, 'a>) -> Self {
        Self { lexer: Lexer::new(text, offset), builder }
    }

    /// Fails if only other dialects have the name that was consumed since `start`.
    #[inline]
    fn check_name(&self, start: usize) -> Result<()> {
        self.builder.check_name(self.lexer.slice_from(start), || self.lexer.to_source_offset(start))
    }
}
