// Linked into static builds with glibc. libcap-ng refers to these two in capng_change_id, which senary never calls, and
// glibc's own would pull all of NSS in.
#include <grp.h>
#include <pwd.h>

#include <cstdio>
#include <cstdlib>

namespace {

[[noreturn]] void refuse(const char* function) {
  std::fprintf(stderr, "senary: internal error: %s was called, but this build has no NSS\n", function);
  std::abort();
}

}  // namespace

extern "C" passwd* getpwuid(uid_t /*uid*/) { refuse("getpwuid"); }
extern "C" int initgroups(const char* /*user*/, gid_t /*group*/) { refuse("initgroups"); }
