// Stack frames and calling conventions: varargs, shared slots, variable sizes, pushed arguments, thread-locals.
typedef struct { long word[6]; } Record;

void fill(int *), take(Record);
long many(long, long, long, long, long, long, long, long, long, long, long);
__attribute__((returns_twice)) int save_context(void *);
extern _Thread_local int errors;
static _Thread_local long ticks, tocks;
struct { int head[3]; int tail; } state;

double sum(int count, ...) {
  __builtin_va_list arguments;
  __builtin_va_start(arguments, count);
  double total = 0;
  while (count--) total += count & 1 ? __builtin_va_arg(arguments, double) : __builtin_va_arg(arguments, int);
  __builtin_va_end(arguments);
  return total;
}

void shared_slot(int first) {
  if (first) { int early[8]; fill(early); }
  else { int late[8]; fill(late); fill(late + 1); }
}

int leaf_with_locals(int at) { volatile int cells[8]; cells[at] = 1; return cells[2]; }
int variable_size(int count) { int cells[count]; fill(cells); return cells[count / 2]; }
int over_aligned(int count) { _Alignas(64) int line[16]; int cells[count]; fill(line); fill(cells); return line[3]; }
int large_frame(void) { int pages[5000]; fill(pages); return pages[4999]; }

long pushed(long a, long b) {
  if (a > b) return many(a, b, 1, 2, 3, 4, 5, 6, 7, a, b) + 1;
  return many(b, a, 1, 2, 3, 4, 5, 6, 7, a, b) - 1;
}

long from_stack(long a, long b, long c, long d, long e, long f, long g, long h, long i, Record record) {
  if (a) take(record);
  return b + c + d + e + f + g + h + i;
}

long thread_locals(int failed) {
  if (failed) errors++;
  tocks += failed;
  return ticks++ + tocks + state.tail++;
}

int twice(void *buffer) { return save_context(buffer) ? errors : 0; }
void *caller(int frame) { return frame ? __builtin_frame_address(0) : __builtin_return_address(0); }
long through_pointer(long (*step)(long), long a) { return a ? step(a) + 1 : step(7); }
int quoted_name(int *zähler) { return *zähler; }
short middle_bits(const long *word) { return (short)(*word >> 16); }

long crowded(const volatile long *in) {
  long a = *in, b = *in, c = *in, d = *in, e = *in, f = *in, g = *in, h = *in, i = *in, j = *in, k = *in, l = *in;
  return *in ? a * b + c * d + e * f + g * h + i * j + k * l : a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ i ^ j ^ k ^ l;
}
