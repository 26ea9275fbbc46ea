// MLIR is not instrumented, so it would hand out memory that our copies of its inline allocators
// have marked as unused.

extern "C" const char *__asan_default_options() { return "allow_user_poisoning=0"; }
