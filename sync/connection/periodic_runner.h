#pragma once

#include <map>
#include <string>

#include "federation/registry/registry.h"
#include "sync/connection/members.h"

namespace kubefed::sync {

// Calls a function for every member periodically, and at once when its address, credentials or readiness
// change. They start a few at a time, and none waits for another to end.
class PeriodicRunner {
 public:
  // Returns how long until it is due again. A failure is logged, and tried again in a minute.
  using Callback = std::function<base::Task<base::Duration>(Member)>;

  // `purpose` is for the log, and reads like "renew the token".
  PeriodicRunner(registry::Registry& registry, base::Clock& clock, MemberLister members, std::string purpose,
                 Callback callback);

 private:
  struct MemberRun {
    client::Endpoint endpoint;
    bool ready = false;
    base::Instant due;
    std::string last_failure;
    base::Task<> running;
  };

  base::Task<> Run();
  // False if some may have been left for the next look.
  bool StartDueCallbacks();
  base::Task<> Do(Member member, MemberRun& run);

  base::Clock& clock_;
  MemberLister members_;
  std::string purpose_;
  Callback callback_;
  base::Signal changed_;
  std::map<std::string, MemberRun> runs_;  // By the Cluster's UID.
  registry::Subscription changes_;
  base::TaskGroup tasks_;
};

}  // namespace kubefed::sync
