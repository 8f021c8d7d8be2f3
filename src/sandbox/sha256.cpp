#include "senary/sandbox/sha256.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "senary/sys/format.hpp"

namespace senary::sandbox {
namespace {

using State = std::array<uint32_t, 8>;

/// The standard's constants: the first 32 bits after the point in the roots of the first primes.
template <size_t count>
constexpr std::array<uint32_t, count> root_fractions(unsigned degree) {
  std::array<uint32_t, count> fractions{};
  unsigned prime = 1;
  for (uint32_t& fraction : fractions) {
    for (unsigned divisor = 0; divisor != prime;) {
      ++prime;
      for (divisor = 2; prime % divisor != 0;) ++divisor;
    }
    uint64_t root = 0;
    for (uint64_t bit = uint64_t{1} << 36U; bit != 0; bit >>= 1U) {
      // A double has 16 bits more than the root, which is enough for these primes.
      double power = 1;
      for (unsigned factor = 0; factor < degree; ++factor) power *= static_cast<double>(root | bit) / 0x1p32;
      if (power <= prime) root |= bit;
    }
    fraction = static_cast<uint32_t>(root);
  }
  return fractions;
}

void absorb(State& state, std::string_view block) {
  using std::rotr;
  static constexpr auto constants = root_fractions<64>(3);
  std::array<uint32_t, 64> words{};
  for (size_t at = 0; at < 64; ++at) words[at / 4] = words[at / 4] << 8U | static_cast<uint8_t>(block[at]);
  for (size_t at = 16; at < 64; ++at) {
    const uint32_t far = words[at - 15];
    const uint32_t near = words[at - 2];
    words[at] = words[at - 16] + (rotr(far, 7) ^ rotr(far, 18) ^ far >> 3U) + words[at - 7] +
                (rotr(near, 17) ^ rotr(near, 19) ^ near >> 10U);
  }
  State work = state;
  for (size_t at = 0; at < 64; ++at) {
    const auto [a, b, c, d, e, f, g, h] = work;
    const uint32_t first =
        h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + constants[at] + words[at];
    const uint32_t second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    work = {first + second, a, b, c, d + first, e, f, g};
  }
  std::transform(state.begin(), state.end(), work.begin(), state.begin(), std::plus());
}

}  // namespace

std::string sha256(std::string_view bytes) {
  std::string padded = std::string(bytes) + '\x80';
  padded.resize((padded.size() + 8 + 63) / 64 * 64 - 8);
  for (unsigned shift = 64; shift > 0; shift -= 8) padded += static_cast<char>(bytes.size() * 8 >> (shift - 8));
  constexpr State initial = root_fractions<8>(2);
  State state = initial;
  for (size_t at = 0; at < padded.size(); at += 64) absorb(state, std::string_view(padded).substr(at));
  std::string hex;
  for (const uint32_t word : state) hex += text("{:08x}", word);
  return hex;
}

}  // namespace senary::sandbox
