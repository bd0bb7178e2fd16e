#include "sync/learning/learnt_kinds.h"

#include <set>

#include "federation/api/json/status.h"
#include "federation/registry/kind_table.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kIndexRecord = "learnt-versions";
constexpr std::string_view kRecordPrefix = "learnt/";

std::string RecordOf(const std::string& api_version) { return std::string(kRecordPrefix) + api_version; }

template <typename Value>
Value ReadRecord(const registry::Registry& registry, std::string_view name) {
  return api::FromJson<Value>(api::ParseJson(registry.Record(name).value_or("null")));
}

}  // namespace

LearntKinds::LearntKinds(registry::Registry& registry, base::Clock& clock)
    : registry_(registry), clock_(clock) {
  for (const std::string& api_version : ReadRecord<std::vector<std::string>>(registry, kIndexRecord))
    Load(api_version);
  Publish();
  subscription_ = registry.ObserveRecords([this](std::string_view name) {
    if (!name.starts_with(kRecordPrefix)) return;
    Load(std::string(name.substr(kRecordPrefix.size())));
    Publish();
  });
}

void LearntKinds::Load(const std::string& api_version) {
  const std::string name = RecordOf(api_version);
  versions_.erase(api_version);
  auto kinds = api::KindsOfSchema(ReadRecord<api::DiscoveredSchema>(registry_, name));
  if (!kinds.empty()) versions_[api_version] = {std::move(kinds), registry_.Record(name)->size()};
}

base::Task<> LearntKinds::Learn(std::vector<api::Kind> kinds, api::Json document) {
  if (kinds.empty()) co_return;
  if (kinds.size() > kMaxKinds) throw api::TooLarge("it has more kinds than the hub learns");
  const std::function<void(api::DiscoveredSchema&)> edit = [&](api::DiscoveredSchema& discovered) {
    std::erase_if(kinds, [this](const api::Kind& kind) { return Contradicts(kind); });
    api::Learn(discovered, kinds, document);
  };
  co_await Edit(kinds.front().ApiVersion(), edit);
}

base::Task<> LearntKinds::Retain(std::function<bool(const api::Kind&)> offered) {
  const auto is_unwanted = [&](const api::Kind& kind) {
    return !offered(kind) && registry_.Objects().List(kind.Resource()).empty();
  };
  std::set<std::string> affected;
  for (const auto& [api_version, version] : versions_) {
    for (const api::KindPtr& kind : version.kinds) {
      if (is_unwanted(*kind)) affected.insert(api_version);
    }
  }
  const std::function<void(api::DiscoveredSchema&)> edit = [&](api::DiscoveredSchema& discovered) {
    const std::vector<api::Kind> kinds = discovered.kinds;
    for (const api::Kind& kind : kinds) {
      if (is_unwanted(kind)) api::Unlearn(discovered, kind.plural);
    }
  };
  for (const std::string& api_version : affected) co_await Edit(api_version, edit);
}

base::Task<> LearntKinds::Edit(std::string api_version, std::function<void(api::DiscoveredSchema&)> edit) {
  while (!editing_.expired()) co_await clock_.Sleep(5ms);
  const auto run = std::make_shared<int>();
  editing_ = run;
  auto discovered = ReadRecord<api::DiscoveredSchema>(registry_, RecordOf(api_version));
  edit(discovered);
  co_await Store(std::move(api_version), std::move(discovered));
}

base::Task<> LearntKinds::Store(std::string api_version, api::DiscoveredSchema discovered) {
  std::optional<std::string> text;
  if (!discovered.kinds.empty()) text = api::Serialize(api::ToJson(discovered));
  if (text == registry_.Record(RecordOf(api_version))) co_return;

  const size_t bytes = text ? text->size() : 0;
  size_t all_bytes = bytes;
  size_t all_kinds = discovered.kinds.size();
  std::vector<std::string> index = {api_version};
  for (const auto& [other, version] : versions_) {
    if (other == api_version) continue;
    index.push_back(other);
    all_bytes += version.bytes;
    all_kinds += version.kinds.size();
  }
  if (all_bytes > kMaxBytes || all_kinds > kMaxKinds)
    throw api::TooLarge("the hub has learnt all that it can hold");

  // The index goes first: it may name a record that does not exist, but never miss one.
  if (!versions_.contains(api_version))
    co_await registry_.SetRecord(std::string(kIndexRecord), api::Serialize(api::ToJson(index)));
  co_await registry_.SetRecord(RecordOf(api_version), std::move(text));
}

// All versions of a resource share their objects, so the first member that serves it settles its kind and
// scope.
bool LearntKinds::Contradicts(const api::Kind& kind) const {
  for (const auto& [api_version, version] : versions_) {
    if (!api_version.starts_with(kind.group)) continue;
    for (const api::KindPtr& known : version.kinds) {
      if (known->plural == kind.plural && known->group == kind.group)
        return known->name != kind.name || known->namespaced != kind.namespaced;
    }
  }
  return false;
}

void LearntKinds::Publish() {
  std::vector<api::KindPtr> kinds;
  for (const auto& [api_version, version] : versions_)
    kinds.insert(kinds.end(), version.kinds.begin(), version.kinds.end());
  registry_.Kinds().SetLearnt(std::move(kinds));
}

}  // namespace kubefed::sync
