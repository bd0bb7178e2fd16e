#pragma once

#include <map>
#include <string>

#include "federation/registry/registry.h"
#include "sync/members.h"

namespace kubefed::sync {

// Does a chore for every member, now and then, and at once when its address, credentials or readiness
// change. They start a few at a time, and none waits for another to end.
class Rounds {
 public:
  // Returns how long until it is due again. A failure is logged, and tried again in a minute.
  using Chore = std::function<base::Task<base::Duration>(Member)>;

  // `purpose` is for the log, and reads like "renew the token".
  Rounds(registry::Registry& registry, base::Scheduler& scheduler, Members members, std::string purpose,
         Chore chore);

 private:
  struct Turn {
    client::Endpoint endpoint;
    bool ready = false;
    base::Instant due;
    std::string last_failure;
    base::Task<> running;
  };

  base::Task<> Run();
  // False if some may have been left for the next look.
  bool StartDueChores();
  base::Task<> Do(Member member, Turn& turn);

  base::Scheduler& scheduler_;
  Members members_;
  std::string purpose_;
  Chore chore_;
  base::Signal changed_;
  std::map<std::string, Turn> turns_;  // By the Cluster's UID.
  registry::Subscription changes_;
  base::TaskGroup tasks_;
};

}  // namespace kubefed::sync
