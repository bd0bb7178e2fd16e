#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "federation/api/schema/discovered_schema.h"
#include "federation/registry/registry.h"

namespace kubefed::sync {

// The kinds that the hub has learnt from its members: a record for each apiVersion, and the registry's view
// of them.
class LearntKinds {
 public:
  // So that no member can make the hub large.
  static constexpr size_t kMaxKinds = 2000;
  static constexpr size_t kMaxBytes = size_t{32} << 20U;

  // Serves what is on record at once, and follows the records, whichever replica writes them.
  LearntKinds(registry::Registry& registry, base::Clock& clock);

  // `document` is the member's OpenAPI for the kinds' apiVersion. Throws TooLarge past the limits.
  base::Task<> Learn(std::vector<api::Kind> kinds, api::Json document);
  // Forgets each kind that is not `offered`, unless the hub has objects of it.
  base::Task<> Retain(std::function<bool(const api::Kind&)> offered);

 private:
  struct Version {
    std::vector<api::KindPtr> kinds;
    size_t bytes = 0;
  };

  // Edits wait for each other, and a change is served once it is durable.
  base::Task<> Edit(std::string api_version, std::function<void(api::DiscoveredSchema&)> edit);
  base::Task<> Store(std::string api_version, api::DiscoveredSchema discovered);
  [[nodiscard]] bool Contradicts(const api::Kind& kind) const;
  void Load(const std::string& api_version);
  void Publish();

  registry::Registry& registry_;
  base::Clock& clock_;
  std::map<std::string, Version> versions_;
  std::weak_ptr<void> editing_;
  registry::Subscription subscription_;
};

}  // namespace kubefed::sync
