#include <csignal>

#include <fmt/core.h>

#include "e2e/dns/fixture.h"
#include "e2e/harness/replicas.h"
#include "federation/api/json/yaml.h"
#include "federation/api/schema/names.h"
#include "federation/base/crypto.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kShop = "shop.example.com";
const std::string kBoth = "192.0.2.1 192.0.2.2";

class CoreDns : public DnsTest {
 protected:
  // The first member is 192.0.2.1, and so on.
  static void Serve(const std::vector<Member*>& members, const std::string& path,
                    const std::string& ns = "default") {
    for (size_t i = 0; i < members.size(); ++i) {
      GiveAddresses(*members[i], path, fmt::format("{{ip: 192.0.2.{}}}", i + 1));
      SetEndpoint(*members[i], true, ns);
    }
  }

  void AwaitWarning(const std::string& ns, const std::string& words) {
    Eventually("a Warning says " + words, [&] {
      return fed
          .Kubectl({"get", "events", "-n", ns, "--field-selector", "type=Warning,reason=DNSNameRefused"})
          .contains(words);
    });
  }

  NameServer dns;
};

// The walk-through in docs/dns.md.
TEST_F(CoreDns, ASiteFollowsADeployAnOutageAReturnAndADelete) {
  TurnOnDns(dns);
  const auto members = JoinMembers({"region=eu", "region=asia"});
  Member& oslo = *members[0];
  Member& other = *members[1];
  const std::string site = SourcePath("docs/examples/dns/site.yaml");
  fed.Kubectl({"apply", "-f", site});
  Serve(members, IngressPath("web", "shop"), "shop");
  dns.Await(kShop, kBoth);
  EXPECT_THAT(dns.Ask(kShop).ttls, ElementsAre(30));

  const std::string secret = "/api/v1/namespaces/shop/secrets/shop-tls";
  for (const std::string certificate : {"issued", "renewed"}) {
    oslo.Api().Apply(
        secret,
        api::ParseYaml(fmt::format(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: shop-tls}}, type: kubernetes.io/tls, "
            "stringData: {{tls.crt: {}, tls.key: k}}}}",
            certificate)),
        "cert-manager");
    Eventually("the certificate is " + certificate, [&] {
      return api::StringAt(other.Api().Get(secret), {"data", "tls.crt"}) == base::EncodeBase64(certificate);
    });
  }

  SetEndpoint(other, false, "shop");
  dns.Await(kShop, "192.0.2.1");
  SetEndpoint(other, true, "shop");
  dns.Await(kShop, kBoth);

  oslo.Stop();
  dns.Await(kShop, "192.0.2.2");
  SetEndpoint(other, false, "shop");
  Consistently("the last record stays", [&] { return dns.Ask(kShop).targets == "192.0.2.2"; });
  SetEndpoint(other, true, "shop");
  oslo.Start();
  dns.Await(kShop, kBoth);

  fed.Kubectl({"delete", "namespace", "shop"});
  dns.Await(kShop, "");
  EXPECT_THAT(api::ArrayAt(dns.Call("range", "/skydns/", true), {"kvs"}).size(), 0);
  Consistently("the certificate stays in its source", [&] {
    return oslo.Api().Has(secret) &&
           !api::Find(oslo.Api().Get("/api/v1/namespaces/shop"), {"metadata", "deletionTimestamp"});
  });
}

TEST_F(CoreDns, AMemberThatFallsSilentIsWithdrawnWithinTwoProbes) {
  TurnOnDns(dns);
  const auto members = JoinMembers({"", ""});
  fed.Apply(Ingress("web", kShop));
  Serve(members, IngressPath("web"));
  dns.Await(kShop, kBoth);
  members[0]->Freeze();
  // Await gives up after 30 s, and two probes with their waits take up to 37.
  dns.Await(kShop, "192.0.2.2");
}

TEST_F(CoreDns, AServiceFallsBackFromZoneToRegionToGlobal) {
  TurnOnDns(dns);
  const auto members = SharedMembers(3);
  for (size_t i = 0; i < 2; ++i) {
    members[i]->Api().CreateAll(
        fmt::format("{{apiVersion: v1, kind: Node, metadata: {{name: n1, labels: "
                    "{{topology.kubernetes.io/region: eu, topology.kubernetes.io/zone: z{}}}}}}}",
                    i + 1));
  }
  for (Member* member : members) fed.Join(*member);
  fed.Apply(LoadBalancer("web"));
  Serve(members, ServicePath("web"));
  GiveAddresses(*members[2], ServicePath("web"), "{ip: '2001:db8::3'}");
  const auto name = [&](const std::string& place) {
    return "web.default." + fed.Name() + ".svc" + place + ".example.com";
  };
  dns.Await(name(""), kBoth + " 2001:db8::3");
  dns.Await(name(".eu"), kBoth);
  dns.Await(name(".z1.eu"), "192.0.2.1");

  SetEndpoint(*members[0], false);
  dns.Await(name(".z1.eu"), "192.0.2.2 " + name(".eu"));
  SetEndpoint(*members[1], false);
  dns.Await(name(".z1.eu"), "2001:db8::3 " + name(".eu") + " " + name(""));

  fed.Kubectl({"patch", "service", "web", "-p", R"({"spec": {"type": "ClusterIP"}})"});
  for (const char* place : {"", ".eu", ".z1.eu", ".z2.eu"}) dns.Await(name(place), "");
}

