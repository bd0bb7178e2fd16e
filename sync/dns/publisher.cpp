#include "sync/dns/publisher.h"

#include "federation/api/schema/names.h"
#include "federation/base/log.h"

namespace kubefed::dns {
namespace {

using namespace std::chrono_literals;

// How long a record that someone else has changed may stay so.
constexpr base::Duration kRecheck = 30s;
constexpr base::Duration kShortestRest = 100ms;

std::unique_ptr<Provider> OpenProvider(registry::Registry& registry, base::Clock& clock,
                                       const client::Connector& connect, const Settings& settings,
                                       const std::string& federation_uid) {
  if (settings.provider == kCoreDns) return CoreDnsProvider(clock, connect, settings, federation_uid);
  if (settings.provider == kExternalDns) return ExternalDnsProvider(registry);
  throw std::runtime_error(fmt::format(R"(there is no DNS provider "{}")", settings.provider));
}

// A note stays until its record is seen to be gone.
std::set<std::string> NamesToNote(const Published& published, const Plan& plan) {
  std::set<std::string> names;
  for (const Records* records : {&published.ours, &plan.records}) {
    for (const auto& [name, record] : *records) {
      if (!plan.strays.contains(name)) names.insert(name);
    }
  }
  return names;
}

}  // namespace

Publisher::Publisher(registry::Registry& registry, base::EventLoop& loop, const client::Connector& connect,
                     const sync::Manager& manager, const Federation& federation, const Settings& settings)
    : registry_(registry),
      clock_(loop),
      manager_(manager),
      zone_{.name = settings.zone, .federation = federation.name, .ttl_seconds = settings.ttl_seconds},
      changed_(loop),
      provider_(OpenProvider(registry, loop, connect, settings, federation.uid)),
      notes_(registry),
      inputs_(registry, loop, connect, manager, zone_, changed_),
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
      rest_ = clock_.Backoff(failures, 250ms, 5s);
    }
    co_await clock_.Sleep(rest_);
    co_await changed_.WaitFor(wait);
  }
}

base::Task<base::Duration> Publisher::Pass() {
  Published published = co_await provider_->Read();
  const base::Instant start = clock_.Now();
  for (const auto& [name, record] : published.ours) {
    if (!notes_.Has(name)) published.unknown.insert(name);
  }
  const InputCollector::Inputs inputs = inputs_.Take();
  const Plan before = std::exchange(plan_, ComputeRecords(zone_, inputs.sites, inputs.claims, published));
  Records changes = Changes(published.ours, plan_.records);
  std::set<std::string> answered_for = NamesToNote(published, plan_);
  // However large the fleet, DNS takes at most a tenth of the loop's time.
  rest_ = std::max(kShortestRest, 9 * std::chrono::ceil<base::Duration>(clock_.Now() - start));
  for (const Refusal& refusal : plan_.refusals) Warn(refusal);
  for (const std::string& name : plan_.strays) {
    if (!before.strays.contains(name))
      base::LogWarning("the DNS record {} is left alone: the hub has no note of what it is for", name);
  }

  withdrawn_.clear();
  published_epoch_ = published.epoch;
  if (std::string why = WhyStandBy(); !why.empty()) {
    if (std::exchange(pending_, why) != why) base::LogWarning("DNS is left as it is: {}", why);
    co_return kRecheck;
  }
  if (const int64_t epoch = manager_.GetEpoch().value; published.epoch.value_or(epoch) < epoch) {
    pending_ = "the hub is taking the records over";
    co_await provider_->TakeOver(epoch);
    co_return 0s;
  }
  if (!changes.empty()) pending_ = "records are being written";
  co_await notes_.Keep(std::move(answered_for));
  if (!changes.empty()) {
    co_await provider_->Write(std::move(changes));
    // Only what is read back counts as done.
    co_return 0s;
  }
  pending_ = inputs.unknown_member.empty() ? published.pending
                                           : "the hub has yet to hear from " + inputs.unknown_member;
  for (const auto& [cluster, site] : inputs.sites) {
    if (site.draining && pending_.empty()) withdrawn_.push_back(cluster);
  }
  if (!inputs.unknown_member.empty()) co_return 500ms;
  co_return kRecheck;
}

std::string Publisher::WhyStandBy() const {
  const sync::Epoch& epoch = manager_.GetEpoch();
  if (!epoch.resumed) return "this hub was restored from a backup, and no member has been resumed";
  for (const auto& [name, syncer] : manager_.GetSyncers()) {
    if (syncer.IsSuperseded()) return "another hub has taken over cluster " + name;
  }
  return published_epoch_ > epoch.value ? "another hub has taken over the records" : "";
}

void Publisher::Warn(const Refusal& refusal) {
  warnings_.Warn(registry_.Find(refusal.key), refusal.name, "DNSNameRefused",
                 fmt::format("{} is not published for it: {}", refusal.name, refusal.why));
}

base::Task<api::Json> Publisher::Answer(const registry::ComputedRequest& caller) const {
  Report report{.zone = zone_.name, .ttl_seconds = static_cast<int>(zone_.ttl_seconds)};
  for (const auto& [name, record] : plan_.records) {
    if (!caller.may_get({.resource = std::string(kIngresses), .ns = record.ns})) continue;
    report.records.emplace(name, record.Targets());
    if (plan_.strays.contains(name)) report.strays.push_back(name);
  }
  if (caller.may_get({.resource = std::string(api::kClusters)})) {
    report.pending = pending_;
    report.standing_by = WhyStandBy();
    report.withdrawn = withdrawn_;
    report.lingering = plan_.lingering;
  }
  co_return api::ToJson(report);
}

}  // namespace kubefed::dns
