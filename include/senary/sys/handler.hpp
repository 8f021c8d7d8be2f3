#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <type_traits>
#include <utility>

namespace senary {

/// A move-only std::function of half the size, since every service holds six. A lambda that captures up to two
/// pointers lies in place; anything else goes on the heap.
template <class... Args>
class Handler {
 public:
  template <class Call>
  requires std::is_invocable_v<Call&, Args...> Handler(Call call) {
    if constexpr (sizeof(Call) <= sizeof(Room) && alignof(Call) <= alignof(void*) &&
                  std::is_trivially_copyable_v<Call>) {
      static constexpr Operations in_place{[](void* room, Args... args) { held<Call>(room)(args...); }, nullptr};
      new (room_.data()) Call(std::move(call));
      operations_ = &in_place;
    } else {
      static constexpr Operations on_heap{[](void* room, Args... args) { (*held<Call*>(room))(args...); },
                                          [](void* room) { delete held<Call*>(room); }};
      new (room_.data()) Call*(new Call(std::move(call)));
      operations_ = &on_heap;
    }
  }
  Handler(Handler&& other) noexcept : operations_(std::exchange(other.operations_, nullptr)), room_(other.room_) {}
  Handler& operator=(Handler&& other) noexcept {
    std::swap(operations_, other.operations_);
    std::swap(room_, other.room_);
    return *this;
  }
  ~Handler() {
    if (operations_ != nullptr && operations_->destroy != nullptr) operations_->destroy(room_.data());
  }

  void operator()(Args... args) { operations_->call(room_.data(), args...); }

 private:
  using Room = std::array<std::byte, 2 * sizeof(void*)>;
  struct Operations {
    void (*call)(void* room, Args... args);
    void (*destroy)(void* room);
  };

  template <class T>
  static T& held(void* room) {
    return *std::launder(static_cast<T*>(room));
  }

  const Operations* operations_;
  alignas(void*) Room room_{};
};

}  // namespace senary
