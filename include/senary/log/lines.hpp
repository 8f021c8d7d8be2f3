#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "senary/sys/clock.hpp"

namespace senary::log {

/// The relay and the logger of `senary add --log` keep a line whole up to this length.
inline constexpr size_t longest_line = size_t{1} << 20U;
/// They show a line that lacks its newline after this long.
inline constexpr Millis partial_line_delay = 500ms;

/// A line without its newline, or a part of a line that is too long to hold.
struct Piece {
  std::string_view bytes;
  bool starts_line;
  bool ends_line;
};

/// Cuts input into lines, in constant memory. A newline or a NUL ends a line.
class LineSplitter {
 public:
  /// A line of up to this many bytes comes as one piece.
  static constexpr size_t longest_piece = size_t{64} << 10U;

  /// A line longer than `limit` bytes becomes several lines. 0 is no limit.
  explicit LineSplitter(size_t limit);

  /// Where to put more input, once `next` has nothing left.
  std::span<char> room();
  void received(size_t count) { end_ += count; }
  /// Ends the unfinished line, if there is one, once `next` has nothing left.
  void finish();

  /// The next piece, valid until `room` or `finish` is called.
  std::optional<Piece> next();

  /// What is held of the unfinished line, once `next` has nothing left.
  std::optional<Piece> take_unfinished();

  /// The length so far of the unfinished line, once `next` has nothing left.
  size_t unfinished() const { return delivered_ + end_ - start_; }

 private:
  size_t limit_;
  std::unique_ptr<char[]> buffer_;
  size_t start_ = 0;
  size_t end_ = 0;
  /// Bytes from `start_` that are known to end no line.
  size_t searched_ = 0;
  /// Bytes of this line that earlier pieces held.
  size_t delivered_ = 0;
};

}  // namespace senary::log
