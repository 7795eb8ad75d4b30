//! Reads a packed module, either completely or only the sections that selected functions need.

use mir_targets::LlvmVersion;
use rustc_hash::FxHashSet;

use super::container::{Container, Directory, FunctionEntry, decode};
use super::error_corrupt;
use super::function::{self, DecodeContext};
use super::ir_index::{IrIndex, SectionLoader};
use super::names::IdRemapTable;
use crate::function_names::check_function_names;
use crate::ir::IrModule;
use crate::mir::Function;
use crate::target_context::TargetContext;
use crate::text::get_ir_markers;
use crate::{Error, ReadOptions, Result, parallel};

/// The file's target, and the table that remaps stored IDs to it.
struct TargetDecoder<'a> {
    target: TargetContext<'a>,
    remap_table: IdRemapTable,
    format_version: u32,
}

impl<'a> TargetDecoder<'a> {
    fn new(directory: &Directory<'_>, format_version: u32, options: &ReadOptions<'a>) -> Result<Self> {
        let llvm_version = LlvmVersion::find_closest(directory.llvm_version)
            .ok_or_else(|| error_corrupt("the LLVM version is not a number"))?;
        // The stored text is in that version's syntax, and is copied to the output.
        if let Some(description) = options.description.filter(|description| description.version() != llvm_version) {
            let (packed_version, description_version) =
                (directory.llvm_version.escape_debug(), description.llvm_version().escape_debug());
            return Err(Error::new(format!(
                "the file was packed for LLVM {packed_version}, but the target description is for LLVM {description_version}"
            )));
        }
        let target = TargetContext::new(directory.triple.into(), None, llvm_version, options)?;
        let remap_table = IdRemapTable::new(directory, target.target.description())?;
        Ok(Self { target, remap_table, format_version })
    }

    fn decode_context<'s>(&'s self, ir: &'s IrModule<'s>) -> DecodeContext<'s, 'a> {
        DecodeContext {
            description: self.target.target.description(),
            branches: &self.target.branches,
            format_version: self.format_version,
            remap_table: &self.remap_table,
            ir,
        }
    }
}

/// The decoded contents of a packed file.
pub(crate) struct PackedModule<'a> {
    pub(crate) ir: IrModule<'a>,
    pub(crate) target: TargetContext<'a>,
    pub(crate) functions: Vec<Function<'a>>,
    pub(crate) thread_count: usize,
}

impl<'a> Container<'a> {
    /// The module borrows its text from the file.
    pub(crate) fn read(self, options: &ReadOptions<'a>) -> Result<PackedModule<'a>> {
        let (directory, format_version) = self.read_directory()?;
        let directory = decode_directory(&directory)?;
        let decoder = TargetDecoder::new(&directory, format_version, options)?;
        // The index is unused here, but a complete read must detect corruption in every section.
        self.borrow_section(directory.ir_index)?;
        let [open, close] = get_ir_markers(decoder.target.target.description().version());
        let ir = self.borrow_text(directory.ir)?.strip_prefix(open).and_then(|text| text.strip_suffix(close));
        let ir = ir.ok_or_else(|| error_corrupt("the IR section lacks its document markers"))?;
        let ir = IrModule::parse_canonical(ir, open.len()).map_err(error_corrupt)?;

        let (entries, threads) = (&directory.functions.0, options.get_thread_count(self.len()));
        let context = decoder.decode_context(&ir);
        let read_function = |entry: &FunctionEntry<'_>| {
            let (record, text) = (self.borrow_section(entry.record)?, self.borrow_text(entry.text)?);
            entry.check_name(function::decode_function(record, text.into(), entry.text.text_offset(), &context)?)
        };
        let mut functions = Vec::with_capacity(entries.len());
        for chunk in
            parallel::map_chunks(entries, threads, |chunk| chunk.iter().map(read_function).collect::<Result<Vec<_>>>())
        {
            functions.append(&mut chunk?);
        }
        Ok(PackedModule { ir, target: decoder.target, functions, thread_count: threads })
    }

    /// Reads the functions in `names`, and the IR that `extract_ir` selects for them, from copies of their sections.
    pub(crate) fn extract(
        self,
        options: &ReadOptions<'a>,
        names: &[&str],
        extract_ir: impl FnOnce(&IrModule<'_>, &mut [Function<'_>]) -> Result<IrModule<'static>>,
    ) -> Result<PackedModule<'a>> {
        let (directory, format_version) = self.read_directory()?;
        let directory = decode_directory(&directory)?;
        let decoder = TargetDecoder::new(&directory, format_version, options)?;
        let entries = &directory.functions.0;
        let requested = check_function_names(names, entries.iter().map(|entry| entry.name))?;

        let index = self.copy_section(directory.ir_index)?;
        let index: IrIndex<'_> = decode(&index)?;
        let loader = SectionLoader::new(self, &index);
        let ir = IrModule::from_outline(index.outline, &loader).map_err(error_corrupt)?;
        let read_function = |entry: &FunctionEntry<'_>| {
            let (record, text) = (self.copy_section(entry.record)?, self.copy_text(entry.text)?);
            entry.check_name(function::decode_function(
                &record,
                text.into(),
                entry.text.text_offset(),
                &decoder.decode_context(&ir),
            )?)
        };
        let functions = entries.iter().filter(|entry| requested.contains(entry.name)).map(read_function);
        let mut functions = functions.collect::<Result<Vec<_>>>()?;
        let extracted_ir = extract_ir(&ir, &mut functions);
        loader.check_errors()?;
        Ok(PackedModule { ir: extracted_ir?, target: decoder.target, functions, thread_count: 1 })
    }
}

fn decode_directory(bytes: &[u8]) -> Result<Directory<'_>> {
    let directory: Directory<'_> = decode(bytes)?;
    let entries = &directory.functions.0;
    // Overlapping sections would let a small file cause unbounded work and memory use.
    let sections = entries.iter().map(|entry| entry.text).chain(entries.iter().map(|entry| entry.record));
    if !sections.map(|section| section.range()).is_sorted_by(|a, b| a.end <= b.start) {
        return Err(error_corrupt("function sections overlap"));
    }
    let mut names = FxHashSet::with_capacity_and_hasher(entries.len(), Default::default());
    match entries.iter().find(|entry| !names.insert(entry.name) && !entry.name.is_empty()) {
        Some(entry) => Err(error_corrupt(format_args!("duplicate directory entry for `{}`", entry.name))),
        None => Ok(directory),
    }
}

impl FunctionEntry<'_> {
    fn check_name<'a>(&self, func: Function<'a>) -> Result<Function<'a>> {
        if func.name() == self.name {
            Ok(func)
        } else {
            Err(error_corrupt(format_args!("directory entry `{}` contains the function `{}`", self.name, func.name())))
        }
    }
}
