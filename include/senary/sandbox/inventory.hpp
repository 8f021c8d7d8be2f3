#pragma once

#include "senary/sandbox/container.hpp"
#include "senary/sandbox/engine.hpp"

namespace senary::sandbox {

/// The labelled containers that also have `labels`, in the order of preference.
Result<std::vector<Container>> list_containers(Engine& engine, const Labels& labels = {});

Result<std::vector<Container>> containers_of(Engine& engine, const Task& task);

/// Fails with ESRCH if the container is gone.
Result<Container> inspect_container(Engine& engine, const std::string& id);

/// Kills the container, and removes it with its anonymous volumes. If another caller or the engine itself is removing
/// it, this waits until it is gone.
Result<> remove_container(Engine& engine, const Container& container);

/// Gives the container ten seconds to stop, and then removes it.
Result<> stop_and_remove(Engine& engine, const Container& container);

}  // namespace senary::sandbox
