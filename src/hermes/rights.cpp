#include "senary/hermes/rights.hpp"

#include <unistd.h>

#include "senary/sys/processes.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {

Result<Rights> Rights::of(const Identity& user) {
  Rights rights(user);
  rights.guard_.emplace(TRY(ActingAs::user(user)));
  return rights;
}

void Rights::assume(uid_t uid) {
  if (std::exchange(current_, uid) == uid || own_uid() != 0) return;
  guard_.reset();
  if (uid == 0) return;
  const auto identity = uid == user_.uid ? Result<Identity>(user_) : identity_of(uid);
  auto guard = identity ? ActingAs::user(*identity) : Result<ActingAs>(identity.error());
  if (!guard) {
    report::emit(report::Level::fatal, guard.error().message);
    _exit(1);
  }
  guard_.emplace(std::move(*guard));
}

}  // namespace senary::hermes
