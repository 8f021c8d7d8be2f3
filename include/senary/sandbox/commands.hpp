#pragma once

#include <array>

#include "senary/cli/command.hpp"
#include "senary/sandbox/engine.hpp"

namespace senary::sandbox {

extern const Command open_command;
extern const Command exec_command;
extern const Command close_command;
extern const Command reap_command;
extern const Command list_command;
extern const Command claim_command;

inline constexpr const char* summary = "Hardened, long-lived containers for an agent's commands";
inline constexpr const char* engine_note = "The engine is $HERMES_DOCKER_BINARY, else docker, else podman.";
inline constexpr std::array catalog{&open_command, &exec_command, &close_command,
                                    &reap_command, &list_command, &claim_command};

inline constexpr Option task_option{0, "task", "ID", "The task (default: default)"};
inline constexpr Option profile_option{0, "profile", "NAME",
                                       "The profile (default: the one that $HERMES_HOME points at, else default)"};

/// Reads the task from those two options.
Result<Task> task_of(const Invocation& call);

/// Our working directory and our HOME.
Result<PathBases> path_bases();

/// Connects, and runs `work`. An interrupted command exits with 128 plus the signal.
Result<int> with_engine(const std::function<Result<int>(Engine&)>& work);

}  // namespace senary::sandbox
