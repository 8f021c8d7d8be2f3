#pragma once

#include "senary/sys/environment.hpp"

namespace senary::launch {

/// The commands of ours that may run as root between `with-env` and its program, and those that give up root. Each goes
/// on only through `chain_load`.
inline constexpr std::string_view commands_before_drop = "s6-envdir s6-envuidgid s6-setlock s6-setsid s6-softlimit";
inline constexpr std::string_view dropping_commands = "run-as s6-applyuidgid s6-setuidgid";

/// What a process of root's has read from `.env` files that another user can change. By names such as PATH or
/// LD_PRELOAD that user would choose what root runs, so none of it may take effect until root has been dropped.
struct Withheld {
  /// The first such file, if there has been one.
  std::string file = {};
  /// Also those of later files that were expanded from them.
  Environment variables = {};

  /// The refusal to start `program` as root.
  Error refusal(const std::string& program) const;
};

/// Adds the variables of `.env` files to `environment` or to `withheld`, a later file's over an earlier one's.
/// Relative paths start at `directory`, unless that is empty. Returns the warnings. No message quotes a value.
Result<Strings> load_env_files(Environment& environment, Withheld& withheld, const Strings& files,
                               const std::string& directory);

/// Adds the secrets, once the files have been loaded.
Result<> load_secrets(Environment& environment, Withheld& withheld, const Strings& secrets,
                      const std::string& directory);

/// Both, and prints the warnings.
Result<> load_files_and_secrets(Environment& environment, Withheld& withheld, const Strings& files,
                                const Strings& secrets, const std::string& directory);

/// Whether this process has root's rights, or can take them back.
bool is_root();

}  // namespace senary::launch
