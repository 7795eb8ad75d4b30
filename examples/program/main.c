#include "steps.h"

#include <stdio.h>

int main(void) {
  printf("27 takes %u steps\n", steps(27));
  return 0;
}
