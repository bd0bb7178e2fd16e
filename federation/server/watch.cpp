#include "federation/server/watch.h"

#include "federation/registry/change_log.h"
#include "federation/registry/encoding.h"
#include "federation/server/listing.h"

namespace kubefed::server {
namespace {

using namespace std::chrono_literals;

constexpr size_t kPieceBytes = size_t{64} * 1024;
constexpr base::Duration kBookmarkPeriod = 1min;
constexpr std::chrono::seconds kLongestWatch = 1h;

void AppendJsonEvent(std::string& piece, std::string_view type, api::Json object) {
  piece.append(api::Serialize(api::JsonObject{{"type", type}, {"object", std::move(object)}})).append("\n");
}

}  // namespace

Watch::Watch(registry::Registry& registry, base::Clock& clock, const Route& route, Filter filter, View view,
             std::function<bool()> may_go_on, registry::Subscribers<>& shutdown)
    : registry_(registry),
      clock_(clock),
      filter_(std::move(filter)),
      view_(std::move(view)),
      may_go_on_(std::move(may_go_on)),
      bookmarks_(route.Flag("allowWatchBookmarks")),
      initial_end_due_(route.Flag("sendInitialEvents") && bookmarks_),
      position_(RequestedRevision(registry, route)),
      wake_(clock),
      on_change_(registry.Changes().OnChange(filter_.First().resource, [this] { wake_.Notify(); })),
      on_shutdown_(shutdown.Add([this] {
        ended_ = true;
        wake_.Notify();
      })) {
  const bool initial =
      route.query.contains("sendInitialEvents") ? route.Flag("sendInitialEvents") : position_ == 0;
  if (initial) std::ranges::move(ListAll(registry, filter_), std::back_inserter(initial_));
  if (initial || position_ == 0) position_ = registry.Objects().Revision();
  const std::chrono::seconds timeout(route.Number("timeoutSeconds").value_or(0));
  ticker_ = Tick(timeout > 0s ? std::min(timeout, kLongestWatch) : clock.Jitter(kLongestWatch));
}

base::Task<std::string> Watch::Next() {
  while (!ended_ && may_go_on_()) {
    std::string piece = Gather();
    if (!piece.empty() || ended_) co_return piece;
    co_await wake_.Wait();
  }
  co_return "";
}

std::string Watch::Gather() {
  std::string piece;
  for (; !initial_.empty(); initial_.pop_front()) {
    if (piece.size() >= kPieceBytes) return piece;
    AppendEvent(piece, "ADDED", *initial_.front());
  }
  if (std::exchange(initial_end_due_, false)) AppendBookmark(piece, true);
  try {
    if (AppendChanges(piece) && std::exchange(bookmark_due_, false)) AppendBookmark(piece, false);
    ended_ = timed_out_;
  } catch (const api::StatusError& expired) {
    AppendJsonEvent(piece, "ERROR", api::StatusToJson(expired.status));
    ended_ = true;
  }
  return piece;
}

bool Watch::AppendChanges(std::string& piece) {
  for (const registry::Change& change : registry_.Changes().Since(filter_.First().resource, position_)) {
    if (piece.size() >= kPieceBytes) return false;
    const bool was = change.before && filter_.Matches(*change.before);
    if (change.after && filter_.Matches(*change.after)) {
      AppendEvent(piece, was ? "MODIFIED" : "ADDED", *change.after);
    } else if (was) {
      AppendEvent(piece, "DELETED", registry::AtRevision(*change.before, change.revision));
    }
    position_ = change.revision;
  }
  position_ = registry_.Objects().Revision();
  return true;
}

void Watch::AppendEvent(std::string& piece, std::string_view type, const api::Object& object) const {
  piece.append(R"({"type":")").append(type).append(R"(","object":)");
  view_.AppendObject(piece, object);
  piece += "}\n";
}

void Watch::AppendBookmark(std::string& piece, bool ends_initial_events) const {
  api::Json metadata = api::JsonObject{{"resourceVersion", std::to_string(position_)}};
  if (ends_initial_events) api::Ensure(metadata, {"annotations", "k8s.io/initial-events-end"}) = "true";
  AppendJsonEvent(piece, "BOOKMARK", view_.Bookmark(std::move(metadata)));
}

base::Task<> Watch::Tick(base::Duration lifetime) {
  while (!timed_out_) {
    const base::Duration step = std::min(lifetime, kBookmarkPeriod);
    co_await clock_.Sleep(step);
    lifetime -= step;
    timed_out_ = lifetime <= 0s;
    bookmark_due_ = bookmarks_;
    wake_.Notify();
  }
}

}  // namespace kubefed::server
