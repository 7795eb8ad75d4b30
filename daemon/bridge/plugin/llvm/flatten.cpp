// Copies the parts of a MachineFunction that the planner reads into plain arrays.

#include "bridge.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/PseudoSourceValue.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/StringSaver.h"

using namespace llvm;
using namespace mirctl;

namespace {

flat::RegisterFlags getRegisterFlags(const MachineOperand &MO) {
  return {.IsImplicit = MO.isImplicit(),
          .IsDef = MO.isDef(),
          .IsInternal = MO.isInternalRead(),
          .IsDead = MO.isDead(),
          .IsKilled = MO.isKill(),
          .IsUndef = MO.isUndef(),
          .IsEarlyClobber = MO.isEarlyClobber(),
          .IsRenamable = MO.getReg().isPhysical() && MO.isRenamable()};
}

flat::PointerKind getPointerKind(const PseudoSourceValue &Source) {
  switch (Source.kind()) {
  case PseudoSourceValue::FixedStack:
    return flat::PointerKind::Slot;
  case PseudoSourceValue::Stack:
    return flat::PointerKind::Stack;
  case PseudoSourceValue::GOT:
    return flat::PointerKind::Got;
  case PseudoSourceValue::JumpTable:
    return flat::PointerKind::JumpTable;
  case PseudoSourceValue::ConstantPool:
    return flat::PointerKind::ConstantPool;
  default:
    return flat::PointerKind::Other;
  }
}

flat::PointerKind getPointerKind(const Value *Pointer) {
  if (!Pointer)
    return flat::PointerKind::Unknown;
  return isa<Constant>(Pointer) ? flat::PointerKind::Constant : flat::PointerKind::Value;
}

class Flattener {
public:
  /// The result is valid until the next call.
  flat::Function flattenFunction(const MachineFunction &Function) {
    MF = &Function;
    const auto Clear = [](auto &...Containers) { (Containers.clear(), ...); };
    Clear(Ids, Indices, Names, Blocks, Edges, Insts, Operands, Accesses, Expressions, Masks, Objects, LiveIns, Reserved,
          CalleeSaved, Substitutions);
    StringAllocator.Reset();
    LayoutIndices.resize(MF->getNumBlockIDs());
    for (const auto &[LayoutIndex, MBB] : enumerate(*MF))
      LayoutIndices[MBB.getNumber()] = LayoutIndex;
    for (const MachineBasicBlock &MBB : *MF)
      addBlock(MBB);
    addFrame();
    return buildFunction();
  }

private:
  flat::Function buildFunction() const {
    const MachineFrameInfo &Frame = MF->getFrameInfo();
    const ArrayRef<flat::StackObject> AllObjects(Objects);
    return {.Blocks = toSlice(Blocks),
            .Edges = toSlice(Edges),
            .LiveIns = toSlice(LiveIns),
            .Insts = toSlice(Insts),
            .Operands = toSlice(Operands),
            .Accesses = toSlice(Accesses),
            .Expressions = toSlice(Expressions),
            .RegisterMasks = toSlice(Masks),
            .FixedObjects = toSlice(AllObjects.take_front(Frame.getNumFixedObjects())),
            .LocalObjects = toSlice(AllObjects.drop_front(Frame.getNumFixedObjects())),
            .Substitutions = toSlice(Substitutions),
            .Reserved = toSlice(Reserved),
            .CalleeSaved = toSlice(CalleeSaved),
            .IsCalleeSavedInfoValid = Frame.isCalleeSavedInfoValid(),
            .HasCalls = Frame.hasCalls(),
            .HasTailCall = Frame.hasTailCall(),
            .HasFunclets = MF->hasEHFunclets() || MF->hasEHScopes(),
            .ReturnsTwice = MF->exposesReturnsTwice(),
            .UsesInstrRefs = MF->useDebugInstrRef()};
  }

  flat::Id getId(const void *Object) { return Object ? Ids.try_emplace(Object, Ids.size() + 1).first->second : 0; }

