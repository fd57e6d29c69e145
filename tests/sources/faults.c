/* Dumps core in the way that its argument names. */
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define OUT_OF_LINE __attribute__((noinline))
#define PREVENT_TAIL_CALL() __asm__ volatile("" ::: "memory")

int *volatile invalid_pointer = (int *)8;
void (*volatile null_function)(void);
static volatile int started_count;

static inline __attribute__((always_inline)) void store_value(int value) {
  *invalid_pointer = value; // STORE
}

OUT_OF_LINE void write_invalid(int value) {
  store_value(value); // INLINED_CALL
  PREVENT_TAIL_CALL();
}

/* With both a variable size and a large alignment, gcc describes the frame with DWARF expressions. */
OUT_OF_LINE void realign_stack(int size) {
  _Alignas(64) volatile char aligned[64];
  volatile char *variable = alloca(size);
  aligned[0] = variable[0] = 1;
  write_invalid(aligned[0]); // REALIGNED_CALL
  PREVENT_TAIL_CALL();
}

static int compare_forever(const void *left, const void *right) {
  __sync_fetch_and_add(&started_count, 1);
  for (;;) pause();
}

static void *run_worker(void *argument) {
  int values[] = {2, 1};
  qsort(values, 2, sizeof *values, compare_forever); // SORT
  return argument;
}

static void handle_signal(int number) {
  if (number == SIGUSR1) realign_stack(number); // HANDLER_CALL
  abort(); // ABORT
}

OUT_OF_LINE int recurse(int depth) {
  volatile int local = depth;
  return local < 0 ? 0 : recurse(depth + 1) + local; // RECURSE
}

int main(int argc, char **argv) {
  const char *mode = argv[argc - 1];
  if (!strcmp(mode, "threads")) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 18);
    for (int index = 0; index < 2; index++) pthread_create(&thread, &attributes, run_worker, NULL);
    while (started_count < 2) usleep(1000);
  } else if (!strcmp(mode, "signals")) {
    stack_t stack = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    struct sigaction action = {.sa_handler = handle_signal, .sa_flags = SA_ONSTACK};
    sigaltstack(&stack, NULL);
    sigaction(SIGSEGV, &action, NULL);
    signal(SIGUSR1, handle_signal);
    raise(SIGUSR1); // RAISE
  } else if (!strcmp(mode, "null")) {
    null_function(); // NULL_CALL
  } else if (!strcmp(mode, "vdso")) {
    clock_getres(CLOCK_MONOTONIC, (struct timespec *)invalid_pointer); // VDSO_CALL
  } else if (!strcmp(mode, "overflow")) {
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 18, 1 << 18});
    return recurse(0) + 1;
  }
  realign_stack(argc); // MAIN_CALL
  return 0;
}
