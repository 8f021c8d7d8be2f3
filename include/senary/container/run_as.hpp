#pragma once

#include "senary/account/identity.hpp"
#include "senary/sys/spawn.hpp"

namespace senary {

/// Gives `request` the identity and the variables of a user. `environment` must live as long as the request.
void run_as_user(SpawnRequest& request, Environment& environment, const Identity& identity);

}  // namespace senary
