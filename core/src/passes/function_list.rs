//! The functions that passes visit: all in memory, or streamed from text to text one at a time.
//!
//! With streaming, each thread holds one function, which stays in the processor's cache.

use crate::ir::IrModule;
use crate::mir::Function;
use crate::target_context::TargetContext;
use crate::text::{self, FunctionDocuments};
use crate::{Output, PrintOptions, Result, parallel};

pub(crate) enum FunctionList<'m, 'a> {
    Loaded {
        functions: &'m mut [Function<'a>],
        thread_count: usize,
    },
    /// May be visited once.
    Streamed {
        documents: FunctionDocuments<'m, 'a>,
        target: &'m TargetContext<'a>,
        print_options: PrintOptions,
        output: &'m mut Output<'a>,
    },
}

impl<'a> FunctionList<'_, 'a> {
    /// Runs `visit` on every function, in parallel if the module is large, and returns the results in order.
    pub(crate) fn map<R: Send>(
        &mut self,
        ir: &IrModule<'a>,
        visit: impl Fn(&mut Function<'a>) -> R + Sync,
    ) -> Result<Vec<R>> {
        match self {
            Self::Loaded { functions, thread_count } => Ok(parallel::map_each(functions, *thread_count, visit)),
            Self::Streamed { documents, target, print_options, output } => {
                let chunks = documents.parse_each(target, Some(ir), |chunk: &mut (Output<'a>, Vec<R>), mut func| {
                    chunk.1.push(visit(&mut func));
                    text::print_function(&func, *print_options, &mut chunk.0);
                })?;
                let mut results = Vec::with_capacity(documents.documents.len());
                for (chunk_output, mut chunk_results) in chunks {
                    output.append(chunk_output);
                    results.append(&mut chunk_results);
                }
                Ok(results)
            }
        }
    }

    /// The functions that are in memory, and the number of threads for them. A stream has none.
    pub(crate) fn get_loaded(&mut self) -> (&mut [Function<'a>], usize) {
        match self {
            Self::Loaded { functions, thread_count } => (functions, *thread_count),
            Self::Streamed { .. } => (&mut [], 1),
        }
    }
}
