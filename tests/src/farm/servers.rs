//! Starts daemons, Redis and the example farm. Each is stopped when it is dropped.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal};
use serde_json::Value;
use tempfile::TempDir;

use crate::service::wait_until;
use crate::{RunCommand, create_temp_directory, get_llvm_bin_directory};

pub fn send_signal(pid: u32, signal: Signal) -> Result<()> {
    Ok(rustix::process::kill_process(Pid::from_raw(pid.try_into()?).context("no such process")?, signal)?)
}

/// Five consecutive free ports below the ephemeral range. A listener on the sixth reserves them against other tests.
#[derive(Debug)]
pub struct Ports {
    pub first: u16,
    _reservation: TcpListener,
}

impl Ports {
    pub fn reserve() -> Self {
        let bind = |port| TcpListener::bind(("127.0.0.1", port)).ok();
        let try_reserve = |first| {
            let reservation = bind(first + 5)?;
            (first..first + 5).all(|port| bind(port).is_some()).then_some(Self { first, _reservation: reservation })
        };
        (0..100).find_map(|_| try_reserve(6 * fastrand::u16(3500..5000))).expect("no ports are free")
    }
}

/// A working directory with TLS credentials, shared by servers and their clients.
#[derive(Debug)]
pub struct Site {
    directory: TempDir,
    mirctl: PathBuf,
}

impl Site {
    pub fn new(mirctl: &Path) -> Result<Self> {
        let site = Self { directory: create_temp_directory(), mirctl: mirctl.into() };
        site.create_mirctl_command().args(["credentials", "secrets"]).read_stdout()?;
        Ok(site)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Creates a command that runs `program` in the site directory, with the user's `MIRCTL_*` settings cleared.
    pub fn create_command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.directory)
            .env("MIRCTL", &self.mirctl)
            .env("MIRCTL_LLC", get_llvm_bin_directory().join("llc"));
        command.env("XDG_CACHE_HOME", self.path("home")).env("XDG_RUNTIME_DIR", self.directory.path());
        for name in ["MIRCTL_SERVER", "MIRCTL_CREDENTIALS", "MIRCTL_CACHE_DIR", "MIRCTL_CACHE_SIZE"] {
            command.env_remove(name);
        }
        command
    }

    pub fn create_mirctl_command(&self) -> Command {
        self.create_command(&self.mirctl)
    }

    /// Starts a daemon with an empty cache on an ephemeral port. `configure` can extend its command line.
    pub fn start_daemon(&self, configure: impl FnOnce(&mut Command) -> &mut Command) -> Result<Daemon<'_>> {
        let (directory, mut command) = (create_temp_directory(), self.create_mirctl_command());
        command.args(["serve", "--listen=tls:127.0.0.1:0", "--credentials=secrets/server.pem", "--cache-dir"]);
        let process = Process::start(configure(command.arg(directory.path().join("cache"))), directory, "listening")?;
        let log = process.read_log();
        let port = log.split_once("127.0.0.1:").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
        let remote = Remote { site: self, port: port.context("the daemon's log contains no port")? };
        remote.get_status()?;
        Ok(Daemon { remote, process })
    }

    /// Starts Redis. `options` must specify the port.
    pub fn start_redis(&self, options: &str) -> Result<Redis> {
        let mut command = self.create_command("redis-server");
        command.args(["--bind", "127.0.0.1", "--save", "", "--unixsocket", "redis.socket"]).args(options.split(' '));
        Ok(Redis {
            process: Process::start(&mut command, create_temp_directory(), "eady to accept")?,
            socket: self.path("redis.socket"),
        })
    }

    /// Runs `examples/farm/start.sh`.
    pub fn start_farm(&self) -> Result<Farm<'_>> {
        let (ports, mut command) = (Ports::reserve(), self.create_command(crate::get_example_path("farm/start.sh")));
        let mut script = command.arg(".").arg(ports.first.to_string()).stdout(Stdio::piped()).spawn()?;
        let mut lines = BufReader::new(script.stdout.take().expect("stdout is piped")).lines();
        let farm = Farm { balancer: Remote { site: self, port: ports.first }, script, ports };
        ensure!(lines.any(|line| line.is_ok_and(|line| line.contains("export"))), "the farm did not start");
        Ok(farm)
    }
}

