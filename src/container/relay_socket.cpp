#include "senary/container/relay_socket.hpp"

#include <unistd.h>

#include "senary/container/tuning.hpp"
#include "senary/sys/files.hpp"

namespace senary {
namespace {

/// A message is one of these letters and the label.
enum Kind : char { plain = 'p', with_receipts = 'r', with_echo = 'e' };

}  // namespace

Labels configured_labels() {
  if (is_json_format(tuning_text("SENARY_LOG_FORMAT"))) return Labels::json;
  return is_true(tuning_text("SENARY_LOG_PREFIX")) ? Labels::prefix : Labels::none;
}

Result<> RelayedPipes::send(FdView socket) const {
  std::vector<int> numbers;
  for (const auto* pipes : {&inputs, &receipts}) {
    for (const Fd& pipe : *pipes) numbers.push_back(pipe.get());
  }
  const Kind kind = echoes ? with_echo : with_receipts;
  return send_datagram(socket, static_cast<char>(receipts.empty() ? plain : kind) + label, numbers, "the output relay");
}

Result<RelayedPipes> RelayedPipes::receive(FdView socket) {
  Datagram message = TRY(receive_datagram(socket, "/init"));
  RelayedPipes pipes{.label = message.bytes.substr(1), .echoes = message.bytes[0] == with_echo};
  const size_t count = message.descriptors.size() / (message.bytes[0] == plain ? 1 : 2);
  for (Fd& pipe : message.descriptors) {
    if (count == 0 || count > 2 || !S_ISFIFO(TRY(inspect(pipe)).st_mode)) break;
    (pipes.inputs.size() < count ? pipes.inputs : pipes.receipts).push_back(std::move(pipe));
  }
  if (count > 0 && pipes.inputs.size() + pipes.receipts.size() == message.descriptors.size()) return pipes;
  return failure(EPROTO, "the pipes of {} have not arrived", quote(pipes.label));
}

size_t count_output_pipes(Labels labels) {
  const auto id_of = [](int stream) { return FileId::of(inspect(stream).ignoring_error()); };
  return labels != Labels::json && id_of(STDOUT_FILENO) == id_of(STDERR_FILENO) ? 1 : 2;
}

}  // namespace senary
