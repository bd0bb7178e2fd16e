#pragma once

#include "sync/desired/desired_state.h"

namespace kubefed::sync {

// Checks users' writes and deletes against the federation's rules, for as long as it exists.
class Admission {
 public:
  // The desired state must follow the registry.
  Admission(registry::Registry& registry, const DesiredState& desired_state);

 private:
  registry::Subscription writes_;
  registry::Subscription deletes_;
};

}  // namespace kubefed::sync
