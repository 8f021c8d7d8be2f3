#include "senary/container/run_as.hpp"

#include "senary/account/privileges.hpp"
#include "senary/container/run_directory.hpp"

namespace senary {

void run_as_user(SpawnRequest& request, Environment& environment, const Identity& identity) {
  describe_identity(identity, environment);
  environment.set(identity_marker, "1");
  request.options.environment = &environment;
  request.prepare = [identity] {
    const auto keep_groups = container_variable("SENARY_KEEP_GROUPS").ignoring_error();
    return become(identity, {.keep_groups = is_true(keep_groups.value_or(""))});
  };
}

}  // namespace senary
