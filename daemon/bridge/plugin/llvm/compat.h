// The differences between LLVM versions in the interfaces that the plugin uses.

#ifndef MIRCTL_COMPAT_H
#define MIRCTL_COMPAT_H

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"

namespace mirctl {

#if LLVM_VERSION_MAJOR >= 22
static_assert(llvm::MachineInstr::InBounds == 1 << 22);
inline bool hasSavePoint(const llvm::MachineFrameInfo &Frame) { return !Frame.getSavePoints().empty(); }
inline const void *getDeactivationSymbol(const llvm::MachineInstr &MI) { return MI.getDeactivationSymbol(); }
#else
inline bool hasSavePoint(const llvm::MachineFrameInfo &Frame) { return Frame.getSavePoint(); }
inline const void *getDeactivationSymbol(const llvm::MachineInstr &) { return nullptr; }
#endif

#if LLVM_VERSION_MAJOR >= 21
inline bool isEHContTarget(const llvm::MachineBasicBlock &MBB) { return MBB.isEHContTarget(); }
inline llvm::DebugLoc getMergedLocation(const llvm::DebugLoc &A, const llvm::DebugLoc &B) {
  return llvm::DebugLoc::getMergedLocation(A, B);
}
#else
inline bool isEHContTarget(const llvm::MachineBasicBlock &MBB) { return MBB.isEHCatchretTarget(); }
inline llvm::DebugLoc getMergedLocation(const llvm::DebugLoc &A, const llvm::DebugLoc &B) {
  return llvm::DILocation::getMergedLocation(A, B);
}
#endif

#if LLVM_VERSION_MAJOR >= 20
using GenericDiagnostic = llvm::DiagnosticInfoGeneric;
inline void eraseCallInfo(llvm::MachineFunction &MF, const llvm::MachineInstr &MI) {
  if (MI.shouldUpdateAdditionalCallInfo())
    MF.eraseAdditionalCallInfo(&MI);
}
#else
using GenericDiagnostic = llvm::DiagnosticInfoInlineAsm;
inline void eraseCallInfo(llvm::MachineFunction &MF, const llvm::MachineInstr &MI) {
  if (MI.shouldUpdateCallSiteInfo())
    MF.eraseCallSiteInfo(&MI);
}
#endif

} // namespace mirctl

#endif
