#include "senary/supervisor/descriptor_budget.hpp"

#include "senary/sys/spawn.hpp"

namespace senary::descriptor_budget {
namespace {

constexpr int kept_for_passing_work = 12;
int limit = 1024;

}  // namespace

void set_up() {
  limit = raise_descriptor_limit();
  prepare_for_many_descriptors();
}

Result<> admit(FdView fd, Use use) {
  const int kept_for_pipes = use == Use::new_service ? 8 + limit / 32 : 0;
  if (fd < limit - kept_for_passing_work - kept_for_pipes) return {};
  return failure(EMFILE, "the limit of {} open descriptors is reached; raise it (ulimit -n, --ulimit nofile)", limit);
}

Result<Pipe> lasting_pipe() {
  Pipe pipe = TRY(make_pipe());
  TRY(admit(pipe.write, Use::pipe));
  return pipe;
}

}  // namespace senary::descriptor_budget
