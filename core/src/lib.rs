//! Reads, transforms and prints LLVM Machine IR without LLVM.
//!
//! ```
//! use mir_core::{Module, Pass, PassOptions, ReadOptions, Source};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # std::env::set_current_dir("..")?;
//! let bytes = std::fs::read("examples/func.mir")?;
//! let source = Source::new("func.mir", &bytes)?;
//! // An error holds an offset, which its source turns into a file, a line and a column.
//! let render = |error| source.render(&error);
//!
//! let mut module = Module::parse(&source, &ReadOptions::default()).map_err(render)?;
//! let stats = module.run(Pass::Hoist, &PassOptions { check: true, ..PassOptions::default() }).map_err(render)?;
//! assert_eq!(stats.hoisted_instructions, 1);
//!
//! let func = &module.functions()[0];
//! let first = func.all_insts().next().ok_or("the function is empty")?;
//! assert_eq!(func.inst_to_string(first), "$eax = MOV32ri 100");
//! assert_eq!(module.print().to_string().matches("MOV32ri").count(), 1);
//! # Ok(())
//! # }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Read text or a `.mirb` file | [`Source`], then [`Module::parse`] or [`Module::extract`] |
//! | Run a pass | [`Module::run`], or [`Streamed`] if only the text is needed |
//! | Run several, with `--verify-each` or `--check-each` | [`PassManager`], with [`Module::run_passes`] or a [`Pipeline`] |
//! | Look at the code | [`Module::functions`] and [`mir::Function`] |
//! | Check it | [`Module::verify`], [`Module::check_equivalence`] and [`Module::debug_inventory`] |
//! | Write it | [`Module::print`] or [`Module::pack`] |
//! | Strip a `.ll` file | [`ir::IrModule`] |
//! | Hoist and sink inside another compiler | [`optimise_external`] |

mod analysis;
mod append;
mod check;
mod diagnostic;
mod error;
mod function_names;
pub mod ir;
mod loss;
pub mod mir;
mod module;
mod output;
mod packed;
mod parallel;
mod pass_manager;
mod passes;
mod read_options;
mod report;
mod resume;
mod scan;
mod source;
mod target_context;
mod text;
mod yaml_markers;

pub use error::{Error, ErrorKind, Result};
pub use loss::{Inventory, LossReport};
pub use module::{Module, OutputFormat, Pipeline, PipelineOutput, Retarget, Streamed};
pub use output::Output;
pub use pass_manager::{Instrumentation, PassManager, RunSummary};
pub use passes::{Observer, Pass, PassOptions, ReportForm, ReportOptions, Stats, optimise_external};
pub use read_options::ReadOptions;
pub use resume::{ResumeOptions, check_resumable_version};
pub use source::Source;
pub use text::PrintOptions;
