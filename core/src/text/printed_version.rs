//! Identifies the LLVM version that printed a function, from the keys of its header.
//!
//! The producer string does not identify the version: llc accepts the bitcode of any older clang.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use mir_targets::LlvmVersion;

use super::Document;
use super::dialect::Dialect;

/// Text that a version prints in every header if it has the construct, and otherwise never.
const MARKERS: [(&str, Dialect); 5] = [
    ("\nhasEHCatchret:", Dialect::EH_CATCHRET),
    ("\nhasEHContTarget:", Dialect::EH_CONT_TARGET),
    ("\nnoPhis:", Dialect::PROPERTIES),
    ("\n  framePointerPolicy:", Dialect::FRAME_POINTER_POLICY),
    ("\n  savePoint:       '", Dialect::SCALAR_SAVE_POINTS),
];

/// Keys that every version prints, in this order, and that a simplified or hand-written header is unlikely to have.
const COMMON_KEYS: [&str; 5] = [
    "\nexposesReturnsTwice:",
    "\nfailsVerification:",
    "\n  hasPatchPoint:",
    "\n  isCalleeSavedInfoValid:",
    "\nfixedStack:",
];

/// The version that prints exactly the keys of `document`'s header. `None` for a hand-written or simplified function.
pub(crate) fn find_printed_version(document: Document<'_>) -> Option<LlvmVersion> {
    static FINDERS: LazyLock<[Finder<'_>; 2]> = LazyLock::new(|| ["\nbody:", COMMON_KEYS[0]].map(Finder::new));
    let text = document.text.as_bytes();
    let header = &document.text[..FINDERS[0].find(text)?];
    let start = FINDERS[1].find(header.as_bytes())?;
    let end =
        COMMON_KEYS[1..].iter().try_fold(start, |offset, key| Some(offset + find_text(&header[offset..], key)?))?;
    let has_marker = MARKERS.map(|(marker, _)| find_text(&header[start..end], marker).is_some());
    LlvmVersion::ALL
        .into_iter()
        .find(|&version| MARKERS.map(|(_, key)| Dialect::of(version).contains(key)) == has_marker)
}

fn find_text(text: &str, needle: &str) -> Option<usize> {
    memchr::memmem::find(text.as_bytes(), needle.as_bytes())
}

/// The keys that distinguish the headers of `version`, as in "it has `a`, and lacks `b`".
#[cold]
pub(super) fn describe_header(version: LlvmVersion) -> String {
    let list_keys = |is_present: bool| {
        let markers = MARKERS.iter().filter(|&&(_, key)| Dialect::of(version).contains(key) == is_present);
        let names = markers.map(|(marker, _)| match marker.trim_start().split_once(':') {
            Some((key, value)) if !value.is_empty() => format!("a string in `{key}`"),
            _ => format!("`{}`", marker.trim_start().trim_end_matches(':')),
        });
        names.collect::<Vec<_>>().join(", ")
    };
    format!("it has {}; it lacks {}", list_keys(true), list_keys(false))
}
