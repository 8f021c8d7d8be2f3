#include "fuzz/target.hpp"
#include "senary/protocol/history.hpp"
#include "senary/protocol/settings.hpp"
#include "senary/protocol/status.hpp"
#include "senary/sys/directory.hpp"

namespace senary::fuzz {
namespace {

template <class T>
bool is_clear(const Result<T>& result, std::string_view file) {
  if (result) return true;
  const std::string& message = result.error().message;
  return message.find(file) != std::string::npos && message == printable(message);
}

}  // namespace

void status(std::string_view input) {
  if (const auto read = unpack_status(input)) {
    const std::string packed = pack_status(*read);
    ENSURE(read->pid >= 0 && is_combined_status(packed));
    const auto again = unpack_status(packed);
    const auto as_older_clients_see_it = unpack_status(packed.substr(0, 35));
    ENSURE(again && *again == *read);
    ENSURE(as_older_clients_see_it && *as_older_clients_see_it == *read);
  }
  const auto deaths = unpack_deaths(input);
  ENSURE(deaths.size() == input.size() / packed_death_size);
  for (const Death& death : deaths) {
    const Death again = unpack_deaths(pack_death(death.at, death.exit_code << 8)).at(0);
    ENSURE(again.at == death.at && again.exit_code == death.exit_code && again.signal == 0);
    ENSURE(parse_stamp_label(stamp_label(death.at)) == death.at);
    ENSURE(readable_stamp(death.at, Zone::utc).size() == 29);
  }
}

void history(std::string_view input) {
  History read = unpack_history(input);
  ENSURE(unpack_history(pack_history(read)) == read);
  // No message can forge a key, and no uptime is too long.
  read.problem = input;
  read.last_uptime = Millis(read_big_endian(input.substr(0, 5)));
  const History again = unpack_history(pack_history(read));
  read.problem = printable(input);
  ENSURE(again == read);
}

void settings(std::string_view input) {
  const std::string content(input);
  std::string windows(utf8_bom);
  for (const char byte : input) windows += byte == '\n' ? std::string("\r\n") : std::string(1, byte);
  const auto dir = enter_directory(cwd, directory_with({{"value", content},
                                                        {"windows", windows},
                                                        {"restart-backoff", content},
                                                        {"condition-env", content},
                                                        {"run-as", content}}));
  ENSURE(dir);
  const SettingsReader reader(*dir);

  const auto word = reader.word("value");
  const auto saved_on_windows = reader.word("windows");
  if (word) ENSURE(trim(word->value()) == word->value() && word->value().find('\n') == std::string::npos);
  if (word && saved_on_windows && !input.starts_with(utf8_bom)) ENSURE(*word == *saved_on_windows);

  const auto number = reader.number("value");
  const auto duration = reader.duration("value");
  ENSURE(is_clear(number, "value") && bool(number) == bool(duration));
  if (number) ENSURE(word->value().ends_with(text("{}", number->value())) && *duration == Millis(number->value()));
  const auto descriptor = reader.descriptor("value");
  ENSURE(descriptor ? *descriptor > 0 : is_clear(descriptor, "value"));
  const auto signal = reader.signal("value");
  ENSURE(signal ? *signal >= 0 && *signal <= 64 : is_clear(signal, "value"));
  const auto backoff = reader.backoff();
  ENSURE(is_clear(backoff, "restart-backoff"));
  if (backoff) ENSURE(backoff->value().least > 0ms && backoff->value().least <= backoff->value().most);
  ENSURE(is_clear(reader.condition(), "condition-env") && is_clear(reader.run_as(), "run-as"));
}

}  // namespace senary::fuzz
