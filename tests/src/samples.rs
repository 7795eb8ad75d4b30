//! Compiles the sample programs to MIR in every configuration that `programs/builds.txt` lists.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use regex::Regex;

use crate::{Llvm, RunCommand, create_llvm_command, get_tests_directory};

/// A source file and the options that compile it to MIR.
#[derive(Debug)]
pub(crate) struct Build<'a> {
    pub(crate) source: PathBuf,
    pub(crate) triple: String,
    pub(crate) compiler_flags: Vec<String>,
    pub(crate) llc_flags: Vec<&'a str>,
    /// The output path. The bitcode is kept as a sibling `.bc` file.
    pub(crate) mir: PathBuf,
}

impl Build<'_> {
    pub(crate) fn run(&self) -> Result<PathBuf> {
        self.run_with(Llvm::get_default())
    }

    pub(crate) fn run_with(&self, llvm: &Llvm) -> Result<PathBuf> {
        let bitcode = self.mir.with_extension("bc");
        fs::create_dir_all(self.mir.parent().context("the output has no parent directory")?)?;
        // Run in the source's directory, so that flags can use relative paths.
        self.create_compiler_command(llvm)
            .current_dir(self.source.parent().context("the source has no parent directory")?)
            .arg(format!("--target={}", self.triple))
            .args(&self.compiler_flags)
            .args(self.source.file_name())
            .arg("-o")
            .arg(std::path::absolute(&bitcode)?)
            .read_stdout()?;
        if self.is_rust() {
            assemble_rustc_ir(&bitcode)?;
        }

        let mut llc = llvm.create_command("llc");
        for (option, default) in [("-relocation", "-relocation-model=pic"), ("-stop", "-stop-before=branch-folder")] {
            if !self.llc_flags.iter().any(|flag| flag.starts_with(option)) {
                llc.arg(default);
            }
        }
        llc.args(&self.llc_flags).arg(bitcode).arg("-o").arg(&self.mir).read_stdout()?;
        Ok(self.mir.clone())
    }

    fn is_rust(&self) -> bool {
        self.source.extension().is_some_and(|extension| extension == "rs")
    }

    fn create_compiler_command(&self, llvm: &Llvm) -> Command {
        if self.is_rust() {
            let mut rustc = Command::new("rustc");
            rustc.args(["--crate-type=lib", "--emit=llvm-ir"]);
            return rustc;
        }
        let mut clang = llvm.create_command("clang");
        clang.args(["-w", "-emit-llvm", "-c"]).args((!self.triple.contains("windows")).then_some("-fPIC"));
        clang
    }
}

/// Replaces the IR text at `path` with LLVM 22's bitcode. rustc has LLVM 23, whose bitcode llc cannot read and whose text
/// has the new memory location `target_mem`.
fn assemble_rustc_ir(path: &Path) -> Result<()> {
    let text = fs::read_to_string(path)?;
    let text = Regex::new(r", target_mem: \w+")?.replace_all(&text, "");
    create_llvm_command("llvm-as").arg("-o").arg(path).pipe_text(&text).map(drop)
}

/// Writes `<output_directory>/<system>-<name>/<program>.mir` for each row, and returns the paths.
pub fn build_all(output_directory: &Path) -> Result<Vec<PathBuf>> {
    build_selected(output_directory, Llvm::get_default(), |_| true)
}

/// Like [`build_all`], with `llvm` and only the samples whose `<system>-<name>/<program>` passes `is_selected`.
pub fn build_selected(
    output_directory: &Path,
    llvm: &Llvm,
    is_selected: impl Fn(&str) -> bool,
) -> Result<Vec<PathBuf>> {
    let programs = get_tests_directory().join("programs");
    let table = fs::read_to_string(programs.join("builds.txt"))?;
    let mut builds = Vec::new();
    for row in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let columns: Vec<Vec<&str>> = row.split('|').map(|column| column.split_whitespace().collect()).collect();
        let [name, systems, sources, compiler_flags, llc_flags] = &columns[..] else {
            bail!("builds.txt: expected five columns in `{row}`");
        };
        for system in systems {
            let directory = format!("{system}-{}", name.concat());
            for source in sources.iter().filter(|source| is_selected(&format!("{directory}/{source}"))) {
                builds.push(Build {
                    source: programs.join(source),
                    triple: get_triple(system)?,
                    compiler_flags: compiler_flags.iter().map(|&flag| flag.into()).collect(),
                    llc_flags: llc_flags.clone(),
                    mir: output_directory.join(&directory).join(source).with_extension("mir"),
                });
            }
        }
    }
    builds.par_iter().map(|build| build.run_with(llvm)).collect()
}

fn get_triple(system: &str) -> Result<String> {
    Ok(match system.split_once('-') {
        Some((arch, "linux")) => format!("{arch}-unknown-linux-gnu"),
        Some((arch, "darwin")) => format!("{arch}-apple-macosx14"),
        Some((arch, "windows")) => format!("{arch}-pc-windows-msvc"),
        _ => bail!("builds.txt: unknown system `{system}`"),
    })
}
