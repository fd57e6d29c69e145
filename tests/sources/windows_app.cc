// A Windows program that needs no C library. It imports from windows_lib.c.
#include "windows_app.h"

extern "C" {
__declspec(dllimport) int scale(int value);
int through_thunk(int value);
__declspec(dllimport) int by_ordinal(int value);
__declspec(dllimport) int forwarded(int value);
volatile int input = 4;
}

__attribute__((noinline)) static int triple(int value) { return 3 * value + input; }

extern "C" __attribute__((noinline)) int dispatch(int key) {
  switch (key) {
    case 0: return triple(key) + 1;  // CASE_0
    case 1: return triple(key) * 7;
    case 2: return triple(input) - 9;
    case 3: return triple(key + input) ^ 11;
    case 4: return triple(key * input) | 64;
    case 5: return triple(key - input) & 93;
    case 6: return triple(key << input) / 5;
    case 7: return triple(key >> input) % 9;
    case 8: return triple(key | input) << 2;
    case 9: return triple(key & input) >> 3;
    case 10: return triple(key ^ input) + 77;
    case 11: return triple(-input) * 123;
    case 12: return triple(~input) - 456;
    case 13: return triple(input + 99) ^ 789;
  }
  return 0;
}

__attribute__((noinline)) int measure(int count) {
  int total = 0;
  for (int side = 0; side < count; side++) {  // LOOP
    geometry::Box box(side + input);  // BOX
    total += box.area() + box.perimeter() + geometry::halve(total);
  }
  return total;
}

extern "C" int start() {
  int total = scale(input);  // SCALE
  total += through_thunk(total);
  total += by_ordinal(total);
  total += forwarded(total);
  return measure(total) + dispatch(total);
}
