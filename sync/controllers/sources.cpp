#include "sync/controllers/sources.h"

#include "federation/api/schema/names.h"
#include "federation/base/log.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;
using api::CopyState;

constexpr std::string_view kNoData = "{}";

std::string SummarizeData(const api::Json& object) {
  api::Json data = api::JsonObject();
  if (HasData(object)) CopyData(object, data);
  return api::Serialize(data);
}

}  // namespace

Sources::Sources(registry::Registry& registry, base::Clock& clock, client::Connector connect,
                 MemberLister members)
    : registry_(registry),
      clock_(clock),
      members_(std::move(members)),
      changed_(clock),
      watcher_(clock, std::move(connect), {.api_version = "v1", .summarize = SummarizeData}, changed_) {
  running_.Spawn(Run());
}

void Sources::OnObjectChanged(const DesiredObject& desired) {
  const bool about_members =
      desired.key.resource == api::kClusters || desired.key.ns == api::kSystemNamespace;
  if (!desired.policy.source.empty()) {
    sourced_[desired.key] = {.cluster = desired.policy.source,
                             .data = SummarizeData(desired.object->Parse())};
    changed_.Notify();
  } else if (sourced_.erase(desired.key) > 0 || (about_members && !sourced_.empty())) {
    changed_.Notify();
  }
}

base::Task<> Sources::Run() {
  for (;;) {
    co_await changed_.Wait();
    MemberWatcher::Wanted wanted;
    for (const auto& [key, sourced] : sourced_) wanted[sourced.cluster].insert(key);
    watcher_.Follow(members_(), wanted);

    std::vector<base::Task<bool>> edits;
    for (const auto& [key, sourced] : sourced_) {
      const std::string* data = DataInSource(key, sourced.cluster);
      if (data && *data != sourced.data)
        edits.push_back(Store(key, {.cluster = sourced.cluster, .data = *data}));
    }
    // Changes come in bursts, and each look costs a copy of the whole fleet.
    base::Duration pause = 50ms;
    for (base::Task<bool>& edit : edits) {
      const bool stored = co_await edit;
      if (stored) continue;
      pause = 5s;
      changed_.Notify();
    }
    co_await clock_.Sleep(pause);
  }
}

base::Task<bool> Sources::Store(api::Key key, Sourced read) {
  const auto take_data = [&](api::Json& object) {
    if (api::StringAt(object, {"metadata", "annotations", api::kSource}) == read.cluster)
      CopyData(api::ParseJson(read.data), object);
  };
  try {
    co_await registry_.Edit(key, take_data);
    co_return true;
  } catch (const api::StatusError& error) {
    base::LogError("cannot store what {}/{}/{} holds in {}: {}", key.resource, key.ns, key.name, read.cluster,
                   error.what());
  }
  co_return false;
}

const std::string* Sources::DataInSource(const api::Key& key, const std::string& cluster) const {
  const MemberWatcher::View* view = watcher_.Find(cluster, key);
  if (!view) return nullptr;
  const auto found = view->summaries.find(key.name);
  return found == view->summaries.end() || found->second == kNoData ? nullptr : &found->second;
}

SyncStatus Sources::StatusOf(const api::Key& key) const {
  const Sourced& sourced = sourced_.at(key);
  const auto failed = [&](std::string_view why) {
    return SyncStatus{CopyState::kFailed,
                      fmt::format("{}; {}", why,
                                  sourced.data == kNoData ? "nothing has been sent" : "the last data stays")};
  };
  const MemberWatcher::View* view = watcher_.Find(sourced.cluster, key);
  if (!registry_.Find({.resource = std::string(api::kClusters), .name = sourced.cluster}))
    return failed("the source is not a member");
  if (view && !view->failure.empty())
    return failed(fmt::format("the source is unreachable ({})", view->failure));
  if (!view || !view->listed) return {CopyState::kPending, "connecting to the source"};
  if (view->summaries.empty()) return failed("the source's object is gone");
  const std::string* data = DataInSource(key, sourced.cluster);
  if (!data) return failed("the source's object has no data");
  if (*data != sourced.data) return {CopyState::kPending, "storing the source's data"};
  return {CopyState::kSynced, "the source: read, and never written"};
}

}  // namespace kubefed::sync
