#pragma once

#include "senary/account/acting_as.hpp"

namespace senary::hermes {

/// While it lives, root's file operations have the service user's rights, except inside a Loan.
/// For any other caller, nothing changes.
class Rights {
 public:
  static Result<Rights> of(const Identity& user);

  /// A scope with other rights. Loans nest.
  class [[nodiscard]] Loan {
   public:
    Loan(Rights& rights, uid_t uid) : rights_(rights), previous_(rights.current_) { rights_.assume(uid); }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { rights_.assume(previous_); }

   private:
    Rights& rights_;
    uid_t previous_;
  };

  const Identity& user() const { return user_; }

 private:
  explicit Rights(const Identity& user) : user_(user), current_(user.uid) {}
  /// Ends the process if it cannot, rather than go on as root.
  void assume(uid_t uid);

  Identity user_;
  uid_t current_;
  std::optional<ActingAs> guard_;
};

}  // namespace senary::hermes
