//! Scans a module for its triple and for dependencies on anything but its own bytes.

use llvm_bitcode::BitStreamReader;
use llvm_bitcode::bitcode::{Payload, RecordIter, Signature};
use llvm_bitcode::read::{BlockItem, BlockIter, Error};
use mir_core::ir::unescape;

use crate::assembly::AssemblyScanner;
use crate::ir_tokens::{Token, is_name_byte, tokenize};

/// Block ids and record codes of the bitcode format.
mod code {
    pub(super) const MODULE_BLOCK: u32 = 8;
    pub(super) const CONSTANTS_BLOCK: u32 = 11;
    pub(super) const FUNCTION_BLOCK: u32 = 12;
    pub(super) const STRING_TABLE_BLOCK: u32 = 23;
    pub(super) const TRIPLE: u64 = 2;
    pub(super) const MODULE_ASM: u64 = 4;
    pub(super) const SOURCE_FILENAME: u64 = 16;
    /// A variable, a function, an alias and an ifunc. Each starts with the offset of its name in the string table.
    pub(super) const SYMBOLS: [u64; 4] = [7, 8, 14, 15];
    /// The codes of the four layouts of the inline assembly record.
    pub(super) const INLINE_ASM: [u64; 4] = [18, 23, 28, 30];
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct ModuleInfo {
    pub is_bitcode: bool,
    /// The inline assembly may contain `.incbin` or `.include`.
    pub may_read_files: bool,
    /// Without `source_filename`, llc uses the input's path instead.
    pub has_source_filename: bool,
    pub triple: String,
}

/// Returns the triple of an IR or MIR module, which is empty if it has none. `None` if it cannot be determined.
pub fn read_triple(input: &[u8], is_mir: bool) -> Option<String> {
    ModuleInfo::read(input, is_mir, ScanExtent::UntilTriple).map(|info| info.triple)
}

/// How much of a bitcode module to read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum ScanExtent {
    UntilTriple,
    #[default]
    Whole,
}

impl ModuleInfo {
    /// `None` for corrupt bitcode, and for MIR whose IR module cannot be located.
    pub fn inspect(input: &[u8], is_mir: bool) -> Option<Self> {
        Self::read(input, is_mir, ScanExtent::Whole)
    }

    fn read(input: &[u8], is_mir: bool, extent: ScanExtent) -> Option<Self> {
        if input.starts_with(b"BC\xc0\xde") || input.starts_with(b"\xde\xc0\x17\x0b") {
            return Self::read_bitcode(input, extent);
        }
        let text = String::from_utf8_lossy(input);
        let (ir, machine_functions) = if is_mir { split_mir(&text)? } else { (&*text, "") };
        Some(Self::read_text(ir, machine_functions))
    }

    fn read_bitcode(input: &[u8], extent: ScanExtent) -> Option<Self> {
        let (mut reader, mut scanner) =
            (BitStreamReader::new(), BitcodeScanner { extent, ..BitcodeScanner::default() });
        let mut stream = reader.iter_bitcode(Signature::parse(input)?.1);
        let mut read_next_block = |id, scanner: &mut BitcodeScanner| loop {
            if let BlockItem::Block(block) = stream.try_next().ok()??
                && block.id == id
            {
                return scanner.read_block(block, 0).ok();
            }
        };
        // A wrapped stream ends in padding, so stop after the last block that is needed.
        read_next_block(code::MODULE_BLOCK, &mut scanner)?;
        let is_string_table_missing =
            scanner.assembly.has_operands && read_next_block(code::STRING_TABLE_BLOCK, &mut scanner).is_none();
        let BitcodeScanner { assembly, has_source_filename, triple, .. } = scanner;
        Some(Self {
            is_bitcode: true,
            may_read_files: is_string_table_missing || assembly.may_read_files(),
            has_source_filename,
            triple,
        })
    }

