// Plain llc loses `.variant_pcs`, and before the prologue it no longer saves the SVE registers.
// RUN: source %S/Inputs/resume.sh
// RUN: assert_resumes branch-folder --target=aarch64-linux-gnu -march=armv9-a %s
// RUN: assert_resumes prologepilog --target=aarch64-linux-gnu -march=armv9-a %s
void g(void);
__SVInt32_t keeps(__SVInt32_t a) { g(); return a; }
