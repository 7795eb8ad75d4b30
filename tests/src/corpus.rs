//! Builds MIR from real projects. Their sources come from the crates that bundle them, at fixed versions.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
use rayon::prelude::*;

use crate::samples::Build;
use crate::{RunCommand, create_cargo_command, create_temp_directory, find_files};

/// A project in the corpus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Project {
    Lua,
    Zlib,
    Bzip2,
    /// One file of about 100 MB, which takes minutes for each configuration.
    Sqlite,
    /// C++, with classes and the standard library's templates.
    Leveldb,
    /// Rust, in one file. rustc needs the standard library of each requested architecture.
    RegexSyntax,
}

impl Project {
    /// The projects that have a driver program in `workloads`.
    pub(crate) const WITH_WORKLOADS: [Self; 4] = [Self::Lua, Self::Zlib, Self::Bzip2, Self::Sqlite];

    /// The prefix of the project's file names in the corpus, and the name of the project's workload.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lua => "lua",
            Self::Zlib => "zlib",
            Self::Bzip2 => "bzip2",
            Self::Sqlite => "sqlite",
            Self::Leveldb => "leveldb",
            Self::RegexSyntax => "regex_syntax",
        }
    }

    /// The crate, its version, and a pattern for the library's sources within it.
    fn get_source_package(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Lua => ("lua-src", "551.1.1", r"^lua-5\.4\.\d+/\w+\.c$"),
            Self::Zlib => ("libz-sys", "1.1.33", r"^src/zlib/\w+\.c$"),
            Self::Bzip2 => ("bzip2-sys", "0.1.13", r"^bzip2-[\d.]+/(blocksort|bzlib|(de)?compress|huffman)\.c$"),
            Self::Sqlite => ("libsqlite3-sys", "0.41.0", r"^sqlite3/sqlite3\.c$"),
            Self::Leveldb => ("leveldb-sys", "2.0.9", r"^deps/leveldb-[\d.]+/(db|table)/\w+\.cc$"),
            Self::RegexSyntax => ("regex-syntax", "0.8.12", r"^src/lib\.rs$"),
        }
    }

    /// Paths are relative to the source file's directory. `level` is an optimisation flag such as `-O2`.
    fn build_compiler_flags(self, level: &str, debug_info: bool) -> Vec<String> {
        let flags = match self {
            Self::RegexSyntax => format!("-Copt-level={} --edition=2021 --cfg=feature=\"std\" -Awarnings", &level[2..]),
            Self::Leveldb => format!("{level} -I.. -I../include -DLEVELDB_PLATFORM_POSIX -DLEVELDB_IS_BIG_ENDIAN=0"),
            Self::Lua | Self::Zlib | Self::Bzip2 | Self::Sqlite => format!("{level} -D_DEFAULT_SOURCE -DHAVE_UNISTD_H"),
        };
        flags.split(' ').chain(debug_info.then_some("-g")).map(String::from).collect()
    }

    /// Downloads the project with cargo and returns its source files.
    pub(crate) fn fetch_sources(self) -> Result<Vec<PathBuf>> {
        let (package, version, pattern) = self.get_source_package();
        let directory = create_temp_directory();
        let manifest = format!(
            "package = {{ name = 'fetch', edition = '2024' }}\nlib.path = 'none.rs'\n\
             dependencies.{package} = '={version}'\n[workspace]\n"
        );
        fs::write(directory.path().join("Cargo.toml"), manifest)?;
        let metadata =
            create_cargo_command().args(["metadata", "--format-version=1"]).current_dir(&directory).read_stdout()?;
        let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
        let root = (metadata["packages"].as_array().into_iter().flatten())
            .find(|entry| entry["name"] == package)
            .and_then(|entry| Path::new(entry["manifest_path"].as_str()?).parent())
            .with_context(|| format!("cargo did not fetch {package}"))?;

        let pattern = regex::Regex::new(pattern)?;
        let mut files = find_files(&[root], &["c", "cc", "rs"])?;
        files.retain(|file| {
            file.strip_prefix(root).is_ok_and(|relative_path| pattern.is_match(&relative_path.to_string_lossy()))
        });
        files.retain(|file| !["_test.cc", "_bench.cc"].iter().any(|suffix| file.to_string_lossy().ends_with(suffix)));
        Ok(files)
    }
}

/// Writes `<output_directory>/<config>/<project>-<file>.mir`, where a configuration has the form `aarch64-Os`. Existing
/// files are kept, so an interrupted build can resume.
pub fn build_all(
    output_directory: &Path,
    projects: &[Project],
    configs: &[String],
    debug_info: bool,
) -> Result<Vec<PathBuf>> {
    let levels = (configs.iter())
        .map(|config| {
            config
                .find("-O")
                .map(|dash_offset| config.split_at(dash_offset))
                .context("expected ARCH-LEVEL, such as x86_64-O2")
        })
        .collect::<Result<Vec<_>>>()?;
    let mut builds = Vec::new();
    for project in projects {
        for source in project.fetch_sources()? {
            let name = format!("{}-{}", project.name(), source.file_name().unwrap_or_default().display());
            builds.extend(levels.iter().map(|(arch, level)| Build {
                source: source.clone(),
                triple: format!("{arch}-unknown-linux-gnu"),
                compiler_flags: project.build_compiler_flags(level, debug_info),
                llc_flags: Vec::new(),
                mir: output_directory.join(format!("{arch}{level}")).join(&name).with_extension("mir"),
            }));
        }
    }
    builds.par_iter().map(|build| if build.mir.exists() { Ok(build.mir.clone()) } else { build.run() }).collect()
}
