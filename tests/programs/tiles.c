// AMX tiles, through the builtins so that no large header is needed.
typedef int Tile __attribute__((vector_size(1024), aligned(64)));

void copy_tile(const void *from, void *to, unsigned short rows, int clear) {
  Tile tile = __builtin_ia32_tileloadd64_internal(rows, 64, from, 64);
  __builtin_ia32_tilestored64_internal(rows, 64, to, clear ? 128 : 64, tile);
}
