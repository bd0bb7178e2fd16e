#pragma once

#include <functional>
#include <vector>

#include "federation/api/cluster.h"
#include "federation/client/transport.h"

namespace kubefed::sync {

struct Member {
  api::Cluster cluster;
  client::Endpoint endpoint;
  // Its syncer reaches it now.
  bool ready = false;
};

// The members whose credentials can be read, by name.
using MemberLister = std::function<std::vector<Member>()>;

}  // namespace kubefed::sync
