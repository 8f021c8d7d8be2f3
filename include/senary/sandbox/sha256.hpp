#pragma once

#include <sha2.h>

#include <array>
#include <string>
#include <string_view>

namespace senary::sandbox {

/// The digest in hex. Hermes names a task's directory with it.
inline std::string sha256(std::string_view bytes) {
  std::array<char, SHA256_DIGEST_STRING_LENGTH> hex{};
  return SHA256Data(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), hex.data());
}

}  // namespace senary::sandbox
