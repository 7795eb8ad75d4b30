// The class of a pointer operand depends on the ABI: x32 has 32-bit addresses, and before LLVM 22 a tail call under the
// Microsoft convention has the System V opcode with another class.
//
// RUN: dump() { clang-19 --target=$1 -O2 -S %s -o %t -mllvm -stop-after=finalize-isel; }
// RUN: dump x86_64-linux-gnux32
// RUN: mirctl verify %t
// RUN: dump x86_64-windows-msvc
// RUN: mirctl verify %t
// RUN: dump x86_64-linux-gnu
// RUN: mirctl verify %t
// RUN: sed 's/define dso_local win64cc/define dso_local/' %t | not mirctl verify - 2>&1 | FileCheck %s
//
// CHECK: error: operand 0 must be of class `gr64_tc`

typedef long (*Callback)(long, long, long, long);
typedef long(__attribute__((ms_abi)) * MicrosoftCallback)(long, long, long, long);

long call_default(Callback *table, long index, long a, long b) { return table[index * 3 + a](1, index, a, b); }

__attribute__((ms_abi)) long call_microsoft(MicrosoftCallback *table, long index, long a, long b) {
  return table[index * 3 + a](1, index, a, b);
}
