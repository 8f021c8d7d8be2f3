// Linked into releases. libc++ would bring 80 KB of demangler, only to spell the type of an exception as it aborts.
#include <cstddef>

extern "C" char* __cxa_demangle(const char* /*name*/, char* /*buffer*/, std::size_t* /*size*/, int* status) {
  *status = -1;
  return nullptr;
}
