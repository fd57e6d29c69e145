extern int puts(const char *);
static inline int square(int x) { return x * x; } // SQUARE
int sum(const int *values, int count) {
  int total = 0;
  for (int i = 0; i < count; i++) // LOOP
    total += square(values[i]);   // CALL
  return total;
}
int left(int x) { return x * 7 + 3; }  // LEFT
int right(int x) { return x * 7 + 3; } // RIGHT
void choose(int x, volatile int *out) {
  switch (x) {
  case 0: *out = 5; break;
  case 1: puts("the second case"); *out = 1; break;
  case 2: *out += 9; break;
  case 3: *out ^= 4; break;
  case 4: *out *= 11; break;
  }
}
#define JOIN(a, b) a##b
#define TWICE(a) JOIN(a, a)
int TWICE(TWICE(TWICE(TWICE(xxxxxxxxxxxxxxxxxxxx))))(void) { return 320; } // so long a name is kept in parts
