// The second unit of revision_a.c's program.
int total = 1, other_total = 2, samples[64];
const char *volatile last_text;

static __attribute__((noinline)) int helper(int value) { return value * value + total; }

void emit(const char *text) { last_text = text; }
void discard(const char *text) { last_text = text ? "discarded" : "world"; }
int consume(int value) { return helper(value) + (int)(other_total * 0.37); }

void fail(const char *text) {
  for (;;) last_text = text;
}
