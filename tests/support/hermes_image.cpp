#include "support/hermes_image.hpp"

#include "senary/sys/environment.hpp"
#include "support/test.hpp"

namespace senary::test {

ContainerOptions hermes_image(ContainerOptions options, const Strings& command) {
  options.args = {"/init", hermes_wrapper};
  options.args.insert(options.args.end(), command.begin(), command.end());
  if (!Environment::from(options.env).get("HERMES_HOME")) options.env.emplace_back("HERMES_HOME=/opt/data");
  options.env.push_back("PATH=" + hermes_path);
  options.trees = {staged(), staged("hermes")};
  return options;
}

std::string sorted_journal(Place& place, size_t count) {
  Strings lines;
  while (lines.size() < count) lines.push_back(place.journal());
  std::sort(lines.begin(), lines.end());
  return join(lines, " | ");
}

std::string ok_as_hermes(Container& box, const std::string& commands) {
  const Outcome outcome = box.run_as(hermes, commands);
  INFO(commands << '\n' << outcome.err);
  REQUIRE(outcome.code == 0);
  return outcome.out;
}

}  // namespace senary::test