    fn read_text(ir: &str, machine_functions: &str) -> Self {
        use Token::{Punctuation, String, Word};
        let (mut info, mut assembly, mut symbols) = (Self::default(), AssemblyScanner::default(), Vec::new());
        let mut previous_tokens = [Punctuation(0); 2];
        for token in tokenize(ir) {
            match (previous_tokens, token) {
                (_, Word("sideeffect" | "alignstack" | "inteldialect" | "unwind")) => continue,
                ([Word("source_filename"), Punctuation(b'=')], String(_)) => info.has_source_filename = true,
                ([Word("triple"), Punctuation(b'=')], String(triple)) => {
                    info.triple = std::string::String::from_utf8_lossy(&unescape(triple)).into();
                }
                // LLVM needs no space between a type or a number and the keyword.
                ([_, Word(word)], String(text)) if word.ends_with("asm") => assembly.scan_text(&unescape(text)),
                ([_, Word("@")], String(name)) => symbols.push(name),
                (_, Word(word)) => symbols.extend(word.strip_prefix('@')),
                _ => {}
            }
            previous_tokens = [previous_tokens[1], token];
        }

        // YAML's quoting and comment rules differ from IR's, so every textual match is scanned.
        let find_names_after = |prefix: &'static str| {
            let match_offsets = memchr::memmem::find_iter(machine_functions.as_bytes(), prefix);
            match_offsets.map(|match_offset| get_leading_name(&machine_functions[match_offset + prefix.len()..]))
        };
        for match_offset in memchr::memmem::find_iter(machine_functions.as_bytes(), "INLINEASM") {
            let operands = machine_functions[match_offset..].split_once('&').unwrap_or_default().1;
            assembly.scan_text(&unescape(get_leading_name(operands)));
        }
        if assembly.has_operands {
            symbols.extend(["@", "&", "<mcsymbol "].into_iter().flat_map(find_names_after));
            symbols.into_iter().for_each(|name| assembly.scan_symbol(&unescape(name)));
        }
        Self { may_read_files: assembly.may_read_files(), ..info }
    }
}

/// Splits MIR into its IR module and the remaining documents.
fn split_mir(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start_matches('\u{feff}');
    let mut lines = text.split_inclusive(['\n', '\r']);
    let get_offset = |line: &str| line.as_ptr().addr() - text.as_ptr().addr();
    let mut contents = lines.by_ref().map(|line| line.strip_prefix("---").unwrap_or(line).trim_ascii_start());
    match contents.find(|content| !content.is_empty() && !content.starts_with(['#', '%'])) {
        Some(header) if header.starts_with('|') => {
            let end = lines.find(|line| line.starts_with("---") || line.starts_with("..."));
            let end = end.map_or(text.len(), get_offset);
            Some((&text[get_offset(header) + header.len()..end], &text[end..]))
        }
        // A folded scalar, a tag or an anchor.
        Some(header) if header.starts_with(['>', '!', '&']) => None,
        _ => Some(("", text)),
    }
}

/// The quoted or bare name at the start of `text`, still escaped.
fn get_leading_name(text: &str) -> &str {
    match text.trim_ascii_start().strip_prefix('"') {
        Some(quoted_text) => quoted_text.split('"').next().unwrap_or_default(),
        None => &text[..text.bytes().take_while(|&byte| is_name_byte(byte)).count()],
    }
}

/// The state of a scan over a bitcode module.
#[derive(Default)]
struct BitcodeScanner {
    extent: ScanExtent,
    assembly: AssemblyScanner,
    has_source_filename: bool,
    triple: String,
    /// The start and the length of each name in the string table.
    symbols: Vec<[usize; 2]>,
}

impl BitcodeScanner {
    fn read_block(&mut self, mut block: BlockIter<'_, '_>, depth: usize) -> Result<(), Error> {
        let id = block.id;
        while (self.extent == ScanExtent::Whole || self.triple.is_empty())
            && let Some(item) = block.try_next()?
        {
            match item {
                BlockItem::Block(nested_block) => {
                    if depth < 2 && matches!(nested_block.id, code::CONSTANTS_BLOCK | code::FUNCTION_BLOCK) {
                        self.read_block(nested_block, depth + 1)?;
                    }
                }
                BlockItem::Record(record) => self.read_record(id, record)?,
            }
        }
        Ok(())
    }

