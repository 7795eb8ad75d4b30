//! Runs a build farm (daemons, HAProxy, Redis, Bazel) on loopback, with a Lua build as its workload.

mod bazel;
mod lua;
mod servers;

pub use bazel::Bazel;
pub use lua::Lua;
pub use servers::{Daemon, Farm, Ports, Redis, Remote, Site, send_signal};
