//! Locates and identifies llc, the LLVM plugin and the warm worker, classifies llc's flags and inputs, and builds its
//! command line.

mod assembly;
mod bridge;
mod cache_directory;
mod command_line;
mod digest_cache;
#[cfg(feature = "embedded-plugin")]
mod embedded_plugin;
mod environment;
mod fingerprint;
mod flags;
mod host_queries;
mod ir_tokens;
mod llc;
mod locate;
mod module_info;
pub mod process;
mod producer;
mod selection;
pub mod triple;
mod watch;

pub use bridge::{PluginError, WORKER_FILE_NAME, find_plugin, find_worker, require_built_for};
pub use cache_directory::get_default_cache_directory;
pub use command_line::{LlcCommandLine, requires_plugin};
pub use digest_cache::DigestCache;
pub use environment::{ClientLlc, find_loader_variable};
pub use fingerprint::fingerprint_program;
pub use flags::{
    AGGRESSIVE_FLAG_NAME, FlagKind, get_flag_kind, is_aggressive_flag, is_allowed_flag, is_color_flag,
    is_flag_in_version,
};
pub use llc::{Llc, extract_description, extract_major, extract_release};
pub use locate::{LocateError, parse_llc_name};
pub use module_info::{ModuleInfo, read_triple};
pub use producer::{BITCODE_HEADER_BYTES, BitcodeProducer, NewerBitcodeError};
pub use selection::LlcSelector;
pub use watch::WatchList;
