// Linked into releases, in which an exception from libc++ can only end the program. These stand in for the 100 KB with
// which libc++ would search the stack for a handler, and then spell the exception's type as it aborts.
#include <cstddef>
#include <cstdlib>

extern "C" {

char* __cxa_demangle(const char* /*name*/, char* /*buffer*/, std::size_t* /*size*/, int* status) {
  *status = -1;
  return nullptr;
}

// 32-bit ARM unwinds in a way of its own, and keeps the library.
#ifndef __arm__
/// Answers _URC_END_OF_STACK, on which libc++ prints the exception's message and aborts.
int _Unwind_RaiseException(void* /*exception*/) { return 5; }
void _Unwind_DeleteException(void* /*exception*/) {}
void _Unwind_Resume(void* /*exception*/) { std::abort(); }
int __gxx_personality_v0() { std::abort(); }
#endif
}
