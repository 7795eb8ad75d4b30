//! A fuzz harness for each of mirctl's parsers. `docs/testing.md` describes how to run them.
//!
//! A harness accepts arbitrary bytes and panics on a bug. It returns whether the input parsed.

mod cache;
mod description;
mod frames;
mod instruction;
mod ir;
mod mir;
mod mutate;
mod packed;
mod steps;

pub use cache::fuzz_cache;
pub use description::fuzz_description;
pub use frames::fuzz_frames;
pub use ir::{extract_embedded_ir, fuzz_ir};
pub use mir::fuzz_mir;
pub use mutate::{crossover_texts, mutate_bytes, mutate_text};
pub use packed::fuzz_packed;

use mir_core::{Module, ReadOptions, Source};

/// A fixed triple keeps the results independent of the host.
const READ_OPTIONS: ReadOptions<'_> =
    ReadOptions { triple: Some("x86_64-linux-gnu"), description: None, llvm_version: None, threads: 1 };

/// On failure, returns the rendered diagnostic.
pub fn with_module<R>(input: &[u8], action: impl FnOnce(&mut Module<'_>, &Source<'_>) -> R) -> Result<R, String> {
    let source = Source::new("in", input)?;
    let mut module = Module::parse(&source, &READ_OPTIONS).map_err(|error| source.render(&error))?;
    Ok(action(&mut module, &source))
}

/// On failure, returns the rendered diagnostic.
pub fn extract_function(input: &[u8], function: &str) -> Result<String, String> {
    let source = Source::new("in", input)?.without_checksums();
    let module = Module::extract(&source, &READ_OPTIONS, &[function]).map_err(|error| source.render(&error))?;
    Ok(module.print().into_string())
}

pub fn list_function_names(module: &Module<'_>) -> Vec<String> {
    module.functions().iter().map(|func| func.name().to_owned()).collect()
}
