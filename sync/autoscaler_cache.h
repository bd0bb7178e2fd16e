#pragma once

#include <map>
#include <set>

#include "federation/api/cluster.h"
#include "federation/api/kind.h"
#include "sync/feed.h"

namespace kubefed::sync {

// What an autoscaler scales.
struct ScaleTarget {
  std::string ns;
  std::string name;
  std::string kind;
  std::string api_version;

  [[nodiscard]] static ScaleTarget Of(const api::Json& autoscaler);
  [[nodiscard]] bool Is(const api::Kind& of_kind, const api::Key& key) const;
  auto operator<=>(const ScaleTarget&) const = default;
};

// The targets of a member's autoscalers. It watches nothing until a copy is found beside an autoscaler.
class AutoscalerCache final : Feed::Sink {
 public:
  // `released` runs when an autoscaler has let go of a target, and with none when any may have.
  AutoscalerCache(client::Transport& transport, base::Scheduler& scheduler, const api::Cluster& cluster,
                  std::function<void(const ScaleTarget*)> released)
      : transport_(transport), scheduler_(scheduler), cluster_(cluster), released_(std::move(released)) {}

  void Watch(const std::string& ns);
  // None unless the object's namespace is being watched.
  [[nodiscard]] std::optional<bool> IsScaled(const api::Kind& kind, const api::Key& key) const;

 private:
  class Listing;

  void Remove(const api::Key& autoscaler);
  void Add(api::Key autoscaler, ScaleTarget target);

  std::unique_ptr<Feed::Listing> StartListing(const Feed& feed) override;
  void Changed(const Feed& feed, const api::Json& object, bool deleted) override;
  void StateChanged(const Feed& feed) override;

  client::Transport& transport_;
  base::Scheduler& scheduler_;
  const api::Cluster& cluster_;
  std::function<void(const ScaleTarget*)> released_;
  std::multiset<ScaleTarget> targets_;
  std::map<api::Key, std::multiset<ScaleTarget>::iterator> autoscalers_;
  std::map<api::Key, Feed> feeds_;
};

}  // namespace kubefed::sync
