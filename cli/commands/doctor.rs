use mir_daemon::llvm::{ComponentStatus, ToolchainStatus, VersionStatus, probe_toolchain};
use mir_driver::BUILD;
use serde_json::{Map, json};

use crate::console::write_stdout;
use crate::error::CommandResult;
use crate::runner::Runner;

const EXAMPLES: &str = "\
Each component is optional, so the exit status is 0 even if some are missing. No daemon is started.

Examples:
  mirctl doctor
  mirctl --server tls:farm.example.org:7440 doctor --json";

const LLVM_ADVICE: &str =
    "install llvm-22 (apt-get install llvm-22) or another of LLVM 19 to 23, or set MIRCTL_LLC to its llc";
const BRIDGE_ADVICE: &str =
    "install the mirctl-llvm-bridge package, or build with --features llvm-bridge as docs/install.md shows";
const LANDLOCK_ADVICE: &str = "run Linux 6.2 or later with landlock in its lsm= list; a container must allow its calls";
const SECCOMP_ADVICE: &str = "run a kernel that is built with CONFIG_SECCOMP_FILTER";
const SANDBOX_ADVICE: &str = "enable llvm, landlock and seccomp, and set MIRCTL_LLC to llc itself and not a script";
const DAEMON_ADVICE: &str = "pass --server auto to any command, or run this version's `mirctl serve` at that address";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Doctor {
    /// Print one JSON object instead of the table
    #[arg(long)]
    json: bool,
}

struct Component {
    name: &'static str,
    status: ComponentStatus,
    needed_for: &'static str,
    advice: &'static str,
}

impl Doctor {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        let ToolchainStatus { llc, plugin, worker, landlock, seccomp, sandbox, versions } = probe_toolchain();
        let components = [
            ("llvm", llc, "compiles to assembly and objects", LLVM_ADVICE),
            ("plugin", plugin, "--aggressive in compiles", BRIDGE_ADVICE),
            ("worker", worker, "faster small compiles in a daemon", BRIDGE_ADVICE),
            ("landlock", landlock, "the sandbox", LANDLOCK_ADVICE),
            ("seccomp", seccomp, "the sandbox", SECCOMP_ADVICE),
            ("sandbox", sandbox, "compiles by a daemon on the network", SANDBOX_ADVICE),
            ("daemon", probe_daemon(runner), "cached results", DAEMON_ADVICE),
        ]
        .map(|(name, status, needed_for, advice)| Component { name, status, needed_for, advice });
        Ok(write_stdout(if self.json {
            format_json(&components, &versions)
        } else {
            format_table(&components) + &format_versions(&versions)
        }))
    }
}

fn probe_daemon(runner: &Runner) -> ComponentStatus {
    let result = runner.resolve_address().and_then(|address| {
        let (build, status) = runner.query_daemon(|client| Ok((client.build().to_owned(), client.get_status()?)))?;
        Ok(if build == BUILD {
            ComponentStatus::Found(format!("{address} (process {}, {} workers)", status.pid, status.workers))
        } else {
            ComponentStatus::Missing(format!("the daemon at {address} is version {build}; expected {BUILD}"))
        })
    });
    result.unwrap_or_else(|error| ComponentStatus::Missing(error.to_string()))
}

fn format_table(components: &[Component]) -> String {
    let format_row = |Component { name, status, needed_for, advice }: &Component| match status {
        ComponentStatus::Found(detail) => format!("{name:<10}found    {detail}\n"),
        ComponentStatus::Missing(reason) => {
            format!("{name:<10}missing  {reason}\n{:19}For {needed_for}, {advice}.\n", "")
        }
    };
    format!("mirctl {BUILD}. Its passes need none of the components below.\n")
        + &components.iter().map(format_row).collect::<String>()
}

fn format_versions(versions: &[VersionStatus]) -> String {
    let format_row = |VersionStatus { release, llc, has_plugin, has_worker, .. }: &VersionStatus| {
        let [plugin, worker] = [has_plugin, has_worker].map(|&is_found| if is_found { "found" } else { "missing" });
        format!("{release:<10}{plugin:<9}{worker:<9}{}\n", llc.display())
    };
    let header = (!versions.is_empty()).then(|| "\nLLVM      plugin   worker   llc\n".to_owned());
    header.into_iter().chain(versions.iter().map(format_row)).collect()
}

fn format_json(components: &[Component], versions: &[VersionStatus]) -> String {
    let make_entry = |Component { name, status, needed_for, advice }: &Component| {
        let (is_found, detail, advice) = match status {
            ComponentStatus::Found(detail) => (true, detail, None),
            ComponentStatus::Missing(reason) => (false, reason, Some(advice)),
        };
        (name.to_string(), json!({ "found": is_found, "detail": detail, "needed_for": needed_for, "advice": advice }))
    };
    let mut object: Map<_, _> = components.iter().map(make_entry).collect();
    let make_version_entry = |VersionStatus { version, release, llc, has_plugin, has_worker }: &VersionStatus| {
        let (major, llc) = (version.major(), llc.to_string_lossy());
        json!({ "major": major, "release": release, "llc": llc, "plugin": has_plugin, "worker": has_worker })
    };
    object["llvm"]["versions"] = versions.iter().map(make_version_entry).collect();
    object.insert("version".into(), BUILD.into());
    format!("{:#}\n", serde_json::Value::from(object))
}
