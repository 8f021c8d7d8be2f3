#include "senary/commands/gateway_options.hpp"

#include <csignal>

#include "senary/hermes/profiles.hpp"
#include "senary/hermes/serving.hpp"
#include "senary/hermes/slots.hpp"

namespace senary::commands {

Result<hermes::Deployment> open_deployment(const Invocation& call, bool make_scan_dir) {
  for (const char* name : {"home", "scandir", "user", "template"}) {
    if (call.value(name) == "") return usage_error("option --{} needs a value", name);
  }
  TRY(fill_standard_descriptors());
  // A supervisor may close its FIFO between our open and our write.
  signal(SIGPIPE, SIG_IGN);
  raise_descriptor_limit();
  return hermes::Deployment::open({call.value("home"), call.value("scandir"), call.value("user"),
                                   call.value("template"), make_scan_dir, call.has("multiplex")});
}

Result<> check_profile_names(const Strings& names) {
  for (const auto& name : names) {
    if (const auto valid = hermes::check_profile_name(name); !valid) return usage_error("{}", valid.error().message);
  }
  return {};
}

Result<hermes::Waiting> read_waiting(const Invocation& call) {
  using hermes::Waiting;
  if (call.has("no-wait") && (call.has("wait-ready") || call.has("timeout")))
    return usage_error("--no-wait goes with neither --wait-ready nor --timeout");
  if (call.has("no-wait")) return Waiting{.until = Waiting::told};
  const Millis timeout = TRY(call.duration("timeout", call.has("wait-ready") ? 120s : 10s));
  return Waiting{.until = call.has("wait-ready") ? Waiting::ready : Waiting::settled, .timeout = timeout};
}

Result<int> run_switch(const Invocation& call, hermes::Switch change) {
  if (call.has("all") != call.operands.empty()) return usage_error("give either names of profiles or --all");
  TRY(check_profile_names(call.operands));
  const hermes::Waiting waiting = TRY(read_waiting(call));
  hermes::Deployment deployment = TRY(open_deployment(call));
  Strings profiles = call.operands;
  if (call.has("all")) {
    profiles = TRY(hermes::list_slots(deployment));
    std::erase_if(profiles, [&](const std::string& profile) {
      const bool means_default = change == hermes::Switch::restart && hermes::is_multiplexed(deployment, profile);
      return deployment.is_run_by_cmd(means_default ? hermes::default_profile : profile);
    });
  }
  return hermes::switch_gateways(deployment, profiles, change, waiting) ? 0 : 1;
}

}  // namespace senary::commands
