#pragma once

#include <map>
#include <string>
#include <vector>

#include "federation/registry/object_cache.h"

namespace kubefed::registry {

// The kinds that the hub serves. A CustomResourceDefinition hides what members say about its resource.
class KindTable {
 public:
  // Follows the definitions in a cache that is not open yet.
  explicit KindTable(ObjectCache& cache);

  // `resource` is as Kind::Resource gives it.
  [[nodiscard]] api::KindPtr Find(std::string_view api_version, std::string_view resource) const;
  // Throws a 403 if a new definition would take the resource or the kind of a built-in or another definition.
  void CheckNamesAreFree(const api::Key& definition, std::string_view kind) const;
  [[nodiscard]] const std::vector<api::KindPtr>& All();

  // Replaces the kinds learnt from members. One with the resource and version of a built-in kind stands in
  // for it, which is how the fields of a newer Kubernetes arrive.
  void SetLearnt(std::vector<api::KindPtr> kinds);

 private:
  using Versions = std::map<std::string, std::vector<api::KindPtr>, std::less<>>;

  static Versions ByResource(const std::vector<api::KindPtr>& kinds);
  static const Versions& BuiltIn();

  Versions defined_;
  Versions learnt_;
  std::vector<api::KindPtr> all_;  // Empty when stale.
  Subscription subscription_;
};

}  // namespace kubefed::registry