TEST_F(CoreDns, ServesTheZoneItselfWildcardsAndBalancersWithOnlyAName) {
  TurnOnDns(dns, "7s");
  Member& oslo = *JoinMembers({""})[0];
  dns.Call("put", "/skydns/com/example/dns/ns/one", false, R"({"host": "192.0.2.53"})");
  const api::StringMap balancers{{"example.com", "{ip: 192.0.2.1}"},
                                 {"*.shop.example.com", "{ip: 192.0.2.2}"},
                                 {"own.shop.example.com", "{ip: 192.0.2.3}"},
                                 {kShop, "{hostname: localhost}"}};
  for (const auto& [host, balancer] : balancers) {
    const std::string name = UniqueName("web");
    fed.Hub().CreateAll(Ingress(name, host));
    GiveAddresses(oslo, IngressPath(name), balancer);
  }
  SetEndpoint(oslo, true);
  dns.Await("example.com", "192.0.2.1");
  dns.Await("whatever.shop.example.com", "192.0.2.2");
  dns.Await("own.shop.example.com", "192.0.2.3");
  Eventually("localhost is resolved", [&] {
    return std::set<std::string>{"127.0.0.1", "127.0.0.1 ::1"}.contains(dns.Ask(kShop).targets);
  });
  EXPECT_THAT(dns.Ask("whatever.shop.example.com").ttls, ElementsAre(7));
}

TEST_F(CoreDns, LeavesNamesThatAreTaken) {
  TurnOnDns(dns);
  Member& oslo = *JoinMembers({""})[0];
  dns.Call("put", "/skydns/com/example/www/x1", false, R"({"host": "192.0.2.80"})");
  dns.Call("put", "/skydns/com/example/shop/note", false, R"({"text": "not ours"})");
  fed.Apply(Ingress("web", kShop) + Ingress("www", "www.example.com"));
  Serve({&oslo}, IngressPath("web"));
  Serve({&oslo}, IngressPath("www"));
  dns.Await(kShop, "192.0.2.1");
  AwaitWarning("default",
               "www.example.com is not published for it: it has records that are not this federation's");

  fed.Apply("apiVersion: v1\nkind: Namespace\nmetadata: {name: another}\n" +
            Ingress("web", kShop, "another"));
  GiveAddresses(oslo, IngressPath("web", "another"), "{ip: 192.0.2.9}");
  SetEndpoint(oslo, true, "another");
  AwaitWarning("another", "namespace default claimed it first");
  EXPECT_EQ(dns.Ask(kShop).targets, "192.0.2.1");
  fed.Kubectl({"delete", "ingress", "web", "www"});
  dns.Await(kShop, "192.0.2.9");
  EXPECT_EQ(dns.Ask("www.example.com").targets, "192.0.2.80");
  EXPECT_EQ(api::ArrayAt(dns.Call("range", "/skydns/com/example/shop/note"), {"kvs"}).size(), 1);
}

TEST_F(CoreDns, ChangesNoAnswerThatIsNotOursAndGivesNoneOfOthers) {
  TurnOnDns(dns);
  Member& oslo = *JoinMembers({""})[0];
  const api::StringMap theirs{{"www/x1", R"({"host": "192.0.2.80"})"},
                              {"ftp", R"({"host": "192.0.2.21"})"},
                              {"app/db/x1", R"({"host": "192.0.2.99"})"},
                              {"post/mx", R"({"host": "ftp.example.com", "mail": true})"},
                              {"shop/db/x1", R"({"host": "192.0.2.98", "group": "db"})"}};
  for (const auto& [key, value] : theirs) dns.Call("put", "/skydns/com/example/" + key, false, value);
  const auto claim = [&](const std::string& labels) {
    const std::string name = UniqueName("web");
    fed.Hub().CreateAll(Ingress(name, labels + ".example.com"));
    Serve({&oslo}, IngressPath(name));
  };
  for (const std::string labels : {"a.www", "*.ftp", "app", "post", "apex.dns", "a.ns.dns"}) {
    claim(labels);
    AwaitWarning("default", labels + ".example.com is not published");
  }
  fed.Hub().CreateAll(Ingress("apex", "example.com"));
  AwaitWarning("default", " example.com is not published");
  for (const std::string labels : {"a.db.shop", "shop"}) {
    claim(labels);
    dns.Await(labels + ".example.com", "192.0.2.1");
  }
  EXPECT_EQ(dns.Ask("www.example.com").targets, "192.0.2.80");
  EXPECT_EQ(dns.Ask("ftp.example.com").targets, "192.0.2.21");
  EXPECT_EQ(dns.Ask("db.shop.example.com").targets, "192.0.2.98");
}

