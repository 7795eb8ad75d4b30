//! Compiles LLVM IR modules as llc does, in one process, which avoids llc's start-up cost.

#[path = "../../host.rs"]
mod host;

use std::ffi::{CString, OsString, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::os::unix::ffi::OsStringExt;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};

/// mimalloc also overrides `malloc`, which makes LLVM a few percent faster.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Defined in `llvm/compile.cpp`.
#[derive(Debug)]
#[repr(C)]
struct EntryPoints {
    initialize: unsafe extern "C" fn(argc: c_int, argv: *const *const c_char),
    compile: unsafe extern "C" fn(input: *const u8, size: usize) -> Option<NonNull<c_void>>,
    get_code: unsafe extern "C" fn(compiled: NonNull<c_void>, size: &mut usize) -> *const u8,
    free: unsafe extern "C" fn(compiled: NonNull<c_void>),
}

/// An initialised LLVM. Its options and target are fixed for the process, and it is confined to one thread.
#[derive(Debug)]
pub struct Llvm(&'static EntryPoints, PhantomData<*const ()>);

impl Llvm {
    /// Panics if called twice. `options` are llc's options without file names. An invalid option exits the process,
    /// as does an LLVM that the worker was not built for.
    pub fn initialize(options: Vec<OsString>) -> Self {
        static IS_INITIALIZED: AtomicBool = AtomicBool::new(false);
        assert!(!IS_INITIALIZED.swap(true, Ordering::Relaxed), "LLVM is already initialised");
        let to_c_string =
            |argument: OsString| CString::new(argument.into_vec()).expect("arguments contain no NUL byte").into_raw();
        let argv: Vec<_> =
            ["llc".into()].into_iter().chain(options).map(|argument| to_c_string(argument).cast_const()).collect();
        let entry_points = host::select_build("worker").entry_points;
        // SAFETY: the C++ was compiled for the LLVM in this process. `argv` holds C strings, which are never freed.
        unsafe { (entry_points.initialize)(argv.len() as c_int, argv.as_ptr()) };
        Self(entry_points, PhantomData)
    }

    /// Returns `None` if the module must be compiled by llc instead. A fatal LLVM error exits the process.
    pub fn compile(&self, mut module: Vec<u8>) -> Option<CompiledModule> {
        // The IR parser requires a NUL terminator.
        module.push(0);
        // SAFETY: `self` proves that LLVM is initialised, and LLVM does not read `module` after the call returns.
        unsafe { (self.0.compile)(module.as_ptr(), module.len() - 1) }
            .map(|module_handle| CompiledModule(self.0, module_handle))
    }
}

/// The generated code, and the LLVM context and module that produced it.
#[derive(Debug)]
pub struct CompiledModule(&'static EntryPoints, NonNull<c_void>);

impl AsRef<[u8]> for CompiledModule {
    fn as_ref(&self) -> &[u8] {
        let mut size = 0;
        // SAFETY: the result is `size` bytes that are valid until `self` is dropped.
        unsafe {
            let code = (self.0.get_code)(self.1, &mut size);
            std::slice::from_raw_parts(code, size)
        }
    }
}

impl Drop for CompiledModule {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `EntryPoints::compile`, and this is its only owner.
        unsafe { (self.0.free)(self.1) }
    }
}
