// Input for the compressors: a mixture of noise, runs and repeats, to exercise each of their encoders.
enum { TEXT_SIZE = 200000, PACKED_SIZE = 2 * TEXT_SIZE };
static unsigned char text[TEXT_SIZE], packed[PACKED_SIZE], unpacked[TEXT_SIZE];

static void make_text(void) {
  unsigned state = 1;
  for (unsigned at = 0; at < TEXT_SIZE; at++) {
    state = state * 1664525 + 1013904223;
    unsigned kind = at / 700 % 4;
    text[at] = kind == 0 ? state >> 24 : kind == 1 ? 'a' + (state >> 29) : text[at - (kind == 2 ? 1 : 911)];
  }
}

static unsigned digest(unsigned long size) {
  unsigned hash = 0;
  while (size--)
    hash = hash * 31 + packed[size];
  return hash;
}
