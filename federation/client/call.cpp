#include "federation/client/call.h"

#include "federation/client/paths.h"

namespace kubefed::client {

base::Task<api::Json> Call(Transport& transport, Request request) {
  const Response response = co_await transport.Send(std::move(request));
  if (!response.Ok()) {
    api::Status failure = response.Failure();
    const auto asked = std::chrono::ceil<std::chrono::seconds>(response.retry_after).count();
    failure.retry_after_seconds = std::max(failure.retry_after_seconds, static_cast<int>(asked));
    throw api::StatusError(std::move(failure));
  }
  try {
    co_return api::ParseJson(response.body);
  } catch (const api::StatusError&) {
    // Some versions of libcurl report a cut reply as whole.
    throw api::Failure(0, "Unreachable", "the reply was cut short, or is not JSON");
  }
}

base::Task<api::Json> Get(Transport& transport, std::string target) {
  return Call(transport, {.target = std::move(target)});
}

base::Task<api::Json> GetIfPresent(Transport& transport, std::string target) {
  try {
    co_return co_await Get(transport, std::move(target));
  } catch (const api::StatusError& error) {
    if (error.status.code != 404) throw;
  }
  co_return nullptr;
}

base::Task<std::string> List(Transport& transport, std::string target, std::string_view accept,
                             std::function<bool(const api::Json&)> visit) {
  std::string next;
  for (;;) {
    Request request{.target = WithQuery(target, {{"limit", "500"}, {"continue", next}}),
                    .accept = std::string(accept),
                    .timeout = std::chrono::seconds(65)};
    const api::Json page = co_await Call(transport, std::move(request));
    // Anything else that parses must not pass for an empty collection.
    if (!api::StringAt(page, {"kind"}).ends_with("List"))
      throw api::Failure(502, "BadGateway", "the reply is not a list");
    next = api::StringAt(page, {"metadata", "continue"});
    const api::JsonArray& items = api::ArrayAt(page, {"items"});
    if (!std::all_of(items.begin(), items.end(), std::ref(visit)) || next.empty()) {
      co_return std::string(api::StringAt(page, {"metadata", "resourceVersion"}));
    }
  }
}

bool IsOutage(const api::Status& failure) {
  return failure.code == 0 || failure.code == 401 || failure.code == 429;
}

}  // namespace kubefed::client
