#pragma once

#include "federation/registry/computed_request.h"
#include "sync/controllers/warnings.h"
#include "sync/dns/input_collector.h"
#include "sync/dns/notes.h"
#include "sync/dns/provider.h"
#include "sync/dns/report.h"

namespace kubefed::dns {

// Keeps the provider's records in step with the members, for as long as it exists. Nothing else waits for it.
class Publisher {
 public:
  struct Federation {
    std::string name;
    std::string uid;
  };

  // Throws for an unknown provider.
  Publisher(registry::Registry& registry, base::EventLoop& loop, const client::Connector& connect,
            const sync::Manager& manager, const Federation& federation, const Settings& settings);

  // The Report at kReportPath.
  base::Task<api::Json> Answer(const registry::ComputedRequest& caller) const;

 private:
  base::Task<> Run();
  // Returns how long the next may wait if nothing changes.
  base::Task<base::Duration> Pass();
  [[nodiscard]] std::string WhyStandBy() const;
  void Warn(const Refusal& refusal);

  registry::Registry& registry_;
  base::Clock& clock_;
  const sync::Manager& manager_;
  Zone zone_;
  base::Signal changed_;
  std::unique_ptr<Provider> provider_;
  Notes notes_;
  InputCollector inputs_;
  sync::Warnings warnings_;
  // As of the last pass.
  Plan plan_;
  std::optional<int64_t> published_epoch_;
  std::string pending_ = "the hub has just started";
  std::vector<std::string> withdrawn_;
  base::Duration rest_{};
  base::TaskGroup running_;
};

}  // namespace kubefed::dns
