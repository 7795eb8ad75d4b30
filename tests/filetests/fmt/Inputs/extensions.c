void notify(void);

#define DEFINE_FLOAT_OPERATIONS(Type, suffix)                                                                          \
  Type select_##suffix(Type left, Type right) { return left < right ? left * right : -right; }                         \
  long convert_##suffix(Type value) {                                                                                  \
    if (value == 0)                                                                                                    \
      notify();                                                                                                        \
    return value;                                                                                                      \
  }
DEFINE_FLOAT_OPERATIONS(_Float16, half)
DEFINE_FLOAT_OPERATIONS(double, double)
DEFINE_FLOAT_OPERATIONS(long double, long_double)

#define DEFINE_INTEGER_OPERATIONS(Type, suffix)                                                                        \
  Type divide_##suffix(Type left, Type right) { return left > 3 && right < 9 ? left / right + left % right : 0; }      \
  Type update_##suffix(_Atomic Type *target, Type value) {                                                             \
    __c11_atomic_compare_exchange_strong(target, &value, value + 1, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);               \
    return __c11_atomic_fetch_nand(target, value, __ATOMIC_SEQ_CST);                                                   \
  }
DEFINE_INTEGER_OPERATIONS(char, char)
DEFINE_INTEGER_OPERATIONS(long, long)
DEFINE_INTEGER_OPERATIONS(__int128, int128)

void gather(float *restrict output, const float *input, const int *indices, int count) {
  for (int index = 0; index < count; index++)
    if (indices[index])
      output[index] += input[indices[index]];
}

#ifdef __AMX_INT8__
#include <immintrin.h>

void multiply_tiles(void *data) {
  __tile1024i input = {16, 64}, sum = {16, 64};
  __tile_loadd(&input, data, 64);
  __tile_zero(&sum);
  notify();
  __tile_dpbssd(&sum, input, input);
  __tile_stored(data, 64, sum);
}
#endif

#ifdef __ARM_FEATURE_SVE
#include <arm_sme.h>

void use_za(void) __arm_streaming __arm_inout("za");

svfloat32_t load_first_faulting(svbool_t predicate, const float *data) {
  svsetffr();
  svfloat32_t values = svldff1(predicate, data);
  if (svptest_any(predicate, svrdffr()))
    notify();
  return values;
}

__attribute__((target("sme2"))) __arm_new("za") void switch_streaming_mode(void) {
  use_za();
  notify();
  use_za();
}
#endif
