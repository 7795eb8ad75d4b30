//! The input files of one table section, converted to each form that a command needs.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use tempfile::TempDir;

use super::measure::{Invocation, create_tmpfs_directory, to_invocation};
use crate::{RunCommand, find_files};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum InputForm {
    Original,
    Stripped,
    /// Stripped, then debugified.
    Debugified,
}

#[derive(Debug)]
pub(super) struct Input {
    path: PathBuf,
    /// Index of the parent directory. Each directory is a separate batch, because file names may repeat across
    /// directories.
    batch: usize,
    /// Name of the last function in the file.
    pub(super) function: String,
}

#[derive(Debug)]
pub(super) struct Inputs {
    mirctl: PathBuf,
    name: String,
    total_file_count: usize,
    pub(super) files: Vec<Input>,
    directory: TempDir,
}

impl Inputs {
    /// Collects the MIR files under `path` that contain at least one function.
    pub(super) fn new(mirctl: &Path, path: &Path) -> Result<Self> {
        let paths = find_files(&[path.canonicalize().with_context(|| format!("cannot read {path:?}"))?], &["mir"])?;
        let (mut files, mut batches) = (Vec::new(), BTreeMap::new());
        for path in &paths {
            let batch_count = batches.len();
            let batch = *batches.entry(path.parent()).or_insert(batch_count);
            files.extend(find_last_function(path)?.map(|function| Input { path: path.clone(), batch, function }));
        }
        ensure!(!files.is_empty(), "{path:?} contains no machine function");
        let name = path.file_name().unwrap_or(path.as_os_str()).display().to_string();
        Ok(Self {
            mirctl: mirctl.into(),
            name,
            total_file_count: paths.len(),
            files,
            directory: create_tmpfs_directory()?,
        })
    }

    pub(super) fn describe(&self) -> Result<String> {
        let bytes = self.files.iter().map(|file| Ok(file.path.metadata()?.len())).sum::<Result<u64>>()?;
        let size = bytesize::ByteSize(bytes).display().si();
        Ok(format!("{}: {} of {} files, {size}", self.name, self.files.len(), self.total_file_count))
    }

    /// Removes the files at `indices`, which must be ascending. Returns the remaining file count.
    pub(super) fn remove_files(&mut self, indices: &[usize]) -> usize {
        indices.iter().rev().for_each(|&index| drop(self.files.remove(index)));
        self.files.len()
    }

    /// Returns the output directory of each batch.
    pub(super) fn list_output_directories(&self) -> Vec<PathBuf> {
        self.files.chunk_by(|a, b| a.batch == b.batch).map(|batch| self.get_output_directory(&batch[0])).collect()
    }

    pub(super) fn get_output_directory(&self, file: &Input) -> PathBuf {
        self.directory.path().join(format!("out-{}", file.batch))
    }

    /// Returns the path of each file in `form`, converting the file on first use.
    pub(super) fn prepare_paths(&self, form: InputForm, packed: bool) -> Result<Vec<PathBuf>> {
        let convert = |file: &Input| {
            let command: &[&str] = match form {
                InputForm::Original if !packed => return Ok(file.path.clone()),
                InputForm::Original => &["pack"],
                InputForm::Stripped => &["strip-debug"],
                InputForm::Debugified => &["run", "-p", "strip-debug,debugify"],
            };
            let directory = self.directory.path().join(format!("{form:?}-{}", file.batch));
            let path = directory.join(get_file_name(&file.path)).with_extension(if packed { "mirb" } else { "mir" });
            if !path.exists() {
                fs::create_dir_all(directory)?;
                let mut mirctl = Command::new(&self.mirctl);
                mirctl.env_remove("MIRCTL_SERVER").args(command).arg(&file.path).arg("-o").arg(&path).read_stdout()?;
            }
            Ok(path)
        };
        self.files.par_iter().map(convert).collect()
    }

    /// Builds one invocation of `command` per text file, with llc's argument syntax: `FILE -o OUTPUT`.
    pub(super) fn build_llc_invocations(&self, command: &Invocation, form: InputForm) -> Result<Vec<Invocation>> {
        let build_invocation = |(file, path): (&Input, PathBuf)| {
            [
                command.clone(),
                to_invocation([&*path, "-o".as_ref(), &self.get_output_directory(file).join(get_file_name(&path))]),
            ]
            .concat()
        };
        Ok(self.files.iter().zip(self.prepare_paths(form, false)?).map(build_invocation).collect())
    }
}

pub(super) fn get_file_name(path: &Path) -> &Path {
    path.file_name().unwrap_or_default().as_ref()
}

fn find_last_function(path: &Path) -> Result<Option<String>> {
    let mut last_function_name = None;
    for line in BufReader::new(File::open(path)?).split(b'\n') {
        if let Some(name) = line?.strip_prefix(b"name:") {
            last_function_name = Some(String::from_utf8_lossy(name).trim().trim_matches(['\'', '"']).to_owned());
        }
    }
    Ok(last_function_name)
}
