// A description file and a packed file each record their LLVM version.
//
// RUN: data=%S/../../../targets/data
// RUN: clang-19 --target=x86_64-linux-gnu -O2 -g -S %s -o %t.mir -mllvm -stop-before=branch-folder
// RUN: mirctl fold %t.mir -o %t.expected
// RUN: not cmp -s %t.mir %t.expected
// RUN: mirctl fold --target-description $data/19/x86_64.bin %t.mir | cmp - %t.expected
// RUN: mirctl pack %t.mir -o %t.mirb
// RUN: mirctl fold %t.mirb | cmp - %t.expected
// RUN: not mirctl fold --target-description $data/22/x86_64.bin %t.mirb 2>&1 | FileCheck %s
//
// CHECK: error: the file was packed for LLVM 19{{.*}} the target description is for LLVM 22

int first(int), second(int);

int choose(int value) {
  if (value > 3)
    return first(value) * 5 + 1;
  return second(value) * 7 + 2;
}
