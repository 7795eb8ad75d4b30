//! The task that prepares MIR for compilation by llc.

use mir_core::{Module, Pass, PassOptions, ReadOptions, ResumeOptions, Source, check_resumable_version};
use mir_ipc::Outcome;
use mir_toolchain::is_aggressive_flag;

use super::version::check_llc_version;
use super::{OutcomeHandler, collect_chunks, fail_on_errors};
use crate::JobError;

/// `llc_major` is the version of the llc that will compile the result, if it is known.
pub(super) fn prepare_module(
    source: &Source<'_>,
    options: &ReadOptions<'_>,
    llc_major: Option<u32>,
    flags: &[&str],
    on_outcome: OutcomeHandler<'_>,
) -> Result<(), JobError> {
    let check_version = |version| {
        let results = [check_resumable_version(version), check_llc_version(version, llc_major)];
        fail_on_errors(source, results.into_iter().filter_map(Result::err).collect())
    };
    let mut module = match Module::parse(source, options) {
        Err(_) if has_unsupported_target(source, options) => {
            Module::find_printed_version(source).map_or(Ok(()), check_version)?;
            on_outcome(Outcome::default());
            return Ok(());
        }
        parse_result => parse_result.map_err(|error| JobError::from_source_error(source, &error))?,
    };
    check_version(module.llvm_version())?;
    let resume_options = ResumeOptions { flags };
    let aggressive_flag = flags.iter().copied().find(|flag| is_aggressive_flag(flag));
    // The plugin runs after LLVM's branch-folder pass, so MIR that starts at or after that pass is optimised here.
    let plugin_flag =
        aggressive_flag.filter(|_| !resume_options.starts_at_branch_folder() && !module.is_fully_allocated());
    if aggressive_flag.is_some() && plugin_flag.is_none() && !resume_options.is_unoptimised() {
        let pass = if resume_options.starts_at_branch_folder() { Pass::Fold } else { Pass::Hoist };
        let pass_options = PassOptions { aggressive: true, ..PassOptions::default() };
        module.run(pass, &pass_options).map_err(|error| JobError::from_source_error(source, &error))?;
    }
    let added_flags = match module.prepare_for_llc(&resume_options) {
        Ok(added_flags) => added_flags,
        Err(errors) => return fail_on_errors(source, errors),
    };
    module.name_source(source.name()).map_err(|error| JobError::from_source_error(source, &error))?;
    let output = module.print();
    let remainder = output.chunks().try_fold(source.text(), |remainder, chunk| remainder.strip_prefix(chunk));
    let is_unchanged = remainder == Some("") && added_flags.is_empty() && aggressive_flag == plugin_flag;
    let side_outputs = added_flags.into_iter().chain(plugin_flag).map(str::as_bytes).collect();
    on_outcome(Outcome {
        output: (!is_unchanged).then(|| collect_chunks(&output)),
        side_outputs,
        ..Outcome::default()
    });
    Ok(())
}

/// A module for an unsupported target is passed to llc without repairs.
fn has_unsupported_target(source: &Source<'_>, options: &ReadOptions<'_>) -> bool {
    let module_triple = find_triple_in_text(source.text());
    module_triple.into_iter().chain(options.triple).any(|triple| mir_targets::Target::new(triple, None).is_err())
}

/// Finds the triple without parsing the module, which may be for any target.
fn find_triple_in_text(text: &str) -> Option<&str> {
    text.lines().find_map(|line| line.trim_start().strip_prefix("target triple")?.split('"').nth(1))
}
