#include "senary/cli/json.hpp"
#include "senary/cli/table.hpp"
#include "senary/sandbox/commands.hpp"
#include "senary/sandbox/inventory.hpp"

namespace senary::sandbox {
namespace {

constexpr auto options = std::to_array<Option>({{0, "json", nullptr, "Print a JSON array"}});

std::string as_json(const std::vector<Container>& containers) {
  std::vector<JsonObject> objects;
  for (const Container& one : containers) {
    objects.emplace_back()
        .string("id", one.id)
        .string("name", one.name)
        .string("profile", label_of(one.labels, label::profile))
        .string("task", label_of(one.labels, label::task))
        .string("state", one.state)
        .string("image", one.image)
        .boolean("ephemeral", one.has(label::ephemeral))
        .boolean("supervised", one.has(label::supervised));
  }
  return json_array(objects);
}

std::string as_table(const std::vector<Container>& containers) {
  std::vector<Strings> rows{{"ID", "NAME", "PROFILE", "TASK", "STATE", "IMAGE"}};
  for (const Container& one : containers) {
    rows.push_back({one.short_id(), one.name, label_of(one.labels, label::profile), label_of(one.labels, label::task),
                    one.state, one.image});
  }
  return format_table(rows);
}

Result<int> run(const Invocation& call) {
  return with_engine([&](Engine& engine) -> Result<int> {
    const std::vector<Container> containers = TRY(list_containers(engine));
    TRY(print(call.has("json") ? as_json(containers) : as_table(containers)));
    return 0;
  });
}

}  // namespace

constinit const Command list_command{
    .name = "senary-sandbox list",
    .summary = "List the labelled containers of every profile",
    .options = options,
    .run = run,
};

}  // namespace senary::sandbox
