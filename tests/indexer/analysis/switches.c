/* One function for each way in which compilers reach a jump table. */
extern void a(int), b(int), c(int), d(int), e(int), f(int), g(int);
extern void abort(void) __attribute__((noreturn));

#define CASES(n) \
    case n: a(1); break; \
    case n + 1: b(2); /* falls through */ \
    case n + 2: c(3); break; \
    case n + 3: d(4); a(9); break; \
    case n + 4: e(5); break; \
    case n + 5: f(6); b(8); break; \
    case n + 6: g(7); break; \
    case n + 7: a(8); c(7); break;
#define MORE(n) \
    case n: g(n); e(1); break; \
    case n + 1: f(n); e(2); break; \
    case n + 2: e(n); d(3); break; \
    case n + 3: d(n); c(4); break; \
    case n + 4: c(n); g(5); break; \
    case n + 5: b(n); f(6); break; \
    case n + 6: a(n); b(7); break; \
    case n + 7: g(n); a(7); break;
#define ALL(n) CASES(n) MORE(n + 8)
#define TEN(x) x x x x x x x x x x

struct node { long other; unsigned kind; unsigned char small; struct node *next; };

void plain(int x) { switch (x) { ALL(0) } g(0); }
void offset(long x) { switch (x) { ALL(-5) } g(0); }
void narrow(struct node *n) { switch (n->small) { ALL(40) } g(0); }
void masked(unsigned x) { switch (x & 15) { ALL(0) } g(0); }
void shifted(unsigned x) { switch (x >> 28) { ALL(0) } g(0); }
void no_default(unsigned x) { switch (x) { ALL(0) default: __builtin_unreachable(); } g(0); }
void cold_default(struct node *n) { switch (n->kind) { ALL(0) default: abort(); } g(0); }
void in_loop(struct node *n) { for (; n; n = n->next) switch (n->kind) { ALL(0) } }
void far_cases(int x) { switch (x) { ALL(0) case 16: TEN(TEN(a(x); b(x);)) break; case 17: f(0); } g(0); }

void nested(struct node *n) {
    for (; n; n = n->next)
        switch (n->kind) {
            ALL(0)
            case 16: switch (n->small) { ALL(1) }
        }
}

void threaded(const unsigned char *code) {
    static void *const labels[] = {&&one, &&two, &&three, &&stop};
    goto *labels[*code++];
one: a(1); goto *labels[*code++];
two: b(2); goto *labels[*code++];
three: c(3); goto *labels[*code++];
stop: g(0);
}

int counted(int n) {
    int total = 0;
    for (int i = 0; i < n; i++) { // OUTER
        a(i);
        for (int j = 0; j < total; j++) { // INNER
            b(j);
            c(j);
        }
        total += i;
    }
    return total;
}

void through_pointer(void (**methods)(int)) { a(0); methods[2](1); }
void through_array(void (**methods)(int), long n) { methods[n](1); }
