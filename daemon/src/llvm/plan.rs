//! Selects the input and the flags with which llc runs a validated compile.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use mir_ipc::wire::PackedOutcome;
use mir_ipc::{Compile, Input, Job, Outcome};
use mir_toolchain::process::{IsCancelled, Limits, create_memory_file};
use mir_toolchain::{BitcodeProducer, Llc, ModuleInfo, is_aggressive_flag};

use super::identity::ToolchainIdentity;
use super::invocation::{CompileOutput, Invocation, contains_text};
use crate::encoded_result::EncodedResult;
use crate::error::{DeclineReason, JobError};

/// A compile that the daemon's llc can reproduce.
pub(crate) struct CompilePlan<'p> {
    pub(super) llc: &'p Llc,
    /// The path of the client's llc. It becomes `argv[0]`, which prefixes llc's diagnostics.
    pub(super) program_name: Option<PathBuf>,
    pub(super) identity: Arc<ToolchainIdentity>,
    pub(super) limits: Limits,
    pub(super) job: &'p Job<'p>,
    pub(super) compile: &'p Compile<'p>,
    pub(super) input: Input<'p>,
    pub(super) module_info: ModuleInfo,
    pub(super) triple: String,
    pub(super) is_cancelled: IsCancelled<'p>,
}

/// The result of `Task::PrepareForLlc`.
#[derive(Debug)]
pub(crate) enum PreparedMir {
    /// `repaired_input` is `None` if the input needs no repair.
    Accepted {
        repaired_input: Option<File>,
        added_flags: Vec<String>,
    },
    Rejected {
        messages: Vec<u8>,
    },
}

impl PreparedMir {
    pub(crate) fn from_outcome(outcome: Outcome<'_>) -> io::Result<Self> {
        if outcome.status != 0 {
            return Ok(Self::Rejected { messages: outcome.messages.into() });
        }
        let added_flags =
            outcome.side_outputs.iter().filter_map(|flag| str::from_utf8(flag).ok()).map(String::from).collect();
        Ok(Self::Accepted {
            repaired_input: outcome.output.as_deref().map(create_memory_file).transpose()?,
            added_flags,
        })
    }
}

impl CompilePlan<'_> {
    pub(crate) fn llc_major(&self) -> Option<u32> {
        self.identity.major
    }

    pub(crate) fn compile_ir(&self) -> Result<EncodedResult, JobError> {
        if let Some((producer, llc_major)) = BitcodeProducer::read(self.input.bytes).zip(self.llc_major())
            && let Err(error) = producer.check_reader(self.input.name, llc_major)
        {
            return self.encode_output(CompileOutput::failure(format!("{error}\n").into()));
        }
        let invocation = Invocation::new(self, &self.compile.flags)?;
        let output = if self.module_info.has_source_filename || self.module_info.is_bitcode {
            invocation.run(&self.copy_original_input()?)
        } else {
            self.compile_with_source_filename(&invocation)
        };
        self.encode_output(output?)
    }

    pub(crate) fn compile_mir(&self, prepared_mir: PreparedMir) -> Result<EncodedResult, JobError> {
        let output = match prepared_mir {
            PreparedMir::Rejected { messages } => CompileOutput::failure(messages),
            PreparedMir::Accepted { repaired_input, added_flags } => {
                let original_flags = self.compile.flags.iter().copied().filter(|flag| !is_aggressive_flag(flag));
                let flags: Vec<_> = original_flags.chain(added_flags.iter().map(String::as_str)).collect();
                Invocation::new(self, &flags)?.run(&repaired_input.map_or_else(|| self.copy_original_input(), Ok)?)?
            }
        };
        self.encode_output(output)
    }

    /// Fails if the module has no `source_filename`, because llc would default it to the path of the copy.
    fn copy_original_input(&self) -> Result<File, JobError> {
        if !self.module_info.has_source_filename {
            return Err(DeclineReason::PathInOutput.into());
        }
        Ok(create_memory_file(&[self.input.bytes])?)
    }

    /// Prepends the `source_filename` that llc would derive from the input path. It shares the first line, so that
    /// line numbers are preserved.
    fn compile_with_source_filename(&self, invocation: &Invocation<'_>) -> Result<CompileOutput, JobError> {
        let header = format!("source_filename = {} ", mir_core::ir::quote(self.input.name.as_bytes()));
        let output = invocation.run(&create_memory_file(&[header.as_bytes(), self.input.bytes])?)?;
        let diagnostic_quotes_header = output.status != 0 && contains_text(&output.messages, &header);
        if diagnostic_quotes_header { invocation.run(&create_memory_file(&[self.input.bytes])?) } else { Ok(output) }
    }

    fn encode_output(&self, output: CompileOutput) -> Result<EncodedResult, JobError> {
        if !self.identity.is_current() {
            return Err(DeclineReason::LlcReplaced.into());
        }
        let depends_on_names = output.depends_on_names || !self.module_info.has_source_filename;
        Ok(EncodedResult::new(PackedOutcome::pack(output.to_outcome(), self.job), depends_on_names))
    }
}
