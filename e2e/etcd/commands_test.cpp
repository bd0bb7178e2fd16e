#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "e2e/etcd/traffic.h"
#include "e2e/harness/replicas.h"
#include "federation/api/json/reflect.h"
#include "federation/base/crypto.h"
#include "federation/base/files.h"
#include "federation/store/keyring.h"

namespace kubefed::e2e {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

Arguments OnEtcd(Arguments command) {
  std::ranges::move(SharedEtcd().Flags(), std::back_inserter(command));
  return command;
}

class EtcdCommands : public testing::Test {
 protected:
  std::string FailureOf(const Arguments& command) {
    const Output output = machine.Try(command);
    EXPECT_FALSE(output.Ok());
    return output.err;
  }

  Workstation machine;
  const std::string name = UniqueName("fed");
  const std::string prefix = "/kubefed/" + name + "/";
};

TEST_F(EtcdCommands, AFederationMovesToEtcdAndBackWhole) {
  Member& member = *SharedMembers(1).front();
  machine.AddContext("oslo", member.Endpoint());
  machine.Run({"kubefed", "init", name});
  machine.Run({"kubefed", "--context", name, "join", "oslo"});
  ApiClient hub(machine.EndpointOf(name));
  hub.Create(kMaps, MapWith("untouched", "1"));
  hub.Create(kMaps, MapWith("edited", "1"));
  EXPECT_THAT(FailureOf(OnEtcd({"kubefed", "init", name})), HasSubstr("kubefed restore"));

  for (const Arguments& destination : {SharedEtcd().Flags(), Arguments{"--sqlite"}}) {
    const std::string value = UniqueName("value");
    machine.Run({"kubefed", "status", "--wait"});
    const api::Json before = hub.Get(kMaps);
    const std::string backup = machine.Home() / value;
    machine.Run({"kubefed", "stop"});
    machine.Run({"kubefed", "backup", backup});
    member.ForgetRequests();
    Arguments restore = {"kubefed", "restore", backup, "--replace"};
    restore.insert(restore.end(), destination.begin(), destination.end());
    machine.Run(restore);
    EXPECT_EQ(hub.Get(kMaps).at("items"), before.at("items"));

    machine.Run({"kubefed", "resume", "oslo"});
    EXPECT_GT(RevisionOf(hub.MergePatch(MapPath("edited"), MapWith("edited", value))), RevisionOf(before));
    machine.Run({"kubefed", "status", "--wait"});
    EXPECT_EQ(MapsIn(member.Api()), MapsIn(hub));
    for (const AuditedRequest& write : member.HubWrites()) EXPECT_NE(write.name, "untouched");
    EXPECT_TRUE(SharedEtcd().Dump(prefix).contains(prefix + "leader") != (destination.size() == 1));
  }
}

TEST_F(EtcdCommands, RestoreDoesNotReplaceTheStoreUnaskedOrUnderARunningReplica) {
  Replicas replicas(SharedEtcd(), 1);
  const std::string backup = machine.Home() / "backup";
  replicas.fed.Kubefed({"backup", backup});
  replicas.Api(0).Create(kMaps, MapWith("later", "1"));
  Arguments restore = {"kubefed", "restore", backup, "--listen", "127.0.0.1:0", "--timeout", "1s"};
  EXPECT_THAT(FailureOf(restore), HasSubstr("--replace"));
  restore.emplace_back("--replace");
  EXPECT_THAT(FailureOf(restore), HasSubstr("stop every replica"));
  EXPECT_TRUE(replicas.Api(0).Has(MapPath("later")));
}

TEST_F(EtcdCommands, AMoveFromEtcdWaitsForItsReplicasButNotForALostEtcd) {
  EtcdCluster etcd(1);
  Replicas replicas(etcd, 1);
  const std::string backup = machine.Home() / "backup";
  replicas.fed.Kubefed({"backup", backup});
  const std::filesystem::path folder = machine.Home() / "copy";
  std::filesystem::copy(replicas.fed.DataDir(), folder);
  const Arguments restore = {
      "kubefed",    "restore",    backup, "--replace", "--sqlite",
      "--no-start", "--data-dir", folder, "--listen",  fmt::format("127.0.0.1:{}", FreePort()),
      "--timeout",  "1s"};
  EXPECT_THAT(FailureOf(restore), HasSubstr("stop every replica"));
  std::filesystem::remove(folder / "federation.json");
  EXPECT_THAT(FailureOf(restore), HasSubstr("stop every replica"));
  EXPECT_FALSE(std::filesystem::exists(folder / "store.db"));
  replicas.Kill(0);
  etcd.Kill(0);
  EXPECT_THAT(machine.Try(restore).err, HasSubstr("before it returns"));
  EXPECT_TRUE(std::filesystem::exists(folder / "store.db"));
}

TEST_F(EtcdCommands, RestoreAsksWhereTheStoreIsIfTheFolderHasMovedAndLostItsSettings) {
  const std::filesystem::path folder = machine.Home() / "data";
  const std::string backup = machine.Home() / "backup";
  machine.Run({"kubefed", "init", name, "--no-start", "--data-dir", folder});
  machine.Run({"kubefed", "backup", backup});
  const Arguments restore = {"kubefed", "restore", backup, "--replace", "--no-start"};
  machine.Run(OnEtcd(restore));
  base::WritePrivateFile(folder / "federation.json", "");
  EXPECT_THAT(FailureOf(restore), HasSubstr("give --sqlite or --etcd-servers"));
  machine.Run(OnEtcd(restore));
}

TEST_F(EtcdCommands, TheKeyIsRotatedWhileNoReplicaRuns) {
  Replicas replicas(SharedEtcd(), 1);
  const api::Json before = replicas.Api(0).Create(kMaps, MapWith("a", "1"));
  const std::filesystem::path keys = replicas.fed.DataDir() / "encryption.keys";
  const std::string old_key = base::ReadFile(keys);
  EXPECT_THAT(replicas.fed.Try({"kubefed", "rotate-key"}).err, HasSubstr("already running"));
  replicas.Stop(0);
  // As a run that was interrupted leaves it.
  base::WritePrivateFile(keys, store::Keyring::Parse(old_key).WithNewKey().Serialize());
  EXPECT_THAT(replicas.fed.Try({"kubefed", "serve"}).err, HasSubstr("has not finished"));
  replicas.fed.Kubefed({"rotate-key"});
  replicas.fed.Kubefed({"rotate-key"});
  const std::string new_key = base::ReadFile(keys);
  base::WritePrivateFile(keys, old_key);
  const Output with_old_key = replicas.fed.Try({"kubefed", "serve"});
  EXPECT_FALSE(with_old_key.Ok());
  EXPECT_THAT(with_old_key.err, HasSubstr("wrong encryption key"));

  base::WritePrivateFile(keys, new_key);
  replicas.Start(0);
  EXPECT_EQ(replicas.Api(0).Get(MapPath("a")), before);
  EXPECT_GT(RevisionOf(replicas.Api(0).MergePatch(MapPath("a"), MapWith("a", "2"))), RevisionOf(before));
}

TEST_F(EtcdCommands, StopEndsEveryReplicaOfTheFolderAndDestroyLeavesNothingInEtcd) {
  Replicas replicas(SharedEtcd(), 2);
  replicas.fed.Kubefed({"stop"});
  for (size_t replica = 0; replica < 2; ++replica)
    EXPECT_EQ(replicas.Api(replica).Send({.target = "/livez"}).code, 0);
  replicas.fed.Kubefed({"destroy", replicas.fed.Name()});
  EXPECT_THAT(SharedEtcd().Dump(replicas.Prefix()), IsEmpty());
  EXPECT_FALSE(std::filesystem::exists(replicas.fed.DataDir()));
}

TEST_F(EtcdCommands, InitRefusesBadSettingsBeforeItMakesAnything) {
  const Arguments flags = SharedEtcd().Flags();
  const auto init = [&](Arguments more) {
    more.insert(more.begin(), {"kubefed", "init", name});
    return FailureOf(more);
  };
  EXPECT_THAT(init({"--etcd-servers", "127.0.0.1"}), HasSubstr("not a URL"));
  EXPECT_THAT(init({"--etcd-prefix", "/a"}), HasSubstr("need --etcd-servers"));
  EXPECT_THAT(init({flags[0], flags[2]}), HasSubstr("go together"));
  EXPECT_THAT(init({flags[0], flags[1]}), HasSubstr("etcd is unavailable"));
  EXPECT_THAT(init({flags[0], "--etcd-prefix", "/"}), HasSubstr("--etcd-prefix must"));
  EXPECT_THAT(init({boost::replace_first_copy(flags[0], "https", "http"), flags[1]}),
              HasSubstr("write https://"));
  EXPECT_THAT(init(OnEtcd({"--replicas", "3"})), HasSubstr("--host-cluster-context"));
  machine.Run(OnEtcd({"kubefed", "init", "other", "--no-start", "--etcd-prefix", prefix}));
  EXPECT_THAT(init(flags), HasSubstr("another federation"));
  EXPECT_FALSE(std::filesystem::exists(machine.Home() / ".local/share/kubefed" / name));
}

// A real API server is the host. It has no kubelet, so the test runs each pod's command itself.
TEST_F(EtcdCommands, PodsInAHostClusterShareOneFederation) {
  Member& host = *SharedMembers(1).front();
  machine.AddContext("host", host.Endpoint());
  Arguments init = {"kubefed",
                    "init",
                    name,
                    "--host-cluster-context=host",
                    "--image=example.com/kubefed:v1",
                    "--no-start",
                    "--api-server-service-type=NodePort",
                    "--api-server-advertise-address=127.0.0.1",
                    "--replicas=2"};
  EXPECT_THAT(FailureOf(init), HasSubstr("needs --etcd-servers"));
  machine.Run(OnEtcd(init));
  init.pop_back();
  machine.Run(init);
  const std::string in_namespace = "/namespaces/federation-system/";
  const api::Json spec =
      host.Api().Get("/apis/apps/v1" + in_namespace + "deployments/kubefed-" + name).at("spec");
  EXPECT_EQ(spec.at("replicas"), 2);
  EXPECT_FALSE(host.Api().Has("/api/v1" + in_namespace + "persistentvolumeclaims/kubefed-" + name));
  for (const auto& [file, content] :
       api::StringMapAt(host.Api().Get("/api/v1" + in_namespace + "secrets/kubefed-" + name), {"data"}))
    machine.Write("seed/" + file, base::DecodeBase64(content).value());

  std::vector<Process> pods;
  std::deque<ApiClient> hubs;
  for (const char* pod : {"a", "b"}) {
    auto command =
        api::FromJson<Arguments>(spec.at("template").at("spec").at("containers").at(0).at("command"));
    for (std::string& word : command) {
      boost::replace_first(word, "/var/lib/kubefed", (machine.Home() / pod).string());
      boost::replace_first(word, "/etc/kubefed", (machine.Home() / "seed").string());
      boost::replace_first(word, "$(POD_IP)", "127.0.0.1");
    }
    const std::string address = fmt::format("127.0.0.1:{}", FreePort());
    command.push_back("--listen=" + address);
    pods.push_back(machine.Spawn(command));
    client::Endpoint endpoint = machine.EndpointOf(name);
    endpoint.server = "https://" + address;
    hubs.emplace_back(endpoint);
  }
  for (ApiClient& hub : hubs)
    Eventually("the pod is ready", [&] { return hub.Send({.target = "/readyz"}).Ok(); });
  const api::Json created = hubs[0].Create(kMaps, MapWith("a", "1"));
  EXPECT_EQ(hubs[1].Get(MapPath("a")), created);

  pods.clear();
  // Nothing stands behind the node port.
  machine.Run({"kubefed", "destroy", name, "--keep-members"});
  EXPECT_THAT(SharedEtcd().Dump(prefix), testing::Not(IsEmpty()));
}

}  // namespace
}  // namespace kubefed::e2e
