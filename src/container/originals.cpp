#include "senary/container/originals.hpp"

#include <unistd.h>

#include <map>

#include "senary/protocol/tai64n.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/environment.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/processes.hpp"

namespace senary::originals {
namespace {

/// The name of /init's child, which holds the file too. Stock s6 has no such process.
constexpr std::string_view holder_name = "senary-init";
constexpr Millis lock_timeout = 5s;

/// The file begins with the offset of its first record. What lies between has been given back.
constexpr size_t start_size = 8;
/// A record is the sizes of its key and its value, then both.
constexpr size_t number_size = 4;
constexpr size_t header_size = 2 * number_size;

struct Place {
  off_t offset = 0;
  size_t size = 0;

  bool operator==(const Place&) const = default;
};

int held = -1;
FileId held_id;
bool searched = false;

/// Where the latest value of each key lies, for the records that end by `end`.
struct Index {
  std::map<std::string, Place> places;
  off_t start = 0;
  off_t end = 0;
};

Index& known_records() {
  static Index index;
  return index;
}

/// The name that the file had. It tells apart the run directories of containers that share their pids.
Result<std::string> former_path() {
  const FileInfo run = TRY(inspect(cwd, run_path()));
  return text("{}/.senary-originals-{}-{}", TRY(real_path(run_path())), run.st_dev, run.st_ino);
}

Result<> hold(Fd file) {
  held_id = FileId::of(TRY(inspect(file)));
  held = file.release();
  return {};
}

Result<std::string> read_at(Place place) {
  std::string bytes(place.size, '\0');
  const ssize_t count = pread(held, bytes.data(), place.size, place.offset);
  if (count < 0) return os_error("read the originals of {}", run_path());
  if (count != static_cast<ssize_t>(place.size)) return failure(EIO, "the originals of {} are cut short", run_path());
  return bytes;
}

Result<off_t> read_start() { return static_cast<off_t>(read_big_endian(TRY(read_at({.size = start_size})))); }

Result<> write_start(off_t start) {
  std::string bytes;
  append_big_endian(bytes, static_cast<uint64_t>(start), start_size);
  if (pwrite(held, bytes.data(), start_size, 0) < 0) return os_error("write the originals of {}", run_path());
  return {};
}

/// Indexes the records that have been added since the last call. The last may still be being written.
Result<> catch_up() {
  auto& [index, start, indexed] = known_records();
  // If the start moves meanwhile, part of what has been read may have been zeros.
  for (off_t latest = TRY(read_start());; latest = TRY(read_start())) {
    if (latest != start) known_records() = {.places = {}, .start = latest, .end = latest};
    for (const off_t end = TRY(inspect(held)).st_size; indexed + off_t{header_size} <= end;) {
      const std::string header = TRY(read_at({.offset = indexed, .size = header_size}));
      const auto size = [&](size_t at) { return static_cast<size_t>(read_big_endian(header.substr(at, number_size))); };
      const Place name{.offset = indexed + off_t{header_size}, .size = size(0)};
      const Place value{.offset = name.offset + static_cast<off_t>(name.size), .size = size(number_size)};
      if (name.size == 0 || value.offset + static_cast<off_t>(value.size) > end) break;
      index[TRY(read_at(name))] = value;
      indexed = value.offset + static_cast<off_t>(value.size);
    }
    if (TRY(read_start()) == start) return {};
  }
}

Result<std::optional<Place>> locate(const std::string& key) {
  if (descriptor() < 0) return std::optional<Place>();
  TRY(catch_up());
  const auto found = known_records().places.find(key);
  return found == known_records().places.end() || found->second.size == 0 ? std::nullopt : std::optional(found->second);
}

/// The caller has the lock, and `end` is that of the last whole record. A killed writer may have left part of another.
Result<> append(off_t& end, std::string_view key, std::string_view value) {
  std::string record;
  append_big_endian(record, key.size(), number_size);
  append_big_endian(record, value.size(), number_size);
  record.append(key).append(value);
  if (lseek(held, 0, SEEK_END) != end && (ftruncate(held, end) != 0 || lseek(held, end, SEEK_SET) != end))
    return os_error("truncate the originals of {}", run_path());
  auto written = write_all(held, record, "a copy in " + run_path());
  if (!written && ftruncate(held, end) != 0) return os_error("truncate the originals of {}", run_path());
  end += static_cast<off_t>(written ? record.size() : 0);
  return written;
}

Result<> keep_locked(std::string_view key, std::string_view value) {
  TRY(catch_up());
  auto& [places, start, end] = known_records();
  TRY(append(end, key, value));
  places[std::string(key)] = {.offset = end - static_cast<off_t>(value.size()), .size = value.size()};
  return {};
}

bool give_back(off_t from, off_t to) {
  return fallocate(held, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, from, to - from) == 0;
}

}  // namespace

Result<> create() {
  const std::string path = TRY(former_path());
  TRY(remove_tree(cwd, path));
  Fd file = TRY(open_at(cwd, path, O_RDWR | O_CREAT | O_EXCL, 0600));
  TRY(remove_file(cwd, path));
  TRY(hold(std::move(file)));
  forget_index();
  return write_start(start_size);
}

int descriptor() {
  if (held < 0) return held;
  if (const auto info = inspect(held); info ? FileId::of(*info) != held_id : info.failed_with(EBADF)) held = -1;
  return held;
}

Result<bool> find() {
  if (descriptor() >= 0 || searched || geteuid() != 0) return held >= 0;
  const std::string wanted = TRY(former_path());
  for (const ProcessInfo& process : TRY(list_processes())) {
    // Anyone can take the name, but only root has the real uid.
    if (process.name != holder_name || process.inert || process_uid(process.pid) != uid_t{0}) continue;
    const std::string table = text("/proc/{}/fd/", process.pid);
    for (const auto& number : list_directory(cwd, table).ignoring_error()) {
      const auto target = read_link(cwd, table + number);
      if (target.failed_with(EACCES)) return target.error();
      if (!target || (*target != wanted && *target != wanted + " (deleted)")) continue;
      TRY(hold(TRY(open_at(cwd, table + number, O_RDWR))));
      return true;
    }
  }
  searched = true;
  return false;
}

Result<> keep(std::string_view key, std::string_view value) {
  if (descriptor() < 0) return {};
  const Fd locked = TRY(lock());
  return keep_locked(key, value);
}

Result<> replace(const std::string& key, std::string_view value) {
  if (descriptor() < 0) return {};
  const Fd locked = TRY(lock());
  const auto former = TRY(locate(key));
  TRY(keep_locked(key, value));
  if (former) give_back(former->offset, former->offset + static_cast<off_t>(former->size));
  return {};
}

Result<> compact() {
  if (!TRY(find())) return {};
  const Fd locked = TRY(lock());
  TRY(catch_up());
  auto [places, start, end] = known_records();
  const off_t former_end = end;
  std::map<off_t, std::string> in_use;
  off_t unused = end - start;
  for (const auto& [key, place] : places) {
    if (place.size == 0) continue;
    in_use[place.offset + static_cast<off_t>(place.size)] = key;
    unused -= static_cast<off_t>(header_size + key.size() + place.size);
  }
  // Nothing lies past the end, so this only asks whether the file system can give room back.
  if (unused == 0 || !give_back(end, end + 1)) return {};
  // Each value is copied to the end before its room is given back, so this can be cut short and needs little room.
  in_use.emplace(former_end, "");
  for (const auto& [passed, key] : in_use) {
    if (!key.empty()) TRY(append(end, key, TRY(read_at(places[key]))));
    TRY(write_start(passed));
    give_back(start_size, passed);
  }
  return {};
}

Result<bool> has(const std::string& key) { return TRY(locate(key)).has_value(); }

Result<std::optional<std::string>> read(const std::string& key) {
  for (auto place = TRY(locate(key)); place;) {
    std::string value = TRY(read_at(*place));
    // Another process may have replaced it meanwhile, and then part of it has been read as zeros.
    const auto former = std::exchange(place, TRY(locate(key)));
    if (former == place) return std::optional(std::move(value));
  }
  return std::optional<std::string>();
}

void forget_index() { known_records() = {}; }

Result<Fd> lock() {
  Fd copy = TRY(duplicate(held));
  TRY(lock_for_process(copy, LockKind::exclusive, now() + lock_timeout, "the originals of " + run_path()));
  return copy;
}

}  // namespace senary::originals
