//! The metadata nodes that a function references.

use super::{Function, MachineMetadataElement, Metadata, Operand};
use crate::ir::{DebugLoc, MetadataId};

impl Function<'_> {
    /// Calls `visit`, possibly repeatedly, on every node that the frame or an instruction in the layout references.
    ///
    /// The function's own machine metadata is included, so not every node is one of the IR's.
    pub(crate) fn for_each_metadata(&self, mut visit: impl FnMut(MetadataId)) {
        for slot in self.frame.slot_variables() {
            for &metadata in slot.variables.iter().chain(&slot.expressions).chain(&slot.locations) {
                self.visit_metadata(metadata, &mut visit);
            }
        }
        for element in self.frame.machine_metadata.iter().flat_map(|node| &node.elements) {
            if let MachineMetadataElement::Node(node) = *element {
                visit(node);
            }
        }
        for inst in self.all_insts() {
            self.visit_location(self[inst].location, &mut visit);
            for operand in self.operands(inst) {
                if let Operand::Metadata(metadata) = *operand {
                    self.visit_metadata(metadata, &mut visit);
                }
            }
            let hints = self.memory_operands(inst).iter().flat_map(|access| access.hints);
            hints.filter_map(|hint| hint.expand()).for_each(&mut visit);
            if let Some(attributes) = self.attributes(inst) {
                let nodes = [attributes.heap_alloc_marker, attributes.pc_sections, attributes.mmra];
                nodes.into_iter().flatten().for_each(&mut visit);
            }
        }
    }

    fn visit_metadata(&self, metadata: Metadata, visit: &mut impl FnMut(MetadataId)) {
        match metadata {
            Metadata::Node(node) => visit(node),
            Metadata::Location(location) => self.visit_location(DebugLoc::Inline(location), visit),
            Metadata::Expression(_) => {}
        }
    }

    fn visit_location(&self, mut location: DebugLoc, visit: &mut impl FnMut(MetadataId)) {
        while let DebugLoc::Inline(inline) = location {
            visit(self.locations[inline].scope);
            location = self.locations[inline].inlined_at;
        }
        if let DebugLoc::Node(node) = location {
            visit(node);
        }
    }
}
