// Applies the planner's steps to a MachineFunction. All legality checks are in the planner.

#include "bridge.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"

using namespace llvm;
using namespace mirctl;

static_assert(flagsToLlvm(1 << 1) == MachineInstr::FrameDestroy && flagsToLlvm(1 << 2) == MachineInstr::FmNoNans &&
              flagsToLlvm(1 << 13) == MachineInstr::NoMerge && flagsToLlvm(1 << 20) == 1 << 22);

namespace {

void setRegister(MachineOperand &MO, Register Reg, flat::RegisterFlags Flags) {
  MO.setReg(Reg);
  if (MO.isDef()) {
    MO.setIsDead(Flags.IsDead);
    MO.setIsEarlyClobber(Flags.IsEarlyClobber);
  } else {
    MO.setIsKill(Flags.IsKilled);
  }
  MO.setIsUndef(Flags.IsUndef);
  MO.setIsRenamable(Flags.IsRenamable);
}

// The planner has only summaries of debug locations and memory operands, so the originals are merged here.
void mergeMetadata(MachineFunction &MF, MachineInstr &Kept, const MachineInstr &Duplicate) {
  Kept.setDebugLoc(getMergedLocation(Kept.getDebugLoc(), Duplicate.getDebugLoc()));
  // A list of memory operands is a union of possible accesses. An empty list means an unknown access.
  SmallVector<MachineMemOperand *, 2> Accesses;
  if (!Kept.memoperands_empty() && !Duplicate.memoperands_empty()) {
    append_range(Accesses, Kept.memoperands());
    for (MachineMemOperand *DuplicateMMO : Duplicate.memoperands()) {
      const auto IsSame = [&](const MachineMemOperand *KeptMMO) {
        return *KeptMMO == *DuplicateMMO && !KeptMMO->isAtomic() && !DuplicateMMO->isAtomic();
      };
      if (none_of(Accesses, IsSame))
        Accesses.push_back(DuplicateMMO);
    }
  }
  Kept.setMemRefs(MF, Accesses);
}

void dropIterationAliasInfo(MachineFunction &MF, MachineInstr &MI) {
  SmallVector<MachineMemOperand *, 2> Accesses;
  for (const MachineMemOperand *MMO : MI.memoperands()) {
    const bool IsLocal = MMO->getValue() && !isa<Constant>(MMO->getValue());
    AAMDNodes Metadata = MMO->getAAInfo();
    Metadata.Scope = Metadata.NoAlias = nullptr;
    Accesses.push_back(MF.getMachineMemOperand(
        IsLocal ? MachinePointerInfo(MMO->getAddrSpace()) : MMO->getPointerInfo(), MMO->getFlags(),
        MMO->getMemoryType(), IsLocal ? MMO->getAlign() : MMO->getBaseAlign(), Metadata, MMO->getRanges(),
        MMO->getSyncScopeID(), MMO->getSuccessOrdering(), MMO->getFailureOrdering()));
  }
  MI.setMemRefs(MF, Accesses);
}

MachineInstr *copyUndefined(MachineFunction &MF, const MachineInstr &Value) {
  MachineInstr *Copy = MF.CloneMachineInstr(&Value);
  for (MachineOperand &Source : Copy->debug_operands())
    Source.ChangeToRegister(Register(), /*isDef=*/false);
  return Copy;
}

MachineInstr *copyFragmentUndefined(MachineFunction &MF, const MachineInstr &Value) {
  return BuildMI(MF, Value.getDebugLoc(), MF.getSubtarget().getInstrInfo()->get(TargetOpcode::DBG_VALUE),
                 /*IsIndirect=*/false, Register(), Value.getDebugVariable(),
                 DIExpression::convertToUndefExpression(Value.getDebugExpression()));
}

} // namespace

