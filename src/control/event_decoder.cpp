#include "senary/control/event_decoder.hpp"

#include <algorithm>
#include <array>

#include "senary/sys/signals.hpp"

namespace senary::control {

using Kind = Event::Kind;

const char* name_of(Kind kind) {
  constexpr std::array names{"up", "ready", "died", "down", "failed", "missed", "job-start", "job-end"};
  return names[static_cast<size_t>(kind)];
}

void EventDecoder::skip_past(const Observation& seen) {
  is_up_ = seen.status.up();
  is_ready_ = is_up_ && seen.status.ready;
  pid_ = is_up_ ? seen.status.pid : 0;
  if (seen.status.pid != 0 || seen.status.want_up) verdict_.reset();
  if (!seen.deaths.empty()) last_death_ = seen.deaths.back().at;
  restarts_ = seen.history.restarts;
}

std::vector<Event> EventDecoder::tell_past(const Observation& seen, WallTime now) {
  // A death reaches the tally before the status. Until then it is the end of the run shown, and its letter is to come.
  const bool is_dying = seen.status.up() && !seen.deaths.empty() && seen.deaths.back().at > seen.status.changed_at;
  std::string letters;
  for (size_t death = is_dying ? 1 : 0; death < seen.deaths.size(); ++death) letters += {event::up, event::died};
  if (seen.status.up()) letters += event::up;
  if (seen.status.up() && seen.status.ready) letters += event::ready;
  if (!seen.history.gave_up.empty()) letters += event::failed_for_good;
  if (!letters.empty() && seen.status.pid == 0 && seen.status.ready) letters += event::finished;
  return tell(letters, seen, now);
}

std::string EventDecoder::without_repeats(std::string_view letters) {
  std::string fresh;
  for (const char letter : letters) {
    if (letter == event::up && std::exchange(is_up_, true)) continue;
    if (letter == event::ready && std::exchange(is_ready_, true)) continue;
    if (letter == event::died) is_ready_ = false;
    if (letter == event::died && !std::exchange(is_up_, false)) continue;
    fresh += letter;
  }
  return fresh;
}

/// `finish` is over. Returns nothing if a restart follows by itself.
std::optional<Kind> EventDecoder::judge_rest(const Observation& seen, bool is_latest) const {
  if (has_given_up_) {
    const bool has_moved_on = !is_latest || seen.status.want_up;
    return has_moved_on || judge(seen, WallTime()).state == State::failed ? Kind::failed : Kind::down;
  }
  const bool restarts = is_latest ? seen.status.want_up && (!seen.under_senary || seen.history.last_pid != 0)
                                  : seen.history.restarts > restarts_;
  return restarts ? std::nullopt : std::optional(Kind::down);
}

std::vector<Event> EventDecoder::tell(std::string_view all_letters, const Observation& seen, WallTime now) {
  const std::string letters = without_repeats(all_letters);
  const Status& status = seen.status;
  const std::vector<Death>& deaths = seen.deaths;
  // The tally may have forgotten the first of the deaths in `letters`, and may know of some that are still to come.
  size_t next_death = deaths.size();
  while (next_death > 0 && deaths[next_death - 1].at != last_death_) --next_death;
  auto deaths_to_come = static_cast<size_t>(std::count(letters.begin(), letters.end(), event::died));

  std::vector<Event> events;
  const JobRecord job = seen.job.value_or(JobRecord());
  auto starts_to_come = std::count(letters.begin(), letters.end(), event::job_started);
  auto ends_to_come = std::count(letters.begin(), letters.end(), event::job_ended);
  for (const char letter : letters) {
    const size_t untold = deaths.size() - next_death;
    const Death* end = untold > 0 && untold >= deaths_to_come ? &deaths[next_death] : nullptr;
    const size_t deaths_ahead = std::max(untold, deaths_to_come);
    // The tally is read after the status, so it may already know the end of the run that the status shows.
    const bool is_shown_run =
        status.up() && (deaths_ahead == 0 || (deaths_ahead == 1 && end != nullptr && end->at > status.changed_at));
    // For a run that is over, the time of its end is nearer the truth than the present.
    const WallTime by_then = end != nullptr ? end->at : now;
    if (letter == event::up) {
      pid_ = deaths_ahead == 1 ? seen.history.last_pid : 0;
      if (is_shown_run) pid_ = status.pid;
      verdict_.reset();
      last_exit_.reset();
      events.push_back({Kind::up, is_shown_run ? status.changed_at : by_then, pid_});
    } else if (letter == event::ready) {
      events.push_back({Kind::ready, is_shown_run && status.ready ? status.ready_at : by_then, pid_});
    } else if (letter == event::died) {
      if (deaths_ahead == 1 && pid_ == 0) pid_ = seen.history.last_pid;
      last_exit_.reset();
      if (end != nullptr) {
        last_exit_ = end->exit_code;
        last_death_ = deaths[next_death++].at;
      } else if (deaths_ahead == 1 && status.changed_at != WallTime() && (seen.under_senary || !status.up())) {
        last_exit_ = shell_exit_code(status.wait_status);
      }
      --deaths_to_come;
      events.push_back({Kind::died, by_then, std::exchange(pid_, 0), last_exit_});
    } else if (letter == event::job_started) {
      job_pid_ = --starts_to_come == 0 ? job.pid : 0;
      events.push_back({Kind::job_start, now, job_pid_});
    } else if (letter == event::job_ended) {
      events.push_back(
          {Kind::job_end, now, std::exchange(job_pid_, 0), --ends_to_come == 0 ? job.last_exit : std::nullopt});
    } else if (letter == event::failed_for_good) {
      has_given_up_ = true;
    } else if (letter == event::finished) {
      const auto verdict = judge_rest(seen, deaths_ahead == 0);
      has_given_up_ = false;
      const WallTime time = events.empty() ? now : events.back().time;
      if (verdict && std::exchange(verdict_, verdict) != verdict) events.push_back({*verdict, time, 0, last_exit_});
    }
  }
  restarts_ = seen.history.restarts;
  return events;
}

bool EventDecoder::is_news(Kind verdict) {
  if (verdict == Kind::down && (is_up_ || verdict_)) return false;
  return std::exchange(verdict_, verdict) != verdict;
}

}  // namespace senary::control
