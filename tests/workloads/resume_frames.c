// Ordinary frames for the sweep in tests/src/resume. Each variable that REPORT names has a unique name.
#include <stdarg.h>

void report(const char *name, const void *address);
long sum_arguments(long, long, long, long, long, long, long, long, long, long, const char *name, const void *address);
double get_real(void);
void fill(void *buffer, unsigned long size);

#define REPORT(variable) report(#variable, &variable)
#define FUNCTION __attribute__((noinline)) long

// An overflow of `protected_buffer` must reach the guard and not `protected_flag`.
FUNCTION overflow(long size) {
  long protected_flag = 0;
  char protected_buffer[8];
  REPORT(protected_flag);
  for (int index = 0; index < 6; index++)
    ((volatile char *)protected_buffer)[index] = 0;
  REPORT(protected_buffer);
  fill(protected_buffer, size);
  fill(&protected_flag, 0);
  return protected_flag;
}

FUNCTION share_slots(long count) {
  long total = 0;
  if (count > 1) {
    long first_array[8];
    fill(first_array, sizeof first_array);
    REPORT(first_array);
    total += first_array[count & 7];
  }
  {
    long second_array[9];
    for (long index = 0; index < 9; index++)
      second_array[index] = index * count;
    REPORT(second_array);
    total += second_array[count & 7];
  }
  return total;
}

FUNCTION share_scalar_slots(long count) {
  long total = count;
  {
    int first_scalar = 3;
    REPORT(first_scalar);
    total *= first_scalar;
  }
  int second_scalar = 4;
  REPORT(second_scalar);
  return total + second_scalar;
}

FUNCTION push_arguments(long value) {
  long pushed = value, other = value + 1;
  REPORT(other);
  long total = sum_arguments(1, 2, 3, 4, 5, 6, other, 8, value, pushed, "pushed", &pushed);
  REPORT(pushed);
  return total + sum_arguments(1, 2, 3, 4, 5, 6, pushed, other, 9, 10, "other", &other);
}

// AArch64 saves the floating-point registers below the frame record.
FUNCTION save_reals(long value) {
  long near_record = value, middle[3] = {1, 2, 3}, far[5] = {4, 5};
  double first = get_real();
  REPORT(near_record);
  REPORT(middle);
  REPORT(far);
  return (long)(first + get_real()) + value + near_record + middle[1] + far[1];
}

FUNCTION allocate_dynamically(long count) {
  _Alignas(64) long aligned[4] = {count};
  char dynamic[count];
  double real = get_real();
  fill(dynamic, count);
  REPORT(aligned);
  return dynamic[count - 1] + aligned[0] + (long)real;
}

// AArch64 addresses the scalars from one base register, since they are far from both ends of the frame.
FUNCTION use_base_register(long value) {
  volatile char upper[40000];
  volatile int left[2] = {1, 2};
  volatile long center[2] = {value, 4};
  volatile short right[4] = {5, 6};
  volatile char lower[40000];
  upper[value] = 7;
  lower[value] = 8;
  report("left", (void *)left);
  report("center", (void *)center);
  report("right", (void *)right);
  return upper[value] + left[1] * 10 + center[0] * 100 + right[1] * 1000 + lower[value];
}

FUNCTION sum_variadic(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  long total = 0;
  while (count--)
    total = total * 3 + va_arg(arguments, long) + (long)va_arg(arguments, double);
  REPORT(arguments);
  va_end(arguments);
  return total;
}

#define CASES(value)                                                                                                   \
  case 0:                                                                                                              \
    return value * 3;                                                                                                  \
  case 1:                                                                                                              \
    return (long)get_real();                                                                                           \
  case 2:                                                                                                              \
    value += (long)get_real();                                                                                         \
  case 3:                                                                                                              \
    return value ^ 85;                                                                                                 \
  case 4:                                                                                                              \
    return value << 3;                                                                                                 \
  case 5:                                                                                                              \
    return value / 7;                                                                                                  \
  case 6:                                                                                                              \
    return -value;                                                                                                     \
  case 7:                                                                                                              \
    return value * value;                                                                                              \
  case 8:                                                                                                              \
    return value % 11;                                                                                                 \
  case 9:                                                                                                              \
    return value | 64;                                                                                                 \
  case 10:                                                                                                             \
    return value >> 1;                                                                                                 \
  case 11:                                                                                                             \
    return ~value;                                                                                                     \
  case 12:                                                                                                             \
    return value - 900;                                                                                                \
  case 13:                                                                                                             \
    return value & 6;

FUNCTION select_case(int selector, long value) {
  switch (selector) { CASES(value) }
  return 1;
}

FUNCTION select_case_after_assembly(int selector, long value) {
  __asm__ volatile("" : "+r"(value));
  switch (selector) { CASES(value) }
  return 2;
}

FUNCTION jump_from_assembly(long value) {
#ifdef __x86_64__
  __asm__ goto("test %0, %0\n\tjnz %l1" : : "r"(value) : "cc" : taken);
#else
  __asm__ goto("cbnz %0, %l1" : : "r"(value) : : taken);
#endif
  __builtin_trap();
taken:
  return value + 5;
}

// On x86-64 the array is in the red zone.
__attribute__((minsize, no_stack_protector)) FUNCTION use_red_zone(long index) {
  volatile long values[4] = {11, 12, 13, 14};
  long constant = -7;
  __asm__ volatile("" : "+r"(constant));
  return values[index] + values[3] + constant;
}
