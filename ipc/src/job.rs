//! The job description shared by the command line, the llc front end and the protocol.

use bincode::de::BorrowDecoder;
use bincode::de::read::BorrowReader;
use bincode::enc::Encoder;
use bincode::error::{DecodeError, EncodeError};
use bincode::{BorrowDecode, Decode, Encode};

/// Everything that determines a result. It holds file contents, not paths, so any process can run it.
#[derive(Clone, Debug, Encode, BorrowDecode)]
pub struct Job<'a> {
    pub task: Task<'a>,
    pub target: Target<'a>,
    pub inputs: Vec<Input<'a>>,
}

impl<'a> Job<'a> {
    /// Creates a job with one input, for the target triple of that input.
    pub fn new(task: Task<'a>, name: &'a str, bytes: &'a [u8]) -> Self {
        Self { task, target: Target::default(), inputs: vec![Input { name, bytes }] }
    }
}

#[derive(Clone, Copy, Debug, Encode)]
pub struct Input<'a> {
    /// The path as given on the command line. Used only in diagnostics.
    pub name: &'a str,
    pub bytes: &'a [u8],
}

/// Target settings for MIR that does not specify them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target<'a> {
    /// The default for an input without a target triple.
    pub triple: Option<&'a str>,
    /// A serialized target description that replaces the built-in one.
    pub description: Option<&'a [u8]>,
    /// The LLVM major for MIR valid in several versions; llc's for [`Task::Compile`] and [`Task::PrepareForLlc`].
    pub llvm_version: Option<u32>,
}

/// The wire format of [`Target::triple`] and [`Target::llvm_version`]. Its first two variants encode as an `Option`,
/// which is what release 0.1.0 sends.
#[derive(Encode, BorrowDecode)]
enum WireDefaults<'a> {
    None,
    Triple(&'a str),
    WithLlvmVersion(Option<&'a str>, u32),
}

impl Encode for Target<'_> {
    fn encode<E: Encoder>(&self, encoder: &mut E) -> Result<(), EncodeError> {
        let Self { triple, description, llvm_version } = *self;
        let defaults = match llvm_version {
            Some(major) => WireDefaults::WithLlvmVersion(triple, major),
            None => triple.map_or(WireDefaults::None, WireDefaults::Triple),
        };
        (defaults, description).encode(encoder)
    }
}

impl<'de: 'a, 'a, C> BorrowDecode<'de, C> for Input<'a> {
    fn borrow_decode<D: BorrowDecoder<'de, Context = C>>(decoder: &mut D) -> Result<Self, DecodeError> {
        let (name, FileBytes(bytes)) = BorrowDecode::borrow_decode(decoder)?;
        Ok(Self { name, bytes })
    }
}

impl<'de: 'a, 'a, C> BorrowDecode<'de, C> for Target<'a> {
    fn borrow_decode<D: BorrowDecoder<'de, Context = C>>(decoder: &mut D) -> Result<Self, DecodeError> {
        let (defaults, description): (_, Option<FileBytes<'de>>) = BorrowDecode::borrow_decode(decoder)?;
        let (triple, llvm_version) = match defaults {
            WireDefaults::None => (None, None),
            WireDefaults::Triple(triple) => (Some(triple), None),
            WireDefaults::WithLlvmVersion(triple, major) => (triple, Some(major)),
        };
        Ok(Self { triple, description: description.map(|FileBytes(bytes)| bytes), llvm_version })
    }
}

/// Decodes like `&[u8]`, but is exempt from the decoder's allocation limit, because it borrows from the frame.
struct FileBytes<'a>(&'a [u8]);

impl<'de, C> BorrowDecode<'de, C> for FileBytes<'de> {
    fn borrow_decode<D: BorrowDecoder<'de, Context = C>>(decoder: &mut D) -> Result<Self, DecodeError> {
        let length = usize::borrow_decode(decoder)?;
        decoder.borrow_reader().take_bytes(length).map(Self)
    }
}

