#include "senary/check/report.hpp"

namespace senary::check {

void Report::add(definitions::Finding finding) {
  if (finding.path.starts_with('/')) finding.path.insert(0, prefix_);
  if (said_.insert(finding.path + '\0' + finding.cause).second) findings_.push_back(std::move(finding));
}

void Report::error(const std::string& path, const std::string& cause, const std::string& remedy) {
  add({.severity = definitions::Finding::Severity::error, .path = path, .cause = cause, .remedy = remedy});
}

void Report::warning(const std::string& path, const std::string& cause, const std::string& remedy) {
  add({.severity = definitions::Finding::Severity::warning, .path = path, .cause = cause, .remedy = remedy});
}

void Report::note_boot_script(const std::string& path, std::string_view content) {
  for (const auto& word : split(content, " \t\r\n\"'`;:=&|()<>{}")) {
    const auto [mention, is_first] = mentions_.try_emplace(word, path);
    if (!is_first && mention->second != path) mention->second.clear();
  }
}

bool Report::is_mentioned_at_boot(const std::string& word, const std::string& path) const {
  const auto mention = mentions_.find(word);
  return mention != mentions_.end() && mention->second != path;
}

void Report::obstacle(const std::string& path, const Obstacle& obstacle, bool holds_up_boot) {
  if (holds_up_boot && !is_mentioned_at_boot(obstacle.missing, path))
    return error(path, obstacle.cause, obstacle.remedy);
  warning(path, obstacle.cause, obstacle.remedy);
}

}  // namespace senary::check
