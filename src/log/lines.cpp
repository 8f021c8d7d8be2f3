#include "senary/log/lines.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace senary::log {
namespace {

/// What a pipe holds by default.
constexpr size_t read_size = size_t{64} << 10U;

}  // namespace

// The buffer is left uninitialised, so that a quiet logger touches one page of it.
LineSplitter::LineSplitter(size_t limit)
    : limit_(limit == 0 ? SIZE_MAX : limit), buffer_(new char[longest_piece + read_size]) {}

std::span<char> LineSplitter::room() {
  if (start_ > 0) std::memmove(buffer_.get(), buffer_.get() + start_, end_ - start_);
  end_ -= start_;
  start_ = 0;
  return {buffer_.get() + end_, read_size};
}

void LineSplitter::received(size_t count) {
  char* const fresh = buffer_.get() + end_;
  if (std::memchr(fresh, '\0', count) != nullptr) std::replace(fresh, fresh + count, '\0', '\n');
  end_ += count;
}

void LineSplitter::finish() {
  if (unfinished() == 0) return;
  room()[0] = '\n';
  received(1);
}

std::optional<Piece> LineSplitter::next() {
  const std::string_view held(buffer_.get() + start_, end_ - start_);
  const size_t allowed = limit_ - delivered_;
  const size_t most = std::min(allowed, longest_piece);
  const size_t newline = held.substr(0, most + 1).find('\n', searched_);
  const bool complete = newline != std::string_view::npos;
  if (!complete && held.size() <= most) {
    searched_ = held.size();
    return std::nullopt;
  }
  const Piece piece{held.substr(0, complete ? newline : most), delivered_ == 0, complete || most == allowed};
  start_ += piece.bytes.size() + (complete ? 1 : 0);
  searched_ = 0;
  delivered_ = piece.ends_line ? 0 : delivered_ + piece.bytes.size();
  return piece;
}

}  // namespace senary::log