    fn read_record(&mut self, block_id: u32, mut record: RecordIter<'_, '_>) -> Result<(), Error> {
        match (block_id, record.id) {
            (code::MODULE_BLOCK, code::SOURCE_FILENAME) => self.has_source_filename = true,
            (code::MODULE_BLOCK, code::TRIPLE) => {
                self.triple = String::from_utf8_lossy(&read_record_bytes(record)?).into()
            }
            (code::MODULE_BLOCK, code::MODULE_ASM) => self.assembly.scan_text(&read_record_bytes(record)?),
            (code::MODULE_BLOCK, kind) if code::SYMBOLS.contains(&kind) => {
                self.symbols.push([record.try_next()?, record.try_next()?].map(|field| field.unwrap_or(0) as usize));
            }
            (code::CONSTANTS_BLOCK, kind) if code::INLINE_ASM.contains(&kind) => {
                self.assembly.scan_text(&read_record_bytes(record)?)
            }
            (code::STRING_TABLE_BLOCK, _) => {
                let table = read_record_bytes(record)?;
                let names = self.symbols.drain(..).filter_map(|[start, length]| table.get(start..)?.get(..length));
                names.for_each(|name| self.assembly.scan_symbol(name));
            }
            _ => {}
        }
        Ok(())
    }
}

/// Converts every field of `record` to a byte. Numeric fields can cause only false positives.
pub(crate) fn read_record_bytes(mut record: RecordIter<'_, '_>) -> Result<Vec<u8>, Error> {
    let mut text = Vec::new();
    while let Some(field) = record.try_next()? {
        text.push(field as u8);
    }
    match record.payload()? {
        Some(Payload::Array(fields)) => text.extend(fields.into_iter().map(|field| field as u8)),
        Some(Payload::Char6String(string)) => text.extend(string.bytes()),
        Some(Payload::Blob(bytes)) => text.extend(bytes),
        None => {}
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inspect_ir(text: &str) -> ModuleInfo {
        ModuleInfo::inspect(text.as_bytes(), false).unwrap()
    }

    #[test]
    fn scans_only_assembly_strings_in_text() {
        for text in [
            "module asm\n  \"nop\\0A\\2Eincbin \\22a\\22\"",
            "module asm ; \"nop\"\n \".incbin\"",
            "call i32asm /* \"nop\" */ sideeffect \".include\"",
            "call void asm \"${0:c}\", \"i\"(ptr@\"\\2Einclude\")",
        ] {
            assert!(inspect_ir(text).may_read_files, "{text}");
        }
        assert!(!inspect_ir("@asm = constant [7 x i8] c\".incbin\"").may_read_files);
    }

    #[test]
    fn source_filename_must_be_a_directive() {
        for text in ["source_filename:", "/*\nsource_filename = \"a\" */", "@a = c\"\nsource_filename = \"\"\""] {
            assert!(!inspect_ir(text).has_source_filename, "{text}");
        }
        assert!(inspect_ir("target triple = \"a\" source_filename\n=\n\"a\"").has_source_filename);
    }

    #[test]
    fn last_triple_takes_precedence() {
        let ir = "  target triple = \"x86_64\" target\n  triple = \"\\62pf\" ; target triple = \"arm64\"\n";
        assert_eq!(inspect_ir(ir).triple, "bpf");
        for header in ["--- |\n", "# an odd \"\n---\n|\n", "|2\n"] {
            let mir = format!("{header}{ir}...\n---\nname: f # target triple = \"arm64\"\n");
            assert_eq!(read_triple(mir.as_bytes(), true).unwrap(), "bpf", "{header}");
        }
    }
}
