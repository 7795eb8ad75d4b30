#include "steps.h"

unsigned steps(unsigned long n) {
  unsigned count = 0;
  for (; n > 1; count++)
    n = n % 2 ? 3 * n + 1 : n / 2;
  return count;
}
