//! Developer tool: builds inputs, and tests and benchmarks mirctl at a larger scale than `cargo test`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use mir_tests::corpus::{self, Project};
use mir_tests::differential::{self, Pass, Report};
use mir_tests::generator::{self, Arch};
use mir_tests::{Llvm, bench, build_mirctl, execution, find_files, fuzz, resume, samples, service, stages, versions};
use rayon::prelude::*;

/// Builds test inputs, and tests and benchmarks mirctl on them. Uses the binary in MIRCTL, or builds one with cargo.
#[derive(Debug, Parser)]
enum Task {
    /// Compile real projects to MIR, stopped before branch folding
    Corpus {
        out: PathBuf,
        #[arg(default_values = ["lua", "zlib", "bzip2"])]
        projects: Vec<Project>,
        /// Architectures and optimisation levels
        #[arg(long, value_delimiter = ',', default_value = "x86_64-O2,x86_64-Os,aarch64-O2,aarch64-Os")]
        configs: Vec<String>,
        /// Compile without -g
        #[arg(long)]
        no_debug_info: bool,
    },
    /// Compile the sample programs for every system and pipeline stage
    Samples { out: PathBuf },
    /// Print random functions, one for each seed
    Generate {
        arch: Arch,
        #[arg(long, default_value_t = 0)]
        first_seed: u64,
        #[arg(long, default_value_t = 1)]
        count: u64,
    },
    /// Compare a pass with llc's, function by function
    Agree {
        pass: Pass,
        /// MIR files or directories
        #[arg(required = true)]
        inputs: Vec<PathBuf>,
        /// Fail below this percentage of agreement
        #[arg(long, default_value_t = 100.0)]
        at_least: f64,
    },
    /// Run every command on each file, and check that llc reads the outputs
    CheckCommands {
        /// MIR files or directories
        #[arg(required = true)]
        inputs: Vec<PathBuf>,
        /// An llc of the files' LLVM version [default: only mirctl reads the outputs]
        #[arg(long, value_name = "PATH")]
        llc: Option<PathBuf>,
    },
    /// Check that folding gives the same code before and after debug information is stripped
    StripOrder {
        /// MIR files or directories
        #[arg(required = true)]
        inputs: Vec<PathBuf>,
        /// Additional flags for mirctl
        #[arg(last = true)]
        flags: Vec<String>,
    },
    /// Check a pass on random functions for both architectures, and compare it with llc's
    Fuzz {
        pass: Pass,
        #[arg(long, default_value_t = 0)]
        first_seed: u64,
        /// Number of seeds. Each generates one function per architecture
        #[arg(long, default_value_t = 50_000)]
        count: u64,
        /// Additional flags for mirctl
        #[arg(last = true)]
        flags: Vec<String>,
    },
    /// Run random C programs with mirctl replacing LLVM's branch-folder pass
    RunCsmith {
        /// The directory of the llc and clang to use [default: LLVM 22]
        #[arg(long, value_name = "DIR")]
        llvm_bin: Option<PathBuf>,
        #[arg(long, default_value_t = 1)]
        first_seed: u32,
        #[arg(long, default_value_t = 50)]
        count: u32,
        /// mirctl's command and flags
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<String>,
    },
    /// Fold random C programs after each pass of llc, and run them
    RunStages {
        #[arg(long, default_value_t = 0)]
        first_seed: u64,
        #[arg(long, default_value_t = 64)]
        count: u64,
    },
    /// Run the corpus's projects with mirctl replacing LLVM's branch-folder pass
    RunCorpus {
        /// The directory of the llc and clang to use [default: LLVM 22]
        #[arg(long, value_name = "DIR")]
        llvm_bin: Option<PathBuf>,
        corpus: PathBuf,
        /// mirctl's command and flags
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<String>,
    },
    /// Resume a program's compile at every pass of llc's pipeline, and compare each result with the direct compile
    SweepResume {
        /// Only the configurations whose description contains this text
        #[arg(default_value = "")]
        filter: String,
    },
    /// Load a daemon with many clients while killing it and its llc processes and corrupting its cache files
    Soak {
        #[arg(long, default_value_t = 500)]
        clients: usize,
        #[arg(long, default_value_t = 100_000)]
        jobs: usize,
    },
    /// Time a release build's daemon against llc, on compiles and on many small jobs, and print a Markdown table
    BenchService {
        /// A corpus, or any MIR files with sibling .bc files
        #[arg(required = true)]
        inputs: Vec<PathBuf>,
        /// Disable the LLVM bridge, so that each compile spawns llc
        #[arg(long)]
        without_bridge: bool,
    },
    /// Compile with and without the LLVM plugin, and print a Markdown table of code size and compile time
    BenchPlugin {
        /// A corpus, or any MIR files with sibling .bc files
        #[arg(required = true)]
        inputs: Vec<PathBuf>,
    },
    /// Time Lua's build by llc, by a farm, and from the farm's Redis
    BenchFarm,
    /// Time Bazel actions with the persistent worker, and with one process per action
    BenchBazel,
    /// Time each command of a release build through each interface, against llc and cp, and print a Markdown table
    Bench(bench::Options),
}

