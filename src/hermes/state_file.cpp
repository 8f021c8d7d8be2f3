#include "senary/hermes/state_file.hpp"

#include <unistd.h>

#include <ctime>

#include "senary/hermes/profiles.hpp"
#include "senary/hermes/python_json.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {
namespace {

constexpr const char* planned_stop_file = ".gateway-planned-stop.json";
constexpr const char* lifecycle_file = "state/gateway.lifecycle.json";

const char* word_for(Wish wish) { return wish == Wish::running ? "running" : "stopped"; }

Result<PythonObject> parse_object(std::string_view content) {
  auto object = PythonObject::parse(content);
  if (!object) return failure(EINVAL, "{} {}", state_file, object.error().message);
  return object;
}

std::string utc_stamp() {
  const time_t seconds = whole_seconds(wall_now().time_since_epoch());
  tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 40> stamp{};
  return {stamp.data(), strftime(stamp.data(), stamp.size(), "%Y-%m-%dT%H:%M:%S+00:00", &parts)};
}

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

std::optional<std::string> State::summary() const {
  if (desired) return desired;
  return reported == "draining" || reported == "degraded" ? "running" : reported;
}

Result<State> parse_state(std::string_view content) {
  const PythonObject object = TRY(parse_object(content));
  return State{.desired = object.get("desired_state"),
               .reported = object.get("gateway_state"),
               .pid = object.get("pid"),
               .start_time = object.get("start_time"),
               .served_profiles = split(object.spelling("served_profiles"), "[], \"")};
}

Result<std::string> with_wish(std::string_view content, Wish wish, WallTime at) {
  PythonObject object = TRY(parse_object(content));
  object.set("desired_state", text("\"{}\"", word_for(wish)));
  object.set("updated_at", text("{}", whole_seconds(at.time_since_epoch())));
  return object.dump();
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

Result<> ensure_wish(const std::string& profile_dir, Wish wish) {
  if (read_state(profile_dir).ignoring_error().desired == word_for(wish)) return {};
  return record_wish(profile_dir, wish);
}

bool reports_running(const std::string& profile_dir, pid_t pid) {
  const State state = read_state(profile_dir).ignoring_error();
  if (state.reported != "running" || state.pid != text("{}", pid)) return false;
  // Each boot of a container hands out the same pids, so the file may be an earlier gateway's.
  const auto process = inspect_process(pid);
  return !state.start_time || !process || state.start_time == text("{}", process->start_time);
}

Result<> announce_stop(const std::string& profile_dir, pid_t pid) {
  const auto dir = enter_directory(cwd, profile_dir);
  if (is_absent(dir)) return {};
  if (!dir) return dir.error();
  const auto process = inspect_process(pid);
  PythonObject marker;
  marker.set("target_pid", text("{}", pid));
  marker.set("target_start_time", process ? text("{}", process->start_time) : "null");
  marker.set("stopper_pid", text("{}", getpid()));
  marker.set("written_at", text("\"{}\"", utc_stamp()));
  const auto written = replace_file(*dir, planned_stop_file, marker.dump());
  return written ? written : within(profile_dir, written.error());
}

const char* read_prior_exit(const std::string& profile_dir) {
  const auto content = read_file(cwd, text("{}/{}", profile_dir, lifecycle_file), largest_state_file);
  const auto phase = content ? PythonObject::parse(*content).ignoring_error().get("phase") : std::nullopt;
  if (phase == "exited") return "clean";
  return phase == "running" ? "unclean" : "unknown";
}

}  // namespace senary::hermes
