//! Writes the seeds of one fuzz target to a directory.

mod seeds;

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, bail};

/// Larger seeds reduce the fuzzer's throughput for little extra coverage.
const MAX_SEED_BYTES: usize = 12_000;

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [target, output_directory, extra_inputs @ ..] = &arguments[..] else {
        bail!("usage: seeds TARGET OUT [MIR_FILE_OR_DIRECTORY...]")
    };
    let mut texts = seeds::collect_mir_texts();
    for path in mir_tests::find_files(extra_inputs, &["mir"])? {
        let text = fs::read(path)?;
        let names = mir_fuzz::with_module(&text, |module, _| mir_fuzz::list_function_names(module)).unwrap_or_default();
        texts.extend(names.iter().flat_map(|name| mir_fuzz::extract_function(&text, name)));
    }
    let seeds = seeds::build_seeds(target, &texts).with_context(|| format!("there is no target named `{target}`"))?;
    fs::create_dir_all(output_directory)?;
    for (number, seed) in seeds.iter().filter(|seed| seed.len() <= MAX_SEED_BYTES).enumerate() {
        fs::write(Path::new(output_directory).join(number.to_string()), seed)?;
    }
    Ok(())
}
