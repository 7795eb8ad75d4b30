//! Analyses of a function that the reader and the passes share.

mod block_order;
mod branch;
mod cache;
mod commutation;
mod crossed_registers;
mod effects;
mod eh_scopes;
mod frequency;
mod function_traits;
mod instr_references;
mod jump_tables;
mod liveness;
mod loop_headers;
mod memory_order;
mod profile;
mod register_set;
mod substitutions;

pub(crate) use branch::{BlockExit, BranchAnalyzer, Condition, infer_successors};
pub(crate) use cache::AnalysisCache;
pub(crate) use commutation::find_commutable_operands;
pub(crate) use crossed_registers::{CrossedRegisters, Hazard};
pub(crate) use effects::{
    Effect, ends_relaxable_sequence, find_non_register_effect, find_unmodeled_effect, follows_prefix,
    get_region_marker, is_indirect_branch_landing,
};
pub(crate) use eh_scopes::{EhScopes, compute_eh_scopes};
pub(crate) use frequency::{Frequencies, compute_block_frequencies};
pub(crate) use function_traits::{get_callee_saved_registers, get_function_traits};
pub(crate) use jump_tables::{find_unlisted_indirect_targets, find_used_jump_tables};
pub(crate) use liveness::Liveness;
pub(crate) use loop_headers::find_loop_headers;
pub(crate) use memory_order::{MemoryHazard, find_memory_hazard, has_ordered_memory_ref};
pub(crate) use profile::get_cold_count_threshold;
pub(crate) use register_set::RegisterAliasSet;
pub(crate) use substitutions::{InstrOperand, ResolvedRef, SubstitutionIndex};
