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
  std::vector<JsonObject> objects;
  std::vector<Strings> rows{{"PROFILE", "STATE", "PID", "DESIRED", "LAST EXIT", "NOTE"}};
  for (const auto& [profile, desired, found] : TRY(hermes::summarise_slots(site))) {
    rows.push_back({profile, std::string(name_of(found.state)), found.pid != 0 ? text("{}", found.pid) : "-", desired,
                    found.last_exit ? text("{}", *found.last_exit) : "-", found.note});
    objects.emplace_back()
        .string("profile", profile)
        .string("state", name_of(found.state))
        .number("pid", found.pid != 0 ? std::optional(found.pid) : std::nullopt)
        .string("desired", desired)
        .number("last_exit", found.last_exit)
        .string("note", found.note);
  }
  TRY(print(call.has("json") ? json_array(objects) : format_table(rows)));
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
