//! Builds the LLVM plugin if this crate embeds it.

#[cfg(feature = "embedded-plugin")]
#[path = "../bridge/build_plugin.rs"]
mod build_plugin;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "embedded-plugin")]
    build_plugin::build_plugin()?;
    Ok(())
}
