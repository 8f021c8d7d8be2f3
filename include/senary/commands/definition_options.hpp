#pragma once

#include "senary/cli/command.hpp"
#include "senary/launch/service_spec.hpp"

/// What `senary add`, `set`, `show` and `remove` share.
namespace senary::commands {

inline constexpr const char* definitions_group = "Defining services";

inline constexpr Option root_option{0, "root", "DIR", "Work on the image that lies there"};

/// The options of a spec, then `own` and `root_option`.
constexpr auto with_spec_options(const Option& own) {
  std::array<Option, launch::spec_options.size() + 2> all{};
  size_t count = 0;
  for (const launch::SpecOption& option : launch::spec_options)
    all[count++] = {0, option.name, option.value, option.help};
  all[count++] = own;
  all[count] = root_option;
  return all;
}

/// Without its last slashes; empty for our own image.
Result<std::string> root_of(const Invocation& call);

/// Gives `spec` the options and the program of a command line, and checks the whole. Each error is a usage error.
Result<> take_spec_options(const Invocation& call, launch::ServiceSpec& spec);

/// Turns the outcome of an edit into the command's. In a running container it says what comes next, if `advises`.
Result<int> conclude_edit(const Result<>& edited, const std::string& root, bool advises = true);

}  // namespace senary::commands
