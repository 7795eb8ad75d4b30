//! Parses the function documents of one file, in parallel if it is large.

use memchr::memmem;
use mir_targets::LlvmVersion;
use rustc_hash::FxHashSet;

use super::{Document, FunctionReader, ParseContext};
use crate::ir::IrModule;
use crate::mir::Function;
use crate::target_context::TargetContext;
use crate::{Error, ErrorKind, Result, parallel};

#[derive(Clone, Copy, Debug)]
pub(crate) struct FunctionDocuments<'d, 'a> {
    pub(crate) documents: &'d [Document<'a>],
    /// The version that printed the first complete header.
    pub(crate) printed_version: Option<LlvmVersion>,
    /// Whether neither the file nor the caller names a target.
    pub(crate) is_host_target_assumed: bool,
    pub(crate) thread_count: usize,
}

impl<'a> FunctionDocuments<'_, 'a> {
    /// Parses each function and passes it to `consume`, with the state of its chunk. Returns those states in order.
    pub(crate) fn parse_each<S: Default + Send>(
        &self,
        target: &TargetContext<'a>,
        ir: Option<&IrModule<'a>>,
        consume: impl Fn(&mut S, Function<'a>) + Sync,
    ) -> Result<Vec<S>> {
        let context = ParseContext { target: &target.target, branches: &target.branches, ir };
        let chunks = parallel::map_chunks(self.documents, self.thread_count, |chunk| {
            let (mut reader, mut state) = (FunctionReader::new(self.printed_version), S::default());
            let names = Error::collect_results(chunk.iter().map(|&document| {
                let func = reader.parse_function(document, &context)?;
                let name = (Box::<str>::from(func.name()), func.source_offset());
                consume(&mut state, func);
                Ok(name)
            }))?;
            Ok((state, names))
        });
        let add_notes = |error| self.note_assumed_target(error, target).into_parse_error();
        let (states, names): (Vec<_>, Vec<_>) = Error::collect_results(chunks).map_err(add_notes)?.into_iter().unzip();
        let mut seen_names = FxHashSet::with_capacity_and_hasher(self.documents.len(), Default::default());
        let duplicates = names.iter().flatten().filter(|(name, _)| !seen_names.insert(name) && !name.is_empty());
        let errors =
            duplicates.map(|(name, offset)| Error::at(*offset, format!("the function `{name}` is defined twice")));
        Error::from_all(errors).map_or(Ok(states), Err)
    }

    /// Whether any function may define metadata nodes of its own. This parses nothing.
    pub(crate) fn may_define_metadata(&self) -> bool {
        const KEY: &str = "machineMetadataNodes";
        let finder = memmem::Finder::new(KEY);
        self.documents.iter().any(|document| {
            finder
                .find_iter(document.text.as_bytes())
                .any(|start| !document.text[start + KEY.len()..].starts_with(": []"))
        })
    }

    /// Most hand-written tests name the target only in `RUN:`, so an unknown name may belong to another target.
    fn note_assumed_target(&self, error: Error, target: &TargetContext<'_>) -> Error {
        if !self.is_host_target_assumed {
            return error;
        }
        let arch = target.target.arch();
        let note = format!("the file names no target, so it was read as {arch}; `--triple` names another");
        error.with_note_for(&[ErrorKind::UnknownOpcode, ErrorKind::UnknownRegister], note)
    }
}
