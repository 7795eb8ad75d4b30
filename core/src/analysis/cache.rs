//! The analyses of one function that passes share. Each is computed on first use.

use std::cell::{OnceCell, RefCell};

use cranelift_entity::EntitySet;
use mir_targets::Target;

use super::instr_references::ReferenceIndex;
use super::{InstrOperand, Liveness, ResolvedRef, SubstitutionIndex, find_loop_headers};
use crate::ir::IrModule;
use crate::mir::{Block, Function, Inst};

#[derive(Debug, Default)]
pub(crate) struct AnalysisCache {
    /// Depends only on the frame, which no function pass changes.
    liveness: OnceCell<Liveness>,
    loop_headers: OnceCell<EntitySet<Block>>,
    substitutions: RefCell<SubstitutionIndex>,
    references: RefCell<ReferenceIndex>,
}

impl AnalysisCache {
    pub(crate) fn with_liveness(liveness: Liveness) -> Self {
        Self { liveness: liveness.into(), ..Self::default() }
    }

    pub(crate) fn get_liveness(&self, func: &Function<'_>, ir: &IrModule<'_>, target: &Target<'_>) -> &Liveness {
        self.liveness.get_or_init(|| Liveness::new(func, ir, target))
    }

    pub(crate) fn get_loop_headers(&self, func: &Function<'_>) -> &EntitySet<Block> {
        self.loop_headers.get_or_init(|| find_loop_headers(func))
    }

    /// For a pass that updates the loop headers as it changes the control flow.
    pub(crate) fn get_cached_loop_headers(&mut self) -> Option<&mut EntitySet<Block>> {
        self.loop_headers.get_mut()
    }

    pub(crate) fn resolve_reference(&self, func: &Function<'_>, operand: InstrOperand) -> ResolvedRef {
        self.substitutions.borrow_mut().resolve(func, operand)
    }

    /// The debug instructions that refer to the instruction `number`, directly or through substitutions.
    pub(crate) fn find_references(&self, func: &Function<'_>, number: u32) -> Vec<Inst> {
        self.references.borrow_mut().find_references(func, number)
    }

    /// A pass calls this after it has changed the control flow.
    pub(crate) fn invalidate_control_flow(&mut self) {
        self.loop_headers.take();
    }
}
