//! Fuzzes the MIR parser. Printed output must round-trip, and valid input must be optimised correctly.

use mir_core::{Module, PrintOptions, Source};

use crate::ir::{extract_embedded_ir, is_accepted_by_llvm};
use crate::steps::{Step, render_errors};
use crate::{extract_function, list_function_names, with_module};

/// Checker errors caused by invalid input that `verify` cannot detect: a live-in list that is wrong only after blocks
/// are merged, or an indirect branch successor that is in no jump table and not address-taken.
const TOLERATED_ERRORS: [&str; 3] = ["is live into", "has no value", "has lost an edge"];

pub fn fuzz_mir(input: &[u8]) -> bool {
    let Ok((printed, simplified, packed, names, is_valid)) = with_module(input, |module, source| {
        let simplified_text =
            module.print_with(PrintOptions { simplify: true, ..PrintOptions::default() }).into_string();
        let printed = module.print().into_string();
        let is_valid =
            render_errors(source, &module.verify()).is_empty() && !printed.contains("failsVerification: true");
        (printed, simplified_text, module.pack(), list_function_names(module), is_valid)
    }) else {
        return false;
    };
    assert_eq!(check_round_trip(&printed), Ok(()), "after reading");
    assert_eq!(reprint(simplified.as_bytes()).err(), None, "after simplifying");
    assert!(
        reprint(&packed.expect("a parsed module can be packed")).expect("after packing") == printed,
        "after packing"
    );

    // The parser does not validate all of the IR, so editing invalid IR may produce unparsable output.
    let assert_ok_if_ir_is_valid = |result: Result<(), String>, step: &dyn std::fmt::Debug| {
        if let Err(message) = result {
            assert!(!is_accepted_by_llvm(&extract_embedded_ir(&printed)), "after {step:?}: {message}");
        }
    };
    for step in Step::ALL {
        let run = |module: &mut Module<'_>, source: &Source<'_>| run_step(step, module, source, is_valid);
        match (step, with_module(input, run).expect("the same input parsed earlier")) {
            (Step::Optimise { .. }, Some(result)) => assert_eq!(check_round_trip(&result), Ok(()), "after {step:?}"),
            (_, Some(result)) => assert_ok_if_ir_is_valid(check_round_trip(&result), &step),
            (_, None) => {}
        }
    }
    if let Some(Ok(extracted)) = names.last().map(|name| extract_function(input, name)) {
        assert_ok_if_ir_is_valid(check_round_trip(&extracted), &"extract");
    }
    true
}

/// Returns the printed module, or `None` if `step` rejects it.
fn run_step(step: Step, module: &mut Module<'_>, source: &Source<'_>, is_valid: bool) -> Option<String> {
    let result = step.run(module, source, is_valid);
    if is_valid && matches!(step, Step::Optimise { .. }) {
        let mut errors: Vec<_> = result.clone().err().into_iter().chain(module.verify()).collect();
        errors.retain(|error| !TOLERATED_ERRORS.iter().any(|pattern| error.message().contains(pattern)));
        assert_eq!(render_errors(source, &errors), "", "after {step:?}");
    }
    result.map_err(|error| source.render(&error)).ok().map(|()| module.print().into_string())
}

fn reprint(input: &[u8]) -> Result<String, String> {
    with_module(input, |module, _| module.print().into_string())
}

fn check_round_trip(printed: &str) -> Result<(), String> {
    crate::ir::compare_lines(printed, &reprint(printed.as_bytes())?)
}
