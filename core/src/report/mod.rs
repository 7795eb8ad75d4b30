//! Renders the changes of `hoist` and `fold`, for `--explain`, `--diff` and `--dot`.
//!
//! Reporting does not affect a pass: its edits show what moved, and its missed remarks why nothing else did. Blocks
//! keep their numbers from the input, so that renumbering is not shown as a change.

mod changes;
mod diff;
mod dot;
mod explain;
mod explanation;
mod messages;

use rustc_hash::FxHashSet;

use self::changes::Changes;
use self::explanation::Explanation;
pub(crate) use self::explanation::Moves;
use crate::append::Append;
use crate::diagnostic::replace_control_character;
use crate::mir::{BlockData, Function};
use crate::passes::{Context, Restriction};
use crate::{Pass, ReportForm, ReportOptions, Source, Stats};

/// What one pass did to one function.
#[derive(Debug)]
pub(crate) struct FunctionReport {
    pass: Pass,
    name: String,
    /// Only the field that the report's form needs is filled.
    explanation: Explanation,
    changes: Changes,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum SkipReason {
    OptNone,
    FailedISel,
}

/// One run of a pass on one function.
pub(crate) struct PassRun<'w> {
    pub(crate) pass: Pass,
    pub(crate) skip_reason: Option<SkipReason>,
    pub(crate) restriction: Restriction,
    pub(crate) before: &'w Function<'w>,
    pub(crate) after: &'w Function<'w>,
    pub(crate) moves: Moves,
    pub(crate) stats: Stats,
}

impl FunctionReport {
    pub(crate) fn new(run: PassRun<'_>, context: &Context<'_>, form: ReportForm) -> Self {
        let numbers = get_input_block_numbers(run.after);
        let (before, after) =
            (clone_with_block_numbers(run.before, &numbers), clone_with_block_numbers(run.after, &numbers));
        let (pass, name) = (run.pass, after.name().to_owned());
        let (explanation, changes) = match form {
            ReportForm::Diff | ReportForm::Dot => (Explanation::default(), Changes::new(&before, &after)),
            ReportForm::Explanation | ReportForm::ExplanationJson => {
                (Explanation::new(&PassRun { before: &before, after: &after, ..run }, context), Changes::default())
            }
        };
        Self { pass, name, explanation, changes }
    }
}

/// Returns the number in each block's label, or a new, higher number for a block that a pass created.
fn get_input_block_numbers(func: &Function<'_>) -> Vec<u32> {
    let parse_label_number = |block: &BlockData| func.text(block.label).strip_prefix("bb.")?.parse::<u32>().ok();
    let mut max_number = func.blocks.values().filter_map(parse_label_number).max().unwrap_or(0);
    let mut used_numbers = FxHashSet::default();
    let number = |block| {
        parse_label_number(block).filter(|&number| used_numbers.insert(number)).unwrap_or_else(|| {
            max_number = max_number.wrapping_add(1);
            max_number
        })
    };
    func.blocks.values().map(number).collect()
}

fn clone_with_block_numbers<'a>(func: &Function<'a>, numbers: &[u32]) -> Function<'a> {
    let mut copy = func.clone();
    copy.blocks.values_mut().zip(numbers).for_each(|(block, &number)| block.number = number);
    copy
}

pub(crate) fn render_report(reports: &[FunctionReport], source: &Source<'_>, options: &ReportOptions) -> String {
    let mut page = StyledText { text: String::new(), colour: options.colour };
    match options.form {
        ReportForm::Explanation => explain::render_text(reports, source, &mut page),
        ReportForm::ExplanationJson => return explain::render_json(reports, source),
        ReportForm::Diff => diff::render_text(reports, source.name(), &mut page),
        ReportForm::Dot => return dot::render_graph(reports, !options.functions.is_empty()),
    }
    page.text
}

/// The value is the ANSI SGR code.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Plain = 0,
    Bold = 1,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

/// Text for a terminal.
struct StyledText {
    text: String,
    colour: bool,
}

impl StyledText {
    /// `line` holds names from the input, so its control characters are replaced.
    fn push_line(&mut self, style: Style, line: impl AsRef<str>) {
        let is_styled = self.colour && style != Style::Plain;
        if is_styled {
            ("\x1b[", style as u8, "m").append_to(&mut self.text);
        }
        self.text.extend(line.as_ref().chars().map(replace_control_character));
        self.text.push_str(if is_styled { "\x1b[0m\n" } else { "\n" });
    }
}
