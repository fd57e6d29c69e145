// The DLL that windows_app.cc imports from.
int factor = 3;
int scale(int value) { return value * factor; }
int through_thunk(int value) { return value + factor; }
int by_ordinal(int value) { return value - factor; }
int relocated(int value) { return value ^ factor; }
