// Calls the functions of resume_frames.c. It prints their results, and for each reported variable a line with its
// address and the registers that the unwinder recovers for its frame.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

// The DWARF numbers of the frame pointer and the base pointer.
#ifdef __x86_64__
enum { FRAME_POINTER = 6, BASE_POINTER = 3 };
#else
enum { FRAME_POINTER = 29, BASE_POINTER = 19 };
#endif

struct Frame {
  int depth;
  unsigned long pc, stack_pointer, frame_pointer, base_pointer, cfa;
};

// Depth 0 is the reporting function, and depth 1 the variable's.
static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *data) {
  struct Frame *frame = data;
  if (frame->depth == 1) {
    frame->pc = _Unwind_GetIP(context) - 1;
    frame->stack_pointer = _Unwind_GetCFA(context);
    frame->frame_pointer = _Unwind_GetGR(context, FRAME_POINTER);
    frame->base_pointer = _Unwind_GetGR(context, BASE_POINTER);
  } else if (frame->depth == 2) {
    frame->cfa = _Unwind_GetCFA(context);
  }
  frame->depth++;
  return _URC_NO_REASON;
}

static inline __attribute__((always_inline)) void print_variable(const char *name, const void *address) {
  struct Frame frame = {0};
  _Unwind_Backtrace(visit_frame, &frame);
  printf("%s is %d frames deep\n", name, frame.depth);
  printf("variable %s %lu %lu %lu %lu %lu %lu\n", name, (unsigned long)address, frame.pc, frame.stack_pointer,
         frame.frame_pointer, frame.base_pointer, frame.cfa);
}

void report(const char *name, const void *address) { print_variable(name, address); }

long sum_arguments(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, const char *name,
                   const void *address) {
  print_variable(name, address);
  return a + 2 * b + 3 * c + 5 * d + 7 * e + 11 * f + 13 * g + 17 * h + 19 * i + 23 * j;
}

double get_real(void) { return 2.5; }

void fill(void *buffer, unsigned long size) { memset(buffer, 1, size); }

void __wrap___stack_chk_fail(void) {
  puts("overflow detected");
  exit(0);
}

long overflow(long), share_slots(long), share_scalar_slots(long), push_arguments(long), save_reals(long);
long allocate_dynamically(long), use_base_register(long), sum_variadic(int, ...), select_case(int, long);
long select_case_after_assembly(int, long), jump_from_assembly(long), use_red_zone(long);

#define PRINT(call) printf(#call " = %ld\n", call)

int main(void) {
  PRINT(share_slots(3));
  PRINT(share_scalar_slots(5));
  PRINT(push_arguments(41));
  PRINT(save_reals(6));
  PRINT(allocate_dynamically(100));
  PRINT(use_base_register(9));
  PRINT(sum_variadic(7, 1L, 2., 3L, 4., 5L, 6., 7L, 8., 9L, 1., 2L, 3., 4L, 5.));
  for (int selector = 0; selector < 15; selector++) {
    PRINT(select_case(selector, 1000));
    PRINT(select_case_after_assembly(selector, 2000));
  }
  PRINT(jump_from_assembly(1));
  PRINT(use_red_zone(2));
  PRINT(overflow(8));
#if defined __SSP__ || defined __SSP_STRONG__
  PRINT(overflow(12));
#endif
}
