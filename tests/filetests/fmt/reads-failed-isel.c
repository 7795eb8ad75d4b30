// GlobalISel fails on this function while lowering a call. The text is preserved, and no pass runs on it.
// RUN: clang --target=x86_64-linux-gnu -O1 -emit-llvm -c %s -o input.bc
// RUN: llc -global-isel -global-isel-abort=0 -stop-after=irtranslator input.bc -o input.mir
// RUN: FileCheck %s <input.mir
// RUN: mirctl run -p hoist,fold --aggressive --check --verify-each input.mir | cmp - input.mir
// RUN: mirctl run -p debugify,check-debugify,strip-debug input.mir | FileCheck %s
// RUN: mirctl pack input.mir -o input.mirb
// RUN: mirctl fmt input.mirb | cmp - input.mir
// RUN: mirctl fold --explain input.mir | FileCheck %s --check-prefix=EXPLAIN
// CHECK: failedISel: true
// CHECK: ADJCALLSTACKDOWN64 implicit-def $rsp
// EXPLAIN: left alone, because instruction selection failed
struct Large {
  long values[40];
};
void consume(struct Large);
void pass_by_value(struct Large *large) { consume(*large); }
