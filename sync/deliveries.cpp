#include "sync/deliveries.h"

#include <fmt/core.h>

#include "federation/api/names.h"

namespace kubefed::sync {
namespace {

using api::CopyState;

constexpr size_t kMostCopiesListed = 5000;

struct Question {
  api::Key key;
  std::string release;

  // About something that the user has named, and so expects to be somewhere.
  [[nodiscard]] bool IsSpecific() const { return !key.name.empty() || !release.empty(); }
};

Question ReadQuestion(const api::StringMap& query) {
  const auto parameter = [&](std::string_view name) { return query.contains(name) ? query.find(name)->second : ""; };
  Question question{.key = {parameter("resource"), parameter("namespace"), parameter("name")}, .release = parameter("release")};
  if (!question.key.name.empty() && question.key.resource.empty()) throw api::BadRequest("name needs resource");
  if (!question.release.empty() && question.key.ns.empty()) throw api::BadRequest("release needs namespace");
  return question;
}

std::vector<EntryPtr> Candidates(const Catalog& catalog, const Question& question, const std::function<bool(const api::Key&)>& may_get) {
  const api::Key& key = question.key;
  if (!key.name.empty()) {
    if (!may_get(key)) throw api::Forbidden(fmt::format(R"({} "{}" is forbidden: you cannot get it)", key.resource, key.name));
    const EntryPtr entry = catalog.Find(key);
    if (!entry) throw api::Failure(404, "NotFound", fmt::format(R"({} "{}" not found)", key.resource, key.name));
    return {entry};
  }
  std::vector<EntryPtr> entries;
  if (!key.resource.empty()) {
    entries = catalog.OfResource(key.resource, key.ns);
  } else {
    entries = key.ns.empty() || !question.release.empty() ? catalog.All() : catalog.InNamespace(key.ns);
  }
  std::erase_if(entries, [&](const EntryPtr& entry) {
    const Directives& directives = entry->directives;
    const bool released = directives.release == question.release && directives.release_namespace == key.ns;
    return (!question.release.empty() && !released) || directives.local || !may_get(entry->key);
  });
  return entries;
}

api::MemberSummary Summarise(const Lane& lane) {
  const Health health = lane.GetHealth();
  return {.name = lane.Cluster().name, .ready = health.readiness == Readiness::kClusterReady, .paused = lane.Cluster().paused, .reason = health.message};
}

// A stray or a kept copy waits for a person, and holds nothing up unless its name is needed.
bool HoldsUp(CopyState state, const Entry& entry, const Lane& lane) {
  if (state == CopyState::kStray) return entry.object && Place(entry.GetBounds(), lane.Cluster()) == Verdict::kSelected;
  return state == CopyState::kPending || state == CopyState::kConflict || state == CopyState::kFailed || state == CopyState::kRemoving;
}

}  // namespace

api::DeliveryReport ReportDeliveries(const Catalog& catalog, const Lanes& lanes, const api::StringMap& query, const std::function<bool(const api::Key&)>& may_get) {
  const Question question = ReadQuestion(query);
  const bool specific = question.IsSpecific();
  api::DeliveryReport report{.delivered = true};
  std::vector<std::map<CopyState, int64_t>> counts(lanes.size());
  size_t listed = 0;
  bool anywhere = false;

  for (const EntryPtr& entry : Candidates(catalog, question, may_get)) {
    if (entry->object && (specific || !IsHubOnly(entry->GetBounds()))) ++report.objects;
    api::Delivery delivery{.resource = entry->key.resource, .namespace_ = entry->key.ns, .name = entry->key.name};
    auto count = counts.begin();
    for (const auto& [name, lane] : lanes) {
      Problem status = lane.StatusOf(*entry, specific);
      ++(*count++)[status.state];
      anywhere = anywhere || status.state == CopyState::kSynced;
      report.delivered = report.delivered && !HoldsUp(status.state, *entry, lane);
      const bool usual = status.state == CopyState::kSynced || status.state == CopyState::kNotSelected || status.state == CopyState::kPaused;
      if (usual && !specific) continue;
      if (++listed <= kMostCopiesListed) delivery.copies.push_back({.cluster = name, .state = status.state, .reason = std::move(status.reason)});
    }
    if (!delivery.copies.empty()) report.items.push_back(std::move(delivery));
  }
  // With no cluster selected, "every cluster has it" would be true and useless.
  if (specific && !anywhere) report.delivered = false;
  report.omitted = static_cast<int64_t>(listed - std::min(listed, kMostCopiesListed));

  auto count = counts.begin();
  for (const auto& [name, lane] : lanes) {
    api::MemberSummary& summary = report.clusters.emplace_back(Summarise(lane));
    if (!may_get({.resource = std::string(api::kClusters), .name = name})) summary.reason.clear();
    count->erase(CopyState::kNotSelected);
    for (const auto& [state, number] : *count++) summary.copies.emplace(api::EnumName(state), number);
  }
  return report;
}

}  // namespace kubefed::sync
