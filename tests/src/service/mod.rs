//! Runs daemons on private sockets, for the service suite, the soak test and the benchmark.

mod scripted_llc;
pub mod soak;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use mir_ipc::{Address, Client, Status};
use rustix::process::{Pid, Signal};
use tempfile::TempDir;

use crate::{create_temp_directory, get_llvm_bin_directory, get_mirctl_path};
pub use scripted_llc::create_scripted_llc;

/// The timeout of [`wait_until`]. Only a failing test reaches it.
const WAIT_TIMEOUT: Duration = Duration::from_secs(60);

/// Polls until `condition` is true. `description` names the condition in the timeout error.
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) -> Result<()> {
    let start = Instant::now();
    while !condition() {
        ensure!(start.elapsed() < WAIT_TIMEOUT, "timed out after {WAIT_TIMEOUT:?} waiting until {description}");
        thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}

/// A daemon with a private directory for its socket, cache and log. It is killed on drop.
#[derive(Debug)]
pub struct Daemon {
    serve_command: Command,
    process: Option<Child>,
    directory: TempDir,
}

impl Daemon {
    /// Starts `mirctl serve` with `options`.
    pub fn start(options: &[&str]) -> Result<Self> {
        let mut daemon = Self::new(get_mirctl_path(), options);
        daemon.restart().map(|()| daemon)
    }

    /// Configures a daemon without starting it.
    pub fn new(mirctl: &Path, options: &[&str]) -> Self {
        let mut daemon =
            Self { serve_command: Command::new(mirctl), process: None, directory: create_temp_directory() };
        let (address, cache) = (daemon.address().to_string(), daemon.path("cache"));
        daemon.serve_command.args(["serve", "--listen", &address]).args(options).stdin(Stdio::null());
        daemon.env("MIRCTL_CACHE_DIR", cache).env("MIRCTL_LLC", get_llvm_bin_directory().join("llc"));
        daemon
    }

    /// Sets the environment variable `name` for the next start.
    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.serve_command.env(name, value);
        self
    }

    /// Kills the daemon if it is running, starts it, and waits until it accepts connections.
    pub fn restart(&mut self) -> Result<()> {
        self.kill();
        let log = File::options().create(true).append(true).open(self.path("log"))?;
        self.process = Some(self.serve_command.stderr(log).spawn()?);
        wait_until("the daemon accepts connections", || self.connect().is_ok() || !self.is_running())?;
        ensure!(self.is_running(), "the daemon did not start:\n{}", fs::read_to_string(self.path("log"))?);
        Ok(())
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    pub fn send_signal(&self, signal: Signal) -> Result<()> {
        Ok(rustix::process::kill_process(
            Pid::from_child(self.process.as_ref().context("the daemon is not running")?),
            signal,
        )?)
    }

    pub fn is_running(&mut self) -> bool {
        self.process.as_mut().is_some_and(|process| matches!(process.try_wait(), Ok(None)))
    }

    pub fn wait_for_exit(&mut self) -> Result<ExitStatus> {
        wait_until("the daemon exits", || !self.is_running())?;
        Ok(self.process.take().context("the daemon was never started")?.wait()?)
    }

    /// Resolves `name` relative to the daemon's directory.
    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn address(&self) -> Address {
        Address::Unix(self.path("socket"))
    }

    pub fn connect(&self) -> Result<Client> {
        Ok(Client::connect(&self.address())?)
    }

    pub fn get_status(&self) -> Result<Status> {
        Ok(self.connect()?.get_status()?)
    }

    /// Creates a `mirctl --server ...` command with the daemon's directory and `MIRCTL_LLC`.
    pub fn create_client_command(&self) -> Command {
        let mut command = Command::new(self.serve_command.get_program());
        command.args(["--server", &self.address().to_string()]).current_dir(&self.directory);
        let llc = self.serve_command.get_envs().filter(|&(name, _)| name == "MIRCTL_LLC");
        command.envs(llc.filter_map(|(name, value)| Some((name, value?))));
        command
    }

    pub fn list_cache_files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("cache")).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).filter(|path| path.extension() == Some("reply".as_ref())).collect()
    }

    /// Returns 0 if the daemon is not running.
    pub fn pid(&self) -> u32 {
        self.process.as_ref().map_or(0, Child::id)
    }

    /// Returns the process IDs of the daemon's llc children.
    pub fn list_child_pids(&self) -> Vec<Pid> {
        let parent_pid_line = format!("\nPPid:\t{}\n", self.process.as_ref().map_or(u32::MAX, Child::id));
        let read_child_pid = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            fs::read_to_string(entry.path().join("status")).ok()?.contains(&parent_pid_line).then_some(pid)
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read_child_pid).collect()
    }

    pub fn count_open_files(&self) -> Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.pid()))?.count())
    }

    /// Returns the daemon's anonymous resident memory.
    pub fn read_memory_kib(&self) -> Result<u64> {
        read_memory_kib(self.pid(), "RssAnon")
    }
}

/// Reads a memory `field` of `/proc/<pid>/status`, such as `VmHWM`.
pub(crate) fn read_memory_kib(pid: u32, field: &str) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.split_whitespace().next());
    Ok(value.context("the process has exited")?.parse()?)
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A small IR module that differs for each `number`.
pub fn generate_numbered_ir(number: usize) -> String {
    format!(
        "source_filename = \"f.c\"\ntarget triple = \"x86_64-unknown-linux-gnu\"\n\
         define i64 @f(i64 %x) {{\n  %y = mul i64 %x, {number}\n  ret i64 %y\n}}\n"
    )
}
