//! Finds YAML's document markers, `---` and `...`.

use memchr::memmem;

/// The offset of each marker line, except one at the start of `text`. `pattern` is a line feed and the marker.
pub(crate) fn find_markers(text: &str, pattern: &'static str) -> impl Iterator<Item = usize> {
    let candidates = memmem::find_iter(text.as_bytes(), pattern).map(|newline| newline + 1);
    candidates.filter(move |&offset| is_marker(&text[offset..], &pattern[1..]))
}

/// The offset of the first `...` line of `text`.
pub(crate) fn find_end_marker(text: &str) -> Option<usize> {
    find_markers(text, "\n...").next()
}

pub(crate) fn is_marker(line: &str, marker: &str) -> bool {
    line.strip_prefix(marker)
        .is_some_and(|suffix| suffix.bytes().next().is_none_or(|next_byte| next_byte.is_ascii_whitespace()))
}
