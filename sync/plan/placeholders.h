#pragma once

#include <string>
#include <vector>

#include "federation/api/json/json.h"

namespace kubefed::sync {

// A dry run reaches the member's audit log and webhooks, and people plan in order to learn where a Secret
// would go. So the member judges a Secret in which each value that it does not hold has a placeholder.
class Placeholders {
 public:
  // Replaces those values of `secret`. `held` is the member's Secret, or null.
  Placeholders(api::Json& secret, const api::Json& held);

  [[nodiscard]] bool InData() const { return !data_.empty(); }
  // Puts the real values into the member's answer.
  void Restore(api::Json& answer) const;

 private:
  struct Swap {
    std::string key;
    std::string real;
    std::string placeholder;
  };
  std::vector<Swap> data_;
  std::vector<Swap> annotations_;
};

}  // namespace kubefed::sync
