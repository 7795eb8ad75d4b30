//! Writes `x86_64.bin` and `aarch64.bin` into a directory.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use mir_targets::Arch;
use mir_targets_extract::{Dumper, generate_description};

fn main() -> Result<()> {
    let [directory] = &env::args_os().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: [LLVM_CONFIG=PROGRAM] mir-targets-extract OUTPUT_DIRECTORY");
    };
    let dumper = Dumper::build(&env::var_os("LLVM_CONFIG").unwrap_or_else(|| "llvm-config-22".into()))?;
    let directory = PathBuf::from(directory);
    fs::create_dir_all(&directory).with_context(|| format!("cannot create {}", directory.display()))?;
    for arch in Arch::ALL {
        let path = directory.join(format!("{arch}.bin"));
        // Published by a rename, so that a concurrent reader never sees a partial file.
        let partial_path = path.with_extension("partial");
        fs::write(&partial_path, generate_description(&dumper, arch)?)
            .and_then(|()| fs::rename(&partial_path, &path))
            .with_context(|| format!("cannot write {}", path.display()))?;
        println!("wrote {}", path.display());
    }
    Ok(())
}
