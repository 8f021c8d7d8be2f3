#include "senary/rc/live.hpp"

#include <unistd.h>

#include "senary/container/run_directory.hpp"
#include "senary/container/run_guard.hpp"
#include "senary/definitions/scripts.hpp"
#include "senary/rc/database.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/report.hpp"

namespace senary::rc {
namespace {

/// A record holds the state, a byte of flags, the wait status and the stamp.
constexpr size_t record_size = 4 + packed_stamp_size;
enum Flag : unsigned { has_wait_status = 1, is_stale = 2, start_is_pending = 4, restart_is_pending = 8 };

std::string pack_record(const Record& record) {
  const unsigned flags = (record.wait_status ? has_wait_status : 0U) | (record.is_stale ? is_stale : 0U) |
                         (record.pending == Pending::start ? start_is_pending : 0U) |
                         (record.pending == Pending::restart ? restart_is_pending : 0U);
  std::string packed{static_cast<char>(record.state), static_cast<char>(flags)};
  append_big_endian(packed, static_cast<uint64_t>(record.wait_status.value_or(0)), 2);
  return packed + pack_stamp(record.changed_at);
}

Record unpack_record(std::string_view packed) {
  const unsigned flags = static_cast<unsigned char>(packed[1]);
  Record record{.state = static_cast<State>(packed[0]),
                .changed_at = unpack_stamp(packed.substr(4)),
                .is_stale = (flags & is_stale) != 0};
  if ((flags & has_wait_status) != 0) record.wait_status = static_cast<int>(read_big_endian(packed.substr(2, 2)));
  if ((flags & start_is_pending) != 0) record.pending = Pending::start;
  if ((flags & restart_is_pending) != 0) record.pending = Pending::restart;
  return record;
}

}  // namespace

Result<Live> Live::create(Graph graph, const Environment& environment) {
  Live live;
  live.dir_ = run_path("s6-rc");
  live.graph_ = std::move(graph);
  live.records_.assign(live.graph_.services.size(), {.changed_at = wall_now()});
  std::string records;
  for (size_t service = 0; service < live.records_.size(); ++service) {
    live.graph_.services[service].slot = service;
    records += pack_record(live.records_[service]);
  }
  TRY(run_guard::restore());
  const Fd dir = TRY(open_directory(cwd, live.dir_));
  TRY(create_file(dir, "state", records, 0644));
  TRY(create_file(dir, "lock", "", 0600));
  TRY(create_file(dir, "environment", pack_strings(environment.entries()), 0600));
  // The database comes last, since clients take it to mean that the rest is there.
  TRY(live.write_database(live.graph_));
  return live;
}

Result<Live> Live::open(const std::string& dir) {
  Live live;
  live.dir_ = dir;
  TRY(live.refresh());
  return live;
}

void Live::shelve() {
  shelved_ = open_regular(cwd, dir_ + "/database", O_RDONLY).ignoring_error();
  if (shelved_) graph_ = {};
}

Result<> Live::refresh() {
  TRY(run_guard::restore());
  auto database = read_file(cwd, dir_ + "/database", largest_database);
  if (!database && !graph_.services.empty()) return reload();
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

Result<> Live::replace_graph(Graph graph, std::vector<Record> records) {
  TRY(run_guard::restore());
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
    problems_.erase(service.slot);
    TRY(write_record(service.slot, records[index]));
  }
  TRY(write_database(graph));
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
  if (has_changed) TRY(run_guard::restore());
  return has_changed ? write_database(graph_) : Result<>();
}

Result<> Live::write_database(const Graph& graph) {
  const std::string database = pack_graph(graph);
  const size_t version = std::hash<std::string>()(database);
  if (version != version_) TRY(replace_file(cwd, dir_ + "/database", database));
  version_ = version;
  return run_guard::remember_database();
}

Result<> Live::read_records() {
  const std::string packed = TRY(read_file(cwd, dir_ + "/state", largest_database));
  for (size_t service = 0; service < records_.size(); ++service) {
    if (slot(service) >= packed.size() / record_size) return failure(EPROTO, "{}/state is damaged", dir_);
    records_[service] = unpack_record(std::string_view(packed).substr(slot(service) * record_size, record_size));
  }
  return {};
}

Result<> Live::write_record(size_t slot, const Record& record) const {
  const std::string packed = pack_record(record);
  for (;;) {
    if (pwrite(state_.get(), packed.data(), packed.size(), static_cast<off_t>(slot * record_size)) >= 0) return {};
    if (errno != EINTR) return os_error("write {}/state", dir_);
  }
}

std::string Live::service_path(size_t service) const {
  return text("{}/servicedirs/{}", dir_, graph_.services[service].name());
}

Result<Environment> Live::environment() const {
  TRY(run_guard::restore());
  return Environment::from(unpack_strings(TRY(read_file(cwd, dir_ + "/environment", largest_database))));
}

Result<> Live::lock(Instant deadline) {
  TRY(run_guard::restore());
  state_ = TRY(open_regular(cwd, dir_ + "/state", O_WRONLY));
  Fd lock = TRY(open_regular(cwd, dir_ + "/lock", O_WRONLY));
  const auto locked = lock_for_process(lock, LockKind::exclusive, deadline, dir_ + "/lock");
  if (locked) lock_ = std::move(lock);
  TRY(refresh());
  return locked;
}

Result<> Live::reload() {
  TRY(read_records());
  Indices unclaimed;
  for (size_t service = 0; service < records_.size(); ++service) {
    if (!records_[service].is_moving() || graph_.services[service].is_longrun()) continue;
    if (const auto claim = look_at_claim(service); claim && !claim->is_busy) unclaimed.push_back(service);
  }
  if (unclaimed.empty()) return {};
  // A claim ends after the outcome is recorded, so only a second reading can tell that there is none.
  const std::vector<Record> before = records_;
  TRY(read_records());
  for (const size_t service : unclaimed) {
    Record& record = records_[service];
    if (record.changed_at != before[service].changed_at) continue;
    record.state = record.state == State::starting ? State::failed : State::up;
    problems_[slot(service)] = "the process that ran its command was killed, so the outcome is not known";
  }
  return {};
}

bool Live::claim(size_t service) {
  if (!run_guard::restore()) return true;
  auto file = open_regular(cwd, text("{}/claim-{}", dir_, slot(service)), O_WRONLY | O_CREAT, Links::refuse, 0600);
  const auto locked = file ? lock_for_process(*file, LockKind::exclusive, now(), "a claim") : file.error();
  if (locked && ftruncate(file->get(), 0) == 0) claims_[service] = std::move(*file);
  return !locked.failed_with(EBUSY);
}

void Live::note_process(size_t service, pid_t pid) {
  if (!claims_.contains(service)) return;
  [[maybe_unused]] const ssize_t written = pwrite(claims_[service].get(), &pid, sizeof pid, 0);
}

Result<Live::Claim> Live::look_at_claim(size_t service) const {
  // Closing a second descriptor of the file would drop our own lock.
  if (claims_.contains(service)) return Claim{.is_busy = true};
  const Fd file = TRY(open_regular(cwd, text("{}/claim-{}", dir_, slot(service)), O_RDONLY, Links::refuse));
  if (const auto holder = lock_holder(file)) return Claim{.is_busy = true, .holder = *holder};
  pid_t pid = 0;
  const bool has_command = pread(file.get(), &pid, sizeof pid, 0) == sizeof pid && pid > 1;
  // The command leads a session, which another process that has been given its pid is unlikely to do.
  return Claim{.is_busy = has_command && getsid(pid) == pid};
}

std::vector<pid_t> Live::workers() const {
  std::vector<pid_t> holders{lock_holder(open_regular(cwd, dir_ + "/lock", O_RDONLY).ignoring_error()).value_or(0)};
  for (size_t service = 0; service < records_.size(); ++service) {
    if (records_[service].is_moving()) holders.push_back(look_at_claim(service).ignoring_error().holder);
  }
  std::erase(holders, 0);
  return holders;
}

std::string Live::problem(size_t service) const {
  if (problems_.contains(slot(service))) return problems_.at(slot(service));
  return read_file(cwd, text("{}/problem-{}", dir_, slot(service)), 65536).value_or("");
}

void Live::set_problem(size_t service, std::string_view problem) {
  problems_[slot(service)] = problem;
  best_effort(replace_file(cwd, text("{}/problem-{}", dir_, slot(service)), problem));
}

void Live::set(size_t service, State state, std::optional<int> wait_status) {
  Record& record = records_[service];
  record.state = state;
  record.wait_status = wait_status;
  record.changed_at = wall_now();
  report::check(write_record(slot(service), record));
}

Result<> Live::mark(size_t service, Pending pending, bool is_stale) {
  Record& record = records_[service];
  if (record.pending == pending && record.is_stale == is_stale) return {};
  record.pending = pending;
  record.is_stale = is_stale;
  return write_record(slot(service), record);
}

}  // namespace senary::rc
