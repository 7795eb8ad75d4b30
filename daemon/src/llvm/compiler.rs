//! One llc of the daemon. It checks that this llc would produce the same output for a compile as the client's.

use std::sync::{Arc, Mutex};

use mir_ipc::{Compile, Job, Language, wire};
use mir_toolchain::process::{IsCancelled, Limits};
use mir_toolchain::triple::{get_architecture, is_hermetic_architecture};
use mir_toolchain::{ClientLlc, DigestCache, Llc, ModuleInfo, find_plugin, is_flag_in_version, requires_plugin};

use super::identity::ToolchainIdentity;
use super::plan::CompilePlan;
use super::remote;
use crate::error::DeclineReason;
use crate::lock;
use crate::process::Isolation;

/// The settings and the state that all the compilers of a daemon share.
#[derive(Clone, Debug)]
pub(super) struct CompilerContext {
    pub(super) isolation: Isolation,
    pub(super) limits: Limits,
    pub(super) digests: Arc<DigestCache>,
}

#[derive(Debug)]
pub(super) struct Compiler {
    pub(super) llc: Llc,
    context: CompilerContext,
    identity: Mutex<Option<Arc<ToolchainIdentity>>>,
}

/// A compiler, with the identity for which it was selected.
pub(super) type SelectedCompiler = (Arc<Compiler>, Arc<ToolchainIdentity>);

/// A compile that is bound to the llc that will run it.
#[derive(Debug)]
pub(crate) struct AdmittedCompile {
    compiler: Arc<Compiler>,
    /// The toolchain's component of the cache key.
    pub(crate) toolchain_key: Vec<u8>,
}

impl AdmittedCompile {
    /// Checks that the selected llc has the flags of `compile`.
    pub(super) fn new((compiler, identity): SelectedCompiler, compile: &Compile<'_>) -> Result<Self, DeclineReason> {
        let mut flag_names = compile.flags.iter().filter_map(|flag| flag.split('=').next());
        if let Some(major) = identity.major
            && let Some(name) = flag_names.find(|name| !is_flag_in_version(name.trim_start_matches('-'), major))
        {
            return Err(DeclineReason::UnsupportedFlag(name.into()));
        }
        Ok(Self { toolchain_key: compiler.make_toolchain_key(&identity, compile), compiler })
    }

    /// Checks the input and its target. `compile` is the task of `job`.
    pub(crate) fn plan_compile<'p>(
        &'p self,
        job: &'p Job<'p>,
        compile: &'p Compile<'p>,
        is_cancelled: IsCancelled<'p>,
    ) -> Result<CompilePlan<'p>, DeclineReason> {
        let compiler = &*self.compiler;
        let [input] = job.inputs[..] else { return Err(DeclineReason::InvalidInputCount) };
        let module_info = ModuleInfo::inspect(input.bytes, compile.language == Language::Mir)
            .ok_or(DeclineReason::InspectionFailed)?;
        // Even in a sandbox, llc can read its own executable and libraries.
        if module_info.may_read_files {
            return Err(DeclineReason::AssemblyReadsFiles);
        }
        let identity = compiler.identify_toolchain()?;
        // The result is cached under `toolchain_key`, which was computed before the job was queued.
        if compiler.make_toolchain_key(&identity, compile) != self.toolchain_key {
            return Err(DeclineReason::LlcReplaced);
        }
        let triple = compiler.resolve_triple(compile, &module_info, &identity)?.to_owned();
        if requires_plugin(&compile.flags) && identity.plugin().is_none() {
            return Err(DeclineReason::NoPlugin);
        }
        let local_client = compile.client_llc.filter(|_| !compiler.is_remote()).and_then(ClientLlc::decode);
        let program_name = local_client.and_then(|client| client.program);
        let (llc, limits) = (&compiler.llc, compiler.context.limits);
        Ok(CompilePlan { llc, program_name, identity, limits, job, compile, input, module_info, triple, is_cancelled })
    }
}

impl Compiler {
    pub(super) fn new(llc: Llc, context: CompilerContext) -> Arc<Self> {
        Arc::new(Self { llc, context, identity: Mutex::default() })
    }

    /// Returns this compiler with its current identity, for a compile with `flags`.
    pub(super) fn select(self: &Arc<Self>, flags: &[&str]) -> Result<SelectedCompiler, DeclineReason> {
        let mut identity = self.identify_toolchain()?;
        // The plugin may have been installed since the probe, or its extraction may have failed then.
        if !identity.is_plugin_installed && requires_plugin(flags) && find_plugin().is_ok() {
            lock(&self.identity).take();
            identity = self.identify_toolchain()?;
        }
        Ok((Arc::clone(self), identity))
    }

    /// The digest of llc at the last probe. `None` during a probe, so that the caller does not wait for another llc.
    pub(super) fn get_last_digest(&self) -> Option<blake3::Hash> {
        self.identity.try_lock().ok()?.as_ref().map(|identity| identity.llc_digest)
    }

    /// Returns the triple that llc will use. Fails unless that target's back end reads only the module.
    fn resolve_triple<'t>(
        &self,
        compile: &Compile<'t>,
        module_info: &'t ModuleInfo,
        identity: &'t ToolchainIdentity,
    ) -> Result<&'t str, DeclineReason> {
        let mut triple = find_flag_value(compile, "-mtriple=").unwrap_or(&module_info.triple);
        if triple.is_empty() {
            if self.is_remote() {
                remote::check_default_target(compile, &identity.description)?;
            }
            triple = remote::get_default_triple(&identity.description);
        }
        let mut architectures = find_flag_value(compile, "-march=").into_iter().chain([get_architecture(triple)]);
        match architectures.find(|architecture| !is_hermetic_architecture(architecture)) {
            Some(architecture) => Err(DeclineReason::UnsupportedTarget(architecture.into())),
            None => Ok(triple),
        }
    }

    fn is_remote(&self) -> bool {
        self.context.isolation == Isolation::Process
    }

    /// A remote client's default target is checked only on a cache miss, so the key includes its llc's description.
    fn make_toolchain_key(&self, identity: &ToolchainIdentity, compile: &Compile<'_>) -> Vec<u8> {
        wire::encode(&(identity.make_key(&compile.flags), compile.client_llc.filter(|_| self.is_remote())))
    }

    /// Returns the cached identity, or probes again if a file has changed. A failed probe is not cached.
    fn identify_toolchain(&self) -> Result<Arc<ToolchainIdentity>, DeclineReason> {
        let cached_identity = lock(&self.identity).clone();
        if let Some(identity) = cached_identity.filter(|identity| identity.is_current()) {
            return Ok(identity);
        }
        let mut identity = lock(&self.identity);
        // Another thread may have probed since the first check.
        let current_identity = match identity.take().filter(|identity| identity.is_current()) {
            Some(valid_identity) => valid_identity,
            None => ToolchainIdentity::probe(&self.llc, &self.context)?.into(),
        };
        Ok(Arc::clone(identity.insert(current_identity)))
    }
}

/// The last value of a flag, unless it is empty. `prefix` is `-name=`.
fn find_flag_value<'c>(compile: &Compile<'c>, prefix: &str) -> Option<&'c str> {
    compile.flags.iter().rev().find_map(|flag| flag.strip_prefix(prefix)).filter(|value| !value.is_empty())
}
