//! `mirctl-llvm-worker`. It belongs to the top package so that `cargo install` installs it.

use std::process::ExitCode;

use mir_llvm_worker::Llvm;

fn main() -> ExitCode {
    let initialize = |options| {
        let llvm = Llvm::initialize(options);
        move |module| llvm.compile(module)
    };
    // SAFETY: `main` has created no thread, and neither LLVM's initialisation nor the plugin's creates one.
    let result = unsafe { mir_daemon::run_worker(initialize) };
    result.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
