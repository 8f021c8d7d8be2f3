#include "senary/rc/live.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "senary/container/run_directory.hpp"
#include "senary/container/run_guard.hpp"
#include "senary/definitions/scripts.hpp"
#include "senary/rc/database.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::rc {
namespace {

/// The state file holds the header and then a record for each slot. A write that a kill cuts short ends at a page,
/// which none of them straddles.
struct PackedRecord {
  Birth command;
  int64_t changed_at;
  uint32_t generation;
  Ticket requester;
  Ticket mover;
  int32_t wait_status;
  State state = State::down;
  Owed owed;
  uint16_t flags;
  std::array<char, 20> unused = {};
};
constexpr size_t record_size = 64;
static_assert(sizeof(PackedRecord) == record_size);
constexpr std::array flag_members{&Record::must_stop, &Record::cuts_short, &Record::is_lost, &Record::is_stale};

std::string pack_record(const Record& record) {
  PackedRecord packed{.command = {.pid = record.command, .since_boot = 0},
                      .changed_at = std::chrono::nanoseconds(record.changed_at.time_since_epoch()).count(),
                      .generation = record.generation,
                      .requester = record.requester,
                      .mover = record.mover,
                      .wait_status = record.wait_status.value_or(-1),
                      .state = record.state,
                      .owed = record.owed,
                      .flags = 0};
  for (size_t bit = 0; bit < flag_members.size(); ++bit) packed.flags |= record.*flag_members[bit] ? 1U << bit : 0U;
  return {reinterpret_cast<const char*>(&packed), record_size};
}

Record unpack_record(const char* bytes) {
  PackedRecord packed{};
  std::memcpy(static_cast<void*>(&packed), bytes, record_size);
  Record record{.state = packed.state,
                .wait_status = packed.wait_status < 0 ? std::nullopt : std::optional(packed.wait_status),
                .changed_at = WallTime(std::chrono::floor<WallTime::duration>(
                    std::chrono::nanoseconds(std::max<int64_t>(packed.changed_at, 0)))),
                .generation = packed.generation,
                .owed = std::min(packed.owed, Owed::need),
                .requester = packed.requester,
                .mover = packed.mover,
                .command = static_cast<pid_t>(packed.command.pid)};
  for (size_t bit = 0; bit < flag_members.size(); ++bit) record.*flag_members[bit] = (packed.flags & (1U << bit)) != 0;
  return record;
}

/// A command leads a session, which another process that has been given its pid is unlikely to do.
bool is_running(pid_t command) { return command > 1 && getsid(command) == command; }

}  // namespace

Result<Live> Live::create(Graph graph, const Environment& environment) {
  Live live;
  live.dir_ = run_path("s6-rc");
  TRY(run_guard::restore());
  const Fd dir = TRY(open_directory(cwd, live.dir_));
  TRY(create_file(dir, "state", std::string(record_size, '\0'), 0644));
  TRY(create_file(dir, "lock", "", 0600));
  TRY(create_file(dir, "claims", "", 0600));
  TRY(create_file(dir, "environment", pack_strings(environment.entries()), 0600));
  TRY(live.lock_as_s6_rc(true, now()));
  TRY(live.enrol());
  TRY(live.lock());
  std::vector<Record> records;
  for (const bool starts : graph.boot_selection())
    records.push_back({.changed_at = wall_now(), .owed = starts ? Owed::boot : Owed::none});
  // The database comes last, since clients take it to mean that the rest is there.
  TRY(live.replace_graph(std::move(graph), std::move(records)));
  return live;
}

Result<Live> Live::open(const std::string& dir) {
  Live live;
  live.dir_ = dir;
  TRY(live.refresh());
  // The graph may have been replaced between the two readings, so the first lock reads it again.
  live.header_.graph_written = 0;
  return live;
}

void Live::shelve() {
  shelved_ = open_regular(cwd, dir_ + "/database", O_RDONLY).ignoring_error();
  if (!shelved_) return;
  graph_ = {};
  header_.graph_written = 0;
}

Result<> Live::refresh() {
  TRY(run_guard::restore());
  auto database = read_file(cwd, dir_ + "/database", largest_database);
  if (is_absent(database) && !graph_.services.empty()) return reload();
  // The file that we hold may be one that a user could write.
  if (const Fd shelved = std::exchange(shelved_, {}); !database && shelved && !run_guard::was_exposed())
    database = read_all(shelved, largest_database, "the database");
  if (!database) return database.error();
  if (const size_t version = std::hash<std::string>()(*database); version != version_ || graph_.services.empty()) {
    graph_ = TRY(unpack_graph(*database));
    version_ = version;
    records_.resize(graph_.services.size());
  }
  return reload();
}

