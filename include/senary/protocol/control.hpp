#pragma once

#include <optional>
#include <string_view>

namespace senary {

/// The letters that supervise/control takes.
inline constexpr std::string_view control_letters = "abqhkti12pcyrlPCKoduDUxOQ";

/// The signal that a letter always sends to the main process, if it has one.
std::optional<int> signal_of_letter(char letter);
std::optional<char> letter_of_signal(int signal);

/// senary shrinks its control FIFOs to one page. Such a pipe is writable only while it is empty, which lets a client
/// wait until its command has been read, and the size tells the client that it may.
void mark_as_senary_fifo(int fifo);
bool is_senary_fifo(int fifo);

}  // namespace senary
