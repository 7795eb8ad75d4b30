//! Converts the options of the wire protocol to those of `mir-core`.

use mir_core::{Instrumentation, OutputFormat, PassOptions, PrintOptions, ReportForm, ReportOptions};
use mir_ipc::{DebugInfoOptions, Pipeline, Retarget};

/// The options of a wire [`Pipeline`], in the types of `mir-core`.
pub(crate) struct CoreOptions<'a> {
    pub(crate) pass_options: PassOptions,
    pub(crate) instrumentation: Instrumentation,
    pub(crate) retarget: mir_core::Retarget<'a>,
    pub(crate) output_format: OutputFormat,
}

impl<'a> From<&Pipeline<'a>> for CoreOptions<'a> {
    fn from(request: &Pipeline<'a>) -> Self {
        // The patterns name every field, so that a new option does not compile until it is converted.
        let Pipeline {
            passes: _,
            aggressive,
            check,
            tail_merge,
            tail_merge_size,
            tail_merge_threshold,
            verify_input,
            verify_each,
            simplify,
            pack,
            ref report,
            debug_info: DebugInfoOptions { locations_only, debugify_only, check_each, json: _ },
            retarget: Retarget { triple, cpu, features },
        } = *request;
        let defaults = PassOptions::default();
        let report = report.as_ref().map(|report| ReportOptions {
            form: match report.form {
                mir_ipc::ReportForm::Explanation => ReportForm::Explanation,
                mir_ipc::ReportForm::ExplanationJson => ReportForm::ExplanationJson,
                mir_ipc::ReportForm::Diff => ReportForm::Diff,
                mir_ipc::ReportForm::Dot => ReportForm::Dot,
            },
            functions: report.functions.iter().map(|&name| name.into()).collect(),
            colour: report.colour,
        });
        let text_format = OutputFormat::Text(PrintOptions { simplify, ..PrintOptions::default() });
        Self {
            pass_options: PassOptions {
                aggressive,
                tail_merge: tail_merge.unwrap_or(defaults.tail_merge),
                tail_merge_size: tail_merge_size.unwrap_or(defaults.tail_merge_size),
                tail_merge_threshold: tail_merge_threshold.unwrap_or(defaults.tail_merge_threshold),
                debugify_variables: !locations_only,
                debugify_only,
                check,
                report,
            },
            instrumentation: Instrumentation { verify_input, verify_each, check_each },
            retarget: mir_core::Retarget { triple, cpu, features },
            output_format: if pack { OutputFormat::Packed } else { text_format },
        }
    }
}
