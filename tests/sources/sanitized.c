/* Makes the error that its argument asks for, for a sanitizer to report. */
#include <pthread.h>
#include <stdlib.h>

int shared_total;

static inline __attribute__((always_inline)) int load(volatile int *values, int index) {
  return values[index]; // LOAD
}

static void *add(void *argument) {
  shared_total++; // RACE
  return argument;
}

int main(int count, char **words) {
  if (words[1][0] == 'h') return load(malloc(8), count); // CALL_LOAD
  if (words[1][0] == 'o') return 0x7fffffff + count;     // OVERFLOW
  pthread_t threads[2];
  for (int index = 0; index < 2; index++) pthread_create(&threads[index], 0, add, 0);
  for (int index = 0; index < 2; index++) pthread_join(threads[index], 0);
  return 0;
}
