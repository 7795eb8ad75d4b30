//! Lua's bitcode, with the reference objects that llc compiles from it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::corpus::Project;
use crate::{RunCommand, create_llvm_command, create_temp_directory, get_tests_directory};

#[derive(Debug)]
pub struct Lua {
    /// The library and a `main` that runs a script. Each file has a sibling `.o` file compiled by llc.
    pub bitcode: Vec<PathBuf>,
}

impl Lua {
    /// The llc flags of the example's Bazel rule.
    pub const FLAGS: [&str; 3] = ["-O2", "-relocation-model=pic", "-filetype=obj"];

    pub fn prepare(directory: &Path) -> Result<Self> {
        let mut sources = Project::Lua.fetch_sources()?;
        let headers = sources[0].parent().context("the Lua source has no parent directory")?.to_owned();
        sources.push(get_tests_directory().join("workloads/lua.c"));
        fs::create_dir_all(directory)?;
        let compile = |source: &PathBuf| {
            let bitcode = directory.join(source.file_name().unwrap_or_default()).with_extension("bc");
            let mut clang = create_llvm_command("clang");
            clang.args(["-w", "-O2", "-g", "-fPIC", "-emit-llvm", "-c", "-I"]).arg(&headers);
            clang.arg(source).arg("-o").arg(&bitcode).read_stdout()?;
            create_llvm_command("llc")
                .args(Self::FLAGS)
                .arg(&bitcode)
                .arg("-o")
                .arg(bitcode.with_extension("o"))
                .read_stdout()?;
            Ok(bitcode)
        };
        Ok(Self { bitcode: sources.par_iter().map(compile).collect::<Result<_>>()? })
    }

    /// Compiles each file with one `create_llc_command` process, `job_count` in parallel, and checks the objects
    /// against the reference. `started_count` is incremented as each compile starts.
    pub fn build(
        &self,
        job_count: usize,
        started_count: &AtomicUsize,
        create_llc_command: impl Fn() -> Command + Sync,
    ) -> Result<Duration> {
        let (output_directory, start) = (create_temp_directory(), Instant::now());
        let get_object_path =
            |bitcode: &Path| output_directory.path().join(bitcode.file_name().unwrap_or_default()).with_extension("o");
        let run_jobs = || {
            while let Some(bitcode) = self.bitcode.get(started_count.fetch_add(1, Ordering::SeqCst)) {
                let output = create_llc_command()
                    .args(Self::FLAGS)
                    .arg(bitcode)
                    .arg("-o")
                    .arg(get_object_path(bitcode))
                    .output()?;
                ensure!(output.status.success(), "{bitcode:?}: {}", String::from_utf8_lossy(&output.stderr));
            }
            Ok(())
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..job_count).map(|_| scope.spawn(run_jobs)).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("a job panicked"))
        })?;
        let time = start.elapsed();
        self.check_objects(get_object_path).map(|()| time)
    }

    /// Compares each object with the reference. `get_object_path` maps a bitcode path to its object path.
    pub fn check_objects(&self, get_object_path: impl Fn(&Path) -> PathBuf) -> Result<()> {
        self.bitcode.iter().try_for_each(|bitcode| {
            let is_identical = fs::read(get_object_path(bitcode))? == fs::read(bitcode.with_extension("o"))?;
            ensure!(is_identical, "the object of {bitcode:?} differs from llc's");
            Ok(())
        })
    }
}