  uint32_t getLayoutIndex(const MachineBasicBlock &MBB) const { return LayoutIndices[MBB.getNumber()]; }

  uint32_t getSlotIndex(int FrameIndex) const { return FrameIndex - MF->getFrameInfo().getObjectIndexBegin(); }

  void addBlock(const MachineBasicBlock &MBB) {
    const size_t FirstInst = Insts.size(), FirstLiveIn = LiveIns.size();
    for (const MachineInstr &MI : MBB.instrs())
      addInst(MI);
    for (const auto &LiveIn : MBB.liveins())
      LiveIns.push_back(MCRegister(LiveIn.PhysReg).id());
    for (MachineBasicBlock::const_succ_iterator Succ = MBB.succ_begin(); Succ != MBB.succ_end(); ++Succ)
      Edges.push_back({.From = getLayoutIndex(MBB),
                       .To = getLayoutIndex(**Succ),
                       .Probability = MBB.getSuccProbability(Succ).getNumerator()});
    Blocks.push_back({.IsAddressTaken = MBB.hasAddressTaken(),
                      .IsLandingPad = MBB.isEHPad(),
                      .IsAsmGotoTarget = MBB.isInlineAsmBrIndirectTarget(),
                      .IsFuncletEntry = MBB.isEHFuncletEntry(),
                      .IsEhScopeEntry = MBB.isEHScopeEntry(),
                      .IsEhContinuation = isEHContTarget(MBB),
                      .CallFrameSize = MBB.getCallFrameSize(),
                      .InstCount = static_cast<uint32_t>(Insts.size() - FirstInst),
                      .LiveInCount = static_cast<uint32_t>(LiveIns.size() - FirstLiveIn)});
  }

  void addInst(const MachineInstr &MI) {
    for (const MachineOperand &MO : MI.operands())
      Operands.push_back(convertOperand(MO));
    for (const MachineMemOperand *MMO : MI.memoperands())
      Accesses.push_back(convertMemOperand(*MMO));
    const DILocation *Location = MI.isDebugInstr() ? MI.getDebugLoc().get() : nullptr;
    Insts.push_back({.Opcode = static_cast<uint16_t>(MI.getOpcode()),
                     .IsInBundle = MI.isBundledWithPred(),
                     .HasSymbol = MI.getPreInstrSymbol() || MI.getPostInstrSymbol(),
                     .Flags = flagsFromLlvm(MI.getFlags()),
                     .OperandCount = MI.getNumOperands(),
                     .AccessCount = MI.getNumMemOperands(),
                     .DebugNumber = MI.peekDebugInstrNum(),
                     .InlinedAt = getId(Location ? Location->getInlinedAt() : nullptr),
                     .HeapAllocMarker = getId(MI.getHeapAllocMarker()),
                     .PcSections = getId(MI.getPCSections()),
                     .Mmra = getId(MI.getMMRAMetadata()),
                     .DeactivationSymbol = getId(getDeactivationSymbol(MI)),
                     .CfiType = MI.getCFIType()});
  }

