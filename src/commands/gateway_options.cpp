#include "senary/commands/gateway_options.hpp"

#include <csignal>

#include "senary/hermes/profiles.hpp"
#include "senary/hermes/slots.hpp"

namespace senary::commands {

Result<hermes::Site> open_site(const Invocation& call, bool make_scan_dir) {
  for (const char* name : {"home", "scandir", "user", "template"}) {
    if (call.value(name) == "") return usage_error("option --{} needs a value", name);
  }
  TRY(fill_standard_descriptors());
  // A supervisor may close its FIFO between our open and our write.
  signal(SIGPIPE, SIG_IGN);
  raise_descriptor_limit();
  return hermes::Site::open(
      {call.value("home"), call.value("scandir"), call.value("user"), call.value("template"), make_scan_dir});
}

Result<> check_profile_names(const Strings& names) {
  for (const auto& name : names) {
    if (const auto valid = hermes::check_profile_name(name); !valid) return usage_error("{}", valid.error().message);
  }
  return {};
}

Result<int> run_switch(const Invocation& call, hermes::Switch change) {
  if (call.has("all") != call.operands.empty()) return usage_error("give either names of profiles or --all");
  TRY(check_profile_names(call.operands));
  hermes::Site site = TRY(open_site(call));
  const Strings profiles = call.has("all") ? TRY(hermes::list_slots(site)) : call.operands;
  return hermes::switch_gateways(site, profiles, change, !call.has("no-wait")) ? 0 : 1;
}

}  // namespace senary::commands
