// Floating point, wide integers, vectors and atomics.
typedef float Floats __attribute__((vector_size(16)));
typedef int Ints __attribute__((vector_size(16)));

double observe(double);
_Atomic int turn;

double unordered(double a, double b) {
  const float scale = 1.5f;
  const long double precise = 0.1L;
  if (a == b) return observe(a * scale);
  if (a != 2.25) return observe(b + (double)precise) * 3;
  return __builtin_isnan(b) ? 0 : a / b;
}

long double extended(long double a, int n) { return n ? a * a + n : -a; }
_Float16 half(_Float16 a) { const _Float16 two = 2; return a > 0 ? a * two : a; }
__bf16 brain(__bf16 *out) { const __bf16 two = 2; *out = two; return two; }

unsigned __int128 wide(unsigned __int128 a, int shift) {
  const unsigned __int128 big = (unsigned __int128)1 << 100;
  return a > big ? a >> shift : a * big + 1;
}

Floats swizzle(Floats a, Floats b, int low) {
  return low ? __builtin_shufflevector(a, b, 1, 0, -1, 2) : __builtin_shufflevector(a, b, 7, 2, 5, 0) * a;
}

Ints streamed(Ints *from, Ints *to) {
  Ints value = __builtin_nontemporal_load(from);
  __builtin_nontemporal_store(value + 1, to);
  return value;
}

void masked(int *restrict to, const int *restrict from, const int *restrict when, int count) {
  for (int i = 0; i < count; i++)
    if (when[i] > 0) to[i] = from[i] + 1;
}

float dot(const float *a, const float *b, unsigned count) {
  float total = 0;
  for (unsigned i = 0; i < count; i++) total += a[i] * b[i];
  return total;
}

int lock(int *word, int spin) {
  int expected = 0;
  while (!__atomic_compare_exchange_n(word, &expected, 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE)) {
    if (!spin--) return __atomic_load_n(word, __ATOMIC_RELAXED);
    expected = 0;
  }
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  turn++;
  __atomic_thread_fence(__ATOMIC_RELEASE);
  return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

long exact_difference(const long *a, const long *b) { return a - b; }
long disjoint_bits(long a, unsigned char tag) { return a * 16 | (tag & 15); }

// Merging the first two stores joins their alias scopes in a node that only the machine code names.
static inline void reset(int *restrict low, int *restrict high, int *restrict resets) { *low = 0; *high = 0; ++*resets; }
void reset_pair(int *pair, int *resets) { reset(pair, pair + 1, resets); }
