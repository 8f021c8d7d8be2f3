#pragma once

#include "senary/definitions/scripts.hpp"
#include "senary/rc/graph.hpp"

namespace senary::rc {

struct Room {
  size_t bytes = 0;
  size_t files = 0;
};

/// The live directories of longruns, in /run/s6-rc/servicedirs, and their links in the scan directory.
class ServiceDirectories {
 public:
  static Result<ServiceDirectories> open();

  /// What the link of that name in the scan directory holds.
  static std::string link_target(const std::string& name) { return "../s6-rc/servicedirs/" + name; }

  Result<definitions::Copy> copy(const Definition& definition) const {
    return definitions::copy_definition(definition, noexec_);
  }

  /// For the boot: makes and links them all, and sets every digest.
  Result<> lay_out(Graph& graph) const;

  /// A new one is wanted down, and the scanner does not see it until it is linked. One that exists must be down. It
  /// stays the same directory, so it keeps its pipe, its history and its listeners.
  Result<> install(const std::string& name, std::string_view snapshot) const;
  /// Adds how much more is taken after that, at most.
  void add_room_for(const std::string& name, std::string_view snapshot, Room& room) const;
  /// Takes the bytes, and some for the supervisor, until the result is closed. The files can only be counted.
  Result<Fd> reserve(Room room) const;
  /// Fails if the scan directory has something else of that name.
  Result<> check_name(const std::string& name) const;
  /// Links the longruns of `graph`, removes every other directory, and waits until the scanner has followed. The
  /// kept lines of services that have gone are removed too.
  Result<> conform_to(const Graph& graph, Instant deadline) const;

 private:
  Result<> make(const std::string& name, std::string_view snapshot) const;
  Result<> link(const std::string& name) const;
  Result<bool> is_linked(const std::string& name) const;

  Fd parent_;
  Fd scan_dir_;
  bool noexec_ = false;
};

}  // namespace senary::rc
