#pragma once

#include "senary/control/event_decoder.hpp"
#include "senary/operations/service_list.hpp"

namespace senary::operations {

using EventFormat = std::string (*)(const std::string& name, const control::Event& event);

/// Writes the events of the named services, or of all, to stdout until a signal comes or nobody reads any more.
///
/// Each service has a FIFO in its `event/`, and inotify tells of new services and of oneshots. While stdout is full,
/// letters wait in those FIFOs. A supervisor drops what does not fit, and the event `missed` then says so.
Result<> follow_events(const std::optional<std::string>& scan_dir, const Strings& names, EventFormat format);

}  // namespace senary::operations
