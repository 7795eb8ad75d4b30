// RUN: clang --target=aarch64-linux-gnu -O2 -emit-llvm -c %s -o - | llc -stop-after=aarch64-jump-tables -o %t.mir
// RUN: grep -q JumpTableDest8 %t.mir
// RUN: mirctl fmt %t.mir -o %t.expected
// RUN: mirctl fold --aggressive --check %t.mir | cmp - %t.expected
// RUN: mirctl fold --explain %t.mir -o /dev/null 2>&1 | FileCheck %s
// One-byte table entries hold the distances between the cases, so the function stays as it is.
// CHECK: stopped: moving code would invalidate {{.*}} a compressed jump table
void act(int);
void dispatch(int selector, int *out) {
  switch (selector) {
  case 0: act(3); break;
  case 1: *out = 5; break;
  case 2: act(7); act(1); break;
  case 3: out[1] = 2; break;
  case 4: out[2] = 9; act(1); break;
  case 5: out[3] = 1; break;
  case 6: out[4] = 4; act(2); break;
  case 7: act(8); out[5] = 6; break;
  case 8: out[6] = 3; break;
  case 9: out[7] = 8; break;
  case 10: out[8] = 7; break;
  case 11: out[9] = 2; act(5); break;
  case 12: out[10] = 1; break;
  }
}
