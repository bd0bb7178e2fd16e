// Runs every sample against a local federation, or against a deployed one:
//   KUBEFED_CRUD_HUB=CONTEXT KUBEFED_CRUD_MEMBERS=CLUSTER[=CONTEXT],CLUSTER[=CONTEXT] crud_test
#include <cstdlib>
#include <list>
#include <sstream>

#include <gmock/gmock.h>

#include "e2e/crud/life_cycle.h"
#include "e2e/harness/federation.h"
#include "federation/api/schema/kind.h"
#include "federation/api/schema/names.h"
#include "federation/client/config/kubeconfig.h"
#include "sync/kinds/kind_rules.h"

namespace kubefed::e2e {
namespace {

namespace fs = std::filesystem;

std::string Setting(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

bool IsDeployed() { return !Setting("KUBEFED_CRUD_HUB").empty(); }

// Those in local/ could disturb a cluster that is in use.
std::vector<fs::path> SampleFiles(bool with_local) {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::recursive_directory_iterator(SourcePath("e2e/crud/samples"))) {
    if (file.extension() == ".yaml" && (with_local || file.parent_path().filename() != "local"))
      files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

// The federation under test, with a namespace of the tester's own.
class Target {
 public:
  Target() {
    IsDeployed() ? Connect() : StartLocal();
    tested.ns = UniqueName("kubefed-crud");
    api::Json ns = api::JsonObject{{"apiVersion", "v1"}, {"kind", "Namespace"}};
    api::Ensure(ns, {"metadata", "name"}) = tested.ns;
    api::Ensure(ns, {"metadata", "annotations", api::kClusterSelector}) = tested.Selector();
    tested.hub->Create("/api/v1/namespaces", ns);
  }

  void Finish() {
    tested.hub->Delete("/api/v1/namespaces/" + tested.ns);
    if (!local_) return;
    if (testing::UnitTest::GetInstance()->Failed()) std::cout << "The hub's log:\n" << local_->HubLog();
    local_->StopHub();
  }

  TestedFederation tested;

 private:
  void Connect() {
    const auto kubeconfig = client::Kubeconfig::Load();
    tested.hub = &clients_.emplace_back(kubeconfig.Resolve(Setting("KUBEFED_CRUD_HUB")));
    std::istringstream list(Setting("KUBEFED_CRUD_MEMBERS"));
    for (std::string entry; std::getline(list, entry, ',');) {
      const size_t equals = entry.find('=');
      tested.members.push_back(
          {entry.substr(0, equals), &clients_.emplace_back(kubeconfig.Resolve(entry.substr(equals + 1)))});
    }
    if (tested.members.size() < 2)
      throw std::runtime_error("KUBEFED_CRUD_MEMBERS must name two members or more");
  }

  void StartLocal() {
    tested.hub = &local_.emplace().Hub();
    for (Member* member : SharedMembers(2)) {
      // Those that admission and deletion wait for.
      controllers_.push_back(
          member->RunControllers({"namespace", "garbagecollector", "serviceaccount", "pvc-protection",
                                  "pv-protection", "volumeattributesclass-protection-controller"}));
      local_->Join(*member);
      tested.members.push_back({member->Name(), &member->Api()});
    }
  }

  std::list<ApiClient> clients_;
  std::vector<Process> controllers_;
  std::optional<Federation> local_;
};

class Crud : public testing::TestWithParam<fs::path> {
 protected:
  static void TearDownTestSuite() {
    if (const auto finished = std::move(target)) finished->Finish();
  }
  // Not in SetUpTestSuite, whose failure would count as skipping the tests.
  void SetUp() override {
    if (!target) target = std::make_unique<Target>();
  }

  static inline std::unique_ptr<Target> target;
};

TEST_P(Crud, LifeCycle) {
  EXPECT_NO_THROW(RunLifeCycle(target->tested, ReadSample(GetParam(), target->tested.ns)));
}

INSTANTIATE_TEST_SUITE_P(Samples, Crud, testing::ValuesIn(SampleFiles(!IsDeployed())),
                         [](const auto& info) { return info.param.stem().string(); });

TEST(Samples, CoverEveryFederatedBuiltInKind) {
  std::vector<std::string> sampled;
  for (const fs::path& file : SampleFiles(true))
    sampled.emplace_back(api::StringAt(ReadSample(file, "ns").object, {"kind"}));
  for (const api::KindPtr& kind : api::BuiltInKinds()) {
    if (sync::IsLocal({kind->Resource()}, api::JsonObject())) continue;
    EXPECT_THAT(sampled, testing::Contains(kind->name));
  }
}

}  // namespace
}  // namespace kubefed::e2e
