//! Finds the source lines and variables that functions have lost.
//!
//! Every check takes two [`Inventory`]s and reports what only the first has. The first may come from another file, from
//! the same module before a pass, or from the record that `debugify` leaves.

mod inventory;
mod report;

pub use inventory::Inventory;
pub(crate) use inventory::check_debugify;
pub use report::LossReport;
