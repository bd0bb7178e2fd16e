#pragma once

#include "sync/catalog.h"

namespace kubefed::sync {

// Checks users' writes and deletes against the federation's rules, for as long as it exists.
class Admission {
 public:
  // The catalog must follow the registry.
  Admission(registry::Registry& registry, const Catalog& catalog);

 private:
  registry::Subscription writes_;
  registry::Subscription deletes_;
};

}  // namespace kubefed::sync
