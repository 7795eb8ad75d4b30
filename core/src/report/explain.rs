//! `--explain`, as text and as JSON.

use serde_json::{Value, json};

use super::explanation::{BlockReport, Explanation, MissedReport, QuotedInst};
use super::{FunctionReport, Style, StyledText};
use crate::passes::Counter;
use crate::{Source, Stats};

/// Converts byte offsets to line numbers.
struct Lines<'s> {
    file: &'s str,
    ends: Vec<usize>,
}

impl<'s> Lines<'s> {
    fn new(source: &'s Source<'_>) -> Self {
        Self { file: source.name(), ends: memchr::memchr_iter(b'\n', &source.text_bytes()).collect() }
    }

    fn get_line(&self, offset: Option<usize>) -> Option<usize> {
        offset.map(|offset| self.ends.partition_point(|&end| end < offset) + 1)
    }

    fn format_position(&self, offset: Option<usize>) -> String {
        self.get_line(offset).map_or_else(|| self.file.to_owned(), |line| format!("{}:{line}", self.file))
    }
}

pub(super) fn render_text(reports: &[FunctionReport], source: &Source<'_>, page: &mut StyledText) {
    let lines = Lines::new(source);
    for FunctionReport { pass, name, explanation, .. } in reports {
        page.push_line(
            Style::Bold,
            format!("{}: {name}, after {}: {}", lines.file, pass.name(), format_summary(explanation)),
        );
        for site in &explanation.sites {
            page.push_line(Style::Plain, "");
            write_site(site, &lines, page);
        }
        page.push_line(Style::Plain, "");
    }
}

/// The non-zero counts of changes to the code.
fn select_change_counters(stats: Stats) -> impl Iterator<Item = Counter> {
    Stats { functions: 0, checked_functions: 0, hoists: 0, ..stats }.counters().filter(|counter| counter.value != 0)
}

fn format_summary(explanation: &Explanation) -> String {
    let counts: Vec<_> = select_change_counters(explanation.stats)
        .map(|counter| format!("{} {}", counter.description, counter.value))
        .collect();
    match explanation {
        Explanation { skip_reason: Some(reason), .. } => format!("left alone, because {reason}"),
        _ if !counts.is_empty() => counts.join(", "),
        Explanation { sites, .. } if sites.is_empty() => "no branches".into(),
        _ => "nothing hoisted".into(),
    }
}

fn write_site(site: &BlockReport, lines: &Lines<'_>, page: &mut StyledText) {
    let position = lines.format_position(site.branch.as_ref().and_then(|branch| branch.offset).or(site.offset));
    let branch = site.branch.as_ref().map(|branch| format!("{}: {}", format_source_line(branch), branch.text));
    page.push_line(Style::Cyan, format!("{position}: bb.{}{}", site.block, branch.unwrap_or_default()));
    let write_quote = |page: &mut StyledText, label: &str, quote: &QuotedInst| {
        let block = quote.block.map(|block| format!(" bb.{block}")).unwrap_or_default();
        let (position, source) = (lines.format_position(quote.offset), format_source_line(quote));
        page.push_line(Style::Plain, format!("    {label}{position}:{block}{source}: {}", quote.text));
    };
    for (verb, moves) in [("  sunk here", &site.sunk), ("  hoisted", &site.hoisted)] {
        for copies in moves {
            page.push_line(Style::Green, verb);
            copies.iter().for_each(|copy| write_quote(page, "", copy));
        }
    }
    for stop in &site.stops {
        page.push_line(Style::Yellow, format!("  stopped: {}", stop.message));
        stop.copies.iter().for_each(|copy| write_quote(page, "", copy));
        stop.blocker.iter().for_each(|blocker| write_quote(page, "by ", blocker));
    }
}

fn format_source_line(quote: &QuotedInst) -> String {
    match &quote.source {
        None => String::new(),
        Some(source) if source.column == 0 => format!(" ({}:{})", source.file, source.line),
        Some(source) => format!(" ({}:{}:{})", source.file, source.line, source.column),
    }
}

/// One line for each function and pass.
pub(super) fn render_json(reports: &[FunctionReport], source: &Source<'_>) -> String {
    let lines = Lines::new(source);
    let to_report_json = |FunctionReport { pass, name, explanation, .. }: &FunctionReport| {
        let counts = select_change_counters(explanation.stats).map(|counter| (counter.json_key, counter.value));
        json!({
            "file": lines.file,
            "function": name,
            "pass": pass.name(),
            "skipped": explanation.skip_reason.is_some(),
            "counts": counts.collect::<Value>(),
            "blocks": explanation.sites.iter().map(|site| to_block_json(site, &lines)).collect::<Value>(),
        })
    };
    reports.iter().map(|report| to_report_json(report).to_string() + "\n").collect()
}

fn to_block_json(site: &BlockReport, lines: &Lines<'_>) -> Value {
    let quote = |quote: &QuotedInst| {
        let source = quote.source.as_ref().map(|at| json!({ "file": at.file, "line": at.line, "column": at.column }));
        json!({ "text": quote.text, "block": quote.block, "line": lines.get_line(quote.offset), "source": source })
    };
    let copies = |copies: &Vec<QuotedInst>| copies.iter().map(quote).collect::<Value>();
    let to_missed_json = |to_missed_json: &MissedReport| {
        json!({
            "reason": to_missed_json.reason,
            "message": to_missed_json.message,
            "register": to_missed_json.register,
            "copies": copies(&to_missed_json.copies),
            "by": to_missed_json.blocker.as_ref().map(quote),
        })
    };
    json!({
        "block": site.block,
        "line": lines.get_line(site.offset),
        "branch": site.branch.as_ref().map(quote),
        "hoisted": site.hoisted.iter().map(copies).collect::<Value>(),
        "sunk": site.sunk.iter().map(copies).collect::<Value>(),
        "stopped": site.stops.iter().map(to_missed_json).collect::<Value>(),
    })
}
