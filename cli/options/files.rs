//! Options that select the input files and the output destinations.

use std::collections::HashMap;
use std::fs;
use std::io::{self, IsTerminal};
use std::num::NonZero;
use std::path::{Path, PathBuf};

use clap::Args;
use mir_ipc::{Pipeline, Target, Task};
use mir_targets::{DescriptionFile, LlvmVersion};

use crate::batch::{FilePair, run_batch};
use crate::error::{CommandError, CommandResult};
use crate::files::{PACKED_EXTENSION, is_standard_stream};
use crate::runner::Runner;

// The input files and their target.
#[derive(Debug, Args)]
pub(crate) struct InputOptions {
    /// Files to read, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    target: TargetOptions,

    /// Threads to use [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,

    /// Print pass statistics to standard error
    #[arg(long)]
    stats: bool,
}

impl InputOptions {
    /// Runs `task` on each file. All output goes to standard output.
    pub(crate) fn run_task(&self, runner: &Runner, task: &Task<'_>) -> CommandResult {
        self.run_on_pairs(runner, task, &pair_files(&self.files, |_| "-".into())?)
    }

    /// Runs `task` on the only file, and writes its output to `output`.
    pub(crate) fn run_to_output(&self, runner: &Runner, task: &Task<'_>, output: &Path) -> CommandResult {
        if self.files.len() > 1 {
            return Err(CommandError::usage("--output takes a single input"));
        }
        self.run_on_pairs(runner, task, &pair_files(&self.files, |_| output.into())?)
    }

    fn run_on_pairs(&self, runner: &Runner, task: &Task<'_>, pairs: &[FilePair]) -> CommandResult {
        let description = self.target.open_description()?;
        let target = self.target.to_target(description.as_ref());
        let max_threads = self.jobs.or_else(|| runner.choose_batch_threads(pairs.len()));
        Ok(run_batch(pairs, max_threads, |pair, reader| pair.run_task(runner, task, target, reader)).finish(self.stats))
    }
}

// The default triple and LLVM version, and the target description.
#[derive(Debug, Args)]
pub(crate) struct TargetOptions {
    /// The target triple for files that have none [default: the host]
    #[arg(long)]
    triple: Option<String>,

    /// The LLVM version of MIR that fits several, from 19 to 23 [default: that of the text, or 22]
    #[arg(long, value_name = "N")]
    llvm_version: Option<LlvmVersion>,

    /// Use this target description instead of the built-in one
    #[arg(long, value_name = "FILE")]
    target_description: Option<PathBuf>,
}

impl TargetOptions {
    pub(crate) fn open_description(&self) -> Result<Option<DescriptionFile>, CommandError> {
        let open_file = |path| {
            DescriptionFile::open(path).map_err(|error| CommandError::new(format!("{}: {error}", Path::display(path))))
        };
        self.target_description.as_deref().map(open_file).transpose()
    }

    pub(crate) fn to_target<'a>(&'a self, description: Option<&'a DescriptionFile>) -> Target<'a> {
        Target {
            triple: self.triple.as_deref(),
            description: description.map(DescriptionFile::bytes),
            llvm_version: self.llvm_version.map(LlvmVersion::major),
        }
    }
}

// The input files and their destinations.
#[derive(Debug, Args)]
pub(crate) struct FileOptions {
    /// Write to this file [default: standard output]
    #[arg(short, long, value_name = "FILE", group = "destination")]
    output: Option<PathBuf>,

    /// Write each output into this directory, under its input's name
    #[arg(long, value_name = "DIR", group = "destination")]
    out_dir: Option<PathBuf>,

    /// Replace each input with its output
    #[arg(long, group = "destination")]
    in_place: bool,

    #[command(flatten)]
    inputs: InputOptions,
}

impl FileOptions {
    /// Runs `task` on each file and writes its output.
    pub(crate) fn run_task(&self, runner: &Runner, task: &Task<'_>) -> CommandResult {
        self.inputs.run_on_pairs(runner, task, &self.list_file_pairs(None)?)
    }

