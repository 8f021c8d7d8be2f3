#include "senary/supervisor/descriptor_budget.hpp"

#include "senary/sys/spawn.hpp"

namespace senary::descriptor_budget {
namespace {

constexpr int kept_for_passing_work = 12;
int limit = 1024;
int reserved = 0;

}  // namespace

void set_up() {
  limit = raise_descriptor_limit();
  prepare_for_many_descriptors();
}

Result<> admit(FdView fd, Use use) {
  const int kept_for_pipes = use == Use::new_service ? 8 + limit / 32 + reserved : 0;
  if (fd < limit - kept_for_passing_work - kept_for_pipes) return {};
  return failure(EMFILE, "the limit of {} open descriptors is reached; raise it (ulimit -n, --ulimit nofile)", limit);
}

Result<Pipe> lasting_pipe(Use use) {
  Pipe pipe = TRY(make_pipe());
  TRY(admit(pipe.write, use));
  return pipe;
}

void Reservation::hold(bool wanted) {
  if (std::exchange(held_, wanted) != wanted) reserved += wanted ? 2 : -2;
}

}  // namespace senary::descriptor_budget