TEST_F(CoreDns, ARestoreLeavesANameThatTheBackupLacks) {
  TurnOnDns(dns);
  const auto members = JoinMembers({""});
  const std::string backup = fed.Home() / "backup";
  fed.Kubefed({"backup", backup});
  fed.Apply(Ingress("web", kShop));
  Serve(members, IngressPath("web"));
  dns.Await(kShop, "192.0.2.1");

  fed.Kubefed({"restore", backup, "--replace", "--no-start"});
  fed.StartHub();
  fed.Kubefed({"resume", "--all"});
  const auto strays = [&] {
    return api::ArrayAt(fed.Hub().Get("/apis/federation/v1beta1/dns"), {"strays"}).size();
  };
  Eventually("it is reported", [&] { return strays() == 1; });
  Consistently("it stays", [&] { return dns.Ask(kShop).targets == "192.0.2.1"; });
  fed.Apply(Ingress("web", kShop));
  Eventually("it is known again", [&] { return strays() == 0; });
  fed.Kubectl({"delete", "ingress", "web"});
  dns.Await(kShop, "");
}

TEST_F(CoreDns, DestroyWaitsUntilTheRecordsAreGone) {
  FaultProxy proxy(dns.Store().Gateway());
  TurnOnDns({"--dns-provider", "coredns", "--dns-etcd-servers", proxy.Endpoint().server, "--dns-etcd-cafile",
             fed.Write("ca.crt", proxy.Endpoint().authority)});
  const auto members = JoinMembers({""});
  fed.Apply(Ingress("web", kShop));
  Serve(members, IngressPath("web"));
  dns.Await(kShop, "192.0.2.1");

  proxy.Refuse();
  EXPECT_THAT(fed.Try({"kubefed", "destroy", fed.Name(), "--timeout", "3s"}).err,
              HasSubstr("cannot remove the DNS records"));
  proxy.Heal();
  fed.Kubefed({"destroy", fed.Name()});
  EXPECT_EQ(dns.Ask(kShop).targets, "");
}

TEST_F(CoreDns, ASuccessorCarriesOnWhereAFrozenLeaderLeftOff) {
  Replicas replicas(SharedEtcd(), 2);
  for (size_t replica = 0; replica < 2; ++replica) replicas.Stop(replica);
  replicas.fed.Kubefed({"init", replicas.fed.Name(), "--no-start", "--dns-zone-name", "example.com",
                        "--dns-provider", "coredns", "--dns-etcd-servers", dns.Store().Url()});
  for (size_t replica = 0; replica < 2; ++replica) replicas.Start(replica);
  const auto members = SharedMembers(2);
  for (Member* member : members) replicas.fed.Join(*member);
  replicas.fed.Apply(Ingress("web", kShop));
  Serve(members, IngressPath("web"));
  dns.Await(kShop, kBoth);

  const api::Revision before = dns.Store().CurrentRevision();
  const size_t old = replicas.AwaitLeader();
  replicas.Signal(old, SIGSTOP);
  ApiClient& successor = replicas.Api(replicas.AwaitLeader(old));
  Eventually("both members are heard",
             [&] { return !api::Find(successor.Get("/apis/federation/v1beta1/dns"), {"pending"}); });
  EXPECT_EQ(dns.Store().CurrentRevision(), before);
  SetEndpoint(*members[0], false);
  dns.Await(kShop, "192.0.2.2");
  replicas.Signal(old, SIGCONT);
  Consistently("the old leader undoes nothing", [&] { return dns.Store().CurrentRevision() == before + 1; });
  replicas.Api(old).Delete(IngressPath("web"));
  dns.Await(kShop, "");
}

