//! The locations and variables that the IR code of each function references.

use super::body::{Statement, parse_statements};
use super::index::EntityKind;
use super::lexer::{Lexer, TokenKind, split_list_items, unescape};
use super::{DebugLoc, IrModule, MetadataId};

#[derive(Debug, Default)]
pub(crate) struct DebugReferences {
    pub(crate) function: String,
    /// The `!dbg` attachment of each instruction.
    pub(crate) locations: Vec<DebugLoc>,
    /// The variable and location of each debug record or intrinsic whose value is not undefined.
    pub(crate) variables: Vec<(MetadataId, DebugLoc)>,
}

impl IrModule<'_> {
    pub(crate) fn collect_debug_references(&self) -> impl Iterator<Item = DebugReferences> {
        self.entities(EntityKind::Definition).map(|entity| {
            let function = String::from_utf8_lossy(&unescape(&entity.name.slice(&self.text)[1..])).into_owned();
            let mut references = DebugReferences { function, ..DebugReferences::default() };
            for (text, statement) in parse_statements(self.get_body(entity), self.indent.len()) {
                match statement {
                    Statement::Record => references.variables.extend(parse_variable(text, None)),
                    Statement::Instruction(_) if calls_debug_intrinsic(text) => {
                        references.variables.extend(parse_variable(text, find_attached_location(text)));
                    }
                    Statement::Instruction(_) => references.locations.extend(find_attached_location(text)),
                    Statement::Blank | Statement::Label(_) | Statement::Other => {}
                }
            }
            references
        })
    }
}

pub(super) const DEBUG_INTRINSIC_PREFIX: &str = "@llvm.dbg.";

/// Whether `line` calls an `llvm.dbg.*` intrinsic, which older IR uses instead of debug records.
pub(super) fn calls_debug_intrinsic(line: &str) -> bool {
    let callee = Lexer::new(line).find(|token| token.kind == TokenKind::Global);
    callee.is_some_and(|callee| callee.text.starts_with(DEBUG_INTRINSIC_PREFIX))
}

fn find_attached_location(instruction: &str) -> Option<DebugLoc> {
    let node = Lexer::new(instruction).skip_while(|token| token.text != "!dbg").nth(1)?;
    MetadataId::parse(node.text).map(DebugLoc::Node)
}

/// The arguments are a value, a variable and an expression. A record has its location last, and a label has no value.
fn parse_variable(text: &str, attached_location: Option<DebugLoc>) -> Option<(MetadataId, DebugLoc)> {
    let arguments: Vec<_> = split_list_items(text.split_once('(')?.1).collect();
    let [value, variable, .., last] = arguments[..] else { return None };
    let variable = MetadataId::parse(variable.trim_start_matches("metadata "))?;
    let location = attached_location.or(MetadataId::parse(last).map(DebugLoc::Node))?;
    let is_undefined = Lexer::new(value).any(|token| matches!(token.text, "poison" | "undef"));
    (!is_undefined).then_some((variable, location))
}
