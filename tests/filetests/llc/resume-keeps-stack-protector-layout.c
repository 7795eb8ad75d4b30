// RUN: clang --target=x86_64-linux-gnu -O2 -fPIC -fstack-protector-strong -emit-llvm -c %s -o %t.bc
// RUN: clang --target=x86_64-linux-gnu -DDRIVER -c %s -o %t.main.o
// RUN: detects_overflow() { clang %t.s %t.main.o -o %t.exe && { %t.exe AAAAAAAAAAAA 2>&1 || true; } | grep -q 'stack smashing'; }
// RUN: llc -O2 -relocation-model=pic %t.bc -o %t.s
// RUN: detects_overflow
// RUN: llc -O2 -relocation-model=pic -stop-after=finalize-isel %t.bc -o %t.mir
// RUN: mirctl llc -O2 -relocation-model=pic -start-after=finalize-isel %t.mir -o %t.s
// RUN: detects_overflow
// MIR text does not record which stack objects belong next to the guard, so the overflow reaches `admin` undetected.
#ifdef DRIVER
void keep(void *a, void *b) {}
long check(const char *);
int main(int argc, char **argv) { return check(argv[1]) != 0; }
#else
char *strcpy(char *, const char *);
void keep(void *, void *);
long check(const char *s) {
  long admin = 0;
  char buf[8];
  keep(&admin, buf); keep(buf, buf); keep(buf, 0); keep(0, buf); buf[0] = 1; keep(buf, 0); buf[1] = 2; keep(buf, 0); buf[2] = 2; keep(0, 0); buf[3] = 3; keep(0, 0);
  strcpy(buf, s); keep(0, 0);
  return admin;
}
#endif