TEST_F(CoreDns, ARestartWritesNothingAndMendsWhatWasMissed) {
  TurnOnDns(dns);
  const auto members = JoinMembers({"", ""});
  fed.Apply(Ingress("web", kShop) + Ingress("old", "old.example.com"));
  Serve(members, IngressPath("web"));
  Serve(members, IngressPath("old"));
  dns.Await(kShop, kBoth);
  dns.Await("old.example.com", kBoth);
  const api::Revision before = dns.Store().CurrentRevision();
  fed.KillHub();
  // One member is heard well after the other.
  members[1]->Freeze();
  fed.StartHub();
  Consistently("no record changes", [&] { return dns.Store().CurrentRevision() == before; });
  members[1]->Thaw();
  Eventually("both are heard",
             [&] { return !api::Find(fed.Hub().Get("/apis/federation/v1beta1/dns"), {"pending"}); });
  EXPECT_EQ(dns.Store().CurrentRevision(), before);

  const api::Json keys = dns.Call("range", "/skydns/com/example/shop/", true);
  dns.Call("put", base::DecodeBase64(api::StringAt(api::ArrayAt(keys, {"kvs"}).at(0), {"key"})).value(),
           false, "spoilt");
  fed.Kubectl({"delete", "ingress", "old"});
  fed.KillHub();
  fed.StartHub();
  dns.Await("old.example.com", "");
  dns.Await(kShop, kBoth);
}

TEST_F(CoreDns, ADrainWithdrawsTheMemberATtlBeforeItsReplicasMove) {
  TurnOnDns(dns, "2s");
  const auto members = JoinMembers({"", ""});
  fed.Apply(Ingress("web", kShop));
  Serve(members, IngressPath("web"));
  dns.Await(kShop, kBoth);
  const auto draining = [&] {
    return std::string(api::StringAt(fed.Hub().Get("/apis/federation/v1beta1/clusters/oslo"),
                                     {"metadata", "annotations", api::kDraining}));
  };

  kill(dns.Store().Pid(), SIGSTOP);
  Process drain = fed.Spawn({"kubefed", "drain", "oslo"});
  Eventually("the drain starts", [&] { return draining() == "traffic"; });
  Consistently("it waits for the provider", [&] { return draining() == "traffic"; }, 2500ms);
  const auto thawed = std::chrono::steady_clock::now();
  kill(dns.Store().Pid(), SIGCONT);
  Eventually("the replicas may move", [&] { return draining() == "true"; });
  EXPECT_GE(std::chrono::steady_clock::now() - thawed, 2s);
  EXPECT_EQ(dns.Ask(kShop).targets, "192.0.2.2");
  drain.Succeed();

  EXPECT_THAT(fed.Try({"kubefed", "drain", "paris"}).err, HasSubstr("no other member serves: " + kShop));
  fed.Kubefed({"drain", "oslo", "--undo"});
  dns.Await(kShop, "192.0.2.1");
}

TEST_F(CoreDns, AFailingProviderDelaysNothingElse) {
  FaultProxy proxy(dns.Store().Gateway());
  proxy.Refuse();
  TurnOnDns({"--dns-provider", "coredns", "--dns-etcd-servers", proxy.Endpoint().server, "--dns-etcd-cafile",
             fed.Write("ca.crt", proxy.Endpoint().authority)});
  const auto members = JoinMembers({""});
  fed.Apply(Ingress("web", kShop));
  Serve(members, IngressPath("web"));
  fed.Kubefed({"status", "ingress/web", "--wait"});
  EXPECT_THAT(fed.Kubectl({"get", "--raw", "/apis/federation/v1beta1/dns"}),
              HasSubstr("the DNS provider fails"));
  proxy.Heal();
  dns.Await(kShop, "192.0.2.1");
}

TEST_F(CoreDns, OnlyTheHubThatWasResumedLastWritesRecords) {
  TurnOnDns(dns);
  const auto members = JoinMembers({"", ""});
  fed.Apply(Ingress("web", kShop));
  Serve(members, IngressPath("web"));
  dns.Await(kShop, kBoth);
  const std::string backup = fed.Home() / "backup";
  fed.Kubefed({"backup", backup});

  Workstation elsewhere;
  elsewhere.Run({"kubefed", "restore", backup, "--listen", fmt::format("127.0.0.1:{}", FreePort())});
  elsewhere.Run({"kubectl", "--context", fed.Name(), "annotate", "cluster", "paris",
                 "federation.kubernetes.io/draining=traffic"});
  Consistently("a drill changes nothing", [&] { return dns.Ask(kShop).targets == kBoth; });

  elsewhere.Run({"kubefed", "--context", fed.Name(), "resume", "--all"});
  dns.Await(kShop, "192.0.2.1");
  fed.Kubectl({"delete", "ingress", "web"});
  EXPECT_THAT(std::string(api::StringAt(fed.Hub().Get("/apis/federation/v1beta1/dns"), {"standingBy"})),
              HasSubstr("another hub"));
  fed.Kubefed({"destroy", fed.Name()});
  EXPECT_EQ(dns.Ask(kShop).targets, "192.0.2.1");
}

}  // namespace
}  // namespace kubefed::e2e