/// The variant index is part of the wire format, so new variants go last.
#[derive(Clone, Debug, Encode, BorrowDecode)]
pub enum Task<'a> {
    /// Read MIR, run passes on it and print it.
    Transform(Pipeline<'a>),
    /// Check the structure and liveness of MIR.
    Verify,
    /// Report the debug info lost since `debugify`.
    CheckDebugify { json: bool },
    /// Report the debug info that the first input has and the second lacks.
    Compare { json: bool },
    /// Print MIR with only these functions, or pack it.
    Extract { functions: Vec<&'a str>, pack: bool },
    /// The `PrepareForLlc` of release 0.1.0. A daemon declines it: the repairs depend on llc flags that it lacks.
    #[doc(hidden)]
    LegacyPrepareForLlc([bool; 2]),
    /// Run llc. Only a daemon accepts this task, and it declines the job unless its result would match the client's
    /// llc.
    Compile(Compile<'a>),
    /// Repair MIR so that llc can compile it, or reject it if llc would miscompile it. There is no output if the
    /// input needs no repair. `flags` have the format of [`Compile::flags`]. The side outputs are flags to append to
    /// them, and `-aggressive` is passed to llc only if it is among the side outputs.
    PrepareForLlc { flags: Vec<&'a str> },
}

#[derive(Clone, Debug, Encode, BorrowDecode)]
pub struct Compile<'a> {
    pub language: Language,
    /// llc's flags, each as `-name` or `-name=value`, without the input, `-x` and `-o`.
    pub flags: Vec<&'a str>,
    /// The value of `-o`. Windows debug information records it.
    pub output_name: &'a str,
    /// Flags that name an additional output file, such as `split-dwarf-output`. See [`Outcome::side_outputs`].
    ///
    /// [`Outcome::side_outputs`]: crate::Outcome::side_outputs
    pub side_outputs: Vec<&'a str>,
    /// For a remote daemon: the version and default target of the client's llc, as `--version` prints them. For a local
    /// daemon: the path of the client's llc, a NUL byte and its `LD_LIBRARY_PATH`. `None` accepts the daemon's llc
    /// of [`Target::llvm_version`], or its default one.
    pub client_llc: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// LLVM IR, as bitcode or text.
    Ir,
    /// Machine IR. It is first repaired as by [`Task::PrepareForLlc`].
    Mir,
}

/// The wire format of [`Language`].
#[derive(Encode, Decode)]
enum WireLanguage {
    Ir,
    /// Release 0.1.0 duplicated `-O0` and `-tailcallopt` here. They are read from [`Compile::flags`] instead.
    LegacyMir([bool; 2]),
    Mir,
}

impl Encode for Language {
    fn encode<E: Encoder>(&self, encoder: &mut E) -> Result<(), EncodeError> {
        match self {
            Self::Ir => WireLanguage::Ir.encode(encoder),
            Self::Mir => WireLanguage::Mir.encode(encoder),
        }
    }
}

impl<'de, C> BorrowDecode<'de, C> for Language {
    fn borrow_decode<D: BorrowDecoder<'de, Context = C>>(decoder: &mut D) -> Result<Self, DecodeError> {
        Ok(match WireLanguage::decode(decoder)? {
            WireLanguage::Ir => Self::Ir,
            WireLanguage::LegacyMir(_) | WireLanguage::Mir => Self::Mir,
        })
    }
}

/// Passes and their options. An option left as `None` has the pass's default.
#[derive(Clone, Debug, Default, Encode, BorrowDecode)]
pub struct Pipeline<'a> {
    /// Pass names, as accepted by `mirctl run -p`.
    pub passes: Vec<&'a str>,
    /// Verify the module before the first pass.
    pub verify_input: bool,
    /// Verify the module before the first pass and after each one.
    pub verify_each: bool,
    /// Run the equivalence checker after each code motion pass.
    pub check: bool,
    /// Hoist and sink more than LLVM does.
    pub aggressive: bool,
    /// Omit the fields that the MIR parser can infer.
    pub simplify: bool,
    /// Set this target in the module before the passes run.
    pub retarget: Retarget<'a>,
    pub tail_merge: Option<bool>,
    pub tail_merge_size: Option<usize>,
    pub tail_merge_threshold: Option<usize>,
    pub debug_info: DebugInfoOptions,
    /// Output the `.mirb` format instead of text.
    pub pack: bool,
    pub report: Option<Box<Report<'a>>>,
}

/// A report on what `hoist` and `fold` did. It is the job's only side output.
#[derive(Clone, Debug, Encode, BorrowDecode)]
pub struct Report<'a> {
    pub form: ReportForm,
    /// The functions to report on. An empty list selects all.
    pub functions: Vec<&'a str>,
    /// Use ANSI colour codes.
    pub colour: bool,
    /// Omit the module from the outcome.
    pub omit_module: bool,
}

#[derive(Clone, Copy, Debug, Encode, BorrowDecode)]
pub enum ReportForm {
    Explanation,
    ExplanationJson,
    Diff,
    Dot,
}

#[derive(Clone, Copy, Debug, Default, Encode, BorrowDecode)]
pub struct DebugInfoOptions {
    /// `debugify` adds no variables.
    pub locations_only: bool,
    /// `strip-debug` removes only the debug info that `debugify` added.
    pub debugify_only: bool,
    /// Report the lines and variables that each pass loses.
    pub check_each: bool,
    /// Format the `check_each` reports as JSON.
    pub json: bool,
}

/// llc's `-mtriple`, `-mcpu` and `-mattr`. An empty string keeps the module's value.
#[derive(Clone, Copy, Debug, Default, Encode, BorrowDecode)]
pub struct Retarget<'a> {
    pub triple: &'a str,
    pub cpu: &'a str,
    pub features: &'a str,
}

impl<'a> Pipeline<'a> {
    pub fn of(passes: impl IntoIterator<Item = &'a str>) -> Self {
        Self { passes: passes.into_iter().collect(), ..Self::default() }
    }
}
