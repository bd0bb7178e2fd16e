#include "federation/client/transport.h"

#include <fmt/core.h>

namespace kubefed::client {

api::Status Response::Failure() const {
  if (code == 0) return {.code = 0, .reason = "Unreachable", .message = body};
  api::Status status;
  try {
    status = api::StatusFromJson(api::ParseJson(body));
  } catch (const api::StatusError&) {
    // A gateway's page, or plain text.
    constexpr size_t kQuoted = 200;
    status.reason = kNotAStatus;
    status.message = fmt::format("HTTP {}: {}", code, body.substr(0, std::min(kQuoted, body.find('\n'))));
  }
  if (status.message.empty()) status.message = fmt::format("HTTP {}", code);
  status.code = code;
  return status;
}

}  // namespace kubefed::client
