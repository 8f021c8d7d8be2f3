#pragma once

#include <string>
#include <string_view>

namespace senary::sandbox {

/// The digest in hex. Hermes names a task's directory with it; it is not worth a cryptography library on the host.
std::string sha256(std::string_view bytes);

}  // namespace senary::sandbox
