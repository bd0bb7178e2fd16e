#pragma once

#include <map>
#include <string>
#include <tuple>

#include "federation/base/metrics.h"

namespace kubefed::server {

// Callers must not be able to add series at will, so `resource` is one that is served, or empty.
class RequestMetrics {
 public:
  void Count(const std::string& verb, const std::string& resource, int code,
             std::chrono::duration<double> took);
  void WriteTo(base::Exposition& page) const;

 private:
  std::map<std::tuple<std::string, std::string, int>, uint64_t> counts_;
  std::map<std::string, base::Histogram> durations_;
};

}  // namespace kubefed::server
