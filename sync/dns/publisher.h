#pragma once

#include "federation/registry/inquiry.h"
#include "sync/dns/notes.h"
#include "sync/dns/provider.h"
#include "sync/dns/report.h"
#include "sync/dns/survey.h"
#include "sync/warnings.h"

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
            const sync::Controller& controller, const Federation& federation, const Settings& settings);

  // The Report at kReportPath.
  base::Task<api::Json> Answer(const registry::Inquiry& inquiry) const;

 private:
  base::Task<> Run();
  // Returns how long the next may wait if nothing changes.
  base::Task<base::Duration> Pass();
  [[nodiscard]] std::string WhyStandBy() const;
  void Warn(const Refusal& refusal);

  registry::Registry& registry_;
  base::Scheduler& scheduler_;
  const sync::Controller& controller_;
  Zone zone_;
  base::Signal changed_;
  std::unique_ptr<Provider> provider_;
  Notes notes_;
  Survey survey_;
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
