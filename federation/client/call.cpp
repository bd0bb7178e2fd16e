#include "federation/client/call.h"

#include <fmt/core.h>

#include "federation/client/paths.h"

namespace kubefed::client {

namespace {

constexpr size_t kMostItemsInPage = 500;
// A page is parsed whole, on the hub's one thread, so pages of large objects are made shorter.
constexpr size_t kUsualPageBytes = size_t{4} << 20U;
constexpr size_t kMostPageBytes = size_t{16} << 20U;

api::Json BodyOf(const Response& response) {
  if (!response.Ok()) {
    api::Status failure = response.Failure();
    const auto asked = std::chrono::ceil<std::chrono::seconds>(response.retry_after).count();
    failure.retry_after_seconds = std::max(failure.retry_after_seconds, static_cast<int>(asked));
    throw api::StatusError(std::move(failure));
  }
  try {
    return api::ParseJson(response.body);
  } catch (const api::StatusError&) {
    // Some versions of libcurl report a cut reply as whole.
    throw api::Failure(0, "Unreachable", "the reply was cut short, or is not JSON");
  }
}

}  // namespace

base::Task<api::Json> Call(Transport& transport, Request request) {
  co_return BodyOf(co_await transport.Send(std::move(request)));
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
  for (size_t limit = kMostItemsInPage;;) {
    Request request{.target = WithQuery(target, {{"limit", std::to_string(limit)}, {"continue", next}}),
                    .accept = std::string(accept),
                    .timeout = std::chrono::seconds(65)};
    if (limit > 1) request.max_reply_bytes = kMostPageBytes;
    const Response response = co_await transport.Send(std::move(request));
    if (response.too_large && limit > 1) {
      limit = std::max<size_t>(limit / 16, 1);
      continue;
    }
    const api::Json page = BodyOf(response);
    limit = std::clamp<size_t>(limit * kUsualPageBytes / response.body.size(), 1,
                               std::min(2 * limit, kMostItemsInPage));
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

std::string WithoutConnectionDetails(const api::Status& failure) {
  if (failure.code == 0) return "the member does not answer";
  if (failure.code == 401) return "the member does not accept the hub's credentials";
  return failure.reason == kNotAStatus
             ? fmt::format("HTTP {} from the member or a gateway before it", failure.code)
             : failure.message;
}

bool IsOutage(const api::Status& failure) {
  return failure.code == 0 || failure.code == 401 || failure.code == 429;
}

}  // namespace kubefed::client
