#include "senary/cli/json.hpp"
#include "senary/cli/table.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/commands/gateway_options.hpp"
#include "senary/hermes/listing.hpp"

namespace senary::commands {
namespace {

constexpr auto options = with_site_options(Option{0, "json", nullptr, "Print a JSON array"});

Result<int> run(const Invocation& call) {
  hermes::Site site = TRY(open_site(call));
  const bool json = call.has("json");
  const char* none = json ? "null" : "-";
  Strings objects;
  std::vector<Strings> rows{{"PROFILE", "STATE", "PID", "DESIRED", "LAST EXIT", "NOTE"}};
  for (const auto& one : TRY(hermes::summarise_slots(site))) {
    const std::string pid = one.pid != 0 ? text("{}", one.pid) : none;
    const std::string last_exit = one.last_exit ? text("{}", *one.last_exit) : none;
    rows.push_back({one.profile, one.state, pid, one.desired, last_exit, one.note});
    objects.push_back(text(R"({{"profile": {}, "state": {}, "pid": {}, "desired": {}, "last_exit": {}, "note": {}}})",
                           json_string(one.profile), json_string(one.state), pid, json_string(one.desired), last_exit,
                           json_string(one.note)));
  }
  TRY(print(json ? json_array(objects) : format_table(rows)));
  return 0;
}

}  // namespace

constinit const Command senary_gateway_list{
    .name = "senary gateway list",
    .group = gateway_group,
    .summary = "Show each gateway, and why it is down if it is",
    .options = options,
    .run = run,
};

}  // namespace senary::commands
