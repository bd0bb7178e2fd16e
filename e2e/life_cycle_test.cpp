#include <csignal>

#include <sys/socket.h>
#include <sys/un.h>

#include "e2e/harness/os/descriptor.h"
#include "e2e/membership.h"
#include "federation/api/json/yaml.h"
#include "federation/base/files.h"
#include "federation/client/config/kubeconfig.h"

namespace kubefed::e2e {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kOwnKubeconfig = R"(# Mine.
apiVersion: v1
kind: Config
current-context: work
clusters:
  - name: work  # The office.
    cluster: {server: "https://127.0.0.1:1"}
contexts:
  - {name: work, context: {cluster: work, user: work}}
users:
  - {name: work, user: {token: "0123"}}
)";

class LifeCycle : public testing::Test {
 protected:
  LifeCycle() { machine.Write(".kube/config", kOwnKubeconfig); }

  std::string Kubefed(Arguments arguments) { return machine.Run(WithProgram(std::move(arguments))); }
  std::string Refusal(Arguments arguments) { return FailureOf(machine, WithProgram(std::move(arguments))); }
  ApiClient Hub(const std::string& context = "fleet") { return ApiClient(machine.EndpointOf(context)); }
  bool Answers(const std::string& context = "fleet") { return Hub(context).Send({.target = "/api"}).Ok(); }
  [[nodiscard]] fs::path Folder() const { return machine.Home() / ".local/share/kubefed/fleet"; }

  void ExpectNothingLeft() {
    EXPECT_FALSE(fs::exists(Folder()));
    EXPECT_EQ(api::ParseYaml(base::ReadFile(machine.KubeconfigPath())), api::ParseYaml(kOwnKubeconfig));
  }

  Workstation machine;

 private:
  static Arguments WithProgram(Arguments arguments) {
    arguments.insert(arguments.begin(), "kubefed");
    return arguments;
  }
};