    pub(crate) fn run_pipeline(&self, runner: &Runner, pipeline: Pipeline<'_>) -> CommandResult {
        self.run_task(runner, &Task::Transform(pipeline))
    }

    pub(crate) fn has_destination(&self) -> bool {
        self.output.is_some() || self.out_dir.is_some() || self.in_place
    }

    /// Like `run_pipeline`, but multiple inputs need no destination, since only the report is printed.
    pub(crate) fn run_with_report(&self, runner: &Runner, pipeline: Pipeline<'_>) -> CommandResult {
        let task = &Task::Transform(pipeline);
        if self.has_destination() { self.run_task(runner, task) } else { self.inputs.run_task(runner, task) }
    }

    pub(crate) fn write_packed(&self, runner: &Runner, pipeline: Pipeline<'_>) -> CommandResult {
        let pairs = self.list_file_pairs(Some(PACKED_EXTENSION))?;
        if pairs.iter().any(|pair| is_standard_stream(&pair.output)) && io::stdout().is_terminal() {
            return Err(CommandError::usage("cannot write a packed file to a terminal; specify a file with --output"));
        }
        self.inputs.run_on_pairs(runner, &Task::Transform(pipeline), &pairs)
    }

    /// `extension`, if set, replaces each input's extension under `--out-dir`.
    fn list_file_pairs(&self, extension: Option<&str>) -> Result<Vec<FilePair>, CommandError> {
        let files = &self.inputs.files;
        if let Some(directory) = &self.out_dir {
            pair_with_directory(directory, files, extension)
        } else if self.in_place {
            require_file_names(files, "--in-place")?;
            pair_files(files, Path::to_path_buf)
        } else if files.len() == 1 {
            pair_files(files, |_| self.output.clone().unwrap_or_else(|| "-".into()))
        } else {
            Err(CommandError::usage("several inputs need --out-dir DIR or --in-place"))
        }
    }
}

fn pair_files(files: &[PathBuf], get_output: impl Fn(&Path) -> PathBuf) -> Result<Vec<FilePair>, CommandError> {
    reject_repeated_stdin(files)?;
    Ok(files.iter().map(|file| FilePair { input: file.clone(), output: get_output(file) }).collect())
}

pub(crate) fn reject_repeated_stdin(files: &[impl AsRef<Path>]) -> Result<(), CommandError> {
    match files.iter().filter(|file| is_standard_stream(file.as_ref())).count() {
        0 | 1 => Ok(()),
        _ => Err(CommandError::usage("standard input can be read only once")),
    }
}

/// Pairs each of `files` with an output of the same name in `directory`, which it creates.
pub(crate) fn pair_with_directory(
    directory: &Path,
    files: &[PathBuf],
    extension: Option<&str>,
) -> Result<Vec<FilePair>, CommandError> {
    require_file_names(files, "--out-dir")?;
    let pairs = pair_files(files, |file| {
        let output = directory.join(file.file_name().unwrap_or_default());
        extension.map(|extension| output.with_extension(extension)).unwrap_or(output)
    })?;
    let mut input_by_output = HashMap::new();
    for FilePair { input, output } in &pairs {
        if let Some(first_input) = input_by_output.insert(output, input) {
            let (first_input, second_input, output) = (first_input.display(), input.display(), output.display());
            return Err(CommandError::usage(format!(
                "{first_input} and {second_input} would both be written to {output}"
            )));
        }
    }
    create_directory(directory).map(|()| pairs)
}

pub(crate) fn create_directory(directory: &Path) -> Result<(), CommandError> {
    fs::create_dir_all(directory)
        .map_err(|error| CommandError::new(format!("cannot create the directory {}: {error}", directory.display())))
}

fn require_file_names(files: &[PathBuf], option: &str) -> Result<(), CommandError> {
    match files.iter().find(|file| is_standard_stream(file) || file.file_name().is_none()) {
        Some(file) => {
            Err(CommandError::usage(format!("{option} needs file names, but the input `{}` has none", file.display())))
        }
        None => Ok(()),
    }
}
