//! Compiles the worker's C++. It does not link LLVM: the daemon preloads the library that llc uses.

#[path = "../toolchain.rs"]
mod toolchain;

fn main() {
    toolchain::compile_cpp_library("compile", &["compile.cpp"]);
}
