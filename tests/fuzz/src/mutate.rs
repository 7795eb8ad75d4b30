//! Random mutators. Line and token mutations reach deeper parser states than byte mutations.

use fastrand::Rng;
use mir_targets::{Arch, Description};

use crate::instruction::generate_instruction;

/// Tokens that are absent from the seeds, or too rare to be spliced in by chance.
const DICTIONARY: &[&str] = &[
    "é",
    "\u{2003}",
    "\u{85}",
    "\r",
    "\0",
    "\"",
    "/*",
    " {",
    "}",
    "4294967295",
    "-9223372036854775808",
    "<0x1>",
    "DBG_VALUE",
    "failsVerification: true\n",
];

/// Splits `text` into lines, tokens or characters, according to `granularity`.
fn split_chunks(text: &str, granularity: u8) -> Vec<&str> {
    text.split_inclusive(|last: char| match granularity {
        0 | 1 => last == '\n',
        2 => last.is_whitespace() || ",().:".contains(last),
        _ => true,
    })
    .collect()
}

pub fn mutate_text(text: &str, donor: &str, rng: &mut Rng) -> String {
    // A mutated function body is the most likely to parse and reach the passes.
    let start = text.find("\nbody:").filter(|_| rng.bool()).unwrap_or(0);
    match rng.u8(..8) {
        0 => return insert_boundary_value(text, start, rng),
        1..=3 if start > 0 => return insert_instruction(text, start, rng),
        _ => {}
    }
    let granularity = rng.u8(..4);
    let (mut chunks, donor) = (split_chunks(&text[start..], granularity), split_chunks(donor, granularity));
    if chunks.is_empty() || donor.is_empty() {
        return text.to_owned();
    }
    let (index, other_index) = (rng.usize(..chunks.len()), rng.usize(..chunks.len()));
    match rng.u8(..13) {
        0 => chunks.truncate(index),
        1..=3 => drop(chunks.remove(index)),
        4 | 5 => chunks.insert(index, chunks[other_index]),
        6 | 7 => chunks.swap(index, other_index),
        8 => chunks[index] = chunks[other_index],
        9 | 10 => chunks.insert(index, donor[rng.usize(..donor.len())]),
        _ => chunks.insert(index, DICTIONARY[rng.usize(..DICTIONARY.len())]),
    }
    text[..start].to_owned() + &chunks.concat()
}

/// Inserts a random instruction after offset `start`: at one line, or at the start or end of every block, where passes
/// match it.
fn insert_instruction(text: &str, start: usize, rng: &mut Rng) -> String {
    let arch = if text.contains("aarch64") || text.contains("arm64") { Arch::AArch64 } else { Arch::X86_64 };
    let instruction = generate_instruction(Description::builtin(arch, mir_targets::LlvmVersion::default()), rng);
    let lines: Vec<_> = text[start..].split_inclusive('\n').filter(|line| !line.trim().is_empty()).collect();
    let (placement, chosen_line_index) = (rng.u8(..4), rng.usize(..lines.len()));
    let mut output = text[..=start].to_owned();
    for (line_index, (line, next_line)) in lines.iter().zip(lines[1..].iter().chain(&["  bb."])).enumerate() {
        let should_insert = match placement {
            0 => line.contains("  liveins:") || line.starts_with("  bb.") && !next_line.contains("s: "),
            1 => line.starts_with("    ") && next_line.starts_with("  bb."),
            _ => line_index == chosen_line_index,
        };
        output.extend([*line, if should_insert { &instruction } else { "" }]);
    }
    output
}

/// Replaces a number after offset `start` with a boundary value of an integer type.
fn insert_boundary_value(text: &str, start: usize, rng: &mut Rng) -> String {
    let search_offset = text.floor_char_boundary(rng.usize(start..=text.len()));
    let offset = text[search_offset..]
        .find(|c: char| c.is_ascii_digit())
        .map_or(text.len(), |distance| search_offset + distance);
    let number = (1u128 << [0, 8, 16, 24, 30, 31, 32, 63, 64][rng.usize(..9)]).saturating_sub(rng.u128(..3));
    let is_digit = |c: char| c.is_ascii_digit();
    format!("{}{number}{}", text[..offset].trim_end_matches(is_digit), text[offset..].trim_start_matches(is_digit))
}

/// Adapts `mutate_text` to libFuzzer's crossover interface. Returns the number of bytes written to `output`.
pub fn crossover_texts(text: &[u8], donor: &[u8], output: &mut [u8], seed: u32) -> usize {
    let [text, donor] = [text, donor].map(String::from_utf8_lossy);
    let mutated_text = mutate_text(&text, &donor, &mut Rng::with_seed(seed.into()));
    let length = mutated_text.len().min(output.len());
    output[..length].copy_from_slice(&mutated_text.as_bytes()[..length]);
    length
}

/// Changes one byte, more often near the end, where a packed file has its records.
pub fn mutate_bytes(bytes: &mut [u8], rng: &mut Rng) {
    let offset = rng.usize(..bytes.len()).max(rng.usize(..bytes.len()));
    bytes[offset] = [rng.u8(..), rng.u8(..10), bytes[offset].wrapping_add(1)][rng.usize(..3)];
}
