//! The plugin that runs `--aggressive` hoisting and sinking inside llc and clang.
//!
//! The C++ in `llvm/` copies each `MachineFunction` into the arrays of `flat`. `import` builds a `mir::Function` from
//! them, the planner transforms it, and `record` converts each edit to steps that the C++ replays. The
//! `MachineFunction` is not modified until planning has finished.

mod flat;
/// cbindgen:ignore
#[path = "../../host.rs"]
mod host;
mod import;
mod load;
mod record;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use mir_targets::Target;

use self::flat::{Slice, Step};
use self::load::EntryPoints;
use self::record::Recorder;

/// The state of one pass instance, reused across functions.
struct Planner {
    /// `None` for an unsupported target.
    target: Option<Target<'static>>,
    steps: Vec<Step>,
}

#[unsafe(no_mangle)]
extern "C" fn mirctl_planner_new(triple: Slice<'_, u8>, opcode_count: u32, register_count: u32) -> *mut Planner {
    static WARNING: Once = Once::new();
    let target = Target::with_version(&String::from_utf8_lossy(triple.get()), load::get_host_version(), None)
        .inspect_err(|error| WARNING.call_once(|| eprintln!("mirctl: warning: the plugin is disabled: {error}")))
        .ok();
    // Opcodes and registers are passed as LLVM's enum values, which a vendor's additions would shift.
    if let Some(description) = target.as_ref().map(Target::description)
        && (description.opcodes().len(), description.register_count()) != (opcode_count as _, register_count as _)
    {
        let (arch, version) = (description.arch(), description.llvm_version());
        eprintln!("mirctl: error: this LLVM's {arch} opcode or register count differs from LLVM {version}");
        // llc would otherwise continue, and silently omit the requested pass.
        std::process::exit(1);
    }
    Box::into_raw(Box::new(Planner { target, steps: Vec::new() }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mirctl_planner_free(planner: *mut Planner) {
    // SAFETY: the pass calls this once, with the pointer that `mirctl_planner_new` returned.
    drop(unsafe { Box::from_raw(planner) });
}

/// Plans the changes to one function. Returns false, with no steps, if the planner panics.
#[unsafe(no_mangle)]
extern "C" fn mirctl_plan_function<'p>(
    planner: &'p mut Planner,
    flat_function: &flat::Function<'_>,
    steps: &mut Slice<'p, Step>,
) -> bool {
    let Some(target) = &planner.target else { return true };
    let Ok(planned_steps) = catch_unwind(AssertUnwindSafe(|| plan_function(target, flat_function))) else {
        return false;
    };
    planner.steps = planned_steps;
    *steps = Slice::new(&planner.steps);
    true
}

fn plan_function(target: &Target<'_>, flat_function: &flat::Function<'_>) -> Vec<Step> {
    let mut func = import::import_function(flat_function, target.description());
    let reserved_registers = import::import_registers(flat_function.reserved.get()).collect();
    let mut recorder = Recorder::default();
    mir_core::optimise_external(&mut func, target, reserved_registers, &mut |func, edit, created_inst| {
        recorder.record_edit(func, edit, created_inst)
    });
    recorder.record_substitutions(&func.frame().substitutions[flat_function.substitutions.get().len()..]);
    recorder.steps
}