  flat::Operand convertOperand(const MachineOperand &MO) {
    using Kind = flat::OperandKind;
    const auto MakeOperand = [&](Kind OperandKind, uint32_t Index, int64_t Value = 0) {
      return flat::Operand{.Kind = OperandKind,
                           .Flags = {},
                           .TargetFlags = static_cast<uint16_t>(MO.getTargetFlags()),
                           .Index = Index,
                           .Value = Value};
    };
    switch (MO.getType()) {
    case MachineOperand::MO_Register:
      return {.Kind = Kind::Register,
              .Flags = getRegisterFlags(MO),
              .TargetFlags = 0,
              .Index = MO.getReg().id(),
              .Value = MO.getSubReg()};
    case MachineOperand::MO_Immediate:
      return MakeOperand(Kind::Immediate, 0, MO.getImm());
    case MachineOperand::MO_MachineBasicBlock:
      return MakeOperand(Kind::Block, getLayoutIndex(*MO.getMBB()));
    case MachineOperand::MO_FrameIndex:
      return MakeOperand(Kind::FrameIndex, getSlotIndex(MO.getIndex()));
    case MachineOperand::MO_ConstantPoolIndex:
      return MakeOperand(Kind::ConstantPool, MO.getIndex(), MO.getOffset());
    case MachineOperand::MO_JumpTableIndex:
      return MakeOperand(Kind::JumpTable, MO.getIndex());
    case MachineOperand::MO_GlobalAddress:
      return MakeOperand(Kind::Global, getId(MO.getGlobal()), MO.getOffset());
    case MachineOperand::MO_ExternalSymbol:
      return MakeOperand(Kind::External, getId(&*Names.insert(MO.getSymbolName()).first), MO.getOffset());
    case MachineOperand::MO_BlockAddress:
      return MakeOperand(Kind::BlockAddress, getId(MO.getBlockAddress()), MO.getOffset());
    case MachineOperand::MO_MCSymbol:
      return MakeOperand(Kind::Symbol, getId(MO.getMCSymbol()), MO.getOffset());
    case MachineOperand::MO_RegisterMask:
      return MakeOperand(Kind::RegisterMask, internRegMask(MO.getRegMask()));
    case MachineOperand::MO_Metadata:
      if (const auto *Expression = dyn_cast<DIExpression>(MO.getMetadata()))
        return MakeOperand(Kind::Expression, internExpression(*Expression));
      return MakeOperand(Kind::Metadata, getId(MO.getMetadata()));
    case MachineOperand::MO_DbgInstrRef:
      return MakeOperand(Kind::InstrRef, MO.getInstrRefInstrIndex(), MO.getInstrRefOpIndex());
    case MachineOperand::MO_CFIIndex:
      return MakeOperand(Kind::Cfi, MO.getCFIIndex());
    case MachineOperand::MO_CImmediate:
      return MakeOperand(Kind::Opaque, getId(MO.getCImm()));
    case MachineOperand::MO_FPImmediate:
      return MakeOperand(Kind::Opaque, getId(MO.getFPImm()));
    default: // Equal to no other operand.
      return MakeOperand(Kind::Opaque, getId(&MO));
    }
  }

  uint32_t internRegMask(const uint32_t *Words) {
    const auto [Entry, IsNew] = Indices.try_emplace(Words, Masks.size());
    if (IsNew)
      Masks.push_back({Words, MachineOperand::getRegMaskSize(MF->getSubtarget().getRegisterInfo()->getNumRegs())});
    return Entry->second;
  }

  // LLVM's own printer would number the module's metadata first.
  uint32_t internExpression(const DIExpression &Expression) {
    const auto [Entry, IsNew] = Indices.try_emplace(&Expression, Expressions.size());
    if (IsNew) {
      SmallString<128> Text;
      raw_svector_ostream Out(Text);
      ListSeparator Comma;
      Out << "!DIExpression(";
      for (const DIExpression::ExprOperand &Op : Expression.expr_ops()) {
        Out << Comma << dwarf::OperationEncodingString(Op.getOp());
        for (unsigned Arg = 0; Arg < Op.getNumArgs(); ++Arg)
          Out << Comma << Op.getArg(Arg);
      }
      Out << ')';
      Expressions.push_back(toByteSlice(StringSaver(StringAllocator).save(Text.str())));
    }
    return Entry->second;
  }

