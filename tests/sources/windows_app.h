static inline int clamp_low(int value) {
  return value < 3 ? 3 : value * value;  // CLAMP
}

namespace geometry {
struct Box {
  int width, height;
  Box(int side) : width(clamp_low(side)), height(side ^ 5) {}  // CONSTRUCTOR
  int area() const { return width * height; }
  __attribute__((noinline)) int perimeter() const { return 2 * (width + height); }
};

template <typename T>
T halve(T value) {
  return value / 2 + clamp_low(value);
}
}  // namespace geometry
