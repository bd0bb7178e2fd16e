#include <csignal>

#include <sys/resource.h>

#include "e2e/harness/fixture.h"
#include "federation/base/crypto.h"
#include "federation/base/files.h"

namespace kubefed::e2e {
namespace {

using testing::HasSubstr;

const std::string kMaps = "/api/v1/namespaces/default/configmaps";

class StoreFaults : public FederationTest {
 protected:
  client::Response Create(const std::string& name, size_t bytes) {
    const api::Json map = api::JsonObject{{"apiVersion", "v1"},
                                          {"kind", "ConfigMap"},
                                          {"metadata", api::JsonObject{{"name", name}}},
                                          {"data", api::JsonObject{{"text", std::string(bytes, 'x')}}}};
    return fed.Hub().Send({"POST", kMaps, api::Serialize(map)});
  }

  void LimitHubFiles(rlim_t bytes) {
    const rlimit limit{bytes, RLIM_INFINITY};
    ASSERT_EQ(prlimit(fed.HubPid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  }

  void ExpectServeToFail(const std::string& words) {
    const Output output = fed.Try({"kubefed", "serve", "--data-dir", fed.DataDir()});
    EXPECT_EQ(output.status, 1);
    EXPECT_THAT(output.err, HasSubstr(words));
  }
};

TEST_F(StoreFaults, AFullDiskRefusesWritesServesReadsAndRecovers) {
  // A limit on file size then fails a write as a full disk does. The hub inherits this.
  std::signal(SIGXFSZ, SIG_IGN);
  fed.StopHub();
  fed.StartHub();
  ASSERT_EQ(Create("before", 10).code, 201);

  LimitHubFiles(1);
  const client::Response refused = Create("during", 10);
  EXPECT_EQ(refused.code, 507);
  EXPECT_THAT(refused.Failure().message, HasSubstr("cannot write to its store"));
  EXPECT_TRUE(fed.Hub().Has(kMaps + "/before"));
  EXPECT_FALSE(fed.Hub().Has(kMaps + "/during"));

  LimitHubFiles(RLIM_INFINITY);
  EXPECT_EQ(Create("after", 10).code, 201);
  fed.KillHub();
  fed.StartHub();
  EXPECT_EQ(fed.Kubectl({"get", "configmaps", "-o", "name"}), "configmap/after\nconfigmap/before\n");
}

TEST_F(StoreFaults, DamageOrAWrongKeyStopsTheStartAndLosesNothing) {
  ASSERT_EQ(Create("kept", 100'000).code, 201);
  fed.StopHub();
  const auto store = fed.DataDir() / "store.db";
  const std::string whole = base::ReadFile(store);
  for (const size_t size : {whole.size() / 2, size_t{0}}) {
    std::filesystem::resize_file(store, size);
    ExpectServeToFail("is damaged");
  }
  std::filesystem::remove(store);
  ExpectServeToFail("is missing");
  base::WritePrivateFile(store, whole);

  const auto keys = fed.DataDir() / "encryption.keys";
  const std::string right = base::ReadFile(keys);
  base::WritePrivateFile(keys, base::EncodeBase64(base::RandomBytes(32)));
  ExpectServeToFail("wrong encryption key");
  base::WritePrivateFile(keys, right);

  fed.StartHub();
  EXPECT_TRUE(fed.Hub().Has(kMaps + "/kept"));
}

TEST_F(StoreFaults, ASecondServeIsRefusedAndTheFirstGoesOn) {
  ExpectServeToFail("already running");
  EXPECT_EQ(Create("after", 10).code, 201);
}

}  // namespace
}  // namespace kubefed::e2e