Result<> Live::read_records() {
  if (state_) lseek(state_.get(), 0, SEEK_SET);
  std::string packed =
      TRY(state_ ? read_all(state_, largest_database, "the state") : read_file(cwd, dir_ + "/state", largest_database));
  const auto is_missing = [&](const Node& node) { return node.slot >= packed.size() / record_size - 1; };
  if (packed.size() < record_size || std::any_of(graph_.services.begin(), graph_.services.end(), is_missing))
    return failure(EPROTO, "{}/state is damaged", dir_);
  packed_ = std::move(packed);
  std::memcpy(static_cast<void*>(&header_), packed_.data(), sizeof header_);
  for (size_t service = 0; service < records_.size(); ++service)
    records_[service] = unpack_record(&packed_[(graph_.services[service].slot + 1) * record_size]);
  return {};
}

bool Live::is_alive(Ticket ticket) {
  if (ticket == 0 || ticket == ticket_) return ticket != 0;
  if (!claims_) claims_ = open_regular(cwd, dir_ + "/claims", O_RDWR).ignoring_error();
  if (!tickets_.contains(ticket)) tickets_[ticket] = is_byte_locked(claims_, ticket).value_or(true);
  return tickets_[ticket];
}

Result<> Live::reload() {
  tickets_.clear();
  orphans_.clear();
  // A mover records the outcome before it ends, so only a reading after its end can tell that there is none.
  for (size_t known = SIZE_MAX; known != tickets_.size();) {
    known = tickets_.size();
    TRY(read_records());
    for (const Record& record : records_) is_alive(record.mover);
  }
  for (size_t service = 0; service < records_.size(); ++service) {
    Record& record = records_[service];
    if (!is_alive(record.requester)) record.requester = 0;
    if (is_alive(record.mover)) continue;
    record.mover = 0;
    if (is_running(record.command)) {
      orphans_.push_back(record.command);
      continue;
    }
    record.command = 0;
    if (!record.is_moving() || graph_.services[service].is_longrun()) continue;
    // Whatever became of a `down`, the work of `up` can no longer be counted on.
    record.is_lost = record.state == State::starting;
    record.state = record.is_lost ? State::failed : State::down;
  }
  return {};
}

Result<Assessment> Live::assess(size_t service) const {
  const Node& node = graph_.services[service];
  if (!node.is_longrun()) return rc::assess(records_[service], nullptr);
  const auto dir = service_dir(node.name());
  if (!dir && !is_absent(dir)) return dir.error();
  const control::Observation seen =
      dir && TRY(dir->supervised()) ? TRY(control::observe(*dir)) : control::Observation();
  Record record = records_[service];
  record.is_stale = record.is_stale || !dir;
  if (!dir && record.state != State::down && record.owed == Owed::none) record.owed = Owed::apply;
  return rc::assess(record, &seen);
}

Result<Environment> Live::environment() const {
  TRY(run_guard::restore());
  return Environment::from(unpack_strings(TRY(read_file(cwd, dir_ + "/environment", largest_database))));
}

Result<> Live::lock_as_s6_rc(bool is_exclusive, Instant deadline) {
  TRY(run_guard::restore());
  s6_rc_lock_ = TRY(open_regular(cwd, dir_ + "/lock", O_RDWR));
  return lock_for_process(s6_rc_lock_, is_exclusive ? LockKind::exclusive : LockKind::shared, deadline, dir_ + "/lock");
}

Result<> Live::enrol() {
  TRY(run_guard::restore());
  state_ = TRY(open_regular(cwd, dir_ + "/state", O_RDWR));
  if (!claims_) claims_ = TRY(open_regular(cwd, dir_ + "/claims", O_RDWR));
  return {};
}

Result<> Live::lock() {
  TRY(lock_byte(claims_, 0, "the state of s6-rc"));
  if (has_changed_) return {};
  Header saved;
  if (pread(state_.get(), &saved, sizeof saved, 0) < 0) return os_error("read {}/state", dir_);
  const auto has_ended = [&](const auto& one) {
    return one.second && !is_byte_locked(claims_, one.first).value_or(true);
  };
  const bool has_loss = std::any_of(tickets_.begin(), tickets_.end(), has_ended) ||
                        !std::all_of(orphans_.begin(), orphans_.end(), is_running);
  if (saved.graph_written != header_.graph_written) {
    TRY(refresh());
  } else if (saved.generation != header_.generation || has_loss || packed_.empty()) {
    TRY(reload());
  }
  if (has_loss || ticket_ == 0) touch_header();
  if (ticket_ != 0) return {};
  TRY(lock_byte(claims_, generation(), "a ticket"));
  ticket_ = generation();
  return {};
}

void Live::unlock() {
  report::check(save());
  has_changed_ = false;
  if (claims_) unlock_byte(claims_, 0);
}

void Live::touch_header() {
  if (!std::exchange(has_changed_, true)) {
    ++header_.generation;
    is_header_saved_ = false;
  }
}

void Live::put(size_t slot, const Record& record) {
  packed_.resize(std::max(packed_.size(), (slot + 2) * record_size));
  packed_.replace((slot + 1) * record_size, record_size, pack_record(record));
}