/// The endpoint of a daemon or a load balancer.
#[derive(Clone, Copy, Debug)]
pub struct Remote<'s> {
    pub site: &'s Site,
    pub port: u16,
}

impl Remote<'_> {
    pub fn address(&self) -> String {
        format!("tls:127.0.0.1:{}", self.port)
    }

    /// Creates a mirctl command that fails if the daemon is unreachable.
    pub fn create_client_command(&self) -> Command {
        let mut command = self.site.create_mirctl_command();
        command.env("MIRCTL_CREDENTIALS", self.site.path("secrets/client.pem"));
        command.args(["--no-fallback", "--server", &self.address()]);
        command
    }

    pub fn get_status(&self) -> Result<Value> {
        Ok(serde_json::from_str(&self.create_client_command().args(["status", "--json"]).read_stdout()?)?)
    }

    /// Returns the status counter at the JSON `pointer`, such as `/shared_cache/hits`, or 0 if it is absent.
    pub fn get_counter(&self, pointer: &str) -> u64 {
        self.get_status().expect("the status request failed").pointer(pointer).and_then(Value::as_u64).unwrap_or(0)
    }
}

#[derive(Debug)]
pub struct Daemon<'s> {
    pub remote: Remote<'s>,
    process: Process,
}

impl Daemon<'_> {
    pub fn pid(&self) -> u32 {
        self.process.child.id()
    }

    pub fn read_log(&self) -> String {
        self.process.read_log()
    }
}

#[derive(Debug)]
pub struct Redis {
    process: Process,
    socket: PathBuf,
}

impl Redis {
    pub fn pid(&self) -> u32 {
        self.process.child.id()
    }

    pub fn send_request(&self, request: &str) -> Result<String> {
        Ok(Command::new("redis-cli").arg("-s").arg(&self.socket).args(request.split(' ')).read_stdout()?.trim().into())
    }
}

#[derive(Debug)]
pub struct Farm<'s> {
    pub balancer: Remote<'s>,
    script: Child,
    ports: Ports,
}

impl<'s> Farm<'s> {
    /// `number` is from 1 to 3.
    pub fn daemon(&self, number: u16) -> Remote<'s> {
        Remote { port: self.ports.first + number, ..self.balancer }
    }

    /// `name` is `redis`, `haproxy`, or `daemon1` to `daemon3`.
    pub fn pid(&self, name: &str) -> Result<u32> {
        Ok(fs::read_to_string(self.balancer.site.path(&format!("{name}.pid")))?.trim().parse()?)
    }

    /// Starts an additional daemon that has an empty local cache and uses the farm's Redis.
    pub fn start_extra_daemon(&self) -> Result<Daemon<'s>> {
        let redis = format!("--shared-cache=redis://127.0.0.1:{}", self.ports.first + 4);
        self.balancer
            .site
            .start_daemon(|serve| serve.args([&redis, "--shared-cache-password-file=secrets/redis-password"]))
    }

    /// Waits until the daemons have stored `expected_count` results in Redis.
    pub fn wait_for_stores(&self, expected_count: usize) -> Result<()> {
        let count_stores =
            || (1..=3).map(|number| self.daemon(number).get_counter("/shared_cache/stores")).sum::<u64>();
        wait_until("the results are in Redis", || count_stores() >= expected_count as u64)
    }
}

impl Drop for Farm<'_> {
    fn drop(&mut self) {
        let _ = send_signal(self.script.id(), Signal::TERM);
        let _ = self.script.wait();
    }
}

#[derive(Debug)]
struct Process {
    child: Child,
    directory: TempDir,
}

impl Process {
    /// Spawns `command` and waits until its log contains `ready_message`.
    fn start(command: &mut Command, directory: TempDir, ready_message: &str) -> Result<Self> {
        let log = File::create(directory.path().join("log"))?;
        let child = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn();
        let child = child.with_context(|| format!("cannot start {command:?}: scripts/test installs it"))?;
        let mut process = Self { child, directory };
        wait_until("the process is ready", || {
            process.read_log().contains(ready_message) || !matches!(process.child.try_wait(), Ok(None))
        })?;
        ensure!(process.read_log().contains(ready_message), "{command:?} did not start: {}", process.read_log());
        Ok(process)
    }

    fn read_log(&self) -> String {
        fs::read_to_string(self.directory.path().join("log")).unwrap_or_default()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
