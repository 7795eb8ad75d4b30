//! Reads a source in any supported format, runs a pass manager on it and produces the output.

use super::read::{ParsedHeader, with_parsed_header};
use super::{Module, Retarget};
use crate::ir::IrModule;
use crate::passes::{FunctionList, ModuleView};
use crate::report::render_report;
use crate::{
    Instrumentation, Output, Pass, PassManager, PassOptions, PrintOptions, ReadOptions, Result, RunSummary, Source,
    Stats,
};

#[derive(Clone, Copy, Debug)]
pub enum OutputFormat {
    Text(PrintOptions),
    /// A `.mirb` file.
    Packed,
}

/// The processing steps for one input: MIR text, a `.mirb` file or LLVM IR.
#[derive(Debug)]
pub struct Pipeline<'p> {
    pub retarget: Retarget<'p>,
    pub pass_manager: PassManager<'p>,
    pub output_format: OutputFormat,
}

#[derive(Debug)]
pub struct PipelineOutput<'a> {
    pub summary: RunSummary,
    /// The report that [`PassOptions::report`] requests.
    pub report: Option<String>,
    content: Content<'a>,
}

#[derive(Debug)]
enum Content<'a> {
    /// The text of streamed functions follows that of the module.
    Mir {
        module: Box<Module<'a>>,
        print_options: PrintOptions,
        streamed_functions: Output<'a>,
    },
    LlvmIr(Box<IrModule<'a>>),
    Packed(Vec<u8>),
}

impl Pipeline<'_> {
    /// Streams the functions of MIR text if the passes allow it, and otherwise loads them all.
    pub fn run<'a>(&self, source: &'a Source<'_>, options: &ReadOptions<'a>) -> Result<PipelineOutput<'a>> {
        let Self { retarget, pass_manager, output_format } = self;
        match *output_format {
            OutputFormat::Text(_) if source.is_llvm_ir() && pass_manager.accepts_llvm_ir() => {
                let mut ir = IrModule::parse(source.text())?;
                let summary = run_on_llvm_ir(pass_manager, &mut ir)?;
                Ok(PipelineOutput { summary, report: None, content: Content::LlvmIr(Box::new(ir)) })
            }
            OutputFormat::Text(print_options) if source.packed().is_none() => {
                with_parsed_header(source, options, |header| {
                    // The reader must see the function attributes from before retargeting, and the requested names of
                    // a report are checked against the loaded functions.
                    let needs_loaded_functions = !retarget.is_empty()
                        || pass_manager.options().report.as_ref().is_some_and(|report| !report.functions.is_empty());
                    if header.has_ir && !needs_loaded_functions && pass_manager.can_stream(&header.documents) {
                        self.run_streamed(source, header, print_options)
                    } else {
                        self.run_loaded(source, header.load_functions()?)
                    }
                })
            }
            OutputFormat::Text(_) | OutputFormat::Packed => self.run_loaded(source, Module::parse(source, options)?),
        }
    }

    fn run_loaded<'a>(&self, source: &Source<'_>, mut module: Module<'a>) -> Result<PipelineOutput<'a>> {
        module.retarget(self.retarget)?;
        let summary = module.run_passes(&self.pass_manager)?;
        let report_options = self.pass_manager.options().report.as_ref();
        let report = report_options.map(|options| module.take_report(source, options)).transpose()?;
        let content = match self.output_format {
            OutputFormat::Text(print_options) => {
                Content::Mir { module: Box::new(module), print_options, streamed_functions: Output::default() }
            }
            OutputFormat::Packed => Content::Packed(module.pack()?),
        };
        Ok(PipelineOutput { summary, report, content })
    }

    fn run_streamed<'a>(
        &self,
        source: &Source<'_>,
        mut header: ParsedHeader<'_, 'a>,
        print_options: PrintOptions,
    ) -> Result<PipelineOutput<'a>> {
        let _span = tracing::debug_span!("stream", bytes = source.text().len()).entered();
        header.record_triple()?;
        let (ParsedHeader { mut module, documents, .. }, mut streamed_functions) = (header, Output::default());
        let Module { file_name, ir, target, .. } = &mut module;
        let functions = FunctionList::Streamed { documents, target, print_options, output: &mut streamed_functions };
        let summary = self.pass_manager.run(&mut ModuleView { file_name, ir, target: Some(target), functions })?;
        let report_options = self.pass_manager.options().report.as_ref();
        let report = report_options.map(|options| render_report(&summary.function_reports, source, options));
        let content = Content::Mir { module: Box::new(module), print_options, streamed_functions };
        Ok(PipelineOutput { summary, report, content })
    }
}

impl PipelineOutput<'_> {
    /// Calls `consume` with the output's bytes, in chunks that mostly borrow from the input.
    pub fn with_bytes<R>(&self, consume: impl FnOnce(Vec<&[u8]>) -> R) -> R {
        match &self.content {
            Content::Packed(bytes) => consume(vec![bytes]),
            Content::Mir { .. } | Content::LlvmIr(_) => consume(self.print().chunks().map(str::as_bytes).collect()),
        }
    }

    fn print(&self) -> Output<'_> {
        let mut output = Output::default();
        match &self.content {
            Content::Mir { module, print_options, streamed_functions } => {
                output = module.print_with(*print_options);
                streamed_functions.chunks().for_each(|text| output.push_borrowed(text));
            }
            Content::LlvmIr(ir) => ir.write(&mut output),
            Content::Packed(_) => {}
        }
        output
    }
}

/// The text output of running passes on a source without instrumentation. A shorthand for [`Pipeline`].
#[derive(Debug)]
pub struct Streamed<'a>(PipelineOutput<'a>);

impl<'a> Streamed<'a> {
    /// `None` if reading or a pass fails. [`Pipeline::run`] returns the error.
    pub fn run(
        source: &'a Source<'_>,
        read_options: &ReadOptions<'a>,
        passes: &[Pass],
        options: &PassOptions,
    ) -> Option<Self> {
        let pass_manager = PassManager::new(passes, options, Instrumentation::default());
        let output_format = OutputFormat::Text(PrintOptions::default());
        let output = Pipeline { retarget: Retarget::default(), pass_manager, output_format }.run(source, read_options);
        output.ok().filter(|output| !output.summary.has_losses()).map(Self)
    }

    pub fn stats(&self) -> Stats {
        self.0.summary.stats
    }

    /// The whole file.
    pub fn print(&self) -> Output<'_> {
        self.0.print()
    }
}

impl IrModule<'_> {
    /// Runs a pass on IR that has no machine code. Only [some passes](Pass::runs_on_ir) can.
    pub fn run(&mut self, pass: Pass, options: &PassOptions) -> Result<()> {
        run_on_llvm_ir(&PassManager::new(&[pass], options, Instrumentation::default()), self).map(drop)
    }
}

fn run_on_llvm_ir(pass_manager: &PassManager<'_>, ir: &mut IrModule<'_>) -> Result<RunSummary> {
    let functions = FunctionList::Loaded { functions: &mut [], thread_count: 1 };
    pass_manager.run(&mut ModuleView { file_name: "", ir, target: None, functions })
}
