// Converts a MachineFunction for the planner, and applies the planner's steps to it.

#ifndef MIRCTL_BRIDGE_H
#define MIRCTL_BRIDGE_H

#include "compat.h"
#include "flat.h"
#include "llvm/CodeGen/MachineFunction.h"

namespace mirctl {

template <typename Container> flat::Slice<typename Container::value_type> toSlice(const Container &Items) {
  return {.Data = Items.data(), .Size = Items.size()};
}

inline flat::Slice<uint8_t> toByteSlice(llvm::StringRef Text) {
  return {.Data = Text.bytes_begin(), .Size = Text.size()};
}

// LLVM has two bundle bits between the frame flags and the other flags. `InstFlags` omits them.
constexpr uint32_t FrameFlagsMask = 3, OtherFlagsMask = 0x1ffffc;
constexpr uint32_t flagsFromLlvm(uint32_t Flags) { return (Flags & FrameFlagsMask) | ((Flags >> 2) & OtherFlagsMask); }
constexpr uint32_t flagsToLlvm(uint32_t Flags) { return (Flags & FrameFlagsMask) | ((Flags & OtherFlagsMask) << 2); }

/// Returns a flat copy of `MF`, which is valid until the next call on this thread.
flat::Function flattenFunction(const llvm::MachineFunction &MF);

/// Applies `Steps`. `MF` must be unchanged since it was flattened.
void replaySteps(llvm::MachineFunction &MF, llvm::ArrayRef<flat::Step> Steps);

} // namespace mirctl

#endif
