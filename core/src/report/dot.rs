//! `--dot`: control flow with its changes marked, for Graphviz.

use std::fmt::Write;

use super::FunctionReport;
use super::changes::{BlockChanges, ChangeKind};
use crate::diagnostic::replace_control_character;

/// Renders one graph, with a cluster for each function and pass. Unchanged functions are omitted unless
/// `includes_unchanged`.
pub(super) fn render_graph(reports: &[FunctionReport], includes_unchanged: bool) -> String {
    let mut text = String::from("digraph {\n  node [shape=box, fontname=monospace, fontsize=10]\n");
    let selected_reports =
        reports.iter().filter(|report| includes_unchanged || report.changes.changed().next().is_some());
    for (index, report) in selected_reports.enumerate() {
        let title = escape_label(&format!("{}, after {}", report.name, report.pass.name()));
        let _ = writeln!(text, "  subgraph cluster_{index} {{\n    label=<{title}>");
        for block in &report.changes.blocks {
            let from = format!("f{index}_bb{}", block.number);
            let _ = writeln!(text, "    {from} [{}]", format_node(block));
            for &(mark, to) in &block.successors {
                let _ = writeln!(text, "    {from} -> f{index}_bb{to}{}", format_edge(mark));
            }
        }
        text.push_str("  }\n");
    }
    text + "}\n"
}

fn get_colour(mark: ChangeKind) -> &'static str {
    match mark {
        ChangeKind::Kept => "black",
        ChangeKind::Removed => "red3",
        ChangeKind::Added => "green4",
    }
}

fn format_edge(mark: ChangeKind) -> String {
    match mark {
        ChangeKind::Kept => String::new(),
        ChangeKind::Removed => format!(" [color={}, style=dashed]", get_colour(mark)),
        ChangeKind::Added => format!(" [color={}, style=bold]", get_colour(mark)),
    }
}

fn format_node(block: &BlockChanges) -> String {
    if block.lines.is_empty() {
        return format!("label=\"bb.{}\"", block.number);
    }
    let style = if block.mark == ChangeKind::Removed { "dashed" } else { "bold" };
    let mut text = format!("color={}, style={style}, label=<", get_colour(block.mark));
    for (mark, line) in &block.lines {
        let line = escape_label(&format!("{}{}", mark.sign(), line.strip_prefix(' ').unwrap_or(line)));
        let _ = write!(text, "\n      <font color=\"{}\">{line}</font><br align=\"left\"/>", get_colour(*mark));
    }
    text + ">"
}

/// Escapes `text` for an HTML label, in which Graphviz also expands sequences such as `\N`.
fn escape_label(text: &str) -> String {
    let mut escaped_text = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => escaped_text.push_str("&amp;"),
            '<' => escaped_text.push_str("&lt;"),
            '>' => escaped_text.push_str("&gt;"),
            '\\' => escaped_text.push_str("\\\\"),
            // XML cannot represent these.
            '\u{fffe}' | '\u{ffff}' => escaped_text.push(char::REPLACEMENT_CHARACTER),
            _ => escaped_text.push(replace_control_character(c)),
        }
    }
    escaped_text
}
