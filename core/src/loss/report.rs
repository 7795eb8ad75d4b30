//! Shows losses as llc's warnings, as a table, or as JSON.

use std::fmt::Write;

use serde_json::{Value, json};

use super::inventory::{FunctionDebugInfo, Variable};
use crate::diagnostic::replace_control_character;

/// The maximum width of the function name column. A longer name shifts only its own row.
const MAX_NAME_COLUMN: usize = 40;

/// What the functions of one module lost.
#[derive(Debug)]
pub struct LossReport {
    functions_checked: usize,
    losses: Vec<FunctionDebugInfo>,
    /// Whether `debugify` created the lines and variables, so that their numbers identify them.
    is_synthetic: bool,
    /// The function and text of each instruction that has no location. These do not count as losses.
    unlocated: Vec<(String, String)>,
    /// The functions whose debug values the register allocator holds, on either side of the comparison.
    unchecked_functions: Vec<String>,
    pass: Option<&'static str>,
}

impl LossReport {
    pub(super) fn new(functions_checked: usize, losses: Vec<FunctionDebugInfo>, is_synthetic: bool) -> Self {
        Self {
            functions_checked,
            losses,
            is_synthetic,
            unlocated: Vec::new(),
            unchecked_functions: Vec::new(),
            pass: None,
        }
    }

    pub(super) fn with_unlocated(self, unlocated: Vec<(String, String)>) -> Self {
        Self { unlocated, ..self }
    }

    pub(super) fn with_unchecked_functions(self, unchecked_functions: Vec<String>) -> Self {
        Self { unchecked_functions, ..self }
    }

    fn format_unchecked_note(&self) -> Option<String> {
        let functions = format_count(self.unchecked_functions.len(), "function");
        (!self.unchecked_functions.is_empty()).then(|| {
            format!("NOTE: debug values not checked in {functions}: LLVM removes them from `livedebugvars` until `virtregrewriter`")
        })
    }

    /// Names the pass that was checked.
    pub fn after(self, pass: &'static str) -> Self {
        Self { pass: Some(pass), ..self }
    }

    pub fn has_losses(&self) -> bool {
        !self.losses.is_empty()
    }

    fn get_result_name(&self) -> &'static str {
        if self.has_losses() { "FAIL" } else { "PASS" }
    }

    /// One line for each loss and one for the result. Each contains llc's message, so that tests written for llc match.
    pub fn warnings(&self, file: &str) -> String {
        let mut lines = Vec::new();
        for (function, inst) in &self.unlocated {
            lines.push(format!("WARNING: Instruction with empty DebugLoc in function {function} --{inst}"));
        }
        for FunctionDebugInfo { function, lines: files, variables, .. } in &self.losses {
            let mut report_missing =
                |description: String| lines.push(format!("WARNING: Missing {description} in function {function}"));
            for (source, numbers) in files {
                let file_suffix = if self.is_synthetic { String::new() } else { format!(" of {source}") };
                numbers.iter().for_each(|line| report_missing(format!("line {line}{file_suffix}")));
            }
            for variable in variables {
                let name =
                    if self.is_synthetic { variable.declaration.name.clone() } else { describe_variable(variable) };
                report_missing(format!("variable {name}"));
            }
        }
        lines.extend(self.format_unchecked_note());
        let pass_suffix = self.pass.map(|pass| format!(" after `{pass}`")).unwrap_or_default();
        lines.push(format!("Machine IR debug info check: {}{pass_suffix}", self.get_result_name()));
        join_lines(lines.into_iter().map(|line| format!("{file}: {line}")))
    }

    /// A row for each variable and for the lines of each file, then the totals.
    pub fn table(&self) -> String {
        let mut rows = Vec::new();
        for FunctionDebugInfo { function, lines, variables, .. } in &self.losses {
            rows.extend(
                lines.iter().map(|(file, lines)| (&**function, "lines", format!("{file}:{}", format_ranges(lines)))),
            );
            rows.extend(variables.iter().map(|variable| (&**function, "variable", describe_variable(variable))));
        }
        if self.has_losses() {
            rows.insert(0, ("FUNCTION", "LOST", "SOURCE".to_owned()));
        }
        let width = rows.iter().map(|(function, ..)| function.chars().count()).max().unwrap_or(0).min(MAX_NAME_COLUMN);
        let rows =
            rows.iter().map(|(function, loss_kind, source)| format!("{function:width$}  {loss_kind:8}  {source}"));
        join_lines(rows.chain(self.format_unchecked_note()).chain([self.summary()]))
    }

    /// The result and the totals, on one line.
    pub(crate) fn summary(&self) -> String {
        let functions = format_count(self.functions_checked, "function");
        if !self.has_losses() {
            return format!("PASS: nothing lost in {functions}");
        }
        let lines = format_count(self.losses.iter().flat_map(|lost| lost.lines.values()).map(Vec::len).sum(), "line");
        let variables = format_count(self.losses.iter().map(|lost| lost.variables.len()).sum(), "variable");
        format!("FAIL: {lines} and {variables} lost in {} of {functions}", self.losses.len())
    }

    /// One object, on one line.
    pub fn json(&self, file: &str) -> String {
        let unlocated =
            self.unlocated.iter().map(|(function, inst)| json!({ "function": function, "instruction": inst }));
        let report = json!({
            "file": file,
            "pass": self.pass,
            "result": self.get_result_name(),
            "functions_checked": self.functions_checked,
            "losses": self.losses.iter().map(to_function_json).collect::<Value>(),
            "debug_values_not_checked": self.unchecked_functions,
            "without_location": unlocated.collect::<Value>(),
        });
        format!("{report}\n")
    }
}

fn to_function_json(lost: &FunctionDebugInfo) -> Value {
    let lines =
        lost.lines.iter().flat_map(|(file, lines)| lines.iter().map(move |line| json!({ "file": file, "line": line })));
    let variables = lost.variables.iter().map(|Variable { declaration, inlined_at, .. }| {
        json!({
            "name": declaration.name,
            "file": declaration.file,
            "line": declaration.line,
            "declared_in": declaration.function,
            "inlined_at": inlined_at.iter().map(|(line, column)| json!({ "line": line, "column": column })).collect::<Value>(),
        })
    });
    json!({ "function": lost.function, "lines": lines.collect::<Value>(), "variables": variables.collect::<Value>() })
}

fn describe_variable(Variable { declaration, inlined_at, .. }: &Variable) -> String {
    let mut text = match &*declaration.name {
        "" => format!("<parameter {}>", declaration.parameter_index),
        name => name.to_owned(),
    };
    let _ = write!(text, " ({}:{}", declaration.file, declaration.line);
    if !inlined_at.is_empty() {
        let calls: Vec<_> = inlined_at.iter().map(|(line, column)| format!("{line}:{column}")).collect();
        let _ = write!(text, ", in {} inlined at {}", declaration.function, calls.join(" at "));
    }
    text + ")"
}

/// Formats sorted numbers as `3, 7-9`.
fn format_ranges(numbers: &[u32]) -> String {
    let runs = numbers.chunk_by(|a, b| b - a == 1).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(", ")
}

fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Joins `lines`, and replaces the control characters that names from the input may contain.
fn join_lines(lines: impl Iterator<Item = String>) -> String {
    let mut text = String::new();
    for line in lines {
        text.extend(line.chars().map(replace_control_character));
        text.push('\n');
    }
    text
}
