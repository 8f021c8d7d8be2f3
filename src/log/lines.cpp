#include "senary/log/lines.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

namespace senary::log {
namespace {

/// What a pipe holds by default.
constexpr size_t read_size = size_t{64} << 10U;

/// The first newline or NUL from `at` on. It takes 16 bytes at a time, where musl would take 8 and need two passes.
size_t find_line_end(std::string_view bytes, size_t at) {
  using Block = char __attribute__((vector_size(16)));
  using Halves = uint64_t __attribute__((vector_size(16)));
  for (; std::endian::native == std::endian::little && at + sizeof(Block) <= bytes.size(); at += sizeof(Block)) {
    Block block;
    std::memcpy(&block, bytes.data() + at, sizeof block);
    const auto ends = std::bit_cast<Halves>((block == '\n') | (block == '\0'));
    if (ends[0] != 0) return at + static_cast<size_t>(std::countr_zero(ends[0])) / 8;
    if (ends[1] != 0) return at + 8 + static_cast<size_t>(std::countr_zero(ends[1])) / 8;
  }
  return bytes.find_first_of({"\n\0", 2}, at);
}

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

void LineSplitter::finish() {
  if (unfinished() == 0) return;
  room()[0] = '\n';
  received(1);
}

std::optional<Piece> LineSplitter::take_unfinished() {
  if (start_ == end_) return std::nullopt;
  const Piece piece{{buffer_.get() + start_, end_ - start_}, delivered_ == 0, false};
  delivered_ += piece.bytes.size();
  start_ = end_;
  searched_ = 0;
  return piece;
}

std::optional<Piece> LineSplitter::next() {
  const std::string_view held(buffer_.get() + start_, end_ - start_);
  const size_t allowed = limit_ - delivered_;
  const size_t most = std::min(allowed, longest_piece);
  const size_t line_end = find_line_end(held.substr(0, most + 1), searched_);
  const bool complete = line_end != std::string_view::npos;
  if (!complete && held.size() <= most) {
    searched_ = held.size();
    return std::nullopt;
  }
  const Piece piece{held.substr(0, complete ? line_end : most), delivered_ == 0, complete || most == allowed};
  start_ += piece.bytes.size() + (complete ? 1 : 0);
  searched_ = 0;
  delivered_ = piece.ends_line ? 0 : delivered_ + piece.bytes.size();
  return piece;
}

}  // namespace senary::log
