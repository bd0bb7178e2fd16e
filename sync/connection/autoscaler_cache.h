#pragma once

#include <map>
#include <set>

#include "federation/api/cluster.h"
#include "federation/api/schema/kind.h"
#include "sync/connection/reflector.h"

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
class AutoscalerCache final : Reflector::Handler {
 public:
  // `released` runs when an autoscaler has let go of a target, and with none when any may have.
  AutoscalerCache(client::Transport& transport, base::Clock& clock, const api::Cluster& cluster,
                  std::function<void(const ScaleTarget*)> released)
      : transport_(transport), clock_(clock), cluster_(cluster), released_(std::move(released)) {}

  void Watch(const std::string& ns);
  // None unless the object's namespace is being watched.
  [[nodiscard]] std::optional<bool> IsScaled(const api::Kind& kind, const api::Key& key) const;

 private:
  class Listing;

  void Remove(const api::Key& autoscaler);
  void Add(api::Key autoscaler, ScaleTarget target);

  std::unique_ptr<Reflector::Listing> StartListing(const Reflector& reflector) override;
  void Changed(const Reflector& reflector, const api::Json& object, bool deleted) override;
  void StateChanged(const Reflector& reflector) override;

  client::Transport& transport_;
  base::Clock& clock_;
  const api::Cluster& cluster_;
  std::function<void(const ScaleTarget*)> released_;
  std::multiset<ScaleTarget> targets_;
  std::map<api::Key, std::multiset<ScaleTarget>::iterator> autoscalers_;
  std::map<api::Key, Reflector> reflectors_;
};

}  // namespace kubefed::sync
