//! Selects the llc for each compile.

use std::sync::Arc;

use mir_ipc::Compile;
use mir_toolchain::process::Limits;
use mir_toolchain::{ClientLlc, FlagKind, Llc, extract_major, get_flag_kind, is_allowed_flag};

use super::compiler::{AdmittedCompile, Compiler, CompilerContext, SelectedCompiler};
use super::local::LocalCompilers;
use super::remote;
use crate::error::DeclineReason;
use crate::process::Isolation;

#[derive(Debug)]
pub(crate) struct Compilers {
    /// The programs that the daemon found or was configured with. The first is the default.
    own_llcs: Vec<OwnLlc>,
    /// `None` on a network daemon, which runs only `own_llcs`.
    local: Option<LocalCompilers>,
}

#[derive(Debug)]
struct OwnLlc {
    /// The version at start-up. It only avoids the probe of an llc that cannot match.
    major: Option<u32>,
    /// The error is the reason for declining every compile with this llc.
    compiler: Result<Arc<Compiler>, DeclineReason>,
}

impl Compilers {
    pub(crate) fn new(llcs: Vec<Llc>, isolation: Isolation, limits: Limits) -> Self {
        let context = CompilerContext { isolation, limits, digests: Arc::default() };
        let is_remote = isolation == Isolation::Process;
        let create_compiler = |llc: Llc| {
            if is_remote && let Err(error) = remote::create_tested_sandbox(&llc, limits) {
                let llc = llc.path().display();
                tracing::error!(%llc, "cannot create a sandbox, so compile jobs will be declined: {error}");
                return Err(DeclineReason::NoSandbox);
            }
            Ok(Compiler::new(llc, context.clone()))
        };
        let make_own_llc = |llc: Llc| OwnLlc { major: llc.get_cached_major(), compiler: create_compiler(llc) };
        let own_llcs: Vec<_> = llcs.into_iter().map(make_own_llc).collect();
        if is_remote && let Some(OwnLlc { compiler: Ok(default_compiler), .. }) = own_llcs.first() {
            // Probing at start-up shortens the first job. If the probe fails, that job retries it.
            let _ = default_compiler.select(&[]);
        }
        Self { own_llcs, local: (!is_remote).then(|| LocalCompilers::new(context)) }
    }

    /// Fails if the default llc cannot compile.
    pub(crate) fn check_health(&self) -> Result<(), DeclineReason> {
        self.find_own_compiler(None).map(drop)
    }

    /// Checks the flags, and selects the llc that matches the client's. `major` is the version that the job requests.
    pub(crate) fn admit_compile(
        &self,
        compile: &Compile<'_>,
        major: Option<u32>,
    ) -> Result<AdmittedCompile, DeclineReason> {
        let unsupported_flag = (compile.flags.iter().find(|flag| !is_allowed_flag(flag)))
            .or_else(|| compile.side_outputs.iter().find(|name| get_flag_kind(name) != Some(FlagKind::SideOutput)));
        if let Some(flag) = unsupported_flag {
            return Err(DeclineReason::UnsupportedFlag(flag.split('=').next().unwrap_or_default().into()));
        }
        let selected_compiler = match &self.local {
            Some(local) => local.select_compiler(self.resolve_local_llc(compile, major)?, &compile.flags)?,
            None => self.select_for_remote_client(compile, major)?,
        };
        if major.is_some() && selected_compiler.1.major != major {
            return Err(DeclineReason::LlvmVersionMismatch);
        }
        AdmittedCompile::new(selected_compiler, compile)
    }

    fn resolve_local_llc(&self, compile: &Compile<'_>, major: Option<u32>) -> Result<Llc, DeclineReason> {
        let (program, library_path) = match compile.client_llc.and_then(ClientLlc::decode) {
            Some(ClientLlc { program: Some(program), library_path }) => (program, library_path),
            client => {
                let own_llc = &self.find_own_compiler(major)?.llc;
                (
                    own_llc.path().into(),
                    client.map_or_else(|| own_llc.library_path().clone(), |client| client.library_path),
                )
            }
        };
        Ok(Llc::new(program, library_path))
    }

    /// A remote client's description of its llc is only compared, and never used as a path.
    fn select_for_remote_client(
        &self,
        compile: &Compile<'_>,
        major: Option<u32>,
    ) -> Result<SelectedCompiler, DeclineReason> {
        if compile.flags.iter().any(|flag| flag.ends_with("=native")) {
            return Err(DeclineReason::UnknownNativeCpu);
        }
        let Some(description) = compile.client_llc else {
            return self.find_own_compiler(major)?.select(&compile.flags);
        };
        let mut decline_reason =
            if self.own_llcs.is_empty() { DeclineReason::NoLlc } else { DeclineReason::LlvmVersionMismatch };
        let client_major = extract_major(description);
        for own_llc in self.own_llcs.iter().filter(|own_llc| own_llc.major.is_none() || own_llc.major == client_major) {
            match own_llc.compiler.clone().and_then(|compiler| compiler.select(&compile.flags)) {
                Ok(selected_compiler) if remote::is_same_release(description, &selected_compiler.1.description) => {
                    return Ok(selected_compiler);
                }
                Ok(_) => {}
                Err(reason) => decline_reason = reason,
            }
        }
        Err(decline_reason)
    }

    /// Finds the first compiler of version `major`, or the default compiler if `major` is `None`.
    fn find_own_compiler(&self, major: Option<u32>) -> Result<&Arc<Compiler>, DeclineReason> {
        let own_llc = self.own_llcs.iter().find(|own_llc| major.is_none() || own_llc.major == major);
        own_llc.ok_or(DeclineReason::NoLlc)?.compiler.as_ref().map_err(Clone::clone)
    }
}
