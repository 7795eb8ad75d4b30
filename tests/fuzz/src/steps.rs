//! The operations that mirctl's commands perform on a parsed module.

use mir_core::{
    Error, Module, Pass, PassOptions, PrintOptions, ReadOptions, ReportForm, ReportOptions, ResumeOptions, Source,
};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Optimise { pass: Pass, aggressive: bool, form: ReportForm },
    Edit(Pass),
    PrepareForLlc,
}

impl Step {
    pub(crate) const ALL: [Self; 8] = [
        Self::Optimise { pass: Pass::Hoist, aggressive: false, form: ReportForm::ExplanationJson },
        Self::Optimise { pass: Pass::Hoist, aggressive: true, form: ReportForm::Dot },
        Self::Optimise { pass: Pass::Fold, aggressive: false, form: ReportForm::Explanation },
        Self::Optimise { pass: Pass::Fold, aggressive: true, form: ReportForm::Diff },
        Self::Edit(Pass::StripDebug),
        Self::Edit(Pass::StripProfile),
        Self::Edit(Pass::Debugify),
        Self::PrepareForLlc,
    ];

    /// An optimisation fails only if `check` is set and the equivalence check fails.
    pub(crate) fn run(self, module: &mut Module<'_>, source: &Source<'_>, check: bool) -> Result<(), Error> {
        match self {
            Self::Optimise { pass, aggressive, form } => {
                let report = ReportOptions { form, functions: Vec::new(), colour: false };
                let options = PassOptions { aggressive, check, report: Some(report.clone()), ..PassOptions::default() };
                module.run(pass, &options)?;
                module.take_report(source, &report).map(drop)
            }
            Self::Edit(pass) => {
                let initial_inventory = module.debug_inventory();
                module.run(pass, &PassOptions::default())?;
                let losses =
                    [initial_inventory.lost_in(&module.debug_inventory())].into_iter().chain(module.check_debugify());
                losses.for_each(|losses| drop((losses.table(), losses.warnings("in"), losses.json("in"))));
                Ok(())
            }
            Self::PrepareForLlc => {
                render_errors(source, &module.prepare_for_llc(&ResumeOptions::default()).err().unwrap_or_default());
                module.name_source("other")?;
                module.set_processor("generic", "+aes")
            }
        }
    }
}

pub(crate) fn render_errors(source: &Source<'_>, errors: &[Error]) -> String {
    errors.iter().map(|error| source.render(error)).collect()
}

/// Runs every step on `source`, requiring only that none panics. Returns whether `source` parsed.
pub(crate) fn run_all_steps(source: &Source<'_>, options: &ReadOptions<'_>) -> bool {
    let parse_module = || Module::parse(source, options).map_err(|error| source.render(&error));
    let Ok(module) = parse_module() else { return false };
    render_errors(source, &module.verify());
    let _ = module.pack();
    module.print_with(PrintOptions { simplify: true, from_model_only: true });
    for step in Step::ALL {
        let mut module = parse_module().expect("the same input parsed earlier");
        let _ = step.run(&mut module, source, true).map_err(|error| source.render(&error));
        module.print();
    }
    true
}
