#pragma once

#include "senary/account/edits.hpp"

/// The variables by which a Hermes image is given its ids.
namespace senary::hermes {

/// The ids given, else those that the image's variables ask for. An empty variable counts as unset.
Result<NewIds> requested_ids(const std::optional<std::string>& uid = {}, const std::optional<std::string>& gid = {});

/// Gives `user` new ids in /etc, as `with_ids` does. Errors name the remedy.
Result<> remap_account(const std::string& user, NewIds ids);

}  // namespace senary::hermes
