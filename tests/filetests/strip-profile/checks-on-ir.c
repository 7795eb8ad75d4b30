// --check-each and --verify-each apply to a .ll file too.
// RUN: clang --target=x86_64-linux-gnu -O2 -g -S -emit-llvm %s -o input.ll
// RUN: mirctl run -p strip-profile --check-each --verify-each input.ll -o output.ll 2>&1 | FileCheck %s
// RUN: mirctl strip-profile input.ll | cmp - output.ll
// CHECK: input.ll: Machine IR debug info check: PASS after `strip-profile`

// RUN: mirctl strip-debug input.ll | not mirctl run -p strip-profile --check-each - 2>&1 | FileCheck %s --check-prefix=BARE
// BARE: <stdin>: error: `--check-each` needs debug info

// RUN: sed 's/^  ret /&?/' input.ll >invalid.ll
// RUN: mirctl run -p strip-profile invalid.ll -o /dev/null
// RUN: not mirctl run -p strip-profile --verify-each invalid.ll 2>&1 | FileCheck %s --check-prefix=INVALID
// INVALID: invalid.ll:{{[0-9]+}}:7: error: {{.*}}`?`
int get_value(void) { return 0; }
void reset(void) {}
