// Structured exception handling, imports and allocation markers.
__declspec(dllimport) int imported(int);
__declspec(allocator) void *reserve(unsigned long long);
int risky(int *);

int guarded(int a) {
  int seen = a;
  __try {
    __try { risky(&seen); } __finally { imported(seen); }
  } __except (seen > 2) {
    return imported(1) + 1;
  }
  return imported(2) + 1;
}

int *fresh(int many) { __annotation(L"fresh"); return many ? (int *)reserve(64) + 1 : (int *)reserve(4); }
