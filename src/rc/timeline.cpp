#include "senary/rc/timeline.hpp"

#include <map>

#include "senary/sys/environment.hpp"
#include "senary/sys/files.hpp"

namespace senary::rc {
namespace {

/// A record is four strings: one of these letters or a BootStep::Kind, a name, a second name, and microseconds on the
/// monotonic clock.
enum Letter : char { boot_began = 'B', boot_ended = 'E', step_done = 'e', step_failed = 'f' };
constexpr size_t fields = 4;
constexpr const char* timeline_file = "s6/basedir/timeline";
constexpr size_t largest_timeline = size_t{256} << 20U;
/// Some 140 years, so that no sum or difference of two times overflows.
constexpr uint64_t latest_time = uint64_t{1} << 52U;

struct Entry {
  BootStep step;
  bool is_stage = false;
  /// The steps that held this one up: the one before it, and the last one within it.
  std::vector<size_t> causes = {};
};

/// While the boot lasts, it is waiting for all that is running. Afterwards it was waiting for what ended last.
void mark_critical_path(std::vector<Entry>& entries, std::vector<size_t> pending) {
  while (!pending.empty()) {
    Entry& entry = entries[pending.back()];
    pending.pop_back();
    if (!std::exchange(entry.step.is_critical, true))
      pending.insert(pending.end(), entry.causes.begin(), entry.causes.end());
  }
}

}  // namespace

Timeline parse_timeline(std::string_view content, Instant now) {
  const Strings items = unpack_strings(content.substr(0, content.rfind('\0') + 1));
  Timeline timeline;
  std::vector<Entry> entries;
  std::map<std::string, size_t> places;
  std::vector<size_t> awaited;
  const auto find_awaited = [&] {
    std::vector<size_t> running;
    for (size_t index = 0; index < entries.size(); ++index) {
      if (entries[index].step.outcome == BootStep::Outcome::running) running.push_back(index);
    }
    if (!running.empty()) awaited = std::move(running);
  };
  Duration origin = 0ms;
  for (size_t first = 0; first + fields <= items.size(); first += fields) {
    const char letter = items[first][0];
    const std::string& name = items[first + 1];
    const Duration at = std::chrono::microseconds(parse_unsigned(items[first + 3], latest_time).value_or(0));
    const Duration offset = std::max<Duration>(at - origin, 0ms);
    const auto cause = places.find(items[first + 2]);
    const bool is_stage = letter == static_cast<char>(BootStep::Kind::stage);
    if (letter == boot_began) {
      origin = at;
    } else if (letter == boot_ended && !std::exchange(timeline.is_complete, true)) {
      timeline.duration = offset;
      find_awaited();
    } else if (is_stage || letter == static_cast<char>(BootStep::Kind::step)) {
      Entry& entry = entries.emplace_back(Entry{.step = {.name = name, .start = offset}, .is_stage = is_stage});
      if (cause != places.end()) entry.causes.push_back(cause->second);
      places[name] = entries.size() - 1;
    } else if (const auto ended = places.find(name); ended != places.end()) {
      Entry& entry = entries[ended->second];
      entry.step.duration = std::max<Duration>(offset - entry.step.start, 0ms);
      entry.step.outcome = letter == step_failed ? BootStep::Outcome::failed : BootStep::Outcome::done;
      if (cause != places.end()) entry.causes.push_back(cause->second);
      if (!timeline.is_complete) awaited = {ended->second};
    }
  }
  const Duration elapsed = std::max<Duration>(now.time_since_epoch() - origin, 0ms);
  if (!timeline.is_complete) {
    timeline.duration = elapsed;
    find_awaited();
  }
  mark_critical_path(entries, std::move(awaited));
  for (Entry& entry : entries) {
    if (entry.step.outcome == BootStep::Outcome::running)
      entry.step.duration = std::max<Duration>(elapsed - entry.step.start, 0ms);
    if (!entry.is_stage) timeline.steps.push_back(std::move(entry.step));
  }
  return timeline;
}

Result<Timeline> read_timeline() {
  const auto content = read_file(cwd, run_path(timeline_file), largest_timeline, Links::refuse);
  if (is_absent(content))
    return failure(ENOENT, "no boot is on record in {}; only senary's /init keeps one", run_path());
  if (!content) return content.error();
  return parse_timeline(*content, now());
}

TimelineWriter::TimelineWriter(EventLoop& loop, Instant began) : timer_(loop, [this] { flush(); }) {
  file_ = open_at(cwd, run_path(timeline_file), O_WRONLY | O_CREAT | O_EXCL, 0644).ignoring_error();
  if (file_) best_effort(set_mode(file_, 0644, timeline_file));
  add(boot_began, "", "", began);
  flush();
}

void TimelineWriter::begin(const std::string& name, const std::string& after, BootStep::Kind kind) {
  add(static_cast<char>(kind), name, after, now());
}

void TimelineWriter::end(const std::string& name, bool failed, const std::string& last) {
  add(failed ? step_failed : step_done, name, last, now());
}

void TimelineWriter::complete() {
  add(boot_ended, "", "", now());
  flush();
}

void TimelineWriter::add(char kind, const std::string& name, const std::string& other, Instant at) {
  const auto microseconds = std::chrono::floor<std::chrono::microseconds>(at.time_since_epoch()).count();
  unwritten_ += pack_strings({std::string(1, kind), name, other, text("{}", microseconds)});
  if (timer_.deadline() == never) timer_.set(at);
}

void TimelineWriter::flush() {
  timer_.set(never);
  if (!write_all(file_, std::exchange(unwritten_, {}), timeline_file)) file_.reset();
}

}  // namespace senary::rc
