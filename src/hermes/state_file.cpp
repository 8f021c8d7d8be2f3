#include "senary/hermes/state_file.hpp"

#define JSON_NO_IO
#include <nlohmann/json.hpp>

#include "senary/hermes/profiles.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {
namespace {

using Json = nlohmann::ordered_json;

/// Picks the two states out of a stream of tokens. Building no tree keeps the time linear for any content.
class StateScanner {
 public:
  State state;
  std::string problem;

  bool null() { return value(std::nullopt); }
  bool boolean(bool truth) { return value(truth ? "true" : "false"); }
  bool number_integer(int64_t number) { return value(text("{}", number)); }
  bool number_unsigned(uint64_t number) { return value(text("{}", number)); }
  bool number_float(double /*number*/, const std::string& spelling) { return value(spelling); }
  bool string(std::string& content) { return value(std::move(content)); }
  bool binary(Json::binary_t& /*bytes*/) { return false; }
  bool start_object(size_t /*size*/) { return (depth_ == 0 || value("{...}")) && descend(); }
  bool start_array(size_t /*size*/) { return value("[...]") && descend(); }
  bool end_object() { return depth_-- > 0; }
  bool end_array() { return depth_-- > 0; }

  bool key(const std::string& name) {
    if (depth_ == 1 && name == "desired_state") target_ = &state.desired;
    if (depth_ == 1 && name == "gateway_state") target_ = &state.reported;
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& /*error*/) {
    return refuse(text("is not valid JSON at byte {}", position));
  }

 private:
  bool value(std::optional<std::string> content) {
    if (target_ != nullptr) *std::exchange(target_, nullptr) = std::move(content);
    return depth_ > 0 || refuse("is not a JSON object");
  }

  bool descend() {
    return ++depth_ <= deepest_state_file || refuse(text("is nested more than {} deep", deepest_state_file));
  }

  bool refuse(std::string reason) {
    problem = std::move(reason);
    return false;
  }

  size_t depth_ = 0;
  std::optional<std::string>* target_ = nullptr;
};

Result<> set_aside(FdView dir) {
  const std::string aside = text("{}.corrupt", state_file);
  if (rename_at(dir, state_file, aside)) return {};
  // A file cannot replace a directory, nor a directory a file.
  TRY(remove_tree(dir, aside));
  return rename_at(dir, state_file, aside);
}

Result<> rewrite(FdView dir, Wish wish, const std::string& profile_dir) {
  const auto info = inspect(dir, state_file);
  // A mode that is unknown must not be widened.
  const mode_t fallback = info || info.failed_with(ENOENT) ? 0644 : 0600;
  const mode_t mode = info && S_ISREG(info->st_mode) ? info->st_mode & 0777U : fallback;
  const auto old = read_file(dir, state_file, largest_state_file);
  if (old.failed_with(EIO) || (!old && is_transient(old.error().code))) return old.error();
  auto content = old ? with_wish(*old, wish, wall_now()) : old.error();
  if (!content) {
    if (!content.failed_with(ENOENT)) {
      TRY(set_aside(dir));
      report::warning("{}: {}; it is now {}.corrupt", profile_dir, content.error().message, state_file);
    }
    content = with_wish("{}", wish, wall_now());
  }
  return replace_file(dir, state_file, TRY(content), {.mode = old ? mode : mode | 0600U, .durable = true});
}

}  // namespace

bool State::wants_up() const {
  if (desired) return desired == "running";
  return reported == "running" || reported == "draining" || reported == "degraded";
}

Result<State> parse_state(std::string_view content) {
  if (looks_like_utf16(content)) return failure(EINVAL, "{} is UTF-16 text; save it as UTF-8", state_file);
  StateScanner scanner;
  if (!Json::sax_parse(content, &scanner)) return failure(EINVAL, "{} {}", state_file, scanner.problem);
  return scanner.state;
}

Result<std::string> with_wish(std::string_view content, Wish wish, WallTime at) {
  TRY(parse_state(content));
  Json object = Json::parse(content);
  object["desired_state"] = wish == Wish::running ? "running" : "stopped";
  object["updated_at"] = whole_seconds(at.time_since_epoch());
  return object.dump() + '\n';
}

Result<State> read_state(const std::string& profile_dir) {
  const auto state = parse_state(TRY(read_file(cwd, text("{}/{}", profile_dir, state_file), largest_state_file)));
  return state ? state : within(profile_dir, state.error());
}

Result<> record_wish(const std::string& profile_dir, Wish wish) {
  const auto dir = open_for_writing(profile_dir);
  if (is_absent(dir)) return {};
  if (!dir) return dir.error();
  const auto written = rewrite(*dir, wish, profile_dir);
  return written ? written : within(profile_dir, written.error());
}

}  // namespace senary::hermes
