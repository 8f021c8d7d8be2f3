#pragma once

#include "senary/sandbox/container.hpp"
#include "senary/sandbox/engine.hpp"

/// Where a task's files are kept, and whose they are.
///
/// Each profile has its own directory, where Hermes keeps that profile's. One directory, the *common* one, may be any
/// profile's: release 0.2.0 used it for all, and Hermes does under TERMINAL_SANDBOX_DIR. A file in it names its owner,
/// out of the container's sight.
namespace senary::sandbox {

/// The profile that HERMES_HOME points at, else `default`.
std::string active_profile();

class KeptFiles {
 public:
  /// `bases` are those of the variables' paths.
  static Result<KeptFiles> of(const Task& task, const PathBases& bases);

  /// The directory as far as it can be told without the engine. It changes nothing.
  std::string expected_directory() const;

  /// Settles the owner of the common directory, moves it to that profile's place unless a container mounts it, and
  /// returns the task's directory, which need not exist. Fails, naming the remedy, if the owner cannot be told.
  Result<std::string> locate(Engine& engine) const;

  /// Makes `directory`, as `locate` gave it, the profile's own. Adds to `made` what was not there, outermost first.
  /// EAGAIN if another profile has been quicker.
  Result<> establish(const std::string& directory, Strings& made) const;

  /// Declares the common directory to be this profile's.
  Result<> claim() const;

 private:
  /// A profile, and the Hermes root that it is in unless that is the usual one.
  struct Holder {
    std::string profile;
    std::string root;

    bool operator==(const Holder&) const = default;
  };

  std::string directory_of(const Holder& holder) const;
  std::optional<Holder> recorded_owner() const;
  Result<> record_owner(const Holder& owner) const;
  Result<std::optional<Holder>> infer_owner(const std::vector<Container>& all) const;
  std::string claim_command() const;
  bool has_two_roots() const;
  bool may_be_anothers(const std::vector<Container>& all) const;
  Result<> move_to(const Holder& owner) const;

  Task task_;
  Holder own_;
  /// ~/.hermes
  std::string usual_root_;
  /// TERMINAL_SANDBOX_DIR, or empty.
  std::string chosen_;
  std::string common_;
};

/// Before a container is removed: notes its profile in the kept files that it mounts, if their owner is not yet
/// settled.
void note_user_of_kept_files(const Container& container);

}  // namespace senary::sandbox