fn main() -> ExitCode {
    run_task(Task::parse())
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run_task(task: Task) -> Result<()> {
    match task {
        Task::Corpus { out, projects, configs, no_debug_info } => {
            println!("{} files", corpus::build_all(&out, &projects, &configs, !no_debug_info)?.len())
        }
        Task::Samples { out } => println!("{} files", samples::build_all(&out)?.len()),
        Task::Generate { arch, first_seed, count } => {
            print!("{}", generator::generate_module(arch, first_seed..first_seed + count))
        }
        Task::Agree { pass, inputs, at_least } => {
            let report = differential::compare_files(pass, &find_files(&inputs, &["mir"])?)?;
            println!("{report}");
            ensure!(
                report.failures.is_empty() && report.compute_match_percent() >= at_least,
                "mirctl failed or matches llc on less than {at_least}% of functions"
            );
        }
        Task::CheckCommands { inputs, llc } => {
            let files = find_files(&inputs, &["mir"])?;
            let check =
                |file: &PathBuf| versions::check_commands(file, llc.as_deref()).with_context(|| format!("{file:?}"));
            let failures: Vec<_> = files.par_iter().map(check).filter_map(Result::err).collect();
            failures.iter().for_each(|failure| println!("{failure:#}"));
            println!("{} of {} files pass", files.len() - failures.len(), files.len());
            ensure!(failures.is_empty(), "{} files fail", failures.len());
        }
        Task::StripOrder { inputs, flags } => {
            let mut report = Report::default();
            for file in find_files(&inputs, &["mir"])? {
                let (name, text) = (file.to_string_lossy(), std::fs::read_to_string(&file)?);
                report = report.merge(differential::compare_strip_orders(&name, &text, &as_strs(&flags))?);
            }
            println!("{report}");
            ensure!(report.differences.is_empty(), "debug information changes the code");
        }
        Task::Fuzz { pass, first_seed, count, flags } => {
            let report = fuzz::fuzz_pass(pass, &as_strs(&flags), first_seed..first_seed + count);
            println!("{report}");
            ensure!(report.failures.is_empty(), "{pass:?} failed on some generated functions");
        }
        Task::RunCsmith { llvm_bin, first_seed, count, command } => {
            check_execution_report(&execution::run_csmith(
                &open_llvm(llvm_bin)?,
                first_seed..first_seed + count,
                &as_strs(&command),
            ))?;
        }
        Task::RunStages { first_seed, count } => {
            let report = stages::run_at_every_stage(first_seed..first_seed + count)?;
            println!("{report}");
            ensure!(report.failures.is_empty(), "a program failed or printed unexpected output");
        }
        Task::RunCorpus { llvm_bin, corpus, command } => {
            check_execution_report(&execution::run_corpus(
                &open_llvm(llvm_bin)?,
                &find_files(&[corpus], &["mir"])?,
                &as_strs(&command),
            )?)?;
        }
        Task::SweepResume { filter } => {
            let mut configurations = resume::list_configurations();
            configurations.retain(|configuration| configuration.to_string().contains(&filter));
            ensure!(!configurations.is_empty(), "no configuration contains `{filter}`");
            let mut failure_count = 0;
            for configuration in configurations {
                let report = resume::sweep_stages(&configuration, resume::Stages::All)?;
                println!("{configuration}: {report}");
                failure_count += report.failures.len();
            }
            ensure!(failure_count == 0, "{failure_count} resumed compiles differ from the direct one");
        }
        Task::Soak { clients, jobs } => println!("{}", service::soak::run_soak_test(clients, jobs)?),
        Task::BenchService { inputs, without_bridge } => {
            print!("{}", bench::service::measure_service(&find_files(&inputs, &["mir"])?, !without_bridge)?)
        }
        Task::BenchPlugin { inputs } => print!("{}", bench::plugin::measure_plugin(&find_files(&inputs, &["mir"])?)?),
        Task::BenchFarm => print!("{}", bench::farm::time_shared_cache()?),
        Task::BenchBazel => print!("{}", bench::farm::time_bazel()?),
        Task::Bench(options) => print!("{}", bench::run_benchmarks(&build_mirctl("release")?, &options)?),
    }
    Ok(())
}

fn open_llvm(bin_directory: Option<PathBuf>) -> Result<Llvm> {
    bin_directory.map_or_else(|| Ok(Llvm::get_default().clone()), Llvm::open)
}

fn as_strs(words: &[String]) -> Vec<&str> {
    words.iter().map(String::as_str).collect()
}

fn check_execution_report(report: &execution::Report) -> Result<()> {
    println!("{report}");
    ensure!(report.failures.is_empty() && report.passed > 0, "a program failed or printed unexpected output");
    Ok(())
}

#[test]
fn documented_command_lines_parse() {
    mir_tests::docs::assert_accepted("mirdev", <Task as clap::CommandFactory>::command());
}
