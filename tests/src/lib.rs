//! Support library for the test suites and `mirdev`. `docs/testing.md` describes both.
//!
//! A missing tool is always an error that names the package to install. No test skips.

pub mod bench;
pub mod corpus;
pub mod differential;
pub mod docs;
pub mod execution;
pub mod farm;
pub mod fuzz;
pub mod generator;
pub mod resume;
pub mod samples;
pub mod service;
pub mod stages;
pub mod versions;

mod listing;
mod llvm;
mod tools;

pub use llvm::Llvm;
pub use tools::{
    RunCommand, build_bridge, build_mirctl, create_bash_command, create_cargo_command, create_llvm_command,
    create_mirctl_command, create_temp_directory, find_files, get_example_path, get_llvm_bin_directory,
    get_mirctl_path, get_plugin_path, get_repository_root, get_tests_directory, query_plugin_path,
};
