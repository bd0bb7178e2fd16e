#pragma once

#include <map>
#include <string>
#include <vector>

#include "federation/base/timestamp.h"

namespace kubefed::sync {

// Decides which members have been away so long that their replicas should run elsewhere.
class Outages {
 public:
  struct Observation {
    std::string cluster;
    bool up = false;
    base::Duration grace{};
  };

  // Call it often, with every member. Returns whether any has failed over or back.
  bool Update(const std::vector<Observation>& observations, base::Instant now);
  [[nodiscard]] bool HasFailedOver(std::string_view cluster) const;

 private:
  struct Period {
    bool up = true;
    base::Instant since;
    bool failed_over = false;
  };

  std::map<std::string, Period, std::less<>> periods_;
};

}  // namespace kubefed::sync
