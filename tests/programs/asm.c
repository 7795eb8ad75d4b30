// Inline assembly: tied, early-clobber and memory operands, strings that need escapes, and asm goto.
int report(int);

#ifdef __x86_64__
#define ADD "addl %2, %0"
#define COPY "movl %1, %0"
#define JUMP_IF "testl %0, %0; jnz %l1"
#define JUMP_WITH "movl %1, %0; jmp %l2"
int segment(int __seg_gs *p) { return *p; }
int carry(unsigned a) { int set; __asm__("addl $1, %1" : "=@ccc"(set), "+r"(a)); return set ? report(1) : 0; }
#else
#define ADD "add %w0, %w0, %w2"
#define COPY "mov %w0, %w1"
#define JUMP_IF "cbnz %w0, %l1"
#define JUMP_WITH "mov %w0, %w1\n\tb %l2"
#endif

int tied(int a, int b) { __asm__(ADD : "=r"(a) : "0"(a), "r"(b) : "cc"); return a; }
int early(int a) { int out; __asm__(COPY : "=&r"(out) : "r"(a)); return out + a; }
void memory(int *p) { __asm__ volatile("nop /* $ \"quoted\" ; # */\n" : "+m"(*p) : "i"(42) : "memory"); }

int in_both_successors(int a) {
  if (a) { __asm__ volatile("nop"); return report(1) + 1; }
  __asm__ volatile("nop");
  return report(2) + 1;
}

int jump(int a) {
  __asm__ goto(JUMP_IF : : "r"(a) : "cc" : taken);
  return report(3) + 1;
taken:
  return report(4) + 1;
}

int jump_with_output(int a) {
  int out;
  __asm__ goto(JUMP_WITH : "=r"(out) : "r"(a) : : taken);
  return out;
taken:
  return report(out);
}
