#!/usr/bin/env bash
# Creates the input files for the documented commands in the current directory.
set -euo pipefail

mkdir examples build
cp "$REPOSITORY/examples/func.mir" examples
cp examples/func.mir .
cp func.mir build/one.mir
cp func.mir build/two.mir

mkdir tests
cp "$REPOSITORY"/tests/filetests/llc/Inputs/suite/* tests

cat >x.c <<'END'
int next_token(void) { static int count; return ++count; }
int parse_expr(void) { return next_token() > 2 ? next_token() : 0; }
int main(void) { return parse_expr(); }
END
clang -O1 -g -fno-inline -c -emit-llvm x.c -o a.bc
cp a.bc x.bc
llc -stop-before=branch-folder a.bc -o big.mir

# The same program, with and without weights on its branch.
cat >plain.ll <<'END'
source_filename = "choose.c"
declare void @rare()
define void @choose(i1 %flag) {
  br i1 %flag, label %call, label %done
call:
  call void @rare()
  br label %done
done:
  ret void
}
END
llc -stop-before=branch-folder -o plain.mir <plain.ll
sed 's/, label %done$/&, !prof !{!"branch_weights", i32 1, i32 9}/' plain.ll | llc -stop-before=branch-folder -o profiled.mir
not cmp --quiet plain.mir profiled.mir
