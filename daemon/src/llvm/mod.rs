//! Compiles with LLVM's llc, or with a warm worker.

mod compiler;
mod compilers;
mod diagnose;
mod identity;
mod invocation;
mod local;
mod plan;
mod remote;
mod warm;

pub(crate) use compiler::AdmittedCompile;
pub(crate) use compilers::Compilers;
pub use diagnose::{ComponentStatus, ToolchainStatus, VersionStatus, probe_toolchain};
pub(crate) use plan::PreparedMir;
pub use warm::WARM_FLAGS;
