// llc cannot parse the CFI that it prints for this leaf.
// RUN: source %S/Inputs/resume.sh
// RUN: assert_resumes branch-folder --target=aarch64-linux-gnu %s
// RUN: not llc -start-before=branch-folder a.mir -o /dev/null
// A flag that mirctl does not know changes nothing, and the output gets llc's default name.
// RUN: mirctl llc -start-before branch-folder -misched-limit 256 -filetype=obj a.mir && cmp a.o direct.o
int leaf(int i) { volatile int a[8]; a[i] = 1; return a[0]; }
