#include "senary/log/outputs.hpp"

#include <unistd.h>

#include <algorithm>

#include "senary/protocol/tai64n.hpp"

namespace senary::log {
namespace {

void alert(std::string_view heading, const Piece& piece, size_t size) {
  constexpr std::string_view ellipsis = "...";
  const bool too_long = size != 0 && piece.bytes.size() > size + ellipsis.size();
  const std::string line =
      text("{}: alert: {}{}{}\n", report::program(), heading, too_long ? piece.bytes.substr(0, size) : piece.bytes,
           too_long || !piece.ends_line ? ellipsis : "");
  best_effort(write_all(STDERR_FILENO, line, "stderr"));
}

}  // namespace

Result<> Outputs::open(const Script& script) {
  status_mode_ = FileModes::from_umask().open;
  for (const Action& action : script.actions) {
    Route& route = routes_.emplace_back(Route{&action});
    if (action.kind == Action::Kind::directory) {
      TRY(directories_.emplace_back(action).open());
      route.backlog = &directories_.back().backlog();
    } else if (action.kind == Action::Kind::forward) {
      if (!stdout_) stdout_.emplace(STDOUT_FILENO);
      route.backlog = &forwarded_;
    } else if (action.kind == Action::Kind::status) {
      const auto known = std::find_if(status_files_.begin(), status_files_.end(),
                                      [&](const StatusFile& file) { return file.path == action.path; });
      route.status = known != status_files_.end()
                         ? &*known
                         : &status_files_.emplace_back(StatusFile{action.path, Cooldown(action.cooldown)});
    }
  }
  return {};
}

void Outputs::stamp(WallTime time) {
  std::string tai;
  std::string readable;
  for (Route& route : routes_) {
    const Action& action = *route.action;
    route.heading.clear();
    if (action.tai_stamp) route.heading += tai.empty() ? tai = stamp_label(time) + ' ' : tai;
    if (action.readable_stamp) route.heading += readable.empty() ? readable = readable_stamp(time) + "  " : readable;
    route.heading += action.prefix;
  }
}

void Outputs::select(std::string_view line) {
  bool selected = true;
  bool acted_on = false;
  bool copied = false;
  for (Route& route : routes_) {
    for (const auto& [kind, pattern] : route.action->selections) {
      if (kind == Selection::Kind::untouched) {
        selected = !acted_on;
      } else if (selected == (kind == Selection::Kind::deselect)) {
        if (!std::exchange(copied, true)) subject_ = line;
        if (pattern.matches(subject_.c_str())) selected = !selected;
      }
    }
    route.takes_line = selected;
    acted_on = acted_on || selected;
  }
}

void Outputs::put(const Piece& piece) {
  if (piece.starts_line) select(piece.bytes);
  for (const Route& route : routes_) {
    if (!route.takes_line) continue;
    if (route.backlog != nullptr) {
      const size_t before = route.backlog->size();
      if (piece.starts_line) route.backlog->append(route.heading);
      route.backlog->append(piece.bytes);
      if (piece.ends_line) route.backlog->end_line();
      backlog_ += route.backlog->size() - before;
    } else if (piece.starts_line && route.status != nullptr) {
      route.status->unwritten = text("{}{}\n", route.heading, piece.bytes);
      route.status->size = route.action->size;
    } else if (piece.starts_line && route.action->kind == Action::Kind::alert) {
      alert(route.heading, piece, route.action->size);
    }
  }
}

void Outputs::flush() {
  backlog_ = 0;
  for (Directory& directory : directories_) {
    directory.advance();
    backlog_ += directory.backlog().size();
  }
  for (StatusFile& file : status_files_) flush_status(file);
  flush_stdout();
  backlog_ += forwarded_.size();
}

void Outputs::flush_stdout() {
  while (stdout_ && !forwarded_.empty()) {
    const ssize_t count = stdout_->write_some(forwarded_.bytes());
    if (count >= 0) {
      forwarded_.drop(static_cast<size_t>(count));
      continue;
    }
    if (errno == EAGAIN || errno == EINTR) return;
    report::warning("{}; no more lines will go there", os_error("write to stdout").message);
    stdout_.reset();
    forwarded_ = {};
    for (Route& route : routes_) {
      if (route.backlog == &forwarded_) route.backlog = nullptr;
    }
  }
}

void Outputs::flush_status(StatusFile& file) const {
  if (!file.unwritten || !file.cooldown.is_over()) return;
  if (file.size != 0) file.unwritten->resize(file.size, '\n');
  if (const auto written = replace_file(cwd, file.path, *file.unwritten, {.mode = status_mode_}); !written) {
    return file.cooldown.start("status file " + file.path, written.error());
  }
  file.unwritten.reset();
}

std::string Outputs::trouble() const {
  for (const Directory& directory : directories_) {
    if (!directory.trouble().empty()) return directory.trouble();
  }
  return "";
}

Instant Outputs::deadline() const {
  Instant earliest = never;
  for (const Directory& directory : directories_) earliest = std::min(earliest, directory.deadline());
  for (const StatusFile& file : status_files_) earliest = std::min(earliest, file.cooldown.deadline());
  return earliest;
}

void Outputs::rotate_soon() {
  for (Directory& directory : directories_) directory.rotate_soon();
}

void Outputs::child_died(pid_t pid, int wait_status) {
  for (Directory& directory : directories_) directory.child_died(pid, wait_status);
}

bool Outputs::close() {
  for (Directory& directory : directories_) directory.close_soon();
  flush();
  return forwarded_.empty() && std::all_of(directories_.begin(), directories_.end(),
                                           [](const Directory& directory) { return directory.is_closed(); });
}

}  // namespace senary::log
