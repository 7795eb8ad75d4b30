//! Builds a module from text or from a `.mirb` file.

use mir_targets::{LlvmVersion, Target};

use super::Module;
use crate::function_names::check_function_names;
use crate::ir::IrModule;
use crate::mir::Function;
use crate::packed::PackedModule;
use crate::passes::extract_ir;
use crate::target_context::TargetContext;
use crate::text::{self, Documents, FunctionDocuments, VersionChoice};
use crate::{Error, ReadOptions, Result, Source};

impl<'a> Module<'a> {
    pub fn parse(source: &'a Source<'_>, options: &ReadOptions<'a>) -> Result<Self> {
        let _span = tracing::debug_span!("parse", bytes = source.text().len()).entered();
        match source.packed() {
            Some(packed) => Ok(Self::from_packed(source, packed.read(options)?)),
            None => with_parsed_header(source, options, |header| header.load_functions()),
        }
    }

    /// The version that printed the first complete header. It parses nothing, so the text may be for any target.
    pub fn find_printed_version(source: &Source<'_>) -> Option<LlvmVersion> {
        Documents::split(source.text()).ok()?.functions.into_iter().find_map(text::find_printed_version)
    }

    /// Reads the functions with these names, and only the IR that they need. Of a packed file nothing else is read.
    pub fn extract(source: &'a Source<'_>, options: &ReadOptions<'a>, names: &[&str]) -> Result<Self> {
        if let Some(packed) = source.packed() {
            return Ok(Self::from_packed(source, packed.extract(options, names, extract_ir)?));
        }
        let mut module = Self::parse(source, options)?;
        let requested_names = check_function_names(names, module.functions.iter().map(Function::name))?;
        module.functions.retain(|func| requested_names.contains(func.name()));
        module.ir = extract_ir(&module.ir, &mut module.functions)?;
        Ok(module)
    }

    fn from_packed(
        source: &'a Source<'_>,
        PackedModule { ir, target, functions, thread_count }: PackedModule<'a>,
    ) -> Self {
        Self { file_name: source.name(), ir, target, functions, thread_count, reports: Vec::new() }
    }
}

/// A text file whose IR has been parsed, and whose functions have not.
pub(super) struct ParsedHeader<'d, 'a> {
    /// The module, with an empty function list.
    pub(super) module: Module<'a>,
    pub(super) documents: FunctionDocuments<'d, 'a>,
    /// If false, `module.ir` is a placeholder that is built from the function names.
    pub(super) has_ir: bool,
    /// The triple that the caller specified for a file that names none.
    unrecorded_triple: Option<&'a str>,
}

/// Splits `source` into its YAML documents, parses the IR, and passes the result to `consume`.
pub(super) fn with_parsed_header<'a, R>(
    source: &'a Source<'_>,
    options: &ReadOptions<'a>,
    consume: impl Fn(ParsedHeader<'_, 'a>) -> Result<R>,
) -> Result<R> {
    if source.is_llvm_ir() {
        let help = "`llc -stop-before=PASS` makes MIR from it; only `strip-debug` and `strip-profile` take IR";
        return Err(Error::new("this is LLVM IR, not MIR").with_help(help));
    }
    let parse = |documents: Result<Documents<'a>>| {
        let add_version_note = |error| text::add_unsupported_version_note(error, source.text());
        let documents = documents.map_err(add_version_note)?;
        let parse_header = |choice| ParsedHeader::parse(source, &documents, choice, options).map_err(add_version_note);
        let probe = |choice, offset| parse_header(choice)?.probe_function(offset);
        text::read_with_version(&documents, source.text(), options, |choice| consume(parse_header(choice)?), probe)
    };
    // Finding documents without `---` takes a second scan of the text, and a file that has one always fails the first.
    parse(Documents::split(source.text()))
        .or_else(|error| Documents::split_with_bare_documents(source.text()).map_or(Err(error), parse))
}

impl<'d, 'a> ParsedHeader<'d, 'a> {
    fn parse(
        source: &'a Source<'_>,
        documents: &'d Documents<'a>,
        choice: VersionChoice,
        options: &ReadOptions<'a>,
    ) -> Result<Self> {
        let ir = match documents.ir {
            Some(document) => IrModule::parse_embedded(document.text, document.offset)?,
            None => IrModule::placeholder("", "", &[]),
        };
        let (named_triple, offset) = ir.triple().unzip();
        let triple = named_triple.or(options.triple).map_or_else(Target::host_triple, str::to_owned);
        let target = TargetContext::new(triple, offset, choice.version, options)?;
        let thread_count = options.get_thread_count(source.text().len());
        Ok(Self {
            documents: FunctionDocuments {
                documents: &documents.functions,
                printed_version: choice.printed_version,
                is_host_target_assumed: named_triple.or(options.triple).is_none(),
                thread_count,
            },
            has_ir: documents.ir.is_some(),
            unrecorded_triple: options.triple.filter(|_| offset.is_none()),
            module: Module {
                file_name: source.name(),
                ir,
                target,
                functions: Vec::new(),
                thread_count,
                reports: Vec::new(),
            },
        })
    }

    /// Parses only the function that contains the source offset `offset`.
    fn probe_function(self, offset: usize) -> Result<()> {
        let all_documents = self.documents.documents;
        let index = all_documents.partition_point(|document| document.offset <= offset).saturating_sub(1);
        let documents =
            FunctionDocuments { documents: &all_documents[index..=index], thread_count: 1, ..self.documents };
        documents.parse_each(&self.module.target, self.has_ir.then_some(&self.module.ir), |(), _| ()).map(drop)
    }

    /// The output could not be read without the triple that the input was read for. llc records it too.
    pub(super) fn record_triple(&mut self) -> Result<()> {
        self.unrecorded_triple.take().map_or(Ok(()), |triple| self.module.set_triple(triple))
    }

    pub(super) fn load_functions(mut self) -> Result<Module<'a>> {
        let Module { ir, target, functions, file_name, .. } = &mut self.module;
        let mut chunks = self.documents.parse_each(target, self.has_ir.then_some(ir), Vec::push)?.into_iter();
        *functions = chunks.next().unwrap_or_default();
        functions.reserve_exact(self.documents.documents.len() - functions.len());
        chunks.for_each(|mut chunk| functions.append(&mut chunk));
        if !self.has_ir {
            let names: Vec<_> = functions.iter().map(Function::name).collect();
            *ir = IrModule::placeholder(file_name, target.target.data_layout(), &names);
        }
        self.record_triple()?;
        Ok(self.module)
    }
}
