//! Packs a module.

use std::borrow::Cow;

use super::container::{ContainerWriter, Directory, FunctionEntry, HEADER_BYTES, IncrementalVec};
use super::names::UsedIds;
use super::{function, ir_index};
use crate::ir::IrModule;
use crate::mir::Function;
use crate::target_context::TargetContext;
use crate::text::{self, Document, FunctionReader, ParseContext, PrintOptions};
use crate::{Error, Output, Result, parallel};

struct PackedFunction<'a> {
    text: Cow<'a, str>,
    record: Vec<u8>,
}

/// Returns the bytes of a `.mirb` file.
pub(crate) fn pack_module<'a>(
    ir: &IrModule<'a>,
    target: &TargetContext<'a>,
    functions: &[Function<'a>],
    thread_count: usize,
) -> Result<Vec<u8>> {
    let context = ParseContext { target: &target.target, branches: &target.branches, ir: Some(ir) };
    let (packed, used_ids) = pack_functions(functions, &context, thread_count)?;
    let [open, close] = text::get_ir_markers(target.target.description().version());
    let index = ir_index::encode_ir_index(ir, HEADER_BYTES + open.len());
    let function_bytes: usize = packed.iter().map(|func| func.text.len() + func.record.len()).sum();
    let mut file = ContainerWriter::with_capacity(ir.text().len() + function_bytes + 2 * index.len());

    let ir = file.add_section(&[open, ir.text(), close].map(str::as_bytes));
    let texts: Vec<_> = packed.iter().map(|func| file.add_section(&[func.text.as_bytes()])).collect();
    let entries = functions.iter().zip(texts).zip(packed).map(|((func, text), packed)| FunctionEntry {
        name: func.name(),
        text,
        record: file.add_section(&[&packed.record]),
    });
    let functions = IncrementalVec(entries.collect());
    let (description, ir_index) = (target.target.description(), file.add_section(&[&index]));
    let (llvm_version, names) = (description.llvm_version(), used_ids.into_name_tables(description));
    file.finish(&Directory { triple: &target.triple, llvm_version, names, ir, ir_index, functions })
}

fn pack_functions<'a>(
    functions: &[Function<'a>],
    context: &ParseContext<'_, 'a>,
    thread_count: usize,
) -> Result<(Vec<PackedFunction<'a>>, UsedIds)> {
    let chunks = parallel::map_chunks(functions, thread_count, |chunk| {
        let mut used = UsedIds::default();
        (chunk.iter().map(|func| pack_function(func, context, &mut used)).collect::<Result<Vec<_>>>(), used)
    });
    let (mut packed_functions, mut all_used_ids) = (Vec::with_capacity(functions.len()), UsedIds::default());
    for (packed, used) in chunks {
        packed_functions.append(&mut packed?);
        all_used_ids.merge(used);
    }
    Ok((packed_functions, all_used_ids))
}

fn pack_function<'a>(
    func: &Function<'a>,
    context: &ParseContext<'_, 'a>,
    used: &mut UsedIds,
) -> Result<PackedFunction<'a>> {
    if func.is_verbatim {
        return Ok(PackedFunction {
            text: func.strings.document().into(),
            record: function::encode_function(func, used),
        });
    }
    // The record's strings must be ranges of the stored text, so that text is reparsed.
    let mut out = Output::default();
    text::print_function(func, PrintOptions::default(), &mut out);
    let text = out.into_string();
    let reparsed_function = FunctionReader::default().parse_function(Document { text: &text, offset: 0 }, context);
    let reparsed_function =
        reparsed_function.map_err(|error| Error::new(format!("cannot pack `{}`: {error}", func.name())))?;
    let record = function::encode_function(&reparsed_function, used);
    Ok(PackedFunction { text: text.into(), record })
}
