use std::env;
use std::num::NonZero;
use std::path::{self, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use mir_daemon::{Config, Limits};
use mir_ipc::Address;
use mir_toolchain::{Llc, LlcSelector, get_default_cache_directory};

use crate::batch::resolve_thread_count;
use crate::error::{CommandError, CommandResult};
use crate::options::SharedCacheOptions;
use crate::runner::Runner;

const EXAMPLES: &str = "\
Examples:
  mirctl serve --listen unix:/tmp/mirctl.socket --cache-dir ~/.cache/mirctl
  mirctl --server unix:/tmp/mirctl.socket llc -filetype=obj a.bc -o a.o
  mirctl serve --listen tls:0.0.0.0:7440 --credentials server.pem --shared-cache redis://cache:6379";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Serve {
    /// unix:PATH or tls:HOST:PORT [default: the address of --server, or of `--server auto`]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<Address>,

    /// The daemon's key and certificates, for a tls: address
    #[arg(long, value_name = "FILE", env = "MIRCTL_CREDENTIALS", hide_env_values = true)]
    credentials: Option<PathBuf>,

    /// An llc to serve, in addition to that of each other version on the PATH; repeat for several
    #[arg(long, value_name = "FILE")]
    llc: Vec<PathBuf>,

    /// The directory of the disk cache [default: ~/.cache/mirctl]
    #[arg(long, value_name = "DIR", env = "MIRCTL_CACHE_DIR")]
    cache_dir: Option<PathBuf>,

    /// The size limit of the disk cache; 0 disables it
    #[arg(long, value_name = "SIZE", env = "MIRCTL_CACHE_SIZE", default_value = "10GiB")]
    cache_size: ByteSize,

    /// The size limit of the memory cache
    #[arg(long, value_name = "SIZE", default_value = "256MiB")]
    memory_cache_size: ByteSize,

    /// The number of concurrent jobs [default: one per core]
    #[arg(short = 'j', long, value_name = "N")]
    workers: Option<NonZero<usize>>,

    /// The timeout of each compile, and of each job from a remote client
    #[arg(long, value_name = "SECONDS", default_value = "3600")]
    job_timeout: NonZero<u64>,

    /// The memory limit of each compile, and of each job from a remote client
    #[arg(long, value_name = "SIZE", default_value = "16GiB")]
    job_memory: ByteSize,

    /// Exit after this long without a job [default: never]
    #[arg(long, value_name = "SECONDS")]
    idle_timeout: Option<u64>,

    /// Change to the root directory, to release the working directory of the build that started this daemon
    #[arg(long, hide = true)]
    detached: bool,

    #[command(flatten)]
    shared_cache: SharedCacheOptions,
}

impl Serve {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        let listen_address = self.listen.clone().map_or_else(|| runner.resolve_address(), Ok)?;
        let cache_directory = self.cache_dir.clone().or_else(get_default_cache_directory);
        let config = Config {
            listen: listen_address.clone(),
            credentials: self.credentials.clone(),
            shared_cache: self.shared_cache.to_config()?,
            workers: resolve_thread_count(self.workers),
            memory_cache_bytes: self.memory_cache_size.as_u64(),
            cache_directory: cache_directory.and_then(|directory| path::absolute(directory).ok()),
            disk_cache_bytes: self.cache_size.as_u64(),
            llcs: self.list_llcs()?,
            job_limits: Limits {
                timeout: Duration::from_secs(self.job_timeout.get()),
                memory_bytes: self.job_memory.as_u64(),
            },
            idle_timeout: self.idle_timeout.map(Duration::from_secs),
        };
        if self.detached {
            env::set_current_dir("/").map_err(CommandError::new)?;
        }
        mir_daemon::serve(config)
            .map_err(|error| CommandError::new(format!("cannot serve at {listen_address}: {error}")))?;
        Ok(0)
    }

    /// Lists the default llc, those of `--llc`, and the installed llc of each other version.
    fn list_llcs(&self) -> Result<Vec<Llc>, CommandError> {
        let find_program = |path: &PathBuf| {
            let error = || {
                CommandError::usage(format!("--llc {} is not an executable file, or is mirctl itself", path.display()))
            };
            Llc::find_program(path).ok_or_else(error)
        };
        let configured_llcs = self.llc.iter().map(find_program).collect::<Result<_, _>>()?;
        let llcs = LlcSelector::default().list_llcs(configured_llcs);
        Ok(llcs.inspect_err(|error| tracing::warn!("the daemon has no llc of its own: {error}")).unwrap_or_default())
    }
}
