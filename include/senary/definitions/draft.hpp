#pragma once

#include "senary/definitions/added_service.hpp"
#include "senary/definitions/definition.hpp"

namespace senary::definitions {

/// One change to the definitions of an image, which keeps other changes and readers out while it lives.
///
/// All of it takes effect at once, by the rename of a draft to `pending_directory`. Its entries are then moved into
/// place. If that is cut short, readers still see the whole change, and the next one finishes it.
class Draft {
 public:
  Draft() = default;
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  /// Returns the names of an earlier change, if it had to finish one.
  Result<Strings> open(const Sources& sources);

  /// In place of any definition of that name.
  Result<> write(const std::string& name, const DefinitionFiles& files);
  /// Changes only the files that differ between `before` and `after`, and keeps all else as it is. EEXIST if a new one
  /// would replace a file of the user's own.
  Result<> rewrite(const std::string& name, const DefinitionFiles& before, const DefinitionFiles& after);
  /// Keeps a definition that has been written from joining `user`.
  Result<> leave_unlisted(const std::string& name);
  Result<> remove(const std::string& name);
  Result<> commit();

 private:
  Result<> move_pending_into_place();
  Result<> in_source(const Result<>& result) const { return result ? result : within(path_, result.error()); }

  std::string path_;
  std::string bundles_path_;
  /// Whether `user` is in the latter alone.
  bool has_own_bundles_ = false;
  Fd source_;
};

}  // namespace senary::definitions
