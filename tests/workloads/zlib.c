// Compresses at every level, decompresses the text, and checks that inflate rejects a corrupt stream.
#include "text.h"
#include <stdio.h>
#include <string.h>
#include <zlib.h>

int main(void) {
  make_text();
  for (int level = 0; level <= 9; level++) {
    uLongf size = PACKED_SIZE, restored = TEXT_SIZE;
    if (compress2(packed, &size, text, TEXT_SIZE, level) || uncompress(unpacked, &restored, packed, size))
      return 1;
    if (memcmp(text, unpacked, TEXT_SIZE))
      return 2;
    printf("%lu %x %lx", size, digest(size), crc32(0, packed, size));
    packed[size / 2] ^= 0x55;
    printf(" %d\n", uncompress(unpacked, &restored, packed, size));
  }
}
