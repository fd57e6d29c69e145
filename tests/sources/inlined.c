/* The label `probe` marks an instruction that is two inlined calls deep. Needs no C library. */
#include "inlined.h"

volatile int sink;

INLINE int middle(int x) {
    sink = x;
    return inner(x) ^ 5; // CALLS_INNER
}

__attribute__((noinline)) int outer(int x) {
    sink = 1;
    sink = middle(x); // CALLS_MIDDLE
    return sink;
}

int main(void) {
    int total = 0;
    while (sink)
        total += outer(total); // CALLS_OUTER
    return total;
}
