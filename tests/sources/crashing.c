/* Reports where it is in the way that its argument asks for. */
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int counter;
char zeroed[1 << 16];

static void __attribute__((noinline)) trace(void) {
  void *frames[16];
  backtrace_symbols_fd(frames, backtrace(frames, 16), 1); // TRACE
  counter++;
}

static void on_signal(int number) {
  trace(); // HANDLER
  _exit(0);
}

static inline __attribute__((always_inline)) void inlined(volatile int *place, char mode) {
  if (mode == 't')
    trace(); // CALL_TRACE
  else
    *place = 1; // STORE
  counter++;
}

void __attribute__((noinline)) outer(int *place, char mode) {
  inlined(place, mode); // INLINED
  counter++;
}

static void print_maps(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  printf("%p %p %p\n", outer, &counter, &zeroed[sizeof zeroed - 1]);
  for (int byte; (byte = getc(maps)) != EOF;) putchar(byte);
  exit(0);
}

int main(int count, char **words) {
  char mode = words[1][0];
  if (mode == 'm') print_maps();
  if (mode == 's') signal(SIGSEGV, on_signal);
  outer(0, mode); // CALL_OUTER
  return counter < 0;
}
