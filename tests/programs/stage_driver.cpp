// Calls each generated function on many inputs, and prints a hash of its results and side effects.
#include <cstdio>
#include <cstring>
#include <sys/mman.h>
#include <unwind.h>

typedef unsigned long word;
extern "C" {
extern word (*const subjects[])(word *, word *, word *, word, word);
extern char __start_subject[], __stop_subject[];
word global[4];
}

static word hash, buffer[4096], separate[16];

static void mix(word value) { hash = (hash ^ value) * 0x100000001b3 + (hash >> 29); }

// Unwinds through the caller: always to count the frames, and sometimes with an exception.
extern "C" void checkpoint(word value) {
  word frame_count = 0;
  _Unwind_Backtrace(
      [](_Unwind_Context *, void *count) { return ++*static_cast<word *>(count) < 32 ? _URC_NO_REASON : _URC_END_OF_STACK; },
      &frame_count);
  mix(value + frame_count);
  if (value % 11 == 3)
    throw value;
}

int main() {
#ifdef ENFORCE_BTI
  const int protect_branch_targets = 0x10;
  if (mprotect(__start_subject, __stop_subject - __start_subject, PROT_READ | PROT_EXEC | protect_branch_targets))
    return 1;
#endif
  for (int index = 0; subjects[index]; index++) {
    for (word input = 0; input < 24; input++) {
      for (word slot = 0; slot < 4096; slot++)
        buffer[slot] = slot * 0x9e3779b97f4a7c15 >> 40;
      try {
        mix(subjects[index](buffer + 1024, buffer + 1024 + input % 3, separate, input * 2654435761 >> 7, input * 5));
      } catch (word thrown) {
        mix(thrown);
      }
      for (word value : buffer)
        mix(value);
      mix(separate[input % 8] + global[1]);
    }
    printf("f%d %lx\n", index, hash);
  }
}

// This file is linked last, so this aligns the section to a page and pads it to one.
asm(".pushsection subject, \"ax\"\n.p2align 16\n.popsection");
