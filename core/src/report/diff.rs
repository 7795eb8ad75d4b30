//! `--diff`: the blocks that changed, for a terminal.

use super::changes::ChangeKind;
use super::{FunctionReport, Style, StyledText};

pub(super) fn render_text(reports: &[FunctionReport], file: &str, page: &mut StyledText) {
    for report in reports.iter().filter(|report| report.changes.changed().next().is_some()) {
        page.push_line(Style::Bold, format!("{file}: {}, before and after {}", report.name, report.pass.name()));
        for block in report.changes.changed() {
            for (mark, line) in &block.lines {
                let style = match mark {
                    ChangeKind::Kept if line.starts_with("  bb.") => Style::Cyan,
                    ChangeKind::Kept => Style::Plain,
                    ChangeKind::Removed => Style::Red,
                    ChangeKind::Added => Style::Green,
                };
                page.push_line(style, format!("{}{line}", mark.sign()));
            }
            page.push_line(Style::Plain, "");
        }
    }
}
