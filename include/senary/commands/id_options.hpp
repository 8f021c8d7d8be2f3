#pragma once

#include <sys/types.h>

#include <array>

#include "senary/cli/command.hpp"

namespace senary::commands {

/// What s6's options -u, -g, -G and -U ask for. An id of 0 asks for no change.
struct RequestedIds {
  uid_t uid = 0;
  gid_t gid = 0;
  std::optional<std::vector<gid_t>> groups;
};

inline constexpr auto id_options = std::to_array<Option>({
    {'u', "uid", "UID", "Set the uid"},
    {'g', "gid", "GID", "Set the gid"},
    {'G', "groups", "GIDLIST", "Set the supplementary groups, given with commas between them"},
    {'U', "from-environment", nullptr, "Take all three from UID, GID and GIDLIST"},
});

Result<RequestedIds> requested_ids(const Invocation& call, const Environment& environment);

/// With a new uid, no capability is kept.
Result<> assume(RequestedIds request);

}  // namespace senary::commands
