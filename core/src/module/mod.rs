//! A whole MIR file in memory: the IR module, the target and the machine functions.
//!
//! This directory is the library's interface. It calls the other directories, and none of them calls it.

mod pipeline;
mod read;
mod retarget;

use mir_targets::{LlvmVersion, Target};

pub use self::pipeline::{OutputFormat, Pipeline, PipelineOutput, Streamed};
pub use self::retarget::Retarget;
use crate::function_names::check_function_names;
use crate::ir::IrModule;
use crate::mir::Function;
use crate::passes::{FunctionList, ModuleView};
use crate::report::{FunctionReport, render_report};
use crate::target_context::TargetContext;
use crate::text::{self, PrintOptions};
use crate::{
    Error, Instrumentation, Inventory, LossReport, Output, Pass, PassManager, PassOptions, ReportOptions, Result,
    ResumeOptions, RunSummary, Source, Stats, check, loss, packed, parallel, resume,
};

#[derive(Debug)]
pub struct Module<'a> {
    /// The input's path as the user typed it.
    file_name: &'a str,
    ir: IrModule<'a>,
    target: TargetContext<'a>,
    functions: Vec<Function<'a>>,
    thread_count: usize,
    reports: Vec<FunctionReport>,
}

impl<'a> Module<'a> {
    pub fn ir(&self) -> &IrModule<'a> {
        &self.ir
    }

    pub fn target(&self) -> &Target<'a> {
        &self.target.target
    }

    /// The version whose syntax the module was read in, and is printed in.
    pub fn llvm_version(&self) -> LlvmVersion {
        self.target().description().version()
    }

    pub fn functions(&self) -> &[Function<'a>] {
        &self.functions
    }

    /// Runs one pass. After an error, the module is in an unspecified state and must be dropped.
    pub fn run(&mut self, pass: Pass, options: &PassOptions) -> Result<Stats> {
        let summary = self.run_passes(&PassManager::new(&[pass], options, Instrumentation::default()))?;
        match summary.loss_reports.iter().find(|report| report.has_losses()) {
            Some(report) => Err(Error::new(report.summary())),
            None => Ok(summary.stats),
        }
    }

    /// Runs several passes with their instrumentation. After an error, the module must be dropped.
    pub fn run_passes(&mut self, pass_manager: &PassManager<'_>) -> Result<RunSummary> {
        let functions = FunctionList::Loaded { functions: &mut self.functions, thread_count: self.thread_count };
        let mut view =
            ModuleView { file_name: self.file_name, ir: &mut self.ir, target: Some(&self.target), functions };
        let mut summary = pass_manager.run(&mut view)?;
        self.reports.append(&mut summary.function_reports);
        Ok(summary)
    }

    /// The report on the passes that have run with `options` as their [`report`](PassOptions::report).
    pub fn take_report(&mut self, source: &Source<'_>, options: &ReportOptions) -> Result<String> {
        let requested_names: Vec<_> = options.functions.iter().map(String::as_str).collect();
        check_function_names(&requested_names, self.functions.iter().map(Function::name))?;
        Ok(render_report(&std::mem::take(&mut self.reports), source, options))
    }

    /// The errors that the reader does not check for: the first of the IR and of each function.
    pub fn verify(&self) -> Vec<Error> {
        let verify = |func| check::verify_function(&self.ir, self.target(), func).err();
        let verify_chunk = |chunk| Vec::from_iter(<[_]>::iter(chunk).filter_map(verify));
        let function_errors = parallel::map_chunks(&self.functions, self.thread_count, verify_chunk);
        self.ir.verify().err().into_iter().chain(function_errors.into_iter().flatten()).collect()
    }

    /// Proves that `result`, an edited clone of this module's function `original`, is equivalent to it.
    pub fn check_equivalence(&self, original: &Function<'_>, result: &Function<'_>) -> Result<()> {
        check::check_transformation(&self.ir, self.target(), original, result)
    }

    pub fn debug_inventory(&self) -> Inventory {
        Inventory::of_machine_code(&self.ir, &self.functions, self.thread_count)
    }

    /// Compares the module's lines and variables with those that `debugify` added.
    pub fn check_debugify(&self) -> Result<LossReport> {
        loss::check_debugify(&self.ir, &self.functions, self.thread_count)
    }

    /// Repairs the module, and returns the flags to append to llc's command line. The result is fit only for llc.
    ///
    /// # Errors
    /// One for each function that llc would miscompile.
    pub fn prepare_for_llc(
        &mut self,
        options: &ResumeOptions<'_>,
    ) -> std::result::Result<Vec<&'static str>, Vec<Error>> {
        resume::prepare_for_llc(&mut self.ir, &self.target.target, &mut self.functions, options)
    }

    /// Whether no function has virtual registers or a frame still to be laid out, as at LLVM's branch folder.
    pub fn is_fully_allocated(&self) -> bool {
        self.functions.iter().all(resume::is_fully_allocated)
    }

    /// The bytes of a `.mirb` file. They depend only on the text that [`print`](Self::print) returns, and the target.
    pub fn pack(&self) -> Result<Vec<u8>> {
        let _span = tracing::debug_span!("pack").entered();
        packed::pack_module(&self.ir, &self.target, &self.functions, self.thread_count)
    }

    pub fn print(&self) -> Output<'_> {
        self.print_with(PrintOptions::default())
    }

    pub fn print_with(&self, options: PrintOptions) -> Output<'_> {
        let _span = tracing::debug_span!("print").entered();
        let mut output = Output::default();
        let [open, close] = text::get_ir_markers(self.llvm_version());
        output.push(open);
        self.ir.write_embedded(&mut output);
        output.push(close);
        let printed_chunks = parallel::map_chunks(&self.functions, self.thread_count, |chunk| {
            let mut printed = Output::default();
            chunk.iter().for_each(|func| text::print_function(func, options, &mut printed));
            printed
        });
        printed_chunks.into_iter().for_each(|printed| output.append(printed));
        output
    }
}
