//! The passes, one directory each. `interface` has the traits that they implement, and `registry` lists them.

mod aggressive;
mod debug_edits;
mod debugify;
mod editor;
mod extract;
mod fold;
mod function_list;
mod hoist;
mod interface;
mod late;
mod registry;
mod remarks;
mod renumber;
mod stats;
mod strip;

pub use aggressive::optimise_external;
pub(crate) use extract::extract_ir;
pub(crate) use function_list::FunctionList;
pub use interface::Observer;
pub(crate) use interface::{Context, FunctionPass, Invocation, ModulePass, ModuleView};
pub(crate) use late::{Restriction, choose_restriction};
pub(crate) use registry::Implementation;
pub use registry::{Pass, PassOptions, ReportForm, ReportOptions};
pub(crate) use remarks::{MissedReason, MissedRemark};
pub(crate) use stats::Counter;
pub use stats::Stats;
