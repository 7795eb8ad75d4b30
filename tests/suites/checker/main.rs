//! Tests the equivalence checker. It must reject incorrect transformations and accept valid ones.

mod late_code;
mod miscompiles;
mod rewrites;
