#include "sync/dns/publisher.h"

#include "federation/api/names.h"
#include "federation/base/log.h"

namespace kubefed::dns {
namespace {

using namespace std::chrono_literals;

// How long a record that someone else has changed may stay so.
constexpr base::Duration kRecheck = 30s;
constexpr base::Duration kShortestRest = 100ms;

std::unique_ptr<Provider> OpenProvider(registry::Registry& registry, base::Scheduler& scheduler,
                                       const client::Connector& connect, const Settings& settings,
                                       const std::string& federation_uid) {
  if (settings.provider == kCoreDns) return CoreDnsProvider(scheduler, connect, settings, federation_uid);
  if (settings.provider == kExternalDns) return ExternalDnsProvider(registry);
  throw std::runtime_error(fmt::format(R"(there is no DNS provider "{}")", settings.provider));
}

}  // namespace

Publisher::Publisher(registry::Registry& registry, base::EventLoop& loop, const client::Connector& connect,
                     const sync::Controller& controller, const Federation& federation,
                     const Settings& settings)
    : registry_(registry),
      scheduler_(loop),
      zone_{.name = settings.zone, .federation = federation.name, .ttl_seconds = settings.ttl_seconds},
      changed_(loop),
      provider_(OpenProvider(registry, loop, connect, settings, federation.uid)),
      survey_(registry, loop, connect, controller, zone_, changed_),
      warnings_(registry, loop) {
  running_.Spawn(Run());
}

base::Task<> Publisher::Run() {
  for (int failures = 0;;) {
    base::Duration wait{};
    try {
      wait = co_await Pass();
      if (std::exchange(failures, 0) > 0) base::LogInfo("the DNS provider works again");
    } catch (const api::StatusError& error) {
      pending_ = fmt::format("the DNS provider fails: {}", error.what());
      if (++failures == 1) base::LogWarning("{}", pending_);
      rest_ = scheduler_.Backoff(failures, 250ms, 5s);
    }
    co_await scheduler_.Sleep(rest_);
    co_await changed_.WaitFor(wait);
  }
}

base::Task<base::Duration> Publisher::Pass() {
  const Published published = co_await provider_->Read();
  const base::Instant start = scheduler_.Now();
  const Survey::Findings findings = survey_.Take();
  plan_ = ComputeRecords(zone_, findings.sites, findings.claims, published);
  Records changes = Changes(published.ours, plan_.records);
  // However large the fleet, DNS takes at most a tenth of the loop's time.
  rest_ = std::max(kShortestRest, 9 * std::chrono::ceil<base::Duration>(scheduler_.Now() - start));
  for (const Refusal& refusal : plan_.refusals) Warn(refusal);

  withdrawn_.clear();
  if (!changes.empty()) {
    pending_ = "records are being written";
    co_await provider_->Write(std::move(changes));
    // Only what is read back counts as done.
    co_return 0s;
  }
  pending_ =
      findings.unheard.empty() ? published.pending : "the hub has yet to hear from " + findings.unheard;
  for (const auto& [cluster, site] : findings.sites) {
    if (site.draining && pending_.empty()) withdrawn_.push_back(cluster);
  }
  if (!findings.unheard.empty()) co_return 500ms;
  co_return kRecheck;
}

void Publisher::Warn(const Refusal& refusal) {
  warnings_.Warn(registry_.Find(refusal.key), refusal.name, "DNSNameRefused",
                 fmt::format("{} is not published for it: {}", refusal.name, refusal.why));
}

base::Task<api::Json> Publisher::Answer(const registry::Inquiry& inquiry) const {
  Report report{.zone = zone_.name, .ttl_seconds = static_cast<int>(zone_.ttl_seconds)};
  for (const auto& [name, record] : plan_.records) {
    if (inquiry.may_get({.resource = std::string(kIngresses), .ns = record.ns}))
      report.records.emplace(name, record.Targets());
  }
  if (inquiry.may_get({.resource = std::string(api::kClusters)})) {
    report.pending = pending_;
    report.withdrawn = withdrawn_;
    report.lingering = plan_.lingering;
  }
  co_return api::ToJson(report);
}

}  // namespace kubefed::dns
