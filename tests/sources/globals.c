#define KEPT __attribute__((noinline, used))

int counter = 1;
extern int limit;
static volatile int history[8] = {1};
const char *messages[] = {"first message", "second message"};
int report(const char *format, const void *argument);

KEPT int get_counter(void) {
  return counter; // READS
}

KEPT void set_counter(int value) {
  counter = value; // WRITES
}

KEPT void record(int value) {
  history[3] = value; // ELEMENT
}

KEPT int get_limit(void) {
  return limit; // EXTERNAL
}

KEPT volatile int *get_history(void) {
  return history; // ADDRESS
}

KEPT int complain(const char *path) {
  return report("cannot open %s: no such file\n", path) + 1; // MESSAGE
}

int (*getter)(void) = get_counter;
