/* A chain of calls that ends in a fault, without a C library. It can be compiled whole, or in two halves. */
#define DEFINE_CALLER(name, size, body) \
  __attribute__((noinline)) int name(int value) { \
    volatile int locals[size]; \
    locals[value] = value; \
    return (body) + locals[1]; \
  }

int middle(int value);

#ifndef OUTER_HALF
int *volatile invalid_pointer;
DEFINE_CALLER(inner, 2, *invalid_pointer)
DEFINE_CALLER(middle, 40, inner(value))
#endif

#ifndef INNER_HALF
DEFINE_CALLER(outer, 20, middle(value))
DEFINE_CALLER(run, 10, outer(value))

#ifdef __x86_64__
__asm__(".text; .globl _start; _start: .cfi_startproc; .cfi_undefined rip; xor %edi, %edi; call run; hlt; .cfi_endproc");
#else
__asm__(".text; .globl _start; _start: .cfi_startproc; .cfi_undefined x30; mov w0, 0; bl run; brk 0; .cfi_endproc");
#endif
#endif
