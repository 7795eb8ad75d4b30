// RUN: clang --target=x86_64-linux-gnu -O2 -g -emit-llvm -c %s -o - | llc -stop-before=branch-folder -o real.mir
// RUN: export MIRCTL_LLC=/absent
// RUN: mirctl llc -run-pass=mir-strip-debug real.mir -o - | FileCheck %s --check-prefix=KEPT
// RUN: mirctl llc -run-pass=mir-strip-debug -mir-strip-debugify-only=0 real.mir -o bare.mir
// RUN: not grep debug-location bare.mir
// RUN: mirctl llc -run-pass=mir-debugify bare.mir -o - | FileCheck %s --check-prefix=KEPT
// RUN: mirctl llc -run-pass=mir-debugify -debugify-level=locations bare.mir -o lines.mir
// RUN: grep -q debug-location lines.mir && not grep DBG_VALUE lines.mir
// KEPT: DBG_VALUE
int f(int x) { return x * 3; }
