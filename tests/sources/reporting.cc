// Crashes, and reports its stack through the library that a macro selects.
#if defined GLOG
#include <glog/logging.h>
#elif defined ABSEIL
#include <absl/debugging/failure_signal_handler.h>
#include <absl/debugging/symbolize.h>
#elif defined BOOST
#include <boost/stacktrace.hpp>
#include <cstdio>
#endif

volatile int steps;

namespace app {
__attribute__((noipa)) void store(int *pointer, int argument_count) {
#if defined GLOG
  CHECK(argument_count < 2); // CHECK
#elif defined BOOST
  fputs(to_string(boost::stacktrace::stacktrace()).c_str(), stderr); // PRINT
#endif
  steps = 1;
  *pointer = 1; // STORE
}
}

__attribute__((noipa)) static void outer(int argument_count) {
  app::store(nullptr, argument_count); // CALL_STORE
  steps++;
}

int main(int argument_count, char **arguments) {
#if defined GLOG
  google::InitGoogleLogging(arguments[0]);
  google::InstallFailureSignalHandler();
#elif defined ABSEIL
  absl::InitializeSymbolizer(arguments[0]);
  absl::InstallFailureSignalHandler({});
#endif
  outer(argument_count); // CALL_OUTER
  steps++;
}
