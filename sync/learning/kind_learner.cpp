#include "sync/learning/kind_learner.h"

#include <algorithm>
#include <charconv>

#include "federation/api/schema/names.h"
#include "federation/base/log.h"
#include "federation/client/call.h"
#include "federation/client/paths.h"
#include "federation/registry/registry.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxReads = 8;
constexpr size_t kMaxVersions = 1000;
constexpr long kMaxFetches = 4;
// Each member is asked this often, or less often if the fleet would then need more than one every 2 s.
constexpr base::Duration kPeriod = 5min;
constexpr base::Duration kSpacing = 2s;
// How old an answer a client accepts, and how long it waits for a new one.
constexpr base::Duration kFresh = 1s;
constexpr base::Duration kTimeout = 2s;

base::Task<api::Json> Read(client::Transport& transport, std::string target, base::Duration timeout = 15s) {
  return client::Call(transport, {.target = std::move(target), .timeout = timeout});
}

// Of "api/v1" or "apis/apps/v1". Empty for the index's other paths.
std::string ApiVersionOf(std::string_view path) {
  const std::string api_version(path.substr(path.find('/') + 1));
  const bool plain = path.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-/") == path.npos;
  return plain && client::VersionPath(api_version).substr(1) == path && std::ranges::count(path, '/') <= 2
             ? api_version
             : "";
}

bool IsBuiltInVersion(std::string_view api_version) {
  return std::ranges::any_of(api::BuiltInKinds(),
                             [&](const api::KindPtr& kind) { return kind->ApiVersion() == api_version; });
}

bool IsNewer(const api::Json& version) {
  const std::string_view text = api::StringAt(version, {"minor"});  // Some write "35+".
  int minor = 0;
  std::from_chars(text.begin(), text.end(), minor);
  return minor > api::kBuiltInMinorVersion;
}

}  // namespace

struct KindLearner::SchemaRead {
  std::unique_ptr<client::Transport> transport;
  ServedKindsByVersion offers;
  api::Json version;  // The member's /version, once it is needed.
  std::string failure;
};

KindLearner::KindLearner(registry::Registry& registry, base::Clock& clock, client::Connector connect,
                         MemberLister members, LearntKinds& learnt)
    : registry_(registry),
      clock_(clock),
      connect_(std::move(connect)),
      members_(std::move(members)),
      learnt_(learnt),
      subscription_(registry.Observe([this](const registry::Change& change) {
        if (change.Key().resource == api::kClusters) fleet_changed_ = true;
      })),
      run_(Run()) {}

base::Task<> KindLearner::Run() {
  for (bool backlog = false;;) {
    // Listing a large fleet is not free, so look only when there may be something to do.
    for (int waited = 0; waited < (backlog ? 1 : 30); ++waited) {
      co_await clock_.Sleep(1s);
      backlog = backlog || fleet_changed_;
    }
    backlog = StartReads(std::max<base::Duration>(kPeriod, kSpacing * std::ssize(sources_)));
  }
}

base::Task<> KindLearner::Refresh() {
  const base::Instant start = clock_.Now();
  const bool has_new_members = fleet_changed_ && sources_.size() <= kMaxReads;
  if (has_new_members || !refreshed_ || start - *refreshed_ >= kFresh) {
    refreshed_ = start;
    StartReads(kFresh);
  }
  const auto awaited = [this](const auto& entry) { return IsAwaited(*entry.second); };
  while (clock_.Now() - start < kTimeout && reads_.Running() > 0 && std::ranges::any_of(sources_, awaited))
    co_await clock_.Sleep(2ms);
}

bool KindLearner::IsAwaited(const SchemaSource& source) const {
  return source.busy && !source.slow && clock_.Now() - *source.asked < kTimeout;
}

bool KindLearner::StartReads(base::Duration age) {
  fleet_changed_ = false;
  std::vector<Member> members = members_();
  auto earlier = std::exchange(sources_, {});
  std::vector<std::pair<Member*, std::shared_ptr<SchemaSource>>> due;
  for (Member& member : members) {
    std::shared_ptr<SchemaSource>& source = sources_[member.cluster.name] =
        std::move(earlier[member.cluster.name]);
    if (!source || source->uid != member.cluster.uid)
      source = std::make_shared<SchemaSource>(SchemaSource{.uid = member.cluster.uid});
    if (member.ready && !source->busy && (!source->asked || clock_.Now() - *source->asked >= age))
      due.emplace_back(&member, source);
  }
  std::ranges::sort(due, {}, [](const auto& entry) { return entry.second->asked; });
  for (auto& [member, source] : due) {
    if (reads_.Running() >= kMaxReads) return true;
    reads_.Spawn(Ask(std::move(*member), source));
  }
  return false;
}

base::Task<> KindLearner::Ask(Member member, std::shared_ptr<SchemaSource> source) {
  source->asked = clock_.Now();
  source->busy = true;
  SchemaRead read;
  try {
    read.transport = connect_(member.endpoint);
    co_await ReadIndex(read);
    source->offers = std::move(read.offers);
    source->answered = true;
    co_await ForgetUnoffered();
  } catch (const std::exception& error) {
    read.failure = error.what();
  }
  if (!read.failure.empty() && read.failure != source->last_failure)
    base::LogWarning("cannot learn all the kinds of {}: {}", member.cluster.name,
                     base::Printable(read.failure));
  source->last_failure = read.failure;
  source->slow = clock_.Now() - *source->asked >= kTimeout;
  source->busy = false;
}

