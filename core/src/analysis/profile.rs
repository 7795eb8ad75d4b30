//! Reads the cold count threshold from the module's profile summary.

use crate::ir::{IrModule, MetadataId};

/// Cut-offs of the summary, in millionths of all counts.
const COLD_CUTOFF: u64 = 999_999;
const HOT_CUTOFF: u64 = 990_000;
const VERY_HOT_CUTOFF: u64 = 950_000;
/// Above this number of hot counters, more code is optimised for size, to reduce instruction cache pressure.
const LARGE_WORKING_SET: u64 = 12_500;

/// The execution count up to which a block is optimised for size, if the module has a profile.
pub(crate) fn get_cold_count_threshold(ir: &IrModule<'_>) -> Option<u64> {
    let fields: Vec<_> = get_referenced_nodes(ir, ir.get_module_flag("ProfileSummary")?)
        .flat_map(|summary| get_referenced_nodes(ir, summary))
        .collect();
    let is_sampled = fields.iter().any(|field| field.contains("\"SampleProfile\""));
    let detailed_summary = fields.iter().find(|field| field.contains("\"DetailedSummary\""))?;
    let rows: Vec<_> = get_referenced_nodes(ir, detailed_summary)
        .flat_map(|rows| get_referenced_nodes(ir, rows))
        .filter_map(parse_summary_row)
        .collect();
    let find_cutoff_row = |cutoff| {
        rows.iter()
            .find(|[row_cutoff, ..]| *row_cutoff >= cutoff)
            .map(|&[_, min_count, counter_count]| (min_count, counter_count))
    };
    match find_cutoff_row(HOT_CUTOFF)? {
        (_, counter_count) if counter_count <= LARGE_WORKING_SET => {
            find_cutoff_row(COLD_CUTOFF).map(|(min_count, _)| min_count)
        }
        (min_count, _) if is_sampled => Some(min_count),
        _ => find_cutoff_row(VERY_HOT_CUTOFF)?.0.checked_sub(1),
    }
}

/// The text of each numbered metadata node that `text` references.
fn get_referenced_nodes<'m>(ir: &'m IrModule<'_>, text: &'m str) -> impl Iterator<Item = &'m str> {
    let numbers = text.split('!').filter_map(|rest| rest.trim_end_matches([',', ' ', '}']).parse().ok());
    numbers.filter(|&number| number != u32::MAX).filter_map(|number| ir.get_metadata_text(MetadataId::from_u32(number)))
}

/// Parses a row of the form `!{i32 cutoff, i64 min_count, i32 counter_count}`.
fn parse_summary_row(text: &str) -> Option<[u64; 3]> {
    let mut numbers = text.split([' ', ',', '}']).filter_map(|word| word.parse().ok());
    Some([numbers.next()?, numbers.next()?, numbers.next()?])
}
