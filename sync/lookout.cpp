#include "sync/lookout.h"

#include "federation/base/log.h"
#include "federation/client/call.h"

namespace kubefed::sync {

// The watches in one member.
class Lookout::Post final : Feed::Sink {
 public:
  Post(Lookout& owner, const Member& member)
      : owner_(owner),
        cluster_(member.cluster.name),
        link_(owner.connect_, owner.scheduler_, member.endpoint, [this] { LinkChanged(); }) {
    link_.Start();
  }

  [[nodiscard]] const client::Endpoint& Target() const { return link_.Target(); }

  [[nodiscard]] const View* Find(const api::Key& key) const {
    const auto found = views_.find(key);
    return found == views_.end() ? nullptr : &found->second;
  }

  void Follow(const std::set<api::Key>& keys) {
    const auto unwanted = [&](const auto& item) { return !keys.contains(item.first); };
    std::erase_if(link_.Feeds(), unwanted);
    std::erase_if(views_, unwanted);
    for (const api::Key& key : keys) {
      if (views_.try_emplace(key).second) Restart(key);
    }
  }

 private:
  struct Gathering final : Feed::Listing {
    Gathering(Lookout& lookout, View& target) : owner(lookout), view(target) {}
    void Add(const api::Json& object) override { Note(summaries, object, owner.subject_.summarize(object)); }
    void Commit() override {
      view.summaries = std::move(summaries);
      view.listed = true;
      owner.changed_.Notify();
    }

    Lookout& owner;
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
    if (link_.State() == LinkState::kUp) {
      link_.Open(*this, {.collection = key,
                         .api_version = owner_.subject_.api_version,
                         .label_selector = owner_.subject_.label_selector,
                         .metadata_only = false});
    } else if (link_.State() != LinkState::kConnecting) {
      view.failure = "the member is not ready";
    }
  }

  void LinkChanged() {
    for (const auto& item : views_) Restart(item.first);
    owner_.changed_.Notify();
  }

  std::unique_ptr<Feed::Listing> StartListing(const Feed& feed) override {
    return std::make_unique<Gathering>(owner_, views_.at(feed.Collection()));
  }

  void Changed(const Feed& feed, const api::Json& object, bool deleted) override {
    if (Note(views_.at(feed.Collection()).summaries, object,
             deleted ? "" : owner_.subject_.summarize(object)))
      owner_.changed_.Notify();
  }

  void InterruptionChanged(const Feed&) override { link_.ProbeSoon(); }

  void StateChanged(const Feed& feed) override {
    View& view = views_.at(feed.Collection());
    const bool failing = feed.State() == FeedState::kFailing;
    const bool was_failing = !view.failure.empty();
    view.failure = failing ? "cannot watch " + feed.Collection().resource + ": " +
                                 client::WithoutConnectionDetails(feed.Failure())
                           : "";

    if (failing) link_.ProbeSoon();
    if (failing && !was_failing && !client::IsOutage(feed.Failure()))
      base::LogWarning("cluster {}: {}", cluster_, view.failure);
    owner_.changed_.Notify();
  }

  Lookout& owner_;
  std::string cluster_;
  std::map<api::Key, View> views_;
  Link link_;
};

Lookout::Lookout(base::Scheduler& scheduler, client::Connector connect, Subject subject,
                 base::Signal& changed)
    : scheduler_(scheduler), connect_(std::move(connect)), subject_(std::move(subject)), changed_(changed) {}

Lookout::~Lookout() = default;

void Lookout::Follow(const std::vector<Member>& members, const Wanted& wanted) {
  auto earlier = std::exchange(posts_, {});
  for (const Member& member : members) {
    const auto keys = wanted.find(member.cluster.name);
    if (keys == wanted.end()) continue;
    std::unique_ptr<Post>& post = posts_[keys->first] = std::move(earlier[keys->first]);
    if (!post || post->Target() != member.endpoint) post = std::make_unique<Post>(*this, member);
    post->Follow(keys->second);
  }
}

const Lookout::View* Lookout::Find(const std::string& cluster, const api::Key& key) const {
  const auto found = posts_.find(cluster);
  return found == posts_.end() ? nullptr : found->second->Find(key);
}

}  // namespace kubefed::sync
