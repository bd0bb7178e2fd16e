#pragma once

#include <optional>

#include "federation/server/http/http.h"

namespace kubefed::server {

// What an Api needs when other replicas write to its store. Both calls may throw StatusError.
class Replication {
 public:
  virtual ~Replication() = default;

  // Returns once the registry shows every write that any replica acknowledged before the call.
  virtual base::Task<> CatchUp() = 0;
  // The leader's answer to a request that `actor` made. None if this replica is the leader.
  virtual base::Task<std::optional<Response>> AskLeader(const Request& request, const auth::User& actor) = 0;
};

}  // namespace kubefed::server
