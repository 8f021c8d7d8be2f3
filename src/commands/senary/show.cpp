#include <algorithm>
#include <set>

#include "senary/cli/json.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/commands/definition_options.hpp"
#include "senary/definitions/added_service.hpp"
#include "senary/definitions/definition.hpp"
#include "senary/protocol/service_files.hpp"
#include "senary/sys/directory.hpp"

namespace senary::commands {
namespace {

using definitions::Definition;
using launch::ServiceSpec;
using launch::SpecOption;

constexpr auto options = std::to_array<Option>({{0, "json", nullptr, "Print a JSON array"}, root_option});
constexpr size_t largest_shown = size_t{64} << 10U;

std::string quote_for_sh(const std::string& word) {
  const auto is_plain = [](unsigned char byte) {
    return (byte < 0x80 && std::isalnum(byte) != 0) ||
           std::string_view("%+,-./:=@_").find(static_cast<char>(byte)) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return word;
  std::string quoted = "'";
  for (const char byte : word) quoted += byte == '\'' ? std::string(R"('\'')") : std::string(1, byte);
  return quoted + '\'';
}

struct Shown {
  std::string text;
  JsonObject json;
};

Shown show_spec(const ServiceSpec& spec) {
  Strings words{"senary", "add", spec.name};
  JsonObject given;
  for (const SpecOption& option : launch::spec_options) {
    const Strings values = values_of(spec, option);
    if (values.empty()) continue;
    for (const auto& value : option.form == SpecOption::names ? Strings{join(values, ",")} : values) {
      words.push_back(text("--{}", option.name));
      if (option.value != nullptr) words.push_back(value);
    }
    if (std::holds_alternative<Strings ServiceSpec::*>(option.field)) {
      given.strings(option.name, values);
    } else {
      option.value != nullptr ? given.string(option.name, values[0]) : given.boolean(option.name, true);
    }
  }
  words.emplace_back("--");
  words.insert(words.end(), spec.command.begin(), spec.command.end());
  std::transform(words.begin(), words.end(), words.begin(), quote_for_sh);
  const std::string line = join(words, " ");
  return {line + '\n', JsonObject()
                           .string("name", spec.name)
                           .object("options", given)
                           .strings("command", spec.command)
                           .string("line", line)};
}

/// The paths of all that is not a directory, up to two levels down.
Strings files_in(const std::string& dir) {
  Strings files;
  for (const auto& name : list_visible(cwd, dir).ignoring_error()) {
    if (is_listed(name, "supervise event")) continue;
    if (!is_directory(cwd, text("{}/{}", dir, name))) files.push_back(name);
    for (const auto& inner : list_visible(cwd, text("{}/{}", dir, name)).ignoring_error())
      files.push_back(text("{}/{}", name, inner));
  }
  return files;
}

/// Nothing for a file that may hold a secret, or is no text.
std::optional<std::string> content_of(const std::string& dir, const std::string& file) {
  const std::string path = text("{}/{}", dir, file);
  const FileInfo info = inspect(cwd, path).ignoring_error();
  if (S_ISREG(info.st_mode) && info.st_size == 0) return "";
  const bool is_known = find_service_file(file.starts_with("log/") ? file.substr(4) : file) != nullptr;
  const auto is_open = [](const std::string& on_way) {
    return (inspect(cwd, on_way).ignoring_error().st_mode & S_IXOTH) != 0;
  };
  const bool is_public = (info.st_mode & S_IROTH) != 0 && is_open(dir) && is_open(dir_name(path));
  auto content = is_known && is_public ? read_file(cwd, path, largest_shown) : Error();
  if (content) content = clean_text(*content, path);
  return content && content->find('\0') == std::string::npos ? std::optional(*content) : std::nullopt;
}

Shown show_files(const std::string& name, const std::string& dir) {
  std::string lines = text("# {} is written by hand, in {}\n", printable(name), printable(dir));
  JsonObject files;
  for (const auto& file : files_in(dir)) {
    const auto content = content_of(dir, file);
    files.string(file.c_str(), content);
    lines += text("{}{}\n", printable(file), !content ? " (not shown)" : content->empty() ? "" : ":");
    for (const auto& line : split(content.value_or(""), "\n"))
      lines += text("    {}\n", printable(join(split(line, "\t"), " ")));
  }
  return {lines, JsonObject().string("name", name).string("directory", dir).object("files", files)};
}

Result<Shown> show_definition(const std::string& dir) {
  const auto spec = TRY(definitions::read_service_spec(dir));
  if (!spec || spec->command.empty()) return show_files(std::string(base_name(dir)), dir);
  Strings own = files_in(dir);
  const definitions::DefinitionFiles written = definitions::service_files_of(*spec);
  std::erase_if(own, [&](const std::string& file) { return written.contains(file); });
  if (!own.empty()) report::info("{} also has files of your own: {}", spec->name, join(own, ", "));
  return show_spec(*spec);
}

/// A definition, or a service of services.d.
Result<std::string> find_directory(const std::vector<Definition>& all, const definitions::Sources& sources,
                                   const std::string& name) {
  const auto find = [&](const std::string& wanted) {
    return std::find_if(all.begin(), all.end(), [&](const Definition& one) { return one.name == wanted; });
  };
  const auto found = find(name);
  if (found != all.end() && found->is_added && !found->consumer_for.empty() &&
      find(found->consumer_for[0]) != all.end())
    return find(found->consumer_for[0])->dir;
  if (found != all.end() && !found->dir.empty()) return found->dir;
  const std::string legacy = text("{}/services.d/{}", sources.etc, name);
  if (name.find('/') == std::string::npos && !name.starts_with('.') && is_directory(cwd, legacy)) return legacy;
  Strings known;
  for (const Definition& one : all) known.push_back(one.name);
  if (found != all.end()) return failure(ENOENT, "{} is built in, and has no files", name);
  return failure(ENOENT, "no such service: {}{}", name, suggestion(name, known));
}

Result<int> run(const Invocation& call) {
  const definitions::Sources sources = definitions::sources_of_image(TRY(root_of(call)));
  const Fd reading = lock_for_reading(sources);
  definitions::Findings ignored;
  const std::vector<Definition> all = read_definitions(sources, ignored);
  std::set<std::string> dirs;
  std::vector<JsonObject> objects;
  int code = 0;
  for (const auto& name : call.operands) {
    const auto dir = find_directory(all, sources, name);
    if (dir && !dirs.insert(*dir).second) continue;
    const auto shown = dir ? show_definition(*dir) : dir.error();
    if (!shown) code = fail(1, shown.error());
    if (shown) objects.push_back(shown->json);
    if (shown && !call.has("json")) TRY(print(shown->text));
  }
  if (call.has("json")) TRY(print(json_array(objects)));
  return code;
}

}  // namespace

constinit const Command senary_show{
    .name = "senary show",
    .group = definitions_group,
    .summary = "Print the senary add line of services, or their files",
    .operands = "NAME...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::services,
    .options = options,
    .details =
        "A logger or a copy stands for its service. Of a hand-written service, only service files that everyone\n"
        "may read are printed, and the rest are named.",
    .run = run,
};

}  // namespace senary::commands
