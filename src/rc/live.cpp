#include "senary/rc/live.hpp"

#include <unistd.h>

#include "senary/client/scan_dir.hpp"
#include "senary/protocol/events.hpp"
#include "senary/protocol/run_directory.hpp"
#include "senary/protocol/run_guard.hpp"
#include "senary/rc/scripts.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/report.hpp"

namespace senary::rc {
namespace {

constexpr std::string_view database_header = "senary-rc=1";
constexpr size_t services_per_scan = 4;
constexpr size_t largest_database = size_t{256} << 20U;
/// A record holds the state, whether there is a wait status, the wait status and the stamp.
constexpr size_t record_size = 4 + packed_stamp_size;

std::string pack_record(const Record& record) {
  std::string packed{static_cast<char>(record.state), static_cast<char>(record.wait_status.has_value())};
  append_big_endian(packed, static_cast<uint64_t>(record.wait_status.value_or(0)), 2);
  return packed + pack_stamp(record.changed_at);
}

/// A list of `key=value`, in which `service` and `name` each begin a new entry.
std::string pack_graph(const Graph& graph) {
  Strings items{std::string(database_header)};
  const auto add = [&](const char* key, const auto& value) { items.push_back(text("{}={}", key, value)); };
  for (const Node& service : graph.services) {
    const Definition& definition = service.definition;
    add("service", definition.name);
    add("dir", definition.dir);
    add("longrun", int{service.is_longrun()});
    add("essential", int{definition.essential});
    add("timeout-up", definition.timeout_up.count());
    add("timeout-down", definition.timeout_down.count());
    for (const auto& word : definition.up) add("up", word);
    for (const auto& word : definition.down) add("down", word);
    for (const auto& word : definition.reload) add("reload", word);
    add("producer-for", definition.producer_for);
    for (const size_t need : service.needs) add("needs", need);
  }
  for (const auto& [name, members] : graph.names) {
    add("name", name);
    for (const size_t member : members) add("member", member);
  }
  return pack_strings(items);
}

Result<Graph> unpack_graph(std::string_view packed) {
  const Strings items = unpack_strings(packed);
  const Error damaged = failure(EPROTO, "the service database is damaged, or from another release");
  if (items.empty() || items[0] != database_header) return damaged;
  Graph graph;
  Indices* members = nullptr;
  for (const auto& item : std::span(items).subspan(1)) {
    const std::string_view key = std::string_view(item).substr(0, item.find('='));
    const std::string value = item.substr(std::min(item.size(), key.size() + 1));
    const size_t number = parse_unsigned(value).value_or(0);
    if (key == "service") graph.services.push_back({{.name = value}});
    if (graph.services.empty()) return damaged;
    Definition& definition = graph.services.back().definition;
    if (key == "dir") definition.dir = value;
    if (key == "longrun") definition.type = number != 0 ? Type::longrun : Type::oneshot;
    if (key == "essential") definition.essential = number != 0;
    if (key == "timeout-up") definition.timeout_up = Millis(number);
    if (key == "timeout-down") definition.timeout_down = Millis(number);
    if (key == "up") definition.up.push_back(value);
    if (key == "down") definition.down.push_back(value);
    if (key == "reload") definition.reload.push_back(value);
    if (key == "producer-for") definition.producer_for = value;
    if (key == "needs") graph.services.back().needs.push_back(number);
    if (key == "name") members = &graph.names[value];
    if (key != "member") continue;
    if (members == nullptr || number >= graph.services.size()) return damaged;
    members->push_back(number);
  }
  for (size_t index = 0; index < graph.services.size(); ++index) {
    for (const size_t need : graph.services[index].needs) {
      if (need >= graph.services.size()) return damaged;
      graph.services[need].needed_by.push_back(index);
    }
  }
  return graph;
}

Result<> make_service_dir(const Definition& definition, FdView parent, FdView scan_dir) {
  const Fd dir = TRY(make_directory(parent, definition.name, 0755));
  TRY(copy_definition(definition, dir));
  TRY(touch(dir, "down"));
  // The scanner would make these, but during a boot it is the busier of the two processes.
  TRY(make_directory(dir, "supervise", 0700));
  TRY(make_directory(dir, "event", event_directory_mode));
  return make_link("../s6-rc/servicedirs/" + definition.name, scan_dir, definition.name);
}

}  // namespace

Result<Live> Live::create(Graph graph, const Environment& environment) {
  TRY(run_guard::restore());
  Live live;
  live.dir_ = run_path("s6-rc");
  live.graph_ = std::move(graph);
  const Fd dir = TRY(open_directory(cwd, live.dir_));
  const Fd service_dirs = TRY(make_directory(dir, "servicedirs", 0755));
  const Fd scan_dir = TRY(enter_directory(cwd, run_path("service")));
  const Record initial{.state = State::down, .wait_status = std::nullopt, .changed_at = wall_now()};
  std::string records;
  size_t longruns = 0;
  for (const Node& service : live.graph_.services) {
    records += pack_record(initial);
    if (!service.is_longrun()) continue;
    if (const auto made = make_service_dir(service.definition, service_dirs, scan_dir); !made)
      return within(service.name(), made.error());
    // The scanner takes these on, on another processor, while the next are made.
    if (++longruns % services_per_scan == 0) request_scan(scan_dir);
  }
  TRY(create_file(dir, "state", records, 0644));
  TRY(create_file(dir, "lock", "", 0600));
  TRY(create_file(dir, "environment", pack_strings(environment.entries()), 0600));
  // The database comes last, since clients take it to mean that the rest is there.
  TRY(replace_file(dir, "database", pack_graph(live.graph_)));
  TRY(run_guard::checkpoint());
  TRY(live.read_records());
  return live;
}

Result<Live> Live::open(const std::string& dir) {
  TRY(run_guard::restore());
  Live live;
  live.dir_ = dir;
  live.graph_ = TRY(unpack_graph(TRY(read_file(cwd, dir + "/database", largest_database))));
  TRY(live.reload());
  return live;
}

void Live::shelve() {
  shelved_ = open_regular(cwd, dir_ + "/database", O_RDONLY).ignoring_error();
  if (shelved_) graph_ = {};
}

Result<> Live::unshelve() {
  TRY(run_guard::restore());
  // The file that we hold may be one that a user could write.
  if (shelved_ && run_guard::was_exposed()) shelved_ = TRY(open_regular(cwd, dir_ + "/database", O_RDONLY));
  if (shelved_)
    graph_ = TRY(unpack_graph(TRY(read_all(std::exchange(shelved_, {}), largest_database, "the database"))));
  return {};
}

Result<> Live::read_records() {
  const std::string packed = TRY(read_file(cwd, dir_ + "/state", largest_database));
  if (packed.size() != graph_.services.size() * record_size) return failure(EPROTO, "{}/state is damaged", dir_);
  records_.clear();
  for (std::string_view rest = packed; !rest.empty(); rest.remove_prefix(record_size)) {
    const auto wait_status = static_cast<int>(read_big_endian(rest.substr(2, 2)));
    records_.push_back({static_cast<State>(rest[0]), rest[1] != 0 ? std::optional(wait_status) : std::nullopt,
                        unpack_stamp(rest.substr(4))});
  }
  return {};
}

Result<ServiceDir> Live::service_dir(size_t service) const {
  return ServiceDir::open(text("{}/servicedirs/{}", dir_, graph_.services[service].name()));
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
  TRY(reload());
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
    problems_[service] = "the process that ran its command was killed, so the outcome is not known";
  }
  return {};
}

bool Live::claim(size_t service) {
  if (!run_guard::restore()) return true;
  auto file = open_regular(cwd, text("{}/claim-{}", dir_, service), O_WRONLY | O_CREAT, Links::refuse, 0600);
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
  const Fd file = TRY(open_regular(cwd, text("{}/claim-{}", dir_, service), O_RDONLY, Links::refuse));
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
  if (problems_.contains(service)) return problems_.at(service);
  return read_file(cwd, text("{}/problem-{}", dir_, service), 65536).value_or("");
}

void Live::set_problem(size_t service, std::string_view problem) {
  problems_[service] = problem;
  best_effort(replace_file(cwd, text("{}/problem-{}", dir_, service), problem));
}

void Live::set(size_t service, State state, std::optional<int> wait_status) {
  records_[service] = {.state = state, .wait_status = wait_status, .changed_at = wall_now()};
  const std::string packed = pack_record(records_[service]);
  if (pwrite(state_.get(), packed.data(), packed.size(), static_cast<off_t>(service * record_size)) < 0) {
    report::warning("{}", os_error("write {}/state", dir_).message);
  }
}

}  // namespace senary::rc
