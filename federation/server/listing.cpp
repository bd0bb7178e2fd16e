#include "federation/server/listing.h"

#include <fmt/core.h>

#include "federation/api/json/status.h"
#include "federation/base/crypto.h"
#include "federation/registry/change_log.h"

namespace kubefed::server {
namespace {

// Where a page starts.
struct Position {
  api::Revision revision = 0;
  api::Key from;
};

std::string ContinueToken(const Position& next) {
  const api::Json token =
      api::JsonObject{{"rv", next.revision}, {"ns", next.from.ns}, {"name", next.from.name}};
  return base::EncodeBase64Url(api::Serialize(token));
}

Position ParseContinue(std::string_view text, const api::Key& first, api::Revision newest) {
  const auto invalid = [] { return api::BadRequest("the continue token is not one of this list"); };
  api::Json token;
  try {
    token = api::ParseJson(base::DecodeBase64Url(text).value_or(""));
  } catch (const api::StatusError&) {
    throw invalid();
  }
  Position position = {.revision = api::IntAt(token, {"rv"}).value_or(0),
                       .from = {.resource = first.resource,
                                .ns = std::string(api::StringAt(token, {"ns"})),
                                .name = std::string(api::StringAt(token, {"name"}))}};
  if (position.revision <= 0 || position.revision > newest ||
      (!first.ns.empty() && position.from.ns != first.ns))
    throw invalid();
  return position;
}

// With a limit of zero, all of them.
std::vector<api::ObjectPtr> Collect(registry::Registry& registry, const Filter& filter, const Position& start,
                                    size_t limit) {
  std::vector<api::ObjectPtr> objects;
  const api::Key& first = filter.First();
  registry.Changes().Snapshot(first.ns, start.from, start.revision, [&](const api::ObjectPtr& object) {
    if (filter.Matches(*object)) objects.push_back(object);
    const bool only_candidate = filter.Named() && object->key.ns == first.ns;
    return !only_candidate && (limit == 0 || objects.size() < limit);
  });
  return objects;
}

}  // namespace

api::Revision RequestedRevision(const registry::Registry& registry, const Route& route) {
  const api::Revision revision = route.Number("resourceVersion").value_or(0);
  const api::Revision newest = registry.Objects().Revision();
  if (revision <= newest) return revision;
  // client-go knows this cause, and lists afresh.
  throw api::StatusError(
      {.code = 504,
       .reason = "Timeout",
       .message = fmt::format("Too large resource version: {}, current: {}", revision, newest),
       .causes = {{"ResourceVersionTooLarge", "Too large resource version"}}});
}

std::vector<api::ObjectPtr> ListAll(registry::Registry& registry, const Filter& filter) {
  return Collect(registry, filter, {registry.Objects().Revision(), filter.First()}, 0);
}

Page ListPage(registry::Registry& registry, const Filter& filter, const Route& route) {
  Position start = {registry.Objects().Revision(), filter.First()};
  const api::Revision requested = RequestedRevision(registry, route);
  if (const std::string_view token = route.Text("continue"); !token.empty()) {
    start = ParseContinue(token, filter.First(), start.revision);
  } else if (route.Text("resourceVersionMatch") == "Exact") {
    if (requested == 0)
      throw api::BadRequest("resourceVersionMatch=Exact needs a resourceVersion other than 0");
    start.revision = requested;
  }
  const auto limit = static_cast<size_t>(route.Number("limit").value_or(0));
  // One more than the page holds tells whether there is another page, and where it starts.
  Page page = {.objects = Collect(registry, filter, start, limit == 0 ? 0 : limit + 1),
               .metadata = api::JsonObject{{"resourceVersion", std::to_string(start.revision)}}};
  if (limit > 0 && page.objects.size() > limit) {
    api::Ensure(page.metadata, {"continue"}) = ContinueToken({start.revision, page.objects.back()->key});
    page.objects.pop_back();
  }
  return page;
}

}  // namespace kubefed::server
