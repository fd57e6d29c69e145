/* A WebAssembly module whose export traps in an inlined function, when `divisor` is 0. */
__attribute__((import_module("host"), import_name("report"))) void report(int);

static inline __attribute__((always_inline)) int divide(int value, int divisor) {
    return value / divisor; // DIVIDE
}

__attribute__((noinline)) int scale(int value, int divisor) {
    report(value);
#ifdef REVISED
    for (int step = 0; step < divisor; step++)
        report(step * value);
#endif
    return divide(value, divisor) + 1; // SCALE
}

int discarded(int value) { return 3 * value; }

__attribute__((export_name("a"))) int run(int value, int divisor) {
    return scale(value, divisor) * 2; // RUN
}
