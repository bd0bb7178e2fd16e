#include <csignal>

#include "e2e/etcd/traffic.h"
#include "e2e/harness/replicas.h"
#include "federation/base/files.h"
#include "federation/client/curl_transport.h"
#include "federation/store/etcd/etcd_layout.h"
#include "federation/store/keyring.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;

// Replays etcd's own history of the ConfigMaps, past the hubs, up to the one named "end".
std::vector<Change> ReadLog(EtcdCluster& cluster, const Replicas& replicas) {
  base::EventLoop loop;
  client::Etcd etcd(loop, client::CurlConnector(loop), cluster.Access());
  const store::EtcdKeys keys(replicas.Prefix());
  const auto manifest =
      store::EtcdManifest::Parse(loop.Run(etcd.Range({.key = keys.manifest})).entries.at(0));
  const auto keyring = store::Keyring::Parse(base::ReadFile(replicas.fed.DataDir() / "encryption.keys"));
  const std::string folder = "objects/configmaps/default/";
  std::vector<Change> log;
  base::Signal ended(loop);
  const base::Task<> watch = etcd.Watch(keys.data + folder, manifest.written_at, [&](const auto& events) {
    for (const client::EtcdEntry& event : events) {
      const store::Entry entry = manifest.Decode(keys, event);
      Change change = {entry.revision, entry.key.substr(folder.size())};
      if (change.name == "end") return ended.Notify();
      if (entry.value)
        change.value =
            api::StringAt(api::ParseJson(keyring.Decrypt(entry.key, *entry.value)), {"data", "value"});
      log.push_back(std::move(change));
    }
  });
  loop.Run(ended.WaitFor(30s));
  return log;
}

class EtcdFaults : public testing::Test {
 protected:
  static void SetUpTestSuite() { etcd.emplace(3); }
  static void TearDownTestSuite() { etcd.reset(); }

  static inline std::optional<EtcdCluster> etcd;
};

TEST_F(EtcdFaults, TheHistoryFitsTheModelWhileHubsAndNodesAreKilledAndFrozen) {
  const std::vector<Member*> members = SharedMembers(2);
  Replicas replicas(*etcd, 3);
  for (Member* member : members) replicas.fed.Join(*member);
  Traffic traffic({replicas.Api(0).Target(), replicas.Api(1).Target(), replicas.Api(2).Target()},
                  RevisionOf(replicas.Api(0).Get(kMaps)));
  constexpr size_t kWrites = 15;
  traffic.AwaitWrites(kWrites);

  // A hub fails beside each node, and etcd's own leader is among those that are hit.
  for (size_t node = 0; node < 3; ++node) {
    const size_t leader = replicas.AwaitLeader();
    etcd->Kill(node);
    replicas.Kill((leader + node) % 3);
    traffic.AwaitWrites(kWrites);
    if (node == 0) replicas.AwaitLeader(leader);
    etcd->Start(node);
    replicas.Start((leader + node) % 3);
    etcd->AwaitReady();

    etcd->Freeze(node);
    std::this_thread::sleep_for(1500ms);
    traffic.AwaitWrites(kWrites);
    etcd->Thaw(node);
  }
  const size_t frozen = replicas.AwaitLeader();
  replicas.Signal(frozen, SIGSTOP);
  replicas.AwaitLeader(frozen);
  traffic.AwaitWrites(kWrites);
  replicas.Signal(frozen, SIGCONT);
  traffic.AwaitWrites(kWrites);

  History history = traffic.Finish();
  replicas.Api(0).Create(kMaps, MapWith("end", "end"));
  history.log = ReadLog(*etcd, replicas);
  std::map<int, size_t> codes;
  for (const Operation& operation : history.operations) ++codes[operation.code];
  std::cout << history.log.size() << " changes; replies by code: " << testing::PrintToString(codes) << '\n';
  EXPECT_THAT(FindViolations(history), testing::IsEmpty());

  api::StringMap model = {{"end", "end"}};
  for (const Change& change : history.log) {
    model.erase(change.name);
    if (change.value) model[change.name] = *change.value;
  }
  for (size_t replica = 0; replica < 3; ++replica) EXPECT_EQ(MapsIn(replicas.Api(replica)), model);
  for (Member* member : members)
    Eventually("the member converges", [&] { return MapsIn(member->Api()) == model; }, 1min);
  for (size_t replica = 0; replica < 3; ++replica) replicas.Stop(replica);
}

TEST_F(EtcdFaults, WithoutAQuorumNothingIsWrittenAnywhere) {
  Member& member = *SharedMembers(1).front();
  Replicas replicas(*etcd, 1);
  ApiClient& hub = replicas.Api(0);
  replicas.fed.Join(member);
  hub.Create(kMaps, MapWith("kept", "1"));
  replicas.AwaitDelivery(0);

  etcd->Freeze(1);
  etcd->Freeze(2);
  Eventually("the hub is not ready", [&] { return hub.Send({.target = "/readyz"}).code == 503; });
  EXPECT_EQ(hub.Send({.target = "/livez"}).code, 200);
  EXPECT_EQ(hub.Send({"DELETE", MapPath("kept")}).code, 503);
  EXPECT_EQ(hub.Send({"POST", kMaps, api::Serialize(MapWith("refused", "1"))}).code, 503);
  // A leader that is cut off does not even repair.
  member.Api().MergePatch(MapPath("kept"), MapWith("kept", "drifted"));
  Consistently("the member is left alone", [&] { return MapsIn(member.Api()).at("kept") == "drifted"; });

  etcd->Thaw(1);
  etcd->Thaw(2);
  const api::StringMap wanted = {{"kept", "1"}};
  Eventually("all is well again", [&] { return MapsIn(hub) == wanted && MapsIn(member.Api()) == wanted; });
}

}  // namespace
}  // namespace kubefed::e2e
