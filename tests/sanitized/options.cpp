// Linked into the sanitized programs, because variables do not reach all the processes that a case starts.

#ifndef SENARY_REPORTS
#define SENARY_REPORTS "."
#endif

// NOLINTBEGIN: the sanitizers choose the names.
extern "C" const char* __asan_default_options() { return "log_path=" SENARY_REPORTS "/report"; }
extern "C" const char* __ubsan_default_options() { return "log_path=" SENARY_REPORTS "/report:print_stacktrace=1"; }
// NOLINTEND
