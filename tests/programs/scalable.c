// SVE and SME: scalable stack slots, predicates and changes of streaming mode.
#include <arm_sme.h>

void spill(svint16_t *, svbool_t *);
void streaming(void) __arm_streaming;

svint16_t on_stack(svint16_t value, svbool_t active, int again) {
  spill(&value, &active);
  if (again) spill(&value, &active);
  return svadd_s16_m(active, value, value);
}

void scale(float *data, long count, float by) {
  for (long i = 0; i < count; i += svcntw()) {
    svbool_t active = svwhilelt_b32(i, count);
    svst1(active, data + i, svmul_x(active, svld1(active, data + i), by));
  }
}

double switch_mode(double kept, int enter) { if (enter) streaming(); return kept; }
void either_mode(void) __arm_streaming_compatible { streaming(); }

__arm_new("za") __arm_locally_streaming void outer_product(const float *in, float *out) {
  svbool_t all = svptrue_b32();
  svmopa_za32_m(0, all, all, svld1(all, in), svld1(all, in + 16));
  svst1_hor_za32(0, 0, all, out);
}
