//! `check-debugify` and `--check-each`.

use crate::passes::ModuleView;
use crate::{Error, Inventory, LossReport, Pass, PassOptions, Result, loss};

#[derive(Debug, Default)]
pub(super) struct DebugInfoCheck {
    /// The lines and variables of the module before the next checked pass.
    inventory: Option<Inventory>,
    /// Whether the module's debug info was added only for checking.
    is_temporary: bool,
}

impl DebugInfoCheck {
    pub(super) fn record(&mut self, module: &mut ModuleView<'_, '_>, options: &PassOptions) -> Result<()> {
        if !module.ir.has_debug_info() {
            if module.target.is_none() {
                return Err(Error::new("`--check-each` needs debug info, and this LLVM IR has none")
                    .with_help("compile with `-g`, or run `opt -passes=debugify` first"));
            }
            Pass::Debugify.get_module_pass().run(module, options)?;
            self.is_temporary = true;
        }
        self.inventory.get_or_insert_with(|| collect_inventory(module));
        Ok(())
    }

    pub(super) fn compare(&mut self, module: &mut ModuleView<'_, '_>, pass: Pass) -> LossReport {
        let previous_inventory = self.inventory.take().expect("the schedule records debug info before it compares");
        previous_inventory.lost_in(self.inventory.insert(collect_inventory(module))).after(pass.name())
    }

    pub(super) fn remove_temporary_debug_info(&mut self, module: &mut ModuleView<'_, '_>) -> Result<()> {
        if std::mem::take(self).is_temporary {
            Pass::StripDebug.get_module_pass().run(module, &PassOptions::default())?;
        }
        Ok(())
    }
}

pub(super) fn check_debugify(module: &mut ModuleView<'_, '_>) -> Result<LossReport> {
    module.require_target(Pass::CheckDebugify.name())?;
    let (functions, thread_count) = module.functions.get_loaded();
    loss::check_debugify(module.ir, functions, thread_count)
}

fn collect_inventory(module: &mut ModuleView<'_, '_>) -> Inventory {
    let (functions, thread_count) = module.functions.get_loaded();
    match module.target {
        Some(_) => Inventory::of_machine_code(module.ir, functions, thread_count),
        None => module.ir.debug_inventory(),
    }
}
