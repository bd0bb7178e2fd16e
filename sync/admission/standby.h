#pragma once

#include "sync/admission/admission.h"

namespace kubefed::sync {

// Stands in for the Manager on a replica that does not lead: makes the same checks on every write, and
// touches no member.
class Standby {
 public:
  // The registry is open.
  explicit Standby(registry::Registry& registry);

 private:
  DesiredState desired_state_;
  registry::Subscription changes_;
  Admission admission_;
};

}  // namespace kubefed::sync
