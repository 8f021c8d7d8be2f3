#pragma once

#include "senary/sys/environment.hpp"

namespace senary::hermes {

inline constexpr const char* venv_programs = "/opt/hermes/.venv/bin";

/// Does what the `activate` script of Hermes's virtual environment does, apart from changing PATH.
inline void describe_venv(Environment& environment) {
  environment.set("VIRTUAL_ENV", dir_name(venv_programs));
  environment.unset("PYTHONHOME");
}

/// Reorders PATH in the container environment: the directories that only root can fill come first. Everything in
/// `home` counts as the service user's, whoever owns it now. If that changes PATH, SENARY_USER_PATH keeps the original.
Result<> guard_container_path(const std::string& home);

}  // namespace senary::hermes
