//! Fuzzes `.mirb` files with checksum verification disabled. A record may disagree with its text, so there is no
//! round-trip check.

use mir_core::Source;

use crate::steps::run_all_steps;
use crate::{READ_OPTIONS, extract_function};

pub fn fuzz_packed(input: &[u8]) -> bool {
    let Ok(source) = Source::new("in", input).map(Source::without_checksums) else { return false };
    // Extraction reads the index of the IR, and may succeed where reading the whole file does not.
    let text = String::from_utf8_lossy(input);
    let name = text.split_once("\nname:").and_then(|(_, rest)| rest.split_whitespace().next());
    let _ = extract_function(input, name.unwrap_or_default());
    Source::is_packed(input) && run_all_steps(&source, &READ_OPTIONS)
}
