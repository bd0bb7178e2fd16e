#include <thread>

#include "e2e/harness/replicas.h"
#include "federation/client/curl_transport.h"
#include "federation/store/etcd/election.h"
#include "federation/store/etcd/etcd_maintenance.h"
#include "federation/store/etcd/etcd_store.h"
#include "federation/store/store_fixture.h"

namespace kubefed::store {
namespace {

using namespace std::chrono_literals;
using e2e::SharedEtcd;

// What happens on the way to etcd.
struct Wire {
  enum class Next { kArrives, kLosesReply, kIsDelayed };
  Next transaction = Next::kArrives;
  std::optional<client::Request> delayed;
  bool cut = false;
};

class FaultyTransport final : public client::Transport {
 public:
  FaultyTransport(std::unique_ptr<client::Transport> inner, base::Clock& clock, Wire& wire)
      : inner_(std::move(inner)), clock_(clock), wire_(wire) {}

  base::Task<client::Response> Send(client::Request request) override {
    Wire::Next fate = Wire::Next::kArrives;
    if (request.target.ends_with("txn")) std::swap(fate, wire_.transaction);
    if (fate == Wire::Next::kIsDelayed) wire_.delayed = {request.method, request.target, request.body};
    client::Response response;
    if (wire_.cut || fate == Wire::Next::kIsDelayed) {
      co_await clock_.Sleep(1ms);
    } else {
      response = co_await inner_->Send(std::move(request));
    }
    if (fate == Wire::Next::kLosesReply) response.code = 0;
    co_return response;
  }

 private:
  std::unique_ptr<client::Transport> inner_;
  base::Clock& clock_;
  Wire& wire_;
};

// A new federation's place in the shared etcd.
struct Site {
  explicit Site(base::EventLoop& event_loop) : loop(event_loop) { loop.Run(CreateEtcdStore(place)); }

  base::EventLoop& loop;
  Wire wire;
  client::Etcd etcd{loop,
                    [this](const client::Endpoint& node) {
                      return std::make_unique<FaultyTransport>(client::CurlConnector(loop)(node), loop, wire);
                    },
                    SharedEtcd().Access()};
  EtcdPlace place{etcd, EtcdKeys("/" + e2e::UniqueName("store") + "/"), "uid"};
};

Opener OpenerOf(const std::shared_ptr<Site>& site) {
  return [site] { return std::make_unique<EtcdStore>(site->etcd, site->loop, site->place.keys, "uid"); };
}
Opener NewEtcdStore(base::EventLoop& loop) { return OpenerOf(std::make_shared<Site>(loop)); }

INSTANTIATE_TEST_SUITE_P(Etcd, StoreContract,
                         testing::Values(Backend{false, false, NewEtcdStore},
                                         Backend{false, true, NewEtcdStore}),
                         [](const auto& info) { return info.param.encrypted ? "Encrypted" : "Plain"; });

auto FailsWithCode(int code) {
  return testing::Throws<api::StatusError>(
      testing::Field(&api::StatusError::status, testing::Field(&api::Status::code, code)));
}

class OnEtcd : public StoreFixture {
 protected:
  OnEtcd() {
    backend = {.sqlite = false, .encrypted = false, .elsewhere = [this](base::EventLoop&) {
                 return OpenerOf(site);
               }};
    Open();
  }

  EtcdStore& Ours() { return dynamic_cast<EtcdStore&>(*store); }
  // As another replica.
  Revision PutElsewhere(const std::string& key, const std::string& value) {
    client::Etcd etcd(loop, client::CurlConnector(loop), SharedEtcd().Access());
    EtcdStore other(etcd, loop, site->place.keys, "uid");
    loop.Run(other.Open([](const Entry&) {}, [](Revision, const std::vector<Entry>&) {}));
    return loop.Run(other.Commit({.writes = {{key, value}}})).value();
  }
  void Cut() {
    site->wire.cut = true;
    EXPECT_THAT([&] { loop.Run(site->etcd.Range({.key = "/"})); }, FailsWithCode(503));
    loop.Run(loop.Sleep(10ms));
  }

