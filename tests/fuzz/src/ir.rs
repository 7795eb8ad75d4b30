//! Fuzzes the LLVM IR parser, on a `.ll` file and on the module of a MIR file.

use std::env;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use mir_core::ir::IrModule;
use mir_core::{Output, Pass, PassOptions, Source};

pub fn fuzz_ir(input: &[u8]) -> bool {
    let Ok(printed) = transform(input, None) else { return false };
    for pass in [None, Some(Pass::StripDebug), Some(Pass::StripProfile)] {
        let Ok(result) = transform(input, pass) else { continue };
        if let Err(message) =
            transform(result.as_bytes(), None).and_then(|reprinted| compare_lines(&result, &reprinted))
        {
            assert!(!is_accepted_by_llvm(&printed), "after {pass:?}: {message}");
        }
    }
    crate::fuzz_mir(embed_in_mir(&printed).as_bytes());
    true
}

/// On failure, returns the rendered diagnostic.
fn transform(input: &[u8], pass: Option<Pass>) -> Result<String, String> {
    let source = Source::new("in", input)?;
    let render = |error| source.render(&error);
    let mut module = IrModule::parse(source.text()).map_err(render)?;
    pass.map(|pass| module.run(pass, &PassOptions::default())).transpose().map_err(render)?;
    let mut output = Output::default();
    module.write(&mut output);
    Ok(output.into_string())
}

/// A MIR file with a machine function for the first function that `ir` defines.
fn embed_in_mir(ir: &str) -> String {
    let mut text: String = ir.lines().flat_map(|line| ["  ", line, "\n"]).collect();
    let name = ir.lines().filter(|line| line.starts_with("define ")).find_map(|line| line.split(['@', '(']).nth(1));
    text.extend(name.map(|name| format!("...\n---\nname: {name}\nbody: |\n  bb.0:\n    $noreg = IMPLICIT_DEF\n...\n")));
    format!("--- |\n{text}")
}

/// The IR of a MIR file that mirctl or llc printed.
pub fn extract_embedded_ir(printed: &str) -> String {
    let lines = printed.lines().skip(1).take_while(|&line| line != "...");
    lines.flat_map(|line| [line.strip_prefix("  ").unwrap_or(line), "\n"]).collect()
}

/// Runs `llvm-as` on `ir`. This is slow, so it is called only to determine whether a failure is due to invalid input.
pub(crate) fn is_accepted_by_llvm(ir: &str) -> bool {
    let directory = env::var_os("LLVM_BIN").unwrap_or_else(|| "/usr/lib/llvm-22/bin".into());
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(ir.as_bytes()).and_then(|()| file.rewind()).unwrap();
    let mut command = Command::new(Path::new(&directory).join("llvm-as"));
    command.arg("--disable-output").env("LLVM_DISABLE_SYMBOLIZATION", "1").stdin(file);
    let output = command.output().expect("llvm-as is needed: set LLVM_BIN");
    output.status.success() && output.stderr.is_empty()
}

/// Compares `first` and `second` line by line, ignoring blank lines.
pub(crate) fn compare_lines(first: &str, second: &str) -> Result<(), String> {
    let [first, second] =
        [first, second].map(|text| text.lines().filter(|line| !line.trim().is_empty()).map(Some).chain([None]));
    match first.zip(second).find(|(first, second)| first != second) {
        Some((first, second)) => Err(format!("{first:?} was reprinted as {second:?}")),
        None => Ok(()),
    }
}
