// A finding must not end the runner with status 1, which tests expect of bad input.

extern "C" const char *__asan_default_options() { return "exitcode=70"; }
extern "C" const char *__ubsan_default_options() { return "exitcode=70:print_stacktrace=1"; }
