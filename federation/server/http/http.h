#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "federation/api/json/status.h"
#include "federation/auth/user.h"
#include "federation/base/task.h"

namespace kubefed::server {

// The one path outside the resources that takes a right.
inline constexpr std::string_view kMetricsPath = "/metrics";

inline constexpr size_t kMaxBodyBytes = size_t{3} * 1024 * 1024;

struct Request {
  std::string method = "GET";
  std::string target;  // Path and query, still escaped.
  std::string content_type;
  std::string accept;
  std::string user_agent;
  std::string body;
  // Who the connection proved to be. With none, the bearer token decides.
  std::optional<auth::User> user;
  std::string bearer_token;
  std::optional<auth::User> impersonate;  // From the Impersonate-User and Impersonate-Group headers.
  std::string if_none_match;
  std::string kubectl_command;
};

// The body of a watch or of a long list. Destroy it before the Api that made it.
class Stream {
 public:
  virtual ~Stream() = default;
  // The next piece, which for a watch is whole lines. Empty at the end.
  virtual base::Task<std::string> Next() = 0;
  // Whether it may wait for a change, and so must notice a client that has gone.
  [[nodiscard]] virtual bool Waits() const { return true; }
};

struct Response {
  int code = 200;
  std::string content_type = "application/json";
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
  std::unique_ptr<Stream> stream;  // In place of `body`.
};

[[nodiscard]] Response JsonResponse(const api::Json& body, int code = 200);
[[nodiscard]] Response FailureResponse(const api::Status& status);
void AddWarning(Response& response, std::string_view text);

[[nodiscard]] api::StatusError Unauthorized();
[[nodiscard]] api::StatusError NoSuchPath();
[[nodiscard]] api::StatusError MethodNotAllowed(std::string message);
[[nodiscard]] api::StatusError TooManyRequests();
[[nodiscard]] api::StatusError BodyTooLarge();

}  // namespace kubefed::server
