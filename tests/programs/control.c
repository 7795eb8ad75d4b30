// Control flow: jump tables, computed goto, shared tails, common code in both successors, tail calls, noreturn calls.
typedef unsigned long long u64;

int emit(int), rest(int), note(const char *, int);
_Noreturn void give_up(const char *);
extern int depth;
static const char *const colours[] = {"red", "green", "blue", "grey"};

int dense_switch(int op, int a, int b) {
  switch (op) {
  case 0: a += b; return emit(a) + 1;
  case 1: a -= b; return emit(a) + 1;
  case 2: a *= b; return emit(a) + 1;
  case 3: if (b == 0) give_up("division"); return a / b;
  case 4: case 9: return note(colours[a & 3], b);
  case 5: return emit(a << (b & 31));
  case 6: depth++; __attribute__((fallthrough));
  case 7: depth += a; return note("deep", depth) + 1;
  default: give_up("operator");
  }
}

int sparse_switch(u64 key) {
  switch (key) {
  case 3: case 17: case 40: return emit(1);
  case 1000: return emit(2) * 3;
  case 1ULL << 40: return emit(5) * 3;
  }
  return -65521;
}

long interpret(const unsigned char *code, long top) {
  static const void *const steps[] = {&&increment, &&twice, &&call, &&halt};
  goto *steps[*code++ & 3];
increment: top += 1; goto *steps[*code++ & 3];
twice: top *= 2; goto *steps[*code++ & 3];
call: top = emit((int)top); goto *steps[*code++ & 3];
halt: return top;
}

void *resume_point(int early) {
  if (early) goto über;
  emit(0);
über:
  emit(1);
  return &&über;
}

int both_successors(int flag, int *out, int a) {
  if (flag > 7) {
    int scaled = a * 3;
    *out = note("high", scaled);
    return scaled;
  }
  int shifted = a * 3;
  out[1] = note("low", shifted) + emit(2);
  return shifted + 1;
}

int same_arguments(int which, int a, int b) {
  if (which) return emit(b) + a;
  return note(0, b) - emit(b);
}

int tail_if(int a) { return a > 3 ? emit(a) : note("small", a); }

int unpredictable(int a, int b) {
  if (__builtin_unpredictable(a < b)) return emit(a) ^ 5;
  return b;
}

int kept_apart(int a) {
  int result;
  if (a) [[clang::nomerge]] result = emit(1);
  else [[clang::nomerge]] result = emit(1);
  return result + 1;
}

int find(const int *rows, int width, int height, int expected) {
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) {
      int cell = rows[y * width + x];
      if (cell < 0) continue;
      if (cell == expected) return y;
      if (__builtin_expect(cell > 1000, 0)) give_up("range");
    }
  return -1;
}

int early_exit(int *p) {
  if (!p) return 0;
  int first = emit(*p);
  return first + emit(first);
}

__attribute__((optnone, noinline)) int untouched(int a) { return a ? emit(1) + 2 : emit(2) + 2; }

__attribute__((minsize)) int small_dispatch(int a) { return a == 4 ? emit(a) : rest(a); }
