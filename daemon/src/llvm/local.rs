//! The compilers of a local daemon. Its clients are its own user, so it runs whichever llc a client names.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use mir_toolchain::{Llc, WatchList};

use super::compiler::{Compiler, CompilerContext, SelectedCompiler};
use super::identity::fingerprint_llc;
use crate::error::DeclineReason;
use crate::lock;

/// Each compiler has idle warm workers.
const MAX_COMPILERS: usize = 8;

/// A relative `LD_LIBRARY_PATH` creates a new entry for each working directory.
const MAX_DIGESTS: usize = 256;

#[derive(Debug)]
pub(super) struct LocalCompilers {
    context: CompilerContext,
    /// Least recently used first.
    compilers: Mutex<VecDeque<Arc<Compiler>>>,
    /// The digest of each llc that had no compiler of its own when it was requested.
    digests: Mutex<HashMap<Llc, Arc<(blake3::Hash, WatchList)>>>,
}

impl LocalCompilers {
    pub(super) fn new(context: CompilerContext) -> Self {
        Self { context, compilers: Mutex::default(), digests: Mutex::default() }
    }

    /// Selects a compiler whose llc and libraries have the contents of `llc`'s, although their paths may differ.
    pub(super) fn select_compiler(&self, llc: Llc, flags: &[&str]) -> Result<SelectedCompiler, DeclineReason> {
        let is_same_path = |compiler: &Compiler| compiler.llc == llc;
        let existing_compiler = find_and_mark_used(&mut lock(&self.compilers), is_same_path);
        if let Some(compiler) = existing_compiler {
            return compiler.select(flags);
        }
        if let Some(selected_compiler) = self.select_by_digest(&llc, flags)? {
            return Ok(selected_compiler);
        }
        let mut compilers = lock(&self.compilers);
        // Another thread may have added a compiler for `llc` since the first search.
        let compiler = find_and_mark_used(&mut compilers, is_same_path)
            .unwrap_or_else(|| Arc::clone(compilers.push_back_mut(Compiler::new(llc.clone(), self.context.clone()))));
        let evicted_compiler = (compilers.len() > MAX_COMPILERS).then(|| compilers.pop_front());
        // Terminating workers and probing llc are slow, so the lock is released first.
        drop((compilers, evicted_compiler));
        compiler.select(flags)
    }

    fn select_by_digest(&self, llc: &Llc, flags: &[&str]) -> Result<Option<SelectedCompiler>, DeclineReason> {
        if lock(&self.compilers).is_empty() {
            return Ok(None);
        }
        let digest = self.get_digest(llc)?;
        let compiler =
            find_and_mark_used(&mut lock(&self.compilers), |compiler| compiler.get_last_digest() == Some(digest));
        // That compiler's files may have been replaced since its last probe.
        Ok(compiler
            .and_then(|compiler| compiler.select(flags).ok())
            .filter(|(_, identity)| identity.llc_digest == digest))
    }

    fn get_digest(&self, llc: &Llc) -> Result<blake3::Hash, DeclineReason> {
        let cached_digest = lock(&self.digests).get(llc).cloned();
        if let Some(entry) = cached_digest.filter(|entry| entry.1.is_unchanged()) {
            return Ok(entry.0);
        }
        let mut watch_list = WatchList::default();
        let digest = fingerprint_llc(llc, &self.context.digests, &mut watch_list)?;
        let mut digests = lock(&self.digests);
        if digests.len() >= MAX_DIGESTS {
            digests.clear();
        }
        digests.insert(llc.clone(), Arc::new((digest, watch_list)));
        Ok(digest)
    }
}

fn find_and_mark_used(
    compilers: &mut VecDeque<Arc<Compiler>>,
    predicate: impl Fn(&Compiler) -> bool,
) -> Option<Arc<Compiler>> {
    let index = compilers.iter().rposition(|compiler| predicate(compiler))?;
    let compiler = compilers.remove(index)?;
    Some(Arc::clone(compilers.push_back_mut(compiler)))
}