  flat::MemAccess convertMemOperand(const MachineMemOperand &MMO) {
    const PseudoSourceValue *Source = MMO.getPseudoValue();
    const auto *Slot = dyn_cast_or_null<FixedStackPseudoSourceValue>(Source);
    const LocationSize Size = MMO.getSize();
    const bool IsSized = Size.isPrecise() && !Size.isScalable() && isUInt<32>(Size.getValue().getKnownMinValue());
    return {.Kind = Source ? getPointerKind(*Source) : getPointerKind(MMO.getValue()),
            .IsLoad = MMO.isLoad(),
            .IsStore = MMO.isStore(),
            .IsVolatile = MMO.isVolatile(),
            .IsNonTemporal = MMO.isNonTemporal(),
            .IsDereferenceable = MMO.isDereferenceable(),
            .IsInvariant = MMO.isInvariant(),
            .Ordering = static_cast<uint8_t>(MMO.getMergedOrdering()),
            .Pointer = Slot ? getSlotIndex(Slot->getFrameIndex()) : getId(MMO.getOpaqueValue()),
            .AddressSpace = MMO.getAddrSpace(),
            .Size = IsSized ? static_cast<uint32_t>(Size.getValue().getKnownMinValue()) : 0,
            .Offset = MMO.getOffset()};
  }

  void addFrame() {
    const MachineFrameInfo &Frame = MF->getFrameInfo();
    for (int Index = Frame.getObjectIndexBegin(); Index < Frame.getObjectIndexEnd(); ++Index) {
      const bool IsDead = Frame.isDeadObjectIndex(Index);
      Objects.push_back({.Offset = IsDead ? 0 : Frame.getObjectOffset(Index),
                         .Size = IsDead ? 0 : static_cast<uint64_t>(Frame.getObjectSize(Index)),
                         .SavedRegister = 0,
                         .IsRestored = true,
                         .IsSpillSlot = Frame.isSpillSlotObjectIndex(Index),
                         .IsVariableSized = Frame.isVariableSizedObjectIndex(Index),
                         .IsImmutable = Frame.isImmutableObjectIndex(Index),
                         .IsAliased = Frame.isAliasedObjectIndex(Index),
                         .HasUnknownOffset = IsDead || Frame.getStackID(Index) != TargetStackID::Default});
    }
    // Each callee-saved register gets a separate object, because some have no stack slot.
    for (const CalleeSavedInfo &Saved : Frame.getCalleeSavedInfo())
      Objects.push_back({.Offset = 0,
                         .Size = 0,
                         .SavedRegister = static_cast<uint16_t>(Saved.getReg().id()),
                         .IsRestored = Saved.isRestored(),
                         .IsSpillSlot = true,
                         .IsVariableSized = false,
                         .IsImmutable = false,
                         .IsAliased = false,
                         .HasUnknownOffset = false});

    for (const MachineFunction::DebugSubstitution &Entry : MF->DebugValueSubstitutions)
      Substitutions.push_back({.FromNumber = Entry.Src.first,
                               .FromOperand = Entry.Src.second,
                               .ToNumber = Entry.Dest.first,
                               .ToOperand = Entry.Dest.second,
                               .SubReg = Entry.Subreg});

    const MachineRegisterInfo &Registers = MF->getRegInfo();
    for (const unsigned Reg : Registers.getReservedRegs().set_bits())
      Reserved.push_back(Reg);
    for (const MCPhysReg *Reg = Registers.getCalleeSavedRegs(); Reg && *Reg; ++Reg)
      CalleeSaved.push_back(*Reg);
  }

  const MachineFunction *MF = nullptr;
  std::vector<uint32_t> LayoutIndices;
  DenseMap<const void *, flat::Id> Ids;
  DenseMap<const void *, uint32_t> Indices;
  StringSet<> Names;
  BumpPtrAllocator StringAllocator;

  std::vector<flat::Block> Blocks;
  std::vector<flat::Edge> Edges;
  std::vector<flat::Inst> Insts;
  std::vector<flat::Operand> Operands;
  std::vector<flat::MemAccess> Accesses;
  std::vector<flat::Slice<uint8_t>> Expressions;
  std::vector<flat::Slice<uint32_t>> Masks;
  std::vector<flat::StackObject> Objects;
  std::vector<flat::Substitution> Substitutions;
  std::vector<uint16_t> LiveIns, Reserved, CalleeSaved;
};

} // namespace

flat::Function mirctl::flattenFunction(const MachineFunction &MF) {
  // Reuses the arrays' allocations across functions.
  static thread_local Flattener Instance;
  return Instance.flattenFunction(MF);
}
