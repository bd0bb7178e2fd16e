#include "federation/store/etcd/election.h"

#include "federation/base/log.h"

namespace kubefed::store {
namespace {

using namespace std::chrono_literals;

// etcd looks for expired leases twice a second, so a successor starts at most 3.5 s after a kill.
constexpr std::chrono::seconds kLease = 3s;
constexpr base::Duration kRenewalPeriod = 500ms;
// For clocks that run at different rates, and for a write on its way to a member.
constexpr base::Duration kMargin = 500ms;
constexpr base::Duration kNodeTimeout = 1s;
constexpr base::Duration kRetryDelay = 200ms;
// A follower looks again after this, in case its watch has died in silence.
constexpr base::Duration kLongestWatch = 10s;

base::Task<> NotifyAtEnd(base::Task<> watch, base::Clock& clock, base::Signal& signal) {
  try {
    co_await watch;
  } catch (const api::StatusError&) {
    base::Log(base::LogLevel::kDebug, "the watch of the leader ended");
  }
  co_await clock.Sleep(kRetryDelay);
  signal.Notify();
}

}  // namespace

Election::Election(client::Etcd& etcd, base::Clock& clock, const EtcdKeys& keys, std::string address,
                   std::function<void(int64_t)> on_term)
    : etcd_(etcd),
      clock_(clock),
      key_(keys.leader),
      address_(std::move(address)),
      on_term_(std::move(on_term)) {
  running_ = Run();
}

base::Task<> Election::Run() {
  for (std::string last_failure;;) {
    try {
      base::Task<> step = term_ == 0 ? Campaign() : Renew();
      co_await step;
      continue;
    } catch (const api::StatusError& error) {
      // The store reports outages.
      if (error.status.code != 503 && std::exchange(last_failure, error.what()) != error.what())
        base::LogError("cannot stand for leader: {}", error.what());
    }
    co_await clock_.Sleep(clock_.Jitter(kRetryDelay));
  }
}

base::Task<> Election::Campaign() {
  const client::EtcdRange range = {.key = key_};
  const client::EtcdPage page = co_await etcd_.Range(range, kNodeTimeout);
  leader_ = page.entries.empty() ? "" : *page.entries.front().value;
  if (!page.entries.empty()) co_return co_await AwaitChange(page.revision);

  // If the reply to this claim is lost, nobody renews the lease, and the key goes by itself.
  const base::Instant asked = clock_.Now();
  lease_ = co_await etcd_.GrantLease(kLease + std::chrono::floor<std::chrono::seconds>(2 * takeover_),
                                     kNodeTimeout);
  const client::EtcdTransaction claim = {.conditions = {{.key = key_}},
                                         .writes = {{.key = key_, .value = address_, .lease = lease_.id}}};
  const client::EtcdOutcome outcome = co_await etcd_.Commit(claim, kLease);
  if (!outcome.succeeded) co_return;
  sure_until_ = asked + lease_.lifetime - kMargin;
  SetTerm(outcome.revision);
}

base::Task<> Election::AwaitChange(int64_t revision) {
  base::Signal changed(clock_);
  const base::Task<> watching = NotifyAtEnd(
      etcd_.Watch(key_, revision + 1, [&changed](const auto&) { changed.Notify(); }), clock_, changed);
  co_await changed.WaitFor(kLongestWatch);
}

base::Task<> Election::Renew() {
  const base::Instant asked = clock_.Now();
  const bool renewed = co_await etcd_.RenewLease(lease_.id, kNodeTimeout);
  if (!renewed) co_return SetTerm(0);
  // A node renews leases without asking the others, even if they have left it behind. A read asks them.
  const client::EtcdRange range = {.key = key_};
  const client::EtcdPage page = co_await etcd_.Range(range, kNodeTimeout);
  if (page.entries.empty() || page.entries.front().revision != term_) co_return SetTerm(0);
  sure_until_ = asked + lease_.lifetime - kMargin;
  co_await clock_.Sleep(std::chrono::ceil<base::Duration>(asked + kRenewalPeriod - clock_.Now()));
}

void Election::SetTerm(int64_t term) {
  leader_ = term == 0 ? "" : address_;
  if (std::exchange(term_, term) != term) on_term_(term);
}

base::Task<> Election::Resign() {
  running_ = base::Task<>();
  if (term_ == 0) co_return;
  SetTerm(0);
  try {
    co_await etcd_.RevokeLease(lease_.id, kNodeTimeout);
  } catch (const api::StatusError& error) {
    base::LogWarning("the next leader must wait for this one's lease to end: {}", error.what());
  }
}

}  // namespace kubefed::store
