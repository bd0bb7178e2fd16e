#include "federation/server/http/http.h"

#include <fmt/core.h>

#include "federation/base/log.h"

namespace kubefed::server {
namespace {

// Clients cap the size of a reply's headers.
constexpr size_t kMaxHeaders = 50;
constexpr size_t kMaxWarningBytes = 512;

}  // namespace

Response JsonResponse(const api::Json& body, int code) {
  return {.code = code, .body = api::Serialize(body)};
}

Response FailureResponse(const api::Status& status) {
  Response response = JsonResponse(api::StatusToJson(status), status.code);
  if (status.retry_after_seconds > 0)
    response.headers.emplace_back("Retry-After", std::to_string(status.retry_after_seconds));
  return response;
}

void AddWarning(Response& response, std::string_view text) {
  if (response.headers.size() >= kMaxHeaders) return;
  std::string value = "299 - \"";
  for (const char c : base::Printable(text.substr(0, kMaxWarningBytes))) {
    if (c == '"' || c == '\\') value += '\\';
    value += c;
  }
  response.headers.emplace_back("Warning", value + '"');
}

api::StatusError Unauthorized() { return api::Failure(401, "Unauthorized", "Unauthorized"); }

api::StatusError NoSuchPath() {
  return api::Failure(404, "NotFound", "the server could not find the requested resource");
}

api::StatusError MethodNotAllowed(std::string message) {
  return api::Failure(405, "MethodNotAllowed", std::move(message));
}

api::StatusError TooManyRequests() {
  return api::StatusError({.code = 429,
                           .reason = "TooManyRequests",
                           .message = "the hub has too many requests under way; try again later",
                           .retry_after_seconds = 1});
}

api::StatusError BodyTooLarge() {
  return api::TooLarge(fmt::format("the request's body is over the limit of {} bytes", kMaxBodyBytes));
}

}  // namespace kubefed::server
