#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "senary/sys/report.hpp"

namespace senary::log {

/// Output that is still to be written.
class Backlog {
 public:
  void append(std::string_view bytes) { bytes_.append(bytes); }
  void end_line() { bytes_.push_back('\n'); }
  std::string_view bytes() const { return std::string_view(bytes_).substr(written_); }
  size_t size() const { return bytes_.size() - written_; }
  bool empty() const { return size() == 0; }

  void drop(size_t count) {
    written_ += count;
    if (written_ < size() / 8) return;
    bytes_.erase(0, written_);
    written_ = 0;
  }

 private:
  std::string bytes_;
  size_t written_ = 0;
};

/// The pause after a failure, before the same step is tried again.
class Cooldown {
 public:
  explicit Cooldown(Millis length) : length_(length) {}

  /// Starts the pause, and warns of the failure unless it has just done so. One that lasts is told of ever less often.
  void start(std::string_view place, const Error& error) {
    cause_ = text("{}: {}", place, error.message);
    end_ = now() + length_;
    const bool is_same = cause_ == warned_of_;
    if (is_same && now() < warned_at_ + silence_) return;
    silence_ = is_same && now() < warned_at_ + 2 * silence_ + length_ ? std::min<Millis>(4 * silence_, 600s) : 2s;
    report::warning("{}; trying again in {} ms", warned_of_ = cause_, length_.count());
    warned_at_ = now();
  }

  /// Whether work may go on. It forgets a pause that has ended.
  bool is_over() {
    if (end_ != never && now() < end_) return false;
    end_ = never;
    cause_.clear();
    return true;
  }

  /// Empty unless it is pausing.
  const std::string& cause() const { return cause_; }
  Instant deadline() const { return end_; }

 private:
  Millis length_;
  Millis silence_ = 2s;
  Instant end_ = never;
  std::string cause_;
  std::string warned_of_;
  Instant warned_at_;
};

}  // namespace senary::log
