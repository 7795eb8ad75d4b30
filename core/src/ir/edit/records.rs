//! The named metadata that records what `debugify` added.

use std::ops::Range;

use crate::ir::index::EntityKind;
use crate::ir::lexer::{quote, unescape};
use crate::ir::metadata::format_node_list;
use crate::ir::{IrModule, MetadataId};
use crate::{Error, Result};

pub(super) const IR_DEBUGIFY_COUNTS: &str = "!llvm.debugify";
pub(super) const MIR_DEBUGIFY_COUNTS: &str = "!llvm.mir.debugify";
/// One `!{!"name", i32 first_line, i32 line_count, variables...}` for each machine function.
pub(super) const DEBUGIFY_RECORDS: &str = "!mirctl.debugify";
pub(super) const DEBUG_VERSION_FLAG: &str = "Debug Info Version";

/// The synthetic lines and variables of one machine function.
#[derive(Debug)]
pub(crate) struct SyntheticRecord {
    pub function: String,
    pub lines: Range<u32>,
    pub variables: Vec<MetadataId>,
}

impl SyntheticRecord {
    pub(super) fn format_node(&self) -> String {
        let name = quote(self.function.as_bytes());
        let separator = if self.variables.is_empty() { "" } else { ", " };
        let variables = format_node_list(self.variables.iter().copied());
        format!("!{{!{name}, i32 {}, i32 {}{separator}{variables}}}", self.lines.start, self.lines.len())
    }
}

impl IrModule<'_> {
    /// Returns the record of each machine function, or `None` if `debugify` did not run.
    pub(crate) fn parse_synthetic_records(&self) -> Option<Result<Vec<SyntheticRecord>>> {
        self.entities(EntityKind::NamedMetadata).find(|list| list.name.slice(&self.text) == DEBUGIFY_RECORDS)?;
        let make_record_error =
            |id| Error::new(format!("`{id}` in `{DEBUGIFY_RECORDS}` is not a valid debugify record"));
        Some(
            self.get_named_metadata(DEBUGIFY_RECORDS)
                .map(|id| self.parse_synthetic_record(id).ok_or_else(|| make_record_error(id)))
                .collect(),
        )
    }

    fn parse_synthetic_record(&self, id: MetadataId) -> Option<SyntheticRecord> {
        let mut operands = self.get_node(id)?.operands();
        let function = String::from_utf8(unescape(operands.next()?.strip_prefix('!')?).into()).ok()?;
        let mut parse_number = || operands.next()?.strip_prefix("i32 ")?.parse::<u32>().ok();
        let (first_line, line_count) = (parse_number()?, parse_number()?);
        let variables = operands.map(MetadataId::parse).collect::<Option<_>>()?;
        Some(SyntheticRecord { function, lines: first_line..first_line.checked_add(line_count)?, variables })
    }
}
