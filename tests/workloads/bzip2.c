// Compresses with both sorting algorithms, and decompresses the text with both decoders.
#include "text.h"
#include <bzlib.h>
#include <stdio.h>
#include <string.h>

// The corpus contains bzip2's code, but not the two files that are only tables.
#include <crctable.c>
#include <randtable.c>

int main(void) {
  make_text();
  for (int frugal = 0; frugal <= 1; frugal++) {
    unsigned size = PACKED_SIZE, restored = TEXT_SIZE;
    if (BZ2_bzBuffToBuffCompress((char *)packed, &size, (char *)text, TEXT_SIZE, 1, 0, frugal ? 1 : 250))
      return 1;
    if (BZ2_bzBuffToBuffDecompress((char *)unpacked, &restored, (char *)packed, size, frugal, 0))
      return 2;
    if (memcmp(text, unpacked, TEXT_SIZE))
      return 3;
    printf("%u %x\n", size, digest(size));
  }
}
