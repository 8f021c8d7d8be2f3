#include "senary/protocol/job_record.hpp"

#include "senary/protocol/tai64n.hpp"
#include "senary/sys/strings.hpp"

namespace senary {

std::string pack_job_record(const JobRecord& record) {
  return text("pid={}\nlast-exit={}\nlast-success={}\noutcome={}\n", record.pid,
              record.last_exit ? text("{}", *record.last_exit) : "",
              record.last_success ? stamp_label(*record.last_success) : "", printable(record.outcome));
}

JobRecord unpack_job_record(std::string_view content) {
  JobRecord record;
  for (const auto& line : split(content, "\n")) {
    const std::string key = line.substr(0, line.find('='));
    const std::string value = line.substr(line.find('=') + 1);
    const auto number = parse_unsigned(value, INT32_MAX);
    if (key == "pid") record.pid = static_cast<pid_t>(number.value_or(0));
    if (key == "last-exit" && number) record.last_exit = static_cast<int>(*number);
    if (key == "last-success") record.last_success = parse_stamp_label(value);
    if (key == "outcome") record.outcome = printable(value);
  }
  return record;
}

}  // namespace senary
