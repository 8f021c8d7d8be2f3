#pragma once

#include <optional>
#include <string_view>

#include "senary/sys/fd.hpp"

namespace senary {

/// The letters that supervise/control takes.
inline constexpr std::string_view control_letters = "abqhkti12pcyrlPCKoduDUxOQ";

/// The signal that a letter always sends to the main process, if it has one.
std::optional<int> signal_of_letter(char letter);
std::optional<char> letter_of_signal(int signal);

/// senary holds a POSIX lock on each of its control FIFOs, and stock s6 does not. A client can test that with no right
/// but to write the FIFO, and the mark ends with the supervisor. senary also shrinks the FIFO to one page where it
/// can, which lets `wait_until_read` sleep until the FIFO is empty.
void mark_as_senary_fifo(int fifo);
bool is_senary_fifo(int fifo);

/// Waits until the supervisor has taken all letters from a control FIFO. False at the deadline, or if it has gone.
bool wait_until_read(FdView fifo, Instant deadline);

}  // namespace senary
