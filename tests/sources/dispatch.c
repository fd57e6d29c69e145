/* A switch, a computed goto, inlining and imports. Needs no headers. */
int puts(const char *text);
_Noreturn void abort(void);
int imported(int value);

static inline __attribute__((always_inline)) int inner(int value) {
    return imported(value) * 3; // INNER
}

static inline __attribute__((always_inline)) int middle(int value) {
    return inner(value + 1) ^ 5; // CALLS_INNER
}

__attribute__((noinline)) static int hidden(int value) {
    return middle(value) + 1; // CALLS_MIDDLE
}

int (*handlers[])(int) = {hidden, imported};

#define CASE(number) case number: return imported(100 + number) * (number + 2);

__attribute__((noinline)) int select_case(int value) {
    switch (value) {
    CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) CASE(9) CASE(10) CASE(11) CASE(12)
    case 13: return hidden(value) - 7; // CALLS_HIDDEN
    case 14: return puts("the fifteenth case") + 1;
    case 15: abort();
    }
    return 0;
}

int interpret(const char *code) {
    static void *const labels[] = {&&add, &&multiply, &&stop};
    int total = 0;
    goto *labels[*code++];
add:
    total += imported(1);
    goto *labels[*code++];
multiply:
    total *= imported(2);
    goto *labels[*code++];
stop:
    return total;
}

int main(int count, char **arguments) {
    return select_case(count) + 1; // CALLS_SELECT
}
