//! Conservatively detects inline assembly that may read a file, whose contents no cache key covers.

const INCLUDE_DIRECTIVES: [&str; 2] = ["incbin", "include"];
/// A macro expansion can produce one of [`INCLUDE_DIRECTIVES`].
const MACRO_DIRECTIVES: [&str; 4] = ["altmacro", "irp", "irpc", "macro"];

/// Accumulates over all assembly strings of a module, because one string can use a macro that another defines.
#[derive(Debug, Default)]
pub(crate) struct AssemblyScanner {
    has_include_directive: bool,
    has_macro: bool,
    has_concatenation: bool,
    /// On Darwin, `$0` is a macro parameter that needs no separator after it.
    has_dollar: bool,
    /// An operand can substitute the name of any symbol of the module into the assembly.
    pub(crate) has_operands: bool,
}

impl AssemblyScanner {
    pub(crate) fn scan_text(&mut self, text: &[u8]) {
        let text = String::from_utf8_lossy(text).to_ascii_lowercase();
        self.has_operands |= text.replace("$$", "").contains('$');
        self.has_dollar |= text.contains('$');
        self.has_concatenation |= text.as_bytes().windows(3).any(is_concatenation);
        // An operand or a macro can form a directive by concatenation, so a prefix or a name without the dot matches.
        self.has_include_directive |= text.contains("incbin");
        for text_after_dot in text.split('.').skip(1) {
            let (directive, directive_suffix) = text_after_dot
                .split_at(text_after_dot.find(|c: char| !c.is_alphanumeric()).unwrap_or(text_after_dot.len()));
            let has_substitution = directive_suffix.starts_with(['\\', '$']);
            let may_match = |name: &str| name == directive || (has_substitution && name.starts_with(directive));
            self.has_include_directive |= INCLUDE_DIRECTIVES.iter().any(|name| name.starts_with(directive))
                && (directive.len() > 1 || has_substitution);
            self.has_macro |= MACRO_DIRECTIVES.into_iter().any(may_match);
            // After `.altmacro`, a parameter needs no backslash.
            self.has_concatenation |= may_match("altmacro");
        }
    }

    /// Scans the symbol `name`, which an operand may print with arbitrary text after it.
    pub(crate) fn scan_symbol(&mut self, name: &[u8]) {
        let mut symbol_scan = Self::default();
        symbol_scan.scan_text(&[name, b"$"].concat());
        self.has_include_directive |= symbol_scan.has_include_directive || symbol_scan.has_macro;
    }

    pub(crate) fn may_read_files(&self) -> bool {
        self.has_include_directive || (self.has_macro && (self.has_concatenation || self.has_dollar))
    }
}

/// Whether an identifier is concatenated with a macro parameter: `\name`, or `$0` on Darwin. `\@` is only digits.
fn is_concatenation(bytes: &[u8]) -> bool {
    (bytes[0].is_ascii_alphanumeric() || b"._".contains(&bytes[0])) && b"\\$".contains(&bytes[1]) && bytes[2] != b'@'
}

#[cfg(test)]
mod tests {
    use super::*;

    fn may_read_files(text: &str, symbol: &str) -> bool {
        let mut assembly = AssemblyScanner::default();
        assembly.scan_text(text.as_bytes());
        assembly.scan_symbol(symbol.as_bytes());
        assembly.may_read_files()
    }

    #[test]
    fn detects_include_directives_in_any_spelling() {
        for assembly in [".incbin \"a\"", "nop\n\t.INCLUDE \"a\"", ".inc\\()bin \"a\"", ".\\name \"a\"", "m .inc, bin"]
        {
            assert!(may_read_files(assembly, "f"), "{assembly}");
        }
        for assembly in ["inc %eax", ".intel_syntax", ".int 1", "add v0.4s, v1.4s, v2.4s", ".L\\@: jmp .", ".if 1"] {
            assert!(!may_read_files(assembly, "f"), "{assembly}");
        }
    }

    #[test]
    fn detects_only_macros_that_may_expand_to_an_include() {
        for assembly in
            [".macro m a, b\n\\a\\b\n.endm", ".IRP a, .i\n\\a\\()nclude\n.endr", ".altmacro", ".macro m\n$$0include"]
        {
            assert!(may_read_files(assembly, "f"), "{assembly}");
        }
        for assembly in [".macro m a\n.L\\@: push %\\a\n.endm", ".ascii \"a\\n\""] {
            assert!(!may_read_files(assembly, "f"), "{assembly}");
        }
    }

    #[test]
    fn detects_symbols_that_are_directive_prefixes() {
        for symbol in [".include", ".INC", ".i", ".", "\u{1}.ma", ";.incbin "] {
            assert!(may_read_files("$0", symbol), "{symbol}");
        }
        for symbol in [".str.1", "include", "llvm.memcpy.p0.p0.i64", "f.isra.0"] {
            assert!(!may_read_files("$0", symbol), "{symbol}");
        }
    }
}
