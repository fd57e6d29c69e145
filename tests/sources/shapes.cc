namespace geo {
inline __attribute__((always_inline)) int square(int x) {
  return x * x;
}

int area(int side) {
  return square(side);
}

int cube(int side) {
  return square(side) * side;
}
}