base::Task<> KindLearner::ReadIndex(SchemaRead& read) {
  const api::Json index = co_await Read(*read.transport, "/openapi/v3");
  const api::JsonObject& paths = api::ObjectAt(index, {"paths"});
  if (paths.empty() || paths.size() > kMaxVersions)
    throw api::BadRequest("its OpenAPI index is empty or too long");
  const auto still_hidden = [this](const std::string& resource) { return IsDefinedOnHub(resource); };
  for (const auto& entry : paths) {
    const std::string api_version = ApiVersionOf(entry.key());
    if (api_version.empty()) continue;
    const std::string url =
        api_version + " " + std::string(api::StringAt(entry.value(), {"serverRelativeURL"}).substr(0, 512));
    std::shared_ptr<const ServedKinds> offer = documents_.contains(url) ? documents_[url] : nullptr;
    try {
      if (!offer || !std::ranges::all_of(offer->hidden, still_hidden)) {
        offer = co_await ReadDocument(read, api_version);
        documents_[url] = offer;
      }
    } catch (const api::StatusError& error) {
      if (client::IsOutage(error.status)) throw;
      // One broken aggregated API must not hide the others.
      read.failure = api_version + ": " + error.what();
      offer = documents_
                  .try_emplace(api_version + " ?", std::make_shared<ServedKinds>(ServedKinds{.unread = true}))
                  .first->second;
    }
    read.offers[api_version] = std::move(offer);
  }
}

base::Task<std::shared_ptr<const KindLearner::ServedKinds>> KindLearner::ReadDocument(
    SchemaRead& read, std::string api_version) {
  const auto offer = std::make_shared<ServedKinds>();
  const bool built_in = IsBuiltInVersion(api_version);
  // These documents are large, and only a newer Kubernetes adds to them.
  if (built_in) {
    if (read.version.is_null()) read.version = co_await Read(*read.transport, "/version");
    if (!IsNewer(read.version)) co_return offer;
  }
  const std::string path = client::VersionPath(api_version);
  const api::Json listed = co_await Read(*read.transport, path);
  std::vector<api::Kind> kinds;
  for (api::Kind& kind : api::StorableKinds(api_version, listed)) {
    const bool hidden = IsDefinedOnHub(kind.Resource());
    (hidden ? offer->hidden : offer->resources).insert(kind.Resource());
    if (!hidden && kinds.size() <= LearntKinds::kMaxKinds) kinds.push_back(std::move(kind));
  }
  if (kinds.empty()) co_return offer;
  for (api::Kind& kind : kinds) {
    if (built_in) break;
    const api::Key key = {.resource = std::string(api::kDefinitions), .name = kind.Resource()};
    client::Request request = {.target = client::PathOf("apiextensions.k8s.io/v1", key), .timeout = 15s};
    const client::Response definition = co_await read.transport->Send(std::move(request));
    if (definition.code == 0) throw api::StatusError(definition.Failure());
    // The kind may have no definition, or the hub no right to read it.
    if (definition.Ok()) api::CompleteFromDefinition(kind, api::ParseJson(definition.body));
  }
  api::Json document = co_await Read(*read.transport, "/openapi/v3" + path);
  co_await learnt_.Learn(std::move(kinds), std::move(document));
  co_return offer;
}

// Unknown is not absent: nothing is forgotten until every member has answered, and none is being asked.
base::Task<> KindLearner::ForgetUnoffered() {
  std::erase_if(documents_, [](const auto& entry) { return entry.second.use_count() == 1; });
  const auto busy = std::ranges::count_if(sources_, [](const auto& entry) { return entry.second->busy; });
  if (busy > 1 || !std::ranges::all_of(sources_, [](const auto& entry) { return entry.second->answered; }))
    co_return;
  const std::function<bool(const api::Kind&)> offered = [this](const api::Kind& kind) {
    const std::string api_version = kind.ApiVersion();
    const std::string resource = kind.Resource();
    return std::ranges::any_of(documents_, [&](const auto& entry) {
      return entry.first.starts_with(api_version + " ") &&
             (entry.second->unread || entry.second->resources.contains(resource));
    });
  };
  co_await learnt_.Retain(offered);
}

// A definition's copies are still in the members for a while after it is deleted.
bool KindLearner::IsDefinedOnHub(const std::string& resource) const {
  const api::Key key = {.resource = std::string(api::kDefinitions), .name = resource};
  return registry_.Find(key) ||
         std::ranges::count(registry_.Tombstones(), key, &registry::Tombstone::key) > 0;
}

base::Task<api::Json> KindLearner::FetchOpenApi(std::string path) {
  const std::string api_version = ApiVersionOf(path);
  if (fetches_.InUse() >= kMaxFetches) co_return nullptr;
  const base::Slots::Slot fetching = fetches_.Take();
  co_await Refresh();
  int attempts = 2;
  for (const Member& member : members_()) {
    const auto source = sources_.find(member.cluster.name);
    if (!member.ready || source == sources_.end() || !source->second->offers.contains(api_version)) continue;
    try {
      const auto transport = connect_(member.endpoint);
      co_return co_await Read(*transport, "/openapi/v3/" + path, 3s);
    } catch (const api::StatusError&) {
      if (--attempts == 0) break;
    }
  }
  co_return nullptr;
}

}  // namespace kubefed::sync
