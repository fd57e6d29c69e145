// With revision_b.c, a program in which each macro changes one function. It needs no C library.
#ifndef GREETING
#define GREETING "hello, world"
#endif
#ifndef FORMAT
#define FORMAT "%d"
#endif
#ifndef FACTOR
#define FACTOR 3.14159
#endif
#ifndef LAST_WEIGHT
#define LAST_WEIGHT 13
#endif
#ifndef LAST_PRICE
#define LAST_PRICE 977
#endif
#ifndef LAST_COLOR
#define LAST_COLOR "violet"
#endif
#ifndef CALLEE
#define CALLEE emit
#endif
#ifndef VARIABLE
#define VARIABLE total
#endif
#ifndef MASK
#define MASK 0x55
#endif
#ifndef FIRST_CASE
#define FIRST_CASE 1
#endif
#define NOINLINE __attribute__((noinline))

extern int total, other_total, samples[64];
void emit(const char *text), discard(const char *text), fail(const char *text) __attribute__((cold, noreturn));
int consume(int value);

static const int weights[8] = {1, 1, 2, 3, 5, 8, 11, LAST_WEIGHT};
static NOINLINE int helper(int value) { return consume(value) ^ MASK; }

#ifdef INSERTED
int inserted(int value) {
  emit("an inserted message");
#ifndef __aarch64__ // where gcc addresses a unit's statics from one anchor, so that a new one changes the code
  static int call_count;
  value += ++call_count;
#endif
  return consume(value * 2.71828);
}
#endif

void greet(void) { emit(GREETING); }
void format(void) { emit(FORMAT); }
double scale(double value) { return value * FACTOR; }
int weigh(int index) { return weights[index & 7]; }
void forward(const char *text) { CALLEE(text); }
int read_total(void) { return VARIABLE; }
int call_helper(int value) { return helper(value + 1); }

int count_calls(void) {
  static int call_count;
  return ++call_count;
}

int price(int item) {
  switch (item) {
  case 0: return 101;
  case 1: return 7;
  case 2: return 359;
  case 3: return 44;
  case 4: return LAST_PRICE;
  default: return 0;
  }
}

const char *name_color(int color) {
  switch (color) {
  case 0: return "crimson";
  case 1: return "amber";
  case 2: return "teal";
  case 3: return LAST_COLOR;
  default: return 0;
  }
}

int dispatch(int operation, int value) {
  switch (operation) {
  case 0: return consume(value) + 1;
  case FIRST_CASE: return consume(value * 3) - 5;
  case 3 - FIRST_CASE: emit("second case"); return value;
  case 3: return consume(consume(value));
  case 4: total = value; return 9;
  case 5: discard("fifth case"); return -value;
  case 6: return consume(value >> 2) * 7;
  default: fail("unknown operation");
  }
}

int sum_samples(void) {
  int sum = 0;
  for (int *sample = samples; sample != samples + 64; sample++) sum += consume(*sample);
  return sum;
}
