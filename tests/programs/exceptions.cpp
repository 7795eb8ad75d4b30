// Exceptions, templates, virtual calls and static initialisers, with no headers so that it builds for every system.
int step(int);
long wide(long, long, long, long, long, long, long, long, long, long);

struct Guard {
  explicit Guard(int);
  ~Guard();
  int id;
};

struct Failure {
  virtual ~Failure();
  virtual int code() const { return 1; }
};

template <typename T, int Capacity> class Stack {
  T items[Capacity];
  int size = 0;

public:
  void push(T item) {
    if (size == Capacity) throw size;
    items[size++] = item;
  }
  template <typename Visit> T reduce(T start, Visit visit) const {
    for (int i = 0; i < size; i++) start = visit(start, items[i]);
    return start;
  }
};

int cleanups(int a) {
  Guard outer(a);
  if (a > 2) {
    Guard inner(step(a));
    return step(inner.id) + 1;
  }
  Guard other(step(-a));
  return step(other.id) + 1;
}

int handlers(int count) {
  try {
    Stack<long, 4> stack;
    for (int i = 0; i < count; i++) stack.push(step(i));
    return static_cast<int>(stack.reduce(1, [count](long a, long b) { return a * b + count; }));
  } catch (const Failure &failure) {
    return failure.code();
  } catch (int size) {
    if (size > 3) throw;
    return step(size);
  } catch (...) {
    return step(-1);
  }
}

long pushed_arguments(long a) {
  Guard guard(1);
  return wide(a, 1, 2, 3, 4, 5, 6, 7, 8, a);
}

int once() noexcept {
  static Guard shared(step(0));
  return shared.id;
}

enum Mode { Off, Slow, Fast };
void narrowed(Mode *mode) { if (*mode & 1) step(0); }
char truncated(Mode *mode) { return *mode; }
int *allocate(bool one) { return one ? new int(1) : new int[4](); }
Guard at_start(9);
