//! Line-based normalisation of MIR as llc prints it. It is independent of mirctl's parser, which is under test.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

/// Returns each function's jump tables and body, keyed by function name.
pub(crate) fn split_functions(text: &str) -> BTreeMap<&str, &str> {
    let documents = text.split("\n---\nname:").skip(1);
    documents
        .filter_map(|document| {
            let start = document.find("\njumpTable:").or_else(|| document.find("\nbody:"))?;
            Some((document.lines().next()?.trim(), &document[start..]))
        })
        .collect()
}

/// Returns the IR module of `text` without comments and input-dependent file names.
pub(crate) fn normalize_ir_module(text: &str) -> Vec<String> {
    static IGNORED_TEXT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\s*;.*|source_filename.*|DIFile\(filename: "[^"]*""#).unwrap());
    let lines = text.lines().take_while(|&line| line != "...");
    lines.map(|line| IGNORED_TEXT.replace_all(line, "").trim().to_owned()).filter(|line| !line.is_empty()).collect()
}

/// Returns the lines of `body` that determine the machine code: blocks, edges, live-ins and non-debug instructions.
/// Omits debug information, and the flags and memory operands that mirctl merges more conservatively than LLVM.
pub(crate) fn normalize_code(body: &str) -> Vec<String> {
    static ANNOTATIONS: LazyLock<Regex> = LazyLock::new(|| {
        let attributes = r",? (debug-location|debug-instr-number|heap-alloc-marker|pcsections|::) .*";
        let flags = r"\b(killed|dead|undef|renamable|nuw|nsw|exact|disjoint) ";
        Regex::new(&format!(r"{attributes}|{flags}|\(0x[0-9a-f]{{8}}\)|!\d+")).unwrap()
    });
    let lines = body.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("DBG_"));
    lines
        .map(|line| {
            let line = ANNOTATIONS.replace_all(line, "");
            let is_set = ["liveins:", "successors:", "TCRETURNdi64cc"].iter().any(|start| line.starts_with(start));
            if !is_set {
                return line.into_owned();
            }
            let mut members: Vec<&str> = line.split([' ', ',']).filter(|word| !word.is_empty()).collect();
            members.sort_unstable();
            members.dedup();
            members.join(" ")
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::normalize_code;

    #[test]
    fn normalization_ignores_annotations_and_set_order() {
        let plain = "liveins: $esi, $edi\n$eax = ADD32rr $eax, $edi";
        let annotated_code =
            "liveins: $edi, $esi\nDBG_LABEL !4\n$eax = nsw ADD32rr killed $eax, $edi, debug-location !7";
        assert_eq!(normalize_code(plain), normalize_code(annotated_code));
    }

    #[test]
    fn normalization_keeps_operands_and_live_ins() {
        assert_ne!(normalize_code("$eax = MOV32ri 1"), normalize_code("$eax = MOV32ri 2"));
        assert_ne!(normalize_code("liveins: $esi, $edi"), normalize_code("liveins: $esi"));
    }
}
