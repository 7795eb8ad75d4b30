// Generated from src/flat.rs, which documents the fields. The build fails if this file is out of date.
// clang-format off
// NOLINTBEGIN

#ifndef MIRCTL_FLAT_H
#define MIRCTL_FLAT_H

#include <cstddef>
#include <cstdint>

namespace mirctl {
namespace flat {

enum class OperandKind : uint8_t {
  Register,
  Immediate,
  Block,
  FrameIndex,
  ConstantPool,
  JumpTable,
  Global,
  External,
  BlockAddress,
  Symbol,
  RegisterMask,
  Metadata,
  Expression,
  InstrRef,
  Cfi,
  Opaque,
};

enum class PointerKind : uint8_t {
  Unknown,
  Value,
  Constant,
  Slot,
  Stack,
  Got,
  JumpTable,
  ConstantPool,
  Other,
};

struct Planner;

template<typename T>
struct Slice {
  const T *Data;
  size_t Size;
};

struct Block {
  bool IsAddressTaken;
  bool IsLandingPad;
  bool IsAsmGotoTarget;
  bool IsFuncletEntry;
  bool IsEhScopeEntry;
  bool IsEhContinuation;
  uint32_t CallFrameSize;
  uint32_t InstCount;
  uint32_t LiveInCount;
};

struct Edge {
  uint32_t From;
  uint32_t To;
  uint32_t Probability;
};

using Id = uint32_t;

struct Inst {
  uint16_t Opcode;
  bool IsInBundle;
  bool HasSymbol;
  uint32_t Flags;
  uint32_t OperandCount;
  uint32_t AccessCount;
  uint32_t DebugNumber;
  Id InlinedAt;
  Id HeapAllocMarker;
  Id PcSections;
  Id Mmra;
  Id DeactivationSymbol;
  uint32_t CfiType;
};

struct RegisterFlags {
  bool IsImplicit;
  bool IsDef;
  bool IsInternal;
  bool IsDead;
  bool IsKilled;
  bool IsUndef;
  bool IsEarlyClobber;
  bool IsRenamable;
};

struct Operand {
  OperandKind Kind;
  RegisterFlags Flags;
  uint16_t TargetFlags;
  uint32_t Index;
  int64_t Value;
};

struct MemAccess {
  PointerKind Kind;
  bool IsLoad;
  bool IsStore;
  bool IsVolatile;
  bool IsNonTemporal;
  bool IsDereferenceable;
  bool IsInvariant;
  uint8_t Ordering;
  uint32_t Pointer;
  uint32_t AddressSpace;
  uint32_t Size;
  int64_t Offset;
};

struct StackObject {
  int64_t Offset;
  uint64_t Size;
  uint16_t SavedRegister;
  bool IsRestored;
  bool IsSpillSlot;
  bool IsVariableSized;
  bool IsImmutable;
  bool IsAliased;
  bool HasUnknownOffset;
};

struct Substitution {
  uint32_t FromNumber;
  uint32_t FromOperand;
  uint32_t ToNumber;
  uint32_t ToOperand;
  uint32_t SubReg;
};

struct Function {
  Slice<Block> Blocks;
  Slice<Edge> Edges;
  Slice<uint16_t> LiveIns;
  Slice<Inst> Insts;
  Slice<Operand> Operands;
  Slice<MemAccess> Accesses;
  Slice<Slice<uint8_t>> Expressions;
  Slice<Slice<uint32_t>> RegisterMasks;
  Slice<StackObject> FixedObjects;
  Slice<StackObject> LocalObjects;
  Slice<Substitution> Substitutions;
  Slice<uint16_t> Reserved;
  Slice<uint16_t> CalleeSaved;
  bool IsCalleeSavedInfoValid;
  bool HasCalls;
  bool HasTailCall;
  bool HasFunclets;
  bool ReturnsTwice;
  bool UsesInstrRefs;
};

struct Step {
  enum class Tag : uint8_t {
    MoveBefore,
    MoveToStart,
    MoveToEnd,
    Erase,
    MergeMetadata,
    DropIterationAliasInfo,
    SetFlags,
    SetRegister,
    SetDebugNumber,
    Substitute,
    Copy,
    CopyUndefined,
    CopyFragmentUndefined,
    ClearLiveIns,
    AddLiveIn,
  };

  struct MoveBefore_Body {
    uint32_t Inst;
    uint32_t Before;
  };

  struct MoveToStart_Body {
    uint32_t Inst;
    uint32_t Block;
  };

  struct MoveToEnd_Body {
    uint32_t Inst;
    uint32_t Block;
  };

  struct Erase_Body {
    uint32_t Inst;
  };

  struct MergeMetadata_Body {
    uint32_t Kept;
    uint32_t Duplicate;
  };

  struct DropIterationAliasInfo_Body {
    uint32_t Inst;
  };

  struct SetFlags_Body {
    uint32_t Inst;
    uint32_t Flags;
  };

  struct SetRegister_Body {
    uint32_t Inst;
    uint32_t Operand;
    uint32_t Register;
    RegisterFlags Flags;
  };

  struct SetDebugNumber_Body {
    uint32_t Inst;
    uint32_t Number;
  };

  struct Substitute_Body {
    uint32_t FromNumber;
    uint32_t FromOperand;
    uint32_t ToNumber;
    uint32_t ToOperand;
  };

  struct Copy_Body {
    uint32_t Copy;
    uint32_t Value;
  };

  struct CopyUndefined_Body {
    uint32_t Copy;
    uint32_t Value;
  };

  struct CopyFragmentUndefined_Body {
    uint32_t Copy;
    uint32_t Value;
  };

  struct ClearLiveIns_Body {
    uint32_t Block;
  };

  struct AddLiveIn_Body {
    uint32_t Block;
    uint32_t Register;
  };

  Tag tag;
  union {
    MoveBefore_Body MoveBefore;
    MoveToStart_Body MoveToStart;
    MoveToEnd_Body MoveToEnd;
    Erase_Body Erase;
    MergeMetadata_Body MergeMetadata;
    DropIterationAliasInfo_Body DropIterationAliasInfo;
    SetFlags_Body SetFlags;
    SetRegister_Body SetRegister;
    SetDebugNumber_Body SetDebugNumber;
    Substitute_Body Substitute;
    Copy_Body Copy;
    CopyUndefined_Body CopyUndefined;
    CopyFragmentUndefined_Body CopyFragmentUndefined;
    ClearLiveIns_Body ClearLiveIns;
    AddLiveIn_Body AddLiveIn;
  };
};

extern "C" {

Planner *mirctl_planner_new(Slice<uint8_t> triple, uint32_t opcode_count, uint32_t register_count);

void mirctl_planner_free(Planner *planner);

bool mirctl_plan_function(Planner *planner, const Function *flat_function, Slice<Step> *steps);

}  // extern "C"

}  // namespace flat
}  // namespace mirctl

#endif  // MIRCTL_FLAT_H

// NOLINTEND
