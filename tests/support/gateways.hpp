#pragma once

#include "support/shell.hpp"

namespace senary::test {

/// A profile in home/, with a state file unless `state` is empty.
Files profile(const std::string& name, const std::string& state = "");

enum class Scanner { none, senary, debian };

/// A home and a scan directory, with a stand-in for `hermes` that writes its profile's name to the journal.
/// For the profile `broken` it exits 78; else it first sources `hook` from the home, if that exists.
class Gateways : public Scratch {
 public:
  explicit Gateways(Scanner scanner, const Files& files = {});

  /// In `commands`, `senary` manages these gateways, as `nobody` if the caller is root.
  Outcome run(const std::string& commands) override;
  /// One key of a gateway in `gateway list --json`, as JSON.
  std::string listed(const std::string& name, const std::string& key);
};

}  // namespace senary::test
