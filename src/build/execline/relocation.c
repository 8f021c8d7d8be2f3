// Some of execline's programs run others by an absolute path under /package, so that they work with any PATH. Only an
// image has that directory. In a relocated tree, the Debian package and a sandbox, this looks them up on PATH instead.
// The linker's --wrap puts these two functions in front of the two through which execline starts every program.
#include <execline/config.h>
#include <skalibs/cspawn.h>
#include <skalibs/exec.h>
#include <string.h>
#include <unistd.h>

__typeof__(exec_ae) __real_exec_ae;
__typeof__(cspawn) __real_cspawn;

static const char* relocated(const char* program) {
  const size_t length = strlen(EXECLINE_BINPREFIX);
  const int is_absent = strncmp(program, EXECLINE_BINPREFIX, length) == 0 && access(program, F_OK) != 0;
  return is_absent ? program + length : program;
}

void __wrap_exec_ae(const char* program, const char* const* argv, const char* const* envp) {
  __real_exec_ae(relocated(program), argv, envp);
}

pid_t __wrap_cspawn(const char* program, const char* const* argv, const char* const* envp, uint16_t flags,
                    const cspawn_fileaction* actions, size_t count) {
  return __real_cspawn(relocated(program), argv, envp, flags, actions, count);
}
