//! Classifies IR instructions by their opcode keyword.

/// Opcodes that share a rule for the type of their result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Opcode {
    /// The result has the first type written: arithmetic, `load`, `insertvalue`...
    FirstType,
    Phi,
    LandingPad,
    Cast,
    Compare,
    Alloca,
    GetElementPtr,
    /// The result has the second type written: `select`, `atomicrmw` and `va_arg`.
    SecondType,
    CmpXchg,
    ExtractElement,
    ExtractValue,
    ShuffleVector,
    /// `catchpad` and `cleanuppad`.
    FuncletPad,
    CatchSwitch,
    Call,
    /// `invoke` and `callbr`.
    CallAndBranch,
    /// `store` and `fence`.
    NoResult,
    /// A terminator with no result.
    Terminator,
}

impl Opcode {
    pub(super) fn from_keyword(keyword: &str) -> Option<Self> {
        Some(match keyword {
            "load" | "add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem" | "shl" | "lshr" | "ashr" | "and"
            | "or" | "xor" | "fneg" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "freeze" | "insertelement"
            | "insertvalue" => Self::FirstType,
            "phi" => Self::Phi,
            "landingpad" => Self::LandingPad,
            "trunc" | "zext" | "sext" | "fptrunc" | "fpext" | "fptoui" | "fptosi" | "uitofp" | "sitofp"
            | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast" | "addrspacecast" => Self::Cast,
            "icmp" | "fcmp" => Self::Compare,
            "alloca" => Self::Alloca,
            "getelementptr" => Self::GetElementPtr,
            "select" | "atomicrmw" | "va_arg" => Self::SecondType,
            "cmpxchg" => Self::CmpXchg,
            "extractelement" => Self::ExtractElement,
            "extractvalue" => Self::ExtractValue,
            "shufflevector" => Self::ShuffleVector,
            "catchpad" | "cleanuppad" => Self::FuncletPad,
            "catchswitch" => Self::CatchSwitch,
            "call" | "tail" | "musttail" | "notail" => Self::Call,
            "invoke" | "callbr" => Self::CallAndBranch,
            "store" | "fence" => Self::NoResult,
            "ret" | "br" | "switch" | "indirectbr" | "resume" | "unreachable" | "catchret" | "cleanupret" => {
                Self::Terminator
            }
            _ => return None,
        })
    }

    pub(super) fn is_terminator(self) -> bool {
        matches!(self, Self::Terminator | Self::CallAndBranch | Self::CatchSwitch)
    }
}
