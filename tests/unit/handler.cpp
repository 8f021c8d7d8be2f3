#include "senary/sys/handler.hpp"

#include "support/test.hpp"

namespace senary::test {

TEST_CASE("a handler keeps what it has captured through moves, and frees it once", "[handler]") {
  const auto total = std::make_shared<int>(0);
  {
    Handler<int> in_place([sum = total.get(), factor = 10](int value) { *sum += factor * value; });
    Handler<int> on_heap([total](int value) { *total += value; });
    Handler<int> moved(std::move(in_place));
    moved(1);
    moved = std::move(on_heap);
    moved(2);
    CHECK(total.use_count() == 2);
  }
  CHECK(*total == 12);
  CHECK(total.use_count() == 1);
}

}  // namespace senary::test