Result<> Live::save() {
  const auto write = [&](const void* bytes, size_t size, size_t offset) -> Result<> {
    const ssize_t count = pwrite(state_.get(), bytes, size, static_cast<off_t>(offset));
    if (count >= 0) errno = ENOSPC;
    return count == static_cast<ssize_t>(size) ? Result<>() : os_error("write {}/state", dir_);
  };
  if (!is_header_saved_) TRY(write(&header_, sizeof header_, 0));
  is_header_saved_ = true;
  if (unsaved_.empty()) return {};
  for (const auto& [slot, record] : unsaved_) put(slot, *record);
  const size_t from = (unsaved_.begin()->first + 1) * record_size;
  const size_t to = (unsaved_.rbegin()->first + 2) * record_size;
  unsaved_.clear();
  return write(&packed_[from], to - from, from);
}

FdView Live::birth_record(size_t service) const {
  lseek(state_.get(), static_cast<off_t>((graph_.services[service].slot + 1) * record_size), SEEK_SET);
  return state_;
}

Record& Live::edit(size_t service) {
  touch_header();
  return *(unsaved_[graph_.services[service].slot] = &records_[service]);
}

Record& Live::set(size_t service, State state, std::optional<int> wait_status) {
  Record& record = edit(service);
  record.state = state;
  record.wait_status = wait_status;
  record.changed_at = wall_now();
  record.generation = generation();
  record.mover = record.command = 0;
  record.is_lost = false;
  return record;
}

void Live::request(size_t service, const Assessment& seen, bool must_stop, Owed owed) {
  // A longrun that was stopped by hand still gets its `down` file.
  const bool catches_up = seen.caught_up && !(must_stop && seen.record.state == State::up);
  Record& record = catches_up ? set(service, *seen.caught_up) : edit(service);
  record.owed = owed;
  // A start does not call off the first half of a restart.
  if (!must_stop && record.is_held_down() && seen.owed != Owed::none && seen.owed != Owed::need) return;
  record.must_stop = must_stop;
  record.cuts_short = false;
  record.requester = ticket_;
}

void Live::release() {
  for (size_t service = 0; service < records_.size(); ++service) {
    if (records_[service].requester == ticket_ && records_[service].must_stop) edit(service).must_stop = false;
  }
}

void Live::withdraw() {
  for (size_t service = 0; service < records_.size(); ++service) {
    if (records_[service].requester == ticket_) edit(service).requester = 0;
  }
}

void Live::become_applier() {
  touch_header();
  header_.applier = ticket_;
  is_header_saved_ = false;
}

Result<> Live::replace_graph(Graph graph, std::vector<Record> records) {
  TRY(save());
  touch_header();
  Selection is_taken(graph_.services.size() + graph.services.size());
  for (const Node& service : graph_.services) {
    if (service.slot < is_taken.size()) is_taken[service.slot] = true;
  }
  size_t free_slot = 0;
  for (size_t index = 0; index < records.size(); ++index) {
    Node& service = graph.services[index];
    const auto former = graph_.find(service.name());
    if (former && pack_record(records_[*former]) == pack_record(records[index])) {
      service.slot = graph_.services[*former].slot;
      continue;
    }
    while (is_taken[free_slot]) ++free_slot;
    service.slot = free_slot++;
    unsaved_[service.slot] = &records[index];
  }
  TRY(write_database(graph));
  for (const Node& service : graph_.services) {
    if (!graph.find(service.name())) best_effort(remove_file(cwd, problem_path(service.name())));
  }
  graph_ = std::move(graph);
  records_ = std::move(records);
  return {};
}

Result<> Live::renew_digests() {
  bool has_changed = false;
  for (size_t service = 0; service < records_.size(); ++service) {
    Node& node = graph_.services[service];
    if (node.is_longrun() || records_[service].state != State::up) continue;
    const uint64_t digest = TRY(definitions::copy_definition(node.definition, false)).digest;
    has_changed = std::exchange(node.digest, digest) != digest || has_changed;
  }
  return has_changed ? write_database(graph_) : Result<>();
}

Result<> Live::write_database(const Graph& graph) {
  touch_header();
  header_.graph_written = generation();
  is_header_saved_ = false;
  const auto saved = save();
  unsaved_.clear();
  TRY(saved);
  TRY(run_guard::restore());
  const std::string database = pack_graph(graph);
  const size_t version = std::hash<std::string>()(database);
  if (version != version_) TRY(replace_file(cwd, dir_ + "/database", database));
  version_ = version;
  return run_guard::remember_database();
}

std::string Live::problem_path(const std::string& name) const {
  return text("{}/problem-{:x}", dir_, std::hash<std::string>()(name));
}

std::string Live::problem(size_t service) const {
  const std::string& name = graph_.services[service].name();
  if (records_[service].is_lost) return "the process that ran its command was killed, so the outcome is not known";
  return problems_.contains(name) ? problems_.at(name) : read_file(cwd, problem_path(name), 65536).value_or("");
}

void Live::set_problem(size_t service, std::string_view problem) {
  const std::string& name = graph_.services[service].name();
  problems_.erase(name);
  if (!replace_file(cwd, problem_path(name), problem)) problems_[name] = problem;
}

}  // namespace senary::rc
