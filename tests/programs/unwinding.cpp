// A whole program that throws through frames whose branches share code. It also has what a code generator sets up by
// option: constructors, thread-locals and named sections.
#include <cstdio>
#include <stdexcept>

#define NOINLINE __attribute__((noinline))

static unsigned trail;
thread_local unsigned depth = 3;
thread_local unsigned zeroed[4];
#ifdef __APPLE__
__attribute__((section("__DATA,__tuning"))) unsigned tuning = 17;
#else
__attribute__((section(".tuning"))) unsigned tuning = 17;
#endif

NOINLINE unsigned note(unsigned value) { return trail = trail * 31 + value; }

struct Guard {
  unsigned id;
  explicit Guard(unsigned id) : id(id) { note(id + depth++); }
  ~Guard() { note(id * depth--); }
};

Guard at_start(5);
__attribute__((constructor(200))) static void early() { tuning += note(2); }

struct Account {
  long balance, limit, fees;
  unsigned moves;
};

NOINLINE long charge(Account *account, long amount, long rate) {
  if (amount % 7 == 0) throw std::range_error("seven");
  if (amount % 11 == 0) throw amount;
  return account->fees += amount * rate;
}

NOINLINE long refund(Account *account, long amount, long rate) {
  if (amount % 13 == 0) throw 'r';
  return account->fees -= amount + rate;
}

NOINLINE long settle(Account *account, long amount, int kind) {
  Guard guard(kind);
  long result;
  switch (kind) {
  case 0: result = charge(account, amount + account->limit, 3); account->moves++; break;
  case 1: result = refund(account, amount + account->limit, 5) ^ 9; account->moves++; break;
  case 2: result = charge(account, amount - account->limit, 3) * 2; break;
  default: result = refund(account, amount * 3, account->balance) + 1; break;
  }
  if (result & 1) {
    Guard inner(7);
    account->balance += charge(account, result & 0xff, amount);
  } else {
    account->balance -= refund(account, result & 0xfe, amount);
  }
  return account->balance %= 1000;
}

NOINLINE long route(Account *from, Account *to, long amount) {
  if (amount & 2) {
    long moved = amount * 5;
    return charge(to, moved, from->limit) + 1;
  }
  long moved = amount >> 1;
  return refund(to, moved, from->limit) * 3;
}

// Both successors reload the same two argument registers, each after different instructions.
NOINLINE long audit(Account *account, long amount) {
  long fee = note(amount) & 63;
  if (fee > 30) return refund(account, amount, account->limit * 9) / fee;
  return charge(account, amount, account->moves % 5) - fee;
}

int main() {
  Account accounts[2] = {{100, 4, 0, 0}, {7, 9, 1, 0}};
  for (int i = 1; i < 400; i++) {
    try {
      Guard guard(i);
      note(settle(&accounts[i & 1], i, i % 5));
      note(audit(&accounts[0], i));
      note(route(&accounts[i & 1], &accounts[~i & 1], i));
    } catch (const std::range_error &error) {
      zeroed[0] += note(error.what()[i % 5]);
    } catch (long amount) {
      zeroed[1] += note(amount);
    } catch (...) {
      zeroed[2]++;
    }
  }
  std::printf("%u %u %u %u %u %u\n", trail, tuning, depth, zeroed[0], zeroed[1], zeroed[2]);
  for (const Account &account : accounts) std::printf("%ld %ld %u\n", account.balance, account.fees, account.moves);
}
