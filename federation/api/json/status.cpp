#include "federation/api/json/status.h"

#include <fmt/core.h>

#include "federation/api/json/reflect.h"

namespace kubefed::api {

BOOST_DESCRIBE_STRUCT(Cause, (), (reason, message, field))
// Only what goes under "details".
BOOST_DESCRIBE_STRUCT(Status, (), (group, kind, name, causes))

Json StatusToJson(const Status& status) {
  Json details = ToJson(status);
  if (status.retry_after_seconds > 0) Ensure(details, {"retryAfterSeconds"}) = status.retry_after_seconds;
  return JsonObject{{"kind", "Status"},    {"apiVersion", "v1"},        {"metadata", JsonObject()},
                    {"status", "Failure"}, {"message", status.message}, {"reason", status.reason},
                    {"code", status.code}, {"details", details}};
}

Status StatusFromJson(const Json& json) {
  auto status = FromJson<Status>(ObjectAt(json, {"details"}));
  status.code = static_cast<int>(IntAt(json, {"code"}).value_or(500));
  status.reason = StringAt(json, {"reason"});
  status.message = StringAt(json, {"message"});
  status.retry_after_seconds = static_cast<int>(IntAt(json, {"details", "retryAfterSeconds"}).value_or(0));
  return status;
}

StatusError Failure(int code, std::string reason, std::string message) {
  return StatusError({.code = code, .reason = std::move(reason), .message = std::move(message)});
}

StatusError BadRequest(std::string message) { return Failure(400, "BadRequest", std::move(message)); }
StatusError Forbidden(std::string message) { return Failure(403, "Forbidden", std::move(message)); }
StatusError TooLarge(std::string message) {
  return Failure(413, "RequestEntityTooLarge", std::move(message));
}

StatusError Invalid(std::string group, std::string kind, std::string name, std::vector<Cause> causes) {
  std::string list;
  for (const Cause& cause : causes)
    list += fmt::format("{}{}: {}", list.empty() ? "" : ", ", cause.field, cause.message);
  if (causes.size() > 1) list = "[" + list + "]";
  std::string message =
      fmt::format(R"({}{}{} "{}" is invalid: {})", kind, group.empty() ? "" : ".", group, name, list);
  return StatusError({.code = 422,
                      .reason = "Invalid",
                      .message = std::move(message),
                      .group = std::move(group),
                      .kind = std::move(kind),
                      .name = std::move(name),
                      .causes = std::move(causes)});
}

Cause InvalidField(std::string field, std::string_view problem) {
  return {.reason = "FieldValueInvalid",
          .message = fmt::format("Invalid value: {}", problem),
          .field = std::move(field)};
}

}  // namespace kubefed::api