  std::shared_ptr<Site> site = std::make_shared<Site>(loop);
};

TEST_F(OnEtcd, AWriteWhoseReplyIsLostIsReportedAsDoneAndHappensOnce) {
  site->wire.transaction = Wire::Next::kLosesReply;
  const auto revision = Commit({.expect = {{"a", 0}}, .writes = {{"a", "1"}}});
  ASSERT_TRUE(revision);
  EXPECT_THAT(watched, testing::ElementsAre(*revision));
}

TEST_F(OnEtcd, ARequestThatArrivesAfterItWasGivenUpChangesNothing) {
  site->wire.transaction = Wire::Next::kIsDelayed;
  EXPECT_TRUE(Commit({.expect = {{"a", 0}}, .writes = {{"a", "1"}}}));
  Commit({.writes = {{"a", std::nullopt}}});

  const client::EtcdAccess& access = SharedEtcd().Access();
  e2e::ApiClient late({.server = access.servers[0],
                       .authority = access.authority,
                       .certificate = access.certificate,
                       .key = access.key});
  EXPECT_TRUE(late.Send(site->wire.delayed.value()).Ok());
  Open();
  EXPECT_THAT(contents, testing::IsEmpty());
}

TEST_F(OnEtcd, OnlyTheElectedReplicaMakesTheLeadersWrites) {
  const auto write = [&] { return Commit({.writes = {{"a", "1"}}, .leader_only = true}); };
  EXPECT_THAT(write, FailsWithCode(503));
  base::Signal elected(loop);
  Election election(site->etcd, loop, site->place.keys, "here", [&](int64_t term) {
    // The store is not told of the end, as in a leader that was frozen.
    if (term != 0) Ours().SetTerm(term);
    elected.Notify();
  });
  loop.Run(elected.WaitFor(10s));
  EXPECT_TRUE(write());
  loop.Run(election.Resign());
  EXPECT_THAT(write, FailsWithCode(503));
  EXPECT_EQ(watched.size(), 1);
}

TEST_F(OnEtcd, ALeaderThatStalledPastItsLeaseKnowsItAndAsksForALongerOne) {
  std::vector<int64_t> terms;
  base::Signal changed(loop);
  Election election(site->etcd, loop, site->place.keys, "here", [&](int64_t term) {
    terms.push_back(term);
    if (term != 0) changed.Notify();
  });
  loop.Run(changed.WaitFor(10s));
  election.NoteTakeover(10s);
  e2e::Eventually("the lease runs out", [&] { return SharedEtcd().Dump(site->place.keys.leader).empty(); });
  EXPECT_FALSE(election.HoldsLease());
  loop.Run(changed.WaitFor(10s));
  EXPECT_THAT(terms, testing::ElementsAre(testing::Gt(0), 0, testing::Gt(terms.at(0))));
  std::this_thread::sleep_for(3s);
  EXPECT_TRUE(election.HoldsLease());
}

TEST_F(OnEtcd, CatchesUpAfterACutAndIgnoresWhatOthersCompacted) {
  Cut();
  SharedEtcd().CompactAll();
  SharedEtcd().CompactAll();
  site->wire.cut = false;
  loop.Run(loop.Sleep(500ms));
  Cut();
  const Revision revision = PutElsewhere("a", "1");
  EXPECT_THAT(contents, testing::IsEmpty());
  site->wire.cut = false;
  loop.Run(Ours().CatchUp());
  EXPECT_EQ(contents, (Contents{{"a", {"1", revision}}}));
}

TEST_F(OnEtcd, SaysSoIfChangesThatItMissedWereCompacted) {
  Cut();
  PutElsewhere("a", "1");
  SharedEtcd().CompactAll();
  site->wire.cut = false;
  EXPECT_THAT(loop.Run(Ours().Lost()), testing::HasSubstr("compacted"));
  EXPECT_THAT([&] { Put("b", "2"); }, FailsWithCode(503));
}

TEST_F(OnEtcd, CompactsHistoryThatIsOldOrLarge) {
  for (const EtcdHistory& kept : {EtcdHistory{.age = 1ms}, EtcdHistory{.bytes = 1000}}) {
    const client::EtcdRange old = {.key = "/", .revision = loop.Run(site->etcd.Range({.key = "/"})).revision};
    Put("a", "1");
    EtcdStore other(site->etcd, loop, site->place.keys, "uid", kept);
    loop.Run(other.Open([](const Entry&) {}, [](Revision, const std::vector<Entry>&) {}));
    const auto write = [&] {
      for (int i = 0; i < 100; ++i) {
        Put("a", std::string(100, 'x'));
        loop.Run(loop.Sleep(100ms));
        loop.Run(site->etcd.Range(old));
      }
    };
    EXPECT_THAT(write, FailsWithCode(410));
  }
}

TEST_F(OnEtcd, EntriesKeepTheirRevisionsThroughSqliteAndBack) {
  for (int i = 0; i < 300; ++i) Put("key" + std::to_string(i), "1");
  const Revision last = Commit({.writes = {{"key0", std::nullopt}}}).value();
  const Contents before = contents;
  const std::filesystem::path copy = folder.Path() / "copy";
  EXPECT_EQ(loop.Run(ExportEtcdStore(site->place, copy)), last);
  Put("lost", "1");
  loop.Run(ImportEtcdStore(site->place, copy));
  EXPECT_FALSE(loop.Run(Ours().Lost()).empty());
  EXPECT_TRUE(contents.contains("key1")) << "a running replica does not take the restore for deletes";

  EXPECT_EQ(Open(), last);
  EXPECT_EQ(contents, before);
  const Revision kept = before.at("key1").second;
  for (const Revision wrong : {Revision{0}, kept + 1, kept * 10, last + 1})
    EXPECT_FALSE(Commit({.expect = {{"key1", wrong}}, .writes = {{"key1", "2"}}})) << wrong;
  EXPECT_GT(Commit({.expect = {{"key1", kept}}, .writes = {{"key1", "2"}}}), last);
  EXPECT_FALSE(Commit({.expect = {{"key1", kept}}, .writes = {{"key1", "3"}}}));
}

TEST_F(OnEtcd, LeavesAnotherFederationsPrefixAlone) {
  const EtcdPlace other = {site->etcd, site->place.keys, "other"};
  EXPECT_THAT([&] { loop.Run(CreateEtcdStore(other)); }, FailsWith("another federation"));
  EXPECT_THAT([&] { loop.Run(ImportEtcdStore(other, file)); }, FailsWith("another federation"));
  EXPECT_THAT([&] { loop.Run(RemoveEtcdStore(other)); }, FailsWith("another federation"));
  EXPECT_EQ(Open(), 1);
}

}  // namespace
}  // namespace kubefed::store
