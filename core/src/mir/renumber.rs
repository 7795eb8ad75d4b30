//! Renumbers the metadata nodes that a function references.

use cranelift_entity::EntitySet;

use super::{Function, Inst, MachineMetadataElement, Metadata, Operand};
use crate::ir::{DebugLoc, InlineLocation, MetadataId};

/// Instructions may share inline locations and memory operands, and each must change only once.
struct Renumbering<F> {
    map_id: F,
    visited_locations: EntitySet<InlineLocation>,
    visited_accesses: Vec<bool>,
}

impl Function<'_> {
    /// Replaces each node that [`for_each_metadata`](Self::for_each_metadata) visits, and each that the function
    /// defines. Instructions that have left the layout keep their old numbers.
    pub(crate) fn renumber_metadata(&mut self, map_id: impl FnMut(MetadataId) -> MetadataId) {
        let visited_accesses = vec![false; self.memory_operands.len()];
        let mut renumbering = Renumbering { map_id, visited_locations: EntitySet::new(), visited_accesses };
        self.renumber_frame(&mut renumbering);
        let insts: Vec<_> = self.all_insts().collect();
        for inst in insts {
            self.renumber_inst(inst, &mut renumbering);
        }
    }

    fn renumber_frame(&mut self, renumbering: &mut Renumbering<impl FnMut(MetadataId) -> MetadataId>) {
        if self.frame.machine_metadata.is_empty() && self.frame.slot_variables().all(|slot| slot.is_empty()) {
            return;
        }
        let mut frame = std::mem::take(self.frame_mut());
        for slot in frame.slot_variables_mut() {
            for metadata in slot.variables.iter_mut().chain(&mut slot.expressions).chain(&mut slot.locations) {
                *metadata = self.renumber_operand(*metadata, renumbering);
            }
        }
        for node in &mut frame.machine_metadata {
            node.id = (renumbering.map_id)(node.id);
            for element in &mut node.elements {
                if let MachineMetadataElement::Node(id) = element {
                    *id = (renumbering.map_id)(*id);
                }
            }
        }
        self.frame = frame;
    }

    fn renumber_inst(&mut self, inst: Inst, renumbering: &mut Renumbering<impl FnMut(MetadataId) -> MetadataId>) {
        if self[inst].location != DebugLoc::None {
            self.insts[inst].location = self.renumber_location(self[inst].location, renumbering);
            self.insts[inst].spelling.attributes_unchanged = false;
            self.mark_changed();
        }
        for index in 0..self.operands(inst).len() {
            if let Operand::Metadata(old @ (Metadata::Node(_) | Metadata::Location(_))) = self.operands(inst)[index] {
                self.operands_mut(inst)[index] = Operand::Metadata(self.renumber_operand(old, renumbering));
            }
        }
        for index in self[inst].memory_operands.clone().map(|index| index as usize) {
            let hints = &mut self.memory_operands[index].hints;
            if hints.iter().all(|hint| hint.is_none()) {
                continue;
            }
            if !std::mem::replace(&mut renumbering.visited_accesses[index], true) {
                *hints = hints.map(|hint| hint.map(&mut renumbering.map_id).into());
            }
            let spelling = &mut self.insts[inst].spelling;
            (spelling.memory, spelling.attributes_unchanged) = (0, false);
            self.mark_changed();
        }
        if self.attributes(inst).is_some() {
            let attributes = self.attributes_mut(inst);
            for node in [&mut attributes.heap_alloc_marker, &mut attributes.pc_sections, &mut attributes.mmra] {
                *node = node.map(&mut renumbering.map_id);
            }
        }
    }

    fn renumber_operand(
        &mut self,
        metadata: Metadata,
        renumbering: &mut Renumbering<impl FnMut(MetadataId) -> MetadataId>,
    ) -> Metadata {
        match metadata {
            Metadata::Node(id) => return Metadata::Node((renumbering.map_id)(id)),
            Metadata::Location(inline) => _ = self.renumber_location(DebugLoc::Inline(inline), renumbering),
            Metadata::Expression(_) => {}
        }
        metadata
    }

    /// An inline location is updated in place, and keeps its index.
    fn renumber_location(
        &mut self,
        location: DebugLoc,
        renumbering: &mut Renumbering<impl FnMut(MetadataId) -> MetadataId>,
    ) -> DebugLoc {
        let mut outer_location = location;
        while let DebugLoc::Inline(inline) = outer_location
            && renumbering.visited_locations.insert(inline)
        {
            let fields = &mut self.locations[inline];
            fields.scope = (renumbering.map_id)(fields.scope);
            outer_location = fields.inlined_at;
            if let DebugLoc::Node(id) = outer_location {
                fields.inlined_at = DebugLoc::Node((renumbering.map_id)(id));
            }
        }
        if let DebugLoc::Node(id) = location { DebugLoc::Node((renumbering.map_id)(id)) } else { location }
    }
}
