#include "sync/sources.h"

#include "federation/api/names.h"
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

void CopyData(const api::Json& from, api::Json& to) {
  for (const std::string_view field : {"data", "binaryData"}) {
    api::Erase(to, {field});
    if (const api::JsonObject& data = api::ObjectAt(from, {field}); !data.empty())
      api::Ensure(to, {field}) = data;
  }
}

Sources::Sources(registry::Registry& registry, base::Scheduler& scheduler, client::Connector connect,
                 Members members)
    : registry_(registry),
      scheduler_(scheduler),
      members_(std::move(members)),
      changed_(scheduler),
      lookout_(scheduler, std::move(connect), {.api_version = "v1", .summarize = SummarizeData}, changed_) {
  running_.Spawn(Run());
}

void Sources::Notice(const Entry& entry) {
  const bool about_members = entry.key.resource == api::kClusters || entry.key.ns == api::kSystemNamespace;
  if (!entry.directives.source.empty()) {
    sourced_[entry.key] = {.cluster = entry.directives.source, .data = SummarizeData(entry.object->Parse())};
    changed_.Notify();
  } else if (sourced_.erase(entry.key) > 0 || (about_members && !sourced_.empty())) {
    changed_.Notify();
  }
}

base::Task<> Sources::Run() {
  for (;;) {
    co_await changed_.Wait();
    Lookout::Wanted wanted;
    for (const auto& [key, sourced] : sourced_) wanted[sourced.cluster].insert(key);
    lookout_.Follow(members_(), wanted);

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
    co_await scheduler_.Sleep(pause);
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
  const Lookout::View* view = lookout_.Find(cluster, key);
  if (!view) return nullptr;
  const auto found = view->summaries.find(key.name);
  return found == view->summaries.end() || found->second == kNoData ? nullptr : &found->second;
}

Problem Sources::StatusOf(const api::Key& key) const {
  const Sourced& sourced = sourced_.at(key);
  const auto failed = [&](std::string_view why) {
    return Problem{CopyState::kFailed,
                   fmt::format("{}; {}", why,
                               sourced.data == kNoData ? "nothing has been sent" : "the last data stays")};
  };
  const Lookout::View* view = lookout_.Find(sourced.cluster, key);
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
