//! A per-test daemon on a Unix socket or TLS, whose log records the jobs that its warm workers ran.

use std::fs;
use std::path::Path;
use std::process::Command;

use mir_tests::farm::{self, Site};
use mir_tests::{get_mirctl_path, get_plugin_path, service};

pub(crate) enum Daemon<'s> {
    Local(Box<service::Daemon>),
    Remote(farm::Daemon<'s>),
}

impl<'s> Daemon<'s> {
    pub(crate) fn start_local(program: &Path, flags: &[&str]) -> Self {
        get_plugin_path();
        let mut daemon = service::Daemon::new(program, &[&["-v"], flags].concat());
        daemon.restart().unwrap();
        Self::Local(daemon.into())
    }

    pub(crate) fn start_remote(site: &'s Site, flags: &[&str]) -> Self {
        get_plugin_path();
        Self::Remote(site.start_daemon(|serve| serve.arg("-v").args(flags)).unwrap())
    }

    /// Runs `test` on a local daemon, and then on a remote one.
    pub(crate) fn for_each_transport(flags: &[&str], test: impl Fn(&Daemon<'_>)) {
        test(&Daemon::start_local(get_mirctl_path(), flags));
        test(&Daemon::start_remote(&Site::new(get_mirctl_path()).unwrap(), flags));
    }

    pub(crate) fn create_client_command(&self) -> Command {
        match self {
            Self::Local(daemon) => {
                let mut client = daemon.create_client_command();
                client.arg("--no-fallback");
                client
            }
            Self::Remote(daemon) => daemon.remote.create_client_command(),
        }
    }

    pub(crate) fn create_llc_command(&self) -> Command {
        let mut client = self.create_client_command();
        client.arg("llc");
        client
    }

    pub(crate) fn read_log(&self) -> String {
        match self {
            Self::Local(daemon) => fs::read_to_string(daemon.path("log")).unwrap(),
            Self::Remote(daemon) => daemon.read_log(),
        }
    }

    /// Returns the worker's process ID for each job that a warm worker ran.
    pub(crate) fn list_worker_pids(&self) -> Vec<u32> {
        let parse_pid = |line: &str| line.split_once("by mirctl-llvm-worker pid=")?.1.split(' ').next()?.parse().ok();
        self.read_log().lines().filter_map(parse_pid).collect()
    }
}
