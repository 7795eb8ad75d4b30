//! The shared cache options of `serve`. Secrets are read from files, since any user can read a command line.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use mir_daemon::{SharedCache, SharedCacheAccess};
use mir_ipc::transport::read_secret;

use crate::error::CommandError;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Shared cache")]
pub(crate) struct SharedCacheOptions {
    /// Share results through Redis or Valkey: redis://[USER@]HOST:PORT[/DB], or rediss:// for TLS
    #[arg(long, value_name = "URL")]
    shared_cache: Option<String>,

    /// A file that contains the cache server's password
    #[arg(long, value_name = "FILE", requires = "shared_cache")]
    shared_cache_password_file: Option<PathBuf>,

    /// The certificate authority of the cache server [default: the system's root certificates]
    #[arg(long, value_name = "FILE", requires = "shared_cache")]
    shared_cache_authority: Option<PathBuf>,

    /// The client key and certificate to present to the cache server
    #[arg(long, value_name = "FILE", requires = "shared_cache")]
    shared_cache_credentials: Option<PathBuf>,

    /// Expire a result that is unused for this long
    #[arg(long, value_name = "SECONDS", default_value = "604800")]
    shared_cache_expiry: NonZero<u32>,
}

impl SharedCacheOptions {
    pub(crate) fn to_config(&self) -> Result<Option<SharedCache>, CommandError> {
        let Some(url) = &self.shared_cache else { return Ok(None) };
        let access = SharedCacheAccess {
            password: read_optional_file(&self.shared_cache_password_file, read_password)?,
            authority: read_optional_file(&self.shared_cache_authority, |path| fs::read(path))?,
            identity: read_optional_file(&self.shared_cache_credentials, read_secret)?,
        };
        let expiry = Duration::from_secs(self.shared_cache_expiry.get().into());
        SharedCache::new(url, access, expiry)
            .map(Some)
            .map_err(|error| CommandError::usage(format!("--shared-cache: {error}")))
    }
}

fn read_optional_file<T>(
    path: &Option<PathBuf>,
    read_contents: impl Fn(&Path) -> io::Result<T>,
) -> Result<Option<T>, CommandError> {
    let read_file =
        |path: &Path| read_contents(path).map_err(|error| CommandError::new(format!("{}: {error}", path.display())));
    path.as_deref().map(read_file).transpose()
}

fn read_password(path: &Path) -> io::Result<String> {
    let text = String::from_utf8(read_secret(path)?).map_err(io::Error::other)?;
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into())
}
