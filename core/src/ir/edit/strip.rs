//! The IR part of `strip-debug` and `strip-profile`.

use memchr::memmem::Finder;

use super::loops::LoopStripper;
use super::records::{DEBUG_VERSION_FLAG, DEBUGIFY_RECORDS, IR_DEBUGIFY_COUNTS, MIR_DEBUGIFY_COUNTS};
use super::rewriter::{Rewriter, StripOptions};
use crate::ir::debug_references::{DEBUG_INTRINSIC_PREFIX, calls_debug_intrinsic};
use crate::ir::index::EntityKind;
use crate::ir::{IrModule, MetadataId};

impl IrModule<'_> {
    /// Whether the module has a compile unit.
    pub fn has_debug_info(&self) -> bool {
        self.get_named_metadata("!llvm.dbg.cu").next().is_some()
    }

    /// Whether the module's debug info is synthetic.
    pub(crate) fn is_debugified(&self) -> bool {
        self.get_named_metadata(IR_DEBUGIFY_COUNTS).next().is_some()
    }

    pub(crate) fn without_debug_info(&self) -> Rewriter<'_> {
        let strip_options =
            StripOptions { attachments: &["!dbg", "!DIAssignID", "!heapallocsite"], debug_records: true };
        let mut rewriter = Rewriter::new(self, strip_options);
        rewriter.named_metadata.retain(|list| {
            !list.name.starts_with("!llvm.dbg.")
                && !["!llvm.gcov", IR_DEBUGIFY_COUNTS, MIR_DEBUGIFY_COUNTS, DEBUGIFY_RECORDS].contains(&list.name)
        });
        rewriter.remove_module_flags(&[DEBUG_VERSION_FLAG]);

        let (loop_marker, intrinsic_marker) = (Finder::new("!llvm.loop !"), Finder::new(DEBUG_INTRINSIC_PREFIX));
        let mut loop_stripper = LoopStripper::default();
        for entity in &self.index().entities {
            if entity.kind == EntityKind::Declaration
                && entity.name.slice(&self.text).starts_with(DEBUG_INTRINSIC_PREFIX)
            {
                continue;
            }
            let body = entity.body.slice(&self.text);
            let numbers =
                loop_marker.find_iter(body.as_bytes()).map(|offset| &body[offset + loop_marker.needle().len()..]);
            let loops: Vec<_> =
                numbers.filter_map(|number| Some(MetadataId::parse_digits(number.as_bytes())?.0)).collect();
            loops.iter().for_each(|&id| loop_stripper.strip_locations(self, id, &mut rewriter.replacements));
            if intrinsic_marker.find(body.as_bytes()).is_some() {
                rewriter.copy_entity_with_body(
                    entity,
                    body.split_inclusive('\n').filter(|line| !calls_debug_intrinsic(line)),
                );
            } else {
                rewriter.copy_entity(entity);
            }
            // As in LLVM, a loop node shared between functions is duplicated for each.
            for id in loops {
                if rewriter.replacements.contains_key(&id) {
                    rewriter.unmap_node(id);
                }
            }
        }
        rewriter
    }

    pub(crate) fn without_profile(&self) -> Rewriter<'_> {
        let attachments = &["!prof", "!section_prefix", "!irr_loop", "!PGOFuncName", "!PGOName"];
        let mut rewriter = Rewriter::new(self, StripOptions { attachments, debug_records: false });
        rewriter.remove_module_flags(&["ProfileSummary", "CSProfileSummary", "CG Profile"]);
        self.index().entities.iter().for_each(|entity| rewriter.copy_entity(entity));
        rewriter
    }
}
