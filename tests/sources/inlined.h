#define INLINE static inline __attribute__((always_inline))

#if defined(__s390x__)
#define NOP "bcr 0, %%r0"
#elif defined(__bpf__)
#define NOP "r0 = r0"
#else
#define NOP "nop"
#endif

extern volatile int sink;

INLINE int inner(int x) {
    __asm__ volatile("probe: " NOP ::: "memory"); // PROBE
    return x + sink;
}
