#include "federation/client/config/kubeconfig.h"

#include <boost/algorithm/string/replace.hpp>
#include <gmock/gmock.h>

#include "federation/api/json/yaml.h"
#include "federation/base/files.h"
#include "federation/base/temp_directory.h"

namespace kubefed::client {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kWork = R"(# Mine.
apiVersion: v1
kind: Config
current-context: work
clusters:
  # The office.
  - name: work
    cluster: {server: "https://work.example", unknown: yes}

users:
- name: work
  user:
    token: "0123"  # Until May.
contexts:
- name: work
  context: {cluster: work, user: work}
)";

class KubeconfigTest : public testing::Test {
 protected:
  fs::path Write(const std::string& name, std::string_view text) {
    base::WritePrivateFile(folder.Path() / name, text);
    return folder.Path() / name;
  }

  const base::TempDirectory folder;
  const ContextEntry fleet{
      .name = "fleet",
      .endpoint = {.server = "https://127.0.0.1:1", .authority = "roots", .certificate = "c", .key = "k"},
      .ns = "true",
      .federation = {.uid = "1e3", .data_dir = "/a b/#c: d"}};
};

TEST_F(KubeconfigTest, AddingAndRemovingAContextGivesBackTheSameValues) {
  const std::string windows = "\xEF\xBB\xBF" + boost::replace_all_copy(std::string(kWork), "\n", "\r\n");
  for (const std::string& text : {std::string(kWork), windows, "---\n" + std::string(kWork)}) {
    const fs::path file = Write("config", text);
    Kubeconfig({file}).Put(fleet);
    Kubeconfig config({file});
    EXPECT_EQ(config.Resolve("fleet"), fleet.endpoint);
    EXPECT_EQ(config.NamespaceOf("fleet"), fleet.ns);
    EXPECT_EQ(api::ToJson(config.FederationOf("fleet")), api::ToJson(fleet.federation));
    EXPECT_EQ(config.CurrentContext(), "work");
    config.Remove("fleet");
    EXPECT_EQ(api::ParseYaml(base::ReadFile(file)), api::ParseYaml(text));
  }
}

TEST_F(KubeconfigTest, EditingOtherLayoutsKeepsEveryValue) {
  const api::Json content = api::ParseYaml(kWork);
  std::string utf16 = "\xFF\xFE";
  for (const char letter : kWork) utf16.append({letter, '\0'});
  const std::string flow = "# Flow style.\n" + api::Serialize(content);
  for (const std::string& text :
       {api::SerializeIndented(content), utf16, flow, std::string(kWork) + "...\n"}) {
    const fs::path file = Write("config", text);
    Kubeconfig({file}).Put(fleet);
    EXPECT_EQ(Kubeconfig({file}).Resolve("fleet"), fleet.endpoint);
    Kubeconfig({file}).Remove("fleet");
    EXPECT_EQ(api::ParseYaml(base::ReadFile(file)), content);
  }
}

TEST_F(KubeconfigTest, TheFirstFileToDefineANameWinsAndTheFirstThatExistsIsEdited) {
  const fs::path first = Write("first", "users: [{name: work, user: {token: first}}]\nclusters: null");
  const fs::path second = Write("second", kWork);
  Kubeconfig config({folder.Path() / "absent", first, second});
  EXPECT_EQ(config.Resolve("work").token, "first");
  config.Put(fleet);
  EXPECT_THAT(Kubeconfig({first}).Contexts(), ElementsAre("fleet"));
  EXPECT_EQ(base::ReadFile(second), kWork);
}

TEST_F(KubeconfigTest, EditsThroughALinkAndKeepsWhatChangedSinceItWasRead) {
  const fs::path link = folder.Path() / "link";
  fs::create_symlink(Write("config", ""), link);
  Kubeconfig config({link});
  Write("config", kWork);
  config.Put(fleet);
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_THAT(Kubeconfig({link}).Contexts(), ElementsAre("fleet", "work"));
}

TEST_F(KubeconfigTest, ANewCertificateChangesNothingElseOfTheUser) {
  const fs::path file =
      Write("config", std::string(kWork) + "- {name: renamed, context: {cluster: work, user: work}}\n");
  Kubeconfig({file}).SetCertificate("renamed", "c", "k");
  EXPECT_EQ(Kubeconfig({file}).Resolve("work"),
            (Endpoint{.server = "https://work.example", .token = "0123", .certificate = "c", .key = "k"}));
  EXPECT_THAT(base::ReadFile(file), HasSubstr("unknown: true"));
}

TEST_F(KubeconfigTest, KeepsAClusterThatAnotherContextUses) {
  const fs::path file = Write("config", std::string(kWork) + "- {name: shop, context: {cluster: work}}\n");
  Kubeconfig({file}).Remove("work");
  EXPECT_EQ(Kubeconfig({file}).Resolve("shop").server, "https://work.example");
  EXPECT_THAT(base::ReadFile(file), testing::Not(HasSubstr("0123")));
}

TEST_F(KubeconfigTest, RespectsKubectlsLockButNotOneThatAKilledKubefedLeft) {
  const fs::path file = Write("config", kWork);
  const fs::path lock = Write("config.lock", "");
  EXPECT_THAT([&] { Kubeconfig({file}).Put(fleet); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("another program")));
  EXPECT_TRUE(fs::remove(lock));
  fs::create_symlink("locked by kubefed", lock);
  Kubeconfig({file}).Put(fleet);
  EXPECT_FALSE(fs::is_symlink(lock));
}

TEST_F(KubeconfigTest, NamesWhatIsWrongAndQuotesNoCredential) {
  struct Case {
    const char* from;
    const char* to;
    const char* message;
  };
  const std::vector<Case> cases{
      {"\"0123\"", "0123", "token of user \"work\""},
      {"token: \"0123\"", "tokenFile: absent", "absent: No such file"},
      {"token: \"0123\"", "client-key-data: '0123!'", "is not base64"},
      {"token: \"0123\"", "auth-provider: {name: gcp}", "use an exec plugin"},
      {"token: \"0123\"",
       "exec: {apiVersion: client.authentication.k8s.io/v1, command: ./absent, installHint: Get it.}",
       "Get it."},
      {"token: \"0123\"", "exec: {apiVersion: client.authentication.k8s.io/v1, command: 'false'}",
       "exited with status 1"},
      {"token: \"0123\"", "token: \"0123", "line"},
      {"server:", "host:", "server of cluster \"work\""},
      {"user: work}", "user: other}", "there is no user \"other\""},
      {"contexts:\n", "contexts:\n- name: work\n", "is used twice"},
      {"kind: Config", "kind: Pod", "not a kubeconfig"},
      {"users:", "---\nusers:", "several documents"},
  };
  for (const Case& each : cases) {
    const fs::path file = Write("config", boost::replace_first_copy(std::string(kWork), each.from, each.to));
    EXPECT_THAT([&] { return Kubeconfig({file}).Resolve("work"); },
                testing::ThrowsMessage<std::runtime_error>(
                    testing::AllOf(HasSubstr(each.message), testing::Not(HasSubstr("0123")))))
        << each.to;
  }
}

}  // namespace
}  // namespace kubefed::client
