#include <gmock/gmock.h>

#include "federation/base/manual_clock.h"
#include "federation/store/memory_store.h"
#include "sync/dns/provider.h"

namespace kubefed::dns {
namespace {

// Refuses what a shared store refuses of a leader that has been replaced.
struct FencingStore final : store::Store {
  explicit FencingStore(base::Clock& clock) : inner(clock) {}

  base::Task<store::Revision> Open(std::function<void(store::Entry)> load, store::Watcher watcher) override {
    return inner.Open(std::move(load), std::move(watcher));
  }
  base::Task<std::optional<store::Revision>> Commit(store::Transaction transaction) override {
    if (transaction.leader_only && !leads) throw api::Failure(503, "ServiceUnavailable", "not the leader");
    co_return co_await inner.Commit(std::move(transaction));
  }

  store::MemoryStore inner;
  bool leads = true;
};

TEST(ExternalDnsProvider, OnlyTheLeaderRemovesARecord) {
  base::ManualClock clock;
  FencingStore store(clock);
  registry::Registry registry(store, clock);
  clock.Run(registry.Open());
  const std::unique_ptr<Provider> provider = ExternalDnsProvider(registry);
  const Records one = {{"shop.example.com", {.ns = "shop", .ttl_seconds = 30, .addresses = {"192.0.2.1"}}}};
  clock.Run(provider->Read());
  clock.Run(provider->Write(one));
  ASSERT_EQ(clock.Run(provider->Read()).ours, one);

  store.leads = false;
  EXPECT_THROW(clock.Run(provider->Write(Changes(one, {}))), api::StatusError);
  EXPECT_EQ(clock.Run(provider->Read()).ours, one);
  store.leads = true;
  clock.Run(provider->Write(Changes(one, {})));
  EXPECT_THAT(clock.Run(provider->Read()).ours, testing::IsEmpty());
}

}  // namespace
}  // namespace kubefed::dns
