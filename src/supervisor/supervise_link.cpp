// The messages between a scanner and the process `s6-supervise NAME` of one of its services.
#include "senary/supervisor/supervise_process.hpp"
#include "senary/sys/datagram.hpp"

namespace senary::supervise_link {
namespace {

constexpr const char* peer = "s6-supervise";

/// The places of the words of `start`. The script's arguments come last.
enum Word : size_t { targets = 1, search_path, lock_fd, new_pid_namespace, ids, user_name, home, arguments };

template <class Numbers>
std::string pack_numbers(const Numbers& numbers) {
  std::string packed;
  for (const auto number : numbers) packed += text("{} ", number);
  return packed;
}

std::vector<unsigned> unpack_numbers(std::string_view packed) {
  std::vector<unsigned> numbers;
  for (const auto& word : split(packed)) numbers.push_back(static_cast<unsigned>(parse_unsigned(word).value_or(-1U)));
  return numbers;
}

}  // namespace

Result<> send(FdView socket, const Strings& words, const std::vector<int>& descriptors) {
  return send_datagram(socket, pack_strings(words), descriptors, peer);
}

Result<Message> receive(FdView socket) {
  Datagram datagram = TRY(receive_datagram(socket, peer));
  return Message{.words = unpack_strings(datagram.bytes), .descriptors = std::move(datagram.descriptors)};
}

Result<> send_plan(FdView socket, const LaunchPlan& plan) {
  // The process keeps no standard stream of its own, since it could be what holds a pipe open.
  std::vector<int> sources{0, 1, 2};
  std::vector<int> places = sources;
  for (const Redirection& one : plan.redirections) {
    sources.push_back(one.from);
    places.push_back(one.to);
  }
  if (plan.birth_record >= 0) sources.push_back(plan.birth_record);
  Strings words(arguments);
  words[0] = "start";
  words[targets] = pack_numbers(places);
  words[search_path] = plan.search_path;
  if (plan.lock_fd >= 0) words[lock_fd] = text("{}", plan.lock_fd);
  if (plan.new_pid_namespace) words[new_pid_namespace] = "yes";
  if (const auto& user = plan.identity) {
    words[ids] = text("{} {} {}", user->uid, user->gid, pack_numbers(user->groups));
    words[user_name] = user->name;
    words[home] = user->home;
  }
  words.insert(words.end(), plan.arguments.begin(), plan.arguments.end());
  // A word that held a NUL would arrive as two.
  for (auto& word : words) word.resize(std::min(word.size(), word.find('\0')));
  return send(socket, words, sources);
}

Result<LaunchPlan> plan_in(const Message& message) {
  const Strings& words = message.words;
  const auto places = unpack_numbers(words.at(targets));
  if (message.descriptors.size() < places.size()) return failure(EMFILE, "s6-supervise is out of descriptors");
  LaunchPlan plan{.arguments = {words.begin() + arguments, words.end()},
                  .search_path = words[search_path],
                  .lock_fd = words[lock_fd].empty() ? -1 : message.number(lock_fd),
                  .birth_record = message.descriptors.size() > places.size() ? message.descriptors.back().get() : -1,
                  .new_pid_namespace = !words[new_pid_namespace].empty()};
  for (size_t index = 0; index < places.size(); ++index)
    plan.redirections.push_back({.from = message.descriptors[index].get(), .to = static_cast<int>(places[index])});
  if (const auto numbers = unpack_numbers(words[ids]); !numbers.empty()) {
    plan.identity = {.uid = numbers[0],
                     .gid = numbers.at(1),
                     .groups = {numbers.begin() + 2, numbers.end()},
                     .name = words[user_name],
                     .home = words[home]};
  }
  return plan;
}

}  // namespace senary::supervise_link