TEST_F(LifeCycle, InitStopInitAndDestroyKeepTheDataAndThenLeaveNothing) {
  Kubefed({"init", "fleet", "--dry-run"});
  ExpectNothingLeft();
  Kubefed({"init", "fleet"});
  machine.Run({"kubectl", "--context", "fleet", "create", "configmap", "kept"});
  EXPECT_EQ(machine.Run({"kubectl", "config", "current-context"}), "work\n");
  EXPECT_THAT(Kubefed({"version"}), HasSubstr("Server Version: v"));
  EXPECT_EQ(fs::status(Folder()).permissions(), fs::perms::owner_all);
  for (const auto& file : fs::directory_iterator(Folder()))
    EXPECT_EQ(file.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << file;
  EXPECT_THAT(Refusal({"serve"}), HasSubstr("already running"));

  Kubefed({"stop"});
  EXPECT_FALSE(Answers());
  Kubefed({"stop"});
  EXPECT_THAT(Refusal({"join", "work"}), HasSubstr("the hub does not answer"));
  Kubefed({"init", "fleet"});
  EXPECT_TRUE(Hub().Has(MapPath("kept")));

  Kubefed({"context", "eu", "--clusters", "region=eu"});
  EXPECT_THAT(Refusal({"destroy"}), HasSubstr("must be named"));
  EXPECT_THAT(Refusal({"destroy", "eu"}), HasSubstr("scoped context"));
  Kubefed({"destroy", "fleet", "--dry-run"});
  ApiClient hub = Hub();
  EXPECT_TRUE(hub.Has(MapPath("kept")));
  Kubefed({"destroy", "fleet"});
  EXPECT_EQ(hub.Send({.target = "/api"}).code, 0);
  ExpectNothingLeft();
}

TEST_F(LifeCycle, TwoFederationsShareAMachine) {
  Kubefed({"init", "fleet"});
  Kubefed({"init", "other"});
  machine.Run({"kubectl", "config", "delete-context", "other"});
  Kubefed({"init", "other"});
  EXPECT_TRUE(Answers("fleet") && Answers("other"));
  EXPECT_THAT(Refusal({"stop"}), HasSubstr("several federations"));
  Kubefed({"stop", "--context", "other"});
  EXPECT_TRUE(Answers("fleet"));
  EXPECT_FALSE(Answers("other"));
}

TEST_F(LifeCycle, TouchesNothingThatIsNotItsOwn) {
  const std::string notes = machine.Write("documents/notes.txt", "mine");
  EXPECT_THAT(Refusal({"init", "work"}), HasSubstr("already has a context"));
  EXPECT_THAT(Refusal({"init", "../fleet"}), HasSubstr("cannot be a federation's name"));
  EXPECT_THAT(Refusal({"init", "fleet", "--data-dir", machine.Home() / "documents"}),
              HasSubstr("holds notes.txt"));
  EXPECT_THAT(Refusal({"init", "fleet", "--listen", "127.0.0.1:70000"}), HasSubstr("HOST:PORT"));
  EXPECT_THAT(Refusal({"destroy", "work"}), HasSubstr("did not make context work"));
  Kubefed({"destroy", "--data-dir", machine.Home() / "documents"});
  EXPECT_TRUE(fs::exists(notes));
  ExpectNothingLeft();

  Kubefed({"init", "fleet"});
  const std::string taken = machine.EndpointOf("fleet").server.substr(std::string_view("https://").size());
  EXPECT_THAT(Refusal({"init", "other", "--listen", taken}), HasSubstr("already in use"));
  EXPECT_THAT(Refusal({"init", "other", "--data-dir", Folder()}), HasSubstr("holds federation fleet"));
  EXPECT_THAT(Refusal({"context", "work", "--clusters", "a=b"}), HasSubstr("already has a context"));
  EXPECT_THAT(Refusal({"context", "fleet", "--clusters", "a=b"}), HasSubstr("whole federation's context"));
  base::WritePrivateFile(Folder() / "notes.txt", "mine");
  Kubefed({"destroy", "fleet"});
  EXPECT_THAT(std::vector<fs::path>(fs::directory_iterator(Folder()), {}),
              ElementsAre(Folder() / "notes.txt"));
}

TEST_F(LifeCycle, AFullLogIsMovedAside) {
  Kubefed({"init", "fleet"});
  fs::resize_file(Folder() / "hub.log", size_t{16} << 20U);
  Eventually("there are two logs",
             [&] { return fs::exists(Folder() / "hub.1.log") && fs::exists(Folder() / "hub.log"); });
  // The hub says again that it is ready.
  Kubefed({"--context", "fleet", "rotate-key"});
  EXPECT_THAT(base::ReadFile(Folder() / "hub.log"), HasSubstr("is ready"));
  Kubefed({"destroy", "fleet"});
  ExpectNothingLeft();
}

TEST_F(LifeCycle, NeverReplacesLostKeysOrOpensALaterFormat) {
  Kubefed({"init", "fleet", "--no-start"});
  fs::rename(Folder(), machine.Home() / "away");
  EXPECT_THAT(Refusal({"init", "fleet"}), HasSubstr("data is not in"));
  fs::rename(machine.Home() / "away", Folder());
  fs::remove(Folder() / "encryption.keys");
  EXPECT_THAT(Refusal({"init", "fleet"}), HasSubstr("encryption.keys is missing"));
  EXPECT_FALSE(fs::exists(Folder() / "encryption.keys"));
  base::WritePrivateFile(Folder() / "federation.json", R"({"format": 2})");
  EXPECT_THAT(Refusal({"serve"}), HasSubstr("has format 2"));
  EXPECT_THAT(Refusal({"destroy", "fleet", "--force"}), HasSubstr("has format 2"));
}

// Their writes are to files, where no proxy can stand, so the kill comes a little later each time.
TEST_F(LifeCycle, InitAndDestroyKilledAtAnyMomentAreFinishedOrUndone) {
  for (const std::string killed : {"init", "destroy"}) {
    for (const std::string next : {"init", "destroy"}) {
      for (base::Duration delay = 4ms;; delay = delay * 4 / 3) {
        SCOPED_TRACE(fmt::format("{} after {} us, then {}", killed, delay.count(), next));
        if (killed == "destroy") Kubefed({"init", "fleet", "--no-start"});
        Process process = machine.Spawn({"kubefed", killed, "fleet"});
        const bool interrupted = KillAfter(delay, process);
        if (next == "init") {
          Kubefed({"init", "fleet"});
          ASSERT_TRUE(Answers());
        }
        Kubefed({"destroy", "fleet"});
        ExpectNothingLeft();
        if (!interrupted) break;
      }
    }
  }
}

TEST_F(LifeCycle, CertificatesRenewWhileTheHubServes) {
  Kubefed({"init", "fleet", "--certificate-lifetime", "3s"});
  machine.Run({"kubectl", "--context", "fleet", "create", "configmap", "kept"});
  const std::string first = machine.EndpointOf("fleet").certificate;
  const auto expired = auth::ValidityOf(first).not_after + 2s;
  Eventually("the first certificates expire", [&] { return std::chrono::system_clock::now() > expired; });
  EXPECT_FALSE(Answers());

  EXPECT_THAT(machine.Try({"kubefed", "version"}).err, HasSubstr("Renewed the certificate"));
  EXPECT_TRUE(Hub().Has(MapPath("kept")));
}

TEST_F(LifeCycle, ServeTellsSystemdWhenItIsReady) {
  Kubefed({"init", "fleet", "--no-start"});
  const Descriptor manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string& path = machine.environment["NOTIFY_SOCKET"] = machine.Home() / "notify";
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  ASSERT_EQ(bind(manager.Get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);

  Process hub = machine.Spawn({"kubefed", "serve"});
  std::string message(64, '\0');
  Eventually("a notification comes",
             [&] { return recv(manager.Get(), message.data(), message.size(), MSG_DONTWAIT) > 0; });
  EXPECT_STREQ(message.c_str(), "READY=1");
  EXPECT_TRUE(Answers());
  hub.Signal(SIGTERM);
  EXPECT_TRUE(hub.Wait().Ok());
}

TEST_F(LifeCycle, CredentialsGiveOnlyTheRoleAndNoWayToTheAuthority) {
  Kubefed({"init", "fleet"});
  EXPECT_THAT(Refusal({"credentials", "bot", "--role", "editor"}), HasSubstr("no ClusterRole editor"));
  const std::string printed =
      Kubefed({"credentials", "ci/bot", "--groups", "a,b", "--role", "edit", "-n", "default"});
  EXPECT_THAT(printed, Not(HasSubstr(Folder().string())));
  machine.environment["KUBECONFIG"] = machine.Write("bot", printed);

  EXPECT_THAT(machine.Run({"kubectl", "auth", "whoami"}), AllOf(HasSubstr("ci/bot"), HasSubstr("[a b ")));
  machine.Run({"kubectl", "create", "configmap", "allowed"});
  EXPECT_THAT(FailureOf(machine, {"kubectl", "get", "secrets", "-n", "kube-system"}), HasSubstr("Forbidden"));
  EXPECT_THAT(Refusal({"credentials", "root"}), HasSubstr("no access to the federation's authority"));
}

TEST_F(LifeCycle, BashCompletesCommandsFlagsAndChoices) {
  const auto complete = [&](const std::string& words) {
    return machine.Run(
        {"bash", "-c",
         "source <(kubefed completion bash); COMP_WORDS=(kubefed " + words +
             "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _kubefed_complete; echo ${COMPREPLY[*]}"});
  };
  EXPECT_THAT(complete("plan rel"), HasSubstr("relabel"));
  EXPECT_EQ(complete("unj"), "unjoin\n");
  EXPECT_EQ(complete("--context a unjoin oslo --del"), "--delete-copies\n");
  EXPECT_EQ(complete("join -o ''"), "json yaml\n");
}

class Destroy : public MembershipTest {};

TEST_F(Destroy, UnjoinsTheMembersEvenOfAStoppedHubAndLeavesTheirCopies) {
  const Snapshot before = TakeSnapshot(oslo.Endpoint());
  FaultProxy proxy(oslo.Endpoint());
  fed.Join("oslo", proxy.Endpoint());
  ExpectSyncing();
  fed.StopHub();
  proxy.Refuse();
  EXPECT_THAT(Refusal({"destroy", fed.Name()}), HasSubstr("--force"));
  EXPECT_TRUE(fs::exists(fed.DataDir() / "store.db"));

  proxy.Heal();
  // Each run gets one write further.
  int runs = 1;
  while (KillAfterWrite(1, fed, {"kubefed", "destroy", fed.Name()}, {&proxy})) ASSERT_LT(++runs, 10);
  EXPECT_EQ(runs, 6);
  EXPECT_THAT(ChangesSince(before, oslo.Endpoint()), ElementsAre(HasSubstr("+ " + MapPath("probe"))));
  EXPECT_FALSE(fs::exists(fed.DataDir()));
  EXPECT_THAT(client::Kubeconfig({fed.KubeconfigPath()}).Contexts(), ElementsAre("oslo"));
}

}  // namespace
}  // namespace kubefed::e2e
