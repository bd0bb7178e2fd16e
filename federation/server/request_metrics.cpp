#include "federation/server/request_metrics.h"

namespace kubefed::server {

void RequestMetrics::Count(const std::string& verb, const std::string& resource, int code,
                           std::chrono::duration<double> took) {
  ++counts_[{verb, resource, code}];
  durations_[verb].Observe(took);
}

void RequestMetrics::WriteTo(base::Exposition& page) const {
  page.Begin("kubefed_requests_total", "counter", "Requests that the hub has answered.");
  for (const auto& [series, count] : counts_) {
    const auto& [verb, resource, code] = series;
    page.Add({{"verb", verb}, {"resource", resource}, {"code", std::to_string(code)}},
             static_cast<double>(count));
  }
  page.Begin("kubefed_request_duration_seconds", "histogram",
             "Time to answer a request, or to start a watch.");
  for (const auto& [verb, histogram] : durations_) page.Add({{"verb", verb}}, histogram);
}

}  // namespace kubefed::server