void mirctl::replaySteps(MachineFunction &MF, ArrayRef<flat::Step> Steps) {
  std::vector<MachineBasicBlock *> Blocks;
  std::vector<MachineInstr *> Insts;
  for (MachineBasicBlock &MBB : MF) {
    Blocks.push_back(&MBB);
    for (MachineInstr &MI : MBB.instrs())
      Insts.push_back(&MI);
  }
  const auto DefineInst = [&](uint32_t Inst, MachineInstr *MI) {
    Insts.resize(std::max<size_t>(Insts.size(), Inst + 1));
    Insts[Inst] = MI;
  };
  // A later step may copy an erased debug value, so erasure is deferred to the end.
  SmallPtrSet<MachineInstr *, 16> Erased;
  const auto MoveInst = [&](MachineInstr *MI, MachineBasicBlock *To, MachineBasicBlock::iterator Before) {
    Erased.erase(MI);
    if (MI->getParent())
      To->splice(Before, MI->getParent(), MI);
    else
      To->insert(Before, MI);
  };

  using Tag = flat::Step::Tag;
  for (const flat::Step &Step : Steps) {
    switch (Step.tag) {
    case Tag::MoveBefore:
      MoveInst(Insts[Step.MoveBefore.Inst], Insts[Step.MoveBefore.Before]->getParent(), Insts[Step.MoveBefore.Before]);
      break;
    case Tag::MoveToStart:
      MoveInst(Insts[Step.MoveToStart.Inst], Blocks[Step.MoveToStart.Block], Blocks[Step.MoveToStart.Block]->begin());
      break;
    case Tag::MoveToEnd:
      MoveInst(Insts[Step.MoveToEnd.Inst], Blocks[Step.MoveToEnd.Block], Blocks[Step.MoveToEnd.Block]->end());
      break;
    case Tag::Erase:
      Erased.insert(Insts[Step.Erase.Inst]);
      break;
    case Tag::MergeMetadata:
      mergeMetadata(MF, *Insts[Step.MergeMetadata.Kept], *Insts[Step.MergeMetadata.Duplicate]);
      break;
    case Tag::DropIterationAliasInfo:
      dropIterationAliasInfo(MF, *Insts[Step.DropIterationAliasInfo.Inst]);
      break;
    case Tag::SetFlags:
      Insts[Step.SetFlags.Inst]->setFlags((Insts[Step.SetFlags.Inst]->getFlags() & ~flagsToLlvm(~0U)) |
                                          flagsToLlvm(Step.SetFlags.Flags));
      break;
    case Tag::SetRegister:
      setRegister(Insts[Step.SetRegister.Inst]->getOperand(Step.SetRegister.Operand), Step.SetRegister.Register,
                  Step.SetRegister.Flags);
      break;
    case Tag::SetDebugNumber:
      Insts[Step.SetDebugNumber.Inst]->setDebugInstrNum(Step.SetDebugNumber.Number);
      break;
    case Tag::Substitute:
      MF.makeDebugValueSubstitution({Step.Substitute.FromNumber, Step.Substitute.FromOperand},
                                    {Step.Substitute.ToNumber, Step.Substitute.ToOperand});
      break;
    case Tag::Copy:
      DefineInst(Step.Copy.Copy, MF.CloneMachineInstr(Insts[Step.Copy.Value]));
      break;
    case Tag::CopyUndefined:
      DefineInst(Step.CopyUndefined.Copy, copyUndefined(MF, *Insts[Step.CopyUndefined.Value]));
      break;
    case Tag::CopyFragmentUndefined:
      DefineInst(Step.CopyFragmentUndefined.Copy, copyFragmentUndefined(MF, *Insts[Step.CopyFragmentUndefined.Value]));
      break;
    case Tag::ClearLiveIns:
      Blocks[Step.ClearLiveIns.Block]->clearLiveIns();
      break;
    case Tag::AddLiveIn:
      Blocks[Step.AddLiveIn.Block]->addLiveIn(MCRegister(Step.AddLiveIn.Register));
      break;
    }
  }
  for (MachineInstr *MI : Erased) {
    eraseCallInfo(MF, *MI);
    MI->eraseFromParent();
  }
}
