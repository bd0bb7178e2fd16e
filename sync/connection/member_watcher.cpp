#include "sync/connection/member_watcher.h"

#include "federation/base/log.h"
#include "federation/client/call.h"

namespace kubefed::sync {

// The watches in one member.
class MemberWatcher::WatchedMember final : Reflector::Handler {
 public:
  WatchedMember(MemberWatcher& owner, const Member& member)
      : owner_(owner),
        cluster_(member.cluster.name),
        connection_(owner.connect_, owner.clock_, member.endpoint, [this] { ConnectionChanged(); }) {
    connection_.Start();
  }

  [[nodiscard]] const client::Endpoint& Target() const { return connection_.Target(); }

  [[nodiscard]] const View* Find(const api::Key& key) const {
    const auto found = views_.find(key);
    return found == views_.end() ? nullptr : &found->second;
  }

  void Follow(const std::set<api::Key>& keys) {
    const auto unwanted = [&](const auto& item) { return !keys.contains(item.first); };
    std::erase_if(connection_.Reflectors(), unwanted);
    std::erase_if(views_, unwanted);
    for (const api::Key& key : keys) {
      if (views_.try_emplace(key).second) Restart(key);
    }
  }

 private:
  struct Gathering final : Reflector::Listing {
    Gathering(MemberWatcher& watcher, View& target) : owner(watcher), view(target) {}
    void Add(const api::Json& object) override { Note(summaries, object, owner.subject_.summarize(object)); }
    void Commit() override {
      view.summaries = std::move(summaries);
      view.listed = true;
      owner.changed_.Notify();
    }

    MemberWatcher& owner;
    View& view;
    api::StringMap summaries;
  };

  // Whether that changed anything.
  static bool Note(api::StringMap& summaries, const api::Json& object, const std::string& summary) {
    const std::string name(api::StringAt(object, {"metadata", "name"}));
    if (summary.empty()) return summaries.erase(name) > 0;
    return std::exchange(summaries[name], summary) != summary;
  }

  void Restart(const api::Key& key) {
    View& view = views_.at(key) = View();
    if (connection_.State() == ConnectionState::kUp) {
      connection_.Open(*this, {.collection = key,
                               .api_version = owner_.subject_.api_version,
                               .label_selector = owner_.subject_.label_selector,
                               .metadata_only = false});
    } else if (connection_.State() != ConnectionState::kConnecting) {
      view.failure = "the member is not ready";
    }
  }

  void ConnectionChanged() {
    for (const auto& item : views_) Restart(item.first);
    owner_.changed_.Notify();
  }

  std::unique_ptr<Reflector::Listing> StartListing(const Reflector& reflector) override {
    return std::make_unique<Gathering>(owner_, views_.at(reflector.Collection()));
  }

  void Changed(const Reflector& reflector, const api::Json& object, bool deleted) override {
    if (Note(views_.at(reflector.Collection()).summaries, object,
             deleted ? "" : owner_.subject_.summarize(object)))
      owner_.changed_.Notify();
  }

  void InterruptionChanged(const Reflector&) override { connection_.ProbeSoon(); }

  void StateChanged(const Reflector& reflector) override {
    View& view = views_.at(reflector.Collection());
    const bool failing = reflector.State() == ReflectorState::kFailing;
    const bool was_failing = !view.failure.empty();
    view.failure = failing ? "cannot watch " + reflector.Collection().resource + ": " +
                                 client::WithoutConnectionDetails(reflector.Failure())
                           : "";

    if (failing) connection_.ProbeSoon();
    if (failing && !was_failing && !client::IsOutage(reflector.Failure()))
      base::LogWarning("cluster {}: {}", cluster_, view.failure);
    owner_.changed_.Notify();
  }

  MemberWatcher& owner_;
  std::string cluster_;
  std::map<api::Key, View> views_;
  MemberConnection connection_;
};

MemberWatcher::MemberWatcher(base::Clock& clock, client::Connector connect, Subject subject,
                             base::Signal& changed)
    : clock_(clock), connect_(std::move(connect)), subject_(std::move(subject)), changed_(changed) {}

MemberWatcher::~MemberWatcher() = default;

void MemberWatcher::Follow(const std::vector<Member>& members, const Wanted& wanted) {
  auto earlier = std::exchange(watched_members_, {});
  for (const Member& member : members) {
    const auto keys = wanted.find(member.cluster.name);
    if (keys == wanted.end()) continue;
    std::unique_ptr<WatchedMember>& watched = watched_members_[keys->first] = std::move(earlier[keys->first]);
    if (!watched || watched->Target() != member.endpoint)
      watched = std::make_unique<WatchedMember>(*this, member);
    watched->Follow(keys->second);
  }
}

const MemberWatcher::View* MemberWatcher::Find(const std::string& cluster, const api::Key& key) const {
  const auto found = watched_members_.find(cluster);
  return found == watched_members_.end() ? nullptr : found->second->Find(key);
}

}  // namespace kubefed::sync
