#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "federation/api/json/json.h"

namespace kubefed::api {

struct Cause {
  std::string reason;  // "FieldValueInvalid", "FieldManagerConflict", ...
  std::string message;
  std::string field;
};

// A failure, as the Kubernetes API reports it.
struct Status {
  int code = 500;
  std::string reason;
  std::string message;
  std::string group;
  std::string kind;
  std::string name;
  std::vector<Cause> causes;
  int retry_after_seconds = 0;
};

[[nodiscard]] Json StatusToJson(const Status& status);
[[nodiscard]] Status StatusFromJson(const Json& json);

class StatusError : public std::runtime_error {
 public:
  explicit StatusError(Status failure) : std::runtime_error(failure.message), status(std::move(failure)) {}
  Status status;
};

[[nodiscard]] StatusError Failure(int code, std::string reason, std::string message);
[[nodiscard]] StatusError BadRequest(std::string message);
[[nodiscard]] StatusError Forbidden(std::string message);
[[nodiscard]] StatusError TooLarge(std::string message);
// A 422 that lists its causes.
[[nodiscard]] StatusError Invalid(std::string group, std::string kind, std::string name,
                                  std::vector<Cause> causes);
[[nodiscard]] Cause InvalidField(std::string field, std::string_view problem);

}  // namespace kubefed::api
